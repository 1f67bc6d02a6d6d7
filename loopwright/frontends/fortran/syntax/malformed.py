"""A mistake at an offset, which `parser` turns into a refusal with a position."""

from __future__ import annotations

from loopwright.frontends.fortran.syntax.nodes import ParsedFile
from loopwright.support.diagnostics import NotCovered, Note, Refusal


class Malformed(Exception):
    def __init__(self, offset: int, text: str, code: str = "syntax", note: tuple[int, str] | None = None) -> None:
        super().__init__(offset, text)
        self.offset = offset
        self.text = text
        self.code = code
        self.note = note

    def refusal(self, parsed: ParsedFile) -> Refusal:
        if self.code == "not-covered":
            return NotCovered(parsed.position(self.offset), self.text)
        notes = [Note(parsed.position(self.note[0]), self.note[1])] if self.note else []
        return Refusal(self.code, parsed.position(self.offset), self.text, notes)
