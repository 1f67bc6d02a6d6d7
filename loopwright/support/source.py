"""A source file, and the way from a byte offset to a line and column."""

from __future__ import annotations

import os
import re
from bisect import bisect_right
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from loopwright.support.diagnostics import Position, Refusal

LARGEST_FILE = 64 << 20


class Revision(NamedTuple):
    """Statements that take the place of a range of a file. Each may begin with a label, and then with indentation."""

    start: int
    end: int
    lines: list[str]


def read_bytes(path: Path, most: int = -1) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(most)
    except OSError as error:
        raise Refusal("cannot-read", None, f"cannot read {path}: {error.strerror}") from None


@dataclass(frozen=True)
class SourceFile:
    path: str
    content: bytes

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> SourceFile:
        content = read_bytes(Path(path), LARGEST_FILE + 1)
        if len(content) > LARGEST_FILE:
            raise Refusal("limit", Position(str(path), 1, 1), f"the file is larger than {LARGEST_FILE >> 20} MiB")
        if content.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
            raise Refusal("cannot-read", Position(str(path), 1, 1), "this file is in UTF-16", help="save it as UTF-8")
        if b"\n" not in content and b"\r" in content.rstrip():
            text = "the lines of this file end with a carriage return alone"
            raise Refusal("cannot-read", Position(str(path), 1, 1), text, help="save it with Unix or Windows line ends")
        return cls(str(path), content)

    @cached_property
    def line_starts(self) -> list[int]:
        first = len(BOM_UTF8) if self.content.startswith(BOM_UTF8) else 0
        return [first, *(match.end() for match in re.finditer(b"\n", self.content))]

    @cached_property
    def line_end(self) -> bytes:
        """What generated lines end with, so that a file keeps its convention."""
        return b"\r\n" if self.content.partition(b"\n")[0].endswith(b"\r") else b"\n"

    def line_and_column(self, offset: int) -> tuple[int, int]:
        line = max(1, bisect_right(self.line_starts, offset))
        return line, len(self.content[self.line_starts[line - 1] : offset].decode(errors="replace")) + 1

    def origin(self, offset: int) -> tuple[str, int, int]:
        """The file, line and column where this byte was written."""
        return self.path, *self.line_and_column(offset)

    def position(self, offset: int) -> Position:
        return self.at(*self.line_and_column(offset))

    def at(self, line: int, column: int) -> Position:
        if not 1 <= line <= len(self.line_starts):
            return Position(self.path, line, column)
        end = self.line_starts[line] if line < len(self.line_starts) else None
        excerpt = self.content[self.line_starts[line - 1] : end].decode(errors="replace").rstrip("\r\n")
        return Position(self.path, line, column, excerpt)
