"""Strided puts that come just before a synchronisation, as those of a halo do.

Such a put moves a whole cache line to the sender for each element, and the receiver then fetches each back. So the
sender packs the elements and offers them, and the receiver, who is usually sending too, scatters them in its own cache.
An offer that is not taken soon is put after all. Either way it is complete when `settle` returns.
"""

from __future__ import annotations

from loopwright.frontends.python.native import (
    U8,
    Pointer,
    Record,
    address_of,
    atomic_compare_exchange,
    atomic_load,
    atomic_store,
    buffer,
)
from loopwright.runtime.descriptors import Descriptor
from loopwright.runtime.images import linux, mapping, transfers, world

MOST_OFFERS = 4
MOST_BYTES = 1 << 15
FEWEST_ELEMENTS = 16
CACHE_LINE = 64
PATIENCE = 3000
"""Looks at an offer before it is taken back: some microseconds."""
MOST_MISSES = 2
RETRY_PERIOD = 32
"""After misses, images try again in the same round, since they count their rounds alike."""
FREE, TAKEN = 0, -1


class Offer(Record):
    state: int
    """One more than the receiver's image, while it is open."""
    window: int
    destination: Pointer[U8]
    stride: int
    count: int
    element_size: int
    padding: Pointer[int] = buffer(int, 10)
    elements: Pointer[U8] = buffer(U8, MOST_BYTES)


offers = buffer(Offer, MOST_OFFERS)
pending: int = 0
misses: int = 0
rounds: int = 0


def offer(destination: Descriptor, source: Descriptor, window: int) -> int:
    """Gives 0 if the caller is to put the elements itself. They have 4 or 8 bytes."""
    global pending
    along, size = destination.dimensions[0], destination.element_size
    is_scattered = abs(along.stride) >= CACHE_LINE and FEWEST_ELEMENTS <= along.extent <= MOST_BYTES // size
    is_awaited = world.spins > 0 and world.network is None and (misses < MOST_MISSES or rounds % RETRY_PERIOD == 0)
    if pending == MOST_OFFERS or _is_pending(window):
        _complete()
    if not window or not is_scattered or not is_awaited or along.extent != source.dimensions[0].extent:
        return 0
    made, receiver = offers[pending], world.image_at(window)
    transfers.copy_row(made.elements, size, source.address, source.dimensions[0].stride, along.extent, size)
    made.window, made.stride, made.count, made.element_size = window, along.stride, along.extent, size
    made.destination = destination.address
    if not mapping.arena.holds(destination.address):
        made.destination = mapping.shared_address(receiver, destination.address - window)
    atomic_store(address_of(made.state), receiver + 1, "release")
    pending += 1
    return 1


def settle() -> None:
    global rounds
    _complete()
    rounds += 1


def _is_pending(window: int) -> bool:
    for index in range(pending):  # noqa: SIM110
        if offers[index].window == window:
            return True
    return False


def _complete() -> None:
    global pending, misses
    for index in range(pending):
        own, looks = offers[index], 0
        while (state := atomic_load(address_of(own.state), "acquire")) != FREE:
            _take_offers()
            looks += 1
            if looks > PATIENCE and state == TAKEN:
                linux.sched_yield()
            elif looks > PATIENCE and _deliver(own, state):
                misses += 1
        misses = misses if looks > PATIENCE else 0
    # Whoever took an offer had made its own by then.
    _take_offers()
    pending = 0


def _take_offers() -> None:
    """Those that the receivers of this image's offers have made to it."""
    for index in range(pending):
        theirs = (offers.cast(U8) + offers[index].window).cast(Offer)
        for slot in range(MOST_OFFERS):
            if atomic_load(address_of(theirs[slot].state), "acquire") == world.me + 1:
                _deliver(theirs[slot], world.me + 1)


def _deliver(offered: Offer, state: int) -> bool:
    """Unless the other image is first."""
    if atomic_compare_exchange(address_of(offered.state), state, TAKEN) != state:
        return False
    size = offered.element_size
    transfers.copy_row(offered.destination, offered.stride, offered.elements, size, offered.count, size)
    atomic_store(address_of(offered.state), FREE, "release")
    return True
