"""Collects what passes have to tell the user."""

from __future__ import annotations

from dataclasses import dataclass, field

from xdsl.dialects.builtin import ModuleOp

from loopwright.dialects import prog
from loopwright.support import stories
from loopwright.support.diagnostics import Position, render


@dataclass(frozen=True)
class Remark:
    severity: str
    position: Position | None
    text: str
    story: stories.Story | None = field(default=None, compare=False)

    def __str__(self) -> str:
        return render(self.position, self.severity, self.text)


def take_remarks(module: ModuleOp) -> list[Remark]:
    remarks = []
    for op in list(module.body.block.ops):
        if isinstance(op, prog.RemarkOp):
            story = None if op.story is None else stories.decode(op.story.data)
            remarks.append(Remark(op.severity.data, prog.position_of(op), prog.plain_text(op.text.data), story))
            prog.erase(op)
    return remarks
