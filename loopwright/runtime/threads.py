# mypy: disable-error-code="empty-body"
"""Runs the blocks of a parallel loop on the system's OpenMP threads.

Each thread starts on a share of its own, so that it meets the same data from one loop to the next, and then helps
with what the others have left. In a short loop that would cost more than it gains, as data moves between caches.
"""

from __future__ import annotations

from collections.abc import Callable

from loopwright.frontends.python.native import (
    I32,
    NULL,
    U32,
    Address,
    Closure,
    Pointer,
    Record,
    address_of,
    address_of_code,
    atomic_add,
    atomic_load,
    atomic_store,
    buffer,
    external,
    thread_local,
)
from loopwright.runtime import control, pacing

MOST_THREADS = 512
LONG_LOOP = 128
"""Pieces, with which a loop is sure to gain by threads."""
CHUNKS_IN_A_SHARE = 16
WORDS_IN_A_SHARE = 16
"""The next block and the end, padded so that no two shares meet in a pair of cache lines."""

has_started: bool = False
last_region: int = 0
"""How many threads the program's latest OpenMP region asked for."""
among_waiting: Callable[[Closure[[int, int], None], int, int], None] | None = thread_local(None)
"""Runs a loop in place of `run`, while this thread is in a `workshare` construct."""


@external
def GOMP_parallel(work: Address, data: Address, threads: U32, flags: U32) -> None: ...
@external
def omp_get_max_threads() -> I32: ...
@external
def omp_get_num_threads() -> I32: ...


@external
def omp_set_num_threads(count: I32) -> None: ...
@external
def pthread_atfork(before: Address, in_parent: Address, in_child: Address) -> I32: ...
@external
def fegetmode(modes: Pointer[int]) -> I32: ...
@external
def fesetmode(modes: Pointer[int]) -> I32: ...
@external
def omp_get_thread_num() -> I32: ...
@external
def omp_get_level() -> I32: ...


class Team(Record):
    body: Closure[[int, int], None]
    shares: Pointer[int]
    size: int
    blocks: int
    chunk: int
    """Zero if each thread keeps to its share."""
    modes: int
    """How the calling thread rounds, and whether it flushes tiny numbers to zero."""
    status: I32


def run(body: Closure[[int, int], None], blocks: int, pieces: int) -> None:
    """Calls `body(begin, end)` on ranges that together cover the blocks. Their work is worth that many `pieces`."""
    if among_waiting is not None:
        among_waiting(body, blocks, pieces)
        return
    size = 1 if omp_get_level() else min(min(omp_get_max_threads(), MOST_THREADS), min(blocks, pieces))
    if size > 1 and pieces >= LONG_LOOP:
        pacing.interrupt()
    if size > 1 and (pieces >= LONG_LOOP or not pacing.runs_alone(pieces)):
        _share_out(body, blocks, pieces, size)
    else:
        body(0, blocks)


def _share_out(body: Closure[[int, int], None], blocks: int, pieces: int, size: int) -> None:
    global has_started
    if not has_started:
        has_started = True
        pthread_atfork(NULL, NULL, address_of_code(_stay_alone))
    team = Team()
    fegetmode(address_of(team.modes))
    team.body, team.size, team.blocks = body, size, blocks
    team.shares = buffer(int, MOST_THREADS * WORDS_IN_A_SHARE)
    team.chunk = max(blocks // (size * CHUNKS_IN_A_SHARE), 1) if pieces >= size * CHUNKS_IN_A_SHARE else 0
    for thread in range(size if team.chunk else 0):
        share = team.shares + thread * WORDS_IN_A_SHARE
        share[0] = blocks * thread // size
        share[1] = blocks * (thread + 1) // size
    # All threads start, since libgomp ends those that a team leaves out, and their `threadprivate` values with them.
    GOMP_parallel(address_of_code(_work), address_of(team), max(omp_get_max_threads(), last_region), 0)
    control.status = team.status


def _stay_alone() -> None:
    """The child of a `fork` has none of libgomp's threads, and would wait for them for ever."""
    omp_set_num_threads(1)


def _work(team: Team) -> None:
    usual = buffer(int, 1)
    fegetmode(usual)
    fesetmode(address_of(team.modes))
    _take_share(team)
    fesetmode(usual)


def _take_share(team: Team) -> None:
    own = omp_get_thread_num()
    # The team may be smaller than was asked for, as under OMP_THREAD_LIMIT or OMP_DYNAMIC.
    size = min(team.size, omp_get_num_threads())
    if team.chunk == 0 and own < size:
        _run_blocks(team, team.blocks * own // size, team.blocks * (own + 1) // size)
    elif own < team.size:
        _take_chunks(team, own)


def _take_chunks(team: Team, own: int) -> None:
    for turn in range(team.size):
        share = team.shares + (own + turn) % team.size * WORDS_IN_A_SHARE
        while atomic_load(share, "monotonic") < share[1] and not atomic_load(address_of(team.status), "monotonic"):
            begin = atomic_add(share, team.chunk, "monotonic")
            if begin < share[1]:
                _run_blocks(team, begin, min(begin + team.chunk, share[1]))


def _run_blocks(team: Team, begin: int, end: int) -> None:
    team.body(begin, end)
    if control.status:
        atomic_store(address_of(team.status), control.status, "monotonic")
        control.status = 0
