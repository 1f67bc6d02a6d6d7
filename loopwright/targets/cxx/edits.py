"""Changes to a file's bytes."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from loopwright.dialects.prog import Span
from loopwright.support.source import SourceFile
from loopwright.targets.cxx.code import string

_REST_OF_LINE = re.compile(rb"[ \t]*(?:\r?\n|\Z)")


class Edit(NamedTuple):
    span: Span
    text: str


def edited(content: bytes, edits: Iterable[Edit], within: Span | None = None) -> bytes:
    """An edit inside an earlier one is dropped. Insertions at one place keep their order."""
    start, end = within or (0, len(content))
    pieces, done = [], start
    for span, text in sorted(
        edits, key=lambda each: (each.span.start, each.span.end > each.span.start, -each.span.end)
    ):
        if done <= span.start and span.end <= end:
            pieces += [content[done : span.start], os.fsencode(text)]
            done = span.end
    return b"".join([*pieces, content[done:end]])


def margin_at(file: SourceFile, offset: int) -> tuple[str, bool]:
    """The indentation of a line, and whether nothing else stands before the offset."""
    before = file.content[file.line_starts[file.line_and_column(offset)[0] - 1] : offset]
    return before[: len(before) - len(before.lstrip(b" \t"))].decode(), not before.strip()


def removal(file: SourceFile, span: Span, keeps_lines: bool) -> Edit:
    """Of a directive, with its lines unless those must keep their numbers."""
    if keeps_lines:
        return Edit(span, os.fsdecode(file.line_end) * file.content.count(b"\n", *span))
    margin, is_first = margin_at(file, span.start)
    rest = _REST_OF_LINE.match(file.content, span.end)
    return Edit(Span(span.start - len(margin), rest.end()) if rest and is_first else span, "")


def line_mark(file: SourceFile, offset: int) -> str:
    path, line, _ = file.origin(offset)
    return f"#line {line} {string(os.fsencode(path)).text}"
