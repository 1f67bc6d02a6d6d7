"""Locks and `critical`. A lock is zero, or one more than the image that holds it.

Only its first four bytes are used, since Open MPI 4 can crash in a compare-and-swap of eight.
"""

from __future__ import annotations

from loopwright.frontends.python.native import (
    I32,
    NULL,
    Address,
    Pointer,
    atomic_compare_exchange,
    inline,
    size_of,
    start_of,
)
from loopwright.runtime import scalars
from loopwright.runtime.images import atomics, reports, waiting, world
from loopwright.runtime.images.atomics import Operation
from loopwright.runtime.images.reports import NOBODY, Report, Stat
from loopwright.runtime.images.world import Topic

ROUNDS_BETWEEN_LOOKS = 16
"""Over a network, at whether the holder still runs."""


@inline
def _swap(variable: Pointer[I32], expected: int, holder: int) -> int:
    if world.network is None:
        return atomic_compare_exchange(variable, expected, holder)
    return world.network.apply(Operation.CAS, variable, size_of(I32), holder, expected)


def _holder(variable: Pointer[I32]) -> int:
    return atomics.apply(Operation.REF, variable, size_of(I32), 0, 0)


def lock(variable: Pointer[I32], acquired: bytes, report: Report) -> None:
    holder = _swap(variable, 0, world.me + 1)
    if start_of(acquired):
        scalars.set_integer(acquired, not holder)
    if holder == world.me + 1:
        reports.complain(Stat.LOCKED, report, "this image already holds the lock")
    elif holder and (not start_of(acquired) or waiting.status_of(holder - 1) == Stat.FAILED_IMAGE):
        _contend(variable, acquired, report, Stat.UNLOCKED_FAILED_IMAGE)
    else:
        reports.conclude(NOBODY, report)


def _contend(variable: Pointer[I32], acquired: bytes, report: Report, failure: int) -> None:
    """Takes the lock from a holder that has failed, and reports that as `failure`."""
    waiter = waiting.Waiter()
    while True:
        holder = _holder(variable)
        status = waiting.status_of(holder - 1) if holder and _is_worth_asking(waiter.rounds) else 0
        if holder and not status:
            waiter.pause(holder - 1, Topic.LOCK, report[2])
        elif status == Stat.STOPPED_IMAGE:
            if _holder(variable) == holder:
                break
        elif _swap(variable, holder, world.me + 1) == holder:
            scalars.set_integer(acquired, True)
            break
    waiter.finish()
    if status == Stat.FAILED_IMAGE:
        reports.complain(failure, report, "image %ld failed while it held the lock", holder)
    else:
        reports.conclude(reports.absence_of(holder - 1, status) if holder else NOBODY, report)


@inline
def _is_worth_asking(rounds: int) -> bool:
    return world.network is None or rounds % ROUNDS_BETWEEN_LOOKS == ROUNDS_BETWEEN_LOOKS - 1


def unlock(variable: Pointer[I32], report: Report) -> None:
    holder = _swap(variable, world.me + 1, 0)
    if not holder:
        reports.complain(Stat.UNLOCKED, report, "the lock is not locked")
    elif holder != world.me + 1:
        reports.complain(Stat.LOCKED_OTHER_IMAGE, report, "image %ld holds the lock", holder)
    else:
        waiting.ring(world.me, Topic.LOCK)
        reports.conclude(NOBODY, report)


def _on_first_image(variable: Address) -> Pointer[I32]:
    return variable + world.window_of(0)


def enter_critical(variable: Address, report: Report) -> None:
    if _swap(_on_first_image(variable), 0, world.me + 1):
        absent: Address = NULL
        _contend(_on_first_image(variable), absent.view(0), report, Stat.FAILED_IMAGE)
    else:
        reports.conclude(NOBODY, report)


def leave_critical(variable: Address) -> None:
    _swap(_on_first_image(variable), world.me + 1, 0)
    waiting.ring(world.me, Topic.LOCK)
