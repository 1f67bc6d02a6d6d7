"""WITH-loops. A small one with constant bounds is unrolled."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from loopwright.frontends.sac import arrays, nodes, unranked
from loopwright.frontends.sac.arrays import Cells
from loopwright.frontends.sac.folds import Counted, fold
from loopwright.frontends.sac.generators import (
    Head,
    Part,
    Target,
    by_components,
    cells_of,
    frame_for,
    in_copies,
    is_made_in,
    unrolled,
    with_length,
    write_parts,
    zero_cell,
)
from loopwright.frontends.sac.several import Together
from loopwright.frontends.sac.values import (
    AnyValue,
    Shape,
    Unranked,
    Value,
    known,
    small_extents,
    vector,
)
from loopwright.frontends.sac.writer import Writer

if TYPE_CHECKING:
    from loopwright.frontends.sac.evaluator import Evaluator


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


def _result(evaluator: Evaluator, target: Target, parts: list[Part]) -> AnyValue:
    writer, start = evaluator.writer, target.start
    if target.frame is None:
        return fold(evaluator, target, [(each, None) for each in parts])
    frame = frame_for(evaluator, target, parts)
    if target.kind == "modarray":
        assert isinstance(start, Value)
        return _modarray(writer, start, len(frame), parts)
    is_one_piece = start is None and len(parts) == 1 and parts[0].covers(frame) and small_extents(frame) is None
    if is_one_piece and (made := _of_its_cells(writer, frame, parts[0])):
        return made
    default = start if isinstance(start, Value) else zero_cell(writer, parts)
    if default is not None:
        return genarray(writer, frame, parts, default)
    bounds = [unranked.Bounds(*(vector([axis[k] for axis in each.ranges]) for k in range(4))) for each in parts]
    cells = [partial(_at_vector, each.cells, writer, len(frame)) for each in parts]
    return unranked.genarray(evaluator, vector(frame), list(zip(bounds, cells, strict=True)), None)


def _of_its_cells(writer: Writer, frame: Shape, part: Part) -> Value | None:
    """An array that needs no default, so that its cell is evaluated only once. None if the cells' shapes may differ."""
    builder, array = writer.builder, None
    with writer.attempt() as attempt:
        with builder.scope() as body, arrays.generator(writer, part.ranges) as index:
            cell = part.cells(index)
            if isinstance(cell, Value) and not any(is_made_in(body, each) for each in cell.shape):
                cell = arrays.conforming(writer, cell, cell, cell.shape, "the cell")
                with writer.before(body):
                    array = writer.array(cell, frame + cell.shape)
                arrays.put_cell(writer, cell, array, index)
        if array is not None:
            with arrays.defining(writer, array):
                writer.dissolve(body)
            attempt.is_kept = True
    return array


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
    boxes = [(*unranked.offsets_of(evaluator, bounds), cells) for bounds, cells in parts]
    return fold(
        evaluator, target, [(Part([axis], by_components(cells)), Counted(at, cells)) for axis, at, cells in boxes]
    )


def genarray(writer: Writer, frame: Shape, parts: Sequence[Part], filler: Value) -> Value:
    shape = frame + filler.shape
    if small_extents(shape) is not None and (points := unrolled(writer, parts)) is not None:
        if small := _small(writer, frame, points, lambda _: filler, filler):
            return small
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
    if source.place is None and (points := unrolled(writer, parts)) is not None:
        if small := _small(writer, frame, points, lambda index: arrays.select(writer, source, index), model):
            return small
    if any(part.covers(frame) for part in parts):
        return genarray(writer, frame, parts, model)
    for part in parts:
        writer.check_ranges(part.ranges, frame)
    source = arrays.stored(writer, source)
    array = writer.array(source, source.shape)
    with arrays.defining(writer, array, source):
        write_parts(writer, array, parts)
    return arrays.with_shape(writer, array, source.shape)


def _small(
    writer: Writer, frame: Shape, points: list[tuple[Shape, Cells]], others: Cells, model: Value
) -> Value | None:
    makers = dict(reversed(points))
    for point in makers:
        writer.check(point, frame)
    steps = [partial(makers.get(index, others), index) for index in arrays.indices_of(known(frame) or ())]
    cells = in_copies(writer, steps)
    return None if cells is None else arrays.stacked(writer, frame, cells, model)
