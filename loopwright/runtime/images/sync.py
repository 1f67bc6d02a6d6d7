"""The `sync` statements."""

from __future__ import annotations

from loopwright.frontends.python.native import NULL, Pointer, Record, atomic_load, atomic_store, inline, size_of
from loopwright.runtime import libc, scalars
from loopwright.runtime.descriptors import Descriptor
from loopwright.runtime.images import atomics, barriers, reports, waiting, world
from loopwright.runtime.images.reports import NOBODY, Report, Stat
from loopwright.runtime.images.world import Team, Topic


class Partner(Record):
    signals: int
    last_named: int
    """In which of this image's lists."""


partners: Pointer[Partner] = NULL
"""By image. Only the pages of those that are named take memory."""
lists: int = 0


def all(report: Report) -> None:
    team(None, report)


def team(group: Team | None, report: Report) -> None:
    reports.conclude(barriers.meet(group or world.current_team(), report[2]), report)


def memory(report: Report) -> None:
    atomics.fence()
    reports.conclude(NOBODY, report)


def image(index: int, report: Report) -> None:
    group = world.current_team()
    if reports.is_member(index, group.count, report):
        _signal(group.image(index - 1))
        _finish(_await(group.image(index - 1), NOBODY, report), report)


def everyone(report: Report) -> None:
    group, absence = world.current_team(), NOBODY
    for index in range(group.count):
        _signal(group.image(index))
    for index in range(group.count):
        absence = _await(group.image(index), absence, report)
    _finish(absence, report)


def images(indices: Descriptor, report: Report) -> None:
    group, absence, count = world.current_team(), NOBODY, indices.count()
    if not _are_distinct_members(group, indices, report):
        return
    for each in range(count):
        _signal(group.image(_index(indices, each) - 1))
    for each in range(count):
        absence = _await(group.image(_index(indices, each) - 1), absence, report)
    _finish(absence, report)


@inline
def _index(indices: Descriptor, each: int) -> int:
    return scalars.integer_in(indices.element(each))


def _are_distinct_members(group: Team, indices: Descriptor, report: Report) -> bool:
    global lists
    lists += 1
    for each in range(indices.count()):
        if not reports.is_member(index := _index(indices, each), group.count, report):
            return False
        if (partner := _partner(group.image(index - 1))).last_named == lists:
            reports.complain(Stat.BAD_IMAGE, report, "image %ld is named twice", index)
            return False
        partner.last_named = lists
    return True


@inline
def _partner(other: int) -> Partner:
    global partners
    if not partners:
        partners = reports.vital(libc.calloc(world.count, size_of(Partner)))
    return partners[other]


@inline
def _count(sender: int, receiver: int) -> Pointer[int]:
    return world.sync_counts + (sender * world.row_length() + receiver)


@inline
def _signal(other: int) -> None:
    if world.network is not None:
        world.network.signal(other)
        return
    # Reading the shared count back would wait for its cache line.
    partner = _partner(other)
    partner.signals += 1
    atomic_store(_count(world.me, other), partner.signals, "release")


def _await(other: int, absence: int, report: Report) -> int:
    if world.network is not None:
        return max(absence, world.network.await_signal(other))
    theirs, wanted, waiter = _count(other, world.me), partners[other].signals, waiting.Waiter()
    while atomic_load(theirs, "acquire") < wanted:
        if (status := world.images[other].current_status()) and atomic_load(theirs, "acquire") < wanted:
            absence = max(absence, reports.absence_of(other, status))
            break
        waiter.pause(other, Topic.PAIR, report[2])
    waiter.finish()
    return absence


@inline
def _finish(absence: int, report: Report) -> None:
    waiting.announce(Topic.PAIR)
    reports.conclude(absence, report)
