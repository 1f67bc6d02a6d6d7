"""Takes each file's flags from a build's `compile_commands.json`."""

from __future__ import annotations

import json
import shlex
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

from loopwright.driver.languages import language_of
from loopwright.driver.request import Request
from loopwright.support.diagnostics import Position, Refusal
from loopwright.support.source import read_bytes

_WITH_A_PATH = ("-isystem", "-iquote", "-idirafter", "-include", "-imacros", "-isysroot", "-I")
_KEPT = ("-std=", "-ansi", "-f", "-m", "--sysroot=", "-nostdinc")
# These would load code into the compiler, or make it write files.
_DROPPED = ("-fplugin", "-fpass-plugin", "-fdump", "-fprofile", "-fmodule", "-fdeps", "-mllvm", "-march", "-flto")


def files_in(folder: Path) -> list[Path]:
    """The C and C++ files that the build compiles."""
    files = [path for path in _commands(folder) if language_of(path) == "cxx"]
    if not files:
        raise Refusal("bad-database", None, f"{_database(folder)} lists no C or C++ file")
    return files


def request_for(path: Path, request: Request) -> Request:
    """With the build's flags before the command line's. A header takes those of the file that is nearest to it."""
    if request.compile_commands is None:
        return request
    commands, full = _commands(request.compile_commands), path.resolve()
    nearest = max(files_in(request.compile_commands), key=lambda each: _nearness(each, full))
    folder, arguments = commands.get(full) or commands[nearest]
    defines, includes, flags = list[str](), list[Path](), list[str]()
    for flag, value in _flags(arguments):
        if flag == "-D":
            defines.append(value)
        elif flag == "-I":
            includes.append(folder / value)
        elif flag in _WITH_A_PATH:
            is_searched = flag in ("-include", "-imacros") and not (folder / value).exists()
            flags += [flag, value if is_searched else str(folder / value)]
        else:
            flags += [flag, value] if flag == "-x" else [flag + value]
    own = request.reading
    reading = replace(
        own,
        defines=(*defines, *own.defines),
        include_folders=(*own.include_folders, *includes),
        host_flags=(*flags, *own.host_flags),
    )
    return replace(
        request,
        reading=reading,
        settings=replace(request.settings, openmp=request.settings.openmp or "-fopenmp" in flags),
    )


def _nearness(file: Path, header: Path) -> tuple[bool, int]:
    return file.stem == header.stem, len(set(file.parents) & set(header.parents))


def _flags(arguments: list[str]) -> Iterator[tuple[str, str]]:
    remaining = iter(arguments[1:])
    for argument in remaining:
        flag = next((each for each in ("-D", "-U", "-x", *_WITH_A_PATH) if argument.startswith(each)), None)
        if argument in ("-o", "-MF", "-MT", "-MQ", "-Xclang", "-mllvm", "-include-pch"):
            next(remaining, None)
        elif flag is not None:
            yield flag, argument.removeprefix(flag) or next(remaining, "")
        elif argument.startswith(_KEPT) and not argument.startswith(_DROPPED):
            yield argument, ""


def _database(folder: Path) -> Path:
    return folder if folder.is_file() else folder / "compile_commands.json"


@cache
def _commands(folder: Path) -> dict[Path, tuple[Path, list[str]]]:
    """Each file's working folder and command. Of several the first counts."""
    path = _database(folder)
    commands: dict[Path, tuple[Path, list[str]]] = {}
    try:
        for entry in json.loads(read_bytes(path)):
            working = path.parent / entry["directory"]
            arguments = entry["arguments"] if "arguments" in entry else shlex.split(entry["command"])
            commands.setdefault(
                (working / entry["file"]).resolve(), (working.resolve(), [str(each) for each in arguments])
            )
    except json.JSONDecodeError as error:
        raise Refusal("bad-database", Position(str(path), error.lineno, error.colno), error.msg) from None
    except (KeyError, TypeError, ValueError, AttributeError, RecursionError):
        text = "expected a list of entries, each with `directory`, `file`, and `command` or `arguments`"
        raise Refusal("bad-database", Position(str(path), 1, 1), text) from None
    return commands
