"""What happened to one loop nest, as plain data that `explain` can print or draw."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import NamedTuple

Point = tuple[int, int]


class Row(NamedTuple):
    """One line of an outline of loops: a loop's header, or the place of a statement."""

    depth: int
    header: str = ""
    marks: Sequence[str] = ()
    """How the loop runs, such as `threads`."""
    path: str = ""
    line: int = 0


class Step(NamedTuple):
    directives: Sequence[str]
    """None for the loops as they are written."""
    rows: Sequence[Row]


class Plot(NamedTuple):
    """A square of iterations, of which every `strides`-th is looked at."""

    origin: Point
    strides: Point
    groups: Sequence[Sequence[int | None]]
    """By row and column: a colour, which neighbouring tiles do not share; None where there is no iteration."""
    arrows: Sequence[tuple[Point, Point]] = ()
    """From a row and column to those of the next iteration that depends on it."""
    grouping: str = ""
    """What the colours show, if anything."""


class Picture(NamedTuple):
    axes: tuple[str, str]
    """The counters along the rows and the columns. The first is empty for a lone loop."""
    sizes: str
    """The values that were taken for what only the run tells."""
    plots: Sequence[Plot]


class Story(NamedTuple):
    steps: Sequence[Step]
    findings: Sequence[str] = ()
    """What runs in vectors and on threads, and why not."""
    picture: Picture | None = None
    procedure: str = ""
    """The one that the nest is in, which after inlining need not be where it was written."""
    is_for_large_sizes: bool = False


def encode(story: Story) -> str:
    return json.dumps(story, separators=(",", ":"))


def decode(text: str) -> Story:
    steps, findings, picture, *rest = json.loads(text)
    return Story(
        [Step(directives, [Row(*row) for row in rows]) for directives, rows in steps],
        findings,
        picture and Picture(picture[0], picture[1], [Plot(*plot) for plot in picture[2]]),
        *rest,
    )
