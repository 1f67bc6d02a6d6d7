"""Moves for an innermost loop that cannot be vectorised whole, but in some of its statements or iterations."""

from __future__ import annotations

from dataclasses import replace
from functools import partial, reduce
from math import inf

import islpy as isl

from loopwright.analysis.polyhedral.dependences import Kind, dependences_of
from loopwright.analysis.polyhedral.expressions import FALSE, TRUE, Condition, any_of
from loopwright.analysis.polyhedral.legality import Violation, check
from loopwright.analysis.polyhedral.schedule import Band, Schedule, with_leaves
from loopwright.analysis.polyhedral.sets import condition_of
from loopwright.analysis.speed.estimate import lanes_for
from loopwright.analysis.speed.movement import Movement, movements
from loopwright.analysis.speed.trips import trips_of
from loopwright.dialects.looptransform import SplitOp, TileOp, VectorizeOp
from loopwright.lowering.schedule.moves import (
    Candidates,
    distribution,
    parts_no_scalar,
    piece_keys,
    split,
    vectorised_if_legal,
)
from loopwright.lowering.schedule.trials import legal, shaped
from loopwright.lowering.schedule.widths import overwrites_itself, widths_for

_MOST_STATEMENTS = 24
_STRIP = 64


def vectorised_in_part(schedule: Schedule, key: str) -> Candidates:
    widths = widths_for(schedule, schedule.band(key))[:2]
    if not widths and overwrites_itself(schedule, schedule.band(key)):
        yield _relayed(schedule, key)
    whole = shaped(schedule, VectorizeOp([key], width=widths[-1])) if widths else None
    if whole is None or legal(whole):
        return
    yield _some_statements(schedule, key)
    yield _relayed(schedule, key)
    pieces, keys = split_around_a_pivot(schedule, key) or (schedule, [key])
    result = reduce(partial(_vectorised_where_safe, widths[-1]), keys, pieces)
    yield None if result is pieces else result


def _relayed(schedule: Schedule, key: str) -> Schedule | None:
    """Two registers at a time hide the wait for the vector before."""
    band, settings = schedule.band(key), schedule.nest.settings
    width = 2 * lanes_for(schedule, band)
    if (settings.output, settings.target) != ("native", "cpu") or (trips_of(schedule, band) or inf) <= 2 * width:
        return None
    return shaped(schedule, VectorizeOp([key], flags=["relay"], width=width))


def _vectorised_where_safe(width: int, schedule: Schedule, key: str) -> Schedule:
    """Behind a test of the offsets between its subscripts, if it needs one."""
    whole = shaped(schedule, VectorizeOp([key], width=width))
    violations = check(whole, among=set(schedule.band(key).statements)).violations if whole else []
    if not violations or (unsafe := _unsafe_offsets(violations)) is None:
        return whole if whole and not violations else schedule
    versions, keys = _two_versions(schedule, schedule.band(key), ~unsafe)
    return shaped(versions, VectorizeOp(keys[:1], width=width)) or schedule


def _some_statements(schedule: Schedule, key: str) -> Schedule | None:
    """Statements that can be vectorised get loops of their own. Scalars pass between those a strip at a time."""
    band = schedule.band(key)
    places = range(1, len(band.body)) if len(band.body) <= _MOST_STATEMENTS else _around_what_is_carried(schedule, band)
    cuts = [cut for cut in places if legal(schedule, distribution(key, [cut]))]
    pieces = _in_pieces(schedule, key, cuts)
    if pieces is None:
        return None
    kinds = [pieces.band(each).width is None for each in piece_keys(schedule, key, len(cuts) + 1)]
    cuts = [cut for cut, before, after in zip(cuts, kinds, kinds[1:], strict=False) if before != after]
    if all(parts_no_scalar(band, cut) for cut in cuts):
        return _in_pieces(schedule, key, cuts)
    strips = shaped(schedule, TileOp([key], sizes=[_STRIP])) if band.size is None else None
    return strips and _in_pieces(strips, key, cuts)


def _around_what_is_carried(schedule: Schedule, band: Band) -> list[int]:
    """The two cuts of a long body that set apart the statements by which its iterations depend on each other."""
    carried = (each for each in dependences_of(schedule.nest).listed if band.origin and each.level == band.origin.depth)
    ends = {end for each in carried if each.kind is not Kind.REDUCTION for end in (each.source, each.target)}
    places = [index for index, node in enumerate(band.body) if any(leaf.statement in ends for leaf in node.leaves)]
    return [cut for cut in (places[0], places[-1] + 1) if 0 < cut < len(band.body)] if places else []


def _in_pieces(schedule: Schedule, key: str, cuts: list[int]) -> Schedule | None:
    keys = piece_keys(schedule, key, len(cuts) + 1)
    result = shaped(schedule, distribution(key, cuts, keys)) if cuts else None
    for piece in keys:
        result = result and vectorised_if_legal(result, piece)
    return result


def _unsafe_offsets(violations: list[Violation]) -> Condition | None:
    """The few values of `k` for which lanes would meet in the likes of `a(i + k) = a(i)`."""
    offsets: set[str] = set()
    for references in (each.dependence.references for each in violations):
        if references is None or any(each.dependence.kind is not Kind.PROVEN for each in violations):
            return None
        gaps = [
            one - other for one, other in zip(*(each.subscripts for each in references), strict=False) if one and other
        ]
        if any(gap.counters for gap in gaps) or not any(gap.symbols for gap in gaps):
            return None
        offsets.update(*(gap.symbols for gap in gaps))
    unsafe = any_of(condition_of(_on(each.pairs.params(), offsets)) for each in violations)
    return None if unsafe in (TRUE, FALSE) else unsafe


def _on(values: isl.Set, kept: set[str]) -> isl.Set:
    for index in reversed(range(values.dim(isl.dim_type.param))):
        if values.get_dim_name(isl.dim_type.param, index) not in kept:
            values = values.project_out(isl.dim_type.param, index, 1)
    return isl.Set.from_params(values)


def _two_versions(schedule: Schedule, band: Band, condition: Condition) -> tuple[Schedule, list[str]]:
    keys = piece_keys(schedule, band.key, 2)

    def version(key: str, when: Condition) -> Band:
        return replace(band, key=key, body=with_leaves(band.body, lambda leaf: replace(leaf, only=leaf.only & when)))

    result = schedule.replaced([band], [version(keys[0], condition), version(keys[1], ~condition)])
    return replace(result, request=SplitOp([band.key], keys), previous=schedule), keys


def split_around_a_pivot(schedule: Schedule, key: str) -> tuple[Schedule, list[str]] | None:
    """Also gives the keys of the loops before and after the pivot."""
    band = schedule.band(key)
    depth, moving = schedule.depth(band), movements(schedule, band)
    if (
        band.origin is None
        or band.step != 1
        or any(leaf.values[: depth + 1] != band.leaves[0].values[: depth + 1] for leaf in band.leaves)
    ):
        return None
    counter = band.leaves[0].values[depth]
    pivots = {
        fixed - (written - counter)
        for write, _ in moving
        for read, way in moving
        if write.writes and way is Movement.STILL and not read.writes and read.array is write.array
        for written, fixed in zip(write.subscripts, read.subscripts, strict=True)
        if written
        and fixed
        and not (written - counter).counters
        and max(fixed.counters, default=-1) < band.origin.depth
    }
    if len(pivots) != 1:
        return None
    pivot, keys = pivots.pop(), piece_keys(schedule, key, 3)
    result = split(schedule, key, lambda _: [pivot, pivot + 1], keys)
    present = [each.key for each in result.bands if each.key in keys[::2]]
    return (result, present) if keys[1] in (each.key for each in result.bands) else None
