"""Pieces of C, and lines of it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum
from typing import NamedTuple


class Binds(IntEnum):
    """How tightly an expression holds together."""

    COMMA = 0
    CHOICE = 1
    OR = 2
    AND = 3
    BITS = 4
    COMPARISON = 5
    SHIFT = 6
    SUM = 7
    PRODUCT = 8
    UNARY = 9
    PRIMARY = 10


_OPERATORS = {
    **{"?": Binds.CHOICE, "||": Binds.OR, "&&": Binds.AND, "unary": Binds.UNARY},
    **dict.fromkeys(["|", "^", "&"], Binds.BITS),
    **dict.fromkeys(["==", "!=", "<", "<=", ">", ">="], Binds.COMPARISON),
    **dict.fromkeys(["<<", ">>"], Binds.SHIFT),
    **dict.fromkeys(["+", "-"], Binds.SUM),
    **dict.fromkeys(["*", "/", "%"], Binds.PRODUCT),
}
_DECLARATION = re.compile(r"(?!(?:if|goto|return|else|do|delete|throw)\b)[\w:]+(?:<.*>)?[ *]+[\w*]|__typeof__|\w+:;")
_NUMBER = re.compile(r"(-?\d+)L?")


class Code(NamedTuple):
    text: str
    binds: Binds = Binds.PRIMARY

    def at(self, least: int) -> str:
        """In parentheses, unless it binds at least so tightly."""
        return self.text if self.binds >= least else f"({self.text})"

    @property
    def number(self) -> int | None:
        found = _NUMBER.fullmatch(self.text)
        return int(found[1]) if found else None


def binding_of(operator: str | None) -> Binds:
    return Binds.PRIMARY if operator is None else _OPERATORS.get(operator, Binds.COMMA)


def integer(number: int) -> Code:
    return Code(str(number), Binds.UNARY if number < 0 else Binds.PRIMARY)


def string(content: bytes) -> Code:
    return Code('"{}"'.format("".join(chr(b) if 32 <= b < 127 and b not in b'"\\?' else f"\\{b:03o}" for b in content)))


def binary(left: Code, operator: str, right: Code) -> Code:
    """With the parentheses that compilers warn of too."""
    binds = _OPERATORS[operator]
    if binds in (Binds.BITS, Binds.SHIFT):
        return Code(f"{left.at(Binds.UNARY)} {operator} {right.at(Binds.UNARY)}", binds)
    if binds in (Binds.OR, Binds.AND):
        sides = (each.text if each.binds == binds else each.at(Binds.COMPARISON) for each in (left, right))
        return Code(f" {operator} ".join(sides), binds)
    return Code(f"{left.at(binds + (binds == Binds.COMPARISON))} {operator} {right.at(binds + 1)}", binds)


def unary(operator: str, operand: Code) -> Code:
    is_doubled = operand.text.startswith(operator[-1])
    return Code(operator + operand.at(Binds.PRIMARY if is_doubled else Binds.UNARY), Binds.UNARY)


def cast(type_name: str, operand: Code) -> Code:
    return Code(f"({type_name}){operand.at(Binds.UNARY)}", Binds.UNARY)


def choice(test: Code, then: Code, otherwise: Code) -> Code:
    return Code(f"{test.at(Binds.OR)} ? {then.at(Binds.OR)} : {otherwise.at(Binds.CHOICE)}", Binds.CHOICE)


def call(function: str, *arguments: Code) -> Code:
    return Code(f"{function}({', '.join(each.at(Binds.CHOICE) for each in arguments)})")


def subscript(array: Code, index: Code) -> Code:
    return Code(f"{array.at(Binds.PRIMARY)}[{index.at(Binds.CHOICE)}]")


def plus(left: Code, right: Code) -> Code:
    """Of integers, with constants folded; and so for `minus` and `times`."""
    if left.number is not None and right.number is not None:
        return integer(left.number + right.number)
    if right.number is not None and right.number <= 0:
        return binary(left, "-", integer(-right.number)) if right.number else left
    return right if left.number == 0 else binary(left, "+", right)


def minus(left: Code, right: Code) -> Code:
    return binary(left, "-", right) if right.number is None else plus(left, integer(-right.number))


def times(left: Code, right: Code) -> Code:
    if left.number is not None and right.number is not None:
        return integer(left.number * right.number)
    if 0 in (left.number, right.number):
        return integer(0)
    return right if left.number == 1 else left if right.number == 1 else binary(left, "*", right)


def heads_of(lines: list[tuple[int, str]]) -> list[str]:
    """The first line of each statement that is not inside another."""
    return [text for depth, text in lines if not depth and not text.startswith(("#", "//", "/*", "}"))]


def declares(line: str) -> bool:
    """Whether it may declare a name or a label."""
    return bool(_DECLARATION.match(line))


class Lines:
    """Each has its depth of indentation."""

    def __init__(self) -> None:
        self.lines: list[tuple[int, str]] = []
        self._depth = 0

    def add(self, text: str) -> None:
        self.lines.append((self._depth, text))

    def extend(self, lines: list[tuple[int, str]]) -> None:
        self.lines += [(self._depth + depth, text) for depth, text in lines]

    def append_to_last(self, text: str) -> None:
        depth, last = self.lines.pop()
        self.lines.append((depth, last + text))

    @contextmanager
    def indented(self) -> Iterator[None]:
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1

    @contextmanager
    def braces(self, opening: str = "") -> Iterator[None]:
        self.add(f"{opening} {{" if opening else "{")
        with self.indented():
            yield
        self.add("}")

    @contextmanager
    def aside(self) -> Iterator[list[tuple[int, str]]]:
        """Collects lines apart from the others."""
        kept = self.lines, self._depth
        self.lines, self._depth = [], 0
        try:
            yield self.lines
        finally:
            self.lines, self._depth = kept

    def joined(self, margin: str = "", step: str = "    ", end: str = "\n") -> str:
        """Without the first line's margin and the last line's end."""
        return end.join(margin + step * depth + text for depth, text in self.lines)[len(margin) :]
