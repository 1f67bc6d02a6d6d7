"""Lets analyses tell the fields of a polymorphic object apart, as they do a plain record's."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from loopwright.analysis.places import path_of
from loopwright.dialects import prog


@dataclass(frozen=True)
class ExposeFieldsPass(ModulePass):
    """Takes a field straight from a polymorphic scalar. An element keeps its cast, since its stride is not known.

    component(cast(self), u)  ->  component(self, u)
    """

    name = "expose-fields"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for cast in [each for each in prog.walk(op) if isinstance(each, prog.CastOp) and _is_of_an_object(each)]:
            for use in list(cast.place.uses):
                if isinstance(use.operation, prog.ComponentOp):
                    use.operation.operands[use.index] = cast.base
            if cast.place.first_use is None:
                prog.erase(cast)


def _is_of_an_object(cast: prog.CastOp) -> bool:
    """Where a procedure was inlined, the object may be a plain record."""
    if not isinstance(base := prog.content_of(cast.base), prog.ClassType):
        return isinstance(base, prog.RecordType) and isinstance(prog.content_of(cast.place), prog.RecordType)
    steps = [step for step in path_of(cast.base).steps if not isinstance(step, prog.CastOp)]
    return not steps or isinstance(steps[-1], prog.DerefOp)
