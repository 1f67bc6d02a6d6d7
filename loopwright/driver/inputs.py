"""The files that a request's sources name, which no output may replace.

Source output leaves most of them unread, so they are found by their spelling, whatever the macros select.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from pathlib import Path

from loopwright.driver.languages import language_of
from loopwright.driver.request import Request
from loopwright.support.files import protect_inputs
from loopwright.support.settings import Reading
from loopwright.support.source import LARGEST_FILE

_INCLUDE = re.compile(rb"""(?i)include(?:_next)?[ \t]*["'<]([^"'>\n\0]{1,255})["'>]""")
_SAC_MODULE = re.compile(rb"\b(\w{1,200})[ \t]*:")
_FOLDER_FLAGS = ("-isystem", "-iquote", "-idirafter")
_FILE_FLAGS = ("-include", "-imacros")


def protect_sources(outputs: Sequence[Path], request: Request, *others: Path) -> None:
    protect_inputs(outputs, chain(others, named_files(request), _included(request)))


def named_files(request: Request) -> list[Path]:
    """Those on the command line."""
    database = request.compile_commands
    databases = [database if database.is_file() else database / "compile_commands.json"] if database else []
    return [*request.inputs, *filter(None, [request.reading.model_file]), *databases]


def _included(request: Request) -> Iterator[Path]:
    seen: set[str] = set()
    for source in request.inputs:
        reading, is_sac = _reading_of(source, request), language_of(source) == "sac"
        flags = list(pairwise(reading.host_flags))
        folders = [source.parent, *reading.include_folders, *(Path(to) for flag, to in flags if flag in _FOLDER_FLAGS)]
        pending = [source, *(Path(to) for flag, to in flags if flag in _FILE_FLAGS)]
        while pending:
            if (real := os.path.realpath(path := pending.pop())) not in seen:
                seen.add(real)
                yield path
                for name in _names_in(path, is_sac):
                    pending += next(([each / name] for each in (path.parent, *folders) if _is_file(each / name)), [])


def _reading_of(source: Path, request: Request) -> Reading:
    if request.compile_commands is None or language_of(source) != "cxx":
        return request.reading
    from loopwright.driver.cxx_database import request_for

    return request_for(source, request).reading


def _is_file(path: Path) -> bool:
    return os.access(path, os.R_OK) and path.is_file()


def _names_in(path: Path, is_sac: bool) -> set[str]:
    content = path.read_bytes() if _is_file(path) and path.stat().st_size <= LARGEST_FILE else b""
    modules = [name + b".sac" for name in _SAC_MODULE.findall(content)] if is_sac else []
    return set(map(os.fsdecode, (*_INCLUDE.findall(content), *modules)))
