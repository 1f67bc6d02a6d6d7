"""Puts a scalar's definition where its one use is."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from loopwright.dialects import prog, withloop
from loopwright.lowering.withloop.facts import (
    is_failure,
    statement_of,
)


@dataclass(frozen=True)
class ForwardScalarsPass(ModulePass):
    """Joins `t = e` with the next statement if only that reads `t`, which shows the scheduler sums and products."""

    name = "withloop-forward-scalars"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for variable in reversed([each for each in prog.statements_in(op) if isinstance(each, prog.VariableOp)]):
            users = sorted((use.operation for use in variable.place.uses), key=lambda each: each.name)
            match users:
                case [prog.LoadOp() as load, prog.StoreOp() as store] if variable.storage.data == prog.Storage.LOCAL:
                    if _can_forward(store, load):
                        prog.replace_op(load, prog.Builder.before(load).copy(store.value))
                        prog.erase(statement_of(store))
                        prog.erase(variable)


def _can_forward(store: prog.StoreOp, load: prog.LoadOp) -> bool:
    following = statement_of(store).next_op
    while isinstance(following, prog.VariableOp) or (
        following and is_failure(following) and not following.is_ancestor(load)
    ):
        following = following.next_op
    if following is not statement_of(load) or not isinstance(following, prog.StatementOp):
        return False
    is_plain = isinstance(following.body.block.last_op, prog.StoreOp | withloop.PutOp)
    return is_plain and not isinstance(store.value.owner, prog.CallOp)
