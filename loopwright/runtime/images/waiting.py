"""Waits for another image: first by spinning, then by yielding, and at last asleep."""

from __future__ import annotations

from loopwright.frontends.python.native import NULL, Record, address_of, atomic_add, atomic_fence, atomic_load, inline
from loopwright.runtime import libc
from loopwright.runtime.images import atomics, linux, world
from loopwright.runtime.images.world import Image

YIELDS = 2000
NAP_NANOSECONDS = 100_000_000
"""A sleeper looks again this often, by which the supervisor knows that it is stuck."""
DOZE_MICROSECONDS = 50
EVERYBODY = (1 << 31) - 1


class Waiter(Record):
    """Call `pause` for as long as a condition fails, and then `finish`."""

    rounds: int
    watched: Image | None
    pulse: int

    @inline
    def pause(self, awaited: int, where: bytes) -> None:
        """`awaited` is the image whose watchers are woken when the condition changes."""
        self.rounds += 1
        if self.rounds > world.spins:
            self.rest(world.images[awaited], where)

    def rest(self, awaited: Image, where: bytes) -> None:
        own = world.images[world.me]
        if world.communicate is not None:
            self._serve()
            return
        if self.rounds == world.spins + 1:
            announce()
        if self.rounds <= world.spins + YIELDS:
            linux.sched_yield()
            return
        if self.watched is awaited:
            nap = libc.Timespec()
            nap.nanoseconds = NAP_NANOSECONDS
            atomic_add(address_of(own.checks), 1)
            linux.syscall(linux.SYS_FUTEX, address_of(awaited.pulse), linux.FUTEX_WAIT, self.pulse, nap)
        else:
            self.finish()
            self.watched, own.waits_at = awaited, where
            atomic_add(address_of(own.sleeps), 1)
            atomic_add(address_of(awaited.watchers), 1)
        self.pulse = atomic_load(address_of(awaited.pulse))

    def _serve(self) -> None:
        """Under MPI nobody could wake a sleeper, whom the others need in order to reach its memory."""
        atomics.fence()
        if self.rounds <= YIELDS:
            linux.sched_yield()
        else:
            libc.usleep(DOZE_MICROSECONDS)

    @inline
    def finish(self) -> None:
        if self.watched is not None:
            atomic_add(address_of(self.watched.watchers), -1)
            atomic_add(address_of(world.images[world.me].sleeps), 1)


@inline
def announce() -> None:
    """Wakes whoever waits for what this image has just stored."""
    atomic_fence()
    wake_watchers(world.images[world.me])


@inline
def wake_watchers(image: Image) -> None:
    """After a sequentially consistent store."""
    if atomic_load(address_of(image.watchers)):
        atomic_add(address_of(image.pulse), 1)
        linux.syscall(linux.SYS_FUTEX, address_of(image.pulse), linux.FUTEX_WAKE, EVERYBODY, NULL)
