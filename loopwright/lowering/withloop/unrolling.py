"""Unrolls the loops over the components of a cell."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from loopwright.dialects import prog
from loopwright.dialects.withloop import terms
from loopwright.lowering.withloop.facts import SHORT_AXIS, ancestors, copy_statements, dissolve, substitute

_MOST_OPS = 1200
"""In all copies of a body together."""


@dataclass(frozen=True)
class UnrollPass(ModulePass):
    """Unrolls a loop of one iteration, and a short innermost loop so that the one around it can be vectorised."""

    name = "withloop-unroll"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for loop in reversed([each for each in prog.statements_in(op) if isinstance(each, prog.LoopOp)]):
            first, last, step = map(terms.term_of, loop.range)
            span = terms.apply("sub", last, first).known
            if span is not None and step == terms.ONE and _is_worth_it(loop, span + 1):
                for trip in range(span + 1):
                    _copy_body(loop, terms.plus(first, trip))
                prog.erase(loop)


def _is_worth_it(loop: prog.LoopOp, trips: int) -> bool:
    bounds = {each for bound in loop.range for each in terms.variables_of(terms.term_of(bound))}
    if trips > SHORT_AXIS or not all(loop.is_ancestor(use.operation) for use in loop.counter.uses):
        return False
    ops = list(prog.walk(loop.body))
    if any(isinstance(op, prog.StoreOp) and op.place in bounds for op in ops):
        return False
    is_nested = any(isinstance(op, prog.LoopOp) for op in ancestors(loop))
    is_innermost = not any(isinstance(op, prog.LoopOp | prog.WhileOp) for op in ops)
    return trips <= 1 or (is_nested and is_innermost and trips * len(ops) <= _MOST_OPS)


def _copy_body(loop: prog.LoopOp, index: terms.Term) -> None:
    for copy in copy_statements(prog.Builder.before(loop), loop.body.block.ops, {}):
        substitute(copy, {terms.load(loop.counter): index})
        for op in reversed([copy, *prog.statements_in(copy)]):
            if isinstance(op, prog.IfOp) and (holds := terms.term_of(op.condition).known) is not None:
                dissolve(op, (op.then if holds else op.otherwise).block)
