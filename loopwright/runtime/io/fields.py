"""Writes integers, logicals and strings."""

from __future__ import annotations

from loopwright.dialects.io.codes import Specifier, Word
from loopwright.frontends.python.native import U64, start_of
from loopwright.runtime import libc
from loopwright.runtime.io import digits, output
from loopwright.runtime.io.statement import Statement
from loopwright.runtime.scalars import BLANK


def write_integer(statement: Statement, value: int, width: int, least_digits: int) -> None:
    magnitude = U64(0) - value if value < 0 else U64(value)
    count = max(digits.count_digits(magnitude), least_digits)
    if not count:
        output.fill(statement, BLANK, max(width, 1))
        return
    has_sign = value < 0 or statement.words[Specifier.SIGN] == Word.PLUS
    if target := output.field(statement, width, count + has_sign):
        target[0] = ord("-") if value < 0 else ord("+")
        digits.put_digits(target + has_sign, count, magnitude)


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
