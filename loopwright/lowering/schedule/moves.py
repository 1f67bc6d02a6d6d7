"""The changes that the scheduler considers at one loop. None is checked here."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, islice

from loopwright.analysis.polyhedral.schedule import Band, Leaf, Schedule
from loopwright.analysis.speed.estimate import is_straight, lanes_for
from loopwright.analysis.speed.movement import Movement, changes_of, direction_of, movements
from loopwright.analysis.speed.trips import is_short, trips_of
from loopwright.dialects import prog
from loopwright.dialects.looptransform import (
    DistributeOp,
    InterchangeOp,
    SkewOp,
    SplitOp,
    TileOp,
    UnrollOp,
    VectorizeOp,
)
from loopwright.lowering.looptransform.transformations.split import Cuts, split_at
from loopwright.lowering.schedule.trials import bands_in, fresh_key, inner_bands, legal, shaped
from loopwright.lowering.schedule.widths import has_branches, overwrites_itself, starts_at, widths_for

Candidates = Iterator[Schedule | None]
_STRIP_BYTES = 4096
_SQUARE = 8
"""Elements of each row that the vectoriser transposes at once."""
_MOST_JAMMED_OPS = 1600


def vectorised(schedule: Schedule | None, key: str) -> Candidates:
    if schedule is None:
        return
    band = schedule.band(key)
    widths = widths_for(schedule, band)
    # Once a short loop over a row is unrolled, the lanes can take their rows whole.
    rows = [
        each.key
        for each in bands_in(band)[1:]
        if widths and is_short(schedule, each) and _walks_rows(schedule, band, each)
    ]
    for width in widths:
        yield shaped(schedule, VectorizeOp([key], width=width), *(UnrollOp([each]) for each in rows))


def _walks_rows(schedule: Schedule, lanes: Band, inner: Band) -> bool:
    far = {reference for reference, movement in movements(schedule, lanes) if movement is Movement.FAR}
    return not inner.unrolled and any(each in far and way is Movement.UNIT for each, way in movements(schedule, inner))


def transposed(schedule: Schedule, key: str) -> Candidates:
    """Lanes across rows, with the loops along the rows unrolled, so that squares of elements can be transposed."""
    band = schedule.band(key)
    inner = [each for each in bands_in(band)[1:] if not inner_bands(each)]
    if len(bands_in(band)) > len(inner) + 2 or not widths_for(schedule, band):
        return
    if _size_of(band) * _SQUARE > _MOST_JAMMED_OPS or any(starts_at(each, band) for each in inner):
        return
    repeated = {statement for each in inner for statement in each.statements}
    ways = [(each, way) for each, way in movements(schedule, band) if each.statement in repeated]
    across = {each.array for each, way in ways if way is Movement.FAR and each.array.is_written}
    # The squares of an array that is also walked the other way might meet, as on the diagonal of a transpose in place.
    if any(each.array in across for each, way in ways if way is Movement.UNIT):
        return
    unrolls = [UnrollOp([each.key], factor=_SQUARE) for each in inner if _walks_rows(schedule, band, each)]
    for width in widths_for(schedule, band)[:2] if unrolls else ():
        yield shaped(schedule, VectorizeOp([key], width=width), *(each.clone() for each in unrolls))


def staggered_lanes(schedule: Schedule, key: str) -> Candidates:
    """For a sweep in place: each lane takes a row, and keeps more than one square behind the row before it."""
    band = schedule.band(key)
    inner, widths = inner_bands(band), widths_for(schedule, band)
    if len(inner) != 1 or inner_bands(inner[0]) or band.peel or _size_of(band) * _SQUARE > _MOST_JAMMED_OPS:
        return
    along = {each for each, way in movements(schedule, inner[0]) if each.writes and way is Movement.UNIT}
    is_sweep = (
        bool(along)
        and all(map(is_straight, band.statements))
        and all(parts_no_scalar(band, cut) for cut in range(1, len(band.body)))
    )
    if (
        is_sweep
        and widths
        and _walks_rows(schedule, band, inner[0])
        and not legal(schedule, VectorizeOp([key], width=widths[0]))
    ):
        loops = [key, inner[0].key]
        for width in [each for each in widths[:2] if each <= 2 * _SQUARE]:
            tile = TileOp(loops, flags=["peel"], sizes=[width, _SQUARE])
            yield shaped(
                schedule, SkewOp(loops, factor=_SQUARE + 2), tile, VectorizeOp([key], width=width), UnrollOp(loops[1:])
            )


def split(schedule: Schedule, key: str, cuts: Cuts, ids: Sequence[str]) -> Schedule:
    return replace(split_at(schedule, schedule.band(key), cuts, ids), request=SplitOp([key], ids), previous=schedule)


def vectorised_if_legal(schedule: Schedule, key: str) -> Schedule:
    return legal([None, *islice(vectorised(schedule, key), 2)][-1]) or schedule


def parts_no_scalar(band: Band, cut: int) -> bool:
    """A scalar that lives across the cut would have to become an array."""
    before, after = (
        {
            each.array
            for node in nodes
            for leaf in node.leaves
            for each in leaf.statement.references
            if each.array.is_scalar
        }
        for nodes in (band.body[:cut], band.body[cut:])
    )
    return before.isdisjoint(after)


def distribution(key: str, cuts: Sequence[int], ids: Sequence[str] = ()) -> DistributeOp:
    return DistributeOp([key], ids, ["by_node"], split_at=cuts)


def piece_keys(schedule: Schedule, key: str, count: int) -> list[str]:
    return [fresh_key(schedule, f"{key}_{index + 1}") for index in range(count)]


def sunk(schedule: Schedule, key: str) -> Candidates:
    """The loop moved innermost, around each run of statements; whole, or a strip at a time."""
    band = schedule.band(key)
    if not any(movement is Movement.UNIT for _, movement in movements(schedule, band)):
        return
    lanes, trips = lanes_for(schedule, band), trips_of(schedule, band)
    strip = _STRIP_BYTES * lanes // schedule.nest.settings.vector_bytes
    # Strips keep this loop outermost for the threads, and what it accumulates in the cache.
    is_sum = any(
        each.writes and way is Movement.STILL for inner in inner_bands(band) for each, way in movements(schedule, inner)
    )
    wants_strips = is_sum and band.size is None and (trips or 4 * strip) > 2 * strip and not schedule.paths[band]
    start = shaped(schedule, TileOp([key], sizes=[strip])) if wants_strips else schedule
    result, pieces = _sink(start, key)
    if result is None or not legal(result):
        return
    yield result
    for piece in pieces:
        result = vectorised_if_legal(result, piece)
    yield result
    for outer in {each.key: each for piece in pieces for each in result.paths[result.band(piece)][-1:]}.values():
        if outer.origin is not None and outer not in result.paths[result.band(pieces[0])][: schedule.depth(band)]:
            yield from jammed(result, outer.key)


def _sink(schedule: Schedule | None, key: str) -> tuple[Schedule | None, list[str]]:
    """Also gives the keys of the loop's copies."""
    if schedule is None:
        return None, []
    band = schedule.band(key)

    def is_long(node: Band | Leaf) -> bool:
        return any(not is_short(schedule, each) for each in bands_in(node))

    if not any(map(is_long, band.body)):
        return schedule, [key]
    if len(band.body) == 1:
        assert isinstance(band.body[0], Band)
        return _sink(shaped(schedule, InterchangeOp([key, band.body[0].key])), key)
    groups = [len(list(nodes)) for _, nodes in groupby(band.body, lambda node: node if is_long(node) else None)]
    cuts = [sum(groups[:index]) for index in range(1, len(groups))]
    if not all(parts_no_scalar(band, cut) for cut in cuts):
        return None, []
    keys, copies = piece_keys(schedule, key, len(groups)), []
    result = shaped(schedule, distribution(key, cuts, keys))
    for piece in keys:
        result, inner = _sink(result, piece)
        copies += inner
    return result, copies


def _size_of(band: Band) -> int:
    return sum(1 for leaf in band.leaves for op in leaf.statement.core for _ in prog.walk(op))


def jammed(schedule: Schedule | None, key: str) -> Candidates:
    """Several iterations of the loop at once, inside the inner ones."""
    if schedule is None:
        return
    band = schedule.band(key)
    if band.size or any(each.unrolled or each.links is not None for each in (*bands_in(band), *schedule.paths[band])):
        return
    # Copies that update one element wait for each other, and under branches they must pass it on through memory.
    if any(map(has_branches, band.statements)) and overwrites_itself(schedule, band):
        return
    for factor in (4, 8):
        if factor * _size_of(band) <= _MOST_JAMMED_OPS and (trips_of(schedule, band) or 2 * factor) >= 2 * factor:
            yield shaped(schedule, UnrollOp([key], flags=["jam"], factor=factor))


def staggered_copies(schedule: Schedule, key: str) -> Candidates:
    """The same for iterations that depend on each other, each a little behind the one before."""
    inner = bands_in(schedule.band(key))[1:]
    if len(inner) == 1 and inner[0].width is None:
        yield from jammed(shaped(schedule, SkewOp([key, inner[0].key], factor=2)), key)


def jammed_on_one_element(schedule: Schedule, key: str) -> Candidates:
    """For `c(i + j) += a(i)*b(j)`: once the inner loop counts the elements, the copies all add to the same one."""
    band = schedule.band(key)
    inner = band.body[0]
    if len(band.body) > 1 or not isinstance(inner, Band) or inner_bands(inner) or len(inner.leaves) > 1:
        return
    depth, leaf = schedule.depth(band), inner.leaves[0]
    for write in (each for each in leaf.statement.references if each.update and each.writes):
        outer, own = (changes_of(write, direction_of(leaf, depth + at, 1)) for at in (0, 1))
        if outer == own and own[:1] == [1] and not any(own[1:]):
            skewed = shaped(schedule, SkewOp([key, inner.key], factor=1))
            yield from jammed(skewed and vectorised_if_legal(skewed, inner.key), key)
