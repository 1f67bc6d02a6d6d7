"""The generators and operations of a WITH-loop, once their bounds and arguments are evaluated."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

from loopwright.dialects import prog, withloop
from loopwright.dialects.withloop import terms
from loopwright.dialects.withloop.terms import ONE, ZERO, Range, Term, apply
from loopwright.frontends.sac import arrays, control, nodes, unranked
from loopwright.frontends.sac.arrays import Cells
from loopwright.frontends.sac.values import (
    SMALL,
    AnyValue,
    Shape,
    Value,
    elements_of,
    extents_of,
    fixed,
    is_small,
    known,
    scalar,
    vector,
)
from loopwright.frontends.sac.writer import Writer

if TYPE_CHECKING:
    from loopwright.frontends.sac.evaluator import Evaluator

_MOST_COPIES = 128
_LONGEST_COPIES, _LONGEST_ARRAY_COPIES = 1200, 10_000
"""In ops."""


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
        is_few = not all(axes) or is_small([len(each) for each in axes])
        return [fixed(index) for index in product(*axes)] if is_few else None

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
            ends = terms.plus(first, generator.excludes_lower), terms.plus(last, generator.includes_upper)
            ranges.append(Range(*(writer.named(each, "bound") for each in (*ends, stride, run))))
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


def by_components(cells: unranked.VectorCells) -> Cells:
    return lambda index: cells(vector(index))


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


def frame_for(evaluator: Evaluator, target: Target, parts: Sequence[Part]) -> Shape:
    """The axes that the generators run over."""
    writer = evaluator.writer
    writer.locate(target.operation.at)
    frame = (target.frame and evaluator.index(target.frame)) or ()
    length = len(parts[0].ranges) if parts and target.kind == "modarray" else len(frame)
    if length > len(frame) or any(len(part.ranges) != length for part in parts):
        raise writer.refusal("shape", f"the indices of this WITH-loop do not suit its {len(frame)} axes")
    return arrays.extents_from(writer, frame) if target.kind == "genarray" else frame[:length]


def unrolled(writer: Writer, parts: Sequence[Part]) -> list[tuple[Shape, Cells]] | None:
    found = []
    for part in parts:
        if (points := part.points()) is None:
            return None
        found += [(point, part.cells) for point in points]
    is_few = len(found) <= 1 or writer.is_trusted or len(found) * writer.unrolled <= _MOST_COPIES
    return found if is_few else None


def in_copies(writer: Writer, steps: Sequence[Callable[[], AnyValue]]) -> list[AnyValue] | None:
    """Writes each step of an unrolled WITH-loop; or none, if they turn out to be long and to have loops.

    Copies that give arrays may be longer, since folding can join them into one stencil.
    """
    results, size = list[AnyValue](), 0
    with writer.attempt() as attempt, writer.copies(len(steps)):
        for step in steps:
            with writer.builder.scope() as copy:
                results.append(result := step())
            if len(steps) > 1 and not writer.is_trusted and any(map(withloop.is_loop, prog.statements_in(copy))):
                size = max(size, sum(1 for _ in prog.walk(copy)))
            writer.dissolve(copy)
            is_array = not isinstance(result, Value) or result.place is not None
            if size * (len(steps) - len(results)) > (_LONGEST_ARRAY_COPIES if is_array else _LONGEST_COPIES):
                break
        else:
            attempt.is_kept = True
    return results if attempt.is_kept else None


def is_made_in(scope: prog.BlockOp, term: Term) -> bool:
    return any(scope.is_ancestor(each.owner) for each in terms.variables_of(term))


def zero_cell(writer: Writer, parts: Sequence[Part]) -> Value | None:
    """The default where none is given. None if the cells have no known rank."""
    if not parts:
        raise writer.refusal("type", "a genarray without generators needs a default")
    ranges, cells = parts[0]
    with writer.attempt() as trial:
        effects = writer.effects
        with arrays.generator(writer, ranges) as index:
            cell = cells(index)
        if not isinstance(cell, Value):
            return None
        is_local = [is_made_in(trial.scope, extent) for extent in cell.shape]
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


def write_parts(writer: Writer, array: Value, parts: Sequence[Part]) -> None:
    """In reverse, since the first generator wins."""
    for part in reversed(parts):
        with arrays.generator(writer, part.ranges) as index:
            cell = arrays.conforming(writer, part.cells(index), array, array.shape[len(index) :], "the cell")
            arrays.put_cell(writer, cell, array, index)
