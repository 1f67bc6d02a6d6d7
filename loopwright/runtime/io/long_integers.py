"""The digits of integers of 16 bytes, which are worked on as four limbs, the lowest first."""

from __future__ import annotations

from loopwright.frontends.python.native import U8, U32, Pointer, buffer, start_of
from loopwright.runtime import libc

SIZE = 16
LIMBS = 4
MOST_DIGITS = 39


def negate(limbs: Pointer[U32]) -> None:
    carry = 1
    for index in range(LIMBS):
        carry += 0xFFFFFFFF - limbs[index]
        limbs[index] = carry & 0xFFFFFFFF
        carry >>= 32


def append_digit(limbs: Pointer[U32], base: int, digit: int) -> bool:
    """Tells whether the result fits, as a number without a sign."""
    for index in range(LIMBS):
        digit += limbs[index] * base
        limbs[index] = digit & 0xFFFFFFFF
        digit >>= 32
    return not digit


def is_negative(data: bytes) -> bool:
    return data[SIZE - 1] >= 0x80


def digits_of(data: bytes, room: Pointer[U8]) -> bytes:
    """Of the magnitude. Zero has none."""
    limbs, count = buffer(U32, LIMBS), 0
    libc.memcpy(limbs, start_of(data), SIZE)
    if is_negative(data):
        negate(limbs)
    while limbs[0] | limbs[1] | limbs[2] | limbs[3]:
        rest = 0
        for index in range(LIMBS - 1, -1, -1):
            rest = rest << 32 | limbs[index]
            limbs[index], rest = rest // 10, rest % 10
        count += 1
        room[MOST_DIGITS - count] = ord("0") + rest
    return (room + MOST_DIGITS - count).view(count)
