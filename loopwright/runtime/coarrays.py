"""Moves the data of an allocatable between ordinary memory and the block that corresponds on all images.

Such a block begins with a header of cobounds, so that they go wherever the descriptor goes.
"""

from __future__ import annotations

from loopwright.dialects.coarray import HEADER_BYTES
from loopwright.frontends.python.native import U8, U64, Address, Pointer
from loopwright.runtime import libc, memory
from loopwright.runtime.descriptors import Descriptor


def share(box: Descriptor, block: Pointer[U8], kept_bytes: int) -> None:
    """Without a block, the allocatable ends up unallocated."""
    ordinary = box.address
    box.address = block + HEADER_BYTES if block else block
    if block:
        libc.memcpy(box.address, ordinary, kept_bytes)
    memory.release(ordinary)


def set_cobound(box: Descriptor, position: int, cobound: int) -> None:
    if box.address:
        (box.address - HEADER_BYTES).cast(int)[position] = cobound


def unshare(box: Descriptor, kept_bytes: int) -> Address:
    """Gives the block."""
    shared = box.address
    box.address = memory.allocate(U64(kept_bytes))
    if box.address:
        libc.memcpy(box.address, shared, kept_bytes)
    return shared - HEADER_BYTES


def shift(shifted: Descriptor, original: Descriptor, distance: int) -> None:
    shifted.copy(original)
    shifted.address += distance


def rebase(rebased: Descriptor, original: Descriptor, dimension: int, lower: int) -> None:
    rebased.copy(original)
    rebased.dimensions[dimension].lower = lower
