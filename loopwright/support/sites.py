"""The names by which a profiled program reports its nests. They hold no blank, quote or backslash."""

from __future__ import annotations

from urllib.parse import quote, unquote

from loopwright.support.diagnostics import Position


def site_name(position: Position) -> str:
    return f"{quote(position.path, errors='surrogateescape')}:{position.line}:{position.column}"


def site_position(name: str) -> Position:
    path, line, column = name.split(":")
    return Position(unquote(path, errors="surrogateescape"), int(line), int(column))
