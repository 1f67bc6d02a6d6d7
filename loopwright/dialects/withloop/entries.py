"""Procedures that a host calls on its own arrays."""

from __future__ import annotations

from typing import NamedTuple

from xdsl.dialects.builtin import i32
from xdsl.ir import Attribute, SSAValue

from loopwright.dialects import prog
from loopwright.dialects.withloop.ops import array_type

ENTRY = "entry"
"""The flag of such a procedure. Each array argument follows its extents, and is only borrowed. Results come last."""


class Input(NamedTuple):
    place: SSAValue
    extents: list[SSAValue]


class Entry:
    """Adds such a procedure, and then its arguments in order."""

    def __init__(self, builder: prog.Builder, name: str) -> None:
        self.procedure = builder.add(prog.ProcedureOp(name, name, [ENTRY]))

    def take(self, place: SSAValue, is_input: bool) -> SSAValue:
        """Makes a variable the next argument."""
        variable, arguments = place.owner, self.procedure.arguments
        assert isinstance(variable, prog.VariableOp)
        is_value = is_input and not isinstance(variable.content, prog.AllocatableType)
        builder = prog.Builder.after(arguments[-1]) if arguments else prog.Builder.at_start(self.procedure.body)
        passing = prog.Passing.VALUE if is_value else prog.Passing.REFERENCE
        builder.move(variable).set(storage=prog.Storage.ARGUMENT, position=len(arguments), passing=passing)
        variable.add_flags("intent_in" if is_input else "intent_out")
        return place

    def _new(self, name: str, content: Attribute, is_input: bool) -> SSAValue:
        return self.take(prog.Builder.at_end(self.procedure.body).variable(name, content), is_input)

    def scalar(self, name: str, kind: Attribute) -> SSAValue:
        return self._new(name, kind, True)

    def array(self, name: str, rank: int, element: Attribute) -> Input:
        extents = [self.scalar("extent", i32) for _ in range(rank)]
        return Input(self._new(name, array_type([None] * rank, element), True), extents)

    def result(self, content: Attribute) -> SSAValue:
        """A scalar or an array, which the body must define."""
        return self._new("result", content, False)
