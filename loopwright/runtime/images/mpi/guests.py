"""For a program that calls MPI itself. Its calls to start and end MPI come here, since the images do that."""

from __future__ import annotations

from loopwright.frontends.python.native import I32, Pointer, startup
from loopwright.runtime.images.mpi import library


@startup
def prepare() -> None:
    library.has_guests = True


def succeed(error: Pointer[I32]) -> None:
    if error:
        error[0] = 0


def tell_thread_level(required: Pointer[I32], provided: Pointer[I32], error: Pointer[I32]) -> None:
    library.MPI_Query_thread(provided)
    succeed(error)
