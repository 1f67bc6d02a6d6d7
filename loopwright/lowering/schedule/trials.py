"""Tries requests on a schedule. The scheduler never refuses, so whatever goes wrong here gives None."""

from __future__ import annotations

from loopwright.analysis.polyhedral.legality import check
from loopwright.analysis.polyhedral.model import Statement
from loopwright.analysis.polyhedral.schedule import Band, Node, Schedule
from loopwright.analysis.polyhedral.sets import TooHard
from loopwright.dialects.looptransform import RequestOp
from loopwright.lowering.looptransform.transformations import transform
from loopwright.support.diagnostics import Refusal


def shaped(schedule: Schedule | None, *requests: RequestOp) -> Schedule | None:
    """The schedule after the requests, which name loops by their keys. This is cheap, and checks nothing."""
    try:
        for request in requests:
            schedule = schedule and transform(schedule, request)
    except (Refusal, TooHard):
        return None
    return schedule


def legal(schedule: Schedule | None, *requests: RequestOp) -> Schedule | None:
    """The same, if it keeps every dependence."""
    result = shaped(schedule, *requests)
    try:
        if result is None or not check(result, thorough=False, among=_changed_since_legal(result)).is_legal:
            return None
    except TooHard:
        return None
    result.nest.memo[result] = True
    return result


def _changed_since_legal(schedule: Schedule) -> set[Statement] | None:
    """The statements in the loops that later requests name. The whole schedule is checked before it is written."""
    changed: set[Statement] = set()
    known_legal = schedule.nest.memo
    while schedule not in known_legal and schedule.previous and schedule.request:
        keys, schedule = schedule.request.words_of("loops"), schedule.previous
        changed.update(statement for band in schedule.bands if band.key in keys for statement in band.statements)
    return changed if schedule in known_legal or schedule.keeps_order else None


def bands_in(node: Node) -> list[Band]:
    """The node itself if it is a loop, and all loops inside it."""
    return [node, *(band for each in node.body for band in bands_in(each))] if isinstance(node, Band) else []


def inner_bands(band: Band) -> list[Band]:
    return [node for node in band.body if isinstance(node, Band)]


def fresh_key(schedule: Schedule, stem: str) -> str:
    taken = {band.key for band in schedule.bands}
    return next(
        key for number in range(1, len(taken) + 2) if (key := f"{stem}{number if number > 1 else ''}") not in taken
    )
