"""Lines of fixed-form source to statements. Blanks mean nothing there, so those outside strings are dropped."""

from __future__ import annotations

import re
from collections.abc import Iterator

from loopwright.frontends.fortran.syntax import nodes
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

_MARGIN = 6
_SENTINEL = re.compile(
    r"(?:[c*]|[ \t]*!)\$(omp|acc|claw(?![\w$])|loop(?![\w$]))(?:0|((?<=^.{5})[^ \t])|[ \t]*&(?![ \t]*$))?",
    re.IGNORECASE | re.ASCII,
)
_TABBED = re.compile(r"([^\t]{0,5})\t([1-9]?)")
_RUN = re.compile(r"""[^'"!;\s]+|\s+|.""", re.ASCII | re.DOTALL)
_HOLLERITH = re.compile(r"(?:[(,/]|(?<=[\dp])x)(\d{1,4})h", re.IGNORECASE | re.ASCII)


def read_fixed_form(lines: list[Line], width: int | None) -> Iterator[Piece]:
    """`width` is the last column that counts, if there is one."""
    index = 0
    while index < len(lines):
        line = lines[index]
        if _has_code(line, width):
            group = _continued(lines, index, width)
            yield from _Splitter(group, width).statements()
            index += len(group)
        elif line.keyword is None and _SENTINEL.match(line.text):
            directive, index = read_directive(lines, index, _SENTINEL)
            yield directive
        else:
            yield aside(line)
            index += 1


def _fields(text: str) -> tuple[str, bool, int]:
    """The label field, whether the line continues another, and where its statement field starts."""
    if tabbed := _TABBED.match(text):
        return tabbed[1], bool(tabbed[2]), tabbed.end()
    return text[: _MARGIN - 1], text[_MARGIN - 1 : _MARGIN] not in " 0", _MARGIN


def _has_code(line: Line, width: int | None) -> bool:
    text = line.text[:width]
    code = text.lstrip(BLANKS)
    if line.keyword is not None or not code or text[0] in "cC*":
        return False
    return code[0] != "!" or text[:_MARGIN] == "     !"


def _continued(lines: list[Line], first: int, width: int | None) -> list[Line]:
    """A line, to the last that continues it."""
    if _fields(lines[first].text)[1]:
        raise Malformed(
            offset_in(lines[first], 0), "column 6 marks this as a continuation, but it follows no statement"
        )
    last = first
    for index in range(first + 1, len(lines)):
        if _has_code(lines[index], width):
            if not _fields(lines[index].text)[1]:
                break
            last = index
    return lines[first : last + 1]


class _Splitter:
    def __init__(self, lines: list[Line], width: int | None) -> None:
        self.lines = lines
        self.width = width
        self.text = Joiner()
        self.quote = ""
        self.counted = 0
        """How many characters of a Hollerith constant are still to come."""
        self.finished: list[nodes.Joined] = []

    def statements(self) -> Iterator[Piece]:
        for line in self.lines:
            if _has_code(line, self.width):
                self._read(line)
        sources = [each for each in (*self.finished, self.text.joined()) if each.text]
        first, last = self.lines[0], self.lines[-1]
        if not sources:
            yield from map(aside, self.lines)
        edges = [first.start, *(each.origins[0] for each in sources[1:]), last.end]
        interruptions = [line.keyword for line in self.lines if line.keyword]
        for number, source in enumerate(sources):
            yield Statement(source, (edges[number], edges[number + 1]), first.live, interruptions)

    def _read(self, line: Line) -> None:
        label, continues, column = _fields(line.text)
        digits = label.replace(" ", "")
        if digits and (continues or not (digits.isascii() and digits.isdigit())):
            raise Malformed(offset_in(line, 0), "in fixed form, columns 1 to 5 hold only the label of a statement")
        if digits:
            self.text.insert(digits + " ", offset_in(line, label.index(digits[0])))
        limit = len(line.text) if self.width is None else column + self.width - _MARGIN
        stop = min(limit, len(line.text))
        while column < stop:
            column = self._step(line, column, stop)
        padding = limit - max(stop, _fields(line.text)[2])
        if self.quote or self.counted:
            self.text.insert(" " * (padding if self.quote else min(padding, self.counted)), offset_in(line, stop - 1))
            self.counted = max(0, self.counted - padding)

    def _step(self, line: Line, column: int, stop: int) -> int:
        """Takes the next run of characters, and gives the column after it."""
        if self.counted:
            end = min(stop, column + self.counted)
            self.counted -= end - column
        elif self.quote:
            closing = line.text.find(self.quote, column, stop)
            end, self.quote = (stop, self.quote) if closing < 0 else (closing + 1, "")
        else:
            run = _RUN.match(line.text, column, stop)
            assert run is not None
            end = run.end()
            if run[0] == "!":
                return stop
            if run[0] == ";":
                self.finished.append(self.text.joined())
                self.text = Joiner()
            if run[0][0] in BLANKS + ";":
                return end
            if run[0] in "'\"":
                self.quote = run[0]
            elif "h" in run[0].lower():
                end = self._before_hollerith(run[0], column)
        self.text.add(line, column, end)
        return end

    def _before_hollerith(self, run: str, column: int) -> int:
        before = self.text.parts[-1][-2:] if self.text.parts else ""
        found = _HOLLERITH.search(before + run)
        if found is None or found.end() <= len(before):
            return column + len(run)
        self.counted = int(found[1])
        return column + found.end() - len(before)
