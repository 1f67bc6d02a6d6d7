# mypy: disable-error-code="empty-body"
"""Stands in for C's allocator, so that other images can reach what the Fortran compiler allocates for components."""

from __future__ import annotations

from collections.abc import Callable

from loopwright.frontends.python.native import NULL, U64, Address, external, multiply_high, thread_local
from loopwright.runtime import libc, memory
from loopwright.runtime.images import mapping

HEADER = 16
"""Holds the size, and keeps `malloc`'s alignment."""

source: Callable[[int], Address] | None = None
sink: Callable[[Address], None] | None = None
is_inside: bool = thread_local(False)
"""The lists of free shared memory are themselves in C's."""


@external
def __libc_malloc(size: U64) -> Address: ...
@external
def __libc_calloc(count: U64, size: U64) -> Address: ...
@external
def __libc_realloc(block: Address, size: U64) -> Address: ...
@external
def __libc_free(block: Address) -> None: ...


def share() -> None:
    global source, sink
    source, sink = memory.source, memory.sink
    memory.obtain_from(_obtain, _give_back)


def _obtain(size: int) -> Address:
    global is_inside
    is_inside = True
    block = NULL if source is None else source(size)
    is_inside = False
    return block


def _give_back(block: Address) -> None:
    global is_inside
    is_inside = True
    if sink is not None:
        sink(block)
    is_inside = False


def _is_ours(block: Address) -> bool:
    return source is not None and mapping.own.holds(block)


def malloc(size: U64) -> Address:
    if source is None or is_inside:
        return __libc_malloc(size)
    block = memory.allocate(size + HEADER) if size < memory.LARGEST else NULL
    if not block:
        return NULL
    block.cast(int)[0] = size
    return block + HEADER


def calloc(count: U64, size: U64) -> Address:
    if source is None or is_inside or multiply_high(count, size):
        return __libc_calloc(count, size)
    if block := malloc(count * size):
        libc.memset(block, 0, count * size)
    return block


def realloc(block: Address, size: U64) -> Address:
    if block and not _is_ours(block):
        return __libc_realloc(block, size)
    moved = malloc(size)
    if moved and block:
        libc.memcpy(moved, block, min(int(size), (block - HEADER).cast(int)[0]))
        free(block)
    return moved


def free(block: Address) -> None:
    if _is_ours(block):
        memory.release(block - HEADER)
    else:
        __libc_free(block)
