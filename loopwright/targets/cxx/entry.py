"""The C and C++ target."""

from __future__ import annotations

from xdsl.dialects.builtin import ModuleOp

from loopwright.dialects import prog
from loopwright.targets.cxx.nests import Rewriting


def emit(module: ModuleOp) -> bytes:
    """A module that was read from C or C++ gives that file again. Any other gives its procedures, in C."""
    sources = prog.sources_of(module)
    if sources and sources[0].language.data == "cxx":
        return Rewriting(module).text()
    from loopwright.targets.cxx.procedures import whole_file

    return whole_file(module)
