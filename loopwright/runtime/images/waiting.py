"""Waits for another image: first by spinning, then by yielding, and at last asleep."""

from __future__ import annotations

from loopwright.frontends.python.native import (
    NULL,
    Record,
    address_of,
    atomic_add,
    atomic_fence,
    atomic_load,
    atomic_store,
    inline,
)
from loopwright.runtime import libc
from loopwright.runtime.images import atomics, linux, world
from loopwright.runtime.images.world import TOPICS, Bell

YIELDS = 2000
NAP_NANOSECONDS = 100_000_000
"""A sleeper looks again this often, by which the supervisor knows that it is stuck."""
SERVING_YIELDS = 500_000
DOZE_MICROSECONDS = 50
EVERYBODY = (1 << 31) - 1


class Waiter(Record):
    """Call `pause` for as long as a condition fails, and then `finish`."""

    rounds: int
    watched: Bell | None
    pulse: int

    @inline
    def pause(self, awaited: int, topic: int, where: bytes) -> None:
        """`awaited` is the image whose bell is rung when the condition changes."""
        self.rounds += 1
        if self.rounds > world.spins:
            self.rest(awaited, topic, where)

    def rest(self, awaited: int, topic: int, where: bytes) -> None:
        if world.communicate is not None:
            self._serve()
            return
        if self.rounds == world.spins + 1:
            announce(topic)
        if self.rounds <= world.spins + YIELDS:
            linux.sched_yield()
        else:
            self._sleep(world.images[awaited].bells[topic], where)

    def _sleep(self, bell: Bell, where: bytes) -> None:
        """The first call only enlists, since the condition must be checked again after that."""
        own = world.images[world.me]
        if self.watched is bell:
            nap = libc.Timespec()
            nap.nanoseconds = NAP_NANOSECONDS
            atomic_add(address_of(own.checks), 1)
            linux.syscall(linux.SYS_FUTEX, address_of(bell.pulse), linux.FUTEX_WAIT, self.pulse, nap)
        else:
            self.finish()
            self.watched, own.waits_at = bell, where
            atomic_add(address_of(own.sleeps), 1)
            atomic_add(address_of(bell.sleepers), 1)
        self.pulse = atomic_load(address_of(bell.pulse))

    def _serve(self) -> None:
        """Across nodes nobody could wake a sleeper, whom the others need in order to reach its memory."""
        atomics.fence()
        if self.rounds <= SERVING_YIELDS:
            linux.sched_yield()
        else:
            libc.usleep(DOZE_MICROSECONDS)

    @inline
    def finish(self) -> None:
        if self.watched is not None:
            atomic_add(address_of(self.watched.sleepers), -1)
            atomic_add(address_of(world.images[world.me].sleeps), 1)


@inline
def announce(topic: int) -> None:
    """Wakes whoever waits for what this image has just stored."""
    atomic_fence()
    ring(world.me, topic)


@inline
def ring(image: int, topic: int) -> None:
    """After a sequentially consistent store."""
    bell = world.images[image].bells[topic]
    if atomic_load(address_of(bell.sleepers)):
        atomic_add(address_of(bell.pulse), 1)
        linux.syscall(linux.SYS_FUTEX, address_of(bell.pulse), linux.FUTEX_WAKE, EVERYBODY, NULL)


def set_status(image: int, status: int) -> None:
    atomic_store(address_of(world.images[image].status), status)
    for topic in range(TOPICS):
        ring(image, topic)
