"""Reads the public variables and constants of a Fortran module from its summary."""

from __future__ import annotations

from collections.abc import Iterator

import numpy

from loopwright.driver.loading.signatures import Argument, Signature
from loopwright.frontends.fortran.semantics import summaries
from loopwright.frontends.fortran.semantics.datatypes import Category
from loopwright.frontends.fortran.semantics.symbols import Generic, Variable

_DTYPES = {Category.INTEGER: "int", Category.LOGICAL: "int", Category.REAL: "float", Category.COMPLEX: "complex"}


def data_in(summary: bytes) -> Iterator[Signature]:
    """Generic names are there too, to say what to call instead."""
    scope, _ = summaries.read(summary)
    for name, symbol in scope.exported().items():
        if symbol.module == scope.module:
            if isinstance(symbol, Variable):
                yield _described(name, symbol)
            elif isinstance(symbol, Generic) and name.isidentifier() and symbol.hidden is None:
                specifics = ", ".join(f"`{each.name}`" for each in symbol.specifics)
                yield Signature(name, "", obstacle=f"it is generic, and stands for {specifics}")


def _described(name: str, variable: Variable) -> Signature:
    kind, static, constant = variable.type, variable.static, variable.constant
    is_plain = kind.category in _DTYPES and kind.is_common and not variable.has("pointer")
    if not is_plain or (variable.is_box and not variable.rank) or not (static or constant):
        return Signature(name, "", obstacle="it is not a number, a logical, or a plain or allocatable array of them")
    dtype = f"{_DTYPES[kind.category]}{8 * kind.kind * (2 if kind.category is Category.COMPLEX else 1)}"
    held = Argument(
        name,
        dtype,
        "allocatable" if variable.is_box else "reference",
        intent="in" if variable.has("protected") or variable.has("parameter") else "",
        is_logical=kind.category is Category.LOGICAL,
        order="F" * bool(variable.rank),
        extents=[None if each is None else str(each) for each in variable.shape],
    )
    if variable.has("parameter") and constant is not None:
        return Signature(name, "", result=held, offset=0, content=numpy.array(constant.elements, dtype).tobytes().hex())
    assert static is not None
    return Signature(name, static.symbol, result=held, offset=static.offset)
