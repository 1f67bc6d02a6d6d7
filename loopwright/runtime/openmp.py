"""Starts the team of an OpenMP region. Compiled code asks the system's OpenMP library for all else."""

from __future__ import annotations

from loopwright.frontends.python.native import Closure, Record, address_of, address_of_code, atomic_fence
from loopwright.runtime import control, threads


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


def flush() -> None:
    atomic_fence()
