"""Links objects with the parts of the runtime that they name, by the system's compiler."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from loopwright.driver import mpi, prif
from loopwright.driver.host_tools import run_host
from loopwright.driver.request import Compiled, Request
from loopwright.driver.runtime_library import objects_for
from loopwright.support.diagnostics import Refusal
from loopwright.support.files import replacing
from loopwright.support.scratch import scratch_folder
from loopwright.support.source import read_bytes

_LIBRARY_OF_SYMBOL = {b"_gfortran_": "-lgfortran", b"__gxx_personality": "-lstdc++", b"\0_ZNSt": "-lstdc++"}


def is_linker_input(path: Path) -> bool:
    return path.suffix in (".o", ".a", ".so") or ".so" in path.suffixes


def joined(objects: Sequence[bytes]) -> bytes:
    """One object that stands for them all."""
    if len(objects) == 1:
        return objects[0]
    with scratch_folder() as scratch:
        paths = [scratch / f"{number}.o" for number in range(len(objects))]
        for path, content in zip(paths, objects, strict=True):
            path.write_bytes(content)
        run_host("CC", ["-r", "-nostdlib", *paths, "-o", whole := scratch / "whole.o"])
        return whole.read_bytes()


def link(results: Sequence[Compiled], given: Sequence[Path], output: Path, request: Request) -> None:
    objects = [*(path for each in results for path in each.objects), *given]
    contents = [read_bytes(path) for path in objects if ".so" not in path.suffixes]
    if prif.is_needed_by(contents, [*given, *request.link_flags]):
        if request.product == "library":
            raise Refusal("bad-option", None, "on the source route, coarrays cannot be in a shared library")
        with scratch_folder() as folder:
            link(results, [*given, prif.place("prif.o", folder)], output, request)
        return
    linkers = {each.linker for each in results}
    linker = next((name for name in ("FC", "CXX") if name in linkers), "CC")
    # Objects that were compiled earlier say what they need only through their symbols.
    libraries = [flag for symbol, flag in _LIBRARY_OF_SYMBOL.items() if any(symbol in each for each in contents)]
    flags = [*(flag for each in results for flag in each.link_flags), *request.link_flags]
    shared = ["-shared"] if request.product == "library" else []
    if request.transport == "mpi" and any(b"lw_images_" in each or b"lw_prif_" in each for each in contents):
        if shared:
            raise Refusal("bad-option", None, "`--comm mpi` is for a program, not for a shared library")
        contents.append(mpi.TRANSPORT)
        flags += [*mpi.guest_flags(contents), *mpi.link_flags()]
    runtime = objects_for([*contents, *(os.fsencode(each) for each in flags if each.startswith("-Wl,"))])
    with replacing(output) as linked:
        needed = ["-Wl,--as-needed", *dict.fromkeys(libraries), "-lgomp", "-lm", "-pthread"]
        try:
            warnings = run_host(linker, [*shared, *objects, *runtime, "-o", linked, *flags, *needed])
        except Refusal as refusal:
            if "undefined reference to `main'" not in refusal.details:
                raise
            advice = "give its file too, or build with -c or -shared"
            raise Refusal("no-main", None, "there is no main program", help=advice) from None
    if warnings:
        request.report(warnings)
