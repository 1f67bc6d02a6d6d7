"""WITH-loops. A small one with constant bounds is unrolled."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import product
from math import prod
from typing import TYPE_CHECKING, NamedTuple

from loopwright.dialects import withloop
from loopwright.dialects.withloop import terms
from loopwright.dialects.withloop.terms import ONE, ZERO, Range, Term, apply
from loopwright.frontends.sac import arrays, control, nodes
from loopwright.frontends.sac.arrays import Cells
from loopwright.frontends.sac.values import SMALL, Shape, Value, fixed, known, scalar, small_extents, vector
from loopwright.frontends.sac.writer import Writer

if TYPE_CHECKING:
    from loopwright.frontends.sac.evaluator import Evaluator

_MOST_COPIES = 128
_LARGEST_STENCIL = 27


class Part(NamedTuple):
    ranges: list[Range]
    cells: Cells

    def points(self) -> list[Shape] | None:
        """Its indices, if they are known and few."""
        axes = []
        for each in self.ranges:
            if (bounds := known(each)) is None or bounds[1] - bounds[0] > 2 * SMALL or bounds[2] < 1:
                return None
            first, limit, step, width = bounds
            axes.append([at for at in range(first, limit) if (at - first) % step < width])
        most = _LARGEST_STENCIL if len(axes) > 1 and max(map(len, axes)) <= 5 else SMALL
        return [fixed(index) for index in product(*axes)] if prod(map(len, axes)) <= most else None

    def covers(self, frame: Shape) -> bool:
        return all(
            each.first == ZERO and terms.same(each.limit, extent) and each.step == each.width
            for each, extent in zip(self.ranges, frame, strict=True)
        )


def evaluate(evaluator: Evaluator, node: nodes.With) -> list[Value]:
    """Each operation becomes a WITH-loop of its own."""
    return [_operation(evaluator, node, position) for position in range(len(node.operations))]


def _operation(evaluator: Evaluator, node: nodes.With, position: int) -> Value:
    writer, operation = evaluator.writer, node.operations[position]
    first, *rest = (writer.bound(evaluator.value(each)) for each in operation.arguments)
    writer.locate(operation.at)
    frame = None
    if operation.at.text == "genarray":
        frame = arrays.extents_from(writer, evaluator.index(first, operation.arguments[0]))
    elif operation.at.text == "modarray":
        frame = first.frame
    parts = [
        Part(ranges_of(evaluator, each, frame), cells_of(evaluator, each, position, len(node.operations)))
        for each in node.generators
    ]
    writer.locate(operation.at)
    if frame is None:
        return _fold(evaluator, operation, parts, first)
    length = len(parts[0].ranges) if parts and operation.at.text == "modarray" else len(frame)
    if length > len(frame) or any(len(part.ranges) != length for part in parts):
        raise writer.refusal("shape", f"the indices of this WITH-loop do not suit its {len(frame)} axes")
    if operation.at.text == "modarray":
        return _modarray(writer, first, length, parts)
    return genarray(writer, frame, parts, rest[0] if rest else None)


def ranges_of(evaluator: Evaluator, generator: nodes.Generator, frame: Shape | None) -> list[Range]:
    writer = evaluator.writer
    given = (generator.lower, generator.upper, generator.step, generator.width)
    lower, upper, step, width = vectors = [
        evaluator.index(evaluator.value(each), each) if each else None for each in given
    ]
    writer.locate(generator.at)
    lengths = {len(each) for each in (*vectors, generator.components) if each is not None}
    if len(lengths) > 1:
        raise writer.refusal("shape", "the index and the bounds of this generator differ in length")
    if upper is None and frame is None:
        raise writer.refusal("shape", "a fold needs an upper bound, not a dot")
    length = lengths.pop() if lengths else len(frame or ())
    if upper is None:
        upper = tuple(terms.plus(extent, -1) for extent in (frame or ())[:length])
        if len(upper) < length:
            raise writer.refusal("shape", "this generator has more axes than its array")
    ones, ranges = (ONE,) * length, []
    for first, last, stride, run in zip(lower or (ZERO,) * length, upper, step or ones, width or ones, strict=True):
        bounds = terms.plus(first, generator.excludes_lower), terms.plus(last, generator.includes_upper), stride, run
        ranges.append(Range(*(writer.named(each, "bound") for each in bounds)))
        writer.require(apply("gt", ranges[-1].step, ZERO), "a generator cannot have the step {}", ranges[-1].step)
    return ranges


def cells_of(evaluator: Evaluator, generator: nodes.Generator, position: int = 0, count: int = 1) -> Cells:
    writer = evaluator.writer

    def cell(index: Shape) -> Value:
        scope = evaluator.scope | dict(zip(generator.components or (), map(scalar, index), strict=False))
        inner = evaluator.within(scope | ({generator.vector: vector(index)} if generator.vector else {}))
        effects = writer.effects
        inner.run(generator.body)
        results = inner.values(generator.values[0])
        writer.locate(generator.at)
        if effects != writer.effects:
            raise writer.refusal("unsupported", "input and output inside a WITH-loop are not supported")
        if len(results) != count:
            raise writer.refusal("type", f"this generator gives {len(results)} values for {count} operations")
        return results[position]

    return cell


def _unrolled(writer: Writer, parts: Sequence[Part]) -> list[tuple[Shape, Cells]] | None:
    found = []
    for part in parts:
        if (points := part.points()) is None:
            return None
        found += [(point, part.cells) for point in points]
    is_few = len(found) <= 1 or writer.is_trusted or len(found) * writer.unrolled <= _MOST_COPIES
    return found if is_few else None


def _zero_cell(writer: Writer, parts: Sequence[Part]) -> Value:
    if not parts:
        raise writer.refusal("type", "a genarray without generators needs a default")
    with writer.trial() as trial:
        with arrays.generator(writer, parts[0].ranges) as index:
            cell = parts[0].cells(index)
        if any(trial.is_ancestor(each.owner) for extent in cell.shape for each in terms.variables_of(extent)):
            raise writer.refusal("unsupported", "cannot tell the shape of the cells; use genarray with a default")
    return arrays.zeros(writer, cell, cell.shape)


def genarray(writer: Writer, frame: Shape, parts: Sequence[Part], default: Value | None) -> Value:
    filler = default or _zero_cell(writer, parts)
    shape = frame + filler.shape
    if small_extents(shape) is not None and (points := _unrolled(writer, parts)) is not None:
        return _small(writer, frame, points, lambda _: filler, filler)
    covering = next((count for count, part in enumerate(parts, 1) if part.covers(frame)), None)
    parts = parts[:covering] if covering else [*parts, Part(arrays.whole(frame), lambda _: filler)]
    for part in parts:
        writer.check_ranges(part.ranges, frame)
    array = writer.array(filler, shape)
    with arrays.defining(writer, array):
        _write_parts(writer, array, parts)
    return arrays.with_shape(writer, array, shape)


def _modarray(writer: Writer, source: Value, length: int, parts: Sequence[Part]) -> Value:
    frame, model = source.shape[:length], replace(source, shape=source.shape[length:])
    if source.place is None and (points := _unrolled(writer, parts)) is not None:
        return _small(writer, frame, points, lambda index: arrays.select(writer, source, index), model)
    if any(part.covers(frame) for part in parts):
        return genarray(writer, frame, parts, model)
    for part in parts:
        writer.check_ranges(part.ranges, frame)
    source = arrays.stored(writer, source)
    array = writer.array(source, source.shape)
    with arrays.defining(writer, array, source):
        _write_parts(writer, array, parts)
    return arrays.with_shape(writer, array, source.shape)


def _small(writer: Writer, frame: Shape, points: list[tuple[Shape, Cells]], others: Cells, model: Value) -> Value:
    makers = dict(reversed(points))
    for point in makers:
        writer.check(point, frame)
    with writer.copies(len(points)):
        cells = [makers.get(index, others)(index) for index in arrays.indices_of(known(frame) or ())]
    return arrays.stacked(writer, frame, cells, model)


def _write_parts(writer: Writer, array: Value, parts: Sequence[Part]) -> None:
    """In reverse, since the first generator wins."""
    for part in reversed(parts):
        with arrays.generator(writer, part.ranges) as index:
            cell = arrays.conforming(writer, part.cells(index), array, array.shape[len(index) :], "the cell")
            arrays.put_cell(writer, cell, array, index)


def _fold(evaluator: Evaluator, operation: nodes.Operation, parts: Sequence[Part], neutral: Value) -> Value:
    writer, combiner = evaluator.writer, operation.combiner
    assert combiner is not None

    def combined(total: Value, cell: Value) -> Value:
        return evaluator.single(evaluator.call(combiner, [total, cell]))

    def step(total: Value, cells: Cells, index: Shape) -> Value:
        if len(operation.arguments) == 1:
            return combined(total, cells(index))
        is_fixed = _equal(writer, total, evaluator.value(operation.arguments[1]))
        return control.choose(writer, is_fixed, lambda: [total], lambda: [combined(total, cells(index))])[0]

    if (points := _unrolled(writer, parts)) is not None:
        with writer.copies(len(points)):
            for index, cells in points:
                neutral = step(neutral, cells, index)
        return neutral

    def repeat(carried: control.Scope, hand_round: Callable[[control.Scope], None]) -> None:
        total = carried["total"]
        if isinstance(total, str):
            raise operation.at.refusal("type", f"the result of this fold is not like its neutral element, {neutral}")
        with writer.builder.inside(writer.builder.add(withloop.WithOp("fold")).body):
            for part in parts:
                with arrays.generator(writer, part.ranges, ["reassociate"]) as index:
                    hand_round({"total": step(total, part.cells, index)})

    result = control.carry(writer, {"total": neutral}, repeat)["total"]
    assert isinstance(result, Value)
    return result


def _equal(writer: Writer, total: Value, stop: Value) -> Term:
    if total.place is not None or stop.shape != total.shape or stop.base != total.base:
        raise writer.refusal("unsupported", "foldfix needs a scalar or small array to stop at, of its result's type")
    return terms.all_of(apply("eq", *pair) for pair in zip(total.items, stop.items, strict=True))
