"""The statements of a loop over time, and the values that stay the same in all its steps."""

from __future__ import annotations

from collections.abc import Iterator

from xdsl.dialects.builtin import IntegerType
from xdsl.ir import Block, Operation, SSAValue

from loopwright.analysis.effects import Effects, effects_of_value, expression_ops
from loopwright.analysis.places import path_of
from loopwright.dialects import prog


def steps_of(block: Block) -> Iterator[Operation]:
    for op in block.ops:
        yield from steps_of(op.body.block) if isinstance(op, prog.BlockOp) else [op]


def steps_of_op(op: Operation) -> list[Operation]:
    return list(steps_of(op.body.block)) if isinstance(op, prog.BlockOp) else [op]


def is_invariant(value: SSAValue, loop: prog.LoopOp, changes: Effects) -> bool:
    """Whether it is the same throughout the loop, and can be computed before it."""
    effects = effects_of_value(value)
    is_still = not changes.may_change(effects) and not effects.may_read(loop.counter)
    return effects.is_pure and is_still and all(_is_there_before(op, loop) for op in _sources_of(value))


def _is_there_before(source: Operation | Block, loop: prog.LoopOp) -> bool:
    if isinstance(source, prog.Declaration):
        return not loop.is_ancestor(source) and not source.has("optional")
    if isinstance(source, prog.ApplyOp) and source.function.data in prog.DIVISIONS:
        return not isinstance(source.result.type, IntegerType) or bool(prog.integer_value(source.operands[1]))
    if isinstance(source, prog.LoadOp):
        return not any(isinstance(step, prog.DerefOp) for step in path_of(source.place).steps)
    if isinstance(source, prog.DerefOp):
        return not any(isinstance(step, prog.DerefOp) for step in path_of(source.base).steps)
    return not isinstance(source, prog.ElementOp | prog.ViewOp)


def _sources_of(value: SSAValue) -> Iterator[Operation | Block]:
    for op in expression_ops(value):
        yield op
        yield from (operand.owner for inner in (op, *prog.walk(op)) for operand in inner.operands)
