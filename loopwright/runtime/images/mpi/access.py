"""Gets, puts and atomic operations among spread images, and the end of a segment. Remote addresses are far."""

from __future__ import annotations

from loopwright.frontends.python.native import NULL, Address, Pointer, atomic_fence, inline, pointer_at
from loopwright.runtime import packing
from loopwright.runtime.descriptors import Descriptor
from loopwright.runtime.images import mapping, transfers, world
from loopwright.runtime.images.mpi import cache, exposure, library, pieces

LARGEST_CACHED = 2048

neighbours: Pointer[int] = NULL
"""The images that share this one's memory, by slice, which is in ascending order."""
neighbour_count: int = 0


@inline
def _may_be_nearby(remote: Address) -> bool:
    return neighbours[0] <= world.owner_of(remote) <= neighbours[neighbour_count - 1]


def nearby(remote: Address) -> Address:
    """Where it can be loaded and stored, if its image is on this node."""
    image, address = world.owner_of(remote), pointer_at(world.at_its_owner(remote))
    position, beyond = image - neighbours[0], neighbour_count
    if not 0 <= position < beyond or neighbours[position] != image:
        position = 0
        while position < beyond:
            middle = (position + beyond) // 2
            position, beyond = (middle + 1, beyond) if neighbours[middle] < image else (position, middle)
        if position == neighbour_count or neighbours[position] != image:
            return NULL
    if mapping.own.holds(address):
        return mapping.slice_at(position) + (int(address) - int(mapping.own.start))
    return mapping.in_slice(position, address)


def get(local: Address, remote: Address, size: int) -> None:
    if _may_be_nearby(remote) and (near := nearby(remote)):
        packing.copy_value(local, near, size)
    elif size <= LARGEST_CACHED:
        cache.get(local, int(remote), size)
    else:
        _move_block(local, remote, size, is_put=False)


def put(remote: Address, local: Address, size: int) -> None:
    if _may_be_nearby(remote) and (near := nearby(remote)):
        packing.copy_value(near, local, size)
    elif size <= LARGEST_CACHED:
        cache.put(int(remote), local, size)
    else:
        _move_block(local, remote, size, is_put=True)


def _move_block(local: Address, remote: Address, size: int, is_put: bool) -> None:
    with library.lock:
        cache.make_way(int(remote), int(remote) + size, is_put)
        pieces.batch.begin(world.owner_of(remote), local, is_put)
        pieces.batch.add(world.at_its_owner(remote), size)
        pieces.batch.finish()


def move_strided(packed: Address, remote: Descriptor, is_put: bool) -> None:
    (low, high), (step, stride) = transfers.hull_of(remote), remote.run()
    rows = remote.count() // step
    length, size = (1, step * stride) if stride == remote.element_size else (step, remote.element_size)
    if high - low <= LARGEST_CACHED:
        for row in range(rows):
            for each in range(length):
                piece = remote.address + (remote.offset_of(row * step) + each * stride)
                if is_put:
                    cache.put(int(piece), packed, size)
                else:
                    cache.get(packed, int(piece), size)
                packed += size
        return
    with library.lock:
        cache.make_way(low, high, is_put)
        pieces.batch.begin(world.owner_of(remote.address), packed, is_put)
        for row in range(rows):
            start = world.at_its_owner(remote.address) + remote.offset_of(row * step)
            for each in range(length):
                pieces.batch.add(start + each * stride, size)
        pieces.batch.finish()


def end_segment() -> None:
    """The caller holds the lock. A window in MPI's unified model needs only the processor's fence."""
    if cache.taken:
        cache.empty()
    exposure.complete_puts()
    exposure.attach_new_memory()
    atomic_fence()


def fence() -> None:
    with library.lock:
        end_segment()


def apply(operation: int, atom: Address, size: int, value: int, compare: int) -> int:
    with library.lock:
        end_segment()
        return exposure.apply(operation, world.owner_of(atom), world.at_its_owner(atom), size, value, compare)
