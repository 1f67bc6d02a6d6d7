"""Uses each part of the subset, and prints what it computes."""

from __future__ import annotations

from collections.abc import Callable
from enum import IntEnum
from typing import TypeVar

from loopwright.frontends.python import native
from loopwright.frontends.python.native import F32, I8, I32, U8, U64, Pointer, Record, address_of, buffer, size_of
from loopwright.runtime import libc

Number = TypeVar("Number", int, float)
SQUARES = native.table(I32, (each * each for each in range(10)))


class Colour(IntEnum):
    RED, GREEN, BLUE = range(3)


class Node(Record):
    small: I8
    next: Node | None
    name: bytes
    weights: Pointer[F32] = buffer(F32, 3)

    @property
    def depth(self) -> int:
        return 1 if self.next is None else 1 + self.next.depth


class Guard(Record):
    node: Node = Node()

    def __enter__(self) -> None:
        self.node.small += 1

    def __exit__(self, *_: object) -> None:
        self.node.small += 10


calls: int = 40
guard = native.thread_local(Guard())


def _show(first: int, second: int = -1, third: int = -1) -> None:
    libc.dprintf(1, "%ld %ld %ld\n", first, second, third)


def _counted(value: bool) -> bool:
    global calls
    calls += 1
    return value


def total(values: Pointer[Number], count: int) -> Number:
    result = values[0]
    for index in range(count - 1, 0, -1):
        result += values[index]
    return result


def bits_in(kind: type[Number]) -> int:
    return 8 * size_of(kind) if kind is not F32 else 24


def halves(text: bytes) -> tuple[bytes, int]:
    return text[len(text) // 2 :] if text else b"none", len(text) // 2


def guarded() -> int:
    with guard:
        return guard.node.small


def named(colour: int) -> bytes:
    match colour:
        case Colour.RED | Colour.GREEN:
            return b"warm"
        case _:
            return b"cold"


def twice(function: Callable[[int], int], value: int) -> int:
    return function(function(value))


def successor(value: int) -> int:
    return value + 1


def arithmetic(minus_seven: int) -> None:
    _show(minus_seven // 2, minus_seven % 2, minus_seven >> 1)
    _show(U64(minus_seven) >> 60, U8(minus_seven), U64(minus_seven) > 1)
    _show(int(minus_seven / 2), abs(minus_seven) ** 2, max(minus_seven, 3, ~minus_seven))
    _show(native.multiply_high(1 << 63, 6), native.leading_zeros(-minus_seven), native.reinterpret(F32(1), I32))
    _show(-8 < minus_seven < -7, minus_seven in (1, -7), third=minus_seven and 5)


def run() -> None:
    arithmetic(-7)
    _show(_counted(False) and _counted(True), _counted(True) or _counted(True), calls)

    first, second = Node(), Node()
    first.next, second.small, second.name = second, 200, b"second"
    first.weights[0] = first.weights[2] = 1.25
    _show(first.depth, second.small, size_of(Node))
    _show(int(10 * total(first.weights, 3)), total(SQUARES, 4), bits_in(F32) + bits_in(I32))

    rest, skipped = halves(second.name)
    vowels = 0
    for character in second.name:
        if character == ord("d"):
            break
        if character not in b"aeiou":
            continue
        vowels += 1
    _show(rest == b"ond", skipped, vowels)
    _show(guarded(), guard.node.small, named(Colour.GREEN) != named(Colour.BLUE))

    counter = 5
    before = native.atomic_add(address_of(counter), 2)
    native.atomic_compare_exchange(address_of(counter), 7, 9, "acq_rel")
    _show(before, counter, twice(successor, 1))
