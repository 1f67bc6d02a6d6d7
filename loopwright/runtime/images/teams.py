"""Teams. As an argument, null stands for the current one."""

from __future__ import annotations

from loopwright.frontends.python.native import U8, Address, Pointer, address_of, size_of
from loopwright.runtime import libc, memory
from loopwright.runtime.images import (
    atomics,
    barriers,
    collectives,
    heap,
    reports,
    state,
    sync,
    transfers,
    waiting,
    world,
)
from loopwright.runtime.images.folds import Fold, Operation
from loopwright.runtime.images.reports import NOBODY, Report, Stat
from loopwright.runtime.images.world import ALIGNMENT, Member, Request, Slot, Team

INITIAL, PARENT = -1, -2

own_request = Request()


def _zeroed(size: int) -> Address:
    """A team lasts as long as the program, since copies of its value may be anywhere."""
    block = reports.vital(memory.allocate(size + ALIGNMENT))
    libc.memset(block, 0, size + ALIGNMENT)
    return block + -int(block) % ALIGNMENT


def form(number: int, wanted_index: int, report: Report) -> Team | None:
    parent = world.current_team()
    if number <= 0:
        reports.fail(report[2], "a team number must be positive, not %ld", number)
    team = _zeroed(size_of(Team)).cast(Team)[0]
    team.number, team.parent, team.requests = number, parent, _zeroed(parent.count * size_of(Request))
    own_request.number, own_request.wanted_index, own_request.place = number, wanted_index, address_of(team)
    if world.network is None:
        own_request.place = _zeroed(barriers.depth_of(parent.count) * size_of(Slot))
    absence = _gather(parent, team.requests, report[2])
    team.count = _count_numbered(team, parent, number)
    team.members = _zeroed(team.count * size_of(Member))
    if not _seat(team, parent, report):
        return None
    barriers.prepare(team)
    reports.conclude(absence, report)
    return team


def _gather(parent: Team, requests: Pointer[Request], where: bytes) -> int:
    fold = Fold()
    fold.operation, fold.element_size = Operation.GATHER, size_of(Request)
    requests[parent.index] = own_request
    if (absence := collectives.combine(parent, fold, requests.view(parent.count * size_of(Request)), where)) != NOBODY:
        # The survivors still form teams, which is how a program recovers.
        for index in range(parent.count):
            if not waiting.status_of(image := parent.image(index)):
                theirs = address_of(own_request).cast(U8) + world.window_of(image)
                transfers.get(requests + index, theirs, size_of(Request))
        barriers.meet(parent, where)
    return absence


def _count_numbered(team: Team, parent: Team, number: int) -> int:
    count = 0
    for index in range(parent.count):
        count += team.requests[index].number == number
    return count


def _seat(team: Team, parent: Team, report: Report) -> bool:
    """Images that ask for no index keep their order."""
    seated = 0
    for index in range(parent.count):
        if (request := team.requests[index]).number != team.number:
            continue
        seated += 1
        seat = (request.wanted_index or seated) - 1
        if not 0 <= seat < team.count or team.members[seat].place:
            template = "new_index=%ld is repeated, or is not among the %ld images of the team"
            reports.complain(Stat.BAD_TEAM, report, template, seat + 1, team.count)
            return False
        team.members[seat].image, team.members[seat].place = parent.image(index), request.place
        if index == parent.index:
            team.index = seat
    return True


def change(team: Team | None, report: Report) -> None:
    if team is None or team.parent is not world.current_team():
        reports.fail(report[2], "this team was not formed by the current team")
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
    """The image's window."""
    team = team or world.current_team()
    if not 1 <= image <= team.count:
        reports.fail(where, reports.NO_SUCH_IMAGE, image, team.count)
        return 0
    return world.window_of(team.image(image - 1))


def sibling_count(number: int, where: bytes) -> int:
    team = world.current_team()
    if number == INITIAL:
        return world.count
    found = 0 if team.parent is None or number <= 0 else _count_numbered(team, team.parent, number)
    if not found:
        reports.fail(where, "no sibling team has the number %ld", number)
    return found


def sibling_offset(number: int, image: int, where: bytes) -> int:
    team, size, seated = world.current_team(), sibling_count(number, where), 0
    if number == INITIAL or (parent := team.parent) is None:
        return offset(world.initial, image, where)
    for index in range(parent.count):
        if (request := team.requests[index]).number == number:
            seated += 1
            if (request.wanted_index or seated) == image:
                return world.window_of(parent.image(index))
    reports.fail(where, reports.NO_SUCH_IMAGE, image, size)
    return 0


def status(window: int) -> int:
    atomics.fence()
    return waiting.status_of(world.image_at(window))
