"""Across nodes, stands in for the memory of the other images, so that compiled code still loads and stores.

Their pages start inaccessible. A fault fetches a run of pages and keeps a twin of it. Before an image communicates in
any other way, it sends back the bytes that differ from their twins and forgets all it has fetched. Fortran orders
accesses by different images only through such communication, so a conforming program cannot tell.
"""

from __future__ import annotations

from loopwright.frontends.python.native import I32, NULL, U8, Address, Pointer, Record, buffer
from loopwright.runtime import libc
from loopwright.runtime.images import linux, mapping, network, world
from loopwright.runtime.images.linux import PAGE

LONGEST_RUN = 1 << 18
MOST_RUNS = 8192
"""Each may split a mapping, of which a process has a limited number."""
MOST_PIECES = 4096
KEPT_BYTES = 16 << 20


class Run(Record):
    start: Address
    position: int
    size: int


runs = buffer(Run, MOST_RUNS)
run_count: int = 0
fetched_bytes: int = 0
copies: Pointer[U8] = NULL
"""The memory behind the inaccessible pages, by position."""
twins: Pointer[U8] = NULL
is_fetched: Pointer[U8] = NULL
"""For each page. One may be seen at several addresses, of which each faults."""
piece_offsets = buffer(int, MOST_PIECES)
piece_lengths = buffer(I32, MOST_PIECES)


def guard() -> None:
    global copies, twins, is_fetched
    size = world.count * world.stride
    copies, twins, is_fetched = mapping.view_of_file(), _sparse(size), _sparse(size // PAGE)
    for image in range(world.count):
        if image != world.me:
            linux.mprotect(mapping.slice_of(image), world.stride, linux.PROT_NONE)
            linux.mprotect(mapping.slice_of(image) + size, world.stride, linux.PROT_NONE)
            linux.mprotect(mapping.static.start + world.offset_of(image), mapping.static.size, linux.PROT_NONE)
    action = linux.Action()
    action.handler, action.flags = _fault, linux.SA_SIGINFO
    linux.sigaction(linux.SIGSEGV, action, None)


def _sparse(size: int) -> Address:
    block = linux.mmap(NULL, size, linux.READ_AND_WRITE, linux.UNRESERVED, -1, 0)
    libc.madvise(world.vital(NULL if int(block) == -1 else block), size, linux.MADV_DONTDUMP)
    return block


def _fault(signal: I32, facts: linux.Fault) -> None:
    page, error = facts.address - int(facts.address) % PAGE, libc.errno()
    position, room = mapping.position_of(page)
    if position < 0 or position // world.stride == world.me:
        # The access is tried again, and ends the program.
        linux.signal(signal, None)
        return
    with network.lock:
        if run_count == MOST_RUNS:
            send_back()
        _fetch(page, position, room)
    libc.set_errno(error)


def _fetch(page: Address, position: int, room: int) -> None:
    """Faults that follow each other through memory fetch more and more."""
    global run_count, fetched_bytes
    last, size = runs[max(run_count - 1, 0)], PAGE
    if not is_fetched[position // PAGE]:
        wanted = min(4 * last.size, LONGEST_RUN, room) if run_count and last.start + last.size == page else PAGE
        while size < wanted and not is_fetched[(position + size) // PAGE]:
            size += PAGE
        network.get(copies + position, position, size)
        libc.memcpy(twins + position, copies + position, size)
        libc.memset(is_fetched + position // PAGE, 1, size // PAGE)
    run = runs[run_count]
    run.start, run.position, run.size = page, position, size
    run_count += 1
    fetched_bytes += size
    if linux.mprotect(page, size, linux.READ_AND_WRITE):
        world.give_up("cannot map another image's memory")


def send_back() -> None:
    global run_count, fetched_bytes
    # First, so that no thread stores what would be missed.
    for index in range(run_count):
        linux.mprotect(runs[index].start, runs[index].size, linux.PROT_NONE)
    for index in range(run_count):
        position, size = runs[index].position, runs[index].size
        if is_fetched[position // PAGE]:
            _send_changes(position, size)
            libc.memset(is_fetched + position // PAGE, 0, size // PAGE)
        if fetched_bytes > KEPT_BYTES:
            libc.madvise(copies + position, size, linux.MADV_REMOVE)
            libc.madvise(twins + position, size, linux.MADV_DONTNEED)
    run_count = fetched_bytes = 0


def _send_changes(position: int, size: int) -> None:
    """Not a byte more, since others may be storing to the rest."""
    now, before = copies + position, twins + position
    offset, count = 0, 0
    while offset < size:
        if offset % 8 == 0 and (now + offset).cast(int)[0] == (before + offset).cast(int)[0]:
            offset += 8
            continue
        start = offset
        while offset < size and now[offset] != before[offset]:
            offset += 1
        if offset > start:
            piece_offsets[count], piece_lengths[count] = start, offset - start
            count += 1
        else:
            offset += 1
        if count == MOST_PIECES:
            network.put(now, position, piece_offsets, piece_lengths, count)
            count = 0
    if count:
        network.put(now, position, piece_offsets, piece_lengths, count)
