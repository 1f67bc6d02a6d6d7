"""Allocatable coarrays. The images of a team make the same requests, and so get the same offsets in their slices."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

from loopwright.dialects.coarray import HEADER_BYTES
from loopwright.frontends.python.native import NULL, Address, Pointer, Record, address_of
from loopwright.runtime import coarrays, memory
from loopwright.runtime.descriptors import Descriptor
from loopwright.runtime.images import barriers, mapping, reports, sync, world
from loopwright.runtime.images.reports import NOBODY, Report, Stat
from loopwright.runtime.images.world import ALIGNMENT, Team

Deallocate: TypeAlias = Callable[[Address], None]
"""Finalises and frees an ordinary allocatable."""


class Header(Record):
    size: int
    holder: Pointer[Address]
    """The descriptor of the variable that has the coarray."""
    deallocate: Deallocate | None
    team: Team
    older: Header | None
    newer: Header | None


newest: Header | None = None


def _header_of(block: Address) -> Header:
    return (block - ALIGNMENT).cast(Header)[0]


def _take(size: int) -> Address:
    return memory.allocate(size) if world.count == 1 else mapping.coarrays.take(size)


def allocate(size: int, deallocate: Deallocate | None, report: Report) -> Address:
    global newest
    whole = size + ALIGNMENT
    start = _take(whole) if 0 <= size < memory.LARGEST else NULL
    if not start:
        reports.complain(Stat.ALLOCATION, report, "cannot allocate a coarray of %ld bytes", size)
        return NULL
    header = start.cast(Header)[0]
    header.size, header.holder, header.deallocate, header.team = whole, NULL, deallocate, world.current_team()
    header.older, header.newer = newest, None
    if newest is not None:
        newest.newer = header
    newest = header
    barriers.allocated_bytes += whole
    reports.conclude(NOBODY, report)
    return start + ALIGNMENT


def release(block: Address, report: Report) -> None:
    sync.all(report)
    _discard(_header_of(block))


def moved(block: Address, holder: Pointer[Address]) -> None:
    if block:
        _header_of(block).holder = holder


def release_those_of(team: Team) -> None:
    while newest is not None and newest.team is team:
        holder, deallocate = newest.holder, newest.deallocate
        if deallocate is None:
            holder[0] = NULL
            _discard(newest)
        else:
            coarrays.unshare(holder.cast(Descriptor)[0], newest.size - ALIGNMENT - HEADER_BYTES)
            _discard(newest)
            deallocate(holder)


def _discard(header: Header) -> None:
    global newest
    if header.older is not None:
        header.older.newer = header.newer
    if header.newer is not None:
        header.newer.older = header.older
    else:
        newest = header.older
    if world.count == 1:
        memory.release(address_of(header))
    else:
        mapping.coarrays.release(address_of(header), header.size)
