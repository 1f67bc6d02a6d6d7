"""Small changes that every pass makes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from loopwright.dialects.prog.lanes import LanesOp, LoadLanesOp
from loopwright.dialects.prog.places import InquireOp, PartOp, ViewOp
from loopwright.dialects.prog.statements import BlockOp, LoopOp, StatementOp
from loopwright.dialects.prog.structure import Declaration
from loopwright.dialects.prog.values import AbsentOp, ApplyOp, ConstantOp, LoadOp
from loopwright.dialects.shortcuts import link

_WITHOUT_EFFECT = (ConstantOp, ApplyOp, LoadOp, PartOp, ViewOp, InquireOp, AbsentOp, LanesOp, LoadLanesOp)


def _push(pending: list[Operation], regions: Sequence[Region]) -> None:
    """Stacks the ops of some regions so that the first is on top. xDSL's iterators make several calls for each."""
    for region in reversed(regions):
        block = region._last_block
        while block is not None:
            op = block._last_op
            while op is not None:
                pending.append(op)
                op = op._prev_op
            block = block._prev_block


def walk(root: Operation | Region) -> Iterator[Operation]:
    """Every op inside `root`, each before those in it. Quicker than xDSL's walk, whose cost grows with the depth.

    The op just given may be erased or replaced; new ops are not visited.
    """
    pending: list[Operation] = []
    _push(pending, [root] if isinstance(root, Region) else root.regions)
    while pending:
        op = pending.pop()
        yield op
        if op.regions and op.parent is not None:
            _push(pending, op.regions)


def statements_in(root: Operation | Region) -> Iterator[Operation]:
    """Like `walk`, but does not enter simple statements and declarations, and so skips nearly all expressions."""
    pending: list[Operation] = []
    _push(pending, [root] if isinstance(root, Region) else root.regions)
    while pending:
        op = pending.pop()
        if op.results and not isinstance(op, Declaration):
            continue
        yield op
        if op.regions and op.parent is not None and not isinstance(op, (StatementOp, Declaration)):
            _push(pending, op.regions)


def ops_after(op: Operation) -> list[Operation]:
    """The rest of its block."""
    found, following = [], op.next_op
    while following is not None:
        found.append(following)
        following = following.next_op
    return found


def loop_around(op: Operation) -> LoopOp | None:
    """The nearest."""
    parent = op.parent_op()
    while parent is not None and not isinstance(parent, LoopOp):
        parent = parent.parent_op()
    return parent


def has_blocks(loop: Operation) -> bool:
    return any(isinstance(op, LoopOp) and op.has("block") for op in statements_in(loop))


def erase(op: Operation) -> None:
    op.detach()
    op.erase()


def open_block(block: BlockOp) -> None:
    """Puts its statements in its place."""
    assert block.parent is not None
    for op in list(block.body.ops):
        op.detach()
        link(block.parent, op, block)
    erase(block)


def dissolve(construct: Operation, block: Block) -> None:
    """Replaces a construct by the statements of one of its blocks."""
    assert construct.parent is not None
    for op in list(block.ops):
        construct.parent.insert_op_before(block.detach_op(op), construct)
    erase(construct)


def replace_op(op: Operation, value: SSAValue) -> None:
    """Where the text matters, use `replace_value`."""
    op.results[0].replace_all_uses_with(value)
    erase(op)


def retype(result: SSAValue, kind: Attribute) -> None:
    """In place, so that whoever holds the value still does."""
    result._type = kind


def erase_unused(root: Operation) -> None:
    """Erases the expressions inside `root` that have no effect and no user."""
    for op in reversed(list(walk(root))):
        if isinstance(op, _WITHOUT_EFFECT) and op.results[0].first_use is None:
            erase(op)
