"""Bounds that cost little to find, for loops over tiles whose exact bounds would take isl too long."""

from __future__ import annotations

from collections.abc import Iterator

import islpy as isl

from loopwright.analysis.polyhedral.expressions import ZERO, Expr, ceiling, constant, extreme, symbol
from loopwright.analysis.polyhedral.sets import TooHard, as_parameters, map_of, names, union
from loopwright.lowering.looptransform.generation.plan import Level, runs_in


def shadow_of(level: Level, depth: int) -> isl.Set:
    """The values of the first loops at which something may run, as far as rational arithmetic can tell."""
    return union(run.points.apply(map_of(run.depth, run.values[:depth])).remove_divs() for run in runs_in(level.body))


def loose_bounds(level: Level, depth: int) -> tuple[Expr, Expr]:
    """Of a loop at this depth, in terms of the values `v0, ...` of those around it."""
    own, lows, highs = f"v{depth}", [], []
    for piece in shadow_of(level, depth + 1).get_basic_sets():
        limits = list(_limits(as_parameters(isl.Set.from_basic_set(piece), names("v", depth + 1))))
        slopes = [(each.coefficient(own).constant, each.substitute({own: ZERO})) for each in limits]
        above = [ceiling(-rest, slope) for slope, rest in slopes if slope > 0]
        below = [rest // -slope for slope, rest in slopes if slope < 0]
        if not above or not below:
            raise TooHard
        lows.append(extreme("max", above))
        highs.append(extreme("min", below))
    if not lows:
        raise TooHard
    return extreme("min", lows), extreme("max", highs)


def _limits(points: isl.Set) -> Iterator[Expr]:
    """Expressions that are not negative anywhere in a convex set of parameters."""
    for piece in points.remove_divs().get_basic_sets():
        for constraint in piece.get_constraints():
            factors = constraint.get_coefficients_by_name().items()
            terms = [(symbol(name) if isinstance(name, str) else constant(1)) * by.to_python() for name, by in factors]
            yield (margin := sum(terms, ZERO))
            yield from [-margin] if constraint.is_equality() else []
