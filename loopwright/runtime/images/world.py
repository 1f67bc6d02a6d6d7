"""What images know of each other.

An image's *window* is what must be added to the address of a coarray here to name the same one there. On one node the
sum is an address like any other. If the images are *spread* over a network it is *far*: the other image's own address,
with one more than that image in the bits that no address uses.
"""

from __future__ import annotations

import platform
from collections.abc import Callable
from enum import IntEnum

from loopwright.frontends.python.native import (
    I32,
    NULL,
    U64,
    Address,
    Pointer,
    Record,
    address_of,
    atomic_load,
    buffer,
    inline,
    pointer_at,
    trailing_zeros,
)
from loopwright.runtime.descriptors import Descriptor
from loopwright.runtime.images.folds import Fold

ADDRESS_BITS = 47 if platform.machine() == "x86_64" else 48
MOST_IMAGES = (1 << 64 - ADDRESS_BITS) - 1
MOST_ON_A_NODE = 4096
RADIX = 8
"""How many parts meet at each level of a barrier in shared memory."""
MOST_STEPS = 64 - ADDRESS_BITS + 2
PAYLOAD, NETWORK_PAYLOAD = 232, 8192
"""How many bytes a barrier can carry."""
ALIGNMENT = 128
"""Processors fetch cache lines in pairs."""


class Topic(IntEnum):
    """What a sleeper waits for, so that nothing else wakes it."""

    BARRIER, PAIR, EVENT, LOCK = range(4)


TOPICS = len(Topic)


class Bell(Record):
    sleepers: I32
    pulse: I32


class Image(Record):
    """One for each image, in shared memory, unless they are spread."""

    status: int
    """Zero while it runs."""
    bells: Pointer[Bell] = buffer(Bell, TOPICS)
    process: I32
    waits_at: bytes
    """Where it last fell asleep. All images have the text at the same address."""
    sleeps: int
    """Odd while it sleeps."""
    checks: int
    """How often it has found that it must go on waiting."""
    has_error: bool
    padding: Pointer[int] = buffer(int, 5)

    @inline
    def current_status(self) -> int:
        return atomic_load(address_of(self.status), "acquire")


class Message(Record):
    """What an image and those below it bring to one level of a barrier."""

    epoch: int
    signature: int
    """Says what the image is doing, so that a mismatch is found."""
    absence: int
    payload: Pointer[int] = buffer(int, PAYLOAD // 8)


class Slot(Record):
    messages: Pointer[Message] = buffer(Message, 2)
    """For even and for odd epochs."""


class Level(Record):
    """A range of a team's images that includes this one, cut into nearly equal parts."""

    start: int
    size: int
    parts: int
    own_part: int
    speakers: Pointer[int] = buffer(int, RADIX)
    """The member of each part that this image listens to."""
    slots: Pointer[Pointer[Slot]] = buffer(Pointer[Slot], RADIX)

    @inline
    def start_of_part(self, part: int) -> int:
        return self.start + self.size * part // self.parts


class Member(Record):
    image: int
    place: Address
    """Its slots, one for each level; or if the images are spread, its own record of the team."""


class Request(Record):
    """An image's part in `form team`. The number is zero if it took none."""

    number: int
    wanted_index: int
    place: Address


class Team(Record):
    number: int
    parent: Team | None
    index: int
    count: int
    epoch: int
    members: Pointer[Member]
    """Null for the initial team."""
    requests: Pointer[Request]
    """Those of all the parent's images."""
    depth: int
    levels: Pointer[Level]
    """From the whole team down."""
    older: Team | None
    step: int
    """This and the rest are for barriers over a network."""
    absence: int
    is_meeting: bool
    inboxes: Pointer[Address] = buffer(Address, 2 * MOST_STEPS)

    @inline
    def image(self, index: int) -> int:
        return self.members[index].image if self.members else index


class Exchange(Record):
    """One barrier. If it carries data, that becomes the fold of all the images' data."""

    signature: int
    data: bytes
    fold: Fold | None
    where: bytes


class Network(Record):
    """How spread images do what others do in shared memory. Only programs that are linked with MPI have the code."""

    serve: Callable[[], None]
    fence: Callable[[], None]
    apply: Callable[[int, Address, int, int, int], int]
    nearby: Callable[[Address], Address]
    get: Callable[[Address, Address, int], None]
    put: Callable[[Address, Address, int], None]
    move_strided: Callable[[Address, Descriptor, bool], None]
    meet: Callable[[Team, Exchange], int]
    combine: Callable[[Team, Fold, Address, int], None]
    signal: Callable[[int], None]
    await_signal: Callable[[int], int]


me: int = 0
"""Here images count from zero, in the initial team."""
count: int = 1
images: Pointer[Image] = NULL
sync_counts: Pointer[int] = NULL
"""How often each image has named each other in `sync images`, in padded rows."""
ended: Pointer[int] = NULL
"""How many images have stopped or failed."""
own_status: int = 0
"""Where spread images keep it."""
spins: int = 0
crowding: int = 1
"""How many images take turns on a core."""
initial = Team()
team: Team | None = None
newest_team: Team | None = None
stride: int = 1
slots: Pointer[Slot] = NULL
"""Those of the initial team."""
network: Network | None = None


@inline
def current_team() -> Team:
    return team or initial


@inline
def row_length() -> int:
    return count + -count % (ALIGNMENT // 8)


@inline
def window_of(image: int) -> int:
    if network is not None and image != me:
        return int(U64(image + 1) << ADDRESS_BITS)
    return (image - me if image >= me else image - me + count) * stride


@inline
def image_at(window: int) -> int:
    if network is not None:
        return owner_of(pointer_at(window))
    image = me + (window >> trailing_zeros(stride))
    return image - count if image >= count else image


@inline
def is_far(address: Address) -> bool:
    return U64(int(address)) >> ADDRESS_BITS != 0


@inline
def owner_of(address: Address) -> int:
    """Among spread images."""
    return int(U64(int(address)) >> ADDRESS_BITS) - 1 if is_far(address) else me


@inline
def at_its_owner(address: Address) -> int:
    return int(address) & (1 << ADDRESS_BITS) - 1
