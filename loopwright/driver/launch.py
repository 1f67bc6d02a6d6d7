"""`run`: builds into the cache, unless nothing has changed. That path imports neither xDSL nor LLVM."""

from __future__ import annotations

import json
import os
from dataclasses import replace
from pathlib import Path

from loopwright.driver.machine import host_fingerprint
from loopwright.driver.request import Request
from loopwright.support.cache import cache_folder, digest, installation, load_entry, mark_used, store_entry

_ENVIRONMENT = ("CC", "CXX", "FC", "MPICC", "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH")
_USUAL_TOOLS = ("cc", "c++", "gfortran", "mpicc")


def cached_program(request: Request) -> Path:
    """The executable for this request. Each request has one record, of its newest build and what that read."""
    environment = [os.environ.get(name, "") for name in _ENVIRONMENT]
    key = digest(installation(), host_fingerprint(), str(Path.cwd()), repr(request), *environment, *_tools())
    record = cache_folder("programs") / f"{key}.json"
    program, notes = _recorded(record) or _build(request, record)
    for note in notes:
        request.report(note)
    return program


def _tools() -> list[str]:
    """Where the system's compilers are, which `module load` changes."""
    names = [*_USUAL_TOOLS, *(word for name in _ENVIRONMENT[:4] for word in os.environ.get(name, "").split()[:1])]
    found = ((f"{folder}/{name}" for folder in os.get_exec_path()) for name in names)
    return [next((os.path.realpath(each) for each in paths if os.access(each, os.X_OK)), "") for paths in found]


def _recorded(record: Path) -> tuple[Path, list[str]] | None:
    if (entry := load_entry(record)) is None:
        return None
    stored = json.loads(entry)
    mark_used(program := record.with_name(stored["program"]))
    stamps = {**stored["dependencies"], str(program): stored["program"]}
    return (program, stored["notes"]) if all(_stamp(Path(path)) == stamps[path] for path in stamps) else None


def _build(request: Request, record: Path) -> tuple[Path, list[str]]:
    from loopwright.driver.build import build
    from loopwright.support.scratch import scratch_folder

    notes: list[str] = []
    # Taken first, so that an edit during the build is seen by the next run.
    before = {path: _stamp(path) for path in request.inputs}
    with scratch_folder(record.parent) as scratch:
        built, start = scratch / "program", scratch.stat().st_mtime_ns
        read = build(replace(request, output=built, report=lambda note: notes.append(str(note))))
        end = built.stat().st_mtime_ns
        program = built.replace(record.with_name(_stamp(built)))
    stamps = {str(path): before.get(path) or _stamp(path) for path in [*read, *_rivals(read, request)]}
    if not any(path not in before and path.is_file() and start < path.stat().st_mtime_ns <= end for path in read):
        store_entry(record, json.dumps({"program": program.name, "dependencies": stamps, "notes": notes}).encode())
    return program, notes


def _rivals(read: list[Path], request: Request) -> list[Path]:
    """Files that the build would have read if they were there, or has read unseen."""
    searched = [*(path.parent for path in request.inputs), *request.reading.include_folders]
    folders = dict.fromkeys(map(Path.absolute, searched))
    found = (path.absolute() for path in read if path not in request.inputs)
    names = {path.relative_to(folder) for path in found for folder in folders if path.is_relative_to(folder)}
    return [*(folder / name for folder in folders for name in sorted(names)), *_archives(request)]


def _archives(request: Request) -> list[Path]:
    """The static libraries that `-L` and `-l` may name, whose code is copied into the program."""
    folders, names = ([flag[2:] for flag in request.link_flags if flag.startswith(kind)] for kind in ("-L", "-l"))
    return [Path(folder, f"lib{name}.a") for folder in folders for name in names]


def _stamp(path: Path) -> str:
    """Empty if there is no such file."""
    try:
        return digest(path.read_bytes()) if path.is_file() else ""
    except OSError:
        return ""
