"""Coarrays and their cobounds."""

from __future__ import annotations

from collections.abc import Callable

from loopwright.frontends.python.native import I32, Address, Pointer, address_of, size_of
from loopwright.runtime import libc, memory
from loopwright.runtime.images import heap, reports, sync, teams, world
from loopwright.runtime.images.reports import NOBODY, Report
from loopwright.runtime.images.world import Team
from loopwright.runtime.prif.arguments import (
    Array,
    Coarray,
    Handle,
    Stat,
    TeamValue,
    coarray_of,
    report,
    team_of,
    tell_failure,
    where,
)

newest: Coarray | None = None


def _new(lower: Array, upper: Array) -> Coarray:
    made = reports.vital(libc.calloc(1, size_of(Coarray))).cast(Coarray)[0]
    made.corank, made.origin = lower.length(), made
    for index in range(made.corank):
        made.lower[index] = lower.word(index)[0]
        if index < made.corank - 1:
            made.extents[index] = upper.word(index)[0] - made.lower[index] + 1
    return made


def allocate_coarray(
    lcobounds: Array,
    ucobounds: Array,
    size_in_bytes: Pointer[int],
    final_proc: Callable[[Address], None] | None,
    coarray_handle: Handle,
    allocated_memory: Pointer[Address],
    stat: Stat,
    errmsg: Array | None,
) -> None:
    global newest
    made = _new(lcobounds, ucobounds)
    made.size, made.cleanup, made.team = size_in_bytes[0], final_proc, world.current_team()
    made.data = allocated_memory[0] = heap.allocate(made.size, None, report(stat, errmsg))
    if not made.data:
        libc.free(address_of(made))
        return
    if newest is not None:
        newest.newer = made
    made.older = newest
    coarray_handle[0] = newest = made
    sync.all(report(stat, errmsg))


def deallocate_coarrays(
    coarray_handle: Handle, coarray_handles: Array | None, stat: Stat, errmsg: Array | None
) -> None:
    if coarray_handles is None:
        _release(coarray_of(coarray_handle).origin, report(stat, errmsg))
        return
    reports.conclude(NOBODY, report(stat, errmsg))
    for index in range(coarray_handles.length()):
        _release(coarray_of(coarray_handles.word(index).cast(Coarray | None)).origin, report(stat, errmsg))


def _release(coarray: Coarray, outcome: Report) -> None:
    global newest
    if coarray.cleanup is not None:
        sync.all(outcome)
        coarray.cleanup(address_of(coarray))
    heap.release(coarray.data, outcome)
    if coarray.older is not None:
        coarray.older.newer = coarray.newer
    if coarray.newer is not None:
        coarray.newer.older = coarray.older
    else:
        newest = coarray.older
    libc.free(address_of(coarray))


def end_team(stat: Stat, errmsg: Array | None) -> None:
    while newest is not None and newest.team is world.current_team():
        _release(newest, report(stat, errmsg))
    teams.end(report(stat, errmsg))


def allocate(size_in_bytes: Pointer[int], allocated_memory: Pointer[Address], stat: Stat, errmsg: Array | None) -> None:
    allocated_memory[0] = memory.allocate(size_in_bytes[0])
    if allocated_memory[0]:
        reports.conclude(NOBODY, report(stat, errmsg))
    else:
        reports.complain(reports.Stat.ALLOCATION, report(stat, errmsg), "cannot allocate %ld bytes", size_in_bytes[0])


def deallocate(mem: Pointer[Address], stat: Stat, errmsg: Array | None) -> None:
    memory.release(mem[0])
    reports.conclude(NOBODY, report(stat, errmsg))


def alias_create(
    source_handle: Handle,
    alias_lcobounds: Array,
    alias_ucobounds: Array,
    data_pointer_offset: Pointer[int],
    alias_handle: Handle,
) -> None:
    source, alias = coarray_of(source_handle), _new(alias_lcobounds, alias_ucobounds)
    alias.data, alias.size, alias.origin = source.data + data_pointer_offset[0], source.size, source.origin
    alias_handle[0] = alias


def alias_destroy(alias_handle: Handle) -> None:
    libc.free(address_of(coarray_of(alias_handle)))


def facts(coarray_handle: Handle, local_data: Pointer[Address], data_size: Pointer[int]) -> None:
    if local_data:
        local_data[0] = coarray_of(coarray_handle).data
    else:
        data_size[0] = coarray_of(coarray_handle).size


def set_context_data(coarray_handle: Handle, context_data: Pointer[Address]) -> None:
    coarray_of(coarray_handle).origin.context = context_data[0]


def get_context_data(coarray_handle: Handle, context_data: Pointer[Address]) -> None:
    context_data[0] = coarray_of(coarray_handle).origin.context


def _planes(coarray: Coarray, images: int, dimensions: int) -> int:
    """How many times so many images fill the first codimensions."""
    for index in range(dimensions):
        images //= coarray.extents[index]
    return images


def _extent(coarray: Coarray, dimension: int) -> int:
    if dimension < coarray.corank - 1:
        return coarray.extents[dimension]
    return _planes(coarray, teams.count(None) - 1, dimension) + 1


def _cosubscript(coarray: Coarray, team: Team | None, dimension: int) -> int:
    steps = _planes(coarray, teams.index(team) - 1, dimension)
    return coarray.lower[dimension] + (steps % coarray.extents[dimension] if dimension < coarray.corank - 1 else steps)


def cobounds(
    coarray_handle: Handle,
    dim: Pointer[I32],
    team: TeamValue,
    lcobound: Pointer[int],
    ucobound: Pointer[int],
    cosubscript: Pointer[int],
    lcobounds: Array | None,
    ucobounds: Array | None,
    sizes: Array | None,
    cosubscripts: Array | None,
) -> None:
    coarray, answers = coarray_of(coarray_handle), lcobounds or ucobounds or sizes or cosubscripts
    for index in range(dim[0] - 1 if dim else 0, dim[0] if dim else coarray.corank):
        answer = lcobound or ucobound or cosubscript if answers is None else answers.word(index)
        if lcobound or lcobounds is not None:
            answer[0] = coarray.lower[index]
        elif cosubscript or cosubscripts is not None:
            answer[0] = _cosubscript(coarray, team_of(team), index)
        else:
            answer[0] = _extent(coarray, index) + (coarray.lower[index] - 1 if sizes is None else 0)


def _index_of(coarray: Coarray, sub: Array) -> int:
    """Zero if a cosubscript is outside its cobounds."""
    steps = 0
    for index in range(coarray.corank - 1, -1, -1):
        step = sub.word(index)[0] - coarray.lower[index]
        if step < 0 or (index < coarray.corank - 1 and step >= coarray.extents[index]):
            return 0
        steps = steps * coarray.extents[index] + step
    return steps + 1


def image_index(
    coarray_handle: Handle,
    sub: Array,
    team: TeamValue,
    team_number: Pointer[int],
    image_index: Pointer[I32],
    initial_team_index: Pointer[I32],
    stat: Stat,
) -> None:
    index = _index_of(coarray_of(coarray_handle), sub)
    count = teams.sibling_count(team_number[0], where()) if team_number else teams.count(team_of(team))
    if image_index:
        image_index[0] = index if index <= count else 0
    elif reports.is_member(index, count, report(stat, None)):
        if team_number:
            window = teams.sibling_offset(team_number[0], index, where())
        else:
            window = teams.offset(team_of(team), index, where())
        initial_team_index[0] = world.image_at(window) + 1
        tell_failure(window, stat)
