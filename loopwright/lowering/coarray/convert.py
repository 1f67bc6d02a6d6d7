"""The pass."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from loopwright.dialects import coarray, prog
from loopwright.lowering.coarray import access, control
from loopwright.lowering.coarray.cobounds import Cobounds
from loopwright.lowering.coarray.images import Images, require_launch

_ACCESSES = (coarray.WindowOp, coarray.RemoteOp, coarray.CoboundOp)


@dataclass(frozen=True)
class LowerCoarrays(ModulePass):
    """Turns access to other images into loads and stores, and image control into calls of PRIF.

    x = a(i)[k]  ->  x = view(address of a + windows(k))(i)
    """

    name = "lower-coarrays"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        ops = [each for each in prog.walk(op) if each.name.startswith("coarray.")]
        images, cobounds = Images(), Cobounds(ops)
        # One for each procedure, since any of them may be dropped as unused.
        for procedure in dict.fromkeys(prog.procedure_of(each) for each in ops if not isinstance(each, _ACCESSES)):
            if procedure is not None and not procedure.has("pure"):
                require_launch(procedure)
        for each in ops:
            if (result := _lowered(each, images, cobounds)) is not None:
                each.results[0].replace_all_uses_with(result)
            operands = list(each.operands)
            prog.erase(each)
            for operand in operands:
                access.erase_if_unused(operand)


def _lowered(op: Operation, images: Images, cobounds: Cobounds) -> SSAValue | None:
    builder = prog.Builder.before(op)
    match op:
        case coarray.WindowOp():
            return images.window(builder, op)
        case coarray.QueryOp():
            return control.query(builder, op)
        case coarray.CoboundOp():
            return cobounds.value(builder, op)
        case coarray.RemoteOp():
            return access.remote(builder, op, images)
        case coarray.AtomicOp():
            return control.atomic(builder, op)
    assert isinstance(op, coarray.ControlOp)
    control.lower(builder, op)
    return None
