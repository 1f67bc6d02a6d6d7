"""for i { S }; for j { T }  ->  for i { S; T }"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from loopwright.analysis.polyhedral.expressions import ZERO, Expr, extreme
from loopwright.analysis.polyhedral.schedule import Band, Coordinate, Leaf, Node, Schedule, leaves_of
from loopwright.dialects.looptransform import FuseOp
from loopwright.lowering.looptransform.transformations.renumber import delayed
from loopwright.lowering.looptransform.transformations.shapes import (
    coordinate_of,
    counted,
    ids_of,
    malformed,
    misshapen,
    named,
    require_positive,
    with_coordinate,
)


def fuse(schedule: Schedule, request: FuseOp, bands: Sequence[Band]) -> Schedule:
    siblings = schedule.siblings(bands[0])
    if not all(band in siblings for band in bands):
        raise misshapen(request, "the loops are not side by side in one body")
    places = [siblings.index(band) for band in bands]
    if places != sorted(set(places)):
        raise malformed(request, "the loops must be listed once each, in the order in which they stand")
    covered = siblings[places[0] : places[-1] + 1]
    between = [node for node in covered if node not in bands]
    if between and not request.has("across"):
        raise misshapen(request, "other statements stand between the loops")
    offsets = request.numbers_of("offsets") or [0] * len(bands)
    if len(offsets) != len(bands):
        raise malformed(request, f"{counted(len(offsets), 'offset')} for {counted(len(bands), 'loop')}")
    levels = 1 if request.depth is None else request.depth.data
    require_positive(request, "the depth", [levels])
    fused = _fused(request, bands, schedule.depth(bands[0]), levels, offsets)
    return schedule.replaced(covered, [named(fused, *ids_of(request, 1)), *between], reorders=len(bands) > 1)


def _fused(request: FuseOp, bands: Sequence[Band], depth: int, levels: int, offsets: Sequence[int]) -> Band:
    if any(band.unrolled or band.packings for band in bands):
        raise misshapen(request, "one of the loops is unrolled or packed", "fuse them first")
    step, bodies = _by_value(request, bands) if request.has("by_value") else _by_number(bands, depth)
    body: tuple[Node, ...] = ()
    for nodes, offset in zip(_with_one_range(bodies, depth, step), offsets, strict=True):
        body += delayed(nodes, depth, step, offset, offsets)
    if levels > 1:
        inner = [node for node in body if isinstance(node, Band)]
        if len(inner) != len(body) or len(body) != len(bands):
            raise misshapen(request, "each of the loops must hold one loop, and nothing else, to be fused that deep")
        body = (_fused(request, inner, depth + 1, levels - 1, [0] * len(inner)),)
    names = tuple(dict.fromkeys(name for band in bands for name in band.names))
    is_alike = len({(band.scale, band.size, band.step) for band in bands}) == 1 and step == bands[0].step
    result = replace(bands[0], names=names, step=step, body=body)
    return result if is_alike else replace(result, scale=None, size=None)


def _by_value(request: FuseOp, bands: Sequence[Band]) -> tuple[int, list[tuple[Node, ...]]]:
    if len({band.step for band in bands}) > 1:
        raise misshapen(request, "the loops have different steps")
    return bands[0].step, [band.body for band in bands]


def _by_number(bands: Sequence[Band], depth: int) -> tuple[int, list[tuple[Node, ...]]]:
    """All count as the first does, if they can tell where that starts; else from 0."""
    start, step = coordinate_of(bands[0].leaves[0], depth).first, bands[0].step
    if start is None or (start.counters and not _share_outer_loops(leaves_of(bands), depth)):
        start, step = ZERO, 1

    def renumbered(band: Band, start: Expr) -> tuple[Node, ...]:
        def numbered(leaf: Leaf) -> list[Coordinate]:
            own = coordinate_of(leaf, depth)
            if (own.first, band.step) == (start, step):
                return [own]
            last = own.last and start + own._replace(value=own.last).position(band.step) * step
            return [Coordinate(start + own.position(band.step) * step, own.first and start, last)]

        return with_coordinate(band.body, depth, numbered)

    return step, [renumbered(band, start) for band in bands]


def _share_outer_loops(leaves: Sequence[Leaf], depth: int) -> bool:
    return len({leaf.values[:depth] for leaf in leaves}) == 1


def _with_one_range(bodies: list[tuple[Node, ...]], depth: int, step: int) -> list[tuple[Node, ...]]:
    """Tiles and pieces of the fused loop must be the same for all its statements."""
    leaves = [leaf for body in bodies for leaf in leaves_of(body)]
    own = [coordinate_of(leaf, depth) for leaf in leaves]

    def hull(function: str, ends: list[Expr | None]) -> Expr | None:
        known = [end for end in ends if end is not None and (not end.counters or _share_outer_loops(leaves, depth))]
        return extreme(function, known) if len(known) == len(ends) else None

    first = hull("min" if step > 0 else "max", [each.first for each in own])
    last = hull("max" if step > 0 else "min", [each.last for each in own])
    return [with_coordinate(body, depth, lambda leaf: [Coordinate(leaf.values[depth], first, last)]) for body in bodies]
