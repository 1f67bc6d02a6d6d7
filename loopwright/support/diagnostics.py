"""Messages addressed to the author of the source program."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

_WIDEST_EXCERPT = 200


@dataclass(frozen=True)
class Position:
    """A place in a file. Lines and columns count from 1; `excerpt` is the text of the line."""

    path: str
    line: int
    column: int
    excerpt: str | None = None

    def __str__(self) -> str:
        return f"{self.path}:{self.line}:{self.column}"


@dataclass(frozen=True)
class Note:
    position: Position | None
    text: str

    def __str__(self) -> str:
        return render(self.position, "note", self.text)


class Refusal(Exception):
    """A request that cannot be honoured: where it is, what blocks it, and what to do."""

    def __init__(
        self,
        code: str,
        position: Position | None,
        text: str,
        notes: Sequence[Note] = (),
        help: str | None = None,
        details: str = "",
    ) -> None:
        super().__init__(code, position, text, notes, help, details)
        self.code = code
        self.position = position
        self.text = text
        self.notes = tuple(notes)
        self.help = help
        self.details = details
        """What another tool printed."""

    def __str__(self) -> str:
        lines = [render(self.position, "error", f"{self.text} [{self.code}]"), *map(str, self.notes)]
        return "\n".join(filter(None, [self.details, *lines, self.help and f"help: {self.help}"]))


class NotCovered(Refusal):
    """A valid construct that native code does not cover; the system's compiler may."""

    def __init__(self, position: Position | None, construct: str) -> None:
        super().__init__(
            "not-covered", position, f"native code does not cover {construct}", help="build with `--route source`"
        )
        self.args = (position, construct)
        self.construct = construct


def render(position: Position | None, severity: str, text: str) -> str:
    """Gives `FILE:LINE:COLUMN: severity: text`, then the source line and a caret."""
    headline = f"{position or 'loopwright'}: {severity}: {text}"
    if position is None or position.excerpt is None:
        return headline
    start = max(0, position.column - _WIDEST_EXCERPT // 2) if len(position.excerpt) > _WIDEST_EXCERPT else 0
    excerpt = position.excerpt[start : start + _WIDEST_EXCERPT]
    shown = "".join(each if each.isprintable() or each == "\t" else "?" for each in excerpt)
    margin = "".join(each if each == "\t" else " " for each in shown[: position.column - 1 - start])
    return f"{headline}\n{shown}\n{margin}^"
