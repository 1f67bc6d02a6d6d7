"""What compiled code reads about the current team. Whatever links this module starts images with `main`."""

from __future__ import annotations

from loopwright.dialects.coarray import LISTED_WINDOWS
from loopwright.frontends.python.native import U8, Address, address_of, buffer, size_of, startup
from loopwright.runtime import control
from loopwright.runtime.images import launch, mapping, transfers, world
from loopwright.runtime.images.world import Team

index: int = 1
count: int = 1
listed: int = 1
offsets = buffer(int, LISTED_WINDOWS)
"""The windows of the first `listed` images."""
is_spread: int = 0
arena_start: int = 0
arena_size: int = (1 << 63) - 1
"""An address in this range means the same on every image."""


@startup
def prepare() -> None:
    """A library has no `main` of ours, and stays one image."""
    launch.stand_alone()
    enter(world.initial)
    control.start_images = _start


def _start() -> None:
    global is_spread, arena_start, arena_size
    launch.start()
    is_spread = world.network is not None
    if world.count > 1:
        arena_start, arena_size = int(mapping.arena.start), 0 if is_spread else mapping.arena.size
    enter(world.initial)


def enter(team: Team) -> None:
    global index, count, listed
    index, count, listed, world.team = team.index + 1, team.count, min(team.count, LISTED_WINDOWS), team
    for each in range(listed):
        offsets[each] = world.window_of(team.image(each))


def displacement(window: int, target: Address, where: bytes) -> int:
    """From the address that a pointer has on the image with this window, to what names its target here."""
    if not window or not target:
        return 0
    if world.network is None:
        if shared := mapping.shared_address(world.image_at(window), target):
            return int(shared) - int(target)
    elif mapping.own.holds(target) or mapping.static.holds(target) or _is_on_stack(window, target):
        return window
    control.error(where, b"the target of this pointer is in memory that other images cannot reach")
    return 0


def _is_on_stack(window: int, target: Address) -> bool:
    stack = mapping.Range()
    transfers.get(address_of(stack), address_of(mapping.stack).cast(U8) + window, size_of(mapping.Range))
    return stack.holds(target)
