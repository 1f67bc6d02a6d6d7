"""Copies, which may overlap, to and from other images, for code that cannot count on loads and stores.

A remote place is an address plus a window. A get is complete when it returns. A put has read its source by then, and
is complete before the next image control statement lets another image go on. This image sees its own puts at once.
"""

from __future__ import annotations

from loopwright.frontends.python.native import Address
from loopwright.runtime import libc, memory
from loopwright.runtime.descriptors import Descriptor
from loopwright.runtime.images import reports, world
from loopwright.runtime.packing import copy_elements, copy_value, is_contiguous, pack, unpack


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
        copy_elements(near, remote, local.address, local, local.rank)
    else:
        copy_elements(local.address, local, near, remote, local.rank)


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
