"""Tiles a stencil in time, so that a piece of the grid takes many steps while it is in the cache.

A family of cuts is legal if no dependence crosses it backwards, which gives its slope and each sweep's offset. Two
families cut the slowest axis and time. If they can lean opposite ways the tiles are diamonds, and a whole row of them
can start at once; a sweep in place gets parallelograms instead. Either way each diagonal of tiles runs on threads.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, product
from math import prod
from typing import NamedTuple

from loopwright.analysis.polyhedral.dependences import dependences_of, storage_dependences
from loopwright.analysis.polyhedral.expressions import ZERO, Expr, Floor
from loopwright.analysis.polyhedral.grids import Position, axes_of, positions_in
from loopwright.analysis.polyhedral.model import Array, Reference, Statement
from loopwright.analysis.polyhedral.relays import relayed_by
from loopwright.analysis.polyhedral.schedule import Band, Schedule
from loopwright.analysis.polyhedral.sets import TooHard, budget, constant_range, map_of
from loopwright.analysis.speed.trips import USUAL_TRIPS, is_short, trips_of, trips_of_loop
from loopwright.dialects import prog
from loopwright.dialects.looptransform import DistributeOp, InterchangeOp, SkewOp, SlantOp
from loopwright.lowering.schedule.trials import bands_in, fresh_key, inner_bands, legal

_STEEPEST = 8
_MOST_PARTS = 16
_FEWEST_STEPS = 4
_ANY_EXTENT = 1 << 20
_STEPS_IN_A_DIAMOND = 24
_STEPS_IN_A_PARALLELOGRAM = 8
_ROWS_IN_A_GROUP = 16
_LINE_TILE = 1024
"""Points, on a grid of one axis. They stay in the first cache."""
_SHORTEST_ROW = 256


class _Reach(NamedTuple):
    """How far a dependence from one part of the body to another may go along each axis, and whether it takes a step."""

    source: int
    target: int
    steps: int
    spans: Sequence[tuple[int | None, int | None]]


class _Cuts(NamedTuple):
    axis: int
    sign: int
    slope: int
    offsets: Sequence[int]
    size: int = 0


class _Grid(NamedTuple):
    extents: Sequence[int | None]
    first_row: int
    room: int
    """How many points fit the cache."""


def tile_in_time(schedule: Schedule) -> Schedule:
    pending = [node.key for node in schedule.body if isinstance(node, Band)]
    while pending:
        time = schedule.band(pending.pop())
        try:
            tiled = _tiled(schedule, time) if _may_be_time(schedule, time) else None
        except TooHard:
            tiled = None
        schedule = tiled or schedule
        pending += [] if tiled else [band.key for band in inner_bands(time)]
    return schedule


def _may_be_time(schedule: Schedule, band: Band) -> bool:
    """Whether each iteration sweeps the same elements of the arrays that it writes."""
    loops, depth = bands_in(band), schedule.depth(band)
    if any(
        each.origin is None or each.width or each.parallel or each.packings for each in (*schedule.paths[band], *loops)
    ):
        return False
    if all(is_short(schedule, each) for each in loops[1:]) or len(band.body) > _MOST_PARTS:
        return False
    writes = [each for statement in band.statements for each in statement.references if each.writes]
    swept = [subscript for each in writes if axes_of(each.array, depth) for subscript in each.subscripts]
    is_still = all(subscript is not None and not _advances(subscript, depth) for subscript in swept)
    return bool(swept) and is_still and (trips_of(schedule, band) or _FEWEST_STEPS) >= _FEWEST_STEPS


def _advances(subscript: Expr, depth: int) -> bool:
    """One such as `t % 2` only goes round."""
    return depth in subscript.counters and not any(
        isinstance(atom, Floor) for atoms in subscript.terms for atom in atoms
    )


def _tiled(schedule: Schedule, time: Band) -> Schedule | None:
    schedule, time = _without_bookkeeping(schedule, time)
    positions = {leaf.statement: position for leaf, position in positions_in(schedule, time).items()}
    grid, placed = _grid_of(schedule, time, positions), min(map(len, positions.values()))
    is_cached = prod(extent or _ANY_EXTENT for extent in grid.extents) <= grid.room // 2
    if not placed or is_cached or _declares_work(schedule, time) or _relays_variables(schedule, time):
        return None
    with budget():
        reaches = set(_reaches(schedule, time, positions, placed))
    rising, *others = forward = [_cuts(reaches, len(time.body), axis, 1) for axis in range(placed)]
    if rising is None or not any(cuts and cuts.slope for cuts in forward):
        return None
    if (falling := _cuts(reaches, len(time.body), 0, -1)) is None:
        return _in_waves(schedule, time, _parallelograms(grid, rising))
    return _in_waves(schedule, time, _diamonds(grid, falling, rising, others[0] if others else None))


def _without_bookkeeping(schedule: Schedule, time: Band) -> tuple[Schedule, Band]:
    """Gives what has no place on the grid, such as `clock = clock + dt`, loops of its own before and after."""
    positions = positions_in(schedule, time)
    placed = [index for index, node in enumerate(time.body) if any(positions[leaf] for leaf in node.leaves)]
    cuts = [cut for cut in (placed[0], placed[-1] + 1) if 0 < cut < len(time.body)] if placed else []
    keys = [fresh_key(schedule, f"{time.key}_{index + 1}") for index in range(len(cuts) + 1)]
    result = legal(schedule, DistributeOp([time.key], keys, ["by_node"], split_at=cuts)) if cuts else None
    return (result, result.band(keys[placed[0] > 0])) if result else (schedule, time)


def _grid_of(schedule: Schedule, time: Band, positions: Mapping[Statement, Position]) -> _Grid:
    depth, main = schedule.depth(time), max(positions, key=lambda each: (len(positions[each]), each.depth))
    extents = [trips_of_loop(main.loops[max(each.counters)]) if each.counters else 1 for each in positions[main]]
    sizes: dict[Array, int] = {
        each.array: prog.size_of(prog.content_of(each.access.place)) or prog.WORD
        for statement in time.statements
        for each in statement.references
    }
    point_bytes = sum(size for array, size in sizes.items() if len(axes_of(array, depth)) >= len(extents))
    row = positions[main][0] if extents else ZERO
    first_row = row.substitute({f"c{loop.depth}": loop.first for loop in main.loops}).constant
    return _Grid(extents, first_row, schedule.nest.settings.l2_bytes // max(point_bytes, 1))


def _diamonds(grid: _Grid, falling: _Cuts, rising: _Cuts, second: _Cuts | None) -> list[_Cuts]:
    """A diamond's rows need only fit the cache one step at a time, since they slide slowly across the grid."""
    slope, rank = max(rising.slope, falling.slope, 1), len(grid.extents)
    width = _LINE_TILE if rank == 1 else slope * _STEPS_IN_A_DIAMOND
    families = [each._replace(slope=slope, size=width) for each in (falling, rising)]
    if second is None:
        return families
    length = grid.room // width // prod(extent or USUAL_TRIPS for extent in grid.extents[2:])
    length = max(length, 2 * second.slope + 2) if rank > 2 else max(length // _SHORTEST_ROW, 1) * _SHORTEST_ROW
    return families if (grid.extents[1] or _ANY_EXTENT) <= length else [*families, second._replace(size=length)]


def _parallelograms(grid: _Grid, rising: _Cuts) -> list[_Cuts]:
    """A sweep in place waits on itself and not on memory, so its rows stay whole."""
    level = _Cuts(0, 0, 1, [0] * len(rising.offsets), _STEPS_IN_A_PARALLELOGRAM)
    if len(grid.extents) == 1:
        return [level, rising._replace(size=_LINE_TILE)]
    # Rows are run in groups that count from the first, and a cut through a group would leave both halves slow.
    offsets = [offset - grid.first_row for offset in rising.offsets]
    return [level, rising._replace(slope=_ROWS_IN_A_GROUP, offsets=offsets, size=4 * _ROWS_IN_A_GROUP)]


def _is_work(reference: Reference, depth: int) -> bool:
    return reference.scope is not None and reference.scope.depth <= depth and not reference.array.is_scalar


def _declares_work(schedule: Schedule, time: Band) -> bool:
    """Such a variable would need a copy for every step."""
    references = (each for statement in time.statements for each in statement.references)
    roots = {each.array.root.owner for each in references if _is_work(each, schedule.depth(time))}
    return any(root in schedule.nest.invariants.inner for root in roots)


def _relays_variables(schedule: Schedule, time: Band) -> bool:
    """Tiles would give each step its own copy of them in memory, which lanes cannot hand on."""
    loops = (each.origin for each in bands_in(time) if not inner_bands(each))
    found = (relayed_by(schedule.nest, loop) for loop in loops if loop)
    return any(each.is_variable for carries in found if carries for each in carries.written)


def _reaches(schedule: Schedule, time: Band, positions: Mapping[Statement, Position], rank: int) -> Iterator[_Reach]:
    depth, seen = schedule.depth(time), set()
    parts = {leaf.statement: index for index, node in enumerate(time.body) for leaf in node.leaves}
    # A work array is not copied for each step, so the tiles must also keep the order in which steps use it.
    work = [array for array in schedule.nest.arrays if any(_is_work(each, depth) for each in array.references)]
    for each in chain(dependences_of(schedule.nest).listed, *map(storage_dependences, work)):
        key = (each.source, each.target, each.conflict.key)
        is_outer = each.level is not None and each.level < depth
        if each.source not in parts or each.target not in parts or is_outer or key in seen:
            continue
        seen.add(key)
        source, target = (map_of(one.depth, positions[one][:rank]) for one in (each.source, each.target))
        moves = each.conflict.pairs.apply_domain(source).apply_range(target).deltas()
        spans = tuple(constant_range(moves, axis) for axis in range(rank))
        yield _Reach(parts[each.source], parts[each.target], int(each.level == depth), spans)


def _cuts(reaches: set[_Reach], parts: int, axis: int, sign: int) -> _Cuts | None:
    """The least slope, and then the least offsets, with which no dependence goes backwards."""
    ends = [(each, each.spans[axis][sign < 0]) for each in reaches]
    setbacks = [(each, -sign * end) for each, end in ends if end is not None]
    if len(setbacks) < len(ends):
        return None
    for slope in range(_STEEPEST + 1):
        offsets = [0] * parts
        for _, (each, setback) in product(range(parts), setbacks):
            offsets[each.target] = max(offsets[each.target], offsets[each.source] + setback - slope * each.steps)
        if all(offsets[each.target] >= offsets[each.source] + back - slope * each.steps for each, back in setbacks):
            return _Cuts(axis, sign, slope, tuple(offsets))
    return None


def _in_waves(schedule: Schedule, time: Band, families: Sequence[_Cuts]) -> Schedule | None:
    keys = [fresh_key(schedule, f"{time.key}_{name}") for name in ("tile", "wave", "strip")[: len(families)]]
    slant = SlantOp(
        [time.key],
        keys,
        sizes=[each.size for each in families],
        slopes=[each.slope for each in families],
        axes=[each.axis for each in families],
        signs=[each.sign for each in families],
        offsets=[offset for each in families for offset in each.offsets],
    )
    return legal(schedule, slant, SkewOp(keys[:2]), InterchangeOp(keys[:2]))
