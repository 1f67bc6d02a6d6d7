"""Puts the user's headers into a file's text, so that a build can lift their nests like its own."""

from __future__ import annotations

import os
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from pathlib import Path

from loopwright.frontends.cxx.files.text import Line, Text
from loopwright.support.joined import ENTERS, RETURNS, JoinedFile, mark
from loopwright.support.settings import Reading
from loopwright.support.source import SourceFile

MOST_JOINED_BYTES = 1 << 20
"""Each inclusion counts. More than this is a library, which reading would not repay."""
_NAME = re.compile(r'\s*(?:"([^"]+)"|<([^>]+)>)\s*')
_KNOWS_ITS_PLACE = re.compile(rb"__has_include\s*\(\s*\"|__has_include_next|__INCLUDE_LEVEL__|system_header")
_ODD_FLAG = re.compile(r"-include|-imacros|-iquote|-W?pedantic.*|-Wunused-macros")


class _CannotJoin(Exception):
    """The joined text might not mean the same."""


def joined(file: SourceFile, reading: Reading) -> tuple[SourceFile, list[Path]]:
    """With the headers that were read. The file stays as it is unless one of them has a loop."""
    content, headers = _with_headers(file, reading) or (b"", [])
    if not any(re.search(rb"\bfor\b", each.code) for each in headers):
        return file, []
    return JoinedFile(file.path, content), [Path(each.file.path) for each in headers]


def headers_of(file: SourceFile, reading: Reading) -> list[Text] | None:
    """The user's own that a file may include. None if only the preprocessor can tell."""
    found = (b"", []) if isinstance(file, JoinedFile) else _with_headers(file, reading)
    return found and found[1]


def _with_headers(file: SourceFile, reading: Reading) -> tuple[bytes, list[Text]] | None:
    if any(map(_ODD_FLAG.fullmatch, reading.host_flags)):
        return None
    joiner = _Joiner(file, reading)
    try:
        return b"".join(joiner.pieces(file, "", ())), list(joiner.headers.values())
    except (_CannotJoin, OSError):
        return None


class _Joiner:
    def __init__(self, main: SourceFile, reading: Reading) -> None:
        self.main, self.folders = main, reading.include_folders
        self.headers: dict[Path, Text] = {}
        self.size = 0

    def pieces(self, file: SourceFile, flag: str, open_files: tuple[Path, ...]) -> Iterator[bytes]:
        identity = Path(file.path).resolve()
        text = self.headers.get(identity) or Text(file)
        if _KNOWS_ITS_PLACE.search(file.content) or re.search(r'["\\\n]', file.path) or identity in open_files:
            raise _CannotJoin
        once = [line for line in text.lines if line.keyword == "pragma" and line.text.split() == ["once"]]
        yield mark(file.path, 1, flag)
        if once and open_files:
            guard = b"LOOPWRIGHT_ONCE_%d" % list(self.headers).index(identity)
            yield b"#ifndef %b\n#define %b\n%b" % (guard, guard, mark(file.path, 1))
        done = len(BOM_UTF8) * file.content.startswith(BOM_UTF8)
        # The preprocessor does not follow the marks in a branch that it skips.
        depth = holding_depth = 0
        for line in text.lines:
            header = self._header_of(line, file)
            depth += line.keyword.startswith("if")
            ends_branch = line.keyword.startswith(("el", "endif")) and depth <= holding_depth
            depth -= line.keyword == "endif"
            holding_depth = depth if header else min(depth, holding_depth)
            if header or ends_branch or (line in once and open_files):
                yield file.content[done : line.span.end if ends_branch else line.span.start] + b"\n"
                yield from self.pieces(header, ENTERS, (*open_files, identity)) if header else ()
                yield mark(file.path, file.line_and_column(line.span.end)[0], RETURNS if header else "")
                done = line.span.end
        yield file.content[done:] + b"\n\n" + b"#endif\n" * bool(once and open_files)

    def _header_of(self, line: Line, includer: SourceFile) -> SourceFile | None:
        """None unless the line includes one of the user's files."""
        if line.keyword in ("include_next", "import", "line") or line.keyword.isdigit():
            raise _CannotJoin
        if line.keyword != "include":
            return None
        # `line.text` has blanks for what is in quotes.
        if (name := _NAME.match(os.fsdecode(includer.content[line.text_start : line.span.end]))) is None:
            raise _CannotJoin
        beside = [Path(includer.path).parent] if name[1] else []
        path = next((each for f in (*beside, *self.folders) if (each := f / (name[1] or name[2])).is_file()), None)
        if path is None:
            if name[1] and Path(self.main.path).with_name(Path(name[1]).parts[0]).exists():
                raise _CannotJoin
            return None
        if (identity := path.resolve()) not in self.headers:
            self.headers[identity] = Text(SourceFile.read(path))
        content = self.headers[identity].file.content
        self.size += len(content) + 1000
        if self.size > MOST_JOINED_BYTES:
            raise _CannotJoin
        return SourceFile(str(path), content)
