"""Multiplies by powers of ten, accurately enough to round nearly every conversion correctly."""

from __future__ import annotations

from fractions import Fraction

from loopwright.frontends.python.native import U64, inline, multiply_high, table

LOWEST, HIGHEST = -342, 342
LAST_EXACT = 55
"""From 0 up to this, the powers fit in 128 bits."""
_SIGNIFICANDS = [
    int(Fraction(10) ** power * Fraction(2) ** (127 - (power * 217706 >> 16))) for power in range(LOWEST, HIGHEST + 1)
]
UPPER_HALVES = table(U64, (each >> 64 for each in _SIGNIFICANDS))
LOWER_HALVES = table(U64, (each % (1 << 64) for each in _SIGNIFICANDS))
HALF = 1 << 63


@inline
def binary_exponent(power: int) -> int:
    """The floor of log2(10 ** power)."""
    return power * 217706 >> 16


@inline
def product(significand: U64, power: int) -> tuple[U64, U64, U64]:
    """The three words, highest first, of `significand * 10 ** power * 2 ** (127 - binary_exponent(power))`.

    Unless the power is exact, the true product is larger, by less than one in the middle word.
    """
    upper, lower = UPPER_HALVES[power - LOWEST], LOWER_HALVES[power - LOWEST]
    carried = multiply_high(significand, lower)
    middle = significand * upper + carried
    return multiply_high(significand, upper) + (middle < carried), middle, significand * lower


@inline
def round_to_even(high: U64, middle: U64, low: U64, shift: int, power: int) -> tuple[U64, bool]:
    """Rounds a product to `high >> shift`, for a shift from 1 to 63, and tells whether that is certain."""
    whole, fraction = high >> shift, high << (64 - shift) | middle >> shift
    if not 0 <= power <= LAST_EXACT:
        return whole + (fraction >> 63), fraction - (HALF - 1) > 1
    is_tie = fraction == HALF and middle << (64 - shift) | low == 0
    return whole + (whole & 1 if is_tie else fraction >> 63), True
