"""The operations `fold` and `foldfix`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from loopwright.dialects import withloop
from loopwright.dialects.withloop.terms import Term
from loopwright.frontends.sac import arrays, control, unranked
from loopwright.frontends.sac.generators import (
    Part,
    Target,
    unrolled,
)
from loopwright.frontends.sac.values import (
    AnyValue,
    Shape,
    Value,
    elements_of,
)

if TYPE_CHECKING:
    from loopwright.frontends.sac.evaluator import Evaluator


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


def fold(evaluator: Evaluator, target: Target, parts: Sequence[tuple[Part, Counted | None]]) -> AnyValue:
    writer, neutral = evaluator.writer, target.arguments[0]

    def step(total: AnyValue, part: Part, counting: Counted | None, index: Shape) -> AnyValue:
        if counting is None:
            return accumulated(evaluator, target, total, partial(part.cells, index))
        at, holds = counting.index_at(index)
        cell = partial(counting.cells, at)
        return control.choose(writer, holds, lambda: [accumulated(evaluator, target, total, cell)], lambda: [total])[0]

    if (points := unrolled(writer, [part for part, _ in parts])) is not None:
        with writer.copies(len(points)):
            for part, counting in parts:
                for index in part.points() or ():
                    neutral = step(neutral, part, counting, index)
        return neutral

    def repeat(carried: control.Scope, hand_round: Callable[[control.Scope], None]) -> None:
        total = total_in(carried, "total", target)
        with writer.builder.inside(writer.builder.add(withloop.WithOp("fold")).body):
            for part, counting in parts:
                with arrays.generator(writer, part.ranges, ["reassociate"]) as index:
                    hand_round({"total": step(total, part, counting, index)})

    return total_in(control.carry(writer, {"total": neutral}, repeat), "total", target)
