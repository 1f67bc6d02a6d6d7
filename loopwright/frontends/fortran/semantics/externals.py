"""Checks that need the whole file: calls without an interface, and the names that the linker sees."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from loopwright.dialects import prog
from loopwright.frontends.fortran.semantics.datatypes import Category
from loopwright.frontends.fortran.semantics.symbols import Form, Procedure, Variable
from loopwright.frontends.fortran.semantics.typed import Argument, Designator, ProcedureDesignator
from loopwright.frontends.fortran.syntax import nodes
from loopwright.support.diagnostics import Note, Refusal

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter

_LENIENT_FLAGS = ("-fallow-argument-mismatch", "-std=legacy")


class ImplicitCall(NamedTuple):
    node: nodes.Node
    symbol: str
    arguments: list[Argument]
    result: Variable | None


def check_calls(lifter: Lifter, subprograms: list[Procedure]) -> None:
    """Holds each call without an interface against the procedure, if this file defines it."""
    defined = {each.symbol: each for each in subprograms if not each.uncovered}
    is_lenient = any(flag in lifter.reading.host_flags for flag in _LENIENT_FLAGS)
    for call in lifter.implicit_calls:
        if (procedure := defined.get(call.symbol)) is None:
            continue
        lifter.meet_definition(call, procedure)
        advice = "put it in a module, or give it an interface block"
        problem = _needs_interface(procedure)
        if problem is None and not is_lenient:
            problem, advice = _mismatch(call, procedure), f"if that is meant, build with {_LENIENT_FLAGS[0]}"
        if problem is not None:
            note = Note(lifter.position(procedure.node), "it is defined here")
            raise Refusal("argument", lifter.position(call.node), f"'{procedure.spelling}' {problem}", [note], advice)


def _needs_interface(procedure: Procedure) -> str | None:
    interface = procedure.interface
    for dummy in interface.dummies or ():
        is_plain = dummy.form in (Form.EXPLICIT, Form.ASSUMED_SIZE) and not (dummy.type.is_polymorphic or dummy.corank)
        if not is_plain or any(map(dummy.has, ("allocatable", "pointer", "optional", "value"))):
            return f"needs an explicit interface, because of its argument '{dummy.spelling}'"
    result = interface.result
    if result and (result.shape or result.is_box or result.length):
        return "needs an explicit interface, because of its result"
    return None


def _mismatch(call: ImplicitCall, procedure: Procedure) -> str | None:
    dummies, result = procedure.interface.dummies or [], procedure.interface.result
    if (result is None) != (call.result is None):
        return f"is a {'subroutine' if result is None else 'function'}"
    is_chosen = result and call.result and result.has("assumed_length") and result.type.same_as(call.result.type)
    if result and call.result and not result.uncovered and not is_chosen and result.type != call.result.type:
        return f"returns {_with_length(result)}, but is taken to return {_with_length(call.result)}"
    if len(dummies) != len(call.arguments):
        return f"takes {len(dummies)} arguments, not {len(call.arguments)}"
    for dummy, (_, actual) in zip(dummies, call.arguments, strict=True):
        if dummy.uncovered or (dummy.interface and isinstance(actual, ProcedureDesignator)):
            continue
        if not dummy.type.accepts(actual.type):
            return f"takes {dummy.type} as '{dummy.spelling}', but is given {actual.type}"
        starts_array = actual.type.category is Category.CHARACTER or (
            isinstance(actual, Designator) and actual.has("element")
        )
        if bool(dummy.shape) != bool(actual.shape) and not (dummy.shape and starts_array):
            wanted, given = ("an array", "a scalar") if dummy.shape else ("a scalar", "an array")
            return f"takes {wanted} as '{dummy.spelling}', but is given {given}"
    return None


def _with_length(variable: Variable) -> str:
    return str(variable.type) + (f" of length {variable.type.length}" if variable.type.length is not None else "")


def check_symbols(lifter: Lifter) -> None:
    seen: set[str] = set()
    for op in prog.procedures_in(lifter.module):
        symbol = op.symbol.data
        if symbol in seen or symbol in lifter.statics:
            raise Refusal("declaration", prog.position_of(op), "something else in this file has the same global name")
        seen.add(symbol)
    for call in lifter.implicit_calls:
        if call.symbol in lifter.statics:
            lifter.refuse(call.node, "declaration", "this is the name of a common block, not of a procedure")


def check_unit_names(lifter: Lifter) -> None:
    defined: set[str] = set()
    for unit in lifter.parsed.items:
        has_other_name = isinstance(unit, nodes.Submodule) or (isinstance(unit, nodes.Subprogram) and unit.bind)
        if isinstance(unit, nodes.Unit) and not has_other_name:
            key = "the main program" if isinstance(unit, nodes.Program) else f"'{unit.name.name}'"
            if key in defined:
                lifter.refuse(unit, "declaration", f"{key} is already defined in this file")
            defined.add(key)
