"""The MPI that `--comm mpi` links and launches with: the `mpich` wheel's, or else that of `mpiexec` on the path."""

from __future__ import annotations

import shutil
import sys
from pathlib import Path

from loopwright.support.diagnostics import Refusal

TRANSPORT = b"lw_images_mpi_"
"""What the symbols of the runtime's MPI transport begin with."""
_LIBRARY = "libmpi_abi.so"


def _installation() -> tuple[Path, Path]:
    """The launcher, and the folder of a library with the standard's ABI that belongs to it."""
    for launcher in (Path(sys.prefix, "bin", "mpiexec"), Path(shutil.which("mpiexec") or "")):
        for folder in ("lib", "lib64"):
            libraries = launcher.resolve().parent.parent / folder
            if launcher.is_file() and (libraries / _LIBRARY).is_file():
                return launcher, libraries
    raise Refusal("no-mpi", None, f"cannot find an mpiexec with its {_LIBRARY}", help="pip install 'loopwright[mpi]'")


def link_flags() -> list[str]:
    """Static coarrays must have the same address on every rank, so the program is not position-independent."""
    libraries = str(_installation()[1])
    return ["-no-pie", f"-L{libraries}", "-Xlinker", "-rpath", "-Xlinker", libraries, "-lmpi_abi"]


def launcher(images: int) -> list[str]:
    return [str(_installation()[0]), "-n", str(images)]
