"""MPI keeps named segments in `/dev/shm` until `MPI_Finalize`, which a job that fails never reaches."""

from __future__ import annotations

from loopwright.frontends.python.native import I32, U8, buffer, c_string
from loopwright.runtime import control, libc
from loopwright.runtime.images import linux

OF_MPICH = "/dev/shm/mpich_shm_"
OF_OPEN_MPI = "/dev/shm/vader_segment."
"""Open MPI complains if these are gone when it ends, and otherwise its `mpiexec` removes them."""
LINE_ROOM = 512


def remove_names(prefix: str) -> None:
    """Of those that this process has mapped, once all the others on its node have too."""
    if not (maps := linux.fopen("/proc/self/maps", "re")):
        return
    line = buffer(U8, LINE_ROOM)
    while linux.fgets(line, LINE_ROOM, maps):
        if (path := libc.strstr(c_string(line), prefix)) and (end := libc.strstr(c_string(path), "\n")):
            end[0] = 0
            libc.unlink(c_string(path))
    linux.fclose(maps)


def report_lack_of_room(signal: I32) -> None:
    """For a bus error while MPI starts."""
    libc.dprintf(2, "error: cannot run images: MPI has no room for its shared memory; /dev/shm may be full\n")
    remove_names(OF_MPICH)
    linux._exit(control.ERROR_EXIT)
