"""The source text behind ops: their words, and the directives and preprocessor lines among them."""

from __future__ import annotations

import re
from collections.abc import Iterable

from xdsl.ir import Operation

from loopwright.dialects import prog
from loopwright.support.diagnostics import Note, Refusal

_LOOP_WORDS = r"(?:(?:target|teams|parallel|kernels|serial)\s*)*(?:do|loop|simd|distribute|taskloop)\b"


def words_in(text: str) -> set[str]:
    """The names outside strings and comments."""
    return set(re.findall(r"\b[a-z]\w*", re.sub(r"'[^'\n]*'|\"[^\"\n]*\"|!.*", " ", text)))


class Texts:
    """The text that ops stand for."""

    def __init__(self, op: Operation) -> None:
        sources = prog.sources_of(op)
        self.content = sources[0].content.data if sources else b""

    def of(self, op: Operation) -> str:
        return self.as_written(op).lower()

    def as_written(self, op: Operation) -> str:
        if isinstance(op, prog.TextOp | prog.DirectiveOp) and op.text is not None:
            return prog.plain_text(op.text.data)
        span = prog.span_of(op)
        return self.content[span.start : span.end].decode(errors="replace") if span else ""

    def words(self, op: Operation) -> set[str]:
        return words_in(self.of(op))

    def directive(self, op: Operation | None) -> tuple[str, str] | None:
        """The language and the rest of an OpenACC or OpenMP line."""
        is_line = isinstance(op, prog.DirectiveOp) or (isinstance(op, prog.TextOp) and op.kind.data == "directive")
        found = re.match(r"\s*[!c*]\$(acc|omp)\s*(.*)", self.of(op), re.DOTALL) if op and is_line else None
        return (found[1], found[2]) if found else None

    def loop_directive(self, op: Operation) -> bool:
        line = self.directive(op)
        return line is not None and re.match(_LOOP_WORDS, line[1]) is not None

    def ends_loop_directive(self, op: Operation | None) -> bool:
        line = self.directive(op)
        return line is not None and re.match(rf"end\s*{_LOOP_WORDS}", line[1]) is not None

    def conditional(self, op: Operation) -> str | None:
        """`if`, `el` or `endif`, for such a preprocessor line."""
        is_line = isinstance(op, prog.TextOp) and op.kind.data == "preprocessor"
        found = re.match(r"\s*#\s*(if|el|endif)", self.of(op)) if is_line else None
        return found[1] if found else None

    def unbalanced(self, ops: Iterable[Operation]) -> Operation | None:
        """A line of a preprocessor conditional that is only partly among the ops."""
        opened: list[Operation] = []
        for op in ops:
            keyword = self.conditional(op)
            if keyword == "if":
                opened.append(op)
            elif keyword and not opened:
                return op
            elif keyword == "endif":
                opened.pop()
        return opened[0] if opened else None

    def require_balanced(self, ops: Iterable[Operation], request: Operation) -> None:
        if line := self.unbalanced(ops):
            text = "the directive would move only a part of a preprocessor conditional"
            note = Note(prog.position_of(line), "this line belongs to it")
            raise Refusal("split-conditional", prog.position_of(request), text, [note])
