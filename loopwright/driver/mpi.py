"""The MPI that `--comm mpi` links and launches with: that of `$MPICC`, the `mpich` wheel's, or that on the path."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from loopwright.support.diagnostics import Refusal

TRANSPORT = b"lw_images_mpi_start_"
"""What the symbols of the module that starts an MPI job begin with."""
_GUESTS = "lw_images_mpi_guests_"
_REPLACED = {"init": "succeed", "finalize": "succeed", "init_thread": "tell_thread_level"}
_CALL = re.compile(rb"\0(?:mpi_[a-z0-9_]+_|MPI_[A-Z][a-z_]+)\0")
_HELP = "pip install 'loopwright[mpi]', or set MPICC to the mpicc of an MPICH or Open MPI"


def _wrapper() -> Path:
    chosen = os.environ.get("MPICC")
    for name in [chosen] if chosen else [str(Path(sys.prefix, "bin", "mpicc")), "mpicc"]:
        if found := shutil.which(name):
            return Path(found)
    raise Refusal("no-mpi", None, f"cannot find {chosen or 'mpicc'}", help=_HELP)


def link_flags() -> list[str]:
    """Static coarrays must have the same address on every rank, so the program is not position-independent."""
    wrapper = _wrapper()
    shown = subprocess.run([wrapper, "-show"], capture_output=True, errors="replace", check=False)
    flags = [flag for flag in shlex.split(shown.stdout) if flag.startswith(("-L", "-l", "-Wl,"))]
    if shown.returncode or not flags:
        raise Refusal("no-mpi", None, f"`{wrapper} -show` names no library", help=_HELP)
    return ["-no-pie", *flags]


def guest_flags(objects: Sequence[bytes]) -> list[str]:
    """For a program that calls MPI itself. They name symbols of the runtime."""
    names = [(f"mpi_{name}{binding}_", own) for name, own in _REPLACED.items() for binding in ("", "_f08")]
    return [f"-Wl,--defsym={name}={_GUESTS}{own}" for name, own in names] if any(map(_CALL.search, objects)) else []


def launcher(images: int) -> list[str]:
    """The `mpiexec` beside the wrapper, with the same suffix, such as Debian's `.openmpi`."""
    wrapper = _wrapper()
    found = wrapper.with_name("mpiexec" + wrapper.suffix)
    if not found.is_file():
        raise Refusal("no-mpi", None, f"cannot find {found}", help="build the program, and start it as your MPI does")
    return [str(found), "-n", str(images)]
