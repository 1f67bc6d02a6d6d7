"""Lines of free-form source to statements: joins continuations, splits at `;`, and sets comments aside."""

from __future__ import annotations

import re
from collections.abc import Generator, Iterator

from loopwright.frontends.fortran.syntax.lines import (
    BLANKS,
    Joiner,
    Line,
    Piece,
    Statement,
    aside,
    offset_in,
    read_directive,
)
from loopwright.frontends.fortran.syntax.malformed import Malformed

_SENTINEL = re.compile(r"[ \t\f]*!\$(claw|acc|omp|loop)(?![\w$])(?:[ \t]*&(?![ \t]*$))?()", re.IGNORECASE | re.ASCII)
_CODE = re.compile(r"""(?:[^'"!;]++|'[^']*+'|"[^"]*+")*+""")


def read_free_form(lines: list[Line]) -> Iterator[Piece]:
    index = 0
    while index < len(lines):
        line = lines[index]
        if _has_code(line):
            index = yield from _read_statements(lines, index)
        elif line.keyword is None and _SENTINEL.match(line.text):
            directive, index = read_directive(lines, index, _SENTINEL)
            yield directive
        else:
            yield aside(line)
            index += 1


def _has_code(line: Line) -> bool:
    return line.keyword is None and line.text.lstrip(BLANKS + ";&")[:1] not in ("", "!")


def _read_statements(lines: list[Line], index: int) -> Generator[Statement, None, int]:
    """Reads to the end of a line that is not continued, and returns the index after it."""
    line = lines[index]
    text, tile_start, live = Joiner(), line.start, line.live
    column, quote = len(line.text) - len(line.text.lstrip(BLANKS + ";")), ""
    interruptions: list[str] = []
    while True:
        stop, quote = _end_of_code(line.text, column, quote)
        code = line.text[:stop].rstrip(BLANKS)
        if code.endswith("&") and len(code) > column and not line.text.startswith(";", stop):
            text.add(line, column, len(code) - 1)
            following = _continuation(lines, index, offset_in(line, len(code) - 1))
            interruptions += [each.keyword for each in lines[index + 1 : following] if each.keyword]
            index, line = following, lines[following]
            column = _first_column(line.text)
            if not quote and not line.text.startswith("&", max(column - 1, 0)):
                text.insert(" ", line.start)
            continue
        text.add(line, column, len(code))
        rest = line.text[stop:].lstrip(BLANKS + ";")
        column = len(line.text) - len(rest)
        tile_end = line.end if rest[:1] in ("", "!") else offset_in(line, column)
        yield Statement(text.joined(tile_start), (tile_start, tile_end), live, interruptions)
        if rest[:1] in ("", "!"):
            return index + 1
        text, tile_start, interruptions = Joiner(), tile_end, []


def _end_of_code(text: str, column: int, quote: str) -> tuple[int, str]:
    """Where a comment, a `;` or the line's end comes, and the quote of a string that is still open there."""
    if quote:
        column = text.find(quote, column) + 1
        if column == 0:
            return len(text), quote
    found = _CODE.match(text, column)
    assert found is not None
    stop = found.end()
    return (len(text), text[stop]) if text.startswith(("'", '"'), stop) else (stop, "")


def _continuation(lines: list[Line], index: int, mark: int) -> int:
    for following in range(index + 1, len(lines)):
        if lines[following].keyword is None and lines[following].text.lstrip(BLANKS)[:1] not in ("", "!"):
            return following
    raise Malformed(mark, "the file ends before the line that continues this one")


def _first_column(text: str) -> int:
    stripped = text.lstrip(BLANKS)
    return len(text) - len(stripped) + stripped.startswith("&")
