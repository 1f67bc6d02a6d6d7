"""for i { for j { S } }  ->  for i_tile { for j_tile { for i { for j { S } } } }"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise

from loopwright.analysis.polyhedral.expressions import ZERO, constant, extreme
from loopwright.analysis.polyhedral.schedule import Band, Coordinate, Leaf, Node, Schedule
from loopwright.dialects.looptransform import RequestOp, StripeOp, TileOp
from loopwright.lowering.looptransform.transformations.interchange import permuted
from loopwright.lowering.looptransform.transformations.shapes import (
    coordinate_of,
    counted,
    ids_of,
    malformed,
    require_chain,
    require_positive,
    with_coordinate,
)

_Cut = Callable[[Band, int, int, int], Band]
"""Makes two loops of one, given its depth, a size, and how many outer loops stay as they are."""


def tile(schedule: Schedule, request: TileOp, bands: Sequence[Band]) -> Schedule:
    def cut(band: Band, depth: int, size: int, outer: int) -> Band:
        return strip_mined(band, depth, size, outer, peel=request.has("peel"))

    return _cut_and_sort(schedule, request, bands, cut, reorders=len(bands) > 1)


def stripe(schedule: Schedule, request: StripeOp, bands: Sequence[Band]) -> Schedule:
    return _cut_and_sort(schedule, request, bands, _striped, reorders=True)


def _cut_and_sort(schedule: Schedule, request: RequestOp, bands: Sequence[Band], cut: _Cut, reorders: bool) -> Schedule:
    sizes, count, top = request.numbers_of("sizes"), len(bands), schedule.depth(bands[0])
    if len(sizes) != count:
        raise malformed(
            request, f"{counted(count, 'loop')} but {counted(len(sizes), 'size')}", "give one size for each loop"
        )
    require_positive(request, "a size", sizes)
    require_chain(request, bands)
    places = [outer.body.index(inner) for outer, inner in pairwise(bands)]
    inner: Band | None = None
    for index in reversed(range(count)):
        body: list[Node] = list(bands[index].body)
        if inner is not None:
            body[places[index]] = inner
        inner = cut(replace(bands[index], body=tuple(body)), top + index, sizes[index], top)
    assert inner is not None
    chain = [inner]
    for index in [each for place in places for each in (0, place)] + [0]:
        below = chain[-1].body[index]
        assert isinstance(below, Band)
        chain.append(below)
    ids = ids_of(request, 2 * count)
    order = [*range(0, 2 * count, 2), *range(1, 2 * count, 2)]
    nodes = permuted(chain, order, top, [ids[order.index(index)] for index in range(2 * count)])
    return schedule.replaced(bands[:1], nodes, reorders)


def strip_mined(band: Band, depth: int, size: int, outer: int, peel: bool = False, suffix: str = "tile") -> Band:
    """A loop over tiles around one within a tile. Tiles start where the loop does, if the `outer` loops fix that."""
    stride = band.step * size
    starts = set()

    def cut(leaf: Leaf) -> list[Coordinate]:
        whole = coordinate_of(leaf, depth, outer)
        start = whole.first or ZERO
        starts.add(start)
        number = (whole.value - start) // stride
        first = start + number * stride
        last = first + (stride - band.step)
        if whole.last is not None:
            last = extreme("min" if band.step > 0 else "max", [last, whole.last])
        tiles = Coordinate(number, whole.first and ZERO, whole.last and (whole.last - start) // stride)
        return [tiles, Coordinate(whole.value, first, last)]

    within = replace(band, body=with_coordinate(band.body, depth, cut), size=size, peel=peel)
    start = starts.pop()
    scale = None if starts or start.counters else (start, stride)
    if band.scale and scale:
        scale = (band.scale[0] + start * band.scale[1], stride * band.scale[1])
    return replace(_outer_of(band, within, suffix), scale=scale)


def _outer_of(band: Band, within: Band, suffix: str) -> Band:
    """The outer of two loops takes over what concerns the whole."""
    body = (replace(within, parallel=False, packings=(), directives=()),)
    spelling = f"{band.spelling}_{suffix}"
    return Band(
        "", (spelling,), spelling, 1, body, parallel=band.parallel, packings=band.packings, directives=band.directives
    )


def _striped(band: Band, depth: int, size: int, outer: int) -> Band:
    def cut(leaf: Leaf) -> list[Coordinate]:
        whole = coordinate_of(leaf, depth, outer)
        offset = whole.position(band.step) % size
        first = whole.first and whole.first + offset * band.step
        return [Coordinate(offset, ZERO, constant(size - 1)), Coordinate(whole.value, first, whole.last)]

    body = with_coordinate(band.body, depth, cut)
    within = replace(band, body=body, step=band.step * size, size=None)
    return _outer_of(band, within, "offset")
