"""An explanation as one page of HTML, which has no script and loads nothing."""

from __future__ import annotations

from collections.abc import Sequence
from importlib.resources import files
from itertools import groupby, pairwise
from xml.etree.ElementTree import Element, tostring

from loopwright.driver.explaining.drawing import add, figure
from loopwright.driver.explaining.entries import Entry, Explanation
from loopwright.support.source import SourceFile
from loopwright.support.stories import Row

_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_CONTEXT = 3
_LONGEST_STRETCH = 60
"""Lines. Of a longer stretch of source beside one nest, or before the first, the rest is folded."""


def page(explanation: Explanation) -> bytes:
    """It is built as a tree, so all text is escaped when that is written."""
    html = Element("html", lang="en")
    head, body = add(html, "head"), add(html, "body")
    add(head, "meta", charset="utf-8")
    add(head, "meta", name="viewport", content="width=device-width")
    add(head, "meta", content=_POLICY).set("http-equiv", "Content-Security-Policy")
    add(head, "title", f"{explanation.paths[0]} - loopwright explain")
    add(head, "style", (files(__package__) / "page.css").read_text(encoding="utf-8"))
    add(body, "h1", "What happened to each loop nest")
    _contents(add(body, "nav"), explanation.entries)
    for path in explanation.paths:
        add(body, "h2", path)
        _file(body, explanation, path)
    return f"<!DOCTYPE html>\n{tostring(html, encoding='unicode', method='html')}\n".encode(errors="replace")


def _anchor(entries: Sequence[Entry], entry: Entry) -> str:
    return f"nest-{next(index for index, each in enumerate(entries) if each is entry)}"


def _contents(parent: Element, entries: Sequence[Entry]) -> None:
    table = add(parent, "table")
    for entry in entries:
        row = add(table, "tr")
        add(add(row, "td"), "a", f"{entry.position.path}:{entry.position.line}", href=f"#{_anchor(entries, entry)}")
        add(row, "td", "; ".join([entry.headline, *entry.findings]))
    if not entries:
        add(parent, "p", "No loop was looked at.")


def _file(parent: Element, explanation: Explanation, path: str) -> None:
    """Each nest starts a row, whose source goes on until the next."""
    file, own = explanation.file(path), (each for each in explanation.entries if each.position.path == path)
    groups = {line: list(group) for line, group in groupby(own, lambda each: each.position.line)}
    starts = sorted({1, *(line for line, group in groups.items() if any(each.story for each in group))})
    for first, end in pairwise([*starts, max([len(file.line_starts) - file.content.endswith(b"\n"), *groups]) + 1]):
        row = add(parent, "section")
        source, results = add(row, "div", style="source"), add(row, "div", style="results")
        marked = [line for line in groups if first <= line < end]
        seen = max(
            [first + _LONGEST_STRETCH if marked else first + 2 * _CONTEXT, *(line + _CONTEXT for line in marked)]
        )
        cut = end if end - seen <= 2 * _CONTEXT else seen
        _source(source, file, range(first, cut), marked)
        if cut < end:
            add(folded := add(source, "details"), "summary", f"lines {cut} to {end - 1}")
            _source(folded, file, range(cut, end), marked)
        for entry in (each for line in marked for each in groups[line]):
            _entry(add(results, "article", id=_anchor(explanation.entries, entry)), explanation, entry)


def _source(parent: Element, file: SourceFile, lines: range, marked: Sequence[int]) -> None:
    listing = add(parent, "pre")
    for number in lines:
        line = add(
            listing, "span", file.at(number, 1).excerpt or "", style="line marked" if number in marked else "line"
        )
        line.set("data-line", str(number))


def _entry(parent: Element, explanation: Explanation, entry: Entry) -> None:
    add(parent, "h3", f"Line {entry.position.line}: {entry.headline}")
    if entry.findings:
        findings = add(parent, "ul")
        for each in entry.findings:
            add(findings, "li", each)
    if entry.story is None:
        return
    steps = entry.story.steps
    _loops(parent, explanation, steps[-1].rows)
    if steps[1:]:
        add(history := add(parent, "details"), "summary", "The loops after each step")
        for directives, rows in steps:
            add(history, "h4", "\n".join(directives) or "as written")
            _loops(history, explanation, rows)
    if entry.story.picture is not None:
        parent.append(figure(entry.story.picture))


def _loops(parent: Element, explanation: Explanation, rows: Sequence[Row]) -> None:
    listing = add(parent, "pre", style="loops")
    for depth, text, is_loop, marks in explanation.lines(rows):
        line = add(listing, "span", "  " * depth + text, style="loop" if is_loop else "statement")
        for mark in marks:
            add(line, "mark", mark, style=mark.split()[0])
