"""The pass."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass

from loopwright.dialects import prog
from loopwright.lowering.io.descriptions import Descriptions
from loopwright.lowering.io.statements import call_for
from loopwright.lowering.io.system import SIGNATURES, lower_intrinsic


@dataclass(frozen=True)
class LowerIo(ModulePass):
    """Turns the `io` dialect, and the intrinsics that ask the system, into calls of the runtime.

    io.item "output"(%x)  ->  prog.call "lw_io_transfer_scalar"(%category, %x, %size)
    """

    name = "lower-io"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        descriptions = Descriptions(op)
        result: SSAValue | None
        for each in prog.walk(op):
            if each.name.startswith("io."):
                result = call_for(each, prog.Builder.before(each), descriptions).result
            elif isinstance(each, prog.IntrinsicOp) and each.function.data in SIGNATURES:
                result = lower_intrinsic(each, prog.Builder.before(each))
            else:
                continue
            if result is not None:
                each.results[0].replace_all_uses_with(result)
            prog.erase(each)
