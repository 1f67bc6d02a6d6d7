"""The value of each token that is more than its kind. A builder gets it in lower case, as written, and its offsets."""

from __future__ import annotations

import re
from collections.abc import Callable

from loopwright.frontends.fortran.syntax import nodes
from loopwright.frontends.fortran.syntax.malformed import Malformed

MODERN_OPERATORS = {".eq.": "==", ".ne.": "/=", ".lt.": "<", ".le.": "<=", ".gt.": ">", ".ge.": ">="}
_MOST_DIGITS = 1000
_BASES = {"b": 2, "o": 8, "z": 16, "x": 16}


@nodes.node
class Action(nodes.Item):
    """Stands for the statement of a one-line `if`, `where` or `forall`: the last `length` characters of the text."""

    length: int


def _number(digits: str, start: int) -> int:
    if len(digits) > _MOST_DIGITS:
        raise Malformed(start, f"this number has more than {_MOST_DIGITS} digits", "limit")
    return int(digits)


def _kind(written: str, end: int) -> nodes.IntegerLiteral | nodes.Name | None:
    start = end - len(written)
    if written.isdigit():
        return nodes.IntegerLiteral(_number(written, start), start=start, end=end)
    return nodes.Name(written.lower(), written, start=start, end=end) if written else None


def _name(text: str, written: str, start: int, end: int) -> nodes.Name:
    return nodes.Name(text, written, start=start, end=end)


def _integer(text: str, written: str, start: int, end: int) -> nodes.IntegerLiteral:
    digits, _, kind = written.partition("_")
    return nodes.IntegerLiteral(_number(digits, start), _kind(kind, end) if kind else None, start=start, end=end)


def _real(text: str, written: str, start: int, end: int) -> nodes.RealLiteral:
    digits, _, kind = written.partition("_")
    return nodes.RealLiteral(digits.lower(), _kind(kind, end), start=start, end=end)


def _logical(text: str, written: str, start: int, end: int) -> nodes.LogicalLiteral:
    return nodes.LogicalLiteral(text[1] == "t", _kind(written.partition("_")[2], end), start=start, end=end)


def _string(text: str, written: str, start: int, end: int) -> nodes.StringLiteral:
    quote = written[-1]
    prefix, _, inner = written[:-1].partition(quote)
    kind = _kind(prefix[:-1], start + len(prefix) - 1)
    return nodes.StringLiteral(inner.replace(quote * 2, quote).encode("latin-1"), kind, start=start, end=end)


def _boz(text: str, written: str, start: int, end: int) -> nodes.BozLiteral:
    letter, digits = (text[0], text[2:-1]) if text[0] in _BASES else (text[-1], text[1:-2])
    if not digits or set(digits) - set("0123456789abcdef"[: _BASES[letter]]):
        raise Malformed(start, f"expected digits of base {_BASES[letter]}")
    return nodes.BozLiteral(int(digits, _BASES[letter]), start=start, end=end)


def _hollerith(text: str, written: str, start: int, end: int) -> None:
    raise Malformed(start, "Hollerith constants", "not-covered")


def _generic(text: str, written: str, start: int, end: int) -> nodes.Name:
    word, _, inner = _without_blanks(text)[:-1].partition("(")
    return nodes.Name(f"{word}({MODERN_OPERATORS.get(inner, inner)})", written, start=start, end=end)


def _double(text: str, written: str, start: int, end: int) -> nodes.TypeSpec:
    return nodes.TypeSpec("double complex" if "complex" in text else "double precision", start=start, end=end)


def _without_blanks(text: str) -> str:
    return re.sub(r"\s", "", text)


TOKEN_BUILDERS: dict[str, Callable[[str, str, int, int], object]] = {
    "NAME": _name,
    "INTEGER": _integer,
    "REAL": _real,
    "LOGICAL": _logical,
    "STRING": _string,
    "BOZ": _boz,
    "HOLLERITH": _hollerith,
    "GENERIC": _generic,
    "DOUBLE": _double,
    "DIGITS": lambda text, written, start, end: _number(text, start),
    "DEFINED": lambda text, written, start, end: text,
    "CONTROLLED": lambda text, written, start, end: _without_blanks(text),
    "END": lambda text, written, start, end: _without_blanks(text)[3:].replace("blockdata", "block data"),
    "ACTION": lambda text, written, start, end: Action(len(text), start=start, end=end),
}
