"""Describes the nests that got their threads and vectors from outside the loop core: from CLAW or OpenMP."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from loopwright.dialects import prog
from loopwright.support.stories import Row, Step, Story


@dataclass(frozen=True)
class ReportGivenNestsPass(ModulePass):
    """Leaves a decision for each parallel or vector nest that the loop core did not write."""

    name = "report-given-nests"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if prog.settings_of(op).explain:
            for loop in list(_given_in(op)):
                prog.remark(loop, "decision", "runs as its directives ask", story=Story([Step([], list(_rows(loop)))]))


def _children(op: Operation) -> Iterator[Operation]:
    if not isinstance(op, prog.StatementOp):
        yield from (each for region in op.regions for each in region.block.ops if each.regions and not each.results)


def _given_in(op: Operation) -> Iterator[prog.LoopOp]:
    if isinstance(op, prog.LoopOp) and (op.has("transformed") or op.has("fallback")):
        return
    if isinstance(op, prog.LoopOp) and _marks(op):
        yield op
    else:
        yield from (loop for each in _children(op) for loop in _given_in(each))


def _marks(loop: prog.LoopOp) -> list[str]:
    width = 1 if loop.width is None else loop.width.data
    return [*["threads"] * loop.has("parallel"), *["GPU"] * loop.has("grid"), *[f"vectors of {width}"] * (width > 1)]


def _rows(op: Operation, depth: int = 0) -> Iterator[Row]:
    from loopwright.analysis.polyhedral.wording import range_text, statement_row, value_text

    if isinstance(op, prog.LoopOp):
        yield Row(depth, range_text(*map(value_text, (op.counter, *op.range))), _marks(op))
        depth += 1
    elif not any(isinstance(each, prog.LoopOp) for each in prog.statements_in(op)):
        yield statement_row(op, depth)
        return
    yield from (row for each in _children(op) for row in _rows(each, depth))
