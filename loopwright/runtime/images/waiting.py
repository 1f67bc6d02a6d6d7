"""Waits for another image: first by spinning, then by yielding, and at last asleep."""

from __future__ import annotations

from loopwright.frontends.python.native import (
    NULL,
    U8,
    Record,
    address_of,
    atomic_add,
    atomic_fence,
    atomic_load,
    atomic_store,
    inline,
)
from loopwright.runtime import clocks, libc
from loopwright.runtime.images import atomics, linux, world
from loopwright.runtime.images.world import TOPICS, Bell

YIELDS, FEWEST_YIELDS = 2000, 4
"""Each gives all the images on the core a turn, so a crowd gets fewer."""
FEWEST_SPINS = 1000
CROWD = 64
NAP_NANOSECONDS = 100_000_000
"""A sleeper looks again this often, by which the supervisor knows that it is stuck."""
SPINS_IN_A_POLL = 16
SERVING_YIELDS = 100_000
DOZE_MICROSECONDS = 50
EVERYBODY = (1 << 31) - 1
LONG_YIELD, TOLERATED_LOSS, SLEEP_PRICE = 200_000, 4_000_000, 20_000
"""In nanoseconds."""

loss: int = 0
"""On a busy machine a yield gives another program a whole turn, while a sleeper gets its core back as it is woken. This
is the time lost so, less the price of each wait since."""


class Waiter(Record):
    """Call `pause` for as long as a condition fails, and then `finish`."""

    rounds: int
    watched: Bell | None
    pulse: int

    @inline
    def pause(self, awaited: int, topic: int, where: bytes) -> None:
        """`awaited` is the image whose bell is rung when the condition changes."""
        if world.network is not None:
            world.network.serve()
            self.make_way()
            return
        self.rounds = max(self.rounds + 1, world.spins - FEWEST_SPINS if loss > TOLERATED_LOSS else 0)
        if self.rounds > world.spins:
            self.rest(awaited, topic, where)

    def rest(self, awaited: int, topic: int, where: bytes) -> None:
        global loss
        if self.rounds == world.spins + 1:
            announce(topic)
            loss = max(loss - SLEEP_PRICE, 0)
        yields = YIELDS // world.crowding // world.crowding + FEWEST_YIELDS
        if self.rounds <= world.spins + yields and loss <= TOLERATED_LOSS:
            _yield()
        else:
            self._sleep(world.images[awaited].bells[topic], where)

    def _sleep(self, bell: Bell, where: bytes) -> None:
        """The first call only enlists, since the condition must be checked again after that."""
        own = world.images[world.me]
        if self.watched is bell:
            nap = stretched(libc.Timespec(), NAP_NANOSECONDS)
            atomic_add(address_of(own.checks), 1)
            linux.syscall(linux.SYS_FUTEX, address_of(bell.pulse), linux.FUTEX_WAIT, self.pulse, nap)
        else:
            self.finish()
            self.watched, own.waits_at = bell, where
            atomic_add(address_of(own.sleeps), 1)
            atomic_add(address_of(bell.sleepers), 1)
        self.pulse = atomic_load(address_of(bell.pulse))

    def make_way(self) -> None:
        """Between polls of the network, where nobody could wake a sleeper."""
        self.rounds += 1
        if self.rounds > SERVING_YIELDS // world.crowding:
            libc.usleep(DOZE_MICROSECONDS)
        elif self.rounds > world.spins // SPINS_IN_A_POLL:
            linux.sched_yield()

    @inline
    def finish(self) -> None:
        if self.watched is not None:
            atomic_add(address_of(self.watched.sleepers), -1)
            atomic_add(address_of(world.images[world.me].sleeps), 1)


def _yield() -> None:
    """If images take turns on a core, a long one is no loss."""
    global loss
    start = 0 if world.crowding > 1 else clocks.now(libc.CLOCK_MONOTONIC)
    linux.sched_yield()
    if start and (elapsed := clocks.now(libc.CLOCK_MONOTONIC) - start) > LONG_YIELD:
        loss += min(elapsed, TOLERATED_LOSS)


def stretch() -> int:
    """How much longer naps are in a crowd, whose waking would leave no time for work."""
    return 1 + world.crowding // CROWD


def stretched(time: libc.Timespec, nanoseconds: int) -> libc.Timespec:
    nanoseconds *= stretch()
    time.seconds, time.nanoseconds = nanoseconds // 10**9, nanoseconds % 10**9
    return time


@inline
def announce(topic: int) -> None:
    """Wakes whoever waits for what this image has just stored."""
    atomic_fence()
    ring(world.me, topic)


@inline
def ring(image: int, topic: int) -> None:
    """After a sequentially consistent store."""
    if world.network is None and atomic_load(address_of(world.images[image].bells[topic].sleepers)):
        bell = world.images[image].bells[topic]
        atomic_add(address_of(bell.pulse), 1)
        linux.syscall(linux.SYS_FUTEX, address_of(bell.pulse), linux.FUTEX_WAKE, EVERYBODY, NULL)


@inline
def status_of(image: int) -> int:
    if world.network is None:
        return world.images[image].current_status()
    return atomics.load((address_of(world.own_status).cast(U8) + world.window_of(image)).cast(int))


def set_status(image: int, status: int) -> None:
    """It is counted first, so that whoever has seen a status finds the count above zero."""
    atomics.add(world.ended, 1)
    if world.network is not None:
        atomics.store(address_of(world.own_status), status)
        return
    atomic_store(address_of(world.images[image].status), status)
    for topic in range(TOPICS):
        ring(image, topic)
