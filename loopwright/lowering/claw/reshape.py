"""The `reshape` clause of `loop-hoist`."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from loopwright.analysis.places import has_flag, storage_of
from loopwright.dialects import claw, prog
from loopwright.lowering.claw import editing
from loopwright.lowering.claw.editing import refusal, spelling_of
from loopwright.lowering.claw.references import demote, mentions_of


@dataclass(frozen=True)
class ReshapePass(ModulePass):
    """Takes dimensions from a work array whose values never outlive an iteration of the loops over them.

    do i { do k { w(i,k) = ..; .. = w(i,k) } }  ->  do i { do k { w = ..; .. = w } }
    """

    name = "claw-reshape"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for request in editing.requests(op, claw.ReshapeOp):
            variable, kept = request.array.owner, request.numbers_of("kept")
            rank = prog.rank_of(prog.content_of(request.array))
            dropped = {dimension for dimension in range(rank) if dimension + 1 not in kept}
            _check(request, dropped)
            prog.erase(request)
            assert isinstance(variable, prog.VariableOp)
            demote(variable, dropped)


def _check(request: claw.ReshapeOp, dropped: set[int]) -> None:
    from loopwright.lowering.claw.nest_facts import outliving_access  # It brings isl, which is slow to import.

    array, loop = request.array, editing.loop_after(request, "reshape")
    start = f"cannot reshape `{spelling_of(array)}`"
    rank = prog.rank_of(prog.content_of(array))
    if storage_of(array) != prog.Storage.LOCAL or not rank or has_flag(array, "target", "may_overlap", "live_out"):
        raise refusal("bad-reshape", request, f"{start}: it must be a local array with explicit bounds")
    if not dropped or not set(request.numbers_of("kept")) <= set(range(1, rank + 1)):
        raise refusal("bad-reshape", request, f"{start}: it has {rank} dimensions, and must keep fewer of those")
    for user, _, _ in mentions_of(array):
        if user is not request and not (loop.is_ancestor(user) and isinstance(user, prog.ElementOp)):
            text = f"{start}: only single elements may be used, and only inside the hoisted loops"
            raise refusal("bad-reshape", request, text, (user, "it is used here"))
    if access := outliving_access(loop, array, dropped):
        text = f"{start}: a value may have to last from one iteration to another"
        raise refusal("bad-reshape", request, text, (access, "this may meet the element of another iteration"))
