# mypy: disable-error-code="empty-body"
"""Teams, tasks and shares of work. Compiled code asks the system's OpenMP library for all else."""

from __future__ import annotations

from loopwright.frontends.python.native import (
    I32,
    NULL,
    U8,
    U32,
    Address,
    Closure,
    Pointer,
    Record,
    address_of,
    address_of_code,
    atomic_fence,
    external,
    size_of,
)
from loopwright.runtime import control, threads

PIECES_FOR_A_TASK = 4
FINAL, HAS_DEPENDENCES = 2, 8
"""Flags of a task, as libgomp numbers them."""


class Region(Record):
    body: Closure[[], None]


def parallel(body: Closure[[], None], size: int) -> None:
    """With a `size` of 0, the library chooses."""
    region = Region()
    region.body = body
    if size > 1 and not control.teams:
        threads.last_region = size
    threads.GOMP_parallel(address_of_code(_work), address_of(region), size, 0)


def _work(region: Region) -> None:
    control.teams += 1
    region.body()
    control.teams -= 1


class Task(Record):
    """The start of the row of words that holds a task's own values."""

    body: Closure[[Address], None]


@external
def GOMP_task(
    work: Address,
    row: Address,
    copy: Address,
    size: int,
    alignment: int,
    may_wait: U8,
    flags: U32,
    dependences: Address,
    priority: I32,
    event: Address,
) -> None: ...


@external
def omp_in_final() -> I32: ...


def task(
    body: Closure[[Address], None], row: Address, words: int, may_wait: int, is_final: int, dependences: Address
) -> None:
    row.cast(Task)[0].body = body
    is_alone = threads.omp_get_num_threads() == 1
    if omp_in_final() or (is_alone and not is_final):  # Nothing is ever left for later, so the library need not know.
        _perform(row.cast(Task)[0])
        return
    may_wait = 0 if is_alone else may_wait
    flags = (FINAL if is_final else 0) | (HAS_DEPENDENCES if dependences else 0)
    GOMP_task(
        address_of_code(_perform), row, NULL, words * size_of(int), size_of(Task), may_wait, flags, dependences, 0, NULL
    )


def _perform(task: Task) -> None:
    control.teams += 1
    task.body(address_of(task))
    control.teams -= 1


@external
def GOMP_barrier() -> None: ...
@external
def GOMP_taskwait() -> None: ...


def barrier() -> None:
    """The library's makes a system call, even for one thread."""
    if threads.omp_get_num_threads() > 1:
        GOMP_barrier()


def share(count: int, begin: Pointer[int], end: Pointer[int]) -> None:
    """This thread's range under the static schedule, as the library would give it."""
    own, size = threads.omp_get_thread_num(), threads.omp_get_num_threads()
    begin[0] = count // size * own + min(own, count % size)
    end[0] = begin[0] + count // size + (own < count % size)


class Part(Record):
    """Some blocks of a loop."""

    body: Closure[[int, int], None]
    begin: int
    end: int


def start_workshare() -> None:
    if threads.omp_get_level():
        threads.among_waiting = _run_as_tasks


def end_workshare() -> None:
    threads.among_waiting = None


def _run_as_tasks(body: Closure[[int, int], None], blocks: int, pieces: int) -> None:
    part, size = Part(), max(min(threads.omp_get_num_threads(), min(blocks, pieces // PIECES_FOR_A_TASK)), 1)
    part.body = body
    end_workshare()
    for number in range(1, size):
        part.begin, part.end = blocks * number // size, blocks * (number + 1) // size
        GOMP_task(address_of_code(_run_part), address_of(part), NULL, size_of(Part), size_of(int), 1, 0, NULL, 0, NULL)
    body(0, blocks // size)
    GOMP_taskwait()
    start_workshare()


def _run_part(part: Part) -> None:
    control.teams += 1
    part.body(part.begin, part.end)
    control.teams -= 1


def flush() -> None:
    atomic_fence()
