"""Finds the intrinsic procedures of parallel Fortran."""

from __future__ import annotations

from importlib import import_module

from loopwright.frontends.fortran.intrinsics.signatures import FUNCTIONS, SUBROUTINES
from loopwright.frontends.fortran.semantics.builtin import Intrinsic, Invocation
from loopwright.frontends.fortran.semantics.typed import Designator, Expression


def _this_image(invocation: Invocation) -> Expression | None:
    """Two functions have this name."""
    about_coarray = any(isinstance(each, Designator) and each.coarray for _, each in invocation.arguments)
    return FUNCTIONS["this_image" if about_coarray else "this_image(team)"].lift(invocation)


def lookup(name: str) -> Intrinsic | None:
    for family in ("inquiries", "subroutines"):
        import_module(f"{__package__}.{family}")
    return Intrinsic(_this_image) if name == "this_image" else FUNCTIONS.get(name) or SUBROUTINES.get(name)
