"""Memory for allocatables and temporaries, aligned to a cache line and kept for reuse.

Sizes are rounded up to classes, and the word before a block holds its class.

- Small blocks are cut from slabs. Each thread has free lists, and passes whole batches to a shared store.
- Medium blocks come from `malloc`, and each thread keeps a few megabytes of them.
- Large blocks come from `malloc` too, and all threads share those that are kept. Together with those in use, they
  stay within a quarter more than the program has ever used at once.

Under valgrind, or with `LOOPWRIGHT_MEMORY=system`, each block is the C library's own, so that checkers see it.
"""

from __future__ import annotations

from collections.abc import Callable

from loopwright.frontends.python.native import (
    I32,
    NULL,
    U64,
    Address,
    Pointer,
    Record,
    address_of,
    buffer,
    c_string,
    inline,
    leading_zeros,
    pointer_at,
    thread_local,
)
from loopwright.runtime import libc

LINE = 64
HEADER = 8
SMALL_CLASSES = 16
LARGEST_SMALL = SMALL_CLASSES * LINE - HEADER
BATCH = 64
CLASSES_PER_DOUBLING = 8
MEDIUM_CLASSES = SMALL_CLASSES + 7 * CLASSES_PER_DOUBLING
"""Up to 128 KiB."""
LARGEST = 1 << 47
CLASSES = SMALL_CLASSES + 38 * CLASSES_PER_DOUBLING
KEPT_BY_A_THREAD = 4 << 20
ALWAYS_KEPT = 32 << 20
PAGE, HUGE_PAGE = 4096, 2 << 20
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
UNDECIDED, POOLED, SYSTEM = range(3)


class Block(Record):
    """A free block."""

    next: Block | None
    next_batch: Block | None
    batch_length: int


class Shelf(Record):
    first: Block | None
    length: int


class ThreadStore(Record):
    shelves: Pointer[Shelf] = buffer(Shelf, MEDIUM_CLASSES + 1)
    medium_bytes: int
    is_registered: bool


class SharedStore(Record):
    lock: libc.Mutex = libc.Mutex()
    first: Pointer[Block | None] = buffer(Block | None, CLASSES + 1)
    """Batches of each small class, and blocks of each large one."""
    used_bytes: int
    peak_bytes: int
    kept_bytes: int
    most_kept_bytes: int
    large_count: int
    thread_key: I32


own = thread_local(ThreadStore())
shared = SharedStore()
mode: int = UNDECIDED
source: Callable[[int], Address] | None = None
sink: Callable[[Address], None] | None = None


def obtain_from(new_source: Callable[[int], Address], new_sink: Callable[[Address], None]) -> None:
    """Replaces `malloc` and `free`, before anything is allocated."""
    global source, sink
    source, sink = new_source, new_sink


def _malloc(size: int) -> Address:
    return libc.malloc(size) if source is None else source(size)


def allocate(size: U64) -> Address:
    if size <= LARGEST_SMALL:
        shelf = own.shelves[_small_class(size)]
        if shelf.first is not None:
            return _take(shelf)
    return allocate_slowly(size)


def release(block: Address) -> None:
    if mode != POOLED or not block:
        libc.free(block)
        return
    size_class = block.cast(int)[-1]
    if size_class <= SMALL_CLASSES and 0 < own.shelves[size_class].length < 2 * BATCH:
        _put(own.shelves[size_class], block)
    else:
        release_slowly(block, size_class)


def allocate_slowly(size: U64) -> Address:
    if not own.is_registered:
        _register_thread()
    if size > LARGEST:
        return NULL
    if mode == SYSTEM:
        block = NULL
        return NULL if libc.posix_memalign(address_of(block), LINE, max(size, 1)) else block
    if size <= LARGEST_SMALL:
        return _refill(_small_class(size))
    size_class = _class_of(size)
    if size_class > MEDIUM_CLASSES:
        return _allocate_large(size_class)
    if own.shelves[size_class].first is None:
        return _obtain(size_class, LINE, 0)
    own.medium_bytes -= _size_of(size_class)
    return _take(own.shelves[size_class])


def release_slowly(block: Address, size_class: int) -> None:
    if not own.is_registered:
        _register_thread()
    if size_class > MEDIUM_CLASSES:
        _release_large(block, size_class)
    elif size_class <= SMALL_CLASSES:
        if own.shelves[size_class].length:
            _share_batch(size_class, BATCH)
        _put(own.shelves[size_class], block)
    elif own.medium_bytes < KEPT_BY_A_THREAD:
        own.medium_bytes += _size_of(size_class)
        _put(own.shelves[size_class], block)
    else:
        _give_back(block)


@inline
def _small_class(size: U64) -> int:
    return (size + HEADER + LINE - 1) // LINE


def _class_of(size: int) -> int:
    last = max(size - 1, SMALL_CLASSES * LINE)
    doublings = leading_zeros(SMALL_CLASSES * LINE) - leading_zeros(last)
    return SMALL_CLASSES + 1 + CLASSES_PER_DOUBLING * (doublings - 1) + (last >> (doublings + 7))


def _size_of(size_class: int) -> int:
    steps = size_class - SMALL_CLASSES
    return (CLASSES_PER_DOUBLING + steps % CLASSES_PER_DOUBLING) << (steps // CLASSES_PER_DOUBLING + 7)


@inline
def _take(shelf: Shelf) -> Address:
    block: Address = address_of(shelf.first)
    shelf.first = block.cast(Block)[0].next
    shelf.length -= 1
    return block


@inline
def _put(shelf: Shelf, address: Address) -> None:
    block = address.cast(Block)[0]
    block.next, shelf.first = shelf.first, block
    shelf.length += 1


def _aligned(address: Address, alignment: int) -> Address:
    return address + -int(address) % alignment


def _register_thread() -> None:
    global mode
    with shared.lock:
        if mode == UNDECIDED:
            choice, preloaded = libc.getenv("LOOPWRIGHT_MEMORY"), libc.getenv("LD_PRELOAD")
            is_checked = bool(preloaded and libc.strstr(c_string(preloaded), "vgpreload"))
            is_checked = c_string(choice).encode() == b"system" if choice else is_checked
            mode = SYSTEM if is_checked and source is None else POOLED
            shared.most_kept_bytes = libc.sysconf(libc.SC_PHYS_PAGES) * libc.sysconf(libc.SC_PAGESIZE) // 8
            libc.pthread_key_create(address_of(shared.thread_key), _retire_thread)
    own.is_registered = True
    libc.pthread_setspecific(shared.thread_key, pointer_at(1))


def _retire_thread(_: Address) -> None:
    for size_class in range(1, MEDIUM_CLASSES + 1):
        shelf = own.shelves[size_class]
        while shelf.length:
            if size_class <= SMALL_CLASSES:
                _share_batch(size_class, min(shelf.length, BATCH))
            else:
                _give_back(_take(shelf))
    own.medium_bytes, own.is_registered = 0, False


def _refill(size_class: int) -> Address:
    """Gives one small block, and puts more on the thread's empty shelf."""
    shelf = own.shelves[size_class]
    with shared.lock:
        if (batch := shared.first[size_class]) is not None:
            shared.first[size_class] = batch.next_batch
            shelf.first, shelf.length = batch, batch.batch_length
            return _take(shelf)
    stride = size_class * LINE
    slab = _malloc(BATCH * stride + LINE)
    if not slab:
        return NULL
    first = _aligned(slab + HEADER, LINE)
    for index in range(BATCH - 1, -1, -1):
        (first + index * stride).cast(int)[-1] = size_class
        _put(shelf, first + index * stride)
    return _take(shelf)


def _share_batch(size_class: int, length: int) -> None:
    shelf = own.shelves[size_class]
    first = last = _take(shelf).cast(Block)[0]
    for _ in range(length - 1):
        last = _take(shelf).cast(Block)[0]
    last.next, first.batch_length = None, length
    with shared.lock:
        first.next_batch, shared.first[size_class] = shared.first[size_class], first


def _obtain(size_class: int, alignment: int, offset: int) -> Address:
    """A new block, `offset` bytes after a multiple of `alignment`. Two words before it is what `malloc` gave."""
    whole = _malloc(_size_of(size_class) + alignment + offset)
    if not whole:
        return NULL
    block = _aligned(whole + 2 * HEADER, alignment) + offset
    if alignment == HUGE_PAGE:
        # Before the header is written, which would bring in a small page.
        libc.madvise(block - offset, offset + _size_of(size_class), libc.MADV_HUGEPAGE)
    block.cast(int)[-1], block.cast(Address)[-2] = size_class, whole
    return block


def _give_back(block: Address) -> None:
    (sink or libc.free)(block.cast(Address)[-2])


def _allocate_large(size_class: int) -> Address:
    size = _size_of(size_class)
    with shared.lock:
        if (kept := shared.first[size_class]) is not None:
            shared.first[size_class] = kept.next
            shared.kept_bytes -= size
            block: Address = address_of(kept)
        else:
            used = shared.used_bytes + size
            _trim(max(shared.peak_bytes, used) * 5 // 4 + ALWAYS_KEPT - used)
            if not (block := _obtain_large(size_class)):
                _trim(0)
                block = _obtain_large(size_class)
        if block:
            shared.used_bytes += size
            shared.peak_bytes = max(shared.peak_bytes, shared.used_bytes)
        return block


def _obtain_large(size_class: int) -> Address:
    # Arrays that a loop walks together would otherwise begin in the same sets of every cache.
    shared.large_count += 1
    lines = shared.large_count * 5
    if _size_of(size_class) < HUGE_PAGE:
        return _obtain(size_class, PAGE, lines * LINE % PAGE)
    # Streams from memory are quickest when they cross into new pages at about the same time.
    return _obtain(size_class, HUGE_PAGE, shared.large_count % 16 * PAGE + (lines % 8 + 1) * LINE)


def _release_large(address: Address, size_class: int) -> None:
    size = _size_of(size_class)
    with shared.lock:
        shared.used_bytes -= size
        if shared.kept_bytes + size <= shared.most_kept_bytes:
            block = address.cast(Block)[0]
            block.next, shared.first[size_class] = shared.first[size_class], block
            shared.kept_bytes += size
            return
    _give_back(address)


def _trim(most_bytes: int) -> None:
    size_class = CLASSES
    while shared.kept_bytes > most_bytes:
        if (block := shared.first[size_class]) is None:
            size_class -= 1
        else:
            shared.first[size_class] = block.next
            shared.kept_bytes -= _size_of(size_class)
            _give_back(address_of(block))


def keep_freed() -> None:
    """For C that calls `malloc` itself, and would otherwise fault its arrays' pages in again at each time step."""
    if not (
        libc.getenv("MALLOC_TRIM_THRESHOLD_") or libc.getenv("MALLOC_MMAP_THRESHOLD_") or libc.getenv("GLIBC_TUNABLES")
    ):
        libc.mallopt(M_MMAP_THRESHOLD, ALWAYS_KEPT)
        libc.mallopt(M_TRIM_THRESHOLD, 8 * ALWAYS_KEPT)
