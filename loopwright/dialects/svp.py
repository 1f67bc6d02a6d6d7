"""The concurrency model of muTC: families of threads."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from xdsl.dialects.builtin import IntAttr, StringAttr
from xdsl.ir import SSAValue
from xdsl.irdl import irdl_op_definition, operand_def, opt_prop_def, prop_def, var_operand_def

from loopwright.dialects.base import Op, WordsAttr, dialect_of


@irdl_op_definition
class CreateOp(Op):
    """Starts a thread for each index from `start` up to, but without, `limit`.

    A thread runs the procedure `thread` on its index and the `channels`. A value or an array is global to the family.
    A scalar place is a shared channel: each thread receives it from the one before, and the last gives it back.
    If `combiners[k]` names a function, the thread computes its own part first and holds that channel only to add it.
    At most `block` threads live at once. Under the flag `sequential` the parent runs them itself, in order.
    """

    name = "svp.create"
    HEADLINE: ClassVar = "thread"
    thread = prop_def(StringAttr)
    block = opt_prop_def(IntAttr)
    combiners = opt_prop_def(WordsAttr)
    flags = opt_prop_def(WordsAttr)
    start = operand_def()
    limit = operand_def()
    step = operand_def()
    channels = var_operand_def()

    def __init__(self, thread: str, indices: Sequence[SSAValue], channels: Sequence[SSAValue]) -> None:
        self.build_from((*indices, *channels), thread=thread)


@irdl_op_definition
class SyncOp(Op):
    """Waits for the family that the op before it created."""

    name = "svp.sync"

    def __init__(self) -> None:
        self.build_from()


DIALECT = dialect_of("svp", globals())
