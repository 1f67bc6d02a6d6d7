"""Unrolls the axes of generators that run over the components of a cell."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from loopwright.dialects import prog, withloop
from loopwright.dialects.withloop import is_loop, terms
from loopwright.dialects.withloop.terms import ONE, Range
from loopwright.lowering.withloop.edits import copy_statements, set_ranges, substitute
from loopwright.lowering.withloop.facts import ends_in_cells, ranges_of
from loopwright.lowering.withloop.simplification import simplify

_MOST_OPS = 1500
"""In all copies of a body together."""


@dataclass(frozen=True)
class UnrollPass(ModulePass):
    """Unrolls an axis of one index, and a short innermost axis so that the loop around it can be vectorised."""

    name = "withloop-unroll"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for procedure in prog.procedures_in(op) if prog.settings_of(op).level else ():
            generators = [each for each in prog.statements_in(procedure) if isinstance(each, withloop.GeneratorOp)]
            if sum(map(_unroll, reversed(generators))):
                simplify(procedure)


def _unroll(generator: withloop.GeneratorOp) -> bool:
    rank, has_cells = len(generator.counters), ends_in_cells(map(_trips, reversed(ranges_of(generator))))
    for axis, extent in reversed(list(enumerate(ranges_of(generator)))):
        trips = _trips(extent)
        if trips == 1 or (
            has_cells and trips and axis == len(generator.counters) - 1 and _is_worth_it(generator, trips)
        ):
            _unroll_axis(generator, axis, trips)
    is_changed = len(generator.counters) < rank
    if not generator.counters and isinstance(generator.parent_op(), withloop.GeneratorOp):
        prog.dissolve(generator, generator.body.block)
    return is_changed


def _trips(axis: Range) -> int | None:
    return terms.apply("sub", axis.limit, axis.first).known if axis.step == ONE == axis.width else None


def _is_worth_it(generator: withloop.GeneratorOp, trips: int) -> bool:
    ops = list(prog.walk(generator.body))
    is_nested = len(generator.counters) > 1 or any(map(is_loop, prog.ancestors(generator)))
    is_straight = not any(is_loop(op) or isinstance(op, prog.CallOp | withloop.CopyOp) for op in ops)
    return ends_in_cells([trips]) and trips > 0 and is_nested and is_straight and trips * len(ops) <= _MOST_OPS


def _unroll_axis(generator: withloop.GeneratorOp, axis: int, trips: int) -> None:
    ranges, counters, body = ranges_of(generator), list(generator.counters), list(generator.body.block.ops)
    first, counter = ranges.pop(axis).first, terms.load(counters.pop(axis))
    builder = prog.Builder.at_end(generator.body)
    for trip in range(1, trips):
        for copy in copy_statements(builder, body, {}):
            substitute(copy, {counter: terms.plus(first, trip)})
    for statement in body:
        substitute(statement, {counter: first})
    generator.operands = counters
    set_ranges(generator, ranges)
