"""Declares the arguments, the result and the other variables of a procedure or block."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from xdsl.ir import SSAValue

from loopwright.dialects import prog
from loopwright.frontends.fortran.semantics import (
    constants,
    representation,
    variables,
)
from loopwright.frontends.fortran.semantics.symbols import Interface, Variable, made_name

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter


def declare_arguments(lifter: Lifter, interface: Interface) -> None:
    def op_of(variable: Variable) -> prog.VariableOp:
        op = variables.place_of(lifter, variable, variable.node).owner
        assert isinstance(op, prog.VariableOp)
        return op

    for variable in (*(interface.dummies or ()), interface.result):
        if variable is not None and variable not in lifter.places:
            variables.declare(lifter, variable)
    for position, dummy in enumerate(interface.dummies or ()):
        passing = representation.passing_of(dummy, interface.has("bind_c"))
        is_c_function = interface.has("bind_c") and dummy.interface and not lifter.is_source
        (_code_address(lifter, dummy) if is_c_function else op_of(dummy)).set(
            storage=prog.Storage.ARGUMENT, position=position, passing=passing
        )
    for position, dummy in enumerate(interface.assumed_lengths, len(interface.dummies or ())):
        if dummy.held_length:
            op_of(dummy.held_length).set(storage=prog.Storage.ARGUMENT, position=position, passing=prog.Passing.VALUE)
    if interface.result:
        op_of(interface.result).set(storage=prog.Storage.RESULT)
    for dummy in interface.dummies or ():
        if representation.is_copied_on_entry(dummy) and not lifter.is_source:
            _copy_if_present(lifter, dummy)


def _code_address(lifter: Lifter, dummy: Variable) -> prog.VariableOp:
    """C passes a procedure as the bare address of its code."""
    if dummy.has("optional") or dummy.has("pointer"):
        lifter.not_covered(dummy.node, "an optional or pointer dummy procedure in a procedure that is bound to C")
    builder = lifter.builder
    address = builder.add(prog.VariableOp(dummy.spelling, prog.ADDRESS))
    builder.set(lifter.places[dummy], lambda: builder.convert(builder.load(address.place), prog.PROCEDURE))
    return address


def _copy_if_present(lifter: Lifter, dummy: Variable) -> None:
    """Has the dummy's name stand for a copy, which is absent if the argument is."""
    builder, given = lifter.builder, lifter.places[dummy]
    copy = variables.temporary(made_name(dummy.name, dummy.node), dummy.type)
    place = variables.declare(lifter, copy)
    with builder.if_(lambda: builder.inquire(prog.Inquiry.PRESENT, given)), builder.statement():
        lifter.assign(lifter.variable(copy, copy.node), lifter.variable(dummy, dummy.node))

    def chosen() -> SSAValue:
        op = builder.add(prog.ConditionalOp(builder.inquire(prog.Inquiry.PRESENT, given), given.type))
        builder.fill(op.then, lambda: [place])
        builder.fill(op.otherwise, lambda: [given])
        return op.result

    lifter.places[dummy] = builder.associate(dummy.spelling, chosen)


def declare_rest(lifter: Lifter) -> None:
    is_pure = lifter.frame.op.has("pure")
    for variable in lifter.scope.variables:
        if variable.has("parameter") or variable in lifter.places:
            continue
        if is_pure and variable.static and not variable.has("common") and not variable.has("equivalenced"):
            lifter.refuse(variable.node, "purity", f"'{variable.spelling}' is saved, which a pure procedure forbids")
        result = lifter.frame.op.result_variable if variable.has("other_result") else None
        if result and result.content == representation.content_type(variable):
            lifter.places[variable] = result.place
            variable.held_length = next(each for each in lifter.scope.variables if each.has("result")).held_length
        elif variable.has("absent") and representation.size_of(variable) is None:
            absent = prog.AbsentOp(prog.ref(representation.content_type(variable)))
            lifter.places[variable] = lifter.builder.associate(variable.spelling, partial(lifter.builder.value, absent))
        elif variable.static is None:
            variables.declare(lifter, variable)
        elif lifter.is_source:
            variables.place_of(lifter, variable, variable.node)


def start_as_zero(lifter: Lifter) -> None:
    """Only now are all the variables known that are typed implicitly."""
    outside = lifter.builder.block, lifter.builder.next_op
    for variable in lifter.scope.variables:
        op, kind = lifter.places[variable].owner if variable in lifter.places else None, variable.type
        is_own = isinstance(op, prog.VariableOp) and not variable.has("dummy") and not variable.is_box
        if is_own and kind.category in lifter.choices.zeroed:
            assert isinstance(op, prog.VariableOp) and op.parent is not None
            lifter.builder.block, lifter.builder.next_op = op.parent, op.next_op
            zero = constants.decode(variable.node, kind, (), b"")
            with lifter.statement(variable.node):
                lifter.assign(lifter.variable(variable, variable.node), zero)
    lifter.builder.block, lifter.builder.next_op = outside
