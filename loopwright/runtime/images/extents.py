"""Hands out parts of a range of shared memory. The same requests give the same offsets on every image."""

from __future__ import annotations

from loopwright.frontends.python.native import NULL, Address, Pointer, Record, atomic_load, pointer_at, size_of
from loopwright.runtime import libc
from loopwright.runtime.images import linux, reports
from loopwright.runtime.images.world import ALIGNMENT
from loopwright.runtime.memory import HUGE_PAGE

RETURNED_SIZE = 16 << 20
"""The pages of a block this large go back to the system when it is released."""
LEAST_HUGE = 1 << 18
"""A block this large is worth huge pages."""


class Extent(Record):
    start: int
    end: int


class Extents(Record):
    """The free parts, in order and never adjacent. The first that fits is taken."""

    free: Pointer[Extent]
    count: int
    capacity: int
    largest: int
    reach: int
    """The end of the highest part that was ever taken."""
    keeps_pages: bool
    """A network card may hold on to the old ones."""
    huge_end: int
    """Below this, pages are made huge as they are taken, and are kept."""
    huge_reach: int

    def begin(self, start: int, end: int, huge_size: int) -> None:
        self.reach, self.huge_reach, self.huge_end = start, start, start + huge_size - huge_size % HUGE_PAGE
        self.add(start, end)

    def take(self, size: int) -> Address:
        size += -size % ALIGNMENT
        for index in range(self.count if size <= self.largest else 0):
            extent = self.free[index]
            if extent.end - extent.start >= size:
                start = extent.start
                extent.start += size
                self.reach = max(self.reach, extent.start)
                if extent.start == extent.end:
                    self._remove(index)
                if size >= LEAST_HUGE:
                    self._make_huge(start, start + size)
                return pointer_at(start)
        return NULL

    def _make_huge(self, start: int, end: int) -> None:
        """A fault in shared memory is slow. By default Linux brings in only small pages there, unless it is made to."""
        first, last = max(start - start % HUGE_PAGE, self.huge_reach), min(end + -end % HUGE_PAGE, self.huge_end)
        for page in range(first, last, HUGE_PAGE):
            atomic_load(pointer_at(page).cast(int))  # It leaves a range without any page as it is.
            libc.madvise(pointer_at(page), HUGE_PAGE, linux.MADV_COLLAPSE)
            self.huge_reach = page + HUGE_PAGE

    def release(self, block: Address, size: int) -> None:
        skipped = max(-int(block) % linux.PAGE, self.huge_end - int(block))
        if size - skipped >= RETURNED_SIZE and not self.keeps_pages:
            libc.madvise(block + skipped, (size - skipped) // linux.PAGE * linux.PAGE, linux.MADV_REMOVE)
        self.add(int(block), int(block) + size + -size % ALIGNMENT)

    def add(self, start: int, end: int) -> None:
        index, beyond = 0, self.count
        while index < beyond:
            middle = (index + beyond) // 2
            index, beyond = (middle + 1, beyond) if self.free[middle].start < start else (index, middle)
        if index < self.count and self.free[index].start == end:
            end = self.free[index].end
            self._remove(index)
        if index and self.free[index - 1].end == start:
            self.free[index - 1].end = end
        else:
            self._insert(index, start, end)

    def _remove(self, index: int) -> None:
        self.count -= 1
        libc.memmove(self.free + index, self.free + index + 1, (self.count - index) * size_of(Extent))

    def _insert(self, index: int, start: int, end: int) -> None:
        if self.count == self.capacity:
            self.capacity = 2 * self.capacity + 64
            self.free = reports.vital(libc.realloc(self.free, self.capacity * size_of(Extent)))
        libc.memmove(self.free + index + 1, self.free + index, (self.count - index) * size_of(Extent))
        self.free[index].start, self.free[index].end = start, end
        self.count += 1
