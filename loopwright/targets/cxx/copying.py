"""Copies the user's text of an expression or statement, with what has changed printed into it."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable

from xdsl.dialects.builtin import DictionaryAttr, StringAttr
from xdsl.ir import Operation, SSAValue

from loopwright.dialects import cxx, prog
from loopwright.targets.cxx.arithmetic import without_suffix
from loopwright.targets.cxx.code import Binds, Code, cast
from loopwright.targets.cxx.names import Names


class Copier:
    def __init__(self, content: bytes, procedure: prog.ProcedureOp, names: Names) -> None:
        self._content = content
        self._names = names
        casts = procedure.attributes.get("casts")
        listed = casts.data.items() if isinstance(casts, DictionaryAttr) else ()
        self._casts = {int(offset): name.data for offset, name in listed if isinstance(name, StringAttr)}

    def text(self, span: tuple[int, int]) -> str:
        return os.fsdecode(self._content[span[0] : span[1]])

    def lines_of(self, text: str, start: int) -> list[str]:
        """Text that began at this offset, without the indentation that it had there."""
        # Indenting would change a literal or a name that runs over the end of a line.
        if 'R"' in text or re.search(r"\\\r?\n", text):
            return [text]
        before = self._content[self._content.rfind(b"\n", 0, start) + 1 : start]
        margin = os.fsdecode(before[: len(before) - len(before.lstrip(b" \t"))])
        return [each.removeprefix(margin) for each in re.split(r"\r?\n", text)]

    def copied(self, op: Operation, show: Callable[[SSAValue], Code], kept: Iterable[SSAValue] = ()) -> str | None:
        """None if it has to be printed from its ops. The values in `kept` were computed earlier."""
        span, holes = prog.span_of(op), dict[prog.Span, Operation]()
        is_statement = isinstance(op, prog.StatementOp)
        if span is None or not (is_statement or self._is_current(op)):
            return None
        parts = _roots(op) if is_statement else _parts(op)
        if not self._find_holes(parts, span, holes, set(kept), set()):
            return None
        pieces, done = [], span.start
        for hole in sorted(holes, key=lambda each: (each.start, -each.end)):
            if hole.start >= done:
                pieces += [self.text((done, hole.start)), self._filling(hole, show(holes[hole].results[0]), span)]
                done = hole.end
        return "".join([*pieces, self.text((done, span.end))])

    def _find_holes(
        self,
        ops: list[Operation],
        within: prog.Span,
        holes: dict[prog.Span, Operation],
        kept: set[SSAValue],
        seen: set[Operation],
    ) -> bool:
        for op in (each for each in ops if each not in seen):
            seen.add(op)
            place = prog.place_in_text(op)
            is_inside = (
                place is not None and within.start <= place.start and place.end <= within.end and bool(op.results)
            )
            if kept.intersection(op.results):
                return False
            is_whole = "replaces" not in op.attributes and self._is_current(op)
            if not (is_whole and self._find_holes(_parts(op), within, holes, kept, seen)):
                if not is_inside or place is None:
                    seen.discard(op)
                    return False
                holes[place] = op
        return True

    def _is_current(self, op: Operation) -> bool:
        """Whether the text calls the variables of this op by the names and types that they have."""
        span = prog.span_of(op)
        for variable in (each.owner for each in op.operands if isinstance(each.owner, prog.Declaration)):
            name = self._names.of(variable.place)
            if cxx.text_of(variable, "host") is not None:
                continue
            if isinstance(op, prog.LoadOp) and span is not None:
                if span.start in self._casts or name != self.text(span):
                    return False
            elif prog.span_of(variable) is None or name != prog.plain_text(variable.spelling.data):
                return False
        return True

    def _filling(self, hole: prog.Span, code: Code, within: prog.Span) -> str:
        before, after = self._content[within.start : hole.start].rstrip(), self._content[hole.end : within.end].lstrip()
        if before.endswith(b"[") and after.startswith(b"]"):
            return without_suffix(code).at(Binds.CHOICE)
        if hole.start in self._casts and self.text(hole).isidentifier():
            code = cast(self._casts[hole.start], without_suffix(code))
        is_postfix = after.startswith((b"[", b".", b"->", b"++", b"--"))
        return code.at(Binds.PRIMARY if is_postfix or code.text[0] in "+-&*" else Binds.UNARY)


def _roots(statement: Operation) -> list[Operation]:
    return [op for op in statement.regions[0].block.ops if not op.results or op.results[0].first_use is None]


def _parts(op: Operation) -> list[Operation]:
    owners = [each.owner for each in op.operands]
    inner = [each for region in op.regions for each in region.block.ops]
    return [
        each for each in (*owners, *inner) if isinstance(each, Operation) and not isinstance(each, prog.Declaration)
    ]
