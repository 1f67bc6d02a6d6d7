"""The pairs of iterations in which two references touch one element, the first before the second."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

import islpy as isl

from loopwright.analysis.polyhedral.expressions import Condition, counter
from loopwright.analysis.polyhedral.model import Reference, Statement
from loopwright.analysis.polyhedral.sets import names, other_side, pairs_of, set_of


class Conflict(NamedTuple):
    level: int | None
    """The depth of the loop that carries it; None if it stays within one iteration of all common loops."""
    pairs: isl.Map
    key: int
    """Equal for conflicts whose `pairs` are known to be equal."""


class _Side(NamedTuple):
    depth: int
    domain: Condition
    kept: int
    """How many of the counters the answer is about."""


def common_steps(one: Statement, other: Statement) -> tuple[int, ...]:
    return tuple(mine.step for mine, theirs in zip(one.loops, other.loops, strict=False) if mine is theirs)


def conflicts(source: Reference, target: Reference, shared: int = 0, inside_statements: bool = False) -> list[Conflict]:
    """Within one iteration of the first `shared` loops. Only the subscripts that both have are compared.

    With `inside_statements`, a statement's own loops are kept, and an earlier access of one run of it counts.
    """
    first, second = source.statement, target.statement
    pairs = zip(source.subscripts, target.subscripts, strict=False)
    known = [(one, other) for one, other in pairs if one is not None and other is not None]
    if any(one != other and None not in (one.number, other.number) for one, other in known):
        return []
    same = {depth for depth in range(first.depth) if any(_is_counter(one, other, depth) for one, other in known)}
    is_earlier = first.index < second.index or (inside_statements and first is second and _precedes(source, target))
    return _conflicts(
        _Side(source.depth, source.domain, source.depth if inside_statements else first.depth),
        _Side(target.depth, target.domain, target.depth if inside_statements else second.depth),
        " and ".join(f"{one} = {other_side(other.text)}" for one, other in known),
        tuple(0 if depth in same or depth < shared else step for depth, step in enumerate(common_steps(first, second))),
        is_earlier,
    )


def _precedes(source: Reference, target: Reference) -> bool:
    """Inside a statement's own loops only an access that is outside them is known to come first."""
    return source.order < target.order and source.depth == source.statement.depth


def _is_counter(one: object, other: object, depth: int) -> bool:
    return one == other == counter(depth)


def all_pairs(source: Statement, target: Statement) -> list[Conflict]:
    """As if the two touched one variable."""
    sides = [_Side(each.depth, each.domain, each.depth) for each in (source, target)]
    return _conflicts(*sides, "", common_steps(source, target), source.index < target.index)


_keys = iter(range(1 << 62))


@lru_cache(maxsize=1 << 13)
def _conflicts(source: _Side, target: _Side, meeting: str, steps: tuple[int, ...], is_earlier: bool) -> list[Conflict]:
    """A step of 0 is a loop that carries nothing."""
    if not is_earlier and not any(steps):
        return []
    pairs = pairs_of(source.depth, target.depth, meeting or "0 = 0")
    pairs = pairs.intersect_domain(set_of(names("c", source.depth), source.domain))
    pairs = pairs.intersect_range(set_of(names("c", target.depth), target.domain))
    pairs = pairs.project_out(isl.dim_type.in_, source.kept, source.depth - source.kept)
    pairs = pairs.project_out(isl.dim_type.out, target.kept, target.depth - target.kept)
    found = []
    for level, step in enumerate(steps):
        if step:
            later = pairs_of(source.kept, target.kept, f"c{level} {'<' if step > 0 else '>'} d{level}")
            if not (carried := pairs.intersect(later)).is_empty():
                found.append(Conflict(level, carried, next(_keys)))
        pairs = pairs.equate(isl.dim_type.in_, level, isl.dim_type.out, level)
    if is_earlier and not pairs.is_empty():
        found.append(Conflict(None, pairs, next(_keys)))
    return found
