"""Strided puts and gets that neighbours make at about the same time, as those of a halo are.

Such a transfer moves a whole cache line for each element, and the owner then fetches each back. So it is offered to the
owner, who usually has one of its own to offer, and who scatters or gathers the elements in its own cache. They travel
packed. An offer that is not taken soon is carried out after all. Either way it is complete when `settle` returns.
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
    inline,
)
from loopwright.runtime import packing
from loopwright.runtime.descriptors import Descriptor
from loopwright.runtime.images import linux, mapping, world

MOST_OFFERS = 6
MOST_BYTES = 1 << 19
FEWEST_LINES = 16
CACHE_LINE = 64
PATIENCE, PATIENCE_FOR_A_LINE = 2000, 4
"""Looks at an offer before it is taken back: some microseconds."""
MOST_MISSES = 2
RETRY_PERIOD = 32
"""After misses, images try again in the same round, since they count their rounds alike."""
FREE, TAKEN = 0, -1


class Offer(Record):
    state: int
    """One more than the owner's image, while it is open."""
    is_put: int
    theirs: Descriptor = Descriptor()
    """At an address that holds on every image."""
    own: Descriptor = Descriptor()
    window: int
    patience: int
    padding: Pointer[int] = buffer(int, 10)
    elements: Pointer[U8] = buffer(U8, MOST_BYTES)


offers = buffer(Offer, MOST_OFFERS)
pending: int = 0
misses: int = 0
rounds: int = 0


def offer(is_put: int, theirs: Descriptor, own: Descriptor, window: int) -> int:
    """Gives 0 if the caller is to move the elements itself."""
    global pending
    lines, count = _scattered_lines(theirs), theirs.count()
    is_awaited = world.spins > 0 and world.network is None and (misses < MOST_MISSES or rounds % RETRY_PERIOD == 0)
    fits = lines >= FEWEST_LINES and count * theirs.element_size <= MOST_BYTES and count == own.count()
    is_made = window != 0 and is_awaited and fits
    if not is_made or not _may_join(is_put, window):
        _complete()
    if not is_made:
        return 0
    made, owner = offers[pending], world.image_at(window)
    made.is_put, made.window, made.patience = is_put, window, PATIENCE + PATIENCE_FOR_A_LINE * lines
    made.theirs.copy(theirs)
    if not mapping.arena.holds(theirs.address):
        made.theirs.address = mapping.shared_address(owner, theirs.address - window)
    if is_put:
        packing.pack(made.elements, own)
    else:
        made.own.copy(own)
    atomic_store(address_of(made.state), owner + 1, "release")
    pending += 1
    return 1


@inline
def _scattered_lines(array: Descriptor) -> int:
    """How many cache lines it uses only a part of. A halo may be a few elements wide."""
    first = array.dimensions[0]
    if abs(first.stride) >= CACHE_LINE and 2 * array.element_size <= CACHE_LINE:
        return array.count()
    is_narrow = array.rank > 1 and 0 < 2 * first.extent * abs(first.stride) <= CACHE_LINE
    return array.count() // first.extent if is_narrow and abs(array.dimensions[1].stride) >= CACHE_LINE else 0


def _may_join(is_put: int, window: int) -> bool:
    """Whether it cannot depend on the pending offers. Gets are unpacked in their order."""
    for index in range(pending):
        if offers[index].is_put != is_put or (is_put and offers[index].window == window):
            return False
    return pending < MOST_OFFERS


def settle() -> None:
    global rounds
    _complete()
    rounds += 1


def _complete() -> None:
    global pending, misses
    for index in range(pending):
        made, looks = offers[index], 0
        is_missed = False
        while (state := atomic_load(address_of(made.state), "acquire")) != FREE:
            _take_offers()
            looks += 1
            if looks > made.patience and state == TAKEN:
                linux.sched_yield()
            elif looks > made.patience:
                is_missed = _carry_out(made, state)
        misses = misses + 1 if is_missed else 0
    # Whoever took an offer had made its own by then.
    _take_offers()
    for index in range(pending):
        if not offers[index].is_put:
            packing.unpack(offers[index].own, offers[index].elements)
    pending = 0


def _take_offers() -> None:
    """Those that the images to which this one has made offers have made to it."""
    for index in range(pending):
        theirs = (offers.cast(U8) + offers[index].window).cast(Offer)
        for slot in range(MOST_OFFERS):
            if atomic_load(address_of(theirs[slot].state), "acquire") == world.me + 1:
                _carry_out(theirs[slot], world.me + 1)


def _carry_out(offered: Offer, state: int) -> bool:
    """Unless the other image is first."""
    if atomic_compare_exchange(address_of(offered.state), state, TAKEN) != state:
        return False
    if offered.is_put:
        packing.unpack(offered.theirs, offered.elements)
    else:
        packing.pack(offered.elements, offered.theirs)
    atomic_store(address_of(offered.state), FREE, "release")
    return True
