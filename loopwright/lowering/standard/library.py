"""The C library's maths, and on vectors our own or glibc's libmvec."""

from __future__ import annotations

import ctypes
from functools import cache

from xdsl.dialects.builtin import StringAttr, f128
from xdsl.ir import Operation, SSAValue

from loopwright.dialects import prog
from loopwright.lowering.standard import elementary, linking
from loopwright.lowering.standard.creation import CLASSES
from loopwright.lowering.standard.forms import Form, Parts, lanes_in
from loopwright.lowering.standard.shuffles import extract, from_lanes, gather_lanes
from loopwright.lowering.standard.state import Lowering
from loopwright.lowering.standard.unit import Signature
from loopwright.support.settings import Settings

_INSTRUCTION_SETS = {16: "b", 32: "d", 64: "e"}
"""By the bytes of a vector, in the names of x86-64's vector function ABI."""


@cache
def _is_in_libmvec(symbol: str) -> bool:
    try:
        return hasattr(ctypes.CDLL("libmvec.so.1"), symbol)
    except OSError:
        return False


def _vector_routine(settings: Settings, name: str, arity: int, bits: int) -> tuple[str, int] | None:
    """Its symbol and width. There is only one width, since the routines of different widths round differently."""
    if settings.fp_model == "strict" or not settings.triple.startswith("x86_64"):
        return None
    size = settings.vector_bytes if settings.has_fma else 16
    lanes = 8 * size // bits
    symbol = f"_ZGV{_INSTRUCTION_SETS.get(size)}N{lanes}{'v' * arity}_{name}"
    return (symbol, lanes) if _is_in_libmvec(symbol) else None


def _call_pure(state: Lowering, symbol: str, operands: Parts) -> SSAValue:
    signature = Signature([each.type for each in operands], operands[0].type)
    return linking.call(state.unit, state.code, symbol, signature, operands, linking.PURE).results[0]


def _on_scalars(state: Lowering, function: str, name: str, operands: Parts) -> SSAValue:
    op_name = "math.powf" if function == "pow" else f"math.{function}"
    if op_name in CLASSES and operands[0].type is not f128:
        return state.code.pure(op_name, operands, operands[0].type)
    return _call_pure(state, name, operands)


def call(state: Lowering, function: str, form: Form, operands: Parts) -> SSAValue:
    code, kind, settings = state.code, operands[0].type, state.unit.settings
    name, width = function + prog.LIBRARY_SUFFIXES.get(form.bits, ""), lanes_in(kind)
    routine = _vector_routine(settings, name, len(operands), form.bits)
    if not width:
        result = _on_scalars(state, function, name, operands)
        # LLVM would call the scalar routine for a loop's remainder, which must not depend on how threads share it.
        if routine and state.facts.stays_whole and not state.facts.is_closure and isinstance(result.owner, Operation):
            result.owner.attributes["vector_routine"] = StringAttr(routine[0])
        return result
    if settings.fp_model != "strict" and settings.has_fma:
        if written := elementary.write_out(code, function, form.bits, operands):
            return written
    if routine is None:
        lanes = [tuple(extract(code, operand, lane) for operand in operands) for lane in range(width)]
        return from_lanes(code, [_on_scalars(state, function, name, each) for each in lanes])
    symbol, step = routine
    pieces = []
    for start in range(0, width, step):
        # Spare lanes repeat a real one, so that they never send the routine down its slow path.
        order = [min(lane, width - 1) for lane in range(start, start + step)]
        pieces.append(_call_pure(state, symbol, tuple(gather_lanes(code, (operand,), order) for operand in operands)))
    return gather_lanes(code, pieces, range(width))
