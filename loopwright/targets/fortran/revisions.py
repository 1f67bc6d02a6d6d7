"""Writes a file with some of its statements replaced, and the rest as it is."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from loopwright.dialects import prog
from loopwright.support.source import Revision
from loopwright.targets.fortran.source_text import FIXED_MARGIN, SourceText
from loopwright.targets.fortran.wrapping import wrap_fixed, wrap_free

_LABELLED = re.compile(r"(?:(\d+) )?( *)(.*)", re.DOTALL)
_CLOSING = re.compile(r"[\d\s]*(?:end|contains)\b(?!\s*[=(%])", re.IGNORECASE)


def revised(source: SourceText, revisions: Iterable[Revision]) -> bytes:
    """Insertions at one offset keep their order, and come before a statement that begins there."""
    text, position = [source.text[: source.first]], source.first
    for revision in sorted(revisions, key=lambda each: (each.start, each.end)):
        start = max(revision.start, position)
        kept = _resumed(source, position, start)
        if kept and not kept.endswith("\n"):
            kept = kept.rstrip(" \t;") + source.line_end
        text += [kept, *(line + source.line_end for line in _lines(source, revision))]
        position = max(start, revision.end)
    return "".join([*text, _resumed(source, position, len(source.text))]).encode("latin-1")


def _resumed(source: SourceText, start: int, end: int) -> str:
    """What followed a `;` begins a line of its own."""
    text = source.text[start:end]
    return source.indentation_at(start) + text.lstrip(" \t;") if text and start != source.line_start(start) else text


def _lines(source: SourceText, revision: Revision) -> Iterator[str]:
    indentation = source.indentation_at(revision.start) or " " * FIXED_MARGIN * source.fixed_form
    if (
        revision.start == revision.end
        and revision.start > source.first
        and _CLOSING.match(source.code_line_at(revision.start))
    ):
        indentation += "  "
    for comment in source.comments(prog.Span(revision.start, revision.end)):
        yield comment if source.fixed_form else indentation + comment
    for line in revision.lines:
        found = _LABELLED.fullmatch(line)
        assert found is not None
        label, depth, statement = found[1] or "", indentation + found[2], found[3]
        if not statement or statement.startswith("!"):
            yield depth * (bool(statement) and not source.fixed_form) + statement
        elif source.fixed_form:
            yield from wrap_fixed(label, depth, statement, source.width)
        else:
            yield from wrap_free((f"{label} " * bool(label)).ljust(len(depth)) + statement)
