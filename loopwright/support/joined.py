"""A C or C++ file with the text of its headers in it, whose positions are still those of the files as written."""

from __future__ import annotations

import os
import re
from bisect import bisect_right
from functools import cached_property

from loopwright.support.diagnostics import Position
from loopwright.support.source import SourceFile

ENTERS, RETURNS = " 1", " 2"
_MARK = re.compile(rb'^# (\d+) "([^"\n]*)"(?: [12])? /\* joined \*/$', re.MULTILINE)


def mark(path: str, line: int, flag: str = "") -> bytes:
    """Says where the next line is from, as a preprocessor's output does."""
    return os.fsencode(f'# {line} "{path}"{flag} /* joined */\n')


def source_file(path: str, content: bytes) -> SourceFile:
    return (JoinedFile if _MARK.match(content) else SourceFile)(path, content)


class JoinedFile(SourceFile):
    @cached_property
    def _pieces(self) -> list[tuple[int, str, int]]:
        """For each, its first line here, its file, and its first line there."""
        marks = _MARK.finditer(self.content)
        return [(self.line_and_column(each.start())[0] + 1, os.fsdecode(each[2]), int(each[1])) for each in marks]

    def origin(self, offset: int) -> tuple[str, int, int]:
        line, column = self.line_and_column(offset)
        start, path, first = self._pieces[max(0, bisect_right(self._pieces, line, key=lambda each: each[0]) - 1)]
        return path, first + max(0, line - start), column

    def position(self, offset: int) -> Position:
        return Position(*self.origin(offset), super().at(*self.line_and_column(offset)).excerpt)

    def at(self, line: int, column: int) -> Position:
        start, _, first = [each for each in self._pieces if each[1] == self.path and each[2] <= max(line, 1)][-1]
        return Position(self.path, line, column, super().at(start + line - first, column).excerpt)
