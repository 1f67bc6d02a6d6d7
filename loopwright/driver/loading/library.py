"""Builds source files into a cached shared library, and opens it."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

from loopwright.driver.languages import language_of
from loopwright.driver.launch import cached_program
from loopwright.driver.loading.calls import Function, RunTimeError, python_function
from loopwright.driver.loading.signatures import Signature, decode, encode
from loopwright.driver.request import Request
from loopwright.support.cache import cache_folder, digest, load_entry, store_entry
from loopwright.support.diagnostics import Refusal
from loopwright.support.limits import with_deep_stack
from loopwright.support.settings import Reading, Settings

OWN_SYMBOLS_FIRST = "-Wl,-Bsymbolic"
"""A library's calls go to its own procedures, whatever else in the process has their names."""


class Library:
    """Has a function for each procedure."""

    def __init__(self, path: Path, signatures: Sequence[Signature]) -> None:
        try:
            code = ctypes.CDLL(str(path))
        except OSError as error:
            reason = str(error).removeprefix(f"{path}: ")
            raise Refusal("cannot-run", None, f"cannot load the library: {reason}") from None
        finish = _finisher(code)
        self.__obstacles = {each.name: each.obstacle for each in signatures if each.obstacle}
        for each in signatures:
            if not each.obstacle and hasattr(code, each.symbol):
                setattr(self, each.name, python_function(each, code[each.symbol], finish))

    def __getattr__(self, name: str) -> Function:
        if not name.startswith("_Library") and name in self.__obstacles:
            raise AttributeError(f"Python cannot call `{name}`: {self.__obstacles[name]}")
        raise AttributeError(f"the library has no procedure `{name}`")


def load(
    *files: str | os.PathLike[str],
    defines: Sequence[str] = (),
    include_folders: Sequence[str | os.PathLike[str]] = (),
    link_flags: Sequence[str] = (),
    fp_model: Literal["strict", "default", "fast"] = "default",
    check_bounds: bool = False,
    openmp: bool = False,
) -> Library:
    """Compiles Fortran and C files, unless the cache has them. Raises `Refusal` if they do not compile."""
    inputs = tuple(map(Path, files))
    if not any(language_of(path) == "fortran" or path.suffix == ".c" for path in inputs):
        raise Refusal("bad-option", None, "`load` needs a Fortran or C file")
    if fp_model not in ("strict", "default", "fast"):
        raise Refusal("bad-option", None, f"unknown floating-point model `{fp_model}`")
    # Module summaries stay out of the user's folder.
    modules = cache_folder("modules") / digest(*(str(path.absolute()) for path in inputs), *defines)
    modules.mkdir(exist_ok=True)
    request = Request(
        inputs,
        product="library",
        settings=Settings(fp_model=fp_model, check_bounds=check_bounds, openmp=openmp),
        reading=Reading(tuple(defines), tuple(map(Path, include_folders)), modules),
        link_flags=(*link_flags, OWN_SYMBOLS_FIRST),
    )
    path = cached_program(request)
    return Library(path, _signatures(path, request))


def _signatures(library: Path, request: Request) -> list[Signature]:
    """They are read again after each build, since other source may give the same code."""
    record = library.with_name(f"{digest(library.name, str(library.stat().st_mtime_ns), repr(request))}.json")
    if stored := load_entry(record):
        return decode(stored)
    if b"lw_images_" in library.read_bytes():
        raise Refusal("bad-option", None, "`load` cannot start the images that coarrays need")
    from loopwright.driver.loading.interfaces import signatures_of

    signatures = with_deep_stack(lambda: signatures_of(request))
    store_entry(record, encode(signatures))
    return signatures


def _finisher(code: ctypes.CDLL) -> Callable[[], None] | None:
    """What must follow each call. Code that cannot fail is linked without the runtime, and needs nothing."""
    if not hasattr(code, "lw_control_catch_endings"):
        return None
    code.lw_control_catch_endings()
    take_ending = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("lw_control_take_ending", code))
    flush = code.lw_control_flush_output if hasattr(code, "lw_io_statement_end") else None

    def finish() -> None:
        ending = take_ending()
        if flush is not None:
            flush()
        if ending:
            status = ctypes.c_int64.from_address(ending)
            message = ctypes.string_at(ending + ctypes.sizeof(status)).decode(errors="replace")
            raise RunTimeError(message.strip() or "STOP", status.value)

    return finish
