"""Which host memory has a copy on the device, and which side of each chunk of it is up to date.

Compiled code says what the host is about to touch, and a launch what its kernel touches. A chunk moves only when the
side that needs it is out of date. Each thread has its own table, ordered by address, of mirrors that do not overlap.
"""

from __future__ import annotations

from loopwright.frontends.python.native import (
    U8,
    Address,
    Pointer,
    Record,
    address_of,
    buffer,
    c_string,
    inline,
    pointer_at,
    size_of,
    thread_local,
)
from loopwright.runtime import control, libc
from loopwright.runtime.descriptors import Descriptor
from loopwright.runtime.gpu import cuda, device, twins
from loopwright.runtime.threads import omp_get_level

CHUNK = 32 << 10
BOTH, ONLY_HOST, ONLY_DEVICE = range(3)
"""Where a chunk is up to date. What is undefined is so on both sides."""
STAGING = 4 << 20
SMALLEST_FRESH = 256
MOST_FRESH = 1024
"""A program with more live arrays than this would spend its time on the table."""
WORD = 8


class Mirror(Record):
    start: int
    end: int
    block: Address
    """On the device, once a kernel needs it."""
    twin: Address
    unit: int
    """With a twin: 8, 4 or 1, which divides the start and all elements."""
    states: Pointer[U8]
    only_host: int
    only_device: int
    """How many chunks have that state."""
    name: str
    is_own: bool
    """This thread allocated it, and has not called foreign code since."""
    pinned_by: int
    """The launch that last needed it."""

    @inline
    def size(self) -> int:
        return self.end - self.start

    @inline
    def chunks(self) -> int:
        return (self.size() + CHUNK - 1) // CHUNK

    @inline
    def on_device(self, address: int) -> Address:
        """It is aligned as the host's memory is, up to a complex number's size."""
        return self.block + self.start % (2 * WORD) + (address - self.start)


class Table(Record):
    mirrors: Pointer[Address]
    count: int
    room: int


table = thread_local(Table())


def span_of(array: Descriptor) -> tuple[int, int]:
    """Its lowest address, and one past its highest. They are equal if it is absent or empty."""
    low = int(array.address)
    high = low + array.element_size
    for index in range(array.rank):
        dimension = array.dimensions[index]
        if dimension.extent <= 0:
            return 0, 0
        reach = (dimension.extent - 1) * dimension.stride
        low, high = low + min(reach, 0), high + max(reach, 0)
    return low, high if array.address else low


@inline
def _at(index: int) -> Mirror:
    return table.mirrors[index].cast(Mirror)[0]


def _first_after(address: int) -> int:
    """The index of the first mirror that ends after an address."""
    low, high = 0, table.count
    while low < high:
        middle = (low + high) >> 1
        if _at(middle).end <= address:
            low = middle + 1
        else:
            high = middle
    return low


def allocated(block: Address) -> Address:
    if not block:
        cuda.fail("cannot keep track of the arrays on the GPU", "the host has no memory left", "")
        libc.abort()
    return block


def _insert(index: int, start: int, end: int, state: int) -> Mirror:
    if table.count == table.room:
        table.room = 2 * table.room + 16
        table.mirrors = allocated(libc.realloc(table.mirrors, WORD * table.room))
    libc.memmove(table.mirrors + index + 1, table.mirrors + index, WORD * (table.count - index))
    table.count += 1
    table.mirrors[index] = allocated(libc.calloc(1, size_of(Mirror)))
    mirror = _at(index)
    mirror.start, mirror.end, mirror.name = start, end, ""
    mirror.states = allocated(libc.calloc(mirror.chunks(), 1))
    _mark(mirror, start, end, state)
    return mirror


def _remove(index: int) -> None:
    mirror = _at(index)
    if mirror.block:
        device.release(mirror.block, mirror.size() + 2 * WORD)
    libc.free(mirror.twin)
    libc.free(mirror.states)
    libc.free(address_of(mirror))
    table.count -= 1
    libc.memmove(table.mirrors + index, table.mirrors + index + 1, WORD * (table.count - index))


def _retire(index: int) -> None:
    mirror = _at(index)
    _refresh(mirror, mirror.start, mirror.end, False)
    _remove(index)


def _chunks_of(mirror: Mirror, low: int, high: int) -> tuple[int, int]:
    return max(low - mirror.start, 0) // CHUNK, (min(high, mirror.end) - mirror.start + CHUNK - 1) // CHUNK


def _mark(mirror: Mirror, low: int, high: int, state: int) -> None:
    if state != BOTH and (mirror.only_host if state == ONLY_HOST else mirror.only_device) == mirror.chunks():
        return
    first, end = _chunks_of(mirror, low, high)
    for chunk in range(first, end):
        before = mirror.states[chunk]
        mirror.only_host += int(state == ONLY_HOST) - int(before == ONLY_HOST)
        mirror.only_device += int(state == ONLY_DEVICE) - int(before == ONLY_DEVICE)
        mirror.states[chunk] = state


def _refresh(mirror: Mirror, low: int, high: int, is_for_device: bool) -> None:
    """Brings one side up to date, with one copy for each run of chunks."""
    if not (mirror.only_host if is_for_device else mirror.only_device):
        return
    stale = ONLY_HOST if is_for_device else ONLY_DEVICE
    chunk, last = _chunks_of(mirror, low, high)
    while chunk < last and not control.status:
        first = chunk
        while chunk < last and mirror.states[chunk] == stale:
            chunk += 1
        if first < chunk:
            start, end = mirror.start + first * CHUNK, min(mirror.start + chunk * CHUNK, mirror.end)
            (_upload if is_for_device else _download)(mirror, start, end - start)
            _mark(mirror, start, end, BOTH)
        chunk += 1


def _upload(mirror: Mirror, start: int, size: int) -> None:
    source = pointer_at(start)
    if mirror.twin:
        source = mirror.twin + (start - mirror.start)
        twins.fill(source, pointer_at(start), size)
    device.copy(mirror.on_device(start), source, size, True, mirror.name)


def _download(mirror: Mirror, start: int, size: int) -> None:
    if not mirror.twin:
        device.copy(pointer_at(start), mirror.on_device(start), size, False, mirror.name)
        return
    staging = allocated(libc.malloc(min(size, STAGING)))
    for at in range(start, start + size, STAGING):
        length = min(STAGING, start + size - at)
        device.copy(staging, mirror.on_device(at), length, False, mirror.name)
        if not control.status:
            twins.store_changes(pointer_at(at), mirror.twin + (at - mirror.start), staging, length, mirror.unit)
    libc.free(staging)


# What the host does


def touch_bytes(address: Address, size: int, writes: int) -> None:
    low, high = int(address), int(address) + size
    index = _first_after(low)
    while index < table.count and _at(index).start < high and size > 0:
        _refresh(_at(index), low, high, False)
        if writes:
            _mark(_at(index), low, high, ONLY_HOST)
        index += 1


def touch(array: Descriptor | None, writes: int) -> None:
    if table.count and array is not None:
        low, high = span_of(array)
        touch_bytes(pointer_at(low), high - low, writes)


def free(array: Descriptor | None) -> None:
    if table.count and array is not None:
        low, high = span_of(array)
        index = _first_after(low)
        while low < high and index < table.count and _at(index).start < high:
            (_remove if low <= _at(index).start and _at(index).end <= high else _retire)(index)


def fresh(array: Descriptor | None) -> None:
    if array is not None:
        free(array)
        low, high = span_of(array)
        if high - low >= SMALLEST_FRESH and table.count < MOST_FRESH and not omp_get_level():
            _insert(_first_after(low), low, high, BOTH).is_own = True


def release_all() -> None:
    while table.count:
        _retire(table.count - 1)


# What a launch does


def is_newer_on_device(low: int, high: int) -> bool:
    index = _first_after(low)
    while low < high and index < table.count and _at(index).start < high:
        first, end = _chunks_of(_at(index), low, high)
        if _at(index).only_device and libc.memchr(_at(index).states + first, ONLY_DEVICE, end - first):
            return True
        index += 1
    return False


def cover(low: int, high: int, unit: int, is_loose: bool, is_shared: bool) -> None:
    """Sees to it that one mirror holds these addresses. It needs a twin if they are loose, or shared with others."""
    index = _first_after(low)
    if index < table.count and _at(index).start <= low and high <= _at(index).end:
        mirror = _at(index)
        if mirror.twin or mirror.is_own or not is_shared:
            mirror.unit = min(mirror.unit, unit)
            return
    start, end, has_twin = low, high, is_loose or is_shared
    is_met = is_loose and index < table.count and _at(index).start < high
    grows_down = is_met and low < _at(index).start
    while index < table.count and _at(index).start < high:
        mirror = _at(index)
        start, end = min(start, mirror.start), max(end, mirror.end)
        has_twin, unit = has_twin or bool(mirror.twin), min(unit, mirror.unit) if mirror.twin else unit
        _retire(index)
    # A loop whose kernels reach a little further each time must not move the whole array each time.
    room = (end - start) // (2 * CHUNK) * CHUNK + CHUNK
    if grows_down:
        start = max(start - room, _at(index - 1).end if index else CHUNK)
    elif is_met:
        end = min(end + room, _at(index).start) if index < table.count else end + room
    mirror = _insert(index, start, end, ONLY_HOST)
    if has_twin:
        mirror.twin = allocated(libc.malloc(mirror.size()))
        mirror.unit = 1 if start % unit or end % unit else unit


def holding(address: int) -> Mirror:
    return _at(_first_after(address))


def allocate(size: int, launch: int, name: str) -> Address:
    """Makes room if it must, by sending back the arrays that this launch does not need."""
    block, index = device.allocate(size), 0
    while not block and index < table.count and not control.status:
        if _at(index).block and _at(index).pinned_by != launch:
            _retire(index)
            block = device.allocate(size)
        else:
            index += 1
    if not block and not control.status:
        detail = buffer(U8, control.LONGEST_MESSAGE)
        libc.snprintf(detail, control.LONGEST_MESSAGE, "%s needs %ld bytes", name, size)
        cuda.fail("too little device memory", c_string(detail), "all the arrays of one kernel must fit at once")
    return block


def lend(mirror: Mirror, low: int, high: int, launch: int) -> None:
    """Brings these addresses to the device."""
    if not mirror.block:
        mirror.block = allocate(mirror.size() + 2 * WORD, launch, mirror.name)
    if mirror.block:
        _refresh(mirror, low, high, True)


def note_written(low: int, high: int) -> None:
    _mark(holding(low), low, high, ONLY_DEVICE)
