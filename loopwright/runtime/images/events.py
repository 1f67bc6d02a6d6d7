"""Events, each of which is its count of posts."""

from __future__ import annotations

from loopwright.frontends.python.native import Pointer
from loopwright.runtime.images import atomics, waiting, world
from loopwright.runtime.images.world import NOBODY, Report, Stat, Topic


def post(event: Pointer[int], offset: int, report: Report) -> None:
    owner = world.image_at(offset)
    atomics.add(event, 1)
    waiting.ring(owner, Topic.EVENT)
    world.conclude(owner if world.images[owner].current_status() == Stat.FAILED_IMAGE else NOBODY, report)


def wait(event: Pointer[int], until_count: int, report: Report) -> None:
    threshold, waiter = max(until_count, 1), waiting.Waiter()
    while atomics.load(event) < threshold and not (waiter.rounds > world.spins and _is_alone()):
        waiter.pause(world.me, Topic.EVENT, report[2])
    waiter.finish()
    if atomics.load(event) < threshold:
        world.complain(Stat.NO_POSTER, report, "no image is left to post this event")
    else:
        atomics.add(event, -threshold)
        world.conclude(NOBODY, report)


def _is_alone() -> bool:
    for image in range(world.count):  # noqa: SIM110
        if image != world.me and not world.images[image].current_status():
            return False
    return True
