"""Finds the array arguments that every caller passes with neighbouring elements."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from loopwright.analysis.extents import is_dense
from loopwright.dialects import prog


@dataclass(frozen=True)
class InferDensityPass(ModulePass):
    """Flags an argument `dense` where all calls are in sight, so that its loops need no second version."""

    name = "infer-density"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        calls: dict[str, list[prog.CallOp]] = defaultdict(list)
        escaping: set[str] = set()
        for each in prog.walk(op):
            if isinstance(each, prog.CallOp):
                calls[each.symbol.data].append(each)
            elif isinstance(each, prog.ProcedureValueOp):
                escaping.add(each.symbol.data)
            elif isinstance(each, prog.GlobalOp | prog.RecordOp):
                escaping.update(*(each.words_of(key) for key in ("targets", "bindings", "finalizers")))
        is_whole = prog.settings_of(op).whole_program
        open_questions = [
            (dummy, position, calls[procedure.symbol.data])
            for procedure in prog.procedures_in(op)
            if procedure.symbol.data not in escaping and not procedure.has("bind_c") and not procedure.has("interface")
            if is_whole or procedure.has("private")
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
