"""Calls between code that keeps arrays on the device and code that knows nothing of it.

Each object lists its procedures when it is loaded. A call of anything else first brings all arrays back. So does the
return from a listed procedure, unless the caller has said that it knows.
"""

from __future__ import annotations

from loopwright.frontends.python.native import NULL, Address, Pointer, buffer, thread_local
from loopwright.runtime.gpu import mirrors

SLOTS = 1 << 16
MOST_LISTED = SLOTS // 2
"""Procedures beyond these count as foreign, which is slower but as right."""

listed: Pointer[Address] = buffer(Address, SLOTS)
listed_count: int = 0
announced: Address = thread_local(NULL)
foreign_callers: int = thread_local(0)
shared_loops: int = thread_local(0)
"""Those under way that are compiled for the host's threads, and so never ask for an array."""


def _slot_of(procedure: Address) -> int:
    slot = (int(procedure) >> 4) % SLOTS
    while listed[slot] and listed[slot] != procedure:
        slot = (slot + 1) % SLOTS
    return slot


def add(procedure: Address) -> None:
    global listed_count
    if listed_count < MOST_LISTED:
        listed[_slot_of(procedure)] = procedure
        listed_count += 1


def announce(procedure: Address) -> None:
    global announced
    announced = procedure
    if mirrors.table.count and not listed[_slot_of(procedure)]:
        mirrors.release_all()


def enter(procedure: Address) -> int:
    """Whether the caller is foreign. Null stands for a procedure that is not listed."""
    global announced, foreign_callers
    is_foreign = int(not procedure or announced != procedure)
    announced = NULL
    foreign_callers += is_foreign
    return is_foreign


def leave(is_foreign: int) -> None:
    global foreign_callers
    if is_foreign:
        foreign_callers -= 1
        mirrors.release_all()


def count_shared_loops(change: int) -> None:
    global shared_loops
    shared_loops += change
