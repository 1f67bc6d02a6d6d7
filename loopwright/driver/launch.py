"""`run`: builds into the cache, unless nothing has changed. That path imports neither xDSL nor LLVM."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from time import time

from loopwright.driver.machine import host_fingerprint
from loopwright.driver.request import Request
from loopwright.support.cache import cache_folder, compiler_version, digest, load_entry, store_entry

_KEPT_SECONDS = 14 * 24 * 3600
_ENVIRONMENT = ("CC", "CXX", "FC", "MPICC", "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH")


def cached_program(request: Request) -> Path:
    """The executable for this request. Each request has one record, of its newest build and what that read."""
    folder = cache_folder("programs")
    environment = [os.environ.get(name, "") for name in _ENVIRONMENT]
    record = (
        folder / f"{digest(compiler_version(), host_fingerprint(), str(Path.cwd()), repr(request), *environment)}.json"
    )
    program, notes = _recorded(record) or _build(request, record)
    for note in notes:
        request.report(note)
    return program


def _recorded(record: Path) -> tuple[Path, list[str]] | None:
    if (entry := load_entry(record)) is None:
        return None
    stored = json.loads(entry)
    program = record.with_name(stored["program"])
    stamps = {**stored["dependencies"], str(program): stored["program"]}
    try:
        return (program, stored["notes"]) if all(_stamp(Path(path)) == stamps[path] for path in stamps) else None
    except OSError:
        return None


def _build(request: Request, record: Path) -> tuple[Path, list[str]]:
    from loopwright.driver.build import build

    notes: list[str] = []
    # Taken first, so that an edit during the build is seen by the next run.
    before = {path: _stamp(path) for path in request.inputs if path.is_file()}
    with TemporaryDirectory(dir=record.parent) as scratch:
        built = Path(scratch, "program")
        read = build(replace(request, output=built, report=lambda note: notes.append(str(note))))
        program = built.replace(record.with_name(_stamp(built)))
    stamps = {str(path): before.get(path) or _stamp(path) for path in [*read, *_archives(request)] if path.is_file()}
    _forget_the_unused(record.parent)
    store_entry(record, json.dumps({"program": program.name, "dependencies": stamps, "notes": notes}).encode())
    return program, notes


def _forget_the_unused(folder: Path) -> None:
    """Keeps the cache from growing for ever. What is still wanted is built again."""
    for entry in folder.iterdir():
        with suppress(OSError):
            if time() - max(entry.stat().st_atime, entry.stat().st_mtime) > _KEPT_SECONDS:
                entry.unlink()


def _archives(request: Request) -> list[Path]:
    """The static libraries that `-L` and `-l` may name, whose code is copied into the program."""
    folders, names = ([flag[2:] for flag in request.link_flags if flag.startswith(kind)] for kind in ("-L", "-l"))
    return [Path(folder, f"lib{name}.a") for folder in folders for name in names]


def _stamp(path: Path) -> str:
    return digest(path.read_bytes())
