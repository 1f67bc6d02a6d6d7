"""Copies between arrays of one shape and any strides."""

from __future__ import annotations

from loopwright.frontends.python.native import I32, Address, inline, size_of
from loopwright.runtime import libc
from loopwright.runtime.descriptors import Descriptor

SHORT_ROW = 5
"""Shorter rows are copied across, since each costs a call."""


@inline
def copy_value(target: Address, source: Address, size: int) -> None:
    """Without a call for the usual sizes."""
    if size == size_of(int):
        target.cast(int)[0] = source.cast(int)[0]
    elif size == size_of(I32):
        target.cast(I32)[0] = source.cast(I32)[0]
    elif size:
        libc.memmove(target, source, size)


def is_contiguous(array: Descriptor) -> bool:
    length, stride = array.run()
    return array.count() <= 1 or (length == array.count() and stride == array.element_size)


def packed_like(packed: Descriptor, array: Descriptor) -> Descriptor:
    packed.copy(array)
    stride = array.element_size
    for index in range(array.rank):
        packed.dimensions[index].stride = stride
        stride *= max(array.dimensions[index].extent, 0)
    return packed


def pack(packed: Address, array: Descriptor) -> None:
    copy_elements(packed, packed_like(Descriptor(), array), array.address, array, array.rank)


def unpack(array: Descriptor, packed: Address) -> None:
    copy_elements(array.address, array, packed, packed_like(Descriptor(), array), array.rank)


def copy(target: Descriptor, source: Descriptor) -> None:
    """For an argument that turns out not to be contiguous. The two do not overlap."""
    copy_elements(target.address, target, source.address, source, source.rank)


def copy_elements(into: Address, target: Descriptor, out_of: Address, source: Descriptor, rank: int) -> None:
    """The first dimensions. The descriptors give only the strides, and one shape."""
    size, to, start = target.element_size, target.dimensions, source.dimensions
    if not rank:
        copy_value(into, out_of, size)
    elif rank == 1:
        _copy_row(into, to[0].stride, out_of, start[0].stride, max(to[0].extent, 0), size)
    elif rank == 2 and to[0].extent < SHORT_ROW:
        for index in range(to[0].extent):
            goal, origin = into + index * to[0].stride, out_of + index * start[0].stride
            _copy_row(goal, to[1].stride, origin, start[1].stride, max(to[1].extent, 0), size)
    else:
        last = rank - 1
        for index in range(to[last].extent):
            copy_elements(into + index * to[last].stride, target, out_of + index * start[last].stride, source, last)


def _copy_row(into: Address, into_stride: int, out_of: Address, out_of_stride: int, count: int, size: int) -> None:
    if into_stride == size and out_of_stride == size:
        libc.memcpy(into, out_of, count * size)
    elif size == size_of(I32):
        _copy_as(I32, into, into_stride, out_of, out_of_stride, count)
    elif size == size_of(int):
        _copy_as(int, into, into_stride, out_of, out_of_stride, count)
    else:
        for index in range(count):
            libc.memcpy(into + index * into_stride, out_of + index * out_of_stride, size)


@inline
def _copy_as(kind: type[int], into: Address, into_stride: int, out_of: Address, out_of_stride: int, count: int) -> None:
    for index in range(count):
        (into + index * into_stride).cast(kind)[0] = (out_of + index * out_of_stride).cast(kind)[0]
