"""Turns forward jumps into exits from blocks, which lanes can take one by one.

if (c) go to 10; S; 10 continue  ->  block { if (c) exit; S }
"""

from __future__ import annotations

from xdsl.ir import Operation

from loopwright.dialects import prog


def structure_jumps(procedure: prog.ProcedureOp) -> None:
    """Takes away the labels that it can."""
    ops = [op for op in prog.walk(procedure) if prog.procedure_of(op) is procedure]
    gotos = [op for op in ops if isinstance(op, prog.JumpOp) and op.kind.data == prog.Jump.GOTO]
    for label in (op for op in ops if isinstance(op, prog.LabelOp)):
        jumps = [each for each in gotos if each.target == label.label]
        if (skipped := _skipped_by(jumps, label)) is not None:
            _enclose(skipped, jumps, label)


def _skipped_by(jumps: list[prog.JumpOp], label: prog.LabelOp) -> list[Operation] | None:
    """From the first jump up to the label, if a block can hold that."""
    assert label.parent is not None
    ops = list(label.parent.ops)
    holders = [label.parent.find_ancestor_op_in_block(each) for each in jumps]
    earlier = ops[: ops.index(label)]
    if not all(each in earlier for each in holders):
        return None
    skipped = earlier[min((earlier.index(each) for each in holders if each), default=len(earlier)) :]
    last_longer = (prog.LabelOp, prog.DeferOp, prog.ProcedureOp)
    declared = (op.place for op in skipped if isinstance(op, prog.Declaration))
    users = (label.parent.find_ancestor_op_in_block(use.operation) for each in declared for use in each.uses)
    return None if any(isinstance(op, last_longer) for op in skipped) or not set(users) <= set(skipped) else skipped


def _enclose(skipped: list[Operation], jumps: list[prog.JumpOp], label: prog.LabelOp) -> None:
    builder, name = prog.Builder.before(label), f"until.{label.label.data}"
    if skipped:
        with builder.scope(name):
            for op in skipped:
                builder.move(op)
    for jump in jumps:
        jump.set(kind=prog.Jump.EXIT, target=name)
    prog.erase(label)
