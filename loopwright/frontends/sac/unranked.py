"""The path for ranks that only the run tells: arrays are ravels, and index vectors are arrays like any other.

The library's module `Unranked` has the arithmetic of offsets.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from loopwright.dialects.withloop import terms
from loopwright.dialects.withloop.terms import ZERO, Range, Term
from loopwright.frontends.sac import arrays, control, nodes
from loopwright.frontends.sac.values import AnyValue, Shape, Unranked, Value, elements_of, extents_of, scalar, vector

if TYPE_CHECKING:
    from loopwright.frontends.sac.evaluator import Evaluator

VectorCells = Callable[[Value], AnyValue]
"""Writes the code for the cell at an index vector."""


class Bounds(NamedTuple):
    """Of a generator, as vectors. The limit is not part of it."""

    first: Value
    limit: Value
    step: Value
    width: Value
    covered: Value | None = None
    """A frame of which it certainly has every index."""

    @property
    def vectors(self) -> tuple[Value, Value, Value, Value]:
        return self.first, self.limit, self.step, self.width


def _ranked(evaluator: Evaluator, name: str, *arguments: AnyValue) -> Value:
    result = evaluator.library(name, *arguments)
    assert isinstance(result, Value)
    return result


def is_same(one: Value, other: Value | None) -> bool:
    return other is not None and one.place is not None and one.place is other.place


def element_at_hand(evaluator: Evaluator, at: AnyValue, array: AnyValue) -> Value | None:
    """A selection that needs no vector, since its index is that of a generator over this array's own shape."""
    frame, offset = evaluator.program.offsets.get(elements_of(at).place, (None, ZERO))
    if isinstance(array, Value) or not isinstance(at, Value) or not is_same(array.extents, frame):
        return None
    with evaluator.writer.trusting():
        return arrays.select(evaluator.writer, array.ravel, (offset,))


def shaped(evaluator: Evaluator, extents: Value, ravel: Value) -> AnyValue:
    """With a rank, if that turns out to be known."""
    array, index = Unranked(extents, ravel), evaluator.index(extents)
    return array if index is None else arrays.ranked(evaluator.writer, array, len(index), "this")


def stacked(evaluator: Evaluator, cells: Sequence[AnyValue]) -> AnyValue:
    whole = evaluator.library("_filled", vector([terms.constant(len(cells))]), cells[0])
    for position, cell in enumerate(cells[1:], 1):
        whole = evaluator.library("_updated", whole, vector([terms.constant(position)]), cell)
    return whole


def mapped(evaluator: Evaluator, function: Callable[[list[Value]], Value], operands: Sequence[AnyValue]) -> AnyValue:
    """Element by element, on the ravels. An operand of unknown rank may turn out to be a scalar."""
    wide = [each for each in operands if isinstance(each, Unranked) or each.rank]
    ranked = [each for each in wide if isinstance(each, Value)]
    extents = extents_of((ranked or wide)[0])
    for other in () if ranked else wide[1:]:
        extents = _ranked(evaluator, "_longer", extents, extents_of(other))

    def ravel(operand: AnyValue) -> Value:
        if isinstance(operand, Value) and not operand.rank:
            return operand
        return elements_of(operand) if len(wide) == 1 else _ranked(evaluator, "_stretched", operand, extents)

    return shaped(evaluator, extents, function([ravel(each) for each in operands]))


def bounds_of(
    evaluator: Evaluator, generator: nodes.Generator, given: Sequence[Value | None], frame: Value | None
) -> Bounds:
    """`given` are the lower and upper bounds, the step and the width, where the text has them."""
    writer, (lower, upper, step, width) = evaluator.writer, given
    named = vector([ZERO] * len(generator.components)) if generator.components is not None else None
    model = named or upper or lower or step or width or frame
    if model is None or (upper or frame) is None:
        raise writer.refusal("shape", "a fold needs an upper bound, not a dot")

    def each(number: int) -> Value:
        return arrays.tabulate(writer, model, model.shape, lambda _: terms.constant(number))

    def moved(bound: Value, number: int) -> Value:
        return _ranked(evaluator, "+", each(number), bound)

    if upper is None and frame is not None:
        limit = moved(_ranked(evaluator, "_first", scalar(model.shape[0]), frame), generator.includes_upper - 1)
    else:
        limit = moved(upper or model, generator.includes_upper)
    first = moved(lower, generator.excludes_lower) if lower else each(generator.excludes_lower)
    reaches_end = generator.includes_upper if upper is None else not generator.includes_upper and is_same(upper, frame)
    is_whole = reaches_end and not (lower or step or width or named or generator.excludes_lower)
    bounds = Bounds(
        first,
        limit,
        moved(step, 0) if step else each(1),
        moved(width, 0) if width else each(1),
        frame if is_whole else None,
    )
    evaluator.call_library("_require_steps", bounds.step)
    return bounds


def generated(
    evaluator: Evaluator,
    frame: Value,
    parts: Sequence[tuple[Bounds, VectorCells]],
    others: VectorCells,
    model: AnyValue,
) -> AnyValue:
    """The array of cells like `model`: from the first part that has the index, or else from `others`."""
    writer, count = evaluator.writer, _ranked(evaluator, "_count", frame)
    for bounds, _ in parts:
        evaluator.call_library("_require_within", *bounds.vectors, frame)
    like = model if isinstance(model, Value) else model.ravel

    def cell(index: Value, rest: Sequence[tuple[Bounds, VectorCells]]) -> AnyValue:
        def fitted(cells: VectorCells) -> list[AnyValue]:
            value = cells(index) if isinstance(model, Value) else evaluator.library("_ravel_like", cells(index), model)
            return [arrays.conforming(writer, value, like, like.shape, "the cell")]

        if not rest:
            return fitted(others)[0]
        holds = (
            terms.TRUE
            if is_same(frame, rest[0][0].covered)
            else _ranked(evaluator, "_holds", index, *rest[0][0].vectors).term
        )
        return control.choose(writer, holds, lambda: fitted(rest[0][1]), lambda: [cell(index, rest[1:])])[0]

    rows = writer.array(like, (writer.named(count.term), *like.shape))
    with arrays.defining(writer, rows), arrays.generator(writer, [Range(ZERO, rows.shape[0])]) as offset:
        index = _ranked(evaluator, "_index", scalar(offset[0]), frame)
        evaluator.program.offsets |= {index.place: (frame, offset[0])} if index.place else {}
        found = cell(index, parts)
        arrays.put_cell(writer, arrays.conforming(writer, found, like, like.shape, "the cell"), rows, offset)
    extents = _ranked(evaluator, "++", frame, extents_of(model))
    return shaped(evaluator, extents, arrays.ravel_of(writer, arrays.with_shape(writer, rows, rows.shape)))


def genarray(
    evaluator: Evaluator, frame: Value, parts: Sequence[tuple[Bounds, VectorCells]], default: AnyValue | None
) -> AnyValue:
    filler = default or _zero_cell(evaluator, frame, parts)
    return generated(evaluator, frame, parts, lambda _: filler, filler)


def _zero_cell(evaluator: Evaluator, frame: Value, parts: Sequence[tuple[Bounds, VectorCells]]) -> AnyValue:
    writer = evaluator.writer
    if not parts:
        raise writer.refusal("type", "a genarray without generators needs a default")
    bounds, cells = parts[0]
    with writer.attempt():
        evaluator.program.offsets |= (
            {bounds.first.place: (frame, ZERO)} if is_same(frame, bounds.covered) and bounds.first.place else {}
        )
        model = cells(bounds.first)
        evaluator.program.offsets.pop(bounds.first.place, None)
    if isinstance(model, Value) and all(each.known is not None for each in model.shape):
        return arrays.zeros(writer, model, model.shape)
    elements = elements_of(model)

    def no_cell() -> list[AnyValue]:
        empty = (ZERO,) * (model.rank if isinstance(model, Value) else 0)
        return [arrays.zeros(writer, elements, empty + elements.shape[elements.rank :])]

    runs = _ranked(evaluator, "_holds", bounds.first, *bounds.vectors).term
    return control.choose(writer, runs, lambda: [evaluator.library("_zeros", cells(bounds.first))], no_cell)[0]


def modarray(evaluator: Evaluator, source: AnyValue, parts: Sequence[tuple[Bounds, VectorCells]]) -> AnyValue:
    if not parts:
        return source
    length, frame = scalar(parts[0][0].first.shape[0]), extents_of(source)
    frame = frame if terms.same(length.term, frame.shape[0]) else _ranked(evaluator, "_first", length, frame)
    model = evaluator.library("_cell_like", length, source)
    result = generated(evaluator, frame, parts, lambda index: evaluator.library("_selected", index, source), model)
    if isinstance(source, Unranked):
        return replace(source, ravel=arrays.ravel_of(evaluator.writer, result))
    return arrays.conforming(evaluator.writer, result, source, source.shape, "the result")


def offsets_of(evaluator: Evaluator, bounds: Bounds) -> tuple[Range, Callable[[Shape], tuple[Value, Term]]]:
    """A range that counts a generator's box, and for each count the index and whether the generator has it."""
    box = _ranked(evaluator, "max", _ranked(evaluator, "-", bounds.limit, bounds.first), scalar(ZERO))

    def index_at(offset: Shape) -> tuple[Value, Term]:
        index = _ranked(evaluator, "+", bounds.first, _ranked(evaluator, "_index", scalar(offset[0]), box))
        return index, _ranked(evaluator, "_holds", index, *bounds.vectors).term

    return Range(ZERO, evaluator.writer.named(_ranked(evaluator, "_count", box).term)), index_at
