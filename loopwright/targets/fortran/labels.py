"""Statement labels that jumps go to. A copy of one gets a number of its own, and so do the jumps that were copied."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import count

from xdsl.ir import Operation

from loopwright.dialects import prog
from loopwright.targets.fortran.phrases import unprintable
from loopwright.targets.fortran.source_text import SourceText

_FIRST_NEW_LABEL = 9000


class Labels:
    def __init__(self, statements: Sequence[Operation], source: SourceText) -> None:
        self.source = source
        self.renumbered: dict[Operation, str] = {}
        seen, copies = set(), []
        for op in (each for each in statements if isinstance(each, prog.LabelOp)):
            copies += [op] if op.label.data in seen or not op.label.data.isdigit() else []
            seen.add(op.label.data)
        if copies:
            used = {number.lstrip("0") for number in re.findall(r"\d+", source.text.replace(" ", "") + source.text)}
            free = (str(number) for number in count(_FIRST_NEW_LABEL) if str(number) not in used)
            self.renumbered = dict(zip(copies, free, strict=False))
            self._check_opaque_jumps(statements, {op.label.data for op in copies})

    def _check_opaque_jumps(self, statements: Sequence[Operation], copied: set[str]) -> None:
        for op in statements:
            if isinstance(op, prog.StatementOp) and op.has("opaque") and (span := prog.span_of(op)):
                jumps = any(isinstance(each, prog.EffectOp) and each.kind.data == "jump" for each in op.body.ops)
                if jumps and not copied.isdisjoint(re.findall(r"\d+", self.source.code(span))):
                    raise unprintable(op, "a second copy of this jump")

    def number(self, label: prog.LabelOp) -> str:
        return self.renumbered.get(label, label.label.data)

    def destination(self, jump: prog.JumpOp) -> str:
        """Where a block has several copies of the label, a jump belongs to the next one if it went forward."""
        assert jump.target is not None
        holder: Operation | None = jump
        while self.renumbered and holder is not None and holder.parent is not None:
            found = [op for op in holder.parent.ops if isinstance(op, prog.LabelOp) and op.label == jump.target]
            later = [op for op in found if holder.is_before_in_block(op)]
            if len(found) > 1 and not self._went_forward(jump, found[0]):
                return self.number(found[len(found) - len(later) - 1])
            if found:
                return self.number((later or found)[0])
            holder = holder.parent_op()
        return jump.target.data

    def _went_forward(self, jump: Operation, label: Operation) -> bool:
        positions = [prog.position_of(each) for each in (jump, label)]
        first, second = ((each.line, each.column) if each else (0, 0) for each in positions)
        return first < second

    def is_carried(self, label: prog.LabelOp) -> bool:
        """Whether the text that comes next begins with the label."""
        following = label.next_op
        while following is not None and not _first_text(following):
            following = following.next_op if isinstance(following, prog.Declaration | prog.LabelOp) else None
        around = label.parent_op()
        closing = prog.closing_spans(around)[-1:] if around is not None and _ends_block(label) else []
        texts = _first_text(following) if following is not None else closing
        return label not in self.renumbered and [self.source.label_and_start(each)[0] for each in texts] == [
            label.label.data
        ]


def _ends_block(label: Operation) -> bool:
    following = label.next_op
    return following is None or isinstance(following, prog.ProcedureOp | prog.TextOp)


def _first_text(op: Operation) -> list[prog.Span]:
    if isinstance(op, prog.Declaration | prog.TextOp | prog.ProcedureOp):
        return []
    if place := prog.place_in_text(op) or prog.sealed_span(op):
        return [place]
    inner = op.parts[0].block.ops if isinstance(op, prog.ConstructOp) and op.parts else ()
    return next(filter(None, map(_first_text, inner)), [])
