"""The OpenMP and OpenACC lines that are among a Fortran procedure's statements already."""

from __future__ import annotations

import re
from collections.abc import Iterator

from xdsl.ir import Operation

from loopwright.dialects import prog

_SENTINEL = r"\s*[!c*]\$(?:omp|acc)\s+"
_ON_LOOP = re.compile(rf"{_SENTINEL}(?!end|declare)[a-z\s]*?(?:do|loop|simd|distribute)\b")
_REGION = re.compile(
    rf"{_SENTINEL}(end\s*)?(?:parallel|kernels|serial|target|teams|task)\b(?!\s*(?:data|update|e[nx]))"
)


def directive_text(op: Operation) -> str:
    """Empty if the op is no directive."""
    if not isinstance(op, prog.DirectiveOp) and not (isinstance(op, prog.TextOp) and op.kind.data == "directive"):
        return ""
    if op.text is not None:
        return op.text.data
    span = prog.span_of(op)
    return prog.sources_of(op)[0].content.data[span.start : span.end].decode("latin-1") if span else ""


def own_directive(loop: Operation) -> str | None:
    """The line that says how a loop is to run, in lower case."""
    before = loop.prev_op
    while isinstance(before, prog.Declaration) or (isinstance(before, prog.TextOp) and before.kind.data == "comment"):
        before = before.prev_op
    text = directive_text(before).lower() if before is not None else ""
    return text if _ON_LOOP.match(text) else None


def directives_around(op: Operation) -> Iterator[str]:
    """Those under which several threads or lanes may run the op, innermost first and in lower case."""
    while (parent := op.parent_op()) is not None and not isinstance(op, prog.ProcedureOp):
        yield from _open_regions(op)
        if isinstance(parent, prog.LoopOp) and (text := own_directive(parent)):
            yield text
        op = parent


def _open_regions(op: Operation) -> Iterator[str]:
    """Of a combined directive, such as `parallel do`, the region is only the loop."""
    earlier, closed = op.prev_op, 0
    while earlier is not None:
        text = directive_text(earlier).lower()
        if (found := _REGION.match(text)) and not re.search(r"\b(?:do|loop|simd|distribute)\b", text.partition("(")[0]):
            if found[1]:
                closed += 1
            elif closed:
                closed -= 1
            else:
                yield text
        earlier = earlier.prev_op
