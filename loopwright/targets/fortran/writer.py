"""Collects the output from pieces of the original and new lines, and keeps its layout in order."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from loopwright.dialects import prog
from loopwright.targets.fortran.source_text import FIXED_MARGIN, SourceText, end_of_code
from loopwright.targets.fortran.wrapping import wrap_directive, wrap_fixed, wrap_free

_STEP = "  "
_EMPTY_BODY = re.compile(r"\s*(?:end|else|contains)", re.IGNORECASE)


class Edit(NamedTuple):
    start: int
    end: int
    text: str


@dataclass
class _Level:
    """A list of statements that is being written."""

    indentation: str
    """What a new line gets."""
    shift: int
    """The columns by which copied lines move."""


def edited(source: SourceText, start: int, end: int, edits: Sequence[Edit], *, flat: bool) -> str:
    """A range with edits made, either on one line or as it is laid out."""
    parts = []
    for edit in sorted(set(edits), key=lambda each: (each.start, -each.end)):
        if edit.start >= start:
            parts += [source.flat(start, edit.start) if flat else source.text[start : edit.start], edit.text]
            start = edit.end
    return "".join([*parts, source.flat(start, end) if flat else source.text[start:end]])


class Writer:
    def __init__(self, source: SourceText) -> None:
        self.source = source
        self.chunks = [source.text[: source.first]]
        self.open_line = ""
        """Text that has no line end yet: after a `;`, or the head of a one-line `if`."""
        self.open_line_changed = False
        self.joins_next = False
        """The next statement belongs on the open line, wherever it comes from."""
        self.copied_to = source.first
        self.is_in_sequence = True
        """Nothing has been written since the text up to `copied_to`."""
        self.level = _Level(" " * FIXED_MARGIN * source.fixed_form, 0)
        self.labels: set[str] = set()
        """The labels that the current procedure has defined."""

    def finish(self) -> bytes:
        self._flush()
        return "".join(self.chunks).encode("latin-1")

    @contextmanager
    def nested(self, heading: prog.Span | None = None) -> Iterator[None]:
        """Writes a construct's body, indented as the text after its heading was."""
        outer = self.level
        step = _STEP
        if heading is not None and not _EMPTY_BODY.match(self.source.code_line_at(heading.end)):
            own, inner = self.source.indentation_at(heading.start), self.source.indentation_at(heading.end)
            step = inner[len(own) :] if inner.startswith(own) else _STEP
        self.level = _Level(outer.indentation + step, outer.shift)
        try:
            yield
        finally:
            self.level = outer

    # Copies

    def copy(self, span: prog.Span, edits: Sequence[Edit] = (), *, closes: bool = False) -> None:
        """Writes a statement. One that `closes` lines up with its construct's heading."""
        source = self.source
        if span.start == span.end:
            return
        if not (closes or self.joins_next):
            self._align(span, is_code=True)
        label, start = source.label_and_start(span)
        if label in self.labels or (source.fixed_form and (edits or not self._keeps_its_columns(span))):
            self.replace(span, edited(source, start, span.end, edits, flat=True).strip(" \t;"), closes=True)
        else:
            self._copy(span, edits, label)

    def _keeps_its_columns(self, span: prog.Span) -> bool:
        """In fixed form, a statement of several lines is not worth laying out anew just to indent it."""
        if span.start != self.source.line_start(span.start):
            return self.is_in_sequence and span.start == self.copied_to
        return not self.level.shift or self.source.text.find("\n", *span) != span.end - 1

    def copy_lines(self, span: prog.Span) -> None:
        """Writes comments, declarations or a whole construct. A second copy of a `format` is left out."""
        source = self.source
        is_code = source.has_code(next(source.lines(source.line_start(span.start), len(source.text)), (0, ""))[1])
        label = source.label_and_start(span)[0] if is_code else ""
        if span.start < span.end and not (label in self.labels and source.code(span).lower().startswith("format")):
            if not self.joins_next:
                self._align(span, is_code=is_code)
            self._copy(span, (), label)

    def _copy(self, span: prog.Span, edits: Sequence[Edit], label: str) -> None:
        follows = self.is_in_sequence and span.start == self.copied_to
        is_whole = span.start == self.source.line_start(span.start)
        self.labels.update([label] if label else [])
        text = edited(self.source, *span, edits, flat=False)
        if not self.joins_next and not (follows and not is_whole):
            self._end_line()
            text = self._shifted(text) if is_whole else self.level.indentation + text.lstrip()
        self._append(text.lstrip() if self.joins_next else text, changed=bool(edits or self.level.shift or not follows))
        self.copied_to, self.is_in_sequence = span.end, True

    def skip(self, span: prog.Span) -> None:
        """Leaves out a statement, but not its comments."""
        self._align(span, is_code=True)
        for comment in self.source.comments(span):
            self.comment(comment)
        self.copied_to, self.is_in_sequence = span.end, False

    def align_with(self, place: prog.Span | None) -> None:
        """Gives new lines the indentation of a statement that will follow them."""
        if place is not None:
            self._align(place, is_code=True)

    def _align(self, span: prog.Span, *, is_code: bool) -> None:
        """Text that was moved out of its construct, or into a new one, takes the indentation of its surroundings."""
        source, level = self.source, self.level
        if (span.start == self.copied_to and not is_code) or span.start != source.line_start(span.start):
            return
        own = source.indentation_at(span.start)
        if not self._follows_last_copy(span.start):
            level.shift = len(level.indentation) - len(own)
        if is_code and not source.label_and_start(span)[0]:
            level.indentation = _moved(own, level.shift).ljust(FIXED_MARGIN * source.fixed_form)

    def _follows_last_copy(self, start: int) -> bool:
        """Whether only comments and directives were left out before an offset."""
        skipped = self.source.lines(self.copied_to, start)
        return 0 <= self.copied_to <= start and not any(self.source.has_code(line) for _, line in skipped)

    def leave_in_place(self, span: prog.Span) -> None:
        """Has the next copy keep its own indentation, whatever became of the statements before it."""
        self.is_in_sequence = self.is_in_sequence and self.copied_to == span.start
        self.copied_to, self.level.shift = span.start, 0

    def forget_position(self) -> None:
        """After a construct's new opening or closing line, the text that follows is not where it was."""
        self.copied_to = -1

    def _shifted(self, text: str) -> str:
        if not self.level.shift or self.source.fixed_form:
            return text
        lines, quote = [], ""
        for line in text.split("\n"):
            stays = quote or not line.strip() or line.lstrip().startswith("#") or (line[0] == "!" and line[1:2] != "$")
            lines.append(line if stays else _moved(line, self.level.shift))
            quote = end_of_code(line, quote)[1] if self.source.has_code(line) else quote
        return "\n".join(lines)

    # New lines

    def replace(self, place: prog.Span | None, text: str, *, closes: bool = False) -> None:
        """Writes a statement in the place of another, whose label and comments it keeps."""
        if place is None or place.start == place.end:
            self.statement(text)
            return
        if not (closes or self.joins_next):
            self._align(place, is_code=True)
        label, comments = self.source.label_and_start(place)[0], self.source.comments(place)
        trailing = comments.pop() if comments and not self.source.fixed_form else ""
        for comment in () if self.joins_next else comments:
            self.comment(comment)
        self.statement(f"{text} {trailing}".rstrip(), label if label not in self.labels else "")
        self.copied_to = place.end

    def statement(self, text: str, label: str = "") -> None:
        self.labels.update([label] if label else [])
        indentation = self.level.indentation
        if self.source.fixed_form:
            self._lines(wrap_fixed(label, indentation, text, self.source.width))
            return
        if not self.joins_next:
            self._end_line()
            text = (f"{label} ".ljust(len(indentation)) if label else indentation) + text
        self._append(text + self.source.line_end, changed=True)
        self.is_in_sequence = False

    def directive(self, text: str) -> None:
        self._lines(wrap_directive(self.level.indentation, text, fixed_form=self.source.fixed_form))

    def comment(self, text: str) -> None:
        self._lines([text if self.source.fixed_form else self.level.indentation + text])

    def _lines(self, lines: list[str]) -> None:
        self._end_line()
        self.chunks += [line + self.source.line_end for line in lines]
        self.is_in_sequence = False

    def _append(self, text: str, *, changed: bool) -> None:
        self.open_line += text
        self.open_line_changed |= changed
        self.joins_next = False
        if text.endswith("\n"):
            self._flush()

    def _end_line(self) -> None:
        if self.open_line:
            self.open_line = self.open_line.rstrip(" \t;") + self.source.line_end
            self._flush()

    def _flush(self) -> None:
        text = self.open_line
        if self.open_line_changed and not self.source.fixed_form:
            lines, quote = [], ""
            for line in text.split("\n"):
                is_code = self.source.has_code(line)
                bare = line.removesuffix("\r")
                wrapped = wrap_free(bare, quote) if is_code else [bare]
                lines.append(self.source.line_end.join(wrapped) + line[len(bare) :])
                quote = end_of_code(bare, quote)[1] if is_code else quote
            text = "\n".join(lines)
        self.chunks.append(text)
        self.open_line, self.open_line_changed = "", False


def _moved(line: str, shift: int) -> str:
    """Adds to a line's indentation, or takes from it."""
    depth = len(line) - len(line.lstrip(" \t"))
    return line[:depth] + " " * shift + line[depth:] if shift >= 0 else line[min(depth, -shift) :]
