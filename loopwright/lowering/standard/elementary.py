"""Exponentials, logarithms and powers of vectors, written out in place.

A call would spill every vector register, and the library's routines gather from tables and branch on unusual lanes.
These have no tables or branches, so a lane's bits depend on nothing but its operands. They need fused multiply-adds.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import reduce

from xdsl.ir import SSAValue

from loopwright.lowering.standard.code import Code
from loopwright.lowering.standard.forms import Parts, integer_type, with_lane

_LN2 = Fraction(Decimal(2).ln())


@dataclass(frozen=True)
class _Format:
    """The series are Chebyshev fits over the reduced range, lowest coefficient first."""

    bits: int
    fraction_bits: int
    bias: int
    exp_series: Sequence[float]
    """(exp(r) - 1 - r) / r**2"""
    log_series: Sequence[float]
    """(2 * atanh(s) / s - 2) / z, in z = s**2"""
    log_tail_series: Sequence[float]
    """(`log_series` - 2/3) / z"""

    @property
    def reach(self) -> float:
        """Beyond this, `exp` is zero or infinite."""
        return float(math.ceil((self.bias + self.fraction_bits + 1) * _LN2))

    def split(self, number: Fraction, spare_bits: int = 0) -> tuple[float, float]:
        """A high part, whose product with an integer of `spare_bits` is exact, and the rest."""
        scale = Fraction(2) ** (self.fraction_bits + 1 - spare_bits - math.frexp(number)[1])
        high = round(number * scale) / scale
        return float(high), float(number - high)


# fmt: off
_FORMATS = {
    32: _Format(
        32, 23, 127,
        (0.5, 0.16666576, 0.041666552, 0.008363293, 0.0013926326),
        (0.66666687, 0.39988777, 0.29580054),
        (0.40000015, 0.28562236, 0.23048238),
    ),
    64: _Format(
        64, 52, 1023,
        (0.5000000000000001, 0.16666666666666669, 0.04166666666662348, 0.008333333333330011, 0.0013888888917538296,
         0.00019841269863303223, 2.4801520792572694e-05, 2.75572680728901e-06, 2.762032742826824e-07,
         2.5100569275813683e-08),
        (0.666666666666667, 0.39999999999899444, 0.2857142862600327, 0.22222211130259878, 0.18182889455674947,
         0.15331710618210773, 0.14616585424888623),
        (0.40000000000000024, 0.2857142857133851, 0.2222222227110234, 0.18181808247544543, 0.15385574796462032,
         0.1328595743519335, 0.12913617672182293),
    ),
}
# fmt: on


@dataclass(frozen=True)
class _Reals:
    """A machine vector. Its operators round one by one, even under `-ffast-math`."""

    code: Code
    value: SSAValue
    format: _Format

    def like(self, other: _Reals | SSAValue | float) -> _Reals:
        if isinstance(other, _Reals):
            return other
        value = other if isinstance(other, SSAValue) else self.code.constant(float(other), self.value.type)
        return _Reals(self.code, value, self.format)

    def apply(self, name: str, *others: _Reals | float) -> _Reals:
        operands = (self.value, *(self.like(each).value for each in others))
        return self.like(self.code.pure(name, operands, self.value.type))

    def __add__(self, other: _Reals | float) -> _Reals:
        return self.apply("arith.addf", other)

    def __sub__(self, other: _Reals | float) -> _Reals:
        return self.apply("arith.subf", other)

    def __mul__(self, other: _Reals | float) -> _Reals:
        return self.apply("arith.mulf", other)

    def __truediv__(self, other: _Reals) -> _Reals:
        return self.apply("arith.divf", other)

    def __neg__(self) -> _Reals:
        return self.apply("arith.negf")

    def __abs__(self) -> _Reals:
        return self.apply("math.absf")

    def fma(self, factor: _Reals | float, addend: _Reals | float) -> _Reals:
        return self.apply("math.fma", factor, addend)

    def times(self, factor: _Reals | float) -> tuple[_Reals, _Reals]:
        """The rounded product, and what rounding took from it."""
        product = self * factor
        return product, self.fma(factor, -product)

    def plus_smaller(self, other: _Reals) -> tuple[_Reals, _Reals]:
        """Likewise for a sum."""
        total = self + other
        return total, (self - total) + other

    def series(self, coefficients: Sequence[float]) -> _Reals:
        """The even and the odd terms are summed side by side, which halves the wait."""
        square = self * self
        even, odd = (
            reduce(lambda total, each: total.fma(square, each), reversed(half[:-1]), self.like(half[-1]))
            for half in (coefficients[::2], coefficients[1::2])
        )
        return odd.fma(self, even)

    def test(self, predicate: str, other: _Reals | float) -> SSAValue:
        return self.code.compare_reals(predicate, self.value, self.like(other).value)

    def unless(self, condition: SSAValue, other: _Reals | float) -> _Reals:
        return self.like(self.code.select(condition, self.like(other).value, self.value))

    def on_bits(self, name: str, other: _Reals | int) -> _Reals:
        """An integer operation on the representation."""
        code, kind = self.code, with_lane(self.value.type, integer_type(self.format.bits))
        operands = tuple(
            code.constant(each, kind) if isinstance(each, int) else code.pure("arith.bitcast", (each.value,), kind)
            for each in (self, other)
        )
        return self.like(code.pure("arith.bitcast", (code.pure(f"arith.{name}", operands, kind),), self.value.type))


def _exp(x: _Reals, low: _Reals | None = None) -> _Reals:
    """exp(x + low) = 2**k * exp(r). The power is applied in two halves, which overflow and underflow as they should."""
    format = x.format
    x = x.unless(x.test("olt", -format.reach), -format.reach)
    x = x.unless(x.test("ogt", format.reach), format.reach)
    # Adding this rounds to an integer, and leaves k and two biases in the low bits.
    shifter: float = 1.5 * 2**format.fraction_bits + 2 * format.bias
    shifted = x.fma(float(1 / _LN2), shifter)
    k, (ln2_high, ln2_low) = shifted - shifter, format.split(_LN2)
    r = k.fma(-ln2_high, x)
    r = k.fma(-ln2_low, r) if low is None else r + k.fma(-ln2_low, low)
    half = shifted.on_bits("shrui", 1)
    first, second = (each.on_bits("shli", format.fraction_bits) for each in (half, shifted.on_bits("subi", half)))
    scaled: _Reals = r.series(format.exp_series).fma(r * r, r).fma(first, first)
    return scaled * second


def _reduced(x: _Reals) -> tuple[_Reals, _Reals]:
    """k and m, such that a positive x is 2**k * m, with m between sqrt(1/2) and sqrt(2)."""
    format, whole = x.format, 1 << x.format.fraction_bits
    is_subnormal = x.test("olt", 2.0 ** (1 - format.bias))
    one, root = format.bias * whole, (format.bias - 1) * whole + round((math.sqrt(2) - 1) * whole)
    moved = x.unless(is_subnormal, x * whole).on_bits("addi", one - root)
    biased = moved.on_bits("shrui", format.fraction_bits).on_bits("ori", x.like(whole))
    bias = x.like(whole + format.bias).unless(is_subnormal, whole + format.bias + format.fraction_bits)
    return biased - bias, moved.on_bits("andi", whole - 1).on_bits("addi", root)


def _at_the_ends(logarithm: _Reals, x: _Reals) -> _Reals:
    return logarithm.unless(x.test("ueq", math.inf), x).unless(x.test("oeq", 0), -math.inf)


def _log(x: _Reals) -> _Reals:
    """log(m) = 2 * atanh(s), where s = (m - 1) / (m + 1)."""
    k, m = _reduced(x)
    f, (ln2_high, ln2_low) = m - 1, x.format.split(_LN2)
    s = f / (m + 1)
    z = s * s
    small = s.fma(z.fma(z.series(x.format.log_series), -f), k * ln2_low)
    return _at_the_ends(k.fma(ln2_high, f + small), x).unless(x.test("olt", 0), math.nan)


def _wide_log(x: _Reals) -> tuple[_Reals, _Reals]:
    """For a positive, finite x. It has ten more bits than `_log`, since a power multiplies its error."""
    format, (k, m) = x.format, _reduced(x)
    f, inverse = m - 1, x.like(1) / (m + 1)
    s = f * inverse
    s_low = s.fma(-f, s.fma(-2, f)) * inverse
    z, z_low = s.times(s)
    cube, cube_low = z.times(s)
    tail, (third_high, third_low) = z.series(format.log_tail_series), format.split(Fraction(2, 3))
    factor = z.fma(tail, third_high)
    factor_low = z.fma(tail, x.like(third_high) - factor) + third_low
    term, low = cube.times(factor)
    low = s_low.fma(z.fma(2, 2), cube.fma(factor_low, s.fma(z_low, cube_low).fma(factor, low)))
    ln2_high, ln2_low = format.split(_LN2, format.bits - 1 - format.fraction_bits)
    high, lost = (k * ln2_high).plus_smaller(s + s)
    high, also_lost = high.plus_smaller(term)
    return high, k.fma(ln2_low, low) + (lost + also_lost)


def _pow(x: _Reals, y: _Reals) -> _Reals:
    """With a constant exponent or base, LLVM folds most of the special cases away."""
    code, size = x.code, abs(x)
    high, low = _wide_log(size)
    product, lost = y.times(_at_the_ends(high, size))
    result = _exp(product, y.fma(low, lost).unless(abs(product).test("ogt", x.format.reach), 0))
    is_whole, is_even = (each.test("oeq", each.apply("math.trunc")) for each in (y, y * 0.5))
    result = result.unless(code.condition(code.either(y.test("oeq", 0), size.test("oeq", 1))), 1)
    is_negative = code.condition(code.both(x.test("olt", 0), x.test("ogt", -math.inf)))
    signed = result.apply("math.copysign", x).unless(is_even, result)
    return result.unless(is_negative, math.nan).unless(is_whole, signed)


_FUNCTIONS: dict[str, Callable[..., _Reals]] = {"exp": _exp, "log": _log, "pow": _pow}


def write_out(code: Code, function: str, bits: int, operands: Parts) -> SSAValue | None:
    """None for a function or a format that only the library has."""
    if function not in _FUNCTIONS or bits not in _FORMATS:
        return None
    return _FUNCTIONS[function](*(_Reals(code, each, _FORMATS[bits]) for each in operands)).value
