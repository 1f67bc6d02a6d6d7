"""Chooses how the inner loops of a nest run: their order, which is vectorised, and which are jammed.

The search goes from the inside out. At each loop it weighs what the inner loops can do alone against the moves that
involve this one, and asks for legality only of a move that the cost model prefers.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from loopwright.analysis.polyhedral.schedule import Band, Leaf, Node, Schedule
from loopwright.analysis.speed.estimate import estimate, is_short
from loopwright.lowering.schedule import moves
from loopwright.lowering.schedule.trials import bands_in, inner_bands, legal

_MARGIN = 0.8
"""A move must bring the estimate down to this share, since it also costs code and compile time."""
_MOST_CHECKS = 6
"""Of moves at one loop."""

Moves = Callable[[Schedule, Schedule, str], Iterable[Schedule | None]]
"""Is given the schedule before and after the inner loops have had their turn, and a loop's key."""


def choose_kernels(schedule: Schedule) -> Schedule:
    return _search(schedule, _keys(schedule.body), _all_moves)


def vectorise_in_place(schedule: Schedule) -> Schedule:
    return _search(schedule, _keys(schedule.body), _innermost_vectors)


def _innermost_vectors(plain: Schedule, _: Schedule, key: str) -> Iterator[Schedule | None]:
    if not inner_bands(plain.band(key)):
        yield from moves.vectorised(plain, key)


def _all_moves(plain: Schedule, improved: Schedule, key: str) -> Iterator[Schedule | None]:
    band = plain.band(key)
    if any(each.width or each.parallel or each.packings or each.atomic for each in bands_in(band)):
        return
    yield from moves.vectorised(plain, key)
    if all(is_short(plain, each) for inner in inner_bands(band) for each in bands_in(inner)):
        yield from moves.cut_and_vectorised(plain, key)
        yield from moves.split_and_vectorised(plain, key)
        return
    yield from moves.sunk(plain, key)
    yield from moves.tiled_for_a_transpose(plain, key)
    yield from moves.jammed(improved, key)
    yield from moves.transposed(plain, key)
    yield from moves.staggered_lanes(plain, key)


def _keys(nodes: Iterable[Node]) -> list[str]:
    return [node.key for node in nodes if isinstance(node, Band)]


def _search(schedule: Schedule, keys: list[str], find: Moves) -> Schedule:
    for key in keys:
        if schedule.band(key).width or schedule.band(key).unrolled:
            continue
        band = schedule.band(key)
        improved = _search(schedule, _keys(band.body), find)
        schedule = _best(improved, band, find(schedule, improved, key))
    return schedule


def _best(incumbent: Schedule, band: Band, candidates: Iterable[Schedule | None]) -> Schedule:
    statements = set(band.statements)

    def cycles(schedule: Schedule) -> float:
        leaves: list[Leaf] = [leaf for leaf in schedule.leaves if leaf.statement in statements]
        return estimate(schedule, leaves)

    ranked = sorted(
        ((cycles(each), each) for each in candidates if each), key=lambda pair: pair[0] * _complexity(pair[1])
    )
    limit = _MARGIN * cycles(incumbent) if ranked else 0
    for cost, candidate in ranked[:_MOST_CHECKS]:
        if cost < limit and legal(candidate):
            return candidate
    return incumbent


def _complexity(schedule: Schedule) -> float:
    """Of two moves that are about as good, the simpler is taken."""
    return 1.04 ** len(schedule.requests)
