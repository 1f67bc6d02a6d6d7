"""For a GPU: brings the parallel loops of a nest to the outside, so that each run of them can be one kernel's grid.

A grid wants a loop along which its accesses are neighbours in memory. It may take interchange or distribution.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from math import prod

from loopwright.analysis.polyhedral.legality import check
from loopwright.analysis.polyhedral.schedule import Band, Leaf, Node, Schedule
from loopwright.analysis.speed.movement import Movement, movements
from loopwright.analysis.speed.trips import is_short, trips_of
from loopwright.dialects.looptransform import DistributeOp, InterchangeOp, ParallelizeOp
from loopwright.lowering.schedule.trials import bands_in, inner_bands, legal

_WARP = 32
_FEW_THREADS = 8 * _WARP
_FULL_DEVICE = 16_384
"""Threads."""
_MOST_CUTS = 16


def map_to_grids(schedule: Schedule) -> Schedule:
    return _map_body(schedule, None)


def has_grid(schedule: Schedule) -> bool:
    return any(band.parallel for band in schedule.bands)


def _map_body(schedule: Schedule, parent: str | None) -> Schedule:
    index = 0
    while index < len(body := schedule.body if parent is None else schedule.band(parent).body):
        band = body[index]
        if isinstance(band, Band):
            mapped, keys = _grid_at(schedule, band.key)
            if rows := _by_rows(mapped, keys):
                schedule, index = rows, index + 1
                continue
            if pieces := _in_pieces(schedule, band, mapped, keys):
                schedule = pieces
                continue
            is_wide = bool(keys) and _is_wide(mapped, keys)
            schedule = _with_neighbours_innermost(mapped, keys) if is_wide else _map_body(schedule, band.key)
        index += 1
    return schedule


def _grid_at(schedule: Schedule, key: str) -> tuple[Schedule, list[str]]:
    """Marks as many loops as can stand one inside the other at this place, and gives their keys."""
    keys: list[str] = []
    following: str | None = key
    while following and (raised := _raised(schedule, following)):
        schedule = raised[0]
        band = schedule.band(raised[1])
        keys.append(band.key)
        following = inner.key if (inner := _only_loop_in(band)) else None
    return schedule, keys


def _only_loop_in(band: Band) -> Band | None:
    """Before it there may be statements on scalars, which every thread can repeat."""
    *before, last = band.body
    return last if isinstance(last, Band) and all(map(_sets_only_scalars, before)) else None


def _sets_only_scalars(node: Node) -> bool:
    return isinstance(node, Leaf) and all(each.array.is_scalar for each in node.statement.references if each.writes)


def _raised(schedule: Schedule, key: str) -> tuple[Schedule, str] | None:
    """Marks the first of these perfectly nested loops that can be both parallel and outermost."""
    chain = [schedule.band(key)]
    while len(chain[-1].body) == 1 and isinstance(inner := chain[-1].body[0], Band):
        chain.append(inner)
    keys = [band.key for band in chain]
    for index, key in enumerate(keys):
        moved = [InterchangeOp(keys[: index + 1], permutation=[key, *keys[:index]])] if index else []
        if marked := legal(schedule, *moved, ParallelizeOp([key])):
            # Or isl would take the first and last iterations out of a fused loop, and leave them on the host.
            band = marked.band(key)
            return marked.replaced([band], [replace(band, atomic=len(band.leaves) > 1)]), key
    return None


def _is_along(schedule: Schedule, band: Band) -> bool:
    """The statements in the most loops decide."""
    found = movements(schedule, band)
    deepest = max((reference.statement.depth for reference, _ in found), default=0)
    ways = [way for reference, way in found if reference.statement.depth == deepest]
    return Movement.UNIT in ways and ways.count(Movement.UNIT) >= ways.count(Movement.FAR)


def _with_neighbours_innermost(schedule: Schedule, keys: Sequence[str]) -> Schedule:
    """That is the loop which a directive's `collapse` gives to neighbouring threads."""
    along = [key for key in keys if _is_along(schedule, schedule.band(key))]
    if not along or keys[-1] in along or any(len(schedule.band(key).body) > 1 for key in keys[:-1]):
        return schedule
    order = [*(key for key in keys if key != along[-1]), along[-1]]
    return legal(schedule, InterchangeOp(keys, permutation=order)) or schedule


def _threads(schedule: Schedule, keys: Sequence[str]) -> float:
    return prod(trips_of(schedule, schedule.band(key)) or float("inf") for key in keys)


def _better_loops(schedule: Schedule, keys: Sequence[str]) -> list[Band]:
    """The parallel loops inside a grid that would give it the neighbours or the threads that it lacks."""
    has_neighbours = any(_is_along(schedule, schedule.band(key)) for key in keys)
    is_narrow = _threads(schedule, keys) < _FEW_THREADS
    return [
        band
        for band in bands_in(schedule.band(keys[-1]))[1:]
        if not is_short(schedule, band) and (is_narrow or (not has_neighbours and _is_along(schedule, band)))
        if (marked := legal(schedule, ParallelizeOp([band.key])))
        if is_narrow or not check(marked).reductions.get(marked.band(band.key))
    ]


def _by_rows(schedule: Schedule, keys: Sequence[str]) -> Schedule | None:
    """Marks all the loops in a grid's body too, if one reduces along a row. A block's threads then share each row."""
    inner = inner_bands(schedule.band(keys[-1])) if keys else []
    if not inner or any(is_short(schedule, band) or not _is_along(schedule, band) for band in inner):
        return None
    if any(_is_along(schedule, schedule.band(key)) for key in keys) and _threads(schedule, keys) >= _FULL_DEVICE:
        return None
    marked = legal(schedule, *(ParallelizeOp([band.key]) for band in inner))
    return marked if marked and any(check(marked).reductions.get(marked.band(band.key)) for band in inner) else None


def _is_wide(schedule: Schedule, keys: Sequence[str]) -> bool:
    """Whether these loops make a better grid than those inside them would, with a launch in each iteration."""
    threads, better = _threads(schedule, keys), _better_loops(schedule, keys)
    has_plane = any(inner in better for band in better for inner in inner_bands(band))
    return threads >= _WARP and not (better and threads < _FEW_THREADS) and not has_plane


def _in_pieces(schedule: Schedule, band: Band, mapped: Schedule, keys: Sequence[str]) -> Schedule | None:
    """Distributes the outermost loops over the first body that has several parts, if some part then gains a grid."""
    chain = [band]
    while inner := _only_loop_in(chain[-1]):
        chain.append(inner)
    body = chain[-1].body
    if not 1 < len(body) <= _MOST_CUTS or (keys and not _better_loops(mapped, keys)):
        return None

    def cut_at(cuts: Sequence[int]) -> Schedule | None:
        return legal(schedule, DistributeOp([each.key for each in chain], (), ["by_node"], split_at=cuts))

    places = [
        cut
        for cut in range(1, len(body))
        if not keys or isinstance(body[cut - 1], Band) or (isinstance(body[cut], Band) and _ends_a_part(body, cut))
    ]
    cuts = [cut for cut in places if (keys or not _sets_only_scalars(body[cut - 1])) and cut_at([cut])]
    result = cut_at(cuts) if cuts else None
    if result is None or keys:
        return result
    start = schedule.siblings(band).index(band)
    parent = schedule.paths[band][-1:]
    pieces = (result.band(parent[0].key).body if parent else result.body)[start : start + len(cuts) + 1]
    return result if any(isinstance(each, Band) and _raised(result, each.key) for each in pieces) else None


def _ends_a_part(body: Sequence[Node], cut: int) -> bool:
    """Statements on scalars stay with the loop after them."""
    leaves = []
    while cut and isinstance(body[cut - 1], Leaf):
        leaves.append(body[cut := cut - 1])
    return not all(map(_sets_only_scalars, leaves))
