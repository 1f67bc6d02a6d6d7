"""What keeps a loop on the host."""

from __future__ import annotations

from xdsl.dialects.builtin import ComplexType, IntegerType
from xdsl.ir import Operation

from loopwright.analysis.cost import calls_the_maths_library
from loopwright.analysis.effects import effects_of
from loopwright.analysis.endings import is_ending
from loopwright.dialects import offload, prog
from loopwright.lowering.gpu.uses import name_of

_ON_DEVICE = (
    *(prog.ConstantOp, prog.ApplyOp, prog.LoadOp, prog.StoreOp, prog.PartOp, prog.ViewOp, prog.InquireOp),
    *(prog.ConditionalOp, prog.YieldOp, prog.StatementOp, prog.IfOp, prog.BlockOp, prog.LoopOp, prog.WhileOp),
    *(prog.JumpOp, prog.LabelOp, prog.VariableOp, prog.AssociateOp, prog.TextOp, prog.AbsentOp, prog.DeferOp),
    *(prog.CallOp, prog.ProcedureOp, prog.PointOp, prog.FailOp, prog.PrefetchOp),
)
BYTE_MOVES = ("memcpy", "memmove", "memset")


class Obstacle(Exception):
    """Its text completes "stays on the host, because"."""


def is_built_in(call: prog.CallOp) -> bool:
    symbol = call.symbol.data
    is_maths = symbol in offload.DEVICE_MATHS or symbol.removesuffix("f") in offload.DEVICE_MATHS
    return is_ending(call) or (call.has("bind_c") and (is_maths or symbol in BYTE_MOVES))


def reason_for_call(call: prog.CallOp) -> str:
    """Of one whose body is out of sight."""
    symbol = call.symbol.data
    if call.has("indirect"):
        return "it calls through a pointer or a binding"
    if symbol.startswith("lw_"):
        return "it does input or output" if symbol.startswith("lw_io") else "it calls the runtime"
    return f"it calls `{call.spelling.data if call.spelling else symbol}`, whose body is out of sight"


def check_ops(draft: Operation, loop: prog.LoopOp, may_round_apart: bool) -> None:
    if effects_of(loop).has("jump"):
        raise Obstacle("it jumps out of the loop")
    for op in prog.walk(draft):
        if isinstance(op, prog.AllocateOp | prog.DeallocateOp):
            raise Obstacle(f"it allocates or frees `{name_of(op.box)}`")
        if not isinstance(op, _ON_DEVICE):
            raise Obstacle(f"a kernel cannot hold `{op.name}`")
        if any(prog.is_wide(getattr(each.type, "element_type", each.type)) for each in op.results):
            raise Obstacle("the device has no numbers of 16 bytes")
        if isinstance(op, prog.ApplyOp) and _needs_complex_library(op):
            raise Obstacle(f"the device has no complex `{op.function.data}`")
        if calls_the_maths_library(op) and not may_round_apart:
            raise Obstacle("the device's maths functions round differently, which the strict model forbids")
        if is_ending(op):
            _check_ending(op, loop)


def _needs_complex_library(op: prog.ApplyOp) -> bool:
    is_complex = isinstance(op.operands[0].type, ComplexType)
    return is_complex and (calls_the_maths_library(op) or op.function.data == "sqrt")


def _check_ending(op: Operation, loop: prog.LoopOp) -> None:
    if not loop.is_ancestor(op):
        raise Obstacle("a procedure that it calls may stop the program")
    if not all(isinstance(each.type, IntegerType) or isinstance(each.owner, prog.ConstantOp) for each in op.operands):
        raise Obstacle("it may stop the program with a message that it computes")
