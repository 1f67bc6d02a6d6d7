"""Builds source files into a cached shared library, and opens it."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from loopwright.driver.languages import language_of
from loopwright.driver.launch import cached_program
from loopwright.driver.loading.calls import Function, python_function
from loopwright.driver.loading.repeats import SYMBOL
from loopwright.driver.loading.signatures import Signature, decode, encode
from loopwright.driver.loading.variables import python_property
from loopwright.driver.request import Request
from loopwright.support.cache import digest, load_entry, store_entry
from loopwright.support.diagnostics import Refusal
from loopwright.support.limits import with_deep_stack
from loopwright.support.settings import Reading, Settings

LINK_FLAGS = ("-Wl,-Bsymbolic", f"-Wl,--undefined={SYMBOL}")
"""A library's calls go to its own procedures, whatever else in the process has their names. And Python calls it."""


class Library:
    """Has a function for each procedure, and an attribute for each public variable and constant of a module."""

    __slots__ = ()
    _obstacles: Mapping[str, str] = {}

    def __repr__(self) -> str:
        return f"<Loopwright library: {', '.join(name for name in vars(type(self)) if name[0] != '_')}>"

    def __getattr__(self, name: str) -> Any:
        if name in self._obstacles:
            raise AttributeError(f"Python cannot use `{name}`: {self._obstacles[name]}")
        raise AttributeError(f"the library has no procedure or variable `{name}`", name=name, obj=self)


def _library_of(members: Mapping[str, Function | property], obstacles: Mapping[str, str]) -> Library:
    """Properties belong to a class, so each library has its own. A misspelt variable cannot be set."""
    bound = {name: each if isinstance(each, property) else staticmethod(each) for name, each in members.items()}
    library: Library = type("Library", (Library,), {**bound, "_obstacles": obstacles, "__slots__": ()})()
    return library


def open_library(path: Path, signatures: Sequence[Signature]) -> Library:
    try:
        code = ctypes.CDLL(str(path))
    except OSError as error:
        reason = str(error).removeprefix(f"{path}: ")
        raise Refusal("cannot-run", None, f"cannot load the library: {reason}") from None
    members = {
        each.name: python_function(each, code) if each.offset is None else python_property(each, code)
        for each in signatures
        if not each.obstacle and (not each.symbol or hasattr(code, each.symbol))
    }
    return _library_of(members, {each.name: each.obstacle for each in signatures if each.obstacle})


def load(
    *files: str | os.PathLike[str],
    defines: Sequence[str] = (),
    include_folders: Sequence[str | os.PathLike[str]] = (),
    link_flags: Sequence[str] = (),
    fp_model: Literal["strict", "default", "fast"] = "default",
    check_bounds: bool = False,
    openmp: bool = False,
    target: Literal["cpu", "gpu"] = "cpu",
) -> Library:
    """Compiles Fortran, C and SaC files, unless the cache has them. Raises `Refusal` if they do not compile."""
    inputs = tuple(map(Path, files))
    if not any(language_of(path) in ("fortran", "sac") or path.suffix == ".c" for path in inputs):
        raise Refusal("bad-option", None, "`load` needs a Fortran, C or SaC file")
    if any(isinstance(each, str | os.PathLike) for each in (defines, include_folders, link_flags)):
        raise TypeError("`defines`, `include_folders` and `link_flags` each take a list")
    request = Request(
        inputs,
        product="library",
        settings=Settings(target=target, fp_model=fp_model, check_bounds=check_bounds, openmp=openmp),
        reading=Reading(tuple(defines), tuple(map(Path, include_folders))),
        writes_modules=False,
        link_flags=(*link_flags, *LINK_FLAGS),
    )
    request.settings.check()
    if in_sac := [path for path in inputs if language_of(path) == "sac"]:
        return _sac_library(in_sac, request)
    path = cached_program(request)
    return open_library(path, _signatures(path, request))


def _sac_library(paths: Sequence[Path], request: Request) -> Library:
    from loopwright.driver.loading.sac import functions_in

    def compile_entry(request: Request) -> Function:
        path = cached_program(request)
        signatures = _signatures(path, request)
        function: Function = getattr(open_library(path, signatures), signatures[0].name)
        return function

    # The functions are compiled later, when the program may be in another folder.
    reading = replace(request.reading, include_folders=tuple(map(Path.absolute, request.reading.include_folders)))
    request = replace(request, inputs=tuple(map(Path.absolute, request.inputs)), reading=reading)
    found = (functions_in(path.absolute(), request, compile_entry) for path in paths)
    return _library_of({name: function for each in found for name, function in each.items()}, {})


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
