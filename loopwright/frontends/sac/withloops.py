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
    boxes = [(*unranked.offsets_of(evaluator, bounds), cells) for bounds, cells in parts]
    return fold(
        evaluator, target, [(Part([axis], by_components(cells)), Counted(at, cells)) for axis, at, cells in boxes]
    )


def genarray(writer: Writer, frame: Shape, parts: Sequence[Part], filler: Value) -> Value:
    shape = frame + filler.shape
    if small_extents(shape) is not None and (points := unrolled(writer, parts)) is not None:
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
    if source.place is None and (points := unrolled(writer, parts)) is not None:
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
