"""The start and the end, teams and synchronisation."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

from loopwright.frontends.python.native import (
    I32,
    NULL,
    U8,
    Address,
    Pointer,
    code_at,
    external,
    external_variable,
    size_of,
    startup,
)
from loopwright.runtime import control, libc
from loopwright.runtime.descriptors import Descriptor
from loopwright.runtime.images import launch, linux, mapping, state, sync, teams, world
from loopwright.runtime.prif import allocator
from loopwright.runtime.prif.arguments import Array, Stat, TeamValue, common, report, team_of, text_of, where

ALREADY_INIT = 7
CURRENT_TEAM = -3
UNBUFFERED = "GFORTRAN_UNBUFFERED_PRECONNECTED"
SEEK_CUR = 1
Flush: TypeAlias = Callable[[Address], None]

is_started: bool = False


@external
def setenv(name: str, value: str, overwrites: I32) -> I32: ...  # type: ignore[empty-body]
@external
def execv(path: str, arguments: Address) -> I32: ...  # type: ignore[empty-body]


@startup
def keep_output_in_order() -> None:
    """gfortran buffers standard output if it is a file, and only a variable that it has already read turns that off."""
    is_file = libc.lseek(1, 0, SEEK_CUR) > -1 and not libc.isatty(1)
    if is_file and libc.getenv("LOOPWRIGHT_IMAGES") and not libc.getenv(UNBUFFERED) and not setenv(UNBUFFERED, "y", 0):
        execv("/proc/self/exe", external_variable("__libc_stack_end", Address)[0] + size_of(int))


def init(stat: Stat) -> None:
    global is_started
    stat[0] = ALREADY_INIT if is_started else 0
    if not is_started:
        is_started, control.flush_units = True, _flush_units
        control.start(0, NULL)
        if world.count > 1:
            allocator.share()
        if world.network is None:
            _offer_direct_access()


def _offer_direct_access() -> None:
    """PRIF has no way to say where loads and stores reach another image, which spares each element several calls."""
    shared = common()
    shared.memory_start = max(state.arena_start, linux.PAGE)
    shared.memory_end, shared.stride = state.arena_start + state.arena_size, world.stride
    shared.coarrays_start = int(mapping.own.start) or shared.memory_start
    shared.coarrays_end = int(mapping.own.start) + world.stride // 2 if mapping.own.start else shared.memory_end


def _flush_units(is_ending: bool) -> bool:
    """For an image that a signal ends. Any other goes through `exit`, perhaps from inside an output statement."""
    flush: Address = linux.dlsym(NULL, "_gfortran_flush_i4")
    if flush and not libc.pthread_mutex_trylock(control.exit_lock):
        code_at(flush, Flush)(NULL)
    return True


def stop(is_error: int, quiet: Pointer[U8], stop_code_int: Pointer[I32], stop_code_char: Array | None) -> None:
    if stop_code_int:
        control.stop_with_number(is_error, quiet[0], stop_code_int[0])
    else:
        control.stop(is_error, quiet[0], text_of(stop_code_char))


def fail_image() -> None:
    launch.fail_image()


def num_images(team: TeamValue, team_number: Pointer[int], num_images: Pointer[I32]) -> None:
    num_images[0] = teams.sibling_count(team_number[0], where()) if team_number else teams.count(team_of(team))


def this_image_no_coarray(team: TeamValue, this_image: Pointer[I32]) -> None:
    this_image[0] = teams.index(team_of(team))


def image_status(image: Pointer[I32], team: TeamValue, image_status: Pointer[I32]) -> None:
    image_status[0] = teams.status(teams.offset(team_of(team), image[0], where()))


def form_team(
    team_number: Pointer[int], team: TeamValue, new_index: Pointer[I32], stat: Stat, errmsg: Array | None
) -> None:
    team[0] = teams.form(team_number[0], new_index[0] if new_index else 0, report(stat, errmsg))


def change_team(team: TeamValue, stat: Stat, errmsg: Array | None) -> None:
    teams.change(team[0], report(stat, errmsg))


def get_team(level: Pointer[I32], team: TeamValue) -> None:
    team[0] = teams.get(level[0] if level else CURRENT_TEAM)


def team_number(team: TeamValue, team_number: Pointer[int]) -> None:
    team_number[0] = teams.number(team_of(team))


def sync_team(team: TeamValue, stat: Stat, errmsg: Array | None) -> None:
    sync.team(team_of(team), report(stat, errmsg))


def sync_images(image_set: Array | None, stat: Stat, errmsg: Array | None) -> None:
    if image_set is None:
        sync.everyone(report(stat, errmsg))
    else:
        sync.images(image_set.described_by(Descriptor()), report(stat, errmsg))


def sync_memory(stat: Stat, errmsg: Array | None) -> None:
    sync.memory(report(stat, errmsg))
