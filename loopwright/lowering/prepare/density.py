"""Finds the array arguments that every caller passes with neighbouring elements."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from loopwright.analysis.callers import all_calls_of
from loopwright.analysis.extents import is_dense
from loopwright.dialects import prog


@dataclass(frozen=True)
class InferDensityPass(ModulePass):
    """Flags an argument `dense` where all calls are in sight, so that its loops need no second version."""

    name = "infer-density"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        open_questions = [
            (dummy, position, calls)
            for procedure, calls in all_calls_of(op).items()
            for position, dummy in enumerate(procedure.arguments)
            if prog.rank_of(dummy.content) and not is_dense(dummy.place)
        ]
        while settled := [each for each in open_questions if _is_always_dense(*each)]:
            for dummy, _, _ in settled:
                dummy.add_flags("dense")
            open_questions = [each for each in open_questions if not each[0].has("dense")]


def _is_always_dense(dummy: prog.VariableOp, position: int, calls: list[prog.CallOp]) -> bool:
    element = prog.element_of(dummy.content)
    return all(
        position < len(call.arguments)
        and prog.element_of(prog.content_of(call.arguments[position])) == element
        and is_dense(call.arguments[position])
        for call in calls
    )
