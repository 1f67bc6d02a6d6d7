"""Compiles for the sake of the passes' decisions, and puts those in the order of the source."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import NamedTuple

from loopwright.driver.build import compile_only
from loopwright.driver.remarks import Remark
from loopwright.driver.request import Request
from loopwright.support.diagnostics import Position, Refusal
from loopwright.support.source import SourceFile
from loopwright.support.stories import Row, Story

_MOST_STATEMENTS = 4
_WIDEST_STATEMENT = 72


@dataclass
class Entry:
    position: Position
    text: str
    """A headline, and perhaps a line for each step."""
    story: Story | None = None
    findings: list[str] = field(default_factory=list)

    @property
    def headline(self) -> str:
        return self.text.partition(":\n")[0]


class Line(NamedTuple):
    """Of an outline, ready to be shown."""

    depth: int
    text: str
    is_loop: bool = False
    marks: Sequence[str] = ()


def _labels(stories: Sequence[Story]) -> Iterator[str]:
    """What tells the versions of one nest apart."""
    are_copies = len({each.procedure for each in stories}) > 1
    for before, story in zip([None, *stories], stories, strict=False):
        is_small = before is not None and before.is_for_large_sizes and before.procedure == story.procedure
        sizes = "for small sizes, " if is_small else "for large sizes, " * story.is_for_large_sizes
        yield f"in `{story.procedure or 'the main program'}`, " * are_copies + sizes


class Explanation:
    def __init__(self, request: Request, has_pictures: bool = False) -> None:
        """Warnings and notes are reported as in a build."""
        decisions: list[tuple[Position, Remark]] = []

        def report(message: object) -> None:
            if isinstance(message, Remark) and message.severity == "decision" and message.position:
                decisions.append((message.position, message))
            else:
                request.report(message)

        settings = replace(request.settings, explain=True, illustrate=has_pictures)
        compile_only(replace(request, settings=settings, report=report))
        self.paths = list(dict.fromkeys([*map(str, request.inputs), *(at.path for at, _ in decisions)]))
        self._files: dict[str, SourceFile] = {}
        self.entries: list[Entry] = []
        decisions.sort(key=lambda each: (self.paths.index(each[0].path), each[0].line, each[0].column))
        for position, group in groupby(
            decisions, lambda each: self.file(each[0].path).at(each[0].line, each[0].column)
        ):
            self._add(position, [remark for _, remark in group])

    def _add(self, position: Position, remarks: Sequence[Remark]) -> None:
        """Inlined copies of a nest appear once, unless they fared differently."""
        distinct = list({each.text: each for each in reversed(remarks)}.values())[::-1]
        stories = [(each.text, each.story) for each in distinct if each.story]
        labels = _labels([story for _, story in stories])
        told = [
            Entry(position, label + text, story, [*story.findings])
            for label, (text, story) in zip(labels, stories, strict=True)
        ]
        plain = [each.text for each in distinct if each.story is None]
        if told:  # The scheduler's own helping loops stand at the same place, and may have been left alone.
            plain = [text for text in plain if not text.startswith("left ")]
        told = told or [Entry(position, plain.pop(0))]
        told[0].findings += plain
        self.entries += told

    def file(self, path: str) -> SourceFile:
        """Empty for a name that only a `#line` gives."""
        if path not in self._files:
            try:
                self._files[path] = SourceFile.read(path)
            except Refusal:
                self._files[path] = SourceFile(path, b"")
        return self._files[path]

    def lines(self, rows: Sequence[Row]) -> list[Line]:
        """Statements appear as their source lines, and a long run of them is cut short."""
        lines = []
        # An array statement is also the few steps that prepare its loops.
        deepest = {(row.path, row.line): row.depth for row in sorted(rows)}
        rows = [row for row in rows if row.header or row.depth == deepest[row.path, row.line]]
        for (depth, is_loop), group in groupby(rows, lambda row: (row.depth, bool(row.header))):
            if is_loop:
                lines += [Line(depth, row.header, True, row.marks) for row in group]
                continue
            places = list(dict.fromkeys((row.path, row.line) for row in group))
            shown = places if len(places) <= _MOST_STATEMENTS else places[: _MOST_STATEMENTS - 1]
            lines += [Line(depth, self._statement(*place)) for place in shown]
            lines += [Line(depth, f"... {len(places) - len(shown)} more lines")] * (shown != places)
        return lines

    def _statement(self, path: str, line: int) -> str:
        written = " ".join((self.file(path).at(line, 1).excerpt or f"{path}:{line}").split())
        text = "".join(each if each.isprintable() else "?" for each in written)
        return text if len(text) <= _WIDEST_STATEMENT else f"{text[: _WIDEST_STATEMENT - 3]}..."
