"""Copies, which may overlap, to and from other images, for code that cannot count on loads and stores.

A remote place is an address plus a window. A get is complete when it returns. A put has read its source by then, and
is complete before the next image control statement lets another image go on. This image sees its own puts at once.
"""

from __future__ import annotations

from loopwright.frontends.python.native import I32, Address, inline, size_of
from loopwright.runtime import libc, memory
from loopwright.runtime.descriptors import Descriptor
from loopwright.runtime.images import reports, world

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


def get(local: Address, remote: Address, size: int) -> None:
    if world.network is not None and world.is_far(remote):
        world.network.get(local, remote, size)
    else:
        copy_value(local, remote, size)


def put(remote: Address, local: Address, size: int) -> None:
    if world.network is not None and world.is_far(remote):
        world.network.put(remote, local, size)
    else:
        copy_value(remote, local, size)


def get_strided(local: Descriptor, remote: Descriptor) -> None:
    """The two have one shape, and elements of one size."""
    _move_strided(local, remote, is_put=False)


def put_strided(remote: Descriptor, local: Descriptor) -> None:
    _move_strided(local, remote, is_put=True)


def _move_strided(local: Descriptor, remote: Descriptor, is_put: bool) -> None:
    size, near = remote.count() * remote.element_size, remote.address
    if not size:
        return
    if world.network is not None and world.is_far(near) and not (near := world.network.nearby(near)):
        if is_contiguous(local):
            world.network.move_strided(local.address, remote, is_put)
            return
        packed = reports.vital(memory.allocate(size))
        if is_put:
            pack(packed, local)
        world.network.move_strided(packed, remote, is_put)
        if not is_put:
            unpack(local, packed)
        memory.release(packed)
    elif _overlap(local, remote):
        packed = reports.vital(memory.allocate(size))
        pack(packed, local if is_put else remote)
        unpack(remote if is_put else local, packed)
        memory.release(packed)
    elif is_contiguous(local) and is_contiguous(remote):
        libc.memcpy(near if is_put else local.address, local.address if is_put else near, size)
    elif is_put:
        _copy(near, remote, local.address, local, local.rank)
    else:
        _copy(local.address, local, near, remote, local.rank)


def hull_of(array: Descriptor) -> tuple[int, int]:
    """Its lowest address, and that after its highest. It must not be empty."""
    low, high = int(array.address), int(array.address) + array.element_size
    for index in range(array.rank):
        reach = (array.dimensions[index].extent - 1) * array.dimensions[index].stride
        low, high = low + min(reach, 0), high + max(reach, 0)
    return low, high


def _overlap(one: Descriptor, other: Descriptor) -> bool:
    (low, high), (other_low, other_high) = hull_of(one), hull_of(other)
    return low < other_high and other_low < high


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
    _copy(packed, packed_like(Descriptor(), array), array.address, array, array.rank)


def unpack(array: Descriptor, packed: Address) -> None:
    _copy(array.address, array, packed, packed_like(Descriptor(), array), array.rank)


def _copy(into: Address, target: Descriptor, out_of: Address, source: Descriptor, rank: int) -> None:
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
        for index in range(to[rank - 1].extent):
            _copy(into + index * to[rank - 1].stride, target, out_of + index * start[rank - 1].stride, source, rank - 1)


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
