"""Teams. As an argument, null stands for the current one."""

from __future__ import annotations

from loopwright.frontends.python.native import Address, Pointer, address_of, size_of
from loopwright.runtime import libc, memory
from loopwright.runtime.images import atomics, barriers, heap, state, sync, world
from loopwright.runtime.images.world import ALIGNMENT, Member, Report, Slot, Stat, Team

INITIAL, PARENT = -1, -2
FORMING = 63
"""A signature that no collective has."""


def _zeroed(size: int) -> Address:
    """A team lasts as long as the program, since copies of its value may be anywhere."""
    block = world.vital(memory.allocate(size + ALIGNMENT))
    libc.memset(block, 0, size + ALIGNMENT)
    return block + -int(block) % ALIGNMENT


def form(number: int, wanted_index: int, report: Report) -> Team | None:
    parent = world.current_team()
    if number <= 0:
        world.complain(Stat.BAD_TEAM, world.without_stat(report[2]), "a team number must be positive, not %ld", number)
    slot = _zeroed(size_of(Slot) * (1 if world.communicate is None else parent.count)).cast(Slot)[0]
    slot.team_number, slot.wanted_index = number, wanted_index
    barriers.received(parent, parent.index).payload[0] = int(address_of(slot))
    absent = barriers.meet(parent, FORMING, report[2])
    team = _zeroed(size_of(Team)).cast(Team)[0]
    team.number, team.parent, team.formation = number, parent, _zeroed(parent.count * size_of(Address))
    for index in range(parent.count):
        if barriers.has_arrived(parent, index):
            team.formation[index] = barriers.received(parent, index).payload.cast(Slot | None)[0]
    team.count = _count_numbered(team, parent, number)
    team.members, team.offsets = _zeroed(team.count * size_of(Member)), _zeroed(team.count * size_of(int))
    if not _seat(team, parent, report):
        return None
    world.conclude(absent, report)
    return team


def _count_numbered(team: Team, parent: Team, number: int) -> int:
    count = 0
    for index in range(parent.count):
        count += (slot := team.formation[index]) is not None and slot.team_number == number
    return count


def _seat(team: Team, parent: Team, report: Report) -> bool:
    """Images that ask for no index keep their order."""
    seated = 0
    for index in range(parent.count):
        if (slot := team.formation[index]) is None or slot.team_number != team.number:
            continue
        seated += 1
        seat, image = (slot.wanted_index or seated) - 1, parent.members[index].image
        if not 0 <= seat < team.count or address_of(team.members[seat].slot):
            template = "new_index=%ld is repeated, or is not among the %ld images of the team"
            world.complain(Stat.BAD_TEAM, report, template, seat + 1, team.count)
            return False
        team.members[seat].image, team.members[seat].slot, team.offsets[seat] = image, slot, world.offset_of(image)
        if world.communicate is not None:
            team.members[seat].slot = address_of(team.formation[parent.index] or slot)[index]
            team.members[seat].outbox = address_of(slot)[parent.index]
        if image == world.me:
            team.index = seat
    return True


def change(team: Team | None, report: Report) -> None:
    if team is None or team.parent is not world.current_team():
        world.complain(Stat.BAD_TEAM, world.without_stat(report[2]), "this team was not formed by the current team")
    else:
        state.enter(team)
        sync.all(report)


def end(report: Report) -> None:
    team = world.current_team()
    sync.all(report)
    heap.release_those_of(team)
    state.enter(team.parent or team)


def get(level: int) -> Team:
    team = world.current_team()
    return world.initial if level == INITIAL else (team.parent or team) if level == PARENT else team


def number(team: Team | None) -> int:
    return (team or world.current_team()).number


def index(team: Team | None) -> int:
    return (team or world.current_team()).index + 1


def count(team: Team | None) -> int:
    return (team or world.current_team()).count


def offset(team: Team | None, image: int, where: bytes) -> int:
    team = team or world.current_team()
    return team.offsets[image - 1] if world.has_member(team, image, world.without_stat(where)) else 0


def sibling_count(number: int, where: bytes) -> int:
    team = world.current_team()
    if number == INITIAL:
        return world.count
    found = 0 if team.parent is None else _count_numbered(team, team.parent, number)
    if not found:
        world.complain(Stat.BAD_TEAM, world.without_stat(where), "no sibling team has the number %ld", number)
    return found


def sibling_offset(number: int, image: int, where: bytes) -> int:
    team, size, seated = world.current_team(), sibling_count(number, where), 0
    if number == INITIAL or (parent := team.parent) is None:
        return offset(world.initial, image, where)
    for index in range(parent.count):
        if (slot := team.formation[index]) is not None and slot.team_number == number:
            seated += 1
            if (slot.wanted_index or seated) == image:
                return parent.offsets[index]
    world.complain(Stat.BAD_IMAGE, world.without_stat(where), world.NO_SUCH_IMAGE, image, size)
    return 0


def status(team: Team | None, image: int, where: bytes) -> int:
    atomics.fence()
    return world.images[world.image_at(offset(team, image, where))].current_status()


def with_status(team: Team | None, wanted: int, indices: Pointer[int]) -> int:
    """Counts the images, and lists them unless `indices` is null."""
    team, found = team or world.current_team(), 0
    atomics.fence()
    for index in range(team.count):
        if world.images[team.members[index].image].current_status() == wanted:
            if indices:
                indices[found] = index + 1
            found += 1
    return found
