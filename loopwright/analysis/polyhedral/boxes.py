"""Rectangles around sets of points, for buffers and for counting iterations."""

from __future__ import annotations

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


def extent_of(points: isl.Set, outer: int, dimension: int) -> Extent:
    """Of a bounded dimension, while the first `outer` ones are fixed."""
    line = _line(points, outer, dimension)
    if line.is_empty():
        return Extent(constant(0), ONE)
    fixed = as_parameters(line, names("v", outer))
    box = fixed.remove_divs().get_simple_fixed_box_hull()
    if not box.get_offset().involves_nan():
        start = isl.PwAff.from_aff(box.get_offset().get_aff(0))
        return Extent(expression_of(start), constant(box.get_size().get_val(0).to_python()))
    ends, spread = range_of(fixed, 0), _spread(line.remove_divs(), outer)
    widest, distances = constant_range(spread, 0)[1], range_of(spread, 0)
    assert ends is not None and distances is not None
    return Extent(ends[0], extreme("max", [distances[1] + 1, ONE]) if widest is None else constant(widest + 1))
