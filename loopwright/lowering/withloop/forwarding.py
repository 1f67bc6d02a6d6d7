"""Puts a scalar's definition where its one use is."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from loopwright.dialects import prog, withloop
from loopwright.lowering.withloop.facts import (
    is_failure,
    mentioned_in,
    statement_of,
    written_in,
)

_FARTHEST = 24


@dataclass(frozen=True)
class ForwardScalarsPass(ModulePass):
    """Joins `t = e` with a statement soon after it, if only that reads `t`. The scheduler then sees the sums."""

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
    if isinstance(store.value.owner, prog.CallOp):
        return False
    user, following, inputs = statement_of(load), statement_of(store).next_op, mentioned_in(statement_of(store))
    for _ in range(_FARTHEST):
        if following is None or following is user or not _can_pass(following, inputs):
            break
        following = following.next_op
    return following is user and isinstance(user, prog.StatementOp) and _is_plain(user)


def _is_plain(statement: prog.StatementOp) -> bool:
    last = statement.body.block.last_op
    return isinstance(last, prog.StoreOp | withloop.PutOp) and not isinstance(last.value.owner, prog.CallOp)


def _can_pass(op: Operation, inputs: Mapping[SSAValue, None]) -> bool:
    if isinstance(op, prog.VariableOp) or is_failure(op):
        return True
    is_store = isinstance(op, prog.StatementOp) and _is_plain(op) and isinstance(op.body.block.last_op, prog.StoreOp)
    return is_store and written_in(op).isdisjoint(inputs)
