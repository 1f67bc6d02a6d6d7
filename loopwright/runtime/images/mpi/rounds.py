"""Barriers and collectives among spread images, by recursive doubling.

The first images pair up until a power of two remain. In each step those exchange with another, at twice the distance of
the step before, and at last tell their pairs. An image that has stopped or failed still relays, and adds its absence.
"""

from __future__ import annotations

from loopwright.frontends.python.native import (
    NULL,
    U8,
    Address,
    Pointer,
    address_of,
    buffer,
    inline,
    leading_zeros,
    start_of,
)
from loopwright.runtime import libc, memory
from loopwright.runtime.images import reports, world
from loopwright.runtime.images.folds import Fold, Operation
from loopwright.runtime.images.mpi import access, letters, library
from loopwright.runtime.images.mpi.letters import Kind, Letter
from loopwright.runtime.images.mpi.library import Tag
from loopwright.runtime.images.reports import NOBODY
from loopwright.runtime.images.world import MOST_STEPS, Exchange, Team

NO_PARTNER = -1
LARGEST_PART = 1 << 24


@inline
def _doublings(team: Team) -> int:
    return 63 - leading_zeros(team.count)


@inline
def _paired(team: Team) -> int:
    return 2 * (team.count - (1 << _doublings(team)))


@inline
def _inbox(team: Team) -> int:
    return 2 * team.step + team.epoch % 2


def _partner(team: Team, step: int) -> int:
    """Steps count from 0, in which pairs meet, to one more than the doublings, in which they meet again."""
    index, paired = team.index, _paired(team)
    if not 1 <= step <= _doublings(team):
        return index ^ 1 if index < paired else NO_PARTNER
    if index < paired and index % 2:
        return NO_PARTNER
    other = (index // 2 if index < paired else index - paired // 2) ^ 1 << step - 1
    return 2 * other if 2 * other < paired else other + paired // 2


def meet(team: Team, exchange: Exchange) -> int:
    access.fence()
    _begin(team, exchange, NOBODY)
    while not _advance(team, exchange):
        letters.await_from(team.image(_partner(team, team.step)))
    return team.absence


def relay(absence: int) -> None:
    """Once this image has ended, for any team that needs it."""
    nothing, team = Exchange(), world.newest_team
    while team is not None:
        if not team.is_meeting and _is_awaited(team):
            _begin(team, nothing, absence)
        if not team.is_meeting or not _advance(team, nothing):
            team = team.older


def _is_awaited(team: Team) -> bool:
    for step in range(MOST_STEPS):  # noqa: SIM110
        if team.inboxes[2 * step + (team.epoch + 1) % 2]:
            return True
    return False


def _begin(team: Team, exchange: Exchange, absence: int) -> None:
    team.epoch, team.step, team.absence, team.is_meeting = team.epoch + 1, 0, absence, True
    _send_step(team, exchange)


def _send_step(team: Team, exchange: Exchange) -> None:
    partner, letter = _partner(team, team.step), letters.outgoing
    if partner != NO_PARTNER and (team.step <= _doublings(team) or partner > team.index):
        letter.team = team.members[partner].place.cast(Team)[0] if team.members else team
        letter.inbox, letter.signature, letter.absence = _inbox(team), exchange.signature, team.absence
        letters.send(team.image(partner), Kind.BARRIER, exchange.data)


def _advance(team: Team, exchange: Exchange) -> bool:
    """As far as the letters that have come allow. Tells whether the barrier is over."""
    while True:
        partner, is_last = _partner(team, team.step), team.step > _doublings(team)
        if partner != NO_PARTNER and (not is_last or partner < team.index):
            inbox = team.inboxes + _inbox(team)
            if not inbox[0]:
                return False
            _read(team, exchange, inbox[0].cast(Letter)[0], partner < team.index, is_last)
            memory.release(inbox[0])
            inbox[0] = NULL
        if is_last:
            team.is_meeting = False
            return True
        team.step += 1
        _send_step(team, exchange)


def _read(team: Team, exchange: Exchange, letter: Letter, is_earlier: bool, is_result: bool) -> None:
    team.absence = max(team.absence, letter.absence)
    if team.absence != NOBODY:
        return
    if letter.signature != exchange.signature:
        reports.mismatch(letter.sender, exchange.where)
    if is_result:
        libc.memcpy(start_of(exchange.data), letter.payload, letter.size)
    elif exchange.fold is not None and letter.size:
        _fold_in_order(exchange.fold, start_of(exchange.data), letter.payload, letter.size, is_earlier)


def _fold_in_order(fold: Fold, own: Pointer[U8], theirs: Pointer[U8], size: int, is_earlier: bool) -> None:
    if is_earlier:
        fold.apply(theirs, own, size)
        libc.memcpy(own, theirs, size)
    else:
        fold.apply(own, theirs, size)


def combine(team: Team, fold: Fold, data: Address, size: int) -> None:
    """After a barrier at which nobody was absent."""
    part = max(LARGEST_PART // fold.element_size, 1) * fold.element_size
    is_broadcast = fold.operation == Operation.BROADCAST
    theirs = NULL if is_broadcast else reports.vital(memory.allocate(min(size, part)))
    while size:
        length = min(size, LARGEST_PART if is_broadcast else part)
        if is_broadcast:
            _broadcast(team, fold.image - 1, data.view(length))
        else:
            _reduce(team, fold, data, theirs, length)
        data, size = data + length, size - length
    memory.release(theirs)


def _swap(image: int, sent: bytes, received: bytes) -> None:
    """Either may be empty."""
    receipt, dispatch, group = 0, 0, library.everyone
    with library.lock:
        if received:
            library.MPI_Irecv(
                start_of(received), len(received), library.byte, image, Tag.BULK, group, address_of(receipt)
            )
        if sent:
            library.MPI_Isend(start_of(sent), len(sent), library.byte, image, Tag.BULK, group, address_of(dispatch))
            library.wait(address_of(dispatch))
        if received:
            library.wait(address_of(receipt))


def _broadcast(team: Team, source: int, data: bytes) -> None:
    """Down a binomial tree."""
    place = (team.index - source) % team.count
    distance = place & -place if place else 2 << _doublings(team)
    if place:
        _swap(team.image((team.index - distance) % team.count), b"", data)
    while distance := distance // 2:
        if place + distance < team.count:
            _swap(team.image((team.index + distance) % team.count), data, b"")


def _reduce(team: Team, fold: Fold, data: Address, theirs: Address, size: int) -> None:
    """Each step halves what an image is in charge of; then the steps are taken backwards, to gather the results."""
    pair = _partner(team, 0)
    if pair != NO_PARTNER and pair < team.index:
        _swap(team.image(pair), data.view(size), b"")
        _swap(team.image(pair), b"", data.view(size))
        return
    if pair != NO_PARTNER:
        _swap(team.image(pair), b"", theirs.view(size))
        fold.apply(data, theirs, size)
    kept, given = buffer(bytes, MOST_STEPS), buffer(bytes, MOST_STEPS)
    kept[0] = data.view(size)
    for step in range(1, _doublings(team) + 1):
        partner, whole = _partner(team, step), kept[step - 1]
        half = len(whole) // fold.element_size // 2 * fold.element_size
        is_earlier = partner < team.index
        kept[step], given[step] = (whole[half:], whole[:half]) if is_earlier else (whole[:half], whole[half:])
        _swap(team.image(partner), given[step], theirs.view(len(kept[step])))
        # One image folds each element, so the order matters only to the program's own operation.
        is_ordered = is_earlier and fold.operation == Operation.REDUCE
        _fold_in_order(fold, start_of(kept[step]), theirs, len(kept[step]), is_ordered)
    for step in range(_doublings(team), 0, -1):
        _swap(team.image(_partner(team, step)), kept[step], given[step])
    if pair != NO_PARTNER:
        _swap(team.image(pair), data.view(size), b"")
