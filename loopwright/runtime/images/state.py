"""What compiled code reads about the current team. Whatever links this module starts images with `main`."""

from __future__ import annotations

from loopwright.frontends.python.native import Address, buffer, size_of, startup
from loopwright.runtime import control, libc
from loopwright.runtime.images import launch, mapping, world
from loopwright.runtime.images.world import Team

index: int = 1
count: int = 1
offsets = buffer(int, world.MOST_IMAGES)
"""For each image: from the address of a coarray here to that of the same one there."""


@startup
def prepare() -> None:
    """A library has no `main` of ours, and stays one image."""
    launch.stand_alone()
    enter(world.initial)
    control.start_images = _start


def _start() -> None:
    launch.start()
    enter(world.initial)


def enter(team: Team) -> None:
    global index, count
    index, count, world.team = team.index + 1, team.count, team
    libc.memcpy(offsets, team.offsets, count * size_of(int))


def displacement(offset: int, target: Address, where: bytes) -> int:
    """From the address that a pointer has on the image at this offset, to where its target is seen from here."""
    if not offset or not target:
        return 0
    if not (shared := mapping.shared_address(world.image_at(offset), target)):
        control.error(where, b"the target of this pointer is in memory that other images cannot reach")
    return int(shared) - int(target)
