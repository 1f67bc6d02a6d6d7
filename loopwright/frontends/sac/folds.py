"""The operations `fold` and `foldfix`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce
from math import ceil
from typing import TYPE_CHECKING, NamedTuple

from loopwright.dialects import withloop
from loopwright.dialects.withloop.terms import Term
from loopwright.frontends.sac import arrays, control, unranked
from loopwright.frontends.sac.generators import Part, Target, in_copies, unrolled
from loopwright.frontends.sac.values import AnyValue, Shape, Value, elements_of

if TYPE_CHECKING:
    from loopwright.frontends.sac.evaluator import Evaluator

_LONGEST_RUN = 9


class Counted(NamedTuple):
    """How a fold gets from a count to an index of unknown length, and to its cell."""

    index_at: Callable[[Shape], tuple[Value, Term]]
    cells: unranked.VectorCells


def accumulated(evaluator: Evaluator, target: Target, total: AnyValue, cell: Callable[[], AnyValue]) -> AnyValue:
    """One step of a fold."""
    combiner = target.operation.combiner
    assert combiner is not None
    if combiner.changes:
        raise combiner.at.refusal("unsupported", f"'{combiner.name}' changes an object, so it cannot be used here")

    def combined() -> list[AnyValue]:
        return [evaluator.single(evaluator.call(combiner, [total, cell()]))]

    if target.kind == "fold":
        return combined()[0]
    is_fixed = elements_of(evaluator.library("_is_equal", _bare(total), _bare(target.arguments[1]))).term
    return control.choose(evaluator.writer, is_fixed, lambda: [total], combined)[0]


def _bare(value: AnyValue) -> AnyValue:
    """Without its typedef, which may have no `==`."""
    return replace(value, base=value.kind, hidden=0) if isinstance(value, Value) else value


def total_in(carried: control.Scope, name: str, target: Target) -> AnyValue:
    if isinstance(total := carried[name], str):
        raise target.operation.at.refusal(
            "type", f"the result of this fold is not like its neutral element, {target.start}"
        )
    return total


def _run_length(evaluator: Evaluator, target: Target, count: int) -> int:
    """A long sum of reals is added up in several runs, so that its additions need not wait for each other."""
    combiner, program = target.operation.combiner, evaluator.program
    is_sum = target.kind == "fold" and combiner is not None and combiner.name == "+"
    is_real = target.arguments[0].base in ("float", "double")
    may_reorder = program.may_reorder and not program.redefines("+", target.arguments[0].base)
    return ceil(count / ceil(count / _LONGEST_RUN)) if count and is_sum and is_real and may_reorder else count


def fold(evaluator: Evaluator, target: Target, parts: Sequence[tuple[Part, Counted | None]]) -> AnyValue:
    writer, neutral = evaluator.writer, target.arguments[0]

    def step(total: AnyValue, part: Part, counting: Counted | None, index: Shape) -> AnyValue:
        if counting is None:
            return accumulated(evaluator, target, total, partial(part.cells, index))
        at, holds = counting.index_at(index)
        cell = partial(counting.cells, at)
        return control.choose(writer, holds, lambda: [accumulated(evaluator, target, total, cell)], lambda: [total])[0]

    if unrolled(writer, [part for part, _ in parts]) is not None:
        points = [(*each, index) for each in parts for index in each[0].points() or ()]
        run = _run_length(evaluator, target, len(points)) if all(each is None for _, each in parts) else len(points)
        totals = [neutral]

        def add(position: int) -> AnyValue:
            part, _, index = points[position]
            if position and position % run == 0:
                totals.append(part.cells(index))
            else:
                totals[-1] = step(totals[-1], *points[position])
            return totals[-1]

        if in_copies(writer, [partial(add, position) for position in range(len(points))]) is not None:
            return reduce(lambda total, other: accumulated(evaluator, target, total, lambda: other), totals)

    def repeat(carried: control.Scope, hand_round: Callable[[control.Scope], None]) -> None:
        total = total_in(carried, "total", target)
        with writer.builder.inside(writer.builder.add(withloop.WithOp("fold")).body):
            for part, counting in parts:
                with arrays.generator(writer, part.ranges, ["reassociate"]) as index:
                    hand_round({"total": step(total, part, counting, index)})

    return total_in(control.carry(writer, {"total": neutral}, repeat), "total", target)
