"""for t { for i { S }; for i { T } }  ->  for u { for v { for t { for i { S }; for i { T } } } }, in leaning tiles"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from loopwright.analysis.polyhedral.grids import positions_in
from loopwright.analysis.polyhedral.schedule import Band, Coordinate, Leaf, Node, Schedule
from loopwright.dialects.looptransform import SlantOp
from loopwright.lowering.looptransform.transformations.shapes import (
    ids_of,
    malformed,
    misshapen,
    named,
    only_loop,
    require_positive,
    with_coordinate,
)


def slant(schedule: Schedule, request: SlantOp, bands: Sequence[Band]) -> Schedule:
    time = only_loop(request, bands)
    depth, positions = schedule.depth(time), positions_in(schedule, time)
    sizes, slopes, axes, signs, offsets = map(request.numbers_of, ("sizes", "slopes", "axes", "signs", "offsets"))
    count = len(sizes)
    if {len(slopes), len(axes), len(signs)} != {count} or len(offsets) != count * len(time.body):
        raise malformed(request, "each size needs a slope, an axis, a sign, and an offset for each part of the body")
    require_positive(request, "a size", sizes)
    if any(not 0 <= axis < len(position) for position in positions.values() for axis in axes):
        raise misshapen(request, "a statement has no position along one of these axes")

    def tiled(part: int, leaf: Leaf) -> list[Coordinate]:
        step = leaf.coordinates[depth]
        elapsed = step.position(time.step)
        cuts = zip(sizes, slopes, axes, signs, offsets[part :: len(time.body)], strict=True)
        tiles = [
            Coordinate((elapsed * slope + positions[leaf][axis] * sign + offset) // size)
            for size, slope, axis, sign, offset in cuts
        ]
        return [*tiles, step]

    body: list[Node] = []
    for part, node in enumerate(time.body):
        body += with_coordinate([node], depth, partial(tiled, part))
    result = replace(time, body=tuple(body), size=sizes[0], atomic=True)
    for name in reversed(ids_of(request, count)):
        result = named(Band("", (), f"{time.spelling}_tile", 1, (result,), sealed=True), name)
    return schedule.replaced([time], [result], reorders=True)
