"""The files through which a Fortran file knows the modules of others.

A `prog.summary` of module `m` goes to `m.lwmod`, and one named `m:part` goes beside it in the same file. Submodule `s`
of `m` is `m@s`. Source output lifts less than native code needs, so its summaries are kept apart.
"""

from __future__ import annotations

import json
from base64 import b64decode, b64encode
from collections.abc import Mapping
from pathlib import Path

from loopwright.support.cache import compiler_version
from loopwright.support.diagnostics import Position, Refusal
from loopwright.support.settings import Reading, Settings
from loopwright.support.source import read_bytes


def file_name(module: str, settings: Settings) -> str:
    return f"{module}.source.lwmod" if settings.output == "source" else f"{module}.lwmod"


def locate(module: str, settings: Settings, reading: Reading) -> Path | None:
    return _search(file_name(module, settings), reading)


def is_foreign(module: str, reading: Reading) -> bool:
    """Whether the system's compiler has a file for this module."""
    return _search(f"{module}.mod", reading) is not None


def mpi_headers(reading: Reading) -> list[Path]:
    """`mpif.h` and the files that it may include, which in native code stand in for the module `mpi`."""
    folder = next((each for each in reading.include_folders if (each / "mpif.h").is_file()), None)
    return sorted(folder.glob("mpif*.h")) if folder else []


def _search(name: str, reading: Reading) -> Path | None:
    folders = [*([reading.module_folder] if reading.module_folder else []), *reading.include_folders, Path()]
    return next((folder / name for folder in folders if (folder / name).is_file()), None)


def load(module: str, settings: Settings, reading: Reading, position: Position | None, part: str = "") -> bytes | None:
    """The content of a summary, or None if there is none. `position` is that of the statement that needs it."""
    path = locate(module, settings, reading)
    if path is None:
        return None
    try:
        stored = json.loads(read_bytes(path))
        if stored["version"] == _version():
            return b64decode(stored["parts"][part]) if part in stored["parts"] else None
    except (ValueError, KeyError, TypeError):
        pass
    problem = f"{path} is damaged, or was made by another version of Loopwright"
    raise Refusal("stale-summary", position, problem, help=f"rebuild the file that defines module '{module}'")


def encode(parts: Mapping[str, bytes]) -> bytes:
    encoded = {name: b64encode(content).decode() for name, content in sorted(parts.items())}
    return json.dumps({"version": _version(), "parts": encoded}).encode()


def _version() -> str:
    return compiler_version("frontends/fortran", "dialects")
