"""The barrier of a team, which can fold a few bytes of all its images.

In shared memory the team is cut into at most `RADIX` parts, and each part again. From the smallest range up, an image
posts what its part has gathered, and reads that of each other part from one of its members. All members of a part post
the same, so if one has stopped or failed, the next is read instead.
"""

from __future__ import annotations

from loopwright.frontends.python.native import (
    U8,
    U64,
    Pointer,
    address_of,
    atomic_load,
    atomic_store,
    buffer,
    inline,
    size_of,
    start_of,
)
from loopwright.runtime import libc
from loopwright.runtime.images import reports, waiting, world
from loopwright.runtime.images.reports import NOBODY
from loopwright.runtime.images.world import PAYLOAD, RADIX, Exchange, Level, Message, Slot, Team, Topic
from loopwright.runtime.packing import copy_value

SCATTER = 0x9E3779B97F4A7C15

allocated_bytes: int = 0
"""Of the coarrays allocated since the last barrier, which checks that the images agree."""


def depth_of(count: int) -> int:
    depth, reach = 0, 1
    while reach < count:
        depth, reach = depth + 1, reach * RADIX
    return depth


def prepare(team: Team) -> None:
    """Once its members are known."""
    team.older, world.newest_team = world.newest_team, team
    if world.network is not None or team.count == 1:
        return
    team.levels = reports.vital(libc.calloc(depth_of(team.count), size_of(Level)))
    start, size = 0, team.count
    while size > 1:
        level = team.levels[team.depth]
        level.start, level.size, level.parts = start, size, min(size, RADIX)
        level.own_part = ((team.index - start + 1) * level.parts - 1) // size
        start = level.start_of_part(level.own_part)
        size = level.start_of_part(level.own_part + 1) - start
        for part in range(level.parts):
            first = level.start_of_part(part)
            level.speakers[part] = first + (team.index - start) % (level.start_of_part(part + 1) - first)
            level.slots[part] = _slots_of(team, level.speakers[part]) + team.depth
        team.depth += 1


def _slots_of(team: Team, index: int) -> Pointer[Slot]:
    return team.members[index].place if team.members else world.slots + index * depth_of(team.count)


def meet(team: Team, where: bytes) -> int:
    """Gives the absence."""
    exchange = Exchange()
    exchange.where = where
    return run(team, exchange)


def run(team: Team, exchange: Exchange) -> int:
    """The data means nothing after an absence."""
    global allocated_bytes
    exchange.signature, allocated_bytes = int(U64(allocated_bytes) * SCATTER) ^ exchange.signature, 0
    if world.network is not None:
        return world.network.meet(team, exchange)
    team.epoch += 1
    absence = NOBODY
    for depth in range(team.depth - 1, -1, -1):
        absence = _meet_at(team, depth, exchange, absence)
    waiting.announce(Topic.BARRIER)
    return absence


@inline
def _meet_at(team: Team, depth: int, exchange: Exchange, absence: int) -> int:
    level, total, size = team.levels[depth], start_of(exchange.data), len(exchange.data)
    posted, own = level.slots[level.own_part][0].messages[team.epoch & 1], buffer(int, PAYLOAD // 8)
    copy_value(own, total, size)
    # Nothing comes between these stores, so they take the cache line from its readers only once.
    copy_value(posted.payload, total, size)
    posted.signature, posted.absence = exchange.signature, absence
    atomic_store(address_of(posted.epoch), team.epoch, "release")
    waiter = waiting.Waiter()
    for part in range(level.parts):
        payload = own
        if part != level.own_part:
            speaker, message = level.speakers[part], level.slots[part][0].messages[team.epoch & 1]
            if not _has_come(team, speaker, message, waiter, exchange.where):
                speaker, missed = _find_speaker(team, depth, part, waiter, exchange.where)
                if speaker < 0:
                    absence = max(absence, missed)
                    continue
                message = _slots_of(team, speaker)[depth].messages[team.epoch & 1]
            if message.signature != exchange.signature:
                reports.mismatch(team.image(speaker), exchange.where)
            absence, payload = max(absence, message.absence), message.payload
        if not part:
            copy_value(total, payload, size)
        elif size and absence == NOBODY and exchange.fold is not None:
            exchange.fold.apply(total, payload.cast(U8), size)
    waiter.finish()
    return absence


@inline
def _has_come(team: Team, index: int, message: Message, waiter: waiting.Waiter, where: bytes) -> bool:
    """Waits until it has, or never will."""
    image, epoch = team.image(index), team.epoch
    while atomic_load(address_of(message.epoch), "acquire") != epoch:
        if world.images[image].current_status():
            return atomic_load(address_of(message.epoch), "acquire") == epoch
        waiter.pause(image, Topic.BARRIER, where)
    return True


def _find_speaker(team: Team, depth: int, part: int, waiter: waiting.Waiter, where: bytes) -> tuple[int, int]:
    """A member of the part that has come; or else -1, and the absence of them all."""
    level, absence = team.levels[depth], NOBODY
    for index in range(level.start_of_part(part), level.start_of_part(part + 1)):
        if _has_come(team, index, _slots_of(team, index)[depth].messages[team.epoch & 1], waiter, where):
            return index, NOBODY
        absence = max(absence, reports.absence_of(team.image(index), world.images[team.image(index)].current_status()))
    return -1, absence
