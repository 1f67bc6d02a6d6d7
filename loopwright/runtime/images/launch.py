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
    buffer,
    code_at,
    size_of,
)
from loopwright.runtime import control, libc
from loopwright.runtime.images import barriers, linux, mapping, reports, supervisor, waiting, world
from loopwright.runtime.images.reports import Stat
from loopwright.runtime.images.world import ALIGNMENT, MOST_ON_A_NODE, Image, Slot

SPINS = 20_000
SetThreads: TypeAlias = Callable[[I32], None]


start_otherwise: Callable[[], None] | None = None
"""Set where the images are started from outside."""
end_image: Callable[[int, int], None] | None = None


def stand_alone() -> None:
    _map_shared_records()
    form_initial_team()


def shared_size() -> int:
    slots = barriers.depth_of(world.count) * size_of(Slot)
    return ALIGNMENT + world.count * (size_of(Image) + slots + world.row_length() * size_of(int))


def lay_out(zeroed: Address) -> None:
    world.ended, world.images = zeroed, zeroed + ALIGNMENT
    world.slots = (world.images + world.count).cast(Slot)
    world.sync_counts = (world.slots + world.count * barriers.depth_of(world.count)).cast(int)


def _map_shared_records() -> None:
    block = linux.mmap(NULL, shared_size(), linux.READ_AND_WRITE, mapping.SHARED | linux.MAP_ANONYMOUS, -1, 0)
    lay_out(reports.vital(NULL if int(block) == -1 else block))


def form_initial_team() -> None:
    world.initial.number, world.initial.index, world.initial.count = -1, world.me, world.count
    world.newest_team = None
    barriers.prepare(world.initial)


def _wanted_count() -> int:
    text, end = libc.getenv("LOOPWRIGHT_IMAGES"), buffer(Pointer[U8], 1)
    if not text or not text[0]:
        return 1
    count = linux.strtol(text, end, 10)
    if end[0][0] or not 1 <= count <= MOST_ON_A_NODE:
        libc.dprintf(2, "error: LOOPWRIGHT_IMAGES must be a number from 1 to %ld, not '%s'\n", MOST_ON_A_NODE, text)
        libc.exit(control.ERROR_EXIT)
    return count


def start() -> None:
    """Returns in each image."""
    libc.getentropy(address_of(control.run_seed), size_of(int))
    if start_otherwise is not None:
        start_otherwise()
        return
    world.count = _wanted_count()
    if world.count == 1:
        return
    _map_shared_records()
    world.stride = mapping.largest_stride(world.count)
    mapping.create(mapping.new_file(world.count * world.stride), world.count, NULL)
    processors = linux.Mask()
    linux.sched_getaffinity(0, size_of(linux.Mask), processors)
    cores = divide_cores(processors, world.count)
    signals, usual, parent = linux.Mask(), linux.Mask(), libc.getpid()
    supervisor.watched_signals(signals)
    linux.signal(linux.SIGCHLD, None)
    linux.sigprocmask(linux.SIG_BLOCK, signals, usual)
    libc.fflush(NULL)
    while world.me < world.count and not supervisor.is_interrupted(signals) and (process := linux.fork()) > 0:
        world.images[world.me].process = process
        world.me += 1
    if libc.getpid() == parent:
        supervisor.supervise(signals, world.me)
    _become_image(parent, cores)
    form_initial_team()
    linux.sigprocmask(linux.SIG_SETMASK, usual, None)
    # The initial values of coarrays may be read, and overwritten, before any statement synchronises.
    barriers.meet(world.initial, b"the start")


def _become_image(parent: int, cores: int) -> None:
    linux.prctl(linux.PR_SET_PDEATHSIG, linux.SIGKILL)
    if linux.getppid() != parent:
        linux._exit(control.ERROR_EXIT)
    if world.me and (nothing := libc.open("/dev/null", libc.O_RDONLY)) > 0:
        linux.dup2(nothing, 0)
        libc.close(nothing)
    mapping.share(world.me, world.count)
    settle(_end, cores)


def divide_cores(processors: linux.Mask, images: int) -> int:
    """Gives each one's share."""
    cores = count_of(processors)
    world.spins = SPINS if images <= cores else 0
    world.crowding = (images + cores - 1) // cores
    return max(cores // images, 1)


def settle(end: Callable[[int, int], None], cores: int) -> None:
    """`end` is given the image's new status, which is zero for an error, and its exit status."""
    global end_image
    control.image, control.end_image, end_image = world.me + 1, _note_ending, end
    linux.signal(linux.SIGTERM, _terminate)
    _catch_unless_ignored(linux.SIGINT)
    _catch_unless_ignored(linux.SIGHUP)
    set_threads: Address = linux.dlsym(NULL, "omp_set_num_threads")
    if set_threads and not libc.getenv("OMP_NUM_THREADS"):
        code_at(set_threads, SetThreads)(cores)


def count_of(processors: linux.Mask) -> int:
    count = 0
    for bit in range(64 * linux.MASK_WORDS):
        count += processors.words[bit // 64] >> bit % 64 & 1
    return count


def _catch_unless_ignored(signal: int) -> None:
    if not supervisor.is_ignored(signal):
        linux.signal(signal, _terminate)


def _terminate(signal: I32) -> None:
    if control.flush_units is not None:
        control.flush_units(True)
    linux.signal(signal, None)
    linux.kill(libc.getpid(), signal)


def _note_ending(is_error: bool, exit_status: int) -> None:
    if end_image is not None:
        end_image(0 if is_error else Stat.STOPPED_IMAGE, exit_status)


def _end(status: int, exit_status: int) -> None:
    """The image's memory outlives its process, so it need not wait for the others."""
    world.images[world.me].has_error = not status
    waiting.set_status(world.me, status)


def fail_image() -> None:
    control.end_image = None
    control.finish()
    if end_image is not None:
        end_image(Stat.FAILED_IMAGE, 0)
    libc.exit(0)
