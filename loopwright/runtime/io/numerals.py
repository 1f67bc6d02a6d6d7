"""Reads the text of a number. Reals are correctly rounded."""

from __future__ import annotations

from loopwright.dialects.io.codes import Specifier, Word
from loopwright.frontends.python.native import (
    F32,
    F128,
    NULL,
    U8,
    U32,
    U64,
    Pointer,
    Record,
    buffer,
    inline,
    leading_zeros,
    reinterpret,
    start_of,
)
from loopwright.runtime import libc, scalars
from loopwright.runtime.io import digits, long_integers, powers
from loopwright.runtime.io.digits import ZERO
from loopwright.runtime.io.statement import Error, Statement
from loopwright.runtime.scalars import BLANK, INFINITY, NOT_A_NUMBER, is_digit, upper

STORED = -1.0
WORD_DIGITS = 19
LARGEST_EXPONENT = 99_999


@inline
def _signed(text: bytes) -> tuple[bool, bytes]:
    is_negative = len(text) > 0 and text[0] == ord("-")
    return is_negative, text[is_negative or (len(text) > 0 and text[0] == ord("+")) :]


@inline
def read_integer(text: bytes, variable: bytes, blanks_are_zeros: bool) -> int:
    """The text starts with no blank. Gives the error, if any."""
    is_negative, rest = _signed(text)
    if text and not scalars.unindented(rest):
        return Error.READ_VALUE
    if len(variable) == long_integers.SIZE:
        return read_in_base(text, variable, 10, blanks_are_zeros)
    limit, magnitude = U64(scalars.largest_integer(len(variable))) + is_negative, U64(0)
    for character in rest:
        if character == BLANK and not blanks_are_zeros:
            continue
        if character != BLANK and not is_digit(character):
            return Error.READ_VALUE
        digit = character & 15
        if magnitude > (1 << 63) // 10 or magnitude * 10 + digit > limit:
            return Error.READ_OVERFLOW
        magnitude = magnitude * 10 + digit
    scalars.set_integer(variable, 0 - magnitude if is_negative else magnitude)
    return 0


def read_in_base(text: bytes, variable: bytes, base: int, blanks_are_zeros: bool) -> int:
    """Under B, O or Z, where the number may fill the sign's bit too; or a decimal integer of 16 bytes."""
    is_signed = len(text) > 0 and text[0] in b"+-"
    is_negative, text = _signed(text)
    if is_signed and not text:
        return Error.READ_VALUE
    limbs = buffer(U32, long_integers.LIMBS)
    value = limbs.cast(U8).view(long_integers.SIZE)
    libc.memset(limbs, 0, len(value))
    for character in text:
        if character == BLANK and not blanks_are_zeros:
            continue
        letter = upper(character) - ord("A")
        digit = character & 15 if is_digit(character) or character == BLANK else letter + 10 if letter >= 0 else 16
        if digit >= base:
            return Error.READ_VALUE
        if not long_integers.append_digit(limbs, base, digit) or not _is_zero(value[min(len(variable), len(value)) :]):
            return Error.READ_OVERFLOW
    if is_negative:
        long_integers.negate(limbs)
    if base == 10 and long_integers.is_negative(value) != is_negative and not _is_zero(value):
        return Error.READ_OVERFLOW
    libc.memset(start_of(variable), 0, len(variable))
    libc.memcpy(start_of(variable), limbs, min(len(variable), len(value)))
    return 0


def _is_zero(data: bytes) -> bool:
    bits = 0
    for byte in data:
        bits |= byte
    return not bits


class Numeral(Record):
    """The integer that the significant digits spell, times ten to the `power`."""

    digits: Pointer[U8]
    count: int
    leading: U64
    power: int
    has_digits: bool
    has_point: bool

    @inline
    def scan(self, text: bytes, point: int, blanks_are_zeros: bool) -> bytes:
        """Gives what follows the digits."""
        for index in range(len(text)):
            character = text[index]
            if is_digit(character) or (character == BLANK and blanks_are_zeros):
                self._add(character & 15)
            elif character == point and not self.has_point:
                self.has_point = True
            elif character != BLANK:
                return text[index:]
        return b""

    @inline
    def _add(self, digit: int) -> None:
        self.has_digits = True
        self.power -= self.has_point
        if self.count == digits.MOST_DIGITS:
            # Of the rest, it only matters whether they are all zeros.
            self.digits[self.count - 1] |= digit != 0
            self.power += 1
        elif self.count or digit:
            self.digits[self.count] = ZERO + digit
            self.leading = self.leading * 10 + digit
            self.count += 1

    @inline
    def quick_bits(self, precision: int, bias: int) -> U64:
        """Zero if the nearest real cannot be found quickly."""
        if self.count > WORD_DIGITS or not powers.LOWEST <= self.power <= powers.HIGHEST:
            return 0
        zeros = leading_zeros(self.leading)
        high, middle, low = powers.product(self.leading << zeros, self.power)
        top = int(high >> 63)
        significand, is_certain = powers.round_to_even(high, middle, low, 63 + top - precision, self.power)
        exponent = 63 + top - zeros + powers.binary_exponent(self.power) + bias
        # The leading bit, and any carry out of it, add to the exponent.
        return (U64(exponent - 1) << (precision - 1)) + significand if is_certain and 0 < exponent < 2 * bias else 0

    @inline
    def value(self, variable: bytes, mode: int, is_negative: bool) -> float:
        size = len(variable)
        if not self.count:
            return 0.0
        if mode not in (Word.UP, Word.DOWN, Word.ZERO):
            if size == 8 and (bits := self.quick_bits(53, 1023)):
                return reinterpret(bits, float)
            if size == 4 and (bits := self.quick_bits(24, 127)):
                return reinterpret(U32(bits), F32)
        libc.snprintf(self.digits + self.count, digits.ROOM - self.count, "e%ld", self.power)
        return _by_library(self.digits, variable, mode, is_negative)


def _by_library(text: Pointer[U8], variable: bytes, mode: int, is_negative: bool) -> float:
    """The magnitude; or `STORED`, since a quadruple goes straight to the variable."""
    usual, grows = libc.fegetround(), mode == (Word.DOWN if is_negative else Word.UP)
    is_directed = mode in (Word.UP, Word.DOWN, Word.ZERO)
    libc.fesetround(libc.FE_UPWARD if grows else libc.FE_TOWARDZERO if is_directed else libc.FE_TONEAREST)
    value = STORED
    if len(variable) == scalars.QUADRUPLE:
        start_of(variable).cast(F128)[0] = libc.strtof128(text, NULL)
        start_of(variable)[scalars.QUADRUPLE - 1] |= 0x80 if is_negative else 0
    else:
        value = libc.strtod(text, NULL) if len(variable) == 8 else libc.strtof(text, NULL)
    libc.fesetround(usual)
    return value


def _exponent(text: bytes, blanks_are_zeros: bool) -> tuple[int, bool]:
    if upper(text[0]) in b"EDQ":
        text = scalars.unindented(text[1:])
    elif text[0] not in b"+-":
        return 0, False
    is_negative, text = _signed(text)
    exponent = 0
    for character in text:
        if is_digit(character) or (character == BLANK and blanks_are_zeros):
            exponent = min(exponent * 10 + (character & 15), LARGEST_EXPONENT)
        elif character != BLANK:
            return 0, False
    return -exponent if is_negative else exponent, len(text) > 0


def _special(text: bytes, variable: bytes, mode: int, is_negative: bool) -> tuple[float, bool]:
    """An infinity, a NaN, or a hexadecimal real."""
    text = scalars.trimmed(text)
    if scalars.same_word(text, b"inf") or scalars.same_word(text, b"infinity"):
        return INFINITY, True
    has_payload = len(text) > 4 and scalars.same_word(text[:4], b"nan(") and text[len(text) - 1] == ord(")")
    if has_payload or scalars.same_word(text, b"nan"):
        return NOT_A_NUMBER, True
    if not 2 < len(text) < digits.ROOM or not scalars.same_word(text[:2], b"0x"):
        return 0.0, False
    copy, end = buffer(U8, digits.ROOM), buffer(Pointer[U8], 1)
    has_exponent = False
    for index in range(len(text)):
        has_exponent |= upper(text[index]) == ord("P")
        copy[index] = ord(".") if text[index] == ord(",") else text[index]
    copy[len(text)] = 0
    libc.strtod(copy, end)
    return _by_library(copy, variable, mode, is_negative), has_exponent and end[0] == copy + len(text)


def read_real(statement: Statement, text: bytes, variable: bytes, places: int, is_listed: bool) -> bool:
    """The text starts with no blank. Without a point, its last digits are `places` decimals."""
    blanks_are_zeros, mode = statement.words[Specifier.BLANK] == Word.ZERO, statement.words[Specifier.ROUND]
    is_negative, text = _signed(text)
    numeral = Numeral()
    numeral.digits = buffer(U8, digits.ROOM)
    point = ord(",") if statement.words[Specifier.DECIMAL] == Word.COMMA else ord(".")
    rest = numeral.scan(text, point, blanks_are_zeros)
    exponent, is_valid = _exponent(rest, blanks_are_zeros) if rest else (-statement.scale, True)
    if is_valid and (numeral.has_digits or not is_listed):
        numeral.power += exponent if numeral.has_point else exponent - places
        is_negative &= numeral.has_digits
        value = numeral.value(variable, mode, is_negative)
    else:
        value, is_valid = _special(scalars.unindented(text), variable, mode, is_negative)
    if is_valid and value != STORED:
        scalars.set_real(variable, -value if is_negative else value)
    return is_valid


def read_logical(text: bytes, variable: bytes) -> bool:
    text = text[1:] if text and text[0] == ord(".") else text
    is_valid = len(text) > 0 and upper(text[0]) in b"TF"
    if is_valid:
        scalars.set_integer(variable, upper(text[0]) == ord("T"))
    return is_valid
