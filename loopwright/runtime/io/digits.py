"""The correctly rounded decimal digits of a number."""

from __future__ import annotations

from loopwright.dialects.io.codes import Word
from loopwright.frontends.python.native import (
    F128,
    NULL,
    U8,
    U16,
    U64,
    Pointer,
    Record,
    buffer,
    inline,
    leading_zeros,
    reinterpret,
    table,
    trailing_zeros,
)
from loopwright.runtime import libc, scalars
from loopwright.runtime.io import powers

MOST_DIGITS = 11_600
"""No real has more."""
ROOM = MOST_DIGITS + 30
QUICK_DIGITS = 18
ZERO = ord("0")
TENS = table(U64, (10**power for power in range(20)))
PAIRS = table(U16, (int.from_bytes(b"%02d" % pair, "little") for pair in range(100)))


@inline
def count_digits(number: U64) -> int:
    """Zero has none."""
    estimate = (64 - leading_zeros(number | 1)) * 1233 >> 12
    return estimate + (number >= TENS[estimate])


@inline
def put_digits(target: Pointer[U8], count: int, number: U64) -> None:
    """The last `count` digits."""
    while count >= 2:
        count -= 2
        (target + count).cast(U16)[0] = PAIRS[number % 100]
        number //= 100
    if count:
        target[0] = ZERO + number % 10


class Decimal(Record):
    """0.ddd times ten to the power `point`. Zero has no digits, and digits after the last are zeros."""

    digits: Pointer[U8]
    """The caller gives `ROOM` for them."""
    count: int
    point: int
    quadruple: Pointer[U8]
    """The number, if the `value` that is given only has its sign."""

    def round_to_significant(self, value: float, wanted: int, mode: int) -> None:
        self.count = self.point = 0
        if value == 0:
            return
        significand, exponent = _split(value)
        power = wanted - 1 - ((exponent + 63) * 78913 >> 18)
        if 0 < wanted <= QUICK_DIGITS and _is_to_even(mode) and not self.quadruple:
            number, is_certain = _scaled(significand, exponent, power)
            if is_certain and number > TENS[wanted]:
                power -= 1
                number, is_certain = _scaled(significand, exponent, power)
            if is_certain:
                self._set(number, power)
                return
        self._expand(value, min(wanted, MOST_DIGITS) if _is_to_even(mode) and wanted > 0 else MOST_DIGITS)
        self._cut(wanted, mode, value < 0)

    def round_to_places(self, value: float, places: int, mode: int) -> None:
        self.count = self.point = 0
        if value == 0:
            return
        significand, exponent = _split(value)
        number, is_certain = _scaled(significand, exponent, places)
        if is_certain and _is_to_even(mode) and not self.quadruple:
            self._set(number, places)
        else:
            self._expand(value, MOST_DIGITS)
            self._cut(self.point + places, mode, value < 0)

    def put(self, target: Pointer[U8], first: int, count: int) -> None:
        """Copies digits, of which those before the first are zeros too."""
        if first >= 0 and first + count <= self.count:
            libc.memcpy(target, self.digits + first, count)
            return
        for index in range(count):
            target[index] = self.digits[first + index] if 0 <= first + index < self.count else ZERO

    def _set(self, number: U64, power: int) -> None:
        self.count = count_digits(number)
        self.point = self.count - power if number else 0
        put_digits(self.digits, self.count, number)

    def _expand(self, value: float, count: int) -> None:
        """By the C library, whose rounding follows the processor's mode and whose point follows the locale."""
        significand, exponent = _split(value)
        lowest_bit = exponent + trailing_zeros(significand)
        if self.quadruple:
            exponent = max(self.quadruple.cast(U16)[7] & 0x7FFF, 1) - 16383 - 63
            lowest_bit = exponent + 63 - 112
        # The digits end where the bits do.
        count = max(min(count, ((exponent + 64) * 78913 >> 18) + 2 + max(-lowest_bit, 0)), 1)
        mode, text = libc.fegetround(), self.digits
        libc.fesetround(libc.FE_TONEAREST)
        if self.quadruple:
            print_quadruple(text, self.quadruple, "%%.%lde", count - 1)
        else:
            libc.snprintf(text, ROOM, "%.*e", count - 1, abs(value))
        libc.fesetround(mode)
        self.count = 0
        while text[0] != ord("e"):
            if scalars.is_digit(text[0]):
                self.digits[self.count] = text[0]
                self.count += 1
            text += 1
        self.point = int(libc.strtod(text + 1, NULL)) + 1

    def _cut(self, kept: int, mode: int, is_negative: bool) -> None:
        while self.digits[self.count - 1] == ZERO:
            self.count -= 1
        if kept >= self.count:
            return
        if mode in (Word.UP, Word.DOWN, Word.ZERO):
            grows = mode == (Word.DOWN if is_negative else Word.UP)
        elif kept < 0 or self.digits[kept] != ord("5") or kept + 1 < self.count or mode == Word.COMPATIBLE:
            grows = kept >= 0 and self.digits[kept] >= ord("5")
        else:
            grows = kept > 0 and self.digits[kept - 1] & 1 == 1
        self.count = max(kept, 0)
        while grows and self.count and self.digits[self.count - 1] == ord("9"):
            self.count -= 1
        if grows and self.count:
            self.digits[self.count - 1] += 1
        elif grows:
            self.digits[0], self.count, self.point = ord("1"), 1, self.point + 1 - min(kept, 0)
        elif not self.count:
            self.point = 0


def print_quadruple(text: Pointer[U8], number: Pointer[U8], template: str, places: int) -> int:
    """Its magnitude. The template makes C's format from the places, which that must spell out."""
    form, magnitude = buffer(U8, 32), buffer(F128, 1)
    libc.snprintf(form, 32, template, places)
    libc.memcpy(magnitude, number, scalars.QUADRUPLE)
    magnitude.cast(U8)[scalars.QUADRUPLE - 1] &= 0x7F
    return libc.strfromf128(text, ROOM, form, magnitude[0])


@inline
def _is_to_even(mode: int) -> bool:
    return mode in (Word.PROCESSOR_DEFINED, Word.NEAREST)


@inline
def _split(value: float) -> tuple[U64, int]:
    """The magnitude, as a number whose highest bit is set and a power of two."""
    bits = reinterpret(value, U64)
    biased, fraction = int(bits >> 52 & 0x7FF), bits & (1 << 52) - 1
    significand = fraction | 1 << 52 if biased else fraction
    shift = leading_zeros(significand)
    return significand << shift, max(biased, 1) - 1075 - shift


def _scaled(significand: U64, exponent: int, power: int) -> tuple[U64, bool]:
    """The integer nearest to the number times a power of ten, if that can be found quickly."""
    if not powers.LOWEST <= power <= powers.HIGHEST:
        return 0, False
    shift = -exponent - powers.binary_exponent(power) - 1
    if not 1 <= shift <= 63:
        return 0, shift > 64
    high, middle, low = powers.product(significand, power)
    return powers.round_to_even(high, middle, low, shift, power)
