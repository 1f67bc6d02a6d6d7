"""One request to compile, as the command line or the API states it, and what a language's driver hands back."""

from __future__ import annotations

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from loopwright.support.settings import Reading, Settings


def _to_standard_error(message: object) -> None:
    print(message, file=sys.stderr)


@dataclass(frozen=True)
class Request:
    inputs: tuple[Path, ...]
    output: Path | None = None
    product: str = "executable"
    """`executable`, `object` or `library`."""
    route: str | None = None
    """`native`, `source`, or None for native with a way back to source."""
    schedules_source: bool = False
    """Whether `settings.auto` also holds for Fortran that goes by source."""
    settings: Settings = field(default_factory=Settings)
    reading: Reading = field(default_factory=Reading)
    march: str = "native"
    link_flags: tuple[str, ...] = ()
    writes_modules: bool = True
    """Whether later commands may need the summaries of its modules."""
    only_reports: bool = False
    """No machine code is wanted, so LLVM does not run and objects are empty."""
    write_dependencies: bool = False
    dependency_file: Path | None = None
    compile_commands: Path | None = None
    """The folder that holds `compile_commands.json`."""
    transport: str = "shm"
    """How images communicate: `shm` or `mpi`."""
    images: int | None = field(default=None, repr=False)
    """How many images `run` starts. The program does not depend on it."""
    report: Callable[[object], None] = field(default=_to_standard_error, repr=False)
    """Is given each warning and note."""


@dataclass
class Compiled:
    """The objects made from all the inputs of one language."""

    objects: list[Path] = field(default_factory=list)
    """One for each input, in order, when the product is `object`."""
    dependencies: list[Path] = field(default_factory=list)
    """Every file that was read, the inputs too."""
    linker: str | None = None
    """`FC` or `CXX`, if that compiler must link."""
    link_flags: list[str] = field(default_factory=list)
    by_products: dict[Path, bytes] = field(default_factory=dict)
    """Files such as module summaries, which are written only if the whole build succeeds."""
