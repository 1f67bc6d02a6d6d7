"""The intrinsic procedures, and the intrinsic modules, whose constants and types are Fortran text in `../modules`."""

from __future__ import annotations

import re
from functools import cache
from pathlib import Path

from loopwright.frontends.fortran.semantics import datatypes, statements
from loopwright.frontends.fortran.semantics.builtin import Intrinsic
from loopwright.frontends.fortran.semantics.scopes import Scope
from loopwright.frontends.fortran.semantics.symbols import DerivedType, IntrinsicName
from loopwright.frontends.fortran.syntax import nodes
from loopwright.support.settings import Reading, Settings
from loopwright.support.source import SourceFile

NAMES = (
    "iso_fortran_env",
    "iso_c_binding",
    "ieee_exceptions",
    "ieee_arithmetic",
    "ieee_features",
    "omp_lib",
    "omp_lib_kinds",
)
COARRAY_PROCEDURES = re.compile(
    r"co_(broadcast|max|min|reduce|sum)|atomic_(cas|define|ref|(fetch_)?(add|and|or|xor))|(this_image|num_images)"
    r"|[lu]cobound|coshape|image_(index|status)|(failed|stopped)_images|event_query|get_team|team_number"
)
_FOR_ANY_KIND = (
    r"abs|int|real|dble|d?cmplx|complex|mod|modulo|sign|dim|max|min|kind|radix|digits|range|huge"
    r"|sum|product|(max|min)(val|loc)|findloc|dot_product|matmul|reduce|merge|transpose|spread|reshape|(c|eo)shift"
    r"|(un)?pack|transfer|size|shape|[lu]bound|rank|present|allocated|associated|move_alloc|null|is_contiguous"
    r"|storage_size|(c_)?sizeof|(c_)?loc|c_f_pointer"
)
_FOR_WIDE_REALS = re.compile(
    r"(a|c|d|cd|z)?(abs|sqrt|exp|log|log10|a?(sin|cos|tan)h?|atan2|erfc?|gamma|mod|sign|dim|conjg|max1|min1|int|nint)"
    r"|log_gamma|hypot|bessel_[jy][01n]|floor|ceiling|sngl|[ad]imag|id?n?int|norm2|isnan|cpu_time|system_clock"
    r"|precision|m(in|ax)exponent|tiny|epsilon|exponent|fraction|scale|set_exponent|nearest"
    r"|ieee_(is_(nan|finite|negative)|signbit|value|unordered|logb|rint|rem|next_after|copy_sign|scalb|support_.*)"
    f"|{_FOR_ANY_KIND}"
)
_FOR_LONG_INTEGERS = re.compile(
    r"i(and|e?or|all|any|parity|shftc?|bits|bset|bclr)|not|btest|d?shift[lr]|shifta|merge_bits|mvbits|b[gl][et]"
    f"|pop(cnt|par)|(lead|trail)z|bit_size|{_FOR_ANY_KIND}"
)
_ADDRESSES = ("c_ptr", "c_funptr")


def takes(name: str, kind: datatypes.Type) -> bool:
    """Whether native code covers an intrinsic procedure for this kind. Not all take numbers of 16 bytes."""
    names = _FOR_WIDE_REALS if kind.is_wide else _FOR_LONG_INTEGERS if kind.is_long else None
    return names is None or names.fullmatch(name) is not None


@cache
def procedure(name: str, module: str | None = None, is_subroutine: bool = False) -> Intrinsic | None:
    if module is None and COARRAY_PROCEDURES.fullmatch(name):
        found: Intrinsic | None = statements.hook("coarrays.procedures:lookup")(name)
    else:
        found = statements.hook("intrinsics.table:lookup")(name, module, is_subroutine)
    return found


@cache
def scope_of(name: str) -> Scope | None:
    if name not in NAMES:
        return None
    scope = read(name, SourceFile.read(Path(__file__).parent.parent / "modules" / f"{name}.f90"), Reading())
    for symbol in scope.declared:
        if isinstance(symbol, IntrinsicName):
            symbol.origin = name
        elif isinstance(symbol, DerivedType) and symbol.name in _ADDRESSES:
            symbol.attributes = ("address",)
    return scope


def read(name: str, file: SourceFile, reading: Reading) -> Scope:
    """A module that has no code."""
    from loopwright.frontends.fortran.semantics import lifter, units
    from loopwright.frontends.fortran.syntax.parser import parse_file

    settings = Settings(whole_program=True)
    reader = lifter.Lifter(parse_file(file, settings, reading), settings, reading)
    units.lift_file(reader)
    scope = reader.modules.find(name, nodes.Node())
    assert scope is not None
    return scope


def derived_type(module: str, name: str) -> datatypes.Type:
    scope = scope_of(module)
    definition = scope and scope.names[name]
    assert isinstance(definition, DerivedType)
    return datatypes.derived(definition)
