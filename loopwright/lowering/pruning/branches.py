"""Branches whose tests are constants, such as those on a `debug` parameter."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, i1
from xdsl.ir import Operation, Region, SSAValue
from xdsl.passes import ModulePass

from loopwright.analysis.effects import effects_of
from loopwright.analysis.truth import truth_of_function
from loopwright.dialects import prog

_NAMED_FROM_OUTSIDE = (prog.LabelOp, prog.GlobalOp, prog.RecordOp, prog.ProcedureOp)


@dataclass(frozen=True)
class DropSettledBranchesPass(ModulePass):
    """Replaces an `if` whose test is known, and has no effect, by the branch that it takes.

    if (false and x > 0) { A } else { B }  ->  block { B }
    """

    name = "drop-settled-branches"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        drop_settled_branches(op)


def drop_settled_branches(root: Operation) -> None:
    for branch in reversed([op for op in prog.statements_in(root) if isinstance(op, prog.IfOp)]):
        evaluated: list[Operation] = []
        truth = _truth_of(branch.test, {}, evaluated)
        if truth is None or not effects_of(evaluated).is_pure:
            continue
        taken, other = (branch.then, branch.otherwise) if truth else (branch.otherwise, branch.then)
        if any(isinstance(op, _NAMED_FROM_OUTSIDE) for op in prog.walk(other)):
            continue
        if statements := list(taken.block.ops):
            builder = prog.Builder.before(branch)
            with builder.scope(branch.label.data if branch.label else None):
                for op in statements:
                    builder.move(op)
        prog.erase(branch)


def _truth_of(test: Region, known: dict[SSAValue, bool | None], evaluated: list[Operation]) -> bool | None:
    """Of what a region yields. Lists the ops that may run in it."""
    *ops, end = test.block.ops
    for op in ops:
        if isinstance(op, prog.ConditionalOp) and (way := known.get(op.condition)) is not None:
            known[op.result] = _truth_of(op.then if way else op.otherwise, known, evaluated)
            continue
        evaluated.append(op)
        if isinstance(op, prog.ConstantOp) and op.result.type == i1:
            known[op.result] = bool(op.number)
        elif isinstance(op, prog.ApplyOp) and op.result.type == i1:
            known[op.result] = truth_of_function(op.function.data, [known.get(each) for each in op.operands])
    return known.get(end.operands[0])
