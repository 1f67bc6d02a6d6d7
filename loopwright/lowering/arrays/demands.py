"""Which ops this stage has to rewrite. Most statements have none, and are left as they are."""

from __future__ import annotations

from xdsl.ir import Operation, Region

from loopwright.dialects import prog
from loopwright.lowering.arrays import calls
from loopwright.lowering.arrays.assignment import holds_array, takes_elements
from loopwright.lowering.arrays.places import ALSO_OF_SCALARS, is_unsized_choice
from loopwright.lowering.arrays.results import result_argument


def _needs_lowering(op: Operation) -> bool:
    if op.results and isinstance(op.results[0].type, prog.ArrayType):
        return True
    match op:
        case prog.AssignOp():
            return holds_array(op.place)
        case prog.CallOp():
            return _breaks_calling_rules(op)
        case prog.AllocateOp():
            return takes_elements(op)
        case prog.IntrinsicOp():
            return op.function.data in ALSO_OF_SCALARS
    return isinstance(op, (prog.WhereOp, prog.ForallOp)) or is_unsized_choice(op)


def _breaks_calling_rules(call: prog.CallOp) -> bool:
    if calls.is_elementwise(call) or (call.results and result_argument(call.results[0].type, call) is not None):
        return True
    return any(
        passing == "contiguous" or calls.needs_copy(argument, passing) or calls.needs_temporary(argument, passing)
        for argument, passing in zip(call.arguments, call.words_of("passing"), strict=True)
    )


def needs_lowering(region: Region) -> bool:
    return any(_needs_lowering(op) or (op.regions and any(map(needs_lowering, op.regions))) for op in region.block.ops)
