"""Puts each image's memory where the others on its node can load and store it.

One file in memory has a slice for each image: its static data, its stack, its coarrays and its other allocations.
The file is mapped twice in a row before the images fork, so an address in it means the same to all, and adding a
multiple of the stride leads from one's own slice to any other. Each image then maps its own static data and stack from
its slice, and the static data of the others at those same multiples of the stride from its own.

Spread images have a file for each node, and each maps it so that its own slice is at `ARENA`. So a coarray has the
same address on all of them.
"""

from __future__ import annotations

from loopwright.frontends.python.native import (
    NULL,
    U8,
    U64,
    Address,
    Record,
    address_of,
    buffer,
    external_variable,
    inline,
    pointer_at,
    size_of,
)
from loopwright.runtime import libc, memory
from loopwright.runtime.images import linux, reports, world
from loopwright.runtime.images.extents import Extents
from loopwright.runtime.images.linux import PAGE
from loopwright.runtime.images.world import ALIGNMENT

ADDRESS_SPACE = 1 << 43
"""For all slices. Only the pages that are touched take memory."""
ARENA = 1 << 45
"""Far from where Linux puts a program, and from the views of its static data."""
FILE_NAME = "loopwright-images"
NO_FILE = -1
GRAIN = 1 << 22
"""The heaps begin at multiples of this."""
SMALLEST_STRIDE = 16 * GRAIN
SHARED = linux.MAP_SHARED | linux.MAP_NORESERVE
HELPER_STACK = 1 << 16
PAGES_AT_ONCE = 4096
HUGE_SHARE, MOST_HUGE = 16, 1 << 29
"""Huge pages take memory whether they are used or not. So the heaps of one kind have them for only this fraction of the
machine's memory, and each for only these bytes."""


class Range(Record):
    start: Address
    size: int

    @inline
    def holds(self, address: Address) -> bool:
        return U64(int(address) - int(self.start)) < self.size


file: int = NO_FILE
own_slice: int = 0
arena = Range()
own = Range()
static = Range()
stack = Range()
stack_in_use: Address = NULL
coarrays = Extents()
others = Extents()
others_lock = libc.Mutex()


def _page_of(address: Address) -> Address:
    return address - int(address) % PAGE


def _map(start: Address, size: int, offset: int) -> bool:
    """Part of the file, over whatever was there."""
    if file == NO_FILE:
        return linux.mremap(arena.start + offset, 0, size, linux.MREMAP_MAYMOVE | linux.MREMAP_FIXED, start) == start
    return linux.mmap(start, size, linux.READ_AND_WRITE, SHARED | linux.MAP_FIXED, file, offset) == start


def _reserve(start: Address, size: int) -> Address:
    """Null if there is no room there, or without a start, anywhere."""
    flags = linux.UNRESERVED | (linux.MAP_FIXED_NOREPLACE if start else 0)
    found = linux.mmap(start or pointer_at(ARENA), size, linux.PROT_NONE, flags, -1, 0)
    return NULL if int(found) == -1 else found


def _limit(resource: int) -> U64:
    limits = buffer(int, 2)
    linux.getrlimit(resource, limits)
    return U64(limits[0])


def new_file(size: int) -> int:
    """There is none under a limit on the size of files. Then only images that have the same parent can share memory."""
    if _limit(linux.RLIMIT_FSIZE) < size:
        return NO_FILE
    made = linux.memfd_create(FILE_NAME, linux.MFD_CLOEXEC)
    if made < 0 or linux.fchmod(made, 0o600) or libc.ftruncate(made, size):
        reports.give_up("cannot make shared memory")
    return made


def largest_stride(slices: int) -> int:
    static.start = _page_of(external_variable("__data_start", U8))
    static.size = int(_page_of(external_variable("_end", U8) + (PAGE - 1))) - int(static.start)
    coarrays.largest = others.largest = libc.sysconf(libc.SC_PHYS_PAGES) * PAGE
    stride = ADDRESS_SPACE
    while stride > min(ADDRESS_SPACE // slices, 8 * coarrays.largest):
        stride //= 2
    # A limit on address space leaves less.
    while stride >= max(SMALLEST_STRIDE, 4 * static.size):
        if trial := _reserve(NULL, 2 * slices * stride):
            linux.munmap(trial, 2 * slices * stride)
            return stride
        stride //= 2
    libc.set_errno(libc.ENOMEM)
    reports.give_up("too little address space")
    return 0


def create(slices_file: int, slices: int, start: Address) -> None:
    """Once `world.stride` is chosen. Images that do not have the same parent must say where the arena starts."""
    global file
    file, size = slices_file, slices * world.stride
    arena.start, arena.size = _reserve(start, 2 * size), 2 * size
    flags = SHARED | linux.MAP_FIXED | (linux.MAP_ANONYMOUS if file == NO_FILE else 0)
    is_mapped = bool(arena.start) and linux.mmap(arena.start, size, linux.READ_AND_WRITE, flags, file, 0) == arena.start
    if not is_mapped or not _map(arena.start + size, size, 0):
        reports.give_up("cannot map shared memory")
    libc.madvise(arena.start, arena.size, linux.MADV_DONTDUMP)
    stack.size = int(min(_limit(linux.RLIMIT_STACK), world.stride // 16)) // PAGE * PAGE
    stack.start = _page_of(external_variable("__libc_stack_end", Address)[0]) + (PAGE - stack.size)


def slice_at(position: int) -> Address:
    return arena.start + position * world.stride


def share(position: int, images_on_node: int) -> None:
    """In each image, before it has threads."""
    global own_slice
    own_slice, own.start, own.size = position, slice_at(position), world.stride
    _share_static_data()
    _share_stack()
    if file != NO_FILE:
        libc.close(file)
    start, half = int(own.start), world.stride // 2
    first = start + static.size + stack.size
    huge_size = min(coarrays.largest // HUGE_SHARE // images_on_node, MOST_HUGE)
    coarrays.begin(first + -first % GRAIN, start + half, huge_size)
    others.begin(start + half, start + world.stride, huge_size)
    memory.obtain_from(_obtain, _give_back)


def _share_static_data() -> None:
    residence, initialised = buffer(U8, PAGES_AT_ONCE), external_variable("_edata", U8)
    for first in range(0, static.size, PAGES_AT_ONCE * PAGE):
        size = min(static.size - first, PAGES_AT_ONCE * PAGE)
        is_unknown = linux.mincore(static.start + first, size, residence) != 0
        for offset in range(first, first + size, PAGE):
            # Zeroed data that nothing has touched need not be copied.
            if is_unknown or static.start + offset < initialised or residence[(offset - first) // PAGE] & 1:
                libc.memcpy(own.start + offset, static.start + offset, PAGE)
    if not _map(static.start, static.size, own_slice * world.stride):
        reports.give_up("cannot map static data")
    if world.network is None:
        _view_static_data(0, world.me)
        _view_static_data(world.me + 1, world.count)


def _view_static_data(first: int, end: int) -> None:
    """Of some other images: in one mapping, unless address space is limited or C's heap lies between."""
    if first == end:
        return
    view, size = static.start + world.window_of(first), (end - first - 1) * world.stride + static.size
    is_affordable = size == static.size or _limit(linux.RLIMIT_AS) > 4 * ADDRESS_SPACE
    if is_affordable and _reserve(view, size) and _map(view, size, first * world.stride):
        libc.madvise(view, size, linux.MADV_DONTDUMP)
    elif end - first == 1:
        reports.give_up("cannot map the static data of the other images")
    else:
        _view_static_data(first, (first + end) // 2)
        _view_static_data((first + end) // 2, end)


def _share_stack() -> None:
    """From another stack, so that nothing changes between the copy and the mapping."""
    global stack_in_use
    contexts = reports.vital(libc.calloc(1, 2 * size_of(linux.Context) + HELPER_STACK)).cast(linux.Context)
    main, helper = contexts[0], contexts[1]
    linux.getcontext(helper)
    helper.link, helper.stack, helper.stack_size = main, contexts + 2, HELPER_STACK
    stack_in_use = _page_of(address_of(contexts)) - 2 * PAGE
    linux.makecontext(helper, _move_stack, 0)
    linux.swapcontext(main, helper)
    libc.free(contexts)


def _move_stack() -> None:
    unused = int(stack_in_use) - int(stack.start)
    libc.memcpy(own.start + static.size + unused, stack_in_use, stack.size - unused)
    if not _map(stack.start, stack.size, own_slice * world.stride + static.size):
        reports.give_up("cannot map the stack")
    if _has_code_on_the_stack():
        linux.mprotect(stack.start, stack.size, linux.READ_AND_WRITE | linux.PROT_EXEC)


def _has_code_on_the_stack() -> bool:
    """As gfortran makes for an internal procedure that is passed as an argument."""
    segments = pointer_at(linux.getauxval(linux.AT_PHDR)).cast(linux.Segment)
    for index in range(linux.getauxval(linux.AT_PHNUM)):
        if segments[index].kind == linux.PT_GNU_STACK:
            return segments[index].flags & linux.PF_X != 0
    return False


def shared_address(image: int, address: Address) -> Address:
    """Where every image sees what this one has at an address. Null if it is private, as what C allocates is."""
    return address if arena.holds(address) or not arena.size else in_slice(image, address)


def in_slice(position: int, address: Address) -> Address:
    """For an address in the static data or the stack of the slice's image. Null for any other."""
    if static.holds(address):
        return slice_at(position) + (int(address) - int(static.start))
    its_stack = (slice_at(position) + (int(address_of(stack)) - int(static.start))).cast(Range)[0]
    if its_stack.holds(address):
        return slice_at(position) + (static.size + int(address) - int(its_stack.start))
    return NULL


def _obtain(size: int) -> Address:
    with others_lock:
        block = others.take(size + ALIGNMENT)
    if not block:
        return NULL
    block.cast(int)[0] = size + ALIGNMENT
    return block + ALIGNMENT


def _give_back(block: Address) -> None:
    with others_lock:
        others.release(block - ALIGNMENT, (block - ALIGNMENT).cast(int)[0])
