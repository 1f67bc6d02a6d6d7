"""Intrinsic assignment of a derived type that has a coarray, or a component with a type-bound defined assignment.

An elemental subroutine is written for the type, which assigns component by component.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import i1
from xdsl.ir import SSAValue

from loopwright.dialects import prog
from loopwright.frontends.fortran.semantics import (
    assignment,
    calls,
    datatypes,
    designators,
    own_variables,
    units,
    variables,
)
from loopwright.frontends.fortran.semantics.scopes import Kind, Scope
from loopwright.frontends.fortran.semantics.symbols import Component, DerivedType, Interface, Variable, made_name
from loopwright.frontends.fortran.semantics.typed import Argument, Designator, Expression
from loopwright.frontends.fortran.syntax import nodes

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter


def _own_assignments(definition: DerivedType, rank: int) -> Iterator[Interface]:
    kind = datatypes.derived(definition)
    for name in definition.generics.get(calls.ASSIGNMENT, ()):
        interface = definition.bindings[name].procedure.settle().interface
        has_rank = interface.has("elemental") or all(dummy.rank == rank for dummy in interface.dummies or ())
        if has_rank and all(dummy.type.accepts(kind) for dummy in interface.dummies or ()):
            yield interface


def _assignments_inside(definition: DerivedType, seen: set[str]) -> Iterator[Interface]:
    seen.add(definition.symbol)
    for component in definition.flat_components:
        if (inner := component.type.derived) and not component.has("pointer"):
            yield from _own_assignments(inner, component.rank)
            if inner.symbol not in seen:
                yield from _assignments_inside(inner, seen)


def is_needed(definition: DerivedType) -> bool:
    return definition.has_coarrays or any(_assignments_inside(definition, set()))


def assign(lifter: Lifter, target: Designator, value: Expression, node: nodes.Node) -> None:
    definition = target.type.derived
    assert definition is not None
    is_final = any(each.finalizers for each in definition.lineage())
    if lifter.is_source or is_final or target.type.is_polymorphic:
        lifter.not_covered(node, "this assignment of a type whose component has a defined assignment")
    if target.has("allocatable") and not lifter.frame.masks and lifter.frame.concurrent != "`forall`":
        if not isinstance(value, Designator) or value.has("read_only"):
            value = variables.hold(lifter, "value", value)
        _allocate_to_fit(lifter, target, value)
    arguments = [Argument(None, target), Argument(None, value)]
    calls.call(lifter, _subroutine(lifter, definition, arguments, node), node)


def _is_allocated(lifter: Lifter, given: Designator) -> SSAValue:
    return lifter.builder.inquire(prog.Inquiry.ALLOCATED, lifter.box(given))


def _allocate_like(lifter: Lifter, target: Designator, model: Expression) -> None:
    place = lifter.place(model) if target.type.is_polymorphic else designators.declared_place(lifter, model)
    lifter.builder.add(prog.AllocateOp(lifter.box(target), options={"mold": place}))


def _allocate_to_fit(lifter: Lifter, target: Designator, value: Expression) -> None:
    if target.rank != value.rank:
        return
    builder = lifter.builder

    def misfits() -> SSAValue:
        found = builder.apply("not", _is_allocated(lifter, target))
        for dimension in range(target.rank):
            extents = [builder.inquire(prog.Inquiry.EXTENT, lifter.place(each), dimension) for each in (target, value)]
            found = builder.apply("or", found, builder.apply("ne", *extents), kind=i1)
        return found

    with builder.if_(misfits):
        with builder.statement():
            builder.add(prog.DeallocateOp(lifter.box(target), flags=["if_allocated"]))
        with builder.statement():
            _allocate_like(lifter, target, value)


def _subroutine(
    lifter: Lifter, definition: DerivedType, arguments: list[Argument], node: nodes.Node
) -> calls.Reference:
    def dummy(name: str, intent: str) -> Variable:
        variable = Variable(made_name(name, node))
        variable.type, variable.attributes, variable.intent = datatypes.derived(definition), ("dummy",), intent
        return variable

    interface, symbol = Interface(), f"assign.{definition.symbol}"
    is_pure = all(each.has("pure") for each in _assignments_inside(definition, set()))
    interface.dummies, interface.is_subroutine = [dummy("to", "inout"), dummy("from", "in")], True
    interface.attributes = ("elemental", *["pure"] * is_pure)
    if symbol not in lifter.defined:
        lifter.defined.add(symbol)
        op = prog.ProcedureOp(symbol, "assign", [*interface.attributes, "private"])
        lifter.define(op)
        with units.frame_of(lifter, op, Scope(Kind.PROCEDURE, None)):
            own_variables.declare_arguments(lifter, interface)
            for component in definition.flat_components:
                _assign_component(lifter, component, *(lifter.variable(each, each.node) for each in interface.dummies))
    return calls.Reference("assignment(=)", interface, arguments, symbol)


def _assign_component(lifter: Lifter, component: Component, into: Designator, out_of: Designator) -> None:
    builder, node, inner = lifter.builder, into.node, component.type.derived
    target, value = (designators.component(lifter, each, component, node) for each in (into, out_of))

    def assign_data() -> None:
        with builder.statement():
            found = calls.defined(lifter, node, calls.ASSIGNMENT, target, value, only_bound=True) if inner else None
            if found:
                calls.call(lifter, found, node)
            elif inner and is_needed(inner) and not component.type.is_polymorphic:
                assign(lifter, target, value, node)
            else:
                assignment.assign(lifter, target, value)

    if component.interface:
        with builder.statement():
            builder.store(builder.load(value.locate()), target.locate())
    elif component.has("pointer"):
        with builder.statement():
            builder.add(prog.PointOp(lifter.box(target), options={"target": lifter.place(value)}))
    elif component.corank:
        with builder.if_(lambda: _is_allocated(lifter, value)):
            assign_data()
    elif component.has("allocatable"):
        with builder.statement():
            builder.add(prog.DeallocateOp(lifter.box(target), flags=["if_allocated"]))
        with builder.if_(lambda: _is_allocated(lifter, value)):
            with builder.statement():
                _allocate_like(lifter, target, value)
            assign_data()
    else:
        assign_data()
