"""Starts and ends an image."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

from loopwright.frontends.python.native import (
    I32,
    NULL,
    U8,
    Address,
    Pointer,
    address_of,
    atomic_store,
    buffer,
    code_at,
    size_of,
)
from loopwright.runtime import control, libc
from loopwright.runtime.images import barriers, linux, mapping, supervisor, waiting, world
from loopwright.runtime.images.world import Image, Member, Slot, Stat

SPINS = 20_000
SetThreads: TypeAlias = Callable[[I32], None]


def stand_alone() -> None:
    _form_initial_team(_create_shared_records())


def _create_shared_records() -> Pointer[Slot]:
    size = world.count * (size_of(Image) + size_of(Slot) + world.row_length() * size_of(int))
    block = linux.mmap(NULL, size, linux.READ_AND_WRITE, linux.MAP_SHARED | linux.MAP_ANONYMOUS, -1, 0)
    world.images = world.vital(NULL if int(block) == -1 else block)
    slots = (world.images + world.count).cast(Slot)
    world.sync_counts = (slots + world.count).cast(int)
    return slots


def _form_initial_team(slots: Pointer[Slot]) -> None:
    team = world.initial
    team.number, team.index, team.count = -1, world.me, world.count
    team.members = world.vital(libc.realloc(team.members, team.count * size_of(Member)))
    team.offsets = world.vital(libc.realloc(team.offsets, team.count * size_of(int)))
    for image in range(team.count):
        team.members[image].image, team.members[image].slot = image, slots[image]
        team.offsets[image] = world.offset_of(image)


def _wanted_count() -> int:
    text, end = libc.getenv("LOOPWRIGHT_IMAGES"), buffer(Pointer[U8], 1)
    if not text or not text[0]:
        return 1
    count = linux.strtol(text, end, 10)
    if end[0][0] or not 1 <= count <= world.MOST_IMAGES:
        libc.dprintf(2, "error: LOOPWRIGHT_IMAGES must be a number from 1 to %ld, not '%s'\n", world.MOST_IMAGES, text)
        libc.exit(control.ERROR_EXIT)
    return count


def start() -> None:
    """Returns in each image."""
    world.count = _wanted_count()
    if world.count == 1:
        return
    slots = _create_shared_records()
    mapping.create()
    signals, usual, parent = linux.Mask(), linux.Mask(), libc.getpid()
    supervisor.watched_signals(signals)
    linux.signal(linux.SIGCHLD, None)
    linux.sigprocmask(linux.SIG_BLOCK, signals, usual)
    libc.fflush(NULL)
    while world.me < world.count and (process := linux.fork()) > 0:
        world.images[world.me].process = process
        world.me += 1
    if libc.getpid() == parent:
        supervisor.supervise(signals, world.me)
    _become_image(parent)
    _form_initial_team(slots)
    linux.sigprocmask(linux.SIG_SETMASK, usual, None)
    # The initial values of coarrays may be read, and overwritten, before any statement synchronises.
    barriers.meet(world.initial, 0, b"the start")


def _become_image(parent: int) -> None:
    linux.prctl(linux.PR_SET_PDEATHSIG, linux.SIGKILL)
    if linux.getppid() != parent:
        linux._exit(control.ERROR_EXIT)
    linux.signal(linux.SIGTERM, _terminate)
    if world.me and (nothing := libc.open("/dev/null", libc.O_RDONLY)) > 0:
        linux.dup2(nothing, 0)
        libc.close(nothing)
    mapping.share()
    control.image, control.end_image = world.me + 1, _end
    cores = _count_cores()
    world.spins = SPINS if world.count <= cores else 0
    set_threads: Address = linux.dlsym(NULL, "omp_set_num_threads")
    if set_threads and not libc.getenv("OMP_NUM_THREADS"):
        code_at(set_threads, SetThreads)(max(cores // world.count, 1))


def _count_cores() -> int:
    processors, count = linux.Mask(), 0
    linux.sched_getaffinity(0, size_of(linux.Mask), processors)
    for bit in range(64 * linux.MASK_WORDS):
        count += processors.words[bit // 64] >> bit % 64 & 1
    return count


def _terminate(signal: I32) -> None:
    if control.flush_units is not None:
        control.flush_units(True)
    linux._exit(supervisor.SIGNALLED + signal)


def _end(is_error: bool) -> None:
    """The image's memory outlives its process, so it need not wait for the others."""
    if is_error:
        world.images[world.me].has_error = True
    else:
        _leave(Stat.STOPPED_IMAGE)


def _leave(status: int) -> None:
    atomic_store(address_of(world.images[world.me].status), status)
    waiting.announce()


def fail_image() -> None:
    control.end_image = None
    control.finish()
    libc.fflush(NULL)
    _leave(Stat.FAILED_IMAGE)
    linux._exit(0)
