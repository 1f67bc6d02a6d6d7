"""The messages by which spread images keep in step. Each is read in the order that its sender wrote it."""

from __future__ import annotations

from enum import IntEnum

from loopwright.frontends.python.native import (
    I8,
    I16,
    I32,
    NULL,
    U8,
    Pointer,
    Record,
    address_of,
    buffer,
    size_of,
    start_of,
)
from loopwright.runtime import libc, memory
from loopwright.runtime.images import reports, waiting, world
from loopwright.runtime.images.mpi import access, library
from loopwright.runtime.images.mpi.library import Tag
from loopwright.runtime.images.reports import NOBODY
from loopwright.runtime.images.world import NETWORK_PAYLOAD, Team


class Kind(IntEnum):
    BARRIER, SIGNAL, FAREWELL = range(3)


class Letter(Record):
    """Only as much of the payload exists as its size says."""

    kind: I8
    inbox: I8
    size: I16
    sender: I32
    absence: int
    signature: int
    team: Team
    """The receiver's."""
    payload: Pointer[U8] = buffer(U8, NETWORK_PAYLOAD)


HEADER = 32


class Partner(Record):
    signals: int
    """Those that this image has not answered."""
    absence: int


incoming = Letter()
outgoing = Letter()
sent: int = 0
received: int = 0
unanswered: int = 0
partners: Pointer[Partner] = NULL
"""By image. Only the pages of those that write take memory."""


def open() -> None:
    global partners
    partners = reports.vital(libc.calloc(world.count, size_of(Partner)))


def send(image: int, kind: int, payload: bytes) -> None:
    """The caller has filled in the rest of `outgoing`."""
    global sent
    outgoing.kind, outgoing.sender, outgoing.size = kind, world.me, len(payload)
    libc.memcpy(outgoing.payload, start_of(payload), len(payload))
    request, size, waiter = 0, HEADER + len(payload), waiting.Waiter()
    sent += 1
    with library.lock:
        library.MPI_Isend(
            address_of(outgoing), size, library.byte, image, Tag.LETTER, library.everyone, address_of(request)
        )
        # The other image may be stuck in the same way.
        while not library.is_done(address_of(request)):
            receive_any()
            waiter.make_way()


def receive_any() -> bool:
    """If one has come. The caller holds the lock. A receive from any source can get lost in MPICH 5 over UCX."""
    if (sender := library.sender_of(Tag.LETTER)) >= 0:
        _receive(sender)
    return sender >= 0


def await_from(image: int) -> None:
    with library.lock:
        _receive(image)


def _receive(image: int) -> None:
    global received, unanswered
    request, room = 0, size_of(Letter)
    library.MPI_Irecv(
        address_of(incoming), room, library.byte, image, Tag.LETTER, library.everyone, address_of(request)
    )
    library.wait(address_of(request))
    received += 1
    if incoming.kind == Kind.BARRIER:
        copy = reports.vital(memory.allocate(HEADER + incoming.size))
        libc.memcpy(copy, address_of(incoming), HEADER + incoming.size)
        incoming.team.inboxes[incoming.inbox] = copy
    elif incoming.kind == Kind.SIGNAL:
        partners[incoming.sender].signals += 1
        unanswered += 1
    else:
        partners[incoming.sender].absence = incoming.absence


def signal(image: int) -> None:
    """`sync images` sends all its signals, and then awaits as many."""
    access.fence()
    if image != world.me:
        send(image, Kind.SIGNAL, b"")


def await_signal(image: int) -> int:
    global unanswered
    if image == world.me:
        return NOBODY
    partner = partners[image]
    while not partner.signals and partner.absence == NOBODY:
        await_from(image)
    if not partner.signals:
        return partner.absence
    partner.signals, unanswered = partner.signals - 1, unanswered - 1
    return NOBODY


def bid_farewell(absence: int) -> None:
    """Once this image has ended, to those that wait for its signal."""
    global unanswered
    for image in range(world.count if unanswered else 0):
        if partners[image].signals:
            unanswered -= partners[image].signals
            partners[image].signals, outgoing.absence = 0, absence
            send(image, Kind.FAREWELL, b"")
