import sys
from functools import cache
from pathlib import Path

import pytest
from programs import loopwright

PROGRAMS = Path(__file__).parent / "programs"
LINKING = {
    "shm": ("shm", {}),
    "mpich": ("mpi", {}),
    "standard": ("mpi", {"MPICC": str(Path(sys.prefix, "bin", "mpicc_abi"))}),
    "openmpi": ("mpi", {"MPICC": "mpicc.openmpi"}),
}


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """Gives a program's executable for a transport. All transports link the same object."""
    folder = tmp_path_factory.mktemp("images")

    @cache
    def executable(name, linking):
        if not (folder / f"{name}.o").exists():
            loopwright("build", "-c", PROGRAMS / f"{name}.f90", folder=folder)
        transport, environment = LINKING[linking]
        loopwright("build", f"{name}.o", "--comm", transport, "-o", f"{name}-{linking}", folder=folder, env=environment)
        return folder / f"{name}-{linking}"

    return executable
