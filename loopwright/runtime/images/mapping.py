"""Puts each image's memory where the others can load and store it.

One file in memory has a slice for each image: its static data, its stack, its coarrays and its other allocations.
The file is mapped twice in a row before the images fork, so an address in it means the same to all, and adding a
multiple of the stride leads from one's own slice to any other. Each image then maps its own static data and stack from
its slice, and the static data of the others at those same multiples of the stride from its own.

Across nodes each image has such a file to itself, in which `pages` keeps copies of parts of the other slices.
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
    pointer_at,
    size_of,
)
from loopwright.runtime import libc, memory
from loopwright.runtime.images import linux, world
from loopwright.runtime.images.extents import Extents
from loopwright.runtime.images.linux import PAGE
from loopwright.runtime.images.world import ALIGNMENT

ADDRESS_SPACE = 1 << 43
"""For all slices. Only the pages that are touched take memory."""
ARENA = 1 << 45
"""Far from where Linux puts a program, and from the views of its static data."""
FILE_NAME = "loopwright-images"
SMALLEST_STRIDE = 1 << 24
HELPER_STACK = 1 << 16
PAGES_AT_ONCE = 4096


class Range(Record):
    start: Address
    size: int

    def holds(self, address: Address) -> bool:
        return U64(int(address) - int(self.start)) < self.size


file: int = -1
arena = Range()
static = Range()
stack = Range()
stack_in_use: Address = NULL
coarrays = Extents()
others = Extents()
others_lock = libc.Mutex()


def _page_of(address: Address) -> Address:
    return address - int(address) % PAGE


def _map(start: Address, size: int, flags: int, offset: int) -> bool:
    return (
        linux.mmap(start, size, linux.READ_AND_WRITE, linux.MAP_SHARED | linux.MAP_NORESERVE | flags, file, offset)
        == start
    )


def new_file() -> int:
    return linux.memfd_create(FILE_NAME, linux.MFD_CLOEXEC)


def create(slices: int, is_same_everywhere: bool) -> None:
    """Images that do not share a parent need the same layout, whatever their machines."""
    global file
    static.start = _page_of(external_variable("__data_start", U8))
    static.size = int(_page_of(external_variable("_end", U8) + (PAGE - 1))) - int(static.start)
    coarrays.largest = others.largest = libc.sysconf(libc.SC_PHYS_PAGES) * PAGE
    world.stride = ADDRESS_SPACE
    useful = ADDRESS_SPACE if is_same_everywhere else 8 * coarrays.largest
    while world.stride > min(ADDRESS_SPACE // world.count, useful):
        world.stride //= 2
    # A limit on address space leaves less.
    while not _reserve(is_same_everywhere):
        world.stride //= 2
        if is_same_everywhere or world.stride < max(SMALLEST_STRIDE, 4 * static.size):
            world.give_up("too little address space")
    size, file = arena.size // 2, slices
    is_mapped = not libc.ftruncate(file, size) and _map(arena.start, size, linux.MAP_FIXED, 0)
    if not is_mapped or not _map(arena.start + size, size, linux.MAP_FIXED, 0):
        world.give_up("cannot map shared memory")
    libc.madvise(arena.start, arena.size, linux.MADV_DONTDUMP)
    limits = buffer(int, 2)
    linux.getrlimit(linux.RLIMIT_STACK, limits)
    stack.size = int(min(U64(limits[0]), world.stride // 16)) // PAGE * PAGE
    stack.start = _page_of(external_variable("__libc_stack_end", Address)[0]) + (PAGE - stack.size)


def _reserve(is_fixed: bool) -> bool:
    arena.size, flags = 2 * world.count * world.stride, linux.MAP_FIXED_NOREPLACE if is_fixed else 0
    arena.start = linux.mmap(pointer_at(ARENA), arena.size, linux.PROT_NONE, linux.UNRESERVED | flags, -1, 0)
    return int(arena.start) != -1


def view_of_file() -> Address:
    view = linux.mmap(NULL, arena.size // 2, linux.READ_AND_WRITE, linux.MAP_SHARED | linux.MAP_NORESERVE, file, 0)
    libc.madvise(world.vital(NULL if int(view) == -1 else view), arena.size // 2, linux.MADV_DONTDUMP)
    return view


def slice_of(image: int) -> Address:
    return arena.start + image * world.stride


def share() -> None:
    """In each image, before it has threads."""
    _share_static_data()
    _share_stack()
    own, half = int(slice_of(world.me)), world.stride // 2
    coarrays.add(own + static.size + stack.size, own + half)
    others.add(own + half, own + world.stride)
    memory.obtain_from(_obtain, _give_back)


def _share_static_data() -> None:
    residence, initialised = buffer(U8, PAGES_AT_ONCE), external_variable("_edata", U8)
    for first in range(0, static.size, PAGES_AT_ONCE * PAGE):
        size = min(static.size - first, PAGES_AT_ONCE * PAGE)
        is_unknown = linux.mincore(static.start + first, size, residence) != 0
        for offset in range(first, first + size, PAGE):
            # Zeroed data that nothing has touched need not be copied.
            if is_unknown or static.start + offset < initialised or residence[(offset - first) // PAGE] & 1:
                libc.memcpy(slice_of(world.me) + offset, static.start + offset, PAGE)
    for image in range(world.count):
        flags = linux.MAP_FIXED if image == world.me else linux.MAP_FIXED_NOREPLACE
        if not _map(static.start + world.offset_of(image), static.size, flags, image * world.stride):
            world.give_up("cannot map static data")


def _share_stack() -> None:
    """From another stack, so that nothing changes between the copy and the mapping."""
    global stack_in_use
    contexts = world.vital(libc.calloc(1, 2 * size_of(linux.Context) + HELPER_STACK)).cast(linux.Context)
    own, helper = contexts[0], contexts[1]
    linux.getcontext(helper)
    helper.link, helper.stack, helper.stack_size = own, contexts + 2, HELPER_STACK
    stack_in_use = _page_of(address_of(contexts)) - 2 * PAGE
    linux.makecontext(helper, _move_stack, 0)
    linux.swapcontext(own, helper)
    libc.free(contexts)


def _move_stack() -> None:
    unused = int(stack_in_use) - int(stack.start)
    libc.memcpy(slice_of(world.me) + static.size + unused, stack_in_use, stack.size - unused)
    if not _map(stack.start, stack.size, linux.MAP_FIXED, world.me * world.stride + static.size):
        world.give_up("cannot map the stack")


def shared_address(image: int, address: Address) -> Address:
    """Where every image sees what this one has at an address. Null if it is private, as what C allocates is."""
    if arena.holds(address) or world.count == 1:
        return address
    if static.holds(address):
        return slice_of(image) + (int(address) - int(static.start))
    above_stack_start = int(address) - (world.images[image].stack_start or int(stack.start))
    return slice_of(image) + (static.size + above_stack_start) if 0 <= above_stack_start < stack.size else NULL


def position_of(address: Address) -> tuple[int, int]:
    """The offset in the file of what is mapped at an address, or -1; and how much of that mapping follows."""
    if shared := shared_address(world.me, address):
        position = (int(shared) - int(arena.start)) % (arena.size // 2)
        return position, world.stride - position % world.stride
    distance = int(address) - int(static.start)
    within = distance % world.stride
    if not 0 <= distance < arena.size // 2 or within >= static.size:
        return -1, 0
    return world.image_at(distance) * world.stride + within, static.size - within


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
