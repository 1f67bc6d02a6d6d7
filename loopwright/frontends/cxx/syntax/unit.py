"""One parse of a file by libclang."""

from __future__ import annotations

import os
import re
import weakref
from bisect import bisect_right
from collections.abc import Callable, Sequence
from ctypes import c_char_p
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import accumulate
from pathlib import Path
from typing import TypeVar

from loopwright.dialects.prog import Span
from loopwright.frontends.cxx.files.growth import try_apart
from loopwright.frontends.cxx.files.text import Text
from loopwright.frontends.cxx.syntax import libclang
from loopwright.frontends.cxx.syntax.kinds import CType
from loopwright.frontends.cxx.syntax.libclang import clang, text_of
from loopwright.frontends.cxx.syntax.tree import Kind, Node
from loopwright.frontends.cxx.syntax.usage import Usage
from loopwright.support.diagnostics import Refusal
from loopwright.support.identity import disguised
from loopwright.support.source import SourceFile

_KEEP_PREPROCESSING_RECORD, _KEEP_GOING = 0x1, 0x200
_ERROR, _FATAL = 3, 4
_VARIABLE_ROWS = re.compile(r"cannot initialize a variable of type ('[\w ]+\(\*\)\[.*') with an rvalue of type \1")
_SPARE_NODES, _NODES_PER_BYTE = 1 << 18, 4
"""How much of the tree may be looked at."""

Subject = TypeVar("Subject", CType, Node)


@dataclass(frozen=True)
class Hidden:
    """A directive, which clang must not see. It is given the `expressions` in its clauses instead, as a probe."""

    span: Span
    expressions: Sequence[str] = ()


@dataclass(frozen=True)
class Error:
    offset: int | None
    """None if it is in another file."""
    text: str
    is_fatal: bool


class Unit:
    def __init__(
        self,
        text: Text,
        hidden: Sequence[Hidden],
        arguments: Sequence[str],
        is_cplusplus: bool,
        disguises: bool,
        needs_trial: bool = False,
    ) -> None:
        """With `disguises`, the user's files see the system compiler's identity."""
        self.text = text
        self.is_cplusplus = is_cplusplus
        self._declarations: dict[tuple[int, int], Node] = {}
        self._types: dict[tuple[int, bool], CType] = {}
        self._usages: dict[Node, Usage] = {}
        self._answers: dict[tuple[object, object], bool] = {}
        self._hidden = hidden
        self._flags = [os.fsencode(each) for each in (*arguments, "-resource-dir", str(libclang.RESOURCE_FOLDER))]
        content = self._hide(hidden)
        files = {str(Path(text.file.path).absolute()): disguised(content) if disguises else content}
        while True:
            if needs_trial:
                try_apart(partial(self._parse, files), text)
            if not self._parse(files):
                raise Refusal("cannot-parse", text.file.position(0), "libclang cannot read this file with these flags")
            self.headers = [SourceFile.read(path) for path in self._header_paths()]
            """The user's own."""
            changed = {h.path: new for h in self.headers if disguises and (new := disguised(h.content)) != h.content}
            if changed.keys() <= files.keys():
                break
            files |= changed
        self.nodes_left = _SPARE_NODES + _NODES_PER_BYTE * sum(len(each.content) for each in (text.file, *self.headers))

    def _parse(self, files: dict[str, bytes]) -> bool:
        """The first file is the main one."""
        given = [libclang.UnsavedFile(os.fsencode(path), content, len(content)) for path, content in files.items()]
        index, flags = clang.createIndex(0, 0), self._flags
        self._handle = clang.parseTranslationUnit(
            index,
            given[0].path,
            (c_char_p * len(flags))(*flags),
            len(flags),
            (libclang.UnsavedFile * len(given))(*given),
            len(given),
            _KEEP_PREPROCESSING_RECORD | _KEEP_GOING,
        )
        weakref.finalize(self, _dispose, self._handle, index).atexit = False
        self.main_file: int = self._handle and clang.getFile(self._handle, given[0].path)
        return bool(self._handle)

    # Directives

    def _hide(self, hidden: Sequence[Hidden]) -> bytes:
        content = self.text.file.content
        pieces, done = [], 0
        for each in hidden:
            pieces += [content[done : each.span.start], self._probe(each) + b"\n" * content.count(b"\n", *each.span)]
            done = each.span.end
        ends = list(accumulate(map(len, pieces)))
        self._probes = {start: each for start, each in zip(ends[::2], hidden, strict=True) if each.expressions}
        self._parsed_starts = [0, *ends[1::2]]
        self._file_starts = [0, *(each.span.end for each in hidden)]
        return b"".join([*pieces, content[done:]])

    def _probe(self, hidden: Hidden) -> bytes:
        if not hidden.expressions:
            return b" "
        probe = b"if (0) {%b}" % b"".join(b"(%b);" % os.fsencode(each) for each in hidden.expressions)
        stands_alone = self.text.previous_character(hidden.span.start) in (b";", b"{", b"}")
        return probe + (b" else ; " if stands_alone else b" else ")

    def without_probe(self, node: Node) -> Node:
        """A probe is an `if` whose `else` is the statement that the user wrote, or an empty one."""
        if not self._probes or node.kind != Kind.IF or node.parsed_start is None:
            return node
        hidden = self._probes.get(node.parsed_start)
        if hidden is None or len(node.children) != 3:
            return node
        _, expressions, statement = node.children
        statement.parent = node.parent
        statement.probes = {**statement.probes, hidden.span.start: expressions.children}
        return statement

    def file_offset(self, parsed: int) -> int:
        """From an offset in the text that clang was given. All of a probe is at the start of its directive."""
        piece = bisect_right(self._parsed_starts, parsed) - 1
        offset = parsed - self._parsed_starts[piece] + self._file_starts[piece]
        return min(offset, self._hidden[piece].span.start) if piece < len(self._hidden) else offset

    # The tree

    def declaration(self, cursor: libclang.Cursor) -> Node:
        key = cursor.kind, cursor.first
        if key not in self._declarations:
            self._declarations[key] = Node(cursor, self)
        return self._declarations[key]

    def type(self, written: libclang.Type, decayed: bool = False) -> CType:
        key = written.first, decayed
        if key not in self._types:
            self._types[key] = CType(written, decayed)
        return self._types[key]

    def usage_in(self, function: Node) -> Usage:
        if function not in self._usages:
            self._usages[function] = Usage(function)
        return self._usages[function]

    def remembered(self, test: Callable[[Subject, Unit], bool], subject: Subject) -> bool:
        """A question that leads back to itself is answered with no."""
        key = test, subject.key if isinstance(subject, CType) else subject
        if key not in self._answers:
            self._answers[key] = False
            self._answers[key] = test(subject, self)
        return self._answers[key]

    def record_of(self, kind: CType) -> Node:
        return self.declaration(clang.getTypeDeclaration(kind.handle))

    def fields_of(self, kind: CType) -> list[Node]:
        return [self.declaration(each) for each in libclang.members_of(clang.Type_visitFields, kind.handle)]

    def methods_of(self, kind: CType) -> list[Node]:
        return [self.declaration(each) for each in libclang.members_of(clang.visitCXXMethods, kind.handle)]

    def bases_of(self, kind: CType) -> list[Node]:
        return [Node(each, self) for each in libclang.members_of(clang.visitCXXBaseClasses, kind.handle)]

    @cached_property
    def declarations(self) -> list[Node]:
        """Those at the top level of the file itself."""
        cursors = libclang.children_of(clang.getTranslationUnitCursor(self._handle))
        return [
            self.declaration(cursor)
            for cursor in cursors
            if (cursor.kind < Kind.OTHER_EXPRESSION or cursor.kind == Kind.FRIEND)
            and libclang.file_and_offset(clang.getCursorLocation(cursor))[0] == self.main_file
        ]

    def text_of(self, node: Node) -> bytes:
        """Of a declaration in the file or in one of the user's headers."""
        if node.extent is not None:
            return self.text.file.content[node.extent.start : node.extent.end]
        extent = clang.getCursorExtent(node.cursor)
        (file, start), (_, end) = (libclang.file_and_offset(edge(extent)) for edge in _EDGES)
        path = text_of(clang.getFileName(file))
        return next((each.content[start:end] for each in self.headers if each.path == path), b"")

    def mentions(self, word: bytes) -> bool:
        """Whether the file or one of the user's headers does."""
        return any(word in each.content for each in (self.text.file, *self.headers))

    # What the preprocessor and the parser found

    @cached_property
    def pragma_macros(self) -> re.Pattern[bytes] | None:
        """Finds the macros that may expand to a pragma, which the tree does not show."""
        if not self.mentions(b"_Pragma"):
            return None
        lines = (
            line for file in (self.text.file, *self.headers) for line in Text(file).lines if line.keyword == "define"
        )
        bodies = [words for line in lines if (words := re.findall(r"\w+", line.text))]
        names = {"_Pragma"}
        while more := {name for name, *body in bodies if name not in names and not names.isdisjoint(body)}:
            names |= more
        return re.compile(os.fsencode(rf"\b(?:{'|'.join(sorted(names))})\b"))

    @cached_property
    def _skipped(self) -> list[Span]:
        found = clang.getSkippedRanges(self._handle, self.main_file)
        spans = [
            Span(*(self.file_offset(libclang.file_and_offset(edge(each))[1]) for edge in _EDGES))
            for each in found.contents.ranges[: found.contents.count]
        ]
        clang.disposeSourceRangeList(found)
        return sorted(spans)

    def is_skipped(self, offset: int) -> bool:
        """Whether a conditional of the preprocessor leaves this text out."""
        index = bisect_right(self._skipped, (offset, offset)) - 1
        return index >= 0 and offset < self._skipped[index].end

    def next_code(self, offset: int) -> int:
        """The start of the first token from here on that the preprocessor keeps."""
        while self.is_skipped(offset := self.text.next_token(offset)):
            offset = self._skipped[bisect_right(self._skipped, (offset, offset)) - 1].end
        return offset

    @cached_property
    def errors(self) -> list[Error]:
        """Those that bear on the user's code: clang does not know all that gcc's own headers use."""
        errors = []
        for index in range(clang.getNumDiagnostics(self._handle)):
            diagnostic = clang.getDiagnostic(self._handle, index)
            severity, location = clang.getDiagnosticSeverity(diagnostic), clang.getDiagnosticLocation(diagnostic)
            file, offset = libclang.file_and_offset(location)
            text = text_of(clang.getDiagnosticSpelling(diagnostic))
            # gcc lets C++ initialise a pointer to rows of variable length, and clang keeps the variable all the same.
            severity *= not _VARIABLE_ROWS.fullmatch(text)
            is_fatal = severity == _FATAL or text.endswith("file not found")
            if is_fatal or (severity == _ERROR and file and not clang.Location_isInSystemHeader(location)):
                if file == self.main_file:
                    errors.append(Error(self.file_offset(offset), text, is_fatal))
                else:
                    errors.append(Error(None, f"{text_of(clang.getFileName(file))}: {text}", is_fatal))
            clang.disposeDiagnostic(diagnostic)
        return errors

    def _header_paths(self) -> list[str]:
        files = dict.fromkeys(file for file in libclang.included_files(self._handle) if file != self.main_file)
        starts = {file: clang.getLocationForOffset(self._handle, file, 0) for file in files}
        return [
            text_of(clang.getFileName(f)) for f, start in starts.items() if not clang.Location_isInSystemHeader(start)
        ]


_EDGES = (clang.getRangeStart, clang.getRangeEnd)


def _dispose(unit: int | None, index: int) -> None:
    clang.disposeTranslationUnit(unit)
    clang.disposeIndex(index)
