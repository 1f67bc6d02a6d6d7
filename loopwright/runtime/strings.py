# mypy: disable-error-code="empty-body"
"""Comparing and searching Fortran's strings. Positions count from 1, and 0 means that there is none."""

from __future__ import annotations

from loopwright.frontends.python.native import (
    U8,
    Address,
    Pointer,
    buffer,
    external,
    inline,
    leading_zeros,
    start_of,
    trailing_zeros,
)
from loopwright.runtime import libc

BLANK = ord(" ")
WORD = 8
BLANKS = int.from_bytes(b" " * WORD)
SMALL_SET = 2
"""A longer set of characters is worth a table, if the string is long too."""
SHORT = 16


@external
def memrchr(start: Address, byte: int, size: int) -> Pointer[U8]: ...
@external
def memmem(text: Address, size: int, wanted: Address, wanted_size: int) -> Pointer[U8]: ...


@inline
def _word_at(text: bytes, position: int) -> int:
    return (start_of(text) + position).cast(int)[0]


def trimmed_length(text: bytes) -> int:
    length = len(text)
    while length >= WORD:
        if other := _word_at(text, length - WORD) ^ BLANKS:
            return length - (leading_zeros(other) >> 3)
        length -= WORD
    while length and text[length - 1] == BLANK:
        length -= 1
    return length


def leading_blanks(text: bytes) -> int:
    count = 0
    while count + WORD <= len(text):
        if other := _word_at(text, count) ^ BLANKS:
            return count + (trailing_zeros(other) >> 3)
        count += WORD
    while count < len(text) and text[count] == BLANK:
        count += 1
    return count


def compare(left: bytes, right: bytes) -> int:
    """Negative, zero or positive, as if the shorter string were padded with blanks."""
    common = min(len(left), len(right))
    position = 0
    while position + WORD <= common and _word_at(left, position) == _word_at(right, position):
        position += WORD
        if position == 4 * WORD:
            if order := libc.memcmp(start_of(left), start_of(right), common):
                return order
            position = common
    while position < common:
        if left[position] != right[position]:
            return left[position] - right[position]
        position += 1
    rest = left[common:] if len(left) > common else right[common:]
    position = leading_blanks(rest)
    if position == len(rest):
        return 0
    return rest[position] - BLANK if len(left) > common else BLANK - rest[position]


@inline
def _position_of(found: Pointer[U8], text: bytes) -> int:
    return int(found) - int(start_of(text)) + 1 if found else 0


@inline
def _find_byte(text: bytes, byte: int, back: bool) -> int:
    start = start_of(text)
    return _position_of(memrchr(start, byte, len(text)) if back else libc.memchr(start, byte, len(text)), text)


def index(text: bytes, wanted: bytes, back: bool) -> int:
    starts = len(text) - len(wanted) + 1
    if starts <= 0:
        return 0
    if not wanted:
        return starts if back else 1
    if len(wanted) == 1:
        return _find_byte(text, wanted[0], back)
    if not back and len(text) > 16 * SHORT:
        return _position_of(memmem(start_of(text), len(text), start_of(wanted), len(wanted)), text)
    first, end = 0, starts
    while found := _find_byte(text[first:end], wanted[0], back):
        position = first + found - 1
        if text[position + 1] == wanted[1] and text[position : position + len(wanted)] == wanted:
            return position + 1
        first, end = (first, position) if back else (position + 1, end)
    return 0


@inline
def _is_among(byte: int, members: bytes) -> bool:
    position = 0
    while position < len(members) and members[position] != byte:
        position += 1
    return position < len(members)


def _find_member(text: bytes, members: bytes, back: bool, is_member: bool) -> int:
    position, step = (len(text) - 1, -1) if back else (0, 1)
    searched = len(text) if len(members) <= SMALL_SET else min(len(text), WORD)
    for _ in range(searched):
        if _is_among(text[position], members) == is_member:
            return position + 1
        position += step
    if searched == len(text):
        return 0
    table = buffer(U8, 256)
    libc.memset(table, 0, 256)
    for member in members:
        table[member] = 1
    for _ in range(len(text) - searched):
        if bool(table[text[position]]) == is_member:
            return position + 1
        position += step
    return 0


def scan(text: bytes, members: bytes, back: bool) -> int:
    return _find_byte(text, members[0], back) if len(members) == 1 else _find_member(text, members, back, True)


def verify(text: bytes, members: bytes, back: bool) -> int:
    return _find_member(text, members, back, False)


def repeat(target: bytes, text: bytes) -> None:
    """Fills the target, whose length is a multiple of the text's."""
    start, filled = start_of(target), min(len(text), len(target))
    libc.memcpy(start, start_of(text), filled)
    while filled < len(target):
        more = min(filled, len(target) - filled)
        libc.memcpy(start + filled, start, more)
        filled += more
