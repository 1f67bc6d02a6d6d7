"""Moves scattered pieces of another image's memory, which are packed here, in as few transfers as can be."""

from __future__ import annotations

from loopwright.frontends.python.native import I32, NULL, Address, Pointer, Record, address_of, buffer, inline
from loopwright.runtime import libc
from loopwright.runtime.images import reports
from loopwright.runtime.images.mapping import GRAIN
from loopwright.runtime.images.mpi import exposure, library

MOST_PIECES = 2048
WORTHLESS_GAP = 256
"""A piece costs about as much as these bytes do, so a get takes smaller gaps along."""
LARGEST_HULL = MOST_PIECES * WORTHLESS_GAP

hull: Address = NULL


class Pieces(Record):
    """Call `begin`, `add` each piece in the order of the packed bytes, and `finish`. Hold the library's lock."""

    image: int
    packed: Address
    is_put: bool
    count: int
    size: int
    low: int
    high: int
    starts: Pointer[int] = buffer(int, MOST_PIECES)
    lengths: Pointer[I32] = buffer(I32, MOST_PIECES)

    def begin(self, image: int, packed: Address, is_put: bool) -> None:
        self.image, self.packed, self.is_put, self.count, self.size = image, packed, is_put, 0, 0

    @inline
    def add(self, start: int, size: int) -> None:
        while size:
            length = min(size, GRAIN - start % GRAIN)
            if self.count == MOST_PIECES or (self.count and (start ^ self.low) >= GRAIN):
                self.move()
            if not self.count:
                self.low = self.high = start
            if self.count and self.starts[self.count - 1] + self.lengths[self.count - 1] == start:
                self.lengths[self.count - 1] += length
            else:
                self.starts[self.count], self.lengths[self.count] = start, length
                self.count += 1
            self.low, self.high = min(self.low, start), max(self.high, start + length)
            self.size, start, size = self.size + length, start + length, size - length

    def finish(self) -> None:
        if self.count:
            self.move()
        if not self.is_put:
            exposure.await_local(self.image)

    def move(self) -> None:
        is_dense = self.high - self.low <= min(self.size + self.count * WORTHLESS_GAP, LARGEST_HULL)
        if self.count > 1 and is_dense and not self.is_put:
            self._get_with_gaps()
        else:
            layout = self._layout() if self.count > 1 else 0
            move = exposure.put if self.is_put else exposure.get
            move(self.packed, self.size, self.image, self.low, self.high, layout)
            if layout:
                library.MPI_Type_free(address_of(layout))
        self.packed, self.count, self.size = self.packed + self.size, 0, 0

    def _get_with_gaps(self) -> None:
        global hull
        hull = hull or reports.vital(libc.malloc(LARGEST_HULL))
        exposure.get(hull, self.high - self.low, self.image, self.low, self.high, 0)
        exposure.await_local(self.image)
        target = self.packed
        for index in range(self.count):
            libc.memcpy(target, hull + (self.starts[index] - self.low), self.lengths[index])
            target += self.lengths[index]

    def _layout(self) -> int:
        """An even one is described in a few words, and any other piece by piece."""
        layout, stride = 0, self.starts[1] - self.starts[0]
        is_even = stride > 0
        for index in range(self.count):
            self.starts[index] -= self.low
            is_even &= self.starts[index] == index * stride and self.lengths[index] == self.lengths[0]
        if is_even:
            library.MPI_Type_create_hvector(self.count, self.lengths[0], stride, library.byte, address_of(layout))
        else:
            library.MPI_Type_create_hindexed(self.count, self.lengths, self.starts, library.byte, address_of(layout))
        library.MPI_Type_commit(address_of(layout))
        return layout


batch = Pieces()
