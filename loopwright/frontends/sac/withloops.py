"""WITH-loops. A small one with constant bounds is unrolled."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from math import prod
from typing import TYPE_CHECKING, NamedTuple

from loopwright.dialects import withloop
from loopwright.dialects.withloop import terms
from loopwright.dialects.withloop.terms import ONE, ZERO, Range, Term, apply
from loopwright.frontends.sac import arrays, control, nodes, unranked
from loopwright.frontends.sac.arrays import Cells
from loopwright.frontends.sac.values import (
    SMALL,
    AnyValue,
    Shape,
    Unranked,
    Value,
    elements_of,
    extents_of,
    fixed,
    known,
    scalar,
    small_extents,
    vector,
)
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


@dataclass
class Head:
    """A generator whose bounds have been evaluated."""

    generator: nodes.Generator
    vectors: list[Value | None]
    """The lower and upper bounds, the step and the width."""

    @classmethod
    def of(cls, evaluator: Evaluator, generator: nodes.Generator) -> Head:
        given = (generator.lower, generator.upper, generator.step, generator.width)
        return cls(generator, [evaluator.vector(evaluator.value(each)) if each else None for each in given])

    def ranges(self, evaluator: Evaluator, frame: Value | None) -> list[Range] | None:
        """None if the length of the index is not known."""
        writer, generator = evaluator.writer, self.generator
        writer.locate(generator.at)
        lengths = {len(items) for each in self.vectors if each and (items := evaluator.index(each)) is not None}
        lengths |= set() if generator.components is None else {len(generator.components)}
        if len(lengths) > 1:
            raise writer.refusal("shape", "the index and the bounds of this generator differ in length")
        if self.vectors[1] is None and frame is None:
            raise writer.refusal("shape", "a fold needs an upper bound, not a dot")
        extents = evaluator.index(frame) if frame else None
        if (not lengths and (any(self.vectors) or extents is None)) or (self.vectors[1] is None and extents is None):
            return None
        length = lengths.pop() if lengths else len(extents or ())
        lower, upper, step, width = (with_length(writer, each, length) if each else None for each in self.vectors)
        upper = tuple(terms.plus(each, -1) for each in (extents or ())[:length]) if upper is None else upper
        if len(upper) < length:
            raise writer.refusal("shape", "this generator has more axes than its array")
        ones, ranges = (ONE,) * length, []
        for first, last, stride, run in zip(lower or (ZERO,) * length, upper, step or ones, width or ones, strict=True):
            bounds = (
                terms.plus(first, generator.excludes_lower),
                terms.plus(last, generator.includes_upper),
                stride,
                run,
            )
            ranges.append(Range(*(writer.named(each, "bound") for each in bounds)))
            writer.require(apply("gt", ranges[-1].step, ZERO), "a generator cannot have the step {}", ranges[-1].step)
        return ranges

    def bounds(self, evaluator: Evaluator, frame: Value | None) -> unranked.Bounds:
        evaluator.writer.locate(self.generator.at)
        return unranked.bounds_of(evaluator, self.generator, self.vectors, frame)


def with_length(writer: Writer, index: Value, length: int) -> Shape:
    wanted = terms.constant(length)
    writer.require(apply("eq", index.shape[0], wanted), "an index has the length {}, not {}", index.shape[0], wanted)
    return tuple(writer.named(arrays.element(writer, index, axis)) for axis in arrays.indices_of([length]))


class Target(NamedTuple):
    """An operation whose arguments have been evaluated."""

    operation: nodes.Operation
    arguments: list[AnyValue]
    frame: Value | None
    """The extents that its indices must lie within, if it makes an array."""

    @classmethod
    def of(cls, evaluator: Evaluator, operation: nodes.Operation) -> Target:
        arguments = [evaluator.writer.bound(evaluator.value(each)) for each in operation.arguments]
        evaluator.writer.locate(operation.at)
        frames = {"genarray": evaluator.vector, "modarray": extents_of}
        return cls(
            operation, arguments, frames[operation.at.text](arguments[0]) if operation.at.text in frames else None
        )

    @property
    def kind(self) -> str:
        return self.operation.at.text

    @property
    def start(self) -> AnyValue | None:
        """The default, the source or the neutral element."""
        return next(iter(self.arguments[self.kind == "genarray" :]), None)


def evaluate(evaluator: Evaluator, node: nodes.With) -> list[AnyValue]:
    targets = [Target.of(evaluator, each) for each in node.operations]
    return results_of(evaluator, [Head.of(evaluator, each) for each in node.generators], targets)


def results_of(evaluator: Evaluator, heads: list[Head], targets: list[Target]) -> list[AnyValue]:
    frame = next((each.frame for each in targets if each.frame), None)
    found = [ranges for head in heads if (ranges := head.ranges(evaluator, frame)) is not None]
    objects = [name for head in heads for name in nodes.changed_in(head.generator) if name in evaluator.scope]
    is_ranked = len(found) == len(heads) and all(
        each.frame is None or (evaluator.index(each.frame) is not None and not isinstance(each.start, Unranked))
        for each in targets
    )
    is_plain = not objects and all(each.kind != "propagate" for each in targets)
    if is_ranked and (len(targets) != 1 or not is_plain):
        from loopwright.frontends.sac.several import Together

        return Together(evaluator, list(zip(heads, found, strict=True)), targets, objects).results()
    if not is_plain or not targets:
        raise evaluator.writer.refusal(
            "unsupported", "a WITH-loop that changes an object needs indices of known length"
        )
    results = []
    for position, target in enumerate(targets):
        cells = [cells_of(evaluator, head.generator, position, len(targets)) for head in heads]
        if is_ranked:
            parts = [Part(ranges, by_components(each)) for ranges, each in zip(found, cells, strict=True)]
            results.append(_result(evaluator, target, parts))
        else:
            bounds = [head.bounds(evaluator, frame) for head in heads]
            results.append(_unranked_result(evaluator, target, list(zip(bounds, cells, strict=True))))
    return results


def by_components(cells: unranked.VectorCells) -> Cells:
    return lambda index: cells(vector(index))


def frame_for(evaluator: Evaluator, target: Target, parts: Sequence[Part]) -> Shape:
    """The axes that the generators run over."""
    writer = evaluator.writer
    writer.locate(target.operation.at)
    frame = (target.frame and evaluator.index(target.frame)) or ()
    length = len(parts[0].ranges) if parts and target.kind == "modarray" else len(frame)
    if length > len(frame) or any(len(part.ranges) != length for part in parts):
        raise writer.refusal("shape", f"the indices of this WITH-loop do not suit its {len(frame)} axes")
    return arrays.extents_from(writer, frame) if target.kind == "genarray" else frame[:length]


def _result(evaluator: Evaluator, target: Target, parts: list[Part]) -> AnyValue:
    writer, start = evaluator.writer, target.start
    if target.frame is None:
        return _fold(evaluator, target, [(each, None) for each in parts])
    frame = frame_for(evaluator, target, parts)
    if target.kind == "modarray":
        assert isinstance(start, Value)
        return _modarray(writer, start, len(frame), parts)
    default = start if isinstance(start, Value) else zero_cell(writer, parts)
    if default is not None:
        return genarray(writer, frame, parts, default)
    bounds = [unranked.Bounds(*(vector([axis[k] for axis in each.ranges]) for k in range(4))) for each in parts]
    cells = [partial(_at_vector, each.cells, writer, len(frame)) for each in parts]
    return unranked.genarray(evaluator, vector(frame), list(zip(bounds, cells, strict=True)), None)


def _at_vector(cells: Cells, writer: Writer, length: int, index: Value) -> AnyValue:
    return cells(with_length(writer, index, length))


def _unranked_result(
    evaluator: Evaluator, target: Target, parts: list[tuple[unranked.Bounds, unranked.VectorCells]]
) -> AnyValue:
    evaluator.writer.locate(target.operation.at)
    if target.kind == "modarray":
        return unranked.modarray(evaluator, target.arguments[0], parts)
    if target.frame is not None:
        return unranked.genarray(evaluator, target.frame, parts, target.start)
    counted = [(*unranked.offsets_of(evaluator, bounds), cells) for bounds, cells in parts]
    return _fold(
        evaluator, target, [(Part([axis], by_components(cells)), _Counted(at, cells)) for axis, at, cells in counted]
    )


class _Counted(NamedTuple):
    """How a fold gets from a count to an index of unknown length, and to its cell."""

    index_at: Callable[[Shape], tuple[Value, Term]]
    cells: unranked.VectorCells


def run_generator(evaluator: Evaluator, generator: nodes.Generator, index: Value) -> tuple[list[AnyValue], Evaluator]:
    """Gives the values at an index, and the evaluator that has the body's variables."""
    writer, names = evaluator.writer, generator.components or []
    scope = evaluator.scope | ({generator.vector: index} if generator.vector else {})
    scope |= dict(zip(names, map(scalar, with_length(writer, index, len(names)) if names else ()), strict=True))
    inner = evaluator.within(scope)
    inner.run(generator.body)
    results = inner.values(generator.values[0])
    writer.locate(generator.at)
    return results, inner


def cells_of(evaluator: Evaluator, generator: nodes.Generator, position: int, count: int) -> unranked.VectorCells:
    def cell(index: Value) -> AnyValue:
        return counted(evaluator.writer, run_generator(evaluator, generator, index)[0], count)[position]

    return cell


def counted(writer: Writer, results: list[AnyValue], count: int) -> list[AnyValue]:
    if len(results) != count:
        raise writer.refusal("type", f"this generator gives {len(results)} values for {count} operations")
    return results


def _unrolled(writer: Writer, parts: Sequence[Part]) -> list[tuple[Shape, Cells]] | None:
    found = []
    for part in parts:
        if (points := part.points()) is None:
            return None
        found += [(point, part.cells) for point in points]
    is_few = len(found) <= 1 or writer.is_trusted or len(found) * writer.unrolled <= _MOST_COPIES
    return found if is_few else None


def zero_cell(writer: Writer, parts: Sequence[Part]) -> Value | None:
    """The default where none is given. None if the cells have no known rank."""
    if not parts:
        raise writer.refusal("type", "a genarray without generators needs a default")
    ranges, cells = parts[0]
    with writer.trial() as trial:
        effects = writer.effects
        with arrays.generator(writer, ranges) as index:
            cell = cells(index)
        if not isinstance(cell, Value):
            return None
        is_local = [any(trial.is_ancestor(each.owner) for each in terms.variables_of(extent)) for extent in cell.shape]
        if any(is_local) and effects != writer.effects:
            raise writer.refusal("unsupported", "cannot tell the shape of the cells; use genarray with a default")
    shape = cell.shape
    if any(is_local):
        # The first cell is computed once more, for its shape.
        def measured() -> list[AnyValue]:
            first = arrays.ranked(writer, cells(tuple(each.first for each in ranges)), cell.rank, "the cell")
            return [
                vector(
                    [new if is_own else old for old, new, is_own in zip(cell.shape, first.shape, is_local, strict=True)]
                )
            ]

        empty = vector([ZERO if is_own else old for old, is_own in zip(cell.shape, is_local, strict=True)])
        runs = terms.membership([each.first for each in ranges], ranges)
        shape = elements_of(control.choose(writer, runs, measured, lambda: [empty])[0]).items
    return arrays.zeros(writer, cell, shape)


def genarray(writer: Writer, frame: Shape, parts: Sequence[Part], filler: Value) -> Value:
    shape = frame + filler.shape
    if small_extents(shape) is not None and (points := _unrolled(writer, parts)) is not None:
        return _small(writer, frame, points, lambda _: filler, filler)
    covering = next((count for count, part in enumerate(parts, 1) if part.covers(frame)), None)
    parts = parts[:covering] if covering else [*parts, Part(arrays.whole(frame), lambda _: filler)]
    for part in parts:
        writer.check_ranges(part.ranges, frame)
    array = writer.array(filler, shape)
    with arrays.defining(writer, array):
        write_parts(writer, array, parts)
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
        write_parts(writer, array, parts)
    return arrays.with_shape(writer, array, source.shape)


def _small(writer: Writer, frame: Shape, points: list[tuple[Shape, Cells]], others: Cells, model: Value) -> Value:
    makers = dict(reversed(points))
    for point in makers:
        writer.check(point, frame)
    with writer.copies(len(points)):
        cells = [makers.get(index, others)(index) for index in arrays.indices_of(known(frame) or ())]
    return arrays.stacked(writer, frame, cells, model)


def write_parts(writer: Writer, array: Value, parts: Sequence[Part]) -> None:
    """In reverse, since the first generator wins."""
    for part in reversed(parts):
        with arrays.generator(writer, part.ranges) as index:
            cell = arrays.conforming(writer, part.cells(index), array, array.shape[len(index) :], "the cell")
            arrays.put_cell(writer, cell, array, index)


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
    is_fixed = elements_of(evaluator.library("_is_equal", total, target.arguments[1])).term
    return control.choose(evaluator.writer, is_fixed, lambda: [total], combined)[0]


def total_in(carried: control.Scope, name: str, target: Target) -> AnyValue:
    if isinstance(total := carried[name], str):
        raise target.operation.at.refusal(
            "type", f"the result of this fold is not like its neutral element, {target.start}"
        )
    return total


def _fold(evaluator: Evaluator, target: Target, parts: Sequence[tuple[Part, _Counted | None]]) -> AnyValue:
    writer, neutral = evaluator.writer, target.arguments[0]

    def step(total: AnyValue, part: Part, counting: _Counted | None, index: Shape) -> AnyValue:
        if counting is None:
            return accumulated(evaluator, target, total, partial(part.cells, index))
        at, holds = counting.index_at(index)
        cell = partial(counting.cells, at)
        return control.choose(writer, holds, lambda: [accumulated(evaluator, target, total, cell)], lambda: [total])[0]

    if (points := _unrolled(writer, [part for part, _ in parts])) is not None:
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
