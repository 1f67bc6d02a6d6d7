"""How often a loop runs, or is likely to."""

from __future__ import annotations

from functools import lru_cache
from math import prod

from loopwright.analysis.cost import SHORT_LOOP
from loopwright.analysis.polyhedral.expressions import counter
from loopwright.analysis.polyhedral.model import Loop, Statement
from loopwright.analysis.polyhedral.schedule import Band, Leaf, Schedule
from loopwright.analysis.polyhedral.sets import is_possible

USUAL_TRIPS = 200


_WINDOW_TRIPS = 7


def trips_of_loop(loop: Loop) -> int | None:
    length = (loop.last - loop.first).number
    return None if length is None else max(0, length // loop.step + 1)


@lru_cache(maxsize=256)
def trips_of(schedule: Schedule, band: Band) -> int | None:
    """If they are constant."""
    if band.size is not None:
        return band.size
    ends = [leaf.coordinates[schedule.depth(band)] for leaf in band.leaves]
    lengths = [None if end.first is None or end.last is None else (end.last - end.first).number for end in ends]
    return None if None in lengths else max(max(0, (length or 0) // band.step + 1) for length in lengths)


def is_short(schedule: Schedule, band: Band) -> bool:
    """Such a loop ends up as straight code."""
    return band.unrolled or (band.width is None and (trips_of(schedule, band) or USUAL_TRIPS) <= SHORT_LOOP)


@lru_cache(maxsize=256)
def is_sliver(leaf: Leaf) -> bool:
    """Whether it was split off with only a few of a loop's iterations."""
    moved = (leaf.domain.substitute({f"c{depth}": counter(depth) + SHORT_LOOP}) for depth in leaf.only.counters)
    return any(not is_possible(leaf.domain & each) for each in moved)


def _is_window(loop: Loop) -> bool:
    """Whether it reaches equally far either way from a point, as from `-r` to `r`."""
    return not (loop.first + loop.last).numbers_of("p") and not (loop.last - loop.first).counters


def _likely_trips_of_loop(loop: Loop) -> int:
    trips = trips_of_loop(loop)
    return trips if trips is not None else _WINDOW_TRIPS if loop.depth > 1 and _is_window(loop) else USUAL_TRIPS


def likely_trips(schedule: Schedule, band: Band) -> int:
    return trips_of(schedule, band) or (_likely_trips_of_loop(band.origin) if band.origin else 0) or USUAL_TRIPS


def runs_of(statement: Statement) -> int:
    return prod(map(_likely_trips_of_loop, statement.loops))
