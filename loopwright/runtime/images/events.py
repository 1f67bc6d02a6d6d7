"""Events, each of which is its count of posts."""

from __future__ import annotations

from loopwright.frontends.python.native import Pointer, atomic_add, atomic_load
from loopwright.runtime.images import waiting, world
from loopwright.runtime.images.world import NOBODY, Report, Stat


def post(event: Pointer[int], offset: int, report: Report) -> None:
    owner = world.image_at(offset)
    atomic_add(event, 1)
    waiting.wake_watchers(world.images[owner])
    world.conclude(owner if world.images[owner].current_status() == Stat.FAILED_IMAGE else NOBODY, report)


def wait(event: Pointer[int], until_count: int, report: Report) -> None:
    threshold, waiter = max(until_count, 1), waiting.Waiter()
    while atomic_load(event, "acquire") < threshold and not (waiter.rounds > world.spins and _is_alone()):
        waiter.pause(world.me, report[2])
    waiter.finish()
    if atomic_load(event, "acquire") < threshold:
        world.complain(Stat.NO_POSTER, report, "no image is left to post this event")
    else:
        atomic_add(event, -threshold, "acquire")
        world.conclude(NOBODY, report)


def _is_alone() -> bool:
    for image in range(world.count):  # noqa: SIM110
        if image != world.me and not world.images[image].current_status():
            return False
    return True
