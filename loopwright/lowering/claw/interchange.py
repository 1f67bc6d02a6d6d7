"""`loop-interchange`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from loopwright.analysis.places import root_of
from loopwright.dialects import claw, looptransform, prog
from loopwright.lowering.claw import editing, loop_core
from loopwright.lowering.claw.editing import name_of, refusal


@dataclass(frozen=True)
class InterchangePass(ModulePass):
    """Has the loop core put tightly nested loops in another order.

    do i { do k { S } }  ->  do k { do i { S } }
    """

    name = "claw-interchange"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for request in reversed(editing.requests(op, claw.InterchangeOp)):
            nest = editing.nest_of(editing.loop_after(request, "loop-interchange"))
            depths = _depths(request, [name_of(root_of(loop.counter)) for loop in nest])
            editing.set_aside(request)
            permute(nest, depths, request)


def _depths(request: claw.InterchangeOp, counters: list[str]) -> list[int]:
    order = request.words_of("order")
    if len(counters) < max(len(order), 2):
        raise refusal("bad-interchange", request, f"the directive needs {max(len(order), 2)} tightly nested loops")
    if sorted(order) != sorted(counters[: len(order)]):
        text = f"the list must be an order of the counters {', '.join(counters[: len(order)])}"
        raise refusal("bad-interchange", request, text)
    return [counters.index(name) + 1 for name in order] or [2, 1]


def permute(nest: Sequence[prog.LoopOp], depths: Sequence[int], origin: Operation) -> prog.LoopOp:
    """`depths` count from 1."""
    if list(depths) == sorted(depths):
        return nest[0]
    request = looptransform.InterchangeOp(loop_core.named(nest[: len(depths)]), depths=depths)
    return loop_core.transform(request, nest[:1], origin)
