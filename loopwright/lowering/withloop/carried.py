"""Gives a scalar that loops and branches hand on one variable."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from loopwright.dialects import prog
from loopwright.lowering.withloop.facts import is_local, mentioned_in, top_statement, users_of, writers_of, written_in


@dataclass(frozen=True)
class CoalesceScalarsPass(ModulePass):
    """Lets an inner loop or a branch update the outer loop's own variable, which shows the scheduler a reduction.

    t = total; for j { t = t + a[j] }; total = t  ->  for j { total = total + a[j] }

    A variable may then change in the middle of a loop's body, which the passes before this one do not expect.
    """

    name = "withloop-coalesce-scalars"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for statement in list(prog.statements_in(op)):
            if statement.parent is not None and (pair := _copy_in(statement)) and _can_merge(statement, *pair):
                outer, inner = pair
                writers = writers_of(inner)
                inner.replace_all_uses_with(outer)
                for each in [statement, *filter(None, (writer.parent_op() for writer in writers))]:
                    if _copy_in(each) == (outer, outer):
                        prog.erase(each)


def _copy_in(statement: Operation) -> tuple[SSAValue, SSAValue] | None:
    """The target and the source."""
    last = statement.body.block.last_op if isinstance(statement, prog.StatementOp) else None
    if isinstance(last, prog.StoreOp) and isinstance(load := last.value.owner, prog.LoadOp):
        return last.place, load.place
    return None


def _can_merge(copy: Operation, outer: SSAValue, inner: SSAValue) -> bool:
    block, declaration = copy.parent, inner.owner
    assert block is not None and isinstance(declaration, Operation) and isinstance(outer.owner, Operation)
    if not is_local(inner) or declaration.parent is not block or block.is_ancestor(outer.owner):
        return False
    if not all(isinstance(op, prog.LoadOp | prog.StoreOp) for op in users_of(inner)):
        return False
    between, op = list[Operation](), declaration.next_op
    while op is not copy and op is not None:
        between.append(op)
        op = op.next_op
    is_last = {top_statement(each, block) for each in users_of(inner)} <= {*between, copy}
    return is_last and _differ_after(between, outer, inner, differ=False) is not None


def _differ_after(statements: Iterable[Operation], outer: SSAValue, inner: SSAValue, differ: bool) -> bool | None:
    """Whether the inner variable may hold a value of its own by then. None if the outer one is needed meanwhile."""
    for op in statements:
        mentioned, written = mentioned_in(op), written_in(op)
        if outer in written or (differ and outer in mentioned):
            return None
        if isinstance(op, prog.IfOp) and inner in written:
            ends = [_differ_after(each.block.ops, outer, inner, differ) for each in (op.then, op.otherwise)]
            if None in ends:
                return None
            differ = any(ends)
        elif inner in written and _copy_in(op) != (inner, outer):
            if outer in mentioned and not isinstance(op, prog.StatementOp):
                return None
            differ = True
    return differ
