"""What a collective subroutine does to the data of two images."""

from __future__ import annotations

from enum import IntEnum
from typing import TypeAlias, TypeVar

from loopwright.dialects.io.codes import Category
from loopwright.frontends.python.native import (
    F32,
    I8,
    I16,
    I32,
    U8,
    U64,
    Address,
    Closure,
    Pointer,
    Record,
    inline,
    size_of,
)
from loopwright.runtime import libc

Number = TypeVar("Number", int, float)
Combine: TypeAlias = Closure[[Address, Address, int, int], None]
"""Is also given the sizes, as the lengths of strings are."""


class Operation(IntEnum):
    """The last two join the bits of all images, of which all but one have zeros in each place."""

    SUM, MIN, MAX, REDUCE, BROADCAST, GATHER = range(6)


class Fold(Record):
    operation: int
    category: int
    element_size: int
    image: int
    """The source, or who gets the result; zero for all."""
    combine: Combine

    @inline
    def signature(self, size: int) -> int:
        return int((U64(size) << 18 | self.image) << 6 | self.operation * 8 + self.category + 1)

    @inline
    def gives_to(self, index: int) -> bool:
        if self.operation == Operation.BROADCAST:
            return self.image != index + 1
        return not self.image or self.image == index + 1

    def apply(self, left: Pointer[U8], right: Pointer[U8], size: int) -> None:
        """Sets `left` to its combination with `right`."""
        width = self.element_size // 2 if self.category == Category.COMPLEX else self.element_size
        if self.operation == Operation.REDUCE or self.category == Category.CHARACTER:
            self._fold_elements(left, right, size)
        elif self.operation >= Operation.BROADCAST:
            for index in range(size):
                left[index] |= right[index]
        elif self.category != Category.INTEGER and width == 8:
            _fold(float, self.operation, left, right, size)
        elif self.category != Category.INTEGER:
            _fold(F32, self.operation, left, right, size)
        elif width == 8:
            _fold(int, self.operation, left, right, size)
        elif width == 4:
            _fold(I32, self.operation, left, right, size)
        elif width == 2:
            _fold(I16, self.operation, left, right, size)
        else:
            _fold(I8, self.operation, left, right, size)

    def _fold_elements(self, left: Pointer[U8], right: Pointer[U8], size: int) -> None:
        end, width = left + size, self.element_size
        while left < end:
            if self.operation == Operation.REDUCE:
                self.combine(left, right, width, width)
            elif (libc.memcmp(left, right, width) < 0) == (self.operation == Operation.MAX):
                libc.memcpy(left, right, width)
            left, right = left + width, right + width


def _fold(kind: type[Number], operation: int, left_start: Address, right_start: Address, size: int) -> None:
    left, right, count = left_start.cast(kind), right_start.cast(kind), size // size_of(kind)
    for index in range(count if operation == Operation.SUM else 0):
        left[index] += right[index]
    for index in range(0 if operation == Operation.SUM else count):
        one, other = left[index], right[index]
        is_better = other > one if operation == Operation.MAX else other < one
        left[index] = other if is_better or one != one else one
