"""Moves for a loop whose iterations each gather from all those before them, as in substitution or dynamic programming.

for i { BEFORE(i); for k < i { x(i) += f(x(k)) }; AFTER(i) }
"""

from __future__ import annotations

from loopwright.analysis.polyhedral.schedule import Band, Schedule
from loopwright.dialects.looptransform import FuseOp, InterchangeOp, ReverseOp, SkewOp, TileOp, UnrollOp
from loopwright.lowering.schedule.moves import Candidates, distribution, piece_keys, split, vectorised
from loopwright.lowering.schedule.trials import inner_bands, legal, shaped

_BLOCK = 8


def _gathering_loop(schedule: Schedule, key: str) -> Band | None:
    band = schedule.band(key)
    inner = inner_bands(band)
    if len(inner) != 1 or inner_bands(inner[0]) or band.origin is None or inner[0].origin is None or band.size:
        return None
    return inner[0] if band.origin.depth in inner[0].origin.last.counters and band.step == inner[0].step else None


def scattering(schedule: Schedule, key: str) -> Candidates:
    """Each final element goes into all the later ones: for k { AFTER(k); for i > k { x(i) += f(x(k)) } }"""
    if inner := _gathering_loop(schedule, key):
        yield from _scattered(schedule, key, inner, lag=1)


def by_rows(schedule: Schedule, key: str) -> Candidates:
    """A table of intervals that is filled by length is filled from its last row up instead, and so scatters along rows.

    for length { for i { for k in i..i+length { .. } } }  ->  for i downwards { for k { for j = i+length > k { .. } } }
    """
    band = schedule.band(key)
    starts = band.body[0]
    if len(band.body) > 1 or not isinstance(starts, Band) or band.origin is None or band.step != 1:
        return
    if (inner := _gathering_loop(schedule, starts.key)) is None or inner.origin is None:
        return
    loops = [starts.key, key]
    rows = legal(schedule, InterchangeOp(loops[::-1]), SkewOp(loops), ReverseOp(loops[:1]))
    if rows is not None:
        lag = (rows.band(inner.key).leaves[0].values[schedule.depth(starts)] - inner.origin.last).number
        yield from _scattered(rows, key, rows.band(inner.key), lag) if lag is not None and lag >= 0 else ()


def _scattered(schedule: Schedule, key: str, inner: Band, lag: int) -> Candidates:
    """The inner loop ends `lag` short of the outer one's value."""
    band = schedule.band(key)
    place = band.body.index(inner)
    has_before, has_after = place > 0, place + 1 < len(band.body)
    keys = piece_keys(schedule, key, 1 + has_before + has_after)
    cuts = [place] * has_before + [place + 1] * has_after
    middle = keys[has_before]
    swapped = shaped(schedule, distribution(key, cuts, keys), InterchangeOp([middle, inner.key])) if cuts else None
    for fuses_before in {False, has_before}:
        loops = [*keys[:fuses_before], inner.key, *keys[has_before + 1 :]]
        offsets = [*[lag] * (fuses_before + 1), 0] if has_after else None
        if len(loops) > 1:
            yield from vectorised(legal(swapped, FuseOp(loops, flags=["by_value"], offsets=offsets)), middle)
        elif not has_after:
            yield from vectorised(legal(swapped), middle)


def blocked(schedule: Schedule, key: str) -> Candidates:
    """A block of iterations gathers together from those before the block, and then settles its own triangle."""
    inner, tiled = _gathering_loop(schedule, key), shaped(schedule, TileOp([key], flags=["peel"], sizes=[_BLOCK]))
    if inner is None or tiled is None:
        return
    depth, place = tiled.depth(tiled.band(key)), schedule.band(key).body.index(inner)
    cut = split(
        tiled,
        inner.key,
        lambda leaf: [leaf.coordinates[depth].first or leaf.values[depth]],
        piece_keys(tiled, inner.key, 2),
    )
    keys = piece_keys(cut, key, 2)
    yield shaped(cut, distribution(key, [place + 1], keys), UnrollOp(keys[:1], flags=["jam"]))
