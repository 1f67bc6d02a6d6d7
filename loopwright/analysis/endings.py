"""Branches that end the program, such as a message and a `stop`. No iteration that goes on has run them."""

from __future__ import annotations

from collections.abc import Iterator

from xdsl.ir import Operation, Region

from loopwright.dialects import prog


def is_ending(op: Operation | None) -> bool:
    """In core IR."""
    return isinstance(op, prog.FailOp) or (isinstance(op, prog.CallOp) and op.symbol.data.startswith("lw_control_stop"))


def ends_the_program(region: Region) -> bool:
    last = region.block.last_op if isinstance(region.parent, prog.IfOp) else None
    while isinstance(last, prog.StatementOp | prog.BlockOp):
        last = last.body.block.last_op
    return is_ending(last) and not any(isinstance(op, prog.JumpOp | prog.LabelOp) for op in prog.walk(region))


def walk_past_endings(root: Operation) -> Iterator[Operation]:
    """Like `prog.walk`, but leaves out those branches."""
    for region in root.regions:
        for op in () if ends_the_program(region) else list(region.block.ops):
            yield op
            yield from walk_past_endings(op) if op.regions else ()
