"""Writes integers, logicals and strings."""

from __future__ import annotations

from loopwright.dialects.io.codes import Specifier, Word
from loopwright.frontends.python.native import NULL, U8, U64, Pointer, buffer, inline, start_of
from loopwright.runtime import libc, scalars
from loopwright.runtime.io import digits, long_integers, output
from loopwright.runtime.io.statement import Statement
from loopwright.runtime.scalars import BLANK


@inline
def write_stored_integer(statement: Statement, data: bytes, width: int, least_digits: int) -> None:
    if len(data) == long_integers.SIZE:
        write_long_integer(statement, data, width, least_digits)
    else:
        write_integer(statement, scalars.integer_in(data), width, least_digits)


def write_integer(statement: Statement, value: int, width: int, least_digits: int) -> None:
    magnitude = U64(0) - value if value < 0 else U64(value)
    count = max(digits.count_digits(magnitude), least_digits)
    if target := _room_for_digits(statement, value < 0, count, width):
        digits.put_digits(target, count, magnitude)


def write_long_integer(statement: Statement, data: bytes, width: int, least_digits: int) -> None:
    text = long_integers.digits_of(data, buffer(U8, long_integers.MOST_DIGITS))
    zeros = max(least_digits - len(text), 0)
    if target := _room_for_digits(statement, long_integers.is_negative(data), zeros + len(text), width):
        libc.memset(target, ord("0"), zeros)
        libc.memcpy(target + zeros, start_of(text), len(text))


@inline
def _room_for_digits(statement: Statement, is_negative: bool, count: int, width: int) -> Pointer[U8]:
    """Null if the field is complete without them."""
    if not count:
        output.fill(statement, BLANK, max(width, 1))
        return NULL
    has_sign = is_negative or statement.words[Specifier.SIGN] == Word.PLUS
    if not (target := output.field(statement, width, count + has_sign)):
        return NULL
    target[0] = ord("-") if is_negative else ord("+")
    return target + has_sign


def _bit_group(data: bytes, index: int, bits: int) -> int:
    group = 0
    for bit in range(index * bits, min((index + 1) * bits, 8 * len(data))):
        group |= (data[bit // 8] >> bit % 8 & 1) << (bit - index * bits)
    return group


def write_bits(statement: Statement, data: bytes, bits: int, width: int, least_digits: int) -> None:
    """Under B, O or Z, with so many bits to a digit."""
    count = (8 * len(data) + bits - 1) // bits
    while count and not _bit_group(data, count - 1, bits):
        count -= 1
    count = max(count, least_digits)
    if not count:
        output.fill(statement, BLANK, max(width, 1))
    elif target := output.field(statement, width, count):
        for index in range(count):
            target[count - 1 - index] = b"0123456789ABCDEF"[_bit_group(data, index, bits)]


def write_logical(statement: Statement, is_true: bool, width: int) -> None:
    if target := output.field(statement, width, 1):
        target[0] = ord("T") if is_true else ord("F")


def write_string(statement: Statement, text: bytes, width: int) -> None:
    length = min(len(text), width)
    if target := output.field(statement, width, length):
        libc.memmove(target, start_of(text), length)
