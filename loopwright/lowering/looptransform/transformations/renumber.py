"""Transformations that only give a loop's iterations other numbers: reverse, skew and shift."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from loopwright.analysis.polyhedral.expressions import Expr, constant
from loopwright.analysis.polyhedral.schedule import Band, Coordinate, Leaf, Node, Schedule
from loopwright.dialects.looptransform import ReverseOp, ShiftOp, SkewOp
from loopwright.lowering.looptransform.transformations.shapes import (
    coordinate_of,
    counted,
    ids_of,
    malformed,
    misshapen,
    named,
    only_loop,
    require_loops,
    require_positive,
    source_parts,
    with_coordinate,
)


def reverse(schedule: Schedule, request: ReverseOp, bands: Sequence[Band]) -> Schedule:
    """for i = 0, n  ->  for i = n, 0, -1"""
    band = only_loop(request, bands)
    depth = schedule.depth(band)

    def turned(leaf: Leaf) -> list[Coordinate]:
        value, first, last = leaf.coordinates[depth]
        if last is not None and abs(band.step) > 1:
            last = first and first + (last - first) // band.step * band.step
        return [Coordinate(value, last, first)]

    result = replace(band, step=-band.step, body=with_coordinate(band.body, depth, turned))
    return schedule.replaced([band], [named(result, *ids_of(request, 1))], reorders=True)


def skew(schedule: Schedule, request: SkewOp, bands: Sequence[Band]) -> Schedule:
    """for i { for j { S(i, j) } }  ->  for i { for k { S(i, k - f*i) } }"""
    require_loops(request, bands, 2)
    outer, inner = bands
    if outer not in schedule.paths[inner]:
        raise misshapen(request, f"loop `{inner.key}` is not inside loop `{outer.key}`")
    factor = 1 if request.factor is None else request.factor.data
    require_positive(request, "the size of the factor", [abs(factor)] if factor else [])
    depth = schedule.depth(inner)

    def skewed(leaf: Leaf) -> list[Coordinate]:
        position = coordinate_of(leaf, schedule.depth(outer)).position(outer.step)
        return [_moved(leaf.coordinates[depth], position * (factor * inner.step))]

    body = with_coordinate(inner.body, depth, skewed)
    result = replace(inner, body=body, origin=None, scale=None, spelling=f"{inner.spelling}_skewed")
    return schedule.replaced([inner], [named(result, *ids_of(request, 1))])


def _moved(coordinate: Coordinate, by: Expr) -> Coordinate:
    value, first, last = coordinate
    return Coordinate(value + by, first and first + by, last and last + by)


def shift(schedule: Schedule, request: ShiftOp, bands: Sequence[Band]) -> Schedule:
    """for i { S(i); T(i) }  ->  for i { S(i); T(i - 1) }"""
    band, offsets = only_loop(request, bands), request.numbers_of("offsets")
    depth = schedule.depth(band)
    groups = [list(band.body)] if len(offsets) == 1 else [nodes for _, nodes in source_parts(band)]
    if len(offsets) != len(groups):
        raise malformed(request, f"{counted(len(offsets), 'offset')} for {counted(len(groups), 'statement')}")
    body: list[Node] = []
    for nodes, offset in zip(groups, offsets, strict=True):
        body += delayed(nodes, depth, band.step, offset, offsets)
    result = replace(band, body=tuple(body), origin=None, size=None)
    return schedule.replaced([band], [named(result, *ids_of(request, 1))], reorders=len(offsets) > 1)


def delayed(nodes: Sequence[Node], depth: int, step: int, offset: int, offsets: Sequence[int]) -> tuple[Node, ...]:
    """The loop's range grows to hold all the `offsets`."""

    def later(leaf: Leaf) -> list[Coordinate]:
        value, first, last = (
            _moved(leaf.coordinates[depth], constant(step * by)) for by in (offset, min(offsets), max(offsets))
        )
        return [Coordinate(value.value, first.first, last.last)]

    return with_coordinate(nodes, depth, later)
