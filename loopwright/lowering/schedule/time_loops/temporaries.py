"""Declares the temporaries of a loop over time before it."""

from __future__ import annotations

from xdsl.dialects.builtin import AnyFloat, IntegerType
from xdsl.ir import Operation

from loopwright.analysis.effects import Effects, effects_of, expression_ops
from loopwright.dialects import prog
from loopwright.lowering.schedule.time_loops.steps import is_invariant, steps_of


def hoist_temporaries(loop: prog.LoopOp) -> None:
    """Makes one variable serve all steps, since a tile takes several steps before the next tile takes any."""
    changes = effects_of(loop)
    for op in list(steps_of(loop.body.block)):
        if not isinstance(op, prog.VariableOp) or op.storage.data != prog.Storage.LOCAL:
            continue
        if not isinstance(prog.element_of(op.content), IntegerType | AnyFloat | prog.LogicalType):
            continue
        if prog.rank_of(op.content):
            if all(is_invariant(bound, loop, changes) for bound in op.bound_values):
                _own_block(loop).move(op)
        elif (statement := _constant_setting(op, loop, changes)) is not None:
            for each in (op, statement):
                _own_block(loop).move(each)
            changes = effects_of(loop)


def _constant_setting(variable: prog.VariableOp, loop: prog.LoopOp, changes: Effects) -> Operation | None:
    """The one statement that sets a scalar, if it gives the same value in every step."""
    store, *others = [use.operation for use in variable.place.uses if not isinstance(use.operation, prog.LoadOp)] or [
        None
    ]
    if others or not isinstance(store, prog.StoreOp) or not is_invariant(store.value, loop, changes):
        return None
    statement, computed = store.parent_op(), expression_ops(store.value)
    is_alone = isinstance(statement, prog.StatementOp) and set(statement.body.block.ops) == {store, *computed}
    return statement if is_alone and statement in list(steps_of(loop.body.block)) else None


def _own_block(loop: prog.LoopOp) -> prog.Builder:
    """A builder just before the loop, in a block that ends with it."""
    holder = loop.parent_op()
    if not isinstance(holder, prog.BlockOp) or loop.next_op is not None:
        b = prog.Builder.before(loop)
        with b.scope():
            b.move(loop)
    return prog.Builder.before(loop)
