"""Chooses how the inner loops of a nest run: their order, which is vectorised, and which are jammed.

The search goes from the inside out. At each loop it weighs what the inner loops can do alone against the moves that
involve this one, and asks for legality only of a move that the cost model prefers.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from itertools import islice

from loopwright.analysis.polyhedral.model import Statement
from loopwright.analysis.polyhedral.schedule import Band, Node, Schedule
from loopwright.analysis.speed.estimate import estimate, lanes_for
from loopwright.analysis.speed.movement import Movement, direction_of, movements
from loopwright.analysis.speed.trips import is_short
from loopwright.dialects.looptransform import DistributeOp, TileOp
from loopwright.lowering.schedule import innermost, moves, triangles
from loopwright.lowering.schedule.trials import bands_in, inner_bands, legal
from loopwright.lowering.schedule.widths import widths_for

_MARGIN = 0.8
"""A move must bring the estimate down to this share, since it also costs code and compile time."""
_ROWS_BEFORE_A_SUM = 16
_MOST_FAILURES = 2
"""Of one kind of move at one loop: its variants are seldom legal where the best are not."""

Moves = Callable[[Schedule, Schedule, str], list[moves.Candidates]]
"""Is given the schedule before and after the inner loops have had their turn, and a loop's key."""


def choose_kernels(schedule: Schedule) -> Schedule:
    return _search(schedule, _keys(schedule.body), _all_moves)


def choose_small_kernels(schedule: Schedule) -> Schedule:
    """For loops that are known to be short: one of them in one register, and nothing else."""
    return _search(schedule, _keys(schedule.body), lambda plain, _, key: [islice(moves.vectorised(plain, key), 1)])


def vectorise_along_rows(schedule: Schedule) -> Schedule:
    """For loops that directives have put in order. An outer one may have the lanes, if those are neighbours."""

    def find(plain: Schedule, improved: Schedule, key: str) -> list[moves.Candidates]:
        band, inner = plain.band(key), bands_in(improved.band(key))[1:]
        is_along = all(way in (Movement.UNIT, Movement.STILL) for _, way in movements(plain, band))
        is_open = is_along and not any(each.width for each in inner) and not _counts_tiles(plain, band)
        return [moves.vectorised(plain, key)] if is_open or not inner else []

    return _search(schedule, _keys(schedule.body), find)


def vectorise_in_place(schedule: Schedule) -> Schedule:
    return _search(schedule, _keys(schedule.body), _innermost_vectors)


def _innermost_vectors(plain: Schedule, _: Schedule, key: str) -> list[moves.Candidates]:
    return [] if inner_bands(plain.band(key)) else [moves.vectorised(plain, key)]


def _all_moves(plain: Schedule, improved: Schedule, key: str) -> list[moves.Candidates]:
    band = plain.band(key)
    if any(each.width or each.parallel or each.packings or each.atomic for each in bands_in(band)):
        return []
    if _counts_tiles(plain, band):
        return []
    if all(is_short(plain, each) for each in bands_in(band)[1:]):
        return [moves.vectorised(plain, key), innermost.vectorised_in_part(plain, key)]
    if _is_only_repeated(plain, band):
        return []
    kinds = (moves.vectorised, moves.sunk, moves.transposed, moves.staggered_lanes)
    return [
        *(move(plain, key) for move in (*kinds, triangles.scattering, triangles.blocked, triangles.by_rows)),
        moves.jammed(improved, key),
        moves.staggered_copies(improved, key),
        moves.jammed_on_one_element(plain, key),
        _parted_in_blocks(plain, improved, key),
        _with_sums_apart(plain, improved, key),
    ]


def _parted_in_blocks(plain: Schedule, improved: Schedule, key: str) -> moves.Candidates:
    """Where only some inner loops could be vectorised, the others get a block of iterations to work across."""
    band, inner = plain.band(key), inner_bands(plain.band(key))
    chosen = {each.key: each.width is None for each in inner_bands(improved.band(key))}
    kinds = [chosen.get(each.key) for each in inner]
    cuts = [
        band.body.index(each) for each, one, other in zip(inner[1:], kinds, kinds[1:], strict=False) if one != other
    ]
    if not cuts or band.size or any(map(inner_bands, inner)) or not widths_for(plain, band):
        return
    keys = moves.piece_keys(plain, key, len(cuts) + 1)
    block = TileOp([key], flags=["peel"], sizes=[2 * lanes_for(plain, band)])
    if parted := legal(plain, block, moves.distribution(key, cuts, keys)):
        yield _search(parted, keys, _all_moves)


def _with_sums_apart(plain: Schedule, improved: Schedule, key: str) -> moves.Candidates:
    """A sum over all rows, such as a residual, would keep them from running side by side. It follows each block."""
    band, inner = plain.band(key), inner_bands(plain.band(key))
    is_sum = [_is_ordered_sum(leaf.statement) for leaf in band.leaves]
    if len(inner) != 1 or inner_bands(inner[0]) or band.size or all(is_sum) or not any(is_sum):
        return
    if any(each.width for each in bands_in(improved.band(key))):
        return
    keys = moves.piece_keys(plain, key, 2)
    block = TileOp([key], sizes=[_ROWS_BEFORE_A_SUM])
    if parted := legal(plain, block, DistributeOp([key], keys, copies=list(map(int, is_sum)))):
        yield _search(parted, keys[:1], _all_moves)


def _is_ordered_sum(statement: Statement) -> bool:
    writes = [each for each in statement.references if each.writes]
    return bool(writes) and all(
        each.array.is_scalar and each.scope is None and each.update and not each.may_reorder for each in writes
    )


def _counts_tiles(schedule: Schedule, band: Band) -> bool:
    return not any(any(direction_of(leaf, schedule.depth(band), band.step)) for leaf in band.leaves)


def _is_only_repeated(schedule: Schedule, band: Band) -> bool:
    """Whether the loop runs over time steps, where no move applies."""
    is_still = all(
        movement is Movement.STILL
        for each, movement in movements(schedule, band)
        if each.writes or len(each.subscripts) > 1
    )
    return is_still and (band.origin is None or len(bands_in(band)) > 3 or len(inner_bands(band)) > 1)


def _keys(nodes: Iterable[Node]) -> list[str]:
    return [node.key for node in nodes if isinstance(node, Band)]


def _search(schedule: Schedule, keys: list[str], find: Moves) -> Schedule:
    for key in keys:
        band = schedule.band(key)
        if not band.width and not band.unrolled:
            improved = _search(schedule, _keys(band.body), find)
            schedule = _best(improved, band, find(schedule, improved, key))
    return schedule


def _best(incumbent: Schedule, band: Band, kinds: list[moves.Candidates]) -> Schedule:
    statements = set(band.statements)

    def cycles(schedule: Schedule) -> float:
        return estimate(schedule, [leaf for leaf in schedule.leaves if leaf.statement in statements])

    priced = [(cycles(each), kind, each) for kind, candidates in enumerate(kinds) for each in candidates if each]
    limit, failures = _MARGIN * cycles(incumbent) if priced else 0, Counter[int]()
    # Of two moves that are about as good, the simpler is taken.
    for cost, kind, candidate in sorted(priced, key=lambda each: each[0] * 1.04 ** len(each[2].requests)):
        if cost < limit and failures[kind] < _MOST_FAILURES:
            if legal(candidate):
                return candidate
            failures[kind] += 1
    return incumbent
