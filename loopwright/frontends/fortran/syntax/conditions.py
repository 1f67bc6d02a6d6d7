"""The value of the expression in an `#if`."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable

from loopwright.frontends.fortran.syntax.macros import Macros
from loopwright.frontends.fortran.syntax.malformed import Malformed

_LONGEST_CONDITION = 5000
"""In tokens."""
_DEFINED = re.compile(r"\bdefined\b\s*(?:\(\s*(\w+)\s*\)|(\w+))", re.ASCII)
_TOKEN = re.compile(r"\w+|&&|\|\||<<|>>|[<>=!]=|\S", re.ASCII)
_NUMBER = re.compile(r"(?:0x([\da-f]{1,16})|(0[0-7]{0,22})|([1-9]\d{0,19}))[ul]*", re.IGNORECASE | re.ASCII)


def _quotient(left: int, right: int) -> int:
    """Truncates. A division by zero is harmless where `&&` or `||` guards it, so it gives 0."""
    return 0 if right == 0 else abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


_LEVELS: list[dict[str, Callable[[int, int], int]]] = [
    {"||": lambda left, right: bool(left or right)},
    {"&&": lambda left, right: bool(left and right)},
    {"|": operator.or_},
    {"^": operator.xor},
    {"&": operator.and_},
    {"==": operator.eq, "!=": operator.ne},
    {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
    {"<<": lambda left, right: left << (right & 63), ">>": lambda left, right: left >> (right & 63)},
    {"+": operator.add, "-": operator.sub},
    {"*": operator.mul, "/": _quotient, "%": lambda left, right: left - right * _quotient(left, right)},
]
_UNARY: dict[str, Callable[[int], int]] = {
    "!": operator.not_,
    "-": operator.neg,
    "+": operator.pos,
    "~": lambda x: -x - 1,
}


def holds(condition: str, macros: Macros, offset: int) -> bool:
    def decided(text: str) -> str:
        return _DEFINED.sub(lambda found: str(int((found[1] or found[2]) in macros.defined)), text)

    tokens = _TOKEN.findall(decided(macros.expand_condition(decided(condition), offset)))
    if len(tokens) > _LONGEST_CONDITION:
        raise Malformed(offset, f"this condition has more than {_LONGEST_CONDITION} tokens", "limit")
    evaluator = _Evaluator(tokens, offset)
    value = evaluator.conditional()
    evaluator.take("")
    return value != 0


class _Evaluator:
    def __init__(self, tokens: list[str], offset: int) -> None:
        self.pending = ["", *reversed(tokens)]
        self.offset = offset

    def take(self, expected: str) -> None:
        if self.pending[-1] != expected:
            raise self._unexpected()
        self.pending.pop()

    def _unexpected(self) -> Malformed:
        problem = f"unexpected '{self.pending[-1][:40]}' in" if self.pending[-1] else "something is missing from"
        return Malformed(self.offset, f"{problem} this condition", "preprocessor")

    def conditional(self) -> int:
        value = self._binary(0)
        if self.pending[-1] != "?":
            return value
        self.take("?")
        chosen = self.conditional()
        self.take(":")
        other = self.conditional()
        return chosen if value else other

    def _binary(self, level: int) -> int:
        if level == len(_LEVELS):
            return self._unary()
        value = self._binary(level + 1)
        while self.pending[-1] in _LEVELS[level]:
            value = _LEVELS[level][self.pending.pop()](value, self._binary(level + 1))
        return value

    def _unary(self) -> int:
        token = self.pending[-1]
        number = _NUMBER.fullmatch(token)
        if not (token in _UNARY or token == "(" or number or token.isidentifier()):
            raise self._unexpected()
        self.pending.pop()
        if token in _UNARY:
            return _UNARY[token](self._unary())
        if token == "(":
            value = self.conditional()
            self.take(")")
            return value
        return int(number[1] or number[2] or number[3], 16 if number[1] else 8 if number[2] else 10) if number else 0
