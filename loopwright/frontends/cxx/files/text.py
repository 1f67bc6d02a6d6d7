"""What can be read from a file's bytes without a parser: comments, brackets and preprocessor lines."""

from __future__ import annotations

import os
import re
from bisect import bisect_left
from codecs import BOM_UTF8
from dataclasses import dataclass
from functools import cached_property

from loopwright.dialects.prog import Span
from loopwright.support.source import SourceFile

_NOT_CODE = re.compile(
    rb"""(?P<comment>//(?:\\[ \t]*\r?\n|[^\r\n])*|/\*.*?(?:\*/|\Z))
    | \b(?:u8|[uUL])?R"(?P<fence>[^()\\\s]{0,16})\(.*?(?:\)(?P=fence)"|\Z)
    | "(?:\\\r\n|\\.|[^"\\\n])*"
    | (?P<number>\b\d[\w.]*(?:'[\w.]+)+)
    | '(?:\\.|[^'\\\n])*'
    | (?P<splice>\\[ \t]*\r?\n)""",
    re.DOTALL | re.VERBOSE,
)
_PREPROCESSOR_LINE = re.compile(rb"^[ \t\f]*(#[ \t]*(\w*)([^\r\n]*))", re.MULTILINE)
_PRAGMA_OPERATOR = re.compile(rb'\b_Pragma\s*\(\s*("[^"]*")\s*\)')
_BRACKET = re.compile(rb"[()\[\]{}]")
_MACRO_CALL = re.compile(rb"[\w$\x80-\xff]*(\s*\()?")
_NEXT_TOKEN = re.compile(rb"\s*")


@dataclass(frozen=True)
class Line:
    """A preprocessor line, or a `_Pragma`."""

    span: Span
    keyword: str
    text: str
    """What follows the keyword, with blanks for comments and continuations."""
    text_start: int


class Text:
    def __init__(self, file: SourceFile) -> None:
        self.file = file
        self.comments: list[Span] = []
        content = file.content
        if content.startswith(BOM_UTF8):
            content = b" " * len(BOM_UTF8) + content[len(BOM_UTF8) :]
        masked = _NOT_CODE.sub(self._mask, content)
        self.lines = [
            Line(Span(*line.span(1)), line[2].decode(), os.fsdecode(line[3]), line.start(3))
            for line in _PREPROCESSOR_LINE.finditer(masked)
        ]
        code = bytearray(masked)
        _blank(code, self.lines)
        operators = [
            Line(Span(*call.span()), "pragma", self.spelling(call.start(1) + 1, call.end(1) - 1), call.start(1) + 1)
            for call in _PRAGMA_OPERATOR.finditer(code)
        ]
        _blank(code, operators)
        self.lines = sorted(self.lines + operators, key=lambda line: line.span)
        self.code = bytes(code)
        """The file with blanks for all but code, and for what is inside its literals."""

    def _mask(self, found: re.Match[bytes]) -> bytes:
        if found["number"]:
            return found[0]
        if found["comment"]:
            self.comments.append(Span(*found.span()))
        return b" " * len(found[0]) if found["comment"] or found["splice"] else b'"%b"' % (b"_" * (len(found[0]) - 2))

    def spelling(self, start: int, end: int) -> str:
        return os.fsdecode(self.file.content[start:end])

    def next_token(self, offset: int) -> int:
        found = _NEXT_TOKEN.match(self.code, offset)
        assert found is not None
        return found.end()

    def next_character(self, offset: int) -> bytes:
        start = self.next_token(offset)
        return self.code[start : start + 1]

    def code_in(self, span: Span) -> str:
        """On one line."""
        return " ".join(os.fsdecode(self.code[span.start : span.end]).split())

    def previous_character(self, offset: int) -> bytes:
        while offset and self.code[offset - 1 : offset].isspace():
            offset -= 1
        return self.code[max(offset - 1, 0) : offset]

    def closing(self, opening: int) -> int:
        """The offset after the bracket that closes the one at `opening`."""
        depth = 0
        for bracket in _BRACKET.finditer(self.code, opening):
            depth += 1 if bracket[0] in b"([{" else -1
            if not depth:
                return bracket.end()
        return len(self.code)

    def end_of_macro_call(self, start: int) -> int:
        call = _MACRO_CALL.match(self.code, start)
        assert call is not None
        return self.closing(call.end() - 1) if call[1] else call.end()

    @cached_property
    def _line_starts(self) -> list[int]:
        return [line.span.start for line in self.lines]

    @cached_property
    def thread_private(self) -> set[str]:
        """The names in OpenMP's `threadprivate` lines."""
        return {word for line in self.lines if "threadprivate" in line.text for word in re.findall(r"\w+", line.text)}

    def lines_in(self, start: int, end: int) -> list[Line]:
        return self.lines[bisect_left(self._line_starts, start) : bisect_left(self._line_starts, end)]

    def comments_in(self, start: int, end: int) -> list[Span]:
        return self.comments[bisect_left(self.comments, (start,)) : bisect_left(self.comments, (end,))]


def _blank(code: bytearray, lines: list[Line]) -> None:
    for line in lines:
        code[line.span.start : line.span.end] = b" " * (line.span.end - line.span.start)
