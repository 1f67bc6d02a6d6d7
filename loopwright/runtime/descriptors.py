"""Arrays as compiled code describes them; see `dialects/prog/layout.py`."""

from __future__ import annotations

from loopwright.dialects.prog.layout import HIGHEST_RANK
from loopwright.frontends.python.native import (
    U8,
    Address,
    Pointer,
    Record,
    address_of,
    buffer,
    inline,
    size_of,
    start_of,
)
from loopwright.runtime import libc


class Dimension(Record):
    lower: int
    extent: int
    stride: int


class Descriptor(Record):
    """Only as many dimensions exist as the rank says."""

    address: Pointer[U8]
    element_size: int
    type_table: Address
    rank: int
    dimensions: Pointer[Dimension] = buffer(Dimension, HIGHEST_RANK)

    @inline
    def own_size(self) -> int:
        return size_of(Descriptor) - (HIGHEST_RANK - self.rank) * size_of(Dimension)

    @inline
    def count(self) -> int:
        count = 1
        for index in range(self.rank):
            count *= max(self.dimensions[index].extent, 0)
        return count

    @inline
    def offset_of(self, index: int) -> int:
        """Of the element with this index in array element order, counted from zero."""
        offset = 0
        for each in range(self.rank - 1):
            dimension = self.dimensions[each]
            offset += index % dimension.extent * dimension.stride
            index //= dimension.extent
        return offset + index * self.dimensions[self.rank - 1].stride if self.rank else 0

    @inline
    def element(self, index: int) -> bytes:
        return (self.address + self.offset_of(index)).view(self.element_size)

    @inline
    def run(self) -> tuple[int, int]:
        """How many elements in a row are evenly spaced, and their stride."""
        if not self.rank:
            return 1, self.element_size
        length, stride = self.dimensions[0].extent, self.dimensions[0].stride
        for index in range(1, self.rank):
            if self.dimensions[index].stride != length * stride:
                break
            length *= self.dimensions[index].extent
        return length, stride

    @inline
    def copy(self, other: Descriptor) -> None:
        libc.memcpy(address_of(self), address_of(other), other.own_size())

    @inline
    def describe_scalar(self, data: bytes) -> None:
        self.address, self.element_size, self.rank = start_of(data), len(data), 0
