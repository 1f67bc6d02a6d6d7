"""The frontend for each kind of file, and the targets."""

from __future__ import annotations

from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from loopwright.support.diagnostics import Refusal
from loopwright.support.settings import Reading, Settings
from loopwright.support.source import SourceFile

if TYPE_CHECKING:
    from xdsl.dialects.builtin import ModuleOp

_SUFFIXES = {
    "fortran": ".f90 .f95 .f03 .f08 .f18 .f .for .ftn .f77 .fpp",
    "cxx": ".c .h .cc .cpp .cxx .c++ .hh .hpp .hxx .icc",
    "python": ".py",
    "sac": ".sac",
}
TARGETS = ("fortran", "cxx", "llvm", "ptx", "mutc")


def language_of(path: str | Path) -> str | None:
    suffix = Path(path).suffix.lower()
    return next((language for language, suffixes in _SUFFIXES.items() if suffix in suffixes.split()), None)


def unknown_language(path: str | Path) -> Refusal:
    if Path(path).is_dir():
        return Refusal("unknown-language", None, f"{path} is a folder", help="name the source files in it")
    known = "the usual ones are .f90, .f, .c, .cpp and .sac"
    advice = known if Path(path).is_file() else "there is no such file either; a program's own arguments go after `--`"
    return Refusal("unknown-language", None, f"cannot tell the language of {path} from its suffix", help=advice)


def read(file: SourceFile, settings: Settings, reading: Reading) -> ModuleOp:
    """Each frontend has `read`, with these arguments, in its module `entry`."""
    language = language_of(file.path)
    if language is None:
        raise unknown_language(file.path)
    module: ModuleOp = resolve_name(f"loopwright.frontends.{language}.entry:read")(file, settings, reading)
    return module


def emit(target: str, module: ModuleOp) -> bytes:
    """Each target has `emit` in its module `entry`, but PTX is made by LLVM."""
    entry = "llvm.entry:emit_ptx" if target == "ptx" else f"{target}.entry:emit"
    text: bytes = resolve_name(f"loopwright.targets.{entry}")(module)
    return text
