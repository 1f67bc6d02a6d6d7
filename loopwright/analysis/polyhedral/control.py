"""Where jumps disturb the order of a nest."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from xdsl.ir import Operation

from loopwright.dialects import prog


@dataclass
class Jumps:
    crossed: dict[Operation, Operation] = field(default_factory=dict)
    """Each op that a jump may leave before its end, with that jump."""
    disturbed: set[Operation] = field(default_factory=set)
    """Those ops, and the ones whose body has a jump that stays inside."""


def jumps_in(ops: Sequence[Operation]) -> Jumps:
    found = Jumps()
    outside = ops[0].parent_op()
    for top in ops:
        for op in (top, *prog.walk(top)):
            if isinstance(op, prog.JumpOp) or (isinstance(op, prog.EffectOp) and op.kind.data == "jump"):
                _follow(op, outside, found)
    return found


def _follow(jump: Operation, outside: Operation | None, found: Jumps) -> None:
    kind, target = (jump.kind.data, jump.target) if isinstance(jump, prog.JumpOp) else ("", None)
    found.crossed[jump] = jump
    inner, op = jump, jump.parent_op()
    while op is not None and op is not outside:
        found.disturbed.add(op)
        if kind == prog.Jump.GOTO:
            assert inner.parent is not None
            if any(isinstance(each, prog.LabelOp) and each.label == target for each in inner.parent.ops):
                return
        elif target is not None and op.properties.get("label") == target:
            if kind == prog.Jump.EXIT and isinstance(op, prog.LoopOp):
                found.crossed[op] = jump
            return
        found.crossed[op] = jump
        inner, op = op, op.parent_op()
