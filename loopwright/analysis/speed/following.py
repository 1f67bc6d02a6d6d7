"""Subscripts that step with a counter except at the ends of an array, as periodic and clamped ones do."""

from __future__ import annotations

from xdsl.dialects.builtin import IntegerType
from xdsl.ir import SSAValue

from loopwright.analysis.linear import linear_form
from loopwright.dialects import prog

_DEEPEST = 6
_KEEP_THE_STEP = ("rem", "mod", "min", "max", "select", "convert", "abs")


def mostly_follows(value: SSAValue, loop: prog.LoopOp, depth: int = _DEEPEST) -> bool:
    """A guess that a value such as `mod(i, n) + 1` or `max(i - 1, 1)` nearly always grows by one with the counter."""
    if depth == 0 or not isinstance(value.type, IntegerType):
        return False
    for term, factor in linear_form(value).terms.items():
        op, sources = term.value.owner, list[SSAValue]()
        if isinstance(op, prog.ApplyOp) and op.function.data in _KEEP_THE_STEP:
            sources = list(op.operands)
        elif isinstance(op, prog.ConditionalOp):
            sources = [*prog.yielded(op, 0), *prog.yielded(op, 1)]
        elif term.variable is not None:
            stores = (use.operation for use in term.variable.uses)
            sources = [each.value for each in stores if isinstance(each, prog.StoreOp) and loop.is_ancestor(each)]
        if factor == 1 and (
            term.variable is loop.counter or any(mostly_follows(each, loop, depth - 1) for each in sources)
        ):
            return True
    return False
