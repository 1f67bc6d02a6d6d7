"""Rectangles around sets of points, for buffers and for counting iterations."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import islpy as isl

from loopwright.analysis.polyhedral.expressions import ONE, Expr, constant, extreme
from loopwright.analysis.polyhedral.sets import as_parameters, constant_range, expression_of, names, range_of


class Extent(NamedTuple):
    start: Expr
    """In terms of the values `v0, ...` of the outer loops."""
    size: Expr
    """Enough for any values of those."""


def _line(points: isl.Set, outer: int, dimension: int) -> isl.Set:
    """Only the first `outer` dimensions, and one more."""
    points = points.project_out(isl.dim_type.set, dimension + 1, points.dim(isl.dim_type.set) - dimension - 1)
    return points.project_out(isl.dim_type.set, outer, dimension - outer).coalesce()


def _spread(line: isl.Set, outer: int) -> isl.Set:
    """The distances between points that have the same outer dimensions."""
    along = isl.Map.from_range(line).move_dims(isl.dim_type.in_, 0, isl.dim_type.out, 0, outer)
    return along.reverse().apply_range(along).deltas()


def constant_extent(points: isl.Set, dimension: int) -> int | None:
    """The most values that a dimension spans while those before it are fixed."""
    if points.is_empty():
        return 1
    _, widest = constant_range(_spread(_line(points, dimension, dimension), dimension), 0)
    return None if widest is None else widest + 1


def _fixed_boxes(line: isl.Set) -> Iterator[tuple[int, isl.Aff]]:
    """Each affine lower bound that all points lie within a constant distance of, with the size that this gives."""
    hull = line.remove_divs().simple_hull()
    position = isl.Aff.var_on_domain(hull.get_local_space(), isl.dim_type.set, 0)
    for constraint in hull.get_constraints():
        if constraint.involves_dims(isl.dim_type.set, 0, 1):
            start = constraint.get_bound(isl.dim_type.set, 0).ceil()
            is_lower = constraint.is_equality() or constraint.is_lower_bound(isl.dim_type.set, 0)
            if is_lower and (farthest := line.max_val(position.sub(start))).is_int():
                yield farthest.to_python() + 1, start


def has_fixed_box(points: isl.Set, dimension: int, is_falling: bool) -> bool:
    """Whether the last dimension starts at one affine function of the others, and ends within a constant distance."""
    line = as_parameters(points, names("v", dimension))
    return line.is_empty() or any(_fixed_boxes(line.neg() if is_falling else line))


def extent_of(points: isl.Set, outer: int, dimension: int) -> Extent:
    """Of a bounded dimension, while the first `outer` ones are fixed."""
    line = _line(points, outer, dimension)
    if line.is_empty():
        return Extent(constant(0), ONE)
    fixed = as_parameters(line, names("v", outer))
    if boxes := list(_fixed_boxes(fixed)):
        size, start = min(boxes, key=lambda box: box[0])
        return Extent(expression_of(isl.PwAff.from_aff(start)), constant(size))
    ends, spread = range_of(fixed, 0), _spread(line.remove_divs(), outer)
    widest, distances = constant_range(spread, 0)[1], range_of(spread, 0)
    assert ends is not None and distances is not None
    return Extent(ends[0], extreme("max", [distances[1] + 1, ONE]) if widest is None else constant(widest + 1))
