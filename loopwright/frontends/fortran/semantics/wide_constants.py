"""Arithmetic on constants of `real(16)` and `complex(16)`.

Their elements are bytes, so that none can pass through a Python float unnoticed.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

import mpmath

from loopwright.dialects import prog
from loopwright.frontends.fortran.semantics.datatypes import Category, Type

_PRECISION = 160
"""In bits: enough beyond the 113 of a result for it to be rounded only once in effect."""


def _nearest(value: Any) -> int:
    return int(mpmath.sign(value) * mpmath.floor(abs(value) + 0.5))


_SAME_NAMES = (
    "sqrt exp log log10 sin cos tan asin acos atan2 sinh cosh tanh asinh acosh atanh erf erfc gamma hypot".split()  # noqa: SIM905
)
INTRINSICS: dict[str, Callable[..., Any]] = {
    **{name: getattr(mpmath, name) for name in _SAME_NAMES},
    **{"abs": abs, "max": max, "min": min, "cmplx": complex, "dcmplx": complex, "complex": complex},
    **{"floor": mpmath.floor, "ceiling": mpmath.ceil, "nint": _nearest, "anint": _nearest, "aint": int},
    "atan": lambda *values: mpmath.atan2(*values) if len(values) > 1 else mpmath.atan(*values),
    "aimag": lambda z: z.imag,
    "conjg": lambda z: z.conjugate(),
    "dim": lambda x, y: max(x - y, 0),
    "scale": mpmath.ldexp,
}


def _real(content: bytes) -> Any:
    """mpmath has no negative zero, so a zero stays a float."""
    value = prog.decode_quadruple(content)
    return value if isinstance(value, float) else mpmath.mpf(value.numerator) / value.denominator


def _number(element: Any, kind: Type) -> Any:
    if isinstance(element, bytes) and kind.is_wide:
        parts = [_real(element[at : at + prog.QUADRUPLE_BYTES]) for at in range(0, len(element), prog.QUADRUPLE_BYTES)]
        return mpmath.mpc(*parts) if kind.category is Category.COMPLEX else parts[0]
    return mpmath.mpmathify(element) if isinstance(element, float | complex) and element else element


def _bytes(value: Any) -> bytes:
    if isinstance(value, mpmath.mpf) and mpmath.isfinite(value) and value:
        if abs(mpmath.mag(value)) > 1 << 15:
            return prog.encode_quadruple(Fraction(1 << (1 << 15)) if abs(value) > 1 else 0.0)
        significand, power = abs(value).man_exp
        return prog.encode_quadruple(int(mpmath.sign(value)) * int(significand) * Fraction(2) ** int(power))
    return prog.encode_quadruple(float(value) if isinstance(value, mpmath.mpf) else value)


def evaluate(function: Callable[..., Any], row: Sequence[Any], kinds: Sequence[Type], kind: Type) -> Any:
    """The bytes of a wide result, or a number of Python's. The function must take mpmath's numbers as they are."""
    with mpmath.workprec(_PRECISION):
        numbers = [*map(_number, row, kinds)]
        value = (mpmath.mpc if function is complex else function)(*numbers)
        is_complex = kind.category is Category.COMPLEX or any(each.category is Category.COMPLEX for each in kinds)
        if isinstance(value, mpmath.mpc) and not is_complex:
            raise ValueError
        if kind.is_wide:
            return _bytes(value.real) + (_bytes(value.imag) if kind.category is Category.COMPLEX else b"")
        if kind.category not in (Category.REAL, Category.COMPLEX):
            return int(value.real)
        if mpmath.isfinite(value) and not mpmath.isfinite(complex(value)):
            raise OverflowError
        return complex(value)
