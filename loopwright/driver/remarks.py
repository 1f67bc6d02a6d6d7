"""Collects what passes have to tell the user."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp

from loopwright.dialects import prog
from loopwright.support.diagnostics import Position, render


@dataclass(frozen=True)
class Remark:
    severity: str
    position: Position | None
    text: str

    def __str__(self) -> str:
        return render(self.position, self.severity, self.text)


def take_remarks(module: ModuleOp) -> list[Remark]:
    remarks = []
    for op in list(module.body.block.ops):
        if isinstance(op, prog.RemarkOp):
            remarks.append(Remark(op.severity.data, prog.position_of(op), prog.plain_text(op.text.data)))
            prog.erase(op)
    return remarks
