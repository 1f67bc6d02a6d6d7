"""MPI in native code. The module `mpi` belongs to another compiler, so `mpif.h` stands in for it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from xdsl.ir import SSAValue

from loopwright.analysis.places import root_of
from loopwright.dialects import prog
from loopwright.frontends.fortran import module_files
from loopwright.frontends.fortran.semantics import intrinsic_modules
from loopwright.frontends.fortran.semantics.scopes import Scope
from loopwright.frontends.fortran.semantics.symbols import Procedure
from loopwright.frontends.fortran.syntax import nodes
from loopwright.support.cache import digest
from loopwright.support.settings import Reading
from loopwright.support.source import SourceFile, read_bytes

MODULE = "mpi"
_KEEPING = re.compile(
    r"p?mpi_(i(?!n[ift]|s_)\w+|\w+_(init|begin)|r?(put|get|(get_)?accumulate)|fetch_and_op|compare_and_swap"
    r"|win_(create|attach)|buffer_attach|(get_)?address|file_i\w+)_"
)
"""The link symbols of the procedures that go on using a buffer after they return."""


def scope_in(reading: Reading) -> Scope | None:
    """The module, if the header can be found."""
    headers = module_files.mpi_headers(reading)
    return _scope_of(headers[0].parent, digest(*map(read_bytes, headers))) if headers else None


@cache
def _scope_of(folder: Path, version: str) -> Scope:
    text = f"module {MODULE}\nimplicit none\ninclude 'mpif.h'\nend\n"
    return intrinsic_modules.read(MODULE, SourceFile(str(folder / "mpi.f90"), text.encode()), Reading())


def is_own(name: str) -> bool:
    return name.startswith(("mpi_", "pmpi_"))


def subroutine(name: nodes.Name) -> Procedure:
    """The header declares only the functions."""
    procedure = Procedure(name)
    procedure.symbol, procedure.module, procedure.interface.is_subroutine = f"{name.name}_", MODULE, True
    return procedure


def expose_buffers(symbol: str, operands: Sequence[SSAValue]) -> None:
    """Any later call may read or write them, which few programs bother to say with `asynchronous`."""
    for operand in operands if _KEEPING.fullmatch(symbol) else ():
        root = root_of(operand).owner if isinstance(operand.type, prog.RefType) else None
        if isinstance(root, prog.VariableOp) and not root.has("constant") and not _counts_a_loop(root):
            root.add_flags("target")


def _counts_a_loop(variable: prog.VariableOp) -> bool:
    return any(isinstance(use.operation, prog.LoopOp) and use.index == 0 for use in variable.place.uses)
