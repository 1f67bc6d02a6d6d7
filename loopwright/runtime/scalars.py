"""Fortran variables of any kind, seen as their bytes. Storing to an absent one, whose address is null, does nothing."""

from __future__ import annotations

from loopwright.frontends.python.native import F32, F128, I8, I16, I32, U64, inline, start_of
from loopwright.runtime import libc

BLANK = ord(" ")
INFINITY, NOT_A_NUMBER = float("inf"), float("nan")
QUADRUPLE = 16
"""The bytes of a real that no `float` can hold."""


@inline
def integer_in(variable: bytes) -> int:
    start = start_of(variable)
    if len(variable) == 4:
        return start.cast(I32)[0]
    if len(variable) >= 8:
        return start.cast(int)[0]
    return start.cast(I16)[0] if len(variable) == 2 else start.cast(I8)[0]


def integer_or(variable: bytes, default: int) -> int:
    return integer_in(variable) if start_of(variable) else default


@inline
def real_in(variable: bytes) -> float:
    """Of a quadruple, only the sign, and whether it is zero, finite or a NaN."""
    if len(variable) == QUADRUPLE:
        return _likeness_of(variable)
    return start_of(variable).cast(float)[0] if len(variable) == 8 else start_of(variable).cast(F32)[0]


def _likeness_of(variable: bytes) -> float:
    low, high = start_of(variable).cast(U64)[0], start_of(variable).cast(U64)[1]
    size = 1.0 if high << 1 or low else 0.0
    if high >> 48 & 0x7FFF == 0x7FFF:
        size = NOT_A_NUMBER if high << 16 or low else INFINITY
    return -size if high >> 63 else size


@inline
def largest_integer(size: int) -> int:
    return (1 << 8 * size - 2) - 1 + (1 << 8 * size - 2)


def set_integer(variable: bytes, value: int) -> None:
    """Also a logical."""
    start = start_of(variable)
    if not start:
        return
    if len(variable) == 4:
        start.cast(I32)[0] = value
    elif len(variable) >= 8:
        start.cast(int)[len(variable) // 8 - 1] = value >> 63
        start.cast(int)[0] = value
    elif len(variable) == 2:
        start.cast(I16)[0] = value
    else:
        start[0] = value


def set_real(variable: bytes, value: float) -> None:
    if start_of(variable) and len(variable) == 8:
        start_of(variable).cast(float)[0] = value
    elif start_of(variable) and len(variable) == QUADRUPLE:
        start_of(variable).cast(F128)[0] = value
    elif start_of(variable):
        start_of(variable).cast(F32)[0] = value


def set_text(variable: bytes, text: bytes) -> None:
    """Cuts the text, or pads it with blanks."""
    if start_of(variable):
        kept = min(len(variable), len(text))
        libc.memmove(start_of(variable), start_of(text), kept)
        libc.memset(start_of(variable) + kept, BLANK, len(variable) - kept)


def trimmed(text: bytes) -> bytes:
    length = len(text)
    while length and text[length - 1] == BLANK:
        length -= 1
    return text[:length]


def same_word(text: bytes, word: bytes) -> bool:
    """In any case."""
    return len(text) == len(word) and libc.strncasecmp(start_of(text), start_of(word), len(word)) == 0


@inline
def is_digit(character: int) -> bool:
    return ord("0") <= character <= ord("9")


@inline
def upper(character: int) -> int:
    return character - 32 if ord("a") <= character <= ord("z") else character


@inline
def unindented(text: bytes) -> bytes:
    while text and text[0] == BLANK:
        text = text[1:]
    return text
