"""The first process, which runs no image. It ends them all on an error, a signal or a deadlock."""

from __future__ import annotations

from loopwright.frontends.python.native import (
    I32,
    NULL,
    Pointer,
    Record,
    address_of,
    atomic_load,
    buffer,
    size_of,
    start_of,
)
from loopwright.runtime import control, libc
from loopwright.runtime.images import linux, reports, waiting, world
from loopwright.runtime.images.reports import Stat

TICK_NANOSECONDS = 250_000_000
TICKS_OF_GRACE = 8
"""For images to write out their buffers."""
SIGNALLED = 128
GONE = -2


class Sighting(Record):
    sleeps: int
    checks: int


class Supervisor(Record):
    running: int
    exit_status: int
    is_ending: bool
    ticks: int
    sightings: Pointer[Sighting]

    def end_all(self, exit_status: int) -> None:
        if not self.is_ending:
            self.is_ending, self.exit_status = True, exit_status
            _signal_all(linux.SIGTERM)

    def reap(self) -> None:
        outcome = buffer(I32, 1)
        while (process := linux.waitpid(-1, outcome, linux.WNOHANG)) > 0:
            for image in range(world.count):
                if world.images[image].process == process:
                    self._note_exit(image, outcome[0] & 127, outcome[0] >> 8 & 255)

    def _note_exit(self, number: int, signal: int, exit_status: int) -> None:
        image = world.images[number]
        image.process = 0
        self.running -= 1
        if self.is_ending:
            return
        if signal:
            if signal != linux.SIGPIPE:
                report_signal(number, signal)
            self.end_all(SIGNALLED + signal)
        elif image.current_status():
            self.exit_status = self.exit_status or exit_status
        elif exit_status or image.has_error:
            self.end_all(exit_status)
        else:
            # It called C's `exit`.
            waiting.set_status(number, Stat.STOPPED_IMAGE)

    def tick(self) -> None:
        if self.is_ending:
            self.ticks += 1
            if self.ticks >= TICKS_OF_GRACE:
                _signal_all(linux.SIGKILL)
        elif self.reports_deadlock():
            self.end_all(control.ERROR_EXIT)

    def reports_deadlock(self) -> bool:
        if not self._is_deadlocked() or atomic_load(world.ended) == world.count:
            return False
        libc.dprintf(2, "error: deadlock: every image that still runs is waiting for another\n")
        for number in range(world.count):
            if world.images[number].process:
                where = world.images[number].waits_at
                libc.dprintf(2, "%.*s: note: image %ld waits here\n", len(where), start_of(where), number + 1)
        return True

    def _is_deadlocked(self) -> bool:
        """Since the last tick no image has woken, and each has looked at its condition afresh."""
        is_deadlocked = True
        for number in range(world.count):
            image, seen = world.images[number], self.sightings[number]
            checks, sleeps = atomic_load(address_of(image.checks)), atomic_load(address_of(image.sleeps))
            is_stuck = sleeps % 2 == 1 and sleeps == seen.sleeps and checks >= seen.checks + 2
            is_deadlocked &= is_stuck or (not image.process and seen.sleeps == GONE)
            seen.sleeps, seen.checks = sleeps if image.process else GONE, checks
        return is_deadlocked


def report_signal(image: int, signal: int) -> None:
    libc.dprintf(2, "error: image %ld was ended by a signal: %s\n", image + 1, linux.strsignal(signal))


def _signal_all(signal: int) -> None:
    for image in range(world.count):
        if world.images[image].process:
            linux.kill(world.images[image].process, signal)


def is_ignored(signal: int) -> bool:
    """As `nohup` arranges."""
    action = linux.Action()
    linux.sigaction(signal, None, action)
    return int(action.handler) == linux.SIG_IGN


def watched_signals(signals: linux.Mask) -> None:
    linux.sigaddset(signals, linux.SIGCHLD)
    linux.sigaddset(signals, linux.SIGTERM)
    if not is_ignored(linux.SIGINT):
        linux.sigaddset(signals, linux.SIGINT)
    if not is_ignored(linux.SIGHUP):
        linux.sigaddset(signals, linux.SIGHUP)


def is_interrupted(signals: linux.Mask) -> bool:
    """Whether one of these, which are blocked, waits to end the program."""
    pending = linux.Mask()
    linux.sigpending(pending)
    return pending.words[0] & signals.words[0] & ~(1 << linux.SIGCHLD - 1) != 0


def supervise(signals: linux.Mask, started: int) -> None:
    """Does not return. The signals are blocked."""
    supervisor, tick = Supervisor(), waiting.stretched(libc.Timespec(), TICK_NANOSECONDS)
    supervisor.running = started
    supervisor.sightings = reports.vital(libc.calloc(world.count, size_of(Sighting)))
    if started < world.count and not is_interrupted(signals):
        libc.dprintf(2, "error: cannot start image %ld: %s\n", started + 1, libc.strerror(libc.errno()))
        supervisor.end_all(control.ERROR_EXIT)
    while supervisor.running or (started < world.count and not supervisor.is_ending):
        if (signal := linux.sigtimedwait(signals, NULL, tick)) < 0:
            supervisor.tick()
        elif signal != linux.SIGCHLD and not supervisor.is_ending:
            libc.dprintf(2, "error: the program was ended by a signal: %s\n", linux.strsignal(signal))
            supervisor.end_all(SIGNALLED + signal)
        supervisor.reap()
    linux._exit(supervisor.exit_status)
