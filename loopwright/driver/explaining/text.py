"""An explanation for the terminal."""

from __future__ import annotations

from collections.abc import Iterator

from loopwright.driver.explaining.entries import Entry, Explanation


def messages(explanation: Explanation, is_brief: bool) -> Iterator[str]:
    for entry in explanation.entries:
        is_told = entry.story is not None and not is_brief
        lines = [f"{entry.position}: decision: {entry.headline if is_told else entry.text}"]
        lines += _steps(explanation, entry) if is_told else []
        yield "\n".join([*lines, *(f"  {each}" for each in entry.findings)]) + "\n" * is_told


def _steps(explanation: Explanation, entry: Entry) -> Iterator[str]:
    steps = entry.story.steps if entry.story else []
    for directives, rows in steps:
        yield from (f"  {'  and' if index else 'after'} {each}" for index, each in enumerate(directives))
        yield from ["  as written"] * (not directives and len(steps) > 1)
        for depth, text, _, marks in explanation.lines(rows):
            yield f"      {'  ' * depth}{text}" + f"  [{', '.join(marks)}]" * bool(marks)
