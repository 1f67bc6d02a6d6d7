"""The barrier of a team, which can carry a few bytes from each image to all.

Each image stores its epoch and reads all the others'. So no image relays for another, and any may stop or fail.
"""

from __future__ import annotations

from loopwright.frontends.python.native import address_of, inline, size_of
from loopwright.runtime.images import atomics, waiting, world
from loopwright.runtime.images.world import NOBODY, PAYLOAD, Member, Message, Team, Topic

allocated_bytes: int = 0
"""Of the coarrays allocated since the last barrier, which checks that the images agree."""


@inline
def received(team: Team, index: int) -> Message:
    """What the last barrier carried from an image. This image's own is what the next will carry."""
    return team.members[index].received


@inline
def has_arrived(team: Team, index: int) -> bool:
    return atomics.load(address_of(team.members[index].slot.epoch)) >= team.epoch


@inline
def _receive(member: Member, epoch: int, has_payload: bool) -> int:
    """At once, before the sender takes the line for its next barrier. Gives the signature."""
    sent = member.slot.messages[epoch & 1]
    for word in range(PAYLOAD // 8 if has_payload else 0):
        member.received.payload[word] = atomics.load(sent.payload + word)
    return atomics.load(address_of(sent.signature))


def _send(team: Team, own: Member) -> None:
    """Across nodes an image that has left the barrier is slow to answer, so it is told rather than asked.

    Only the words that differ from the last message in the same place are sent.
    """
    words, former = address_of(own.received).cast(int), (own.slot.messages + (team.epoch & 1)).cast(int)
    for step in range(1, team.count):
        outbox = team.members[(team.index + step) % team.count].outbox
        for word in range(size_of(Message) // size_of(int)):
            if words[word] != former[word]:
                atomics.store((outbox.messages + (team.epoch & 1)).cast(int) + word, words[word])
        atomics.store(address_of(outbox.epoch), team.epoch)


def meet(team: Team, signature: int, where: bytes) -> int:
    """Gives an image that will never come, or `NOBODY`."""
    global allocated_bytes
    signature, allocated_bytes = signature ^ allocated_bytes << 20, 0
    own = team.members[team.index]
    team.epoch, own.received.signature = team.epoch + 1, signature
    if world.communicate is not None:
        _send(team, own)
    # Nothing comes between these stores, so they take the cache line from its readers only once.
    (own.slot.messages + (team.epoch & 1))[0] = own.received
    atomics.store(address_of(own.slot.epoch), team.epoch)
    absent, waiter = NOBODY, waiting.Waiter()
    for index in range(team.count):
        if index == team.index:
            continue
        image = team.members[index].image
        while not (is_there := has_arrived(team, index)) and not world.images[image].current_status():
            waiter.pause(image, Topic.BARRIER, where)
        if not is_there and not has_arrived(team, index):
            absent = world.graver(absent, image)
        elif _receive(team.members[index], team.epoch, signature != 0) != signature:
            template = "this statement does not match the collective, allocation or synchronisation of image %ld"
            world.complain(0, world.without_stat(where), template, image + 1)
    waiter.finish()
    waiting.announce(Topic.BARRIER)
    return absent
