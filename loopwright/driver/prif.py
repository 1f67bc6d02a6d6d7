"""Coarrays by source: their translation, and the compiled module `prif` that it needs."""

from __future__ import annotations

import re
import shutil
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from loopwright.driver import mpi
from loopwright.driver.host_tools import host_compiler, run_host
from loopwright.driver.runtime_library import objects_for
from loopwright.support.cache import cache_folder, compiler_version, digest, load_entry, store_entry
from loopwright.support.files import replacing, write_whole
from loopwright.support.scratch import scratch_folder

SYMBOLS = (b"__prif_MOD_", b"_QMprifP")
"""How gfortran and Flang spell what the module defines."""
_LIBRARY = re.compile(r"(?:-l|lib)(?:caffeine|prif)", re.IGNORECASE)
_FILES = ("prif.mod", "prif.o")


def _stamp(program: str) -> str:
    """Changes when the compiler does, since each version has its own module files."""
    found = shutil.which(program)
    return "" if found is None else f"{Path(found).resolve()} {Path(found).stat().st_mtime_ns}"


@cache
def _compiled(*compiler: str) -> dict[str, bytes]:
    version = compiler_version("driver", "dialects", "runtime")
    entries = {name: cache_folder("prif") / digest(name, version, *compiler, _stamp(compiler[0])) for name in _FILES}
    found = {name: content for name, entry in entries.items() if (content := load_entry(entry)) is not None}
    if len(found) < len(entries):
        from loopwright.driver.prif_module import text

        with scratch_folder() as scratch:
            write_whole(scratch / "prif.f90", text().encode())
            run_host("FC", ["-O1", "-fPIC", "-c", "prif.f90"], scratch)
            found = {name: (scratch / name).read_bytes() for name in _FILES}
        for name, entry in entries.items():
            store_entry(entry, found[name])
    return found


def place(name: str, folder: Path) -> Path:
    """Writes `prif.mod` or `prif.o`, as `$FC` makes them."""
    write_whole(folder / name, _compiled(*host_compiler("FC"))[name], make_folder=True)
    return folder / name


def is_needed_by(objects: Sequence[bytes], given: Sequence[object]) -> bool:
    """Unless the inputs or the link flags name another library that has the module."""
    is_named = any(symbol in each for each in objects for symbol in SYMBOLS)
    is_given = any(_LIBRARY.match(Path(str(each)).name) for each in given)
    return is_named and not is_given and not any(b"lw_prif_" in each for each in objects)


def export(folder: Path, transport: str) -> list[str]:
    """Writes the module's source, and the runtime as one object, for builds that do not go through Loopwright.

    Gives the flags that they link with.
    """
    from loopwright.driver.prif_module import text

    source = text().encode()
    runtime = objects_for([source, *[mpi.TRANSPORT] * (transport == "mpi")])
    write_whole(folder / "prif.f90", source, make_folder=True)
    with replacing(folder / "prif_runtime.o") as scratch:
        run_host("CC", ["-r", "-nostdlib", *runtime, "-o", scratch])
    return [*(mpi.link_flags() if transport == "mpi" else ()), "-pthread"]
