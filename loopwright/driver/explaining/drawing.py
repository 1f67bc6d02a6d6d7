"""Draws a nest's iterations, dependences and tiles as SVG."""

from __future__ import annotations

from itertools import groupby
from math import atan2, cos, hypot, sin
from xml.etree.ElementTree import Element, SubElement

from loopwright.support.stories import Picture, Plot, Point

_SIDE = 264
_MARGIN = 44
_DOT = 6
_BARB = 6


def add(parent: Element, tag: str, text: str = "", style: str = "", **attributes: object) -> Element:
    """`style` is a class of `page.css`."""
    element = SubElement(parent, tag, {key: str(value) for key, value in attributes.items()})
    element.text = text
    if style:
        element.set("class", style)
    return element


def figure(picture: Picture) -> Element:
    holder = Element("div", {"class": "figures"})
    for index, plot in enumerate(picture.plots):
        element = add(holder, "figure")
        rows, cell = len(plot.groups), _SIDE / len(plot.groups[0])
        canvas = add(element, "svg", role="img", width=_SIDE + _MARGIN, height=rows * cell + _MARGIN)
        (_cells if index else _dots)(add(canvas, "g", transform=f"translate({_MARGIN} 0)"), plot, cell)
        _axes(canvas, picture, plot, cell)
        parts = ["The first iterations." if not index else "From further away."]
        if not index:
            parts.append("An arrow leads to one that must wait." if plot.arrows else "None of them waits for another.")
        parts += [f"Each {plot.grouping} has a colour."] * bool(plot.grouping)
        parts += [f"With {picture.sizes}."] * (bool(picture.sizes) and not index)
        add(element, "figcaption", " ".join(parts))
    return holder


def _centre(plot: Plot, point: Point, cell: float) -> tuple[float, float]:
    """Rows go upwards."""
    return (point[1] + 0.5) * cell, (len(plot.groups) - point[0] - 0.5) * cell


def _dots(canvas: Element, plot: Plot, cell: float) -> None:
    sources = [start for start, _ in plot.arrows]
    middle = min(sources, key=lambda at: hypot(at[0] - len(plot.groups) // 2 + 1, at[1] - 3), default=None)
    for start, end in sorted(plot.arrows, key=lambda arrow: arrow[0] == middle):
        path = _arrow(_centre(plot, start, cell), _centre(plot, end, cell))
        add(canvas, "path", style="arrow chosen" if start == middle else "arrow", d=path)
    for row, groups in enumerate(plot.groups):
        for column, group in enumerate(groups):
            if group is not None:
                x, y = _centre(plot, (row, column), cell)
                add(canvas, "circle", style=f"group{group}", cx=x, cy=y, r=_DOT)


def _arrow(start: tuple[float, float], end: tuple[float, float]) -> str:
    angle = atan2(end[1] - start[1], end[0] - start[0])

    def back(distance: float, turn: float = 0) -> str:
        tip = end[0] - (_DOT + 2) * cos(angle), end[1] - (_DOT + 2) * sin(angle)
        return f"{tip[0] - distance * cos(angle + turn):.1f} {tip[1] - distance * sin(angle + turn):.1f}"

    return f"M{start[0]:.1f} {start[1]:.1f}L{back(0)}M{back(_BARB, 0.45)}L{back(0)}L{back(_BARB, -0.45)}"


def _cells(canvas: Element, plot: Plot, cell: float) -> None:
    for row, groups in enumerate(plot.groups):
        column = 0
        for group, run in groupby(groups):
            count, top = len(list(run)), (len(plot.groups) - row - 1) * cell
            if group is not None:
                add(canvas, "rect", style=f"group{group}", x=column * cell, y=top, width=count * cell, height=cell)
            column += count


def _axes(canvas: Element, picture: Picture, plot: Plot, cell: float) -> None:
    rows, columns = len(plot.groups), len(plot.groups[0])
    bottom = rows * cell
    for column in (0, columns - 1):
        value = plot.origin[1] + column * plot.strides[1]
        x = _MARGIN + min((column + 0.5) * cell, _SIDE - 14)
        add(canvas, "text", str(value), "below", x=x, y=bottom + 14)
    add(canvas, "text", picture.axes[1], "below name", x=_MARGIN + _SIDE / 2, y=bottom + 20)
    if picture.axes[0]:
        for row in (0, rows - 1):
            y = max(_centre(plot, (row, 0), cell)[1] + 4, 10)
            add(canvas, "text", str(plot.origin[0] + row * plot.strides[0]), "beside", x=_MARGIN - 4, y=y)
        add(canvas, "text", picture.axes[0][:6], "beside name", x=_MARGIN - 4, y=bottom / 2)
