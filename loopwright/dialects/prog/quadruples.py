"""IEEE's binary128, which Python's numbers and xDSL's attributes cannot hold. Its constants are their bytes."""

from __future__ import annotations

import math
from fractions import Fraction

QUADRUPLE_BYTES = 16
_FRACTION_BITS = 112
_BIAS = 16383
_NOT_FINITE = 0x7FFF
LARGEST_QUADRUPLE = (1 << _BIAS + 1) - (1 << _BIAS - _FRACTION_BITS)
SMALLEST_NORMAL_QUADRUPLE = Fraction(1, 1 << _BIAS - 1)


def encode_quadruple(value: Fraction | float) -> bytes:
    """Rounds to the nearest. Raises OverflowError if a finite number is too large."""
    is_negative = math.copysign(1, value) < 0 if isinstance(value, float) else value < 0
    if isinstance(value, float) and not math.isfinite(value):
        bits = _NOT_FINITE << _FRACTION_BITS | math.isnan(value) << _FRACTION_BITS - 1
    elif size := abs(Fraction(value)):
        power = size.numerator.bit_length() - size.denominator.bit_length()
        power = max(power - (size < Fraction(2) ** power), 1 - _BIAS)
        # The leading bit, and any carry out of it, add to the exponent.
        bits = (power + _BIAS - 1 << _FRACTION_BITS) + round(size * Fraction(2) ** (_FRACTION_BITS - power))
        if bits >> _FRACTION_BITS >= _NOT_FINITE:
            raise OverflowError
    else:
        bits = 0
    return (is_negative << 8 * QUADRUPLE_BYTES - 1 | bits).to_bytes(QUADRUPLE_BYTES, "little")


def decode_quadruple(content: bytes) -> Fraction | float:
    """A float for a zero, an infinity or a NaN."""
    bits = int.from_bytes(content, "little")
    sign, biased, fraction = (
        -1 if content[-1] >> 7 else 1,
        bits >> _FRACTION_BITS & _NOT_FINITE,
        bits % (1 << _FRACTION_BITS),
    )
    if biased == _NOT_FINITE:
        return math.nan if fraction else sign * math.inf
    significand = fraction | bool(biased) << _FRACTION_BITS
    return sign * significand * Fraction(2) ** (max(biased, 1) - _BIAS - _FRACTION_BITS) or sign * 0.0
