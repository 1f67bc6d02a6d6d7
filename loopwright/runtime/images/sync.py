"""The `sync` statements."""

from __future__ import annotations

from loopwright.frontends.python.native import Address, Pointer, buffer, inline
from loopwright.runtime import libc, scalars
from loopwright.runtime.descriptors import Descriptor
from loopwright.runtime.images import atomics, barriers, waiting, world
from loopwright.runtime.images.world import NOBODY, Report, Stat, Team, Topic

signalled = buffer(int, world.MOST_IMAGES)


def all(report: Report) -> None:
    team(None, report)


def team(group: Team | None, report: Report) -> None:
    world.conclude(barriers.meet(group or world.current_team(), 0, report[2]), report)


def memory(report: Report) -> None:
    atomics.fence()
    world.conclude(NOBODY, report)


def image(index: int, report: Report) -> None:
    group = world.current_team()
    if world.has_member(group, index, report):
        _signal(group.members[index - 1].image)
        _finish(_await(group.members[index - 1].image, NOBODY, report), report)


def everyone(report: Report) -> None:
    group, absent = world.current_team(), NOBODY
    for index in range(group.count):
        _signal(group.members[index].image)
    for index in range(group.count):
        absent = _await(group.members[index].image, absent, report)
    _finish(absent, report)


def images(indices: Descriptor, report: Report) -> None:
    group, absent, count = world.current_team(), NOBODY, indices.count()
    if not _are_distinct_members(group, indices, report):
        return
    for each in range(count):
        _signal(group.members[_index(indices, each) - 1].image)
    for each in range(count):
        absent = _await(group.members[_index(indices, each) - 1].image, absent, report)
    _finish(absent, report)


@inline
def _index(indices: Descriptor, each: int) -> int:
    return scalars.integer_in(indices.element(each))


def _are_distinct_members(group: Team, indices: Descriptor, report: Report) -> bool:
    seen = buffer(int, world.MOST_IMAGES // 64 + 1)
    libc.memset(seen, 0, (group.count // 64 + 1) * 8)
    for each in range(indices.count()):
        if not world.has_member(group, index := _index(indices, each), report):
            return False
        if seen[index // 64] >> index % 64 & 1:
            world.complain(Stat.BAD_IMAGE, report, "image %ld is named twice", index)
            return False
        seen[index // 64] |= 1 << index % 64
    return True


@inline
def _count(sender: int, receiver: int) -> Pointer[int]:
    return world.sync_counts + (sender * world.row_length() + receiver)


@inline
def _signal(other: int) -> None:
    # Reading the shared count back would wait for its cache line.
    signalled[other] += 1
    count: Address = _count(world.me, other)
    atomics.store(count if world.communicate is None else count + world.offset_of(other), signalled[other])


def _await(other: int, absent: int, report: Report) -> int:
    theirs, wanted, waiter = _count(other, world.me), signalled[other], waiting.Waiter()
    while atomics.load(theirs) < wanted and not world.images[other].current_status():
        waiter.pause(other, Topic.PAIR, report[2])
    waiter.finish()
    return absent if atomics.load(theirs) >= wanted else world.graver(absent, other)


@inline
def _finish(absent: int, report: Report) -> None:
    waiting.announce(Topic.PAIR)
    world.conclude(absent, report)
