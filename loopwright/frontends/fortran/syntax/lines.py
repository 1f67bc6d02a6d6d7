"""What the preprocessor gives the readers, and what they give the parser. Text has a character to a byte."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from loopwright.frontends.fortran.syntax import nodes
from loopwright.frontends.fortran.syntax.malformed import Malformed

BLANKS = " \t\f\r\x1a"
NAME = re.compile(r"[A-Za-z_][\w$]*", re.ASCII)
_BEFORE_COMMENT = re.compile(r"""(?:[^'"!]++|'[^']*+'|"[^"]*+"|['"])*+""")


class Line(NamedTuple):
    """`text` has no line end, and `end` is where the next line starts."""

    text: str
    start: int
    end: int
    origins: list[int] | None = None
    """Once macros are expanded: the offset of each character."""
    keyword: str | None = None
    """For source output: this is a preprocessor line of that kind."""
    live: bool = True
    """For source output: the given macros select this line."""


class Statement(NamedTuple):
    source: nodes.Joined
    tile: tuple[int, int]
    live: bool
    interruptions: list[str]
    """The keywords of the preprocessor lines between its own."""


Piece = Statement | nodes.Item


class Joiner:
    """Collects the text of a statement or directive from parts of lines."""

    def __init__(self) -> None:
        self.parts: list[str] = []
        self.cuts: list[int] = []
        self.origins: list[int] = []
        self.length = 0

    def add(self, line: Line, start: int, end: int) -> None:
        if line.origins is None:
            self.insert(line.text[start:end], line.start + start)
        else:
            for index in range(start, end):
                self.insert(line.text[index], line.origins[index])

    def insert(self, text: str, origin: int) -> None:
        if text:
            self.parts.append(text)
            self.cuts.append(self.length)
            self.origins.append(origin)
            self.length += len(text)

    def joined(self, fallback: int = 0) -> nodes.Joined:
        return nodes.Joined("".join(self.parts), self.cuts or [0], self.origins or [fallback])


def offset_in(line: Line, index: int) -> int:
    return line.start + index if line.origins is None else line.origins[min(index, len(line.origins) - 1)]


def aside(line: Line) -> nodes.Item:
    """The item for a line that holds no statement."""
    item = nodes.Comment() if line.keyword is None else nodes.Preprocessor(line.keyword)
    item.start, item.end = item.tile = line.start, line.end
    return item


def read_directive(lines: list[Line], index: int, sentinel: re.Pattern[str]) -> tuple[nodes.Directive, int]:
    """Joins the directive that begins at a line, and gives the index after it.

    The pattern's groups are the sentinel's word, and a mark that makes a line a continuation by itself.
    """
    first = lines[index]
    found = sentinel.match(first.text)
    assert found is not None
    word, start, body = found[1].lower(), offset_in(first, found.start(1) - 2), Joiner()
    while True:
        line = lines[index]
        code = _BEFORE_COMMENT.match(line.text, found.end())
        assert code is not None
        text = line.text[: code.end()].rstrip(BLANKS)
        continues = text.endswith("&") and len(text) > found.end()
        body.add(line, found.end(), len(text) - continues)
        following = next(_significant(lines, index + 1, sentinel), None)
        later = sentinel.match(lines[following].text) if following is not None else None
        if following is None or later is None or later[1].lower() != word or not (continues or later[2]):
            break
        index, found = following, later
    if continues and word in ("claw", "loop"):
        raise Malformed(offset_in(line, len(text) - 1), f"expected another '!${word}' line to continue this one")
    joined = body.joined(offset_in(first, found.end()))
    stripped = joined.part(len(joined.text) - len(joined.text.lstrip(BLANKS)), len(joined.text.rstrip(BLANKS)))
    end = offset_in(line, len(text) - 1) + 1
    return nodes.Directive(word, stripped, start=start, end=end, tile=(first.start, line.end)), index + 1


def _significant(lines: list[Line], start: int, sentinel: re.Pattern[str]) -> Iterator[int]:
    for index in range(start, len(lines)):
        text = lines[index].text.lstrip(BLANKS)
        if text and (text[0] != "!" or sentinel.match(lines[index].text)):
            yield index
