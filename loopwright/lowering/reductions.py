"""Partial results of a reduction: where each starts, and how they meet."""

from __future__ import annotations

from xdsl.dialects.builtin import IntegerType, i1
from xdsl.ir import SSAValue

from loopwright.dialects import prog

_NEUTRAL = {prog.Sharing.ADD: -0.0, prog.Sharing.XOR: 0, prog.Sharing.MUL: 1}


def reductions_of(loop: prog.LoopOp) -> dict[SSAValue, prog.Sharing]:
    return {key: way for key, way in loop.sharings.items() if way not in (prog.Sharing.PRIVATE, prog.Sharing.LAST)}


def starting_value(builder: prog.Builder, variable: SSAValue, sharing: prog.Sharing) -> SSAValue:
    """The neutral element; or the variable's value, where meeting it again changes nothing."""
    kind = prog.content_of(variable)
    return builder.constant(_NEUTRAL[sharing], kind) if sharing in _NEUTRAL else builder.load(variable)


def accumulate(builder: prog.Builder, variable: SSAValue, sharing: prog.Sharing, part: SSAValue) -> None:
    kind = prog.content_of(variable)
    computed = i1 if isinstance(kind, prog.LogicalType) else kind
    total = builder.apply(sharing, builder.convert(builder.load(variable), computed), builder.convert(part, computed))
    if isinstance(total.owner, prog.ApplyOp) and isinstance(kind, IntegerType):
        # Partial sums may overflow where the sum in order does not.
        total.owner.add_flags("wraps")
    builder.store(builder.convert(total, kind), variable)
