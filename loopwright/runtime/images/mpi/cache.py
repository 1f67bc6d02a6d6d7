"""Merges small gets and puts into block transfers, until the segment ends.

Fortran orders the accesses of different images only through image control, so a program cannot tell. A *line* mirrors
part of another image's memory. A get that misses fetches a sector of it, and each further miss in the line four times
as much, so dense access costs few round trips and sparse access few bytes. A put fetches nothing, and exactly the bytes
that it stored are sent later, since other images may be storing to the rest. Addresses are far.
"""

from __future__ import annotations

from loopwright.frontends.python.native import (
    NULL,
    U8,
    U64,
    Address,
    Pointer,
    Record,
    address_of,
    atomic_fence,
    atomic_load,
    atomic_store,
    buffer,
    inline,
    pointer_at,
    size_of,
    start_of,
    trailing_zeros,
)
from loopwright.runtime import libc
from loopwright.runtime.images import mapping, reports, world
from loopwright.runtime.images.mpi import exposure, library, pieces
from loopwright.runtime.packing import copy_value

SECTOR = 4096
SECTORS = 64
LINE = SECTORS * SECTOR
LINES = 128
HINT_BITS = 10
SCATTER = 0x9E3779B97F4A7C15
STORED = b"\1" * 8


class Line(Record):
    start: int
    """Zero while it is free."""
    uses: int
    """Changes whenever it is freed, so that a thread can read without the lock."""
    fetched: U64
    dirty: U64
    """These two have a bit for each sector."""
    misses: int
    data: Pointer[U8]
    is_stored: Pointer[U8]


lines = buffer(Line, LINES)
taken: int = 0
"""Since the segment began. The oldest line makes way."""
hints = buffer(U8, 1 << HINT_BITS)
outgoing: Address = NULL


@inline
def _hint(start: int) -> Pointer[U8]:
    return hints + int(U64(start) * SCATTER >> 64 - HINT_BITS)


@inline
def get(local: Address, remote: int, size: int) -> None:
    offset = remote & LINE - 1
    line = lines[_hint(remote - offset)[0]]
    uses = atomic_load(address_of(line.uses), "acquire")
    is_fetched = atomic_load(address_of(line.fetched), "acquire") >> offset // SECTOR & 1
    if line.start == remote - offset and is_fetched and offset % SECTOR + size <= SECTOR:
        copy_value(local, line.data + offset, size)
        atomic_fence("acquire")
        if atomic_load(address_of(line.uses), "monotonic") == uses:
            return
    get_slowly(local, remote, size)


def get_slowly(local: Address, remote: int, size: int) -> None:
    with library.lock:
        while size:
            offset = remote & LINE - 1
            line, length = _line_at(remote - offset), min(size, SECTOR - offset % SECTOR)
            if not line.fetched >> offset // SECTOR & 1:
                _fetch(line, offset // SECTOR)
            libc.memcpy(local, line.data + offset, length)
            local, remote, size = local + length, remote + length, size - length


def put(remote: int, local: Address, size: int) -> None:
    with library.lock:
        while size:
            offset = remote & LINE - 1
            line, length = _line_at(remote - offset), min(size, SECTOR - offset % SECTOR)
            copy_value(line.data + offset, local, length)
            if length <= size_of(int):
                copy_value(line.is_stored + offset, start_of(STORED), length)
            else:
                libc.memset(line.is_stored + offset, 1, length)
            line.dirty |= U64(1) << offset // SECTOR
            local, remote, size = local + length, remote + length, size - length


@inline
def _line_at(start: int) -> Line:
    line = lines[_hint(start)[0]]
    return line if line.start == start else _find(start)


def _find(start: int) -> Line:
    global taken
    index, used = 0, min(taken, LINES)
    while index < used and lines[index].start != start:
        index += 1
    if index == used:
        index = taken % LINES
        taken += 1
        _free(lines[index])
        if not lines[index].data:
            lines[index].data = reports.vital(libc.calloc(2, LINE))
            lines[index].is_stored = lines[index].data + LINE
        atomic_store(address_of(lines[index].start), start, "release")
    _hint(start)[0] = index
    return lines[index]


def _fetch(line: Line, sector: int) -> None:
    image, start = world.owner_of(pointer_at(line.start)), world.at_its_owner(pointer_at(line.start))
    lowest, highest = _exposed_sectors(start, sector)
    span = min(1 << 2 * line.misses, SECTORS)
    first = max(sector - sector % span, lowest)
    end = min(sector - sector % span + span, highest)
    while line.fetched >> first & 1:
        first += 1
    while line.fetched >> end - 1 & 1:
        end -= 1
    _write_back(line)
    exposure.get(
        line.data + first * SECTOR, (end - first) * SECTOR, image, start + first * SECTOR, start + end * SECTOR, 0
    )
    exposure.await_local(image)
    line.misses += span < SECTORS
    atomic_store(address_of(line.fetched), line.fetched | ~U64(0) >> SECTORS - (end - first) << first, "release")


def _exposed_sectors(start: int, sector: int) -> tuple[int, int]:
    """Those around this one that its image must have attached."""
    address = pointer_at(start + sector * SECTOR)
    if mapping.own.holds(address):
        return 0, SECTORS
    if mapping.static.holds(address):
        before = int(mapping.static.start) - start
        return max(before // SECTOR, 0), min((before + mapping.static.size) // SECTOR, SECTORS)
    return sector, sector + 1


def _write_back(line: Line) -> None:
    global outgoing
    if not line.dirty:
        return
    outgoing = outgoing or reports.vital(libc.malloc(LINE))
    start, size = world.at_its_owner(pointer_at(line.start)), 0
    pieces.batch.begin(world.owner_of(pointer_at(line.start)), outgoing, True)
    while line.dirty:
        mark = line.is_stored + trailing_zeros(line.dirty) * SECTOR
        sector_end = mark + SECTOR
        line.dirty &= line.dirty - 1
        while mark := libc.memchr(mark, 1, int(sector_end) - int(mark)):
            run_end = libc.memchr(mark, 0, int(sector_end) - int(mark)) or sector_end
            offset, length = int(mark) - int(line.is_stored), int(run_end) - int(mark)
            libc.memset(mark, 0, length)
            libc.memcpy(outgoing + size, line.data + offset, length)
            pieces.batch.add(start + offset, length)
            mark, size = run_end, size + length
    pieces.batch.finish()


def _free(line: Line) -> None:
    _write_back(line)
    line.start, line.fetched, line.misses = 0, 0, 0
    atomic_store(address_of(line.uses), line.uses + 1, "release")
    atomic_fence("release")


def make_way(start: int, end: int, is_put: bool) -> None:
    """For a transfer that goes past the cache. The caller holds the lock, as for `empty`."""
    for index in range(min(taken, LINES)):
        line = lines[index]
        if U64(line.start) < U64(end) and U64(start) < U64(line.start) + LINE:
            if is_put:
                _free(line)
            else:
                _write_back(line)


def empty() -> None:
    global taken
    for index in range(min(taken, LINES)):
        _free(lines[index])
    taken = 0
