"""A thread in each image of an MPI job, for what cannot wait until the image next communicates."""

from __future__ import annotations

from loopwright.frontends.python.native import NULL, U8, Address, address_of, atomic_load, atomic_store, size_of
from loopwright.runtime import control, libc
from loopwright.runtime.images import atomics, linux, reports, supervisor, waiting, world
from loopwright.runtime.images.mpi import access, letters, library, segments

SHORT_NAP, LONG_NAP = 100, 1000
"""In microseconds. Waking costs some ten, so naps are short only early in a segment, when the others fetch."""
NAPS_IN_A_SEGMENT = 200
"""Then the cache is emptied, so that a loop which waits for a volatile coarray does end."""
WATCH_MICROSECONDS = 20_000
WATCHES_IN_A_TICK = supervisor.TICK_NANOSECONDS // 1000 // WATCH_MICROSECONDS + 1
WARNING_SECONDS = 2

thread: int = 0
launcher: int = 0
is_leaving: int = 0
is_doomed: int = 0
"""Another image sets this before it aborts the job."""


def start() -> None:
    """Signals are left to the image's own threads."""
    global launcher
    launcher = linux.getppid()
    every, usual = linux.Mask(), linux.Mask()
    libc.memset(every.words, 0xFF, size_of(linux.Mask))
    linux.sigprocmask(linux.SIG_BLOCK, every, usual)
    if error := linux.pthread_create(address_of(thread), NULL, _watch if world.network is None else _serve, NULL):
        libc.set_errno(error)
        reports.give_up("cannot start a thread")
    linux.sigprocmask(linux.SIG_SETMASK, usual, None)


def stop() -> None:
    atomic_store(address_of(is_leaving), 1)
    linux.syscall(linux.SYS_FUTEX, address_of(is_leaving), linux.FUTEX_WAKE, 1)
    linux.pthread_join(thread, NULL)


def end_all(exit_status: int) -> None:
    """After an error. The others first write out their files, as far as they can be told in time."""
    deadline = linux.time(NULL) + WARNING_SECONDS
    for image in range(world.count):
        if linux.time(NULL) <= deadline:
            atomics.store((address_of(is_doomed).cast(U8) + world.window_of(image)).cast(int), 1)
    library.abort(exit_status)


def _goes_on_after(microseconds: int) -> bool:
    global launcher
    nap = libc.Timespec()
    nap.nanoseconds = 1000 * microseconds
    linux.syscall(linux.SYS_FUTEX, address_of(is_leaving), linux.FUTEX_WAIT, 0, nap)
    if atomic_load(address_of(is_doomed)) and control.flush_units is not None:
        atomic_store(address_of(is_doomed), 0)
        control.flush_units(True)
    if launcher != (parent := linux.getppid()):
        launcher = parent
        segments.remove_names(segments.OF_OPEN_MPI)
    return not atomic_load(address_of(is_leaving))


def _serve(_: Address) -> None:
    """Lets the others' accesses complete while the image computes."""
    nap, naps, letters_seen = SHORT_NAP, 0, 0
    while _goes_on_after(nap):
        nap = min(nap + nap // 4, LONG_NAP)
        if libc.pthread_mutex_trylock(library.lock):
            continue
        naps += 1
        if letters_seen != letters.sent:
            nap, naps, letters_seen = SHORT_NAP, 1, letters.sent
        elif naps % NAPS_IN_A_SEGMENT == 0:
            access.end_segment()
        library.progress()
        libc.pthread_mutex_unlock(library.lock)


def _watch(_: Address) -> None:
    """On one node, the first image's looks for a deadlock."""
    watcher, watches = supervisor.Supervisor(), 0
    watcher.sightings = reports.vital(libc.calloc(world.count, size_of(supervisor.Sighting)))
    while _goes_on_after(WATCH_MICROSECONDS):
        watches += 1
        if not world.me and watches % (WATCHES_IN_A_TICK * waiting.stretch()) == 0 and watcher.reports_deadlock():
            control.flush_output()
            end_all(control.ERROR_EXIT)
