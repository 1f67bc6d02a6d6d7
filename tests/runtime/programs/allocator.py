"""Allocates and releases on several threads, which pass blocks to each other."""

from __future__ import annotations

from loopwright.frontends.python.native import (
    NULL,
    U8,
    U64,
    Address,
    atomic_exchange,
    buffer,
    pointer_at,
)
from loopwright.runtime import libc, memory
from loopwright.runtime.images import linux

SLOTS, THREADS, MEGABYTE = 512, 4, 1 << 20
slots = buffer(Address, SLOTS)


def _check(holds: bool, what: str) -> None:
    libc.dprintf(1, "%s", "" if holds else what)


def _release(block: Address) -> None:
    """Each block starts with its size, and ends with that size's low byte."""
    if block:
        size = block.cast(int)[0]
        _check(block.cast(U8)[size - 1] == size & 255, "overwritten\n")
    memory.release(block)


def churn(seed: Address) -> None:
    state = U64(int(seed))
    for _ in range(20_000):
        state = state * 6364136223846793005 + 1442695040888963407
        size = int(9 + (state >> 20) % (1 << (state >> 59) % 23))
        block = memory.allocate(size)
        _check(bool(block) and int(block) % 64 == 0, "misaligned\n")
        block.cast(int)[0], block.cast(U8)[size - 1] = size, size & 255
        _release(atomic_exchange(slots + (state >> 45) % SLOTS, block))


def _peak_megabytes() -> int:
    usage = libc.Usage()
    libc.getrusage(0, usage)
    return usage.counts[0] >> 10


def run() -> None:
    first = memory.allocate(3 * MEGABYTE)
    memory.release(first)
    _check(memory.allocate(3 * MEGABYTE - 1) == first, "not reused\n")
    _check(bool(memory.allocate(0)) and not memory.allocate(1 << 46) and not memory.allocate(1 << 62), "extremes\n")

    before = _peak_megabytes()
    for size in range(MEGABYTE, 32 * MEGABYTE, MEGABYTE):
        block = memory.allocate(size)
        libc.memset(block, 1, size)
        memory.release(block)
    _check(_peak_megabytes() < before + 100, "hoarding\n")

    threads = buffer(int, THREADS)
    for index in range(THREADS):
        linux.pthread_create(threads + index, NULL, churn, pointer_at(index))
    for index in range(THREADS):
        linux.pthread_join(threads[index], NULL)
    for index in range(SLOTS):
        _release(slots[index])
    libc.dprintf(1, "done\n")
