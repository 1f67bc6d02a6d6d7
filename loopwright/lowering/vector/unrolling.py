"""Asks LLVM to unroll the cheap loops that the scheduler has left scalar because they jump about in memory."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from loopwright.analysis.cost import cycles_of
from loopwright.analysis.effects import expression_ops
from loopwright.analysis.linear import linear_form
from loopwright.dialects import prog

_CHEAP = 4
"""Cycles."""
_COPIES = 4


@dataclass(frozen=True)
class UnrollScatteredPass(ModulePass):
    """Unrolls a scalar loop of a scheduled nest, if counting would cost as much as its scattered body.

    for i { b(i, j) = a(j, i) }  ->  for i, unroll 4 { b(i, j) = a(j, i) }
    """

    name = "unroll-scattered"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for loop in prog.statements_in(op):
            if isinstance(loop, prog.LoopOp) and _is_left_scalar(loop) and _gains(loop):
                loop.set(width=1, unroll=_COPIES)


def _is_left_scalar(loop: prog.LoopOp) -> bool:
    nest = [loop, *prog.loops_around(loop)]
    return not any(each.width or each.unroll for each in nest) and any(each.has("transformed") for each in nest)


def _gains(loop: prog.LoopOp) -> bool:
    """The rows of a sparse matrix, whose ends are in a table, are too short."""
    is_straight = all(isinstance(op, prog.StatementOp) for op in loop.body.ops)
    if (
        not is_straight
        or cycles_of(loop.body) > _CHEAP
        or any(isinstance(op, prog.ElementOp) for op in loop.bounds.ops)
    ):
        return False
    return any(_is_scattered(op, loop) for op in prog.walk(loop.body) if isinstance(op, prog.ElementOp))


def _is_scattered(element: prog.ElementOp, loop: prog.LoopOp) -> bool:
    along, *across = element.subscripts
    irregular = [*across, *(term.value for term in linear_form(along).terms if term.variable is None)]
    return any(loop.counter in op.operands for each in irregular for op in expression_ops(each))
