"""Turns a test that skips the rest of an iteration into a branch, which the loop core can take apart."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from loopwright.dialects import prog

_MOST_SKIPS = 8
"""In one loop. Each nests the rest of the body one level deeper."""


@dataclass(frozen=True)
class StructureSkipsPass(ModulePass):
    """Moves what follows `if (c) cycle` into the other branch.

    for i { if (i == j) cycle; S }  ->  for i { if (not i == j) S }
    """

    name = "structure-skips"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for loop in list(prog.statements_in(op)) if prog.settings_of(op).auto else ():
            if isinstance(loop, prog.LoopOp) and loop.label is not None:
                skips = [(each, jump) for each in loop.body.block.ops if (jump := _final_cycle(each, loop))]
                if 0 < len(skips) <= _MOST_SKIPS and not any(
                    isinstance(each, prog.LabelOp) for each in prog.statements_in(loop)
                ):
                    for branch, jump in reversed(skips):
                        assert isinstance(branch, prog.IfOp)
                        _structure(branch, jump)


def _final_cycle(branch: Operation, loop: prog.LoopOp) -> prog.JumpOp | None:
    if not isinstance(branch, prog.IfOp) or not branch.otherwise.block.is_empty:
        return None
    last = branch.then.block.last_op
    while isinstance(last, prog.BlockOp | prog.StatementOp) and last.properties.get("label") is None:
        last = last.body.block.last_op
    is_cycle = isinstance(last, prog.JumpOp) and last.kind.data == prog.Jump.CYCLE and last.target == loop.label
    return last if is_cycle and isinstance(last, prog.JumpOp) and "label" not in branch.properties else None


def _structure(branch: prog.IfOp, jump: prog.JumpOp) -> None:
    emptied: Operation = jump
    while emptied.prev_op is None and (parent := emptied.parent_op()) is not branch and parent is not None:
        emptied = parent
    prog.erase(emptied)
    if is_plain_skip := branch.then.block.is_empty:
        result = branch.test.block.last_op
        assert result is not None
        result.operands[0] = prog.Builder.before(result).apply("not", branch.condition)
    builder = prog.Builder.at_end(branch.then if is_plain_skip else branch.otherwise)
    while branch.next_op is not None:
        builder.move(branch.next_op)
