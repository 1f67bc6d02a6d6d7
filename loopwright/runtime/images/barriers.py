"""The barrier of a team, which can carry a few bytes from each image to all.

Each image stores its epoch and reads all the others'. So no image relays for another, and any may stop or fail.
"""

from __future__ import annotations

from loopwright.frontends.python.native import address_of, atomic_load, atomic_store, inline
from loopwright.runtime.images import waiting, world
from loopwright.runtime.images.world import NOBODY, Message, Team

allocated_bytes: int = 0
"""Of the coarrays allocated since the last barrier, which checks that the images agree."""


@inline
def outgoing(team: Team) -> Message:
    """What the next barrier will carry."""
    return team.members[team.index].slot.messages[(team.epoch + 1) & 1]


@inline
def incoming(team: Team, index: int) -> Message:
    """What the last barrier carried. It stays until this image reaches the next."""
    return team.members[index].slot.messages[team.epoch & 1]


@inline
def has_arrived(team: Team, index: int) -> bool:
    return atomic_load(address_of(team.members[index].slot.epoch), "acquire") >= team.epoch


def meet(team: Team, signature: int, where: bytes) -> int:
    """Gives an image that will never come, or `NOBODY`."""
    global allocated_bytes
    signature, allocated_bytes = signature ^ allocated_bytes << 20, 0
    outgoing(team).signature = signature
    team.epoch += 1
    atomic_store(address_of(team.members[team.index].slot.epoch), team.epoch, "release")
    absent, waiter = NOBODY, waiting.Waiter()
    for index in range(team.count):
        if index == team.index:
            continue
        image = team.members[index].image
        while not has_arrived(team, index) and not world.images[image].current_status():
            waiter.pause(image, where)
        if not has_arrived(team, index):
            absent = world.graver(absent, image)
        elif incoming(team, index).signature != signature:
            template = "this statement does not match the collective, allocation or synchronisation of image %ld"
            world.complain(0, world.without_stat(where), template, image + 1)
    waiter.finish()
    waiting.announce()
    return absent
