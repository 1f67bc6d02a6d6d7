"""Finds an intrinsic procedure by its generic or specific name."""

from __future__ import annotations

from dataclasses import replace
from functools import cache, partial
from importlib import import_module

from loopwright.frontends.fortran.intrinsics.signatures import FUNCTIONS, SUBROUTINES
from loopwright.frontends.fortran.semantics.builtin import Intrinsic, Invocation
from loopwright.frontends.fortran.semantics.datatypes import DOUBLE, INTEGER, REAL, Category, Type, complex_
from loopwright.frontends.fortran.semantics.typed import Expression

_STANDARD = (
    "numbers",
    "mathematics",
    "kinds",
    "inquiries",
    "reductions",
    "rearrangements",
    "characters",
    "bits",
    "system",
)
_MODULES = {
    "iso_c_binding": ("c_binding", "c_"),
    "iso_fortran_env": ("system", "compiler_"),
    "ieee_arithmetic": ("ieee", "ieee_"),
    "ieee_exceptions": ("ieee", "ieee_"),
}
"""Where each intrinsic module's procedures are, and how their names begin."""


def _specifics(argument: Type, names: str, result: Type | None = None) -> dict[str, tuple[str, Type, Type | None]]:
    """`names` are written `specific=generic`, or `d:generic` for the generic's name after a prefix."""
    pairs = [word.split("=") if "=" in word else [word.replace(":", ""), word.split(":")[1]] for word in names.split()]
    return {specific: (generic, argument, result) for specific, generic in pairs}


SPECIFICS = {
    **_specifics(INTEGER, "i:abs i:dim i:sign max0=max min0=min"),
    **_specifics(INTEGER, "amax0=max amin0=min", REAL),
    **_specifics(REAL, "a:log a:log10 a:mod amax1=max amin1=min ifix=int"),
    **_specifics(REAL, "max1=max min1=min", INTEGER),
    **_specifics(
        DOUBLE,
        "d:abs d:acos d:asin d:atan d:atan2 d:cos d:cosh d:dim d:exp d:log d:log10 d:mod d:sign d:sin d:sinh d:sqrt "
        "d:tan d:tanh d:acosh d:asinh d:atanh d:erf d:erfc d:gamma d:sind d:cosd d:tand dint=aint dnint=anint "
        "dmax1=max dmin1=min id:int id:nint dlgama=log_gamma dbesj0=bessel_j0 dbesj1=bessel_j1 dbesy0=bessel_y0 "
        "dbesy1=bessel_y1",
    ),
    **_specifics(complex_(4), "c:abs c:cos c:exp c:log c:sin c:sqrt"),
    **_specifics(
        complex_(8),
        "cd:abs cd:cos cd:exp cd:log cd:sin cd:sqrt z:abs z:cos z:exp z:log z:sin z:sqrt d:conjg dimag=aimag",
    ),
}
"""Each specific name's generic, the type of its arguments, and the type that its result is converted to."""

_SYNONYMS = {
    "imag": "aimag",
    "imagpart": "aimag",
    "algama": "log_gamma",
    "lgamma": "log_gamma",
    "besj0": "bessel_j0",
    "besj1": "bessel_j1",
    "besjn": "bessel_jn",
    "dbesjn": "bessel_jn",
    "dbesyn": "bessel_yn",
    "besy0": "bessel_y0",
    "besy1": "bessel_y1",
    "besyn": "bessel_yn",
    "lnblnk": "len_trim",
    "lshift": "shiftl",
    "rshift": "shifta",
}
"""GNU's older names."""


def _lift_as(generic: str, invocation: Invocation) -> Expression | None:
    return FUNCTIONS[generic].lift(replace(invocation, name=generic))


def _lift_specific(invocation: Invocation) -> Expression | None:
    """As in gfortran, `amax1` and its like take any kind."""
    lifter, (generic, wanted, converted) = invocation.lifter, SPECIFICS[invocation.name]
    wanted, is_extreme = lifter.promoted(wanted), generic in ("max", "min")
    for _, argument in invocation.arguments:
        fits = argument.type.category is wanted.category if is_extreme else argument.type.same_as(wanted)
        if not fits and argument.type.category is not Category.UNKNOWN:
            invocation.refuse(f"the arguments of '{invocation.name}' must be {wanted}, not {argument.type}", argument)
    result = _lift_as(generic, invocation)
    if result is None or result.type.category is Category.UNKNOWN or not (converted or is_extreme):
        return result
    return lifter.convert(result, lifter.promoted(converted) if converted else wanted)


@cache
def _load(*families: str) -> None:
    for family in families:
        import_module(f"{__package__}.{family}")


def lookup(name: str, module: str | None = None, is_subroutine: bool = False) -> Intrinsic | None:
    """The procedure of the language itself, or of an intrinsic module. Some names are both function and subroutine."""
    family, prefix = _MODULES.get(module or "", ("", ""))
    if module is None and not name.startswith(tuple(prefix for _, prefix in _MODULES.values())):
        _load(*_STANDARD)
    elif family and name.startswith(prefix):
        _load(*_STANDARD, family)
    else:
        return None
    if name in SPECIFICS:
        return Intrinsic(_lift_specific)
    if name in _SYNONYMS:
        return Intrinsic(partial(_lift_as, _SYNONYMS[name]))
    preferred, other = (SUBROUTINES, FUNCTIONS) if is_subroutine else (FUNCTIONS, SUBROUTINES)
    return preferred.get(name) or other.get(name)
