"""Events, each of which is its count of posts."""

from __future__ import annotations

from loopwright.frontends.python.native import Pointer, start_of
from loopwright.runtime.images import atomics, reports, waiting, world
from loopwright.runtime.images.reports import NOBODY, Report, Stat
from loopwright.runtime.images.world import Topic

ROUNDS_BETWEEN_LOOKS = 1024
"""Over a network, at whether anyone is left to post."""


def post(event: Pointer[int], window: int, report: Report) -> None:
    owner = world.image_at(window)
    atomics.add(event, 1)
    waiting.ring(owner, Topic.EVENT)
    # Over a network the question costs as much as the post, which even a failed image's process takes.
    is_asked = world.network is None or bool(start_of(report[0]))
    has_failed = is_asked and waiting.status_of(owner) == Stat.FAILED_IMAGE
    reports.conclude(reports.absence_of(owner, Stat.FAILED_IMAGE) if has_failed else NOBODY, report)


def wait(event: Pointer[int], until_count: int, report: Report) -> None:
    threshold, waiter = max(until_count, 1), waiting.Waiter()
    while atomics.load(event) < threshold and not _is_alone(waiter.rounds):
        waiter.pause(world.me, Topic.EVENT, report[2])
    waiter.finish()
    if atomics.load(event) < threshold:
        reports.complain(Stat.NO_POSTER, report, "no image is left to post this event")
    else:
        atomics.add(event, -threshold)
        reports.conclude(NOBODY, report)


def _is_alone(rounds: int) -> bool:
    is_due = rounds > world.spins if world.network is None else (rounds + 1) % ROUNDS_BETWEEN_LOOKS == 0
    return is_due and atomics.load(world.ended) == world.count - 1
