"""Starts the team of an OpenMP region, and tasks. Compiled code asks the system's OpenMP library for all else."""

from __future__ import annotations

from loopwright.frontends.python.native import (
    I32,
    NULL,
    U8,
    U32,
    Address,
    Closure,
    Record,
    address_of,
    address_of_code,
    atomic_fence,
    external,
    size_of,
)
from loopwright.runtime import control, threads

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


@external
def omp_get_num_threads() -> I32: ...


def task(
    body: Closure[[Address], None], row: Address, words: int, may_wait: int, is_final: int, dependences: Address
) -> None:
    row.cast(Task)[0].body = body
    is_alone = omp_get_num_threads() == 1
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


def flush() -> None:
    atomic_fence()
