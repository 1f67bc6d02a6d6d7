"""One-sided access, through one dynamic window that is open to all for the whole run.

An image attaches its static data, and its heaps and its stack as far as it has used them. So a network that pins memory
pins only that. A region of a heap or the stack ends at a multiple of `GRAIN`, which no transfer may cross.
Callers hold the library's lock. Addresses are as their image has them.
"""

from __future__ import annotations

from loopwright.frontends.python.native import (
    I32,
    NULL,
    U8,
    Address,
    Record,
    address_of,
    atomic_fence,
    buffer,
    inline,
    pointer_at,
)
from loopwright.runtime import libc
from loopwright.runtime.images import mapping, reports, world
from loopwright.runtime.images.atomics import Operation
from loopwright.runtime.images.mapping import GRAIN
from loopwright.runtime.images.mpi import library

MOST_REGIONS = 128
MOST_PUTS = 32
STAGE_BYTES = 1 << 20
LARGEST_STAGED = 1 << 16
"""A put of up to this is copied, which spares the wait until its source is free."""


class Put(Record):
    image: int
    start: int
    end: int


class Attached(Record):
    start: int
    end: int

    @inline
    def cover(self, reach: int, limit: int) -> None:
        if reach > self.end:
            self.grow(reach, limit)

    def grow(self, reach: int, limit: int) -> None:
        """At least to twice its size, since a window may have only some dozens of regions."""
        end = max(reach, 2 * self.end - self.start)
        end = min(end + -end % GRAIN, limit)
        _attach(self.end, end)
        self.end = end


window: int = 0
regions = buffer(int, MOST_REGIONS)
region_count: int = 0
coarrays = Attached()
others = Attached()
stack = Attached()
puts = buffer(Put, MOST_PUTS)
"""Those that may not have arrived."""
put_count: int = 0
stage: Address = NULL
staged: int = 0


def open() -> None:
    global stage
    library.MPI_Comm_set_errhandler(library.everyone, library.errors_return)
    if library.MPI_Win_create_dynamic(library.no_info, library.everyone, address_of(window)):
        library.refuse("this MPI offers no one-sided access here; over TCP, Open MPI 4 needs `--mca osc pt2pt`")
    library.MPI_Comm_set_errhandler(library.everyone, library.errors_are_fatal)
    library.MPI_Win_lock_all(library.no_check, window)
    stage = reports.vital(libc.malloc(STAGE_BYTES))
    _attach(int(mapping.static.start), int(mapping.static.start) + mapping.static.size)
    coarrays.start = coarrays.end = mapping.coarrays.reach
    others.start = others.end = int(mapping.own.start) + world.stride // 2
    stack.start = stack.end = int(mapping.stack.start) + mapping.stack.size
    mapping.coarrays.keeps_pages = mapping.others.keeps_pages = True


def close() -> None:
    library.MPI_Win_unlock_all(window)
    for index in range(region_count):
        library.MPI_Win_detach(window, pointer_at(regions[index]))
    library.MPI_Win_free(address_of(window))


def _attach(start: int, end: int) -> None:
    global region_count
    library.MPI_Win_attach(window, pointer_at(start), end - start)
    regions[region_count] = start
    region_count += 1


def attach_new_memory() -> None:
    coarrays.cover(mapping.coarrays.reach, others.start)
    others.cover(mapping.others.reach, int(mapping.own.start) + world.stride)
    frame = buffer(U8, 1)
    if int(frame) < stack.start and mapping.stack.holds(frame):
        start = min(int(frame), 2 * stack.start - stack.end)
        start = max(start - start % GRAIN, int(mapping.stack.start))
        _attach(start, stack.start)
        stack.start = start


def _let_it_answer(image: int) -> None:
    """With more images than cores. Once a later request is answered, a flush does not spin for long."""
    if not world.spins and image != world.me:
        request, answer, anywhere = 0, buffer(U8, 1), int(mapping.static.start)
        library.MPI_Rget(answer, 1, library.byte, image, anywhere, 1, library.byte, window, address_of(request))
        library.wait(address_of(request))


def await_local(image: int) -> None:
    """Until gets from the image have their data, and puts to it have read theirs."""
    _let_it_answer(image)
    library.MPI_Win_flush_local(image, window)


def complete_puts() -> None:
    global put_count, staged
    if not put_count:
        return
    is_for_one = True
    for index in range(put_count):
        is_for_one &= puts[index].image == puts[0].image
        if not index or puts[index].image != puts[index - 1].image:
            _let_it_answer(puts[index].image)
    if is_for_one:
        library.MPI_Win_flush(puts[0].image, window)
    else:
        library.MPI_Win_flush_all(window)
    put_count = staged = 0


def _follow_puts(image: int, start: int, end: int) -> None:
    """MPI does not order transfers, even to the same place."""
    for index in range(put_count):
        if puts[index].image == image and puts[index].start < end and start < puts[index].end:
            complete_puts()
            return


def get(local: Address, size: int, image: int, start: int, end: int, layout: int) -> None:
    """From the bytes between `start` and `end` that the layout selects, or from all without one. See `await_local`."""
    _follow_puts(image, start, end)
    library.MPI_Get(local, size, library.byte, image, start, 1 if layout else size, layout or library.byte, window)


def put(local: Address, size: int, image: int, start: int, end: int, layout: int) -> None:
    global put_count, staged
    _follow_puts(image, start, end)
    if put_count == MOST_PUTS or staged + LARGEST_STAGED > STAGE_BYTES:
        complete_puts()
    if size <= LARGEST_STAGED:
        libc.memcpy(stage + staged, local, size)
        local, staged = stage + staged, staged + size
    puts[put_count].image, puts[put_count].start, puts[put_count].end = image, start, end
    put_count += 1
    library.MPI_Put(local, size, library.byte, image, start, 1 if layout else size, layout or library.byte, window)
    if size > LARGEST_STAGED:
        complete_puts()


def apply(operation: int, image: int, at: int, size: int, value: int, compare: int) -> int:
    """On this image's own memory too, since MPI's atomic operations need not be atomic against the processor's."""
    kind, old = library.int32 if size == 4 else library.int64, 0
    atomic_fence()
    if operation == Operation.CAS:
        library.MPI_Compare_and_swap(address_of(value), address_of(compare), address_of(old), kind, image, at, window)
    else:
        operator = library.operators[operation]
        library.MPI_Fetch_and_op(address_of(value), address_of(old), kind, image, at, operator, window)
    await_local(image)
    atomic_fence()
    return I32(old) if size == 4 else old
