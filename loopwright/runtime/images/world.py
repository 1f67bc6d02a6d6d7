"""What images know of each other, and how their statements report failure."""

from __future__ import annotations

from collections.abc import Callable
from enum import IntEnum
from typing import TypeAlias

from loopwright.dialects import coarray
from loopwright.frontends.python.native import (
    I32,
    NULL,
    U8,
    Address,
    Pointer,
    Record,
    address_of,
    atomic_load,
    buffer,
    c_string,
    inline,
    start_of,
    trailing_zeros,
)
from loopwright.runtime import control, libc, scalars

Report: TypeAlias = tuple[bytes, bytes, bytes]
"""A statement's `stat` and `errmsg` variables, and its position in the source."""

MOST_IMAGES = coarray.MOST_IMAGES
NOBODY = -1
NO_SUCH_IMAGE = "image %ld is not among the %ld images of the team"
PAYLOAD = 16
ALIGNMENT = 128
"""Processors fetch cache lines in pairs."""


class Stat(IntEnum):
    LOCKED, LOCKED_OTHER_IMAGE, UNLOCKED = range(1, 4)
    BAD_IMAGE, BAD_TEAM, NO_POSTER = range(4, 7)
    ALLOCATION = 5014
    STOPPED_IMAGE, FAILED_IMAGE, UNLOCKED_FAILED_IMAGE = range(6000, 6003)


class Topic(IntEnum):
    """What a sleeper waits for, so that nothing else wakes it."""

    BARRIER, PAIR, EVENT, LOCK = range(4)


TOPICS = len(Topic)


class Bell(Record):
    sleepers: I32
    pulse: I32


class Image(Record):
    """One for each image, in shared memory."""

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
    stack_start: int
    padding: Pointer[int] = buffer(int, 4)

    @inline
    def current_status(self) -> int:
        return atomic_load(address_of(self.status), "acquire")


class Message(Record):
    signature: int
    """Says what the image is doing, so that a mismatch is found."""
    payload: Pointer[int] = buffer(int, PAYLOAD // 8)


class Slot(Record):
    """An image's place in the barriers of one team. Its first cache line is all that a barrier touches."""

    epoch: int
    messages: Pointer[Message] = buffer(Message, 2)
    """For even and for odd epochs."""
    team_number: int
    wanted_index: int
    padding: Pointer[int] = buffer(int, 7)


class Member(Record):
    image: int
    slot: Slot
    """Where it announces itself: its own slot, or across nodes one that this image keeps for it."""
    outbox: Slot
    """Across nodes, the slot that it keeps for this image."""
    received: Message = Message()


class Team(Record):
    number: int
    parent: Team | None
    index: int
    count: int
    epoch: int
    members: Pointer[Member]
    offsets: Pointer[int]
    formation: Pointer[Slot | None]
    """The slot that each image of the parent offered, to this team or a sibling."""


me: int = 0
"""Here images count from zero, in the initial team."""
count: int = 1
images: Pointer[Image] = NULL
sync_counts: Pointer[int] = NULL
"""How often each image has named each other in `sync images`, in padded rows."""
spins: int = 0
initial = Team()
team: Team | None = None
stride: int = 1
slots: Pointer[Slot] = NULL
"""Those of the initial team."""
communicate: Callable[[int, Address, int, int, int], int] | None = None
"""Across nodes: completes this image's loads and stores, and is then `atomics.apply`, unless the address is null."""


@inline
def current_team() -> Team:
    return team or initial


@inline
def row_length() -> int:
    return count + -count % (ALIGNMENT // 8)


@inline
def offset_of(image: int) -> int:
    return (image - me) % count * stride


@inline
def image_at(offset: int) -> int:
    image = me + (offset >> trailing_zeros(stride))
    return image - count if image >= count else image


@inline
def conclude(absent: int, report: Report) -> bool:
    """`absent` is an image that did not take part, or `NOBODY`. Tells whether all went well."""
    if absent != NOBODY:
        miss(absent, report)
    elif start_of(report[0]):
        scalars.set_integer(report[0], 0)
    return absent == NOBODY


def miss(image: int, report: Report) -> None:
    stat = images[image].current_status()
    complain(stat, report, "image %ld has stopped" if stat == Stat.STOPPED_IMAGE else "image %ld has failed", image + 1)


@inline
def graver(absent: int, other: int) -> int:
    """A stopped image is reported before a failed one."""
    return other if absent == NOBODY or images[absent].current_status() == Stat.FAILED_IMAGE else absent


def complain(stat: int, report: Report, template: str, first: int = 0, second: int = 0) -> None:
    """Ends the program if the statement has no `stat`. The template is `printf`'s."""
    text = buffer(U8, control.LONGEST_MESSAGE)
    libc.snprintf(text, control.LONGEST_MESSAGE, template, first, second)
    if not start_of(report[0]):
        control.error(report[2], c_string(text).encode())
    scalars.set_integer(report[0], stat)
    scalars.set_text(report[1], c_string(text).encode())


@inline
def without_stat(where: bytes) -> Report:
    absent: Address = NULL
    return absent.view(0), absent.view(0), where


@inline
def has_member(group: Team, index: int, report: Report) -> bool:
    if not 1 <= index <= group.count:
        complain(Stat.BAD_IMAGE, report, NO_SUCH_IMAGE, index, group.count)
    return 1 <= index <= group.count


def vital(block: Address) -> Address:
    """Memory without which the images cannot keep in step."""
    if not block:
        give_up("out of memory")
    return block


def give_up(what: str) -> None:
    libc.dprintf(2, "error: cannot run images: %s (%s)\n", what, libc.strerror(libc.errno()))
    libc.exit(control.ERROR_EXIT)
