"""What a caller must know of a procedure or variable, as plain data, so a cached library needs no compiler."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import NamedTuple


class Argument(NamedTuple):
    name: str
    dtype: str
    """As NumPy names it, or `str`."""
    passing: str
    """`value`, `reference`, `descriptor`, or `allocatable`: a descriptor that compiled code may own."""
    intent: str = ""
    """`in`, `out`, `inout`, or empty if the source does not say."""
    is_logical: bool = False
    is_optional: bool = False
    order: str = ""
    """Empty for a scalar. An array must be contiguous in the order `C` or `F`, or may have `any` strides."""
    extents: Sequence[str | None] = ()
    """Python expressions in the arguments `a0`, `a1`, ...; None where unknown. Without any, every rank will do."""
    is_exclusive: bool = False
    """The code assumes that no other array overlaps this one, if either is written."""
    formula: str = ""
    """An expression of that kind for its value, which the caller then does not give."""
    length: int | None = None
    """Of a string, unless it takes the caller's."""

    @property
    def is_returned(self) -> bool:
        is_own = self.passing == "allocatable" or (not self.order and self.passing == "reference")
        return is_own and self.intent in ("out", "inout")

    @property
    def is_passed(self) -> bool:
        return not self.formula and not (self.is_returned and self.intent == "out")

    def must_not_overlap(self, other: Argument) -> bool:
        are_arrays = bool(self.order and other.order)
        return are_arrays and (self.is_exclusive or other.is_exclusive) and not self.intent == other.intent == "in"


class Signature(NamedTuple):
    name: str
    symbol: str
    arguments: Sequence[Argument] = ()
    result: Argument | None = None
    obstacle: str = ""
    """Why Python cannot call it, if it cannot."""
    offset: int | None = None
    """This is a variable, which `result` describes, so many bytes after the symbol."""
    content: str = ""
    """A constant has no symbol, but these hexadecimal digits."""


def encode(signatures: Sequence[Signature]) -> bytes:
    return json.dumps(signatures).encode()


def decode(content: bytes) -> list[Signature]:
    return [
        Signature(name, symbol, [Argument(*each) for each in arguments], result and Argument(*result), *rest)
        for name, symbol, arguments, result, *rest in json.loads(content)
    ]
