"""The OpenMP and OpenACC lines that are among the statements already."""

from __future__ import annotations

import re

from xdsl.ir import Operation

from loopwright.dialects import prog

_SENTINEL = r"\s*[!c*]\$(?:omp|acc)\s+"
_ON_LOOP = re.compile(rf"{_SENTINEL}(?!end)[a-z\s]*?(?:do|loop|simd|distribute)\b", re.IGNORECASE)
_REGION = re.compile(
    rf"{_SENTINEL}(end\s*)?(?:parallel|kernels|serial|target|teams|task)\b(?!\s*(?:data|update|e[nx]))", re.IGNORECASE
)


def _text_of(op: Operation) -> str:
    if not isinstance(op, prog.DirectiveOp) and not (isinstance(op, prog.TextOp) and op.kind.data == "directive"):
        return ""
    if op.text is not None:
        return op.text.data
    span = prog.span_of(op)
    return prog.sources_of(op)[0].content.data[span.start : span.end].decode("latin-1") if span else ""


def has_own_directive(loop: Operation) -> bool:
    before = loop.prev_op
    while isinstance(before, prog.Declaration) or (isinstance(before, prog.TextOp) and before.kind.data == "comment"):
        before = before.prev_op
    return before is not None and _ON_LOOP.match(_text_of(before)) is not None


def is_in_own_region(op: Operation) -> bool:
    """Whether several threads may run this op, by the directives around it."""
    while (parent := op.parent_op()) is not None and not isinstance(op, prog.ProcedureOp):
        if _follows_open_region(op) or (isinstance(parent, prog.LoopOp) and has_own_directive(parent)):
            return True
        op = parent
    return False


def _follows_open_region(op: Operation) -> bool:
    """Of a combined directive, such as `parallel do`, the region is only the loop."""
    earlier = op.prev_op
    while earlier is not None:
        text = _text_of(earlier)
        if (found := _REGION.match(text)) and not re.search(r"\b(?:do|loop|simd)\b", text.partition("(")[0], re.I):
            return not found[1]
        earlier = earlier.prev_op
    return False
