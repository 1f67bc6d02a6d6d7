"""Rough prices of ops, in cycles of a recent core for each scalar or vector that they make."""

from __future__ import annotations

from xdsl.dialects.builtin import ComplexType, IntegerType
from xdsl.ir import Operation, Region

from loopwright.dialects import prog

USUAL_TRIPS = 64
"""What a loop with unknown bounds is taken to run."""
SHORT_LOOP = 16
"""Up to this constant length, a loop is better unrolled than vectorised."""
CYCLES_FOR_A_THREAD = 6_000.0
"""Less work than this does not pay for waking a thread and moving data to its cache."""
NEAR_ELEMENTS = 4
"""Lanes up to this far apart are loaded together with what lies between them."""
_CALL = 40.0
_LIBRARY_FUNCTION = 20.0
_FUNCTIONS = {
    **dict.fromkeys(prog.DIVISIONS, 5.0),
    **dict.fromkeys(["paren", "convert", "bitcast"], 0.1),
    "sqrt": 9.0,
    "pow": 1.0,
}
_COMPLEX_FUNCTIONS = {
    "add": 1.0,
    "sub": 1.0,
    "mul": 2.0,
    "fma": 2.0,
    "div": 20.0,
    "abs": 20.0,
    "sqrt": 40.0,
    "exp": 60.0,
}


def calls_the_maths_library(op: Operation) -> bool:
    if not isinstance(op, prog.ApplyOp):
        return False
    if isinstance(op.operands[0].type, ComplexType) and op.function.data in ("abs", "sqrt"):
        return True
    is_real_power = op.function.data == "pow" and not isinstance(op.operands[1].type, IntegerType)
    return is_real_power or op.function.data in prog.LIBRARY_MATHS or op.function.data in ("atan2", "hypot")


def cycles_of_op(op: Operation) -> float:
    """Without what is inside it."""
    if isinstance(op, prog.ApplyOp):
        if isinstance(op.operands[0].type, ComplexType) and op.function.data in _COMPLEX_FUNCTIONS:
            return _COMPLEX_FUNCTIONS[op.function.data]
        if calls_the_maths_library(op):
            return _LIBRARY_FUNCTION
        # Most integer arithmetic is on subscripts, and leaves the loop.
        return _FUNCTIONS.get(op.function.data, 0.1 if isinstance(op.result.type, IntegerType) else 0.5)
    if isinstance(op, (prog.LoadOp, prog.StoreOp)):
        return 0.0 if isinstance(op.place.owner, prog.Declaration) else 0.5 if isinstance(op, prog.LoadOp) else 1.0
    return _CALL if isinstance(op, prog.CallOp) else 0.0


def cycles_of(region: Region) -> float:
    """For one run of a region that takes every branch that is not unlikely."""
    total = 0.0
    for op in region.block.ops:
        repeats = USUAL_TRIPS if isinstance(op, (prog.LoopOp, prog.WhileOp)) else 1
        is_rare = isinstance(op, prog.ConditionalOp) and op.has("unlikely")
        total += cycles_of_op(op) + repeats * sum(map(cycles_of, op.regions[is_rare:]))
    return total
