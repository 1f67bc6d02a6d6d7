"""What the user asked for. The IR carries `Settings`, so that a pipeline can restart from printed IR."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from loopwright.support.diagnostics import Refusal

_CHOICES = {
    "output": "native|source",
    "target": "cpu|gpu|none",
    "directive": "openmp|openacc|none",
    "level": "0|1|2|3",
    "fp_model": "strict|default|fast",
    "emit": "c|mutc",
    "triple": "x86_64-.*|aarch64-.*|nvptx64-.*",
    "vector_bytes": "16|32|64",
}
_POSITIVE = ("max_threads", "max_families", "vector_registers", "l1_bytes", "l2_bytes", "l3_bytes")
_DEFINE = r"(?s)(?!\d)[\w$]++(\([\w$,. ]*\)|(?!\()).*"


@dataclass(frozen=True)
class Settings:
    """All that passes and targets may depend on. The driver fills in the machine; these defaults suit any AVX2."""

    output: str = "native"
    """`native` or `source`."""
    target: str = "cpu"
    """`cpu`, `gpu` or `none`."""
    directive: str = "openmp"
    """How source output spells parallel loops: `openmp`, `openacc` or `none`."""
    level: int = 3
    auto: bool = True
    """Schedule loops that have no directive."""
    fp_model: str = "default"
    """`strict`, `default` or `fast`."""
    assume_safety: bool = False
    openmp: bool = False
    """Follow the program's own `!$omp parallel do` and `simd`."""
    check_bounds: bool = False
    debug: bool = False
    explain: bool = False
    """The user will read the passes' decisions, so reasons are worth working out."""
    illustrate: bool = False
    """The decisions will also be drawn."""
    profile: bool = False
    """The program tells a sampler which nest it is in."""
    shared: bool = False
    """The code may end up in a shared library."""
    separate: bool = False
    """The object is linked by a later command, so it must not depend on the bodies in other files."""
    whole_program: bool = False
    """No other object calls this module's procedures, except those bound to C."""
    may_spread: bool = False
    """The code may be linked with MPI, under which not every image can load and store every other's memory."""
    other_loops: int = 0
    """The module is a part of a file, whose other parts have this many loops."""
    emit: str = "c"
    """What SaC is translated to: `c` or `mutc`."""
    left_out: str = ""
    """The names of optimising passes that do not run, with blanks between them."""
    max_threads: int = 256
    max_families: int = 32
    """The sizes of muTC's tables of threads and of families."""

    triple: str = "x86_64-unknown-linux-gnu"
    cpu: str = "x86-64-v3"
    features: str = ""
    vector_bytes: int = 32
    vector_registers: int = 16
    has_fma: bool = True
    l1_bytes: int = 32 << 10
    l2_bytes: int = 512 << 10
    l3_bytes: int = 8 << 20

    def check(self) -> None:
        for name, choices in _CHOICES.items():
            if not re.fullmatch(choices, value := str(getattr(self, name))):
                raise Refusal("bad-option", None, f"`{name}` must be one of {choices}, not `{value}`")
        if name := next((each for each in _POSITIVE if getattr(self, each) < 1), ""):
            raise Refusal("bad-option", None, f"`{name}` must be positive")

    @property
    def fuses_products(self) -> bool:
        """With the sums that they enter."""
        return self.has_fma and self.fp_model != "strict" and self.level > 0

    @property
    def has_cheap_masks(self) -> bool:
        """AVX-512 has registers for them, and shuffles across whole vectors."""
        return self.vector_bytes >= 64

    def can_mask(self, lane_size: int) -> bool:
        """Whether there are masked loads for lanes of so many bytes. SSE and NEON have none, and AVX no narrow ones."""
        return self.has_cheap_masks or (self.vector_bytes >= 32 and lane_size >= 4)


class Entry(NamedTuple):
    """A function that a host will call, and the type and rank of each argument."""

    name: str
    arguments: tuple[tuple[str, int], ...]


@dataclass(frozen=True)
class Reading:
    """How a frontend finds and preprocesses its input."""

    defines: tuple[str, ...] = ()
    """`NAME` or `NAME=VALUE`."""
    include_folders: tuple[Path, ...] = ()
    module_folder: Path | None = None
    """Where module summaries are written, and looked for first."""
    host_flags: tuple[str, ...] = ()
    """Flags that only the language's own frontend and compiler understand, such as `-std=c++17`."""
    model_file: Path | None = None
    """CLAW's description of a model's dimensions and layouts."""
    entry: Entry | None = None
    """What to compile of a SaC file, if not `main`."""

    def __post_init__(self) -> None:
        for define in self.defines:
            if not re.fullmatch(_DEFINE, define):
                raise Refusal("bad-option", None, f"cannot define `{define}`", help="write -DNAME or -DNAME=VALUE")
