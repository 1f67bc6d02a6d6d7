"""Runs the system's compilers."""

from __future__ import annotations

import os
import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path

from loopwright.driver.request import Request
from loopwright.support.diagnostics import Refusal

_USUAL = {"CC": "cc", "CXX": "c++", "FC": "gfortran"}


def host_compiler(variable: str) -> list[str]:
    """The command in `$CC`, `$CXX` or `$FC`."""
    try:
        return shlex.split(os.environ.get(variable, "")) or [_USUAL[variable]]
    except ValueError as error:
        raise Refusal("host-compiler", None, f"cannot read the command in ${variable}: {error}") from None


def host_flags(request: Request) -> list[str]:
    """The request's optimisation and preprocessing flags, as gcc spells them."""
    settings, reading = request.settings, request.reading
    return [
        f"-O{settings.level}",
        f"-march={request.march}",
        *{"strict": ["-ffp-contract=off"], "default": [], "fast": ["-ffast-math"]}[settings.fp_model],
        *(["-g"] if settings.debug else []),
        *(["-fPIC"] if settings.shared else []),
        *(f"-D{define}" for define in reading.defines),
        *(f"-I{folder.absolute()}" for folder in reading.include_folders),
        *reading.host_flags,
    ]


def run_host(variable: str, arguments: Sequence[str | Path], folder: Path | None = None) -> str:
    """Gives what the compiler printed as warnings; refuses if it fails. Give paths as `Path`s, so none is an option."""
    program, *options = host_compiler(variable)
    command = [str(Path(program).absolute()) if folder and "/" in program else program, *options]
    command += map(_as_argument, arguments)
    try:
        result = subprocess.run(command, cwd=folder, capture_output=True, errors="replace", check=False)
    except OSError as error:
        text = f"cannot run {command[0]}: {error.strerror}"
        raise Refusal("host-compiler", None, text, help=f"install it, or set {variable} to one that you have") from None
    if result.returncode:
        raise Refusal("host-compiler", None, f"{command[0]} failed", details=result.stderr.rstrip())
    return result.stderr.rstrip()


def _as_argument(argument: str | Path) -> str:
    return f"./{argument}" if isinstance(argument, Path) and str(argument).startswith(("-", "@")) else str(argument)
