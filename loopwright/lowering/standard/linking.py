"""Calls at the machine's level, and what LLVM may assume of the functions that they reach."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects.builtin import SymbolRefAttr, i32
from xdsl.ir import Attribute, Operation, SSAValue

from loopwright.lowering.standard.code import Code
from loopwright.lowering.standard.creation import UNIT, number, number_list
from loopwright.lowering.standard.forms import POINTER, Parts
from loopwright.lowering.standard.state import Lowering
from loopwright.lowering.standard.unit import CACHE_LINE, Signature, Unit

PURE = ("readnone", "willreturn", "nosync", "nofree")
_RESULTS: dict[str, Attribute] = {"lw_memory_allocate": POINTER, "lw_control_finish": i32}
_TRAITS = {
    "lw_memory_allocate": ("inaccessiblememonly", "willreturn"),
    "lw_memory_release": ("inaccessiblemem_or_argmemonly", "willreturn"),
    "lw_control_fail": ("cold",),
}
_RESULT_NOTES = {"lw_memory_allocate": {"llvm.noalias": UNIT, "llvm.align": number(CACHE_LINE)}}


def call(
    unit: Unit,
    code: Code,
    callee: str | SSAValue,
    signature: Signature,
    operands: Sequence[SSAValue],
    traits: Sequence[str] = (),
) -> Operation:
    """Declares a symbol on its first call. One that was declared otherwise is called through its address."""
    properties: dict[str, Attribute] = {}
    if isinstance(callee, str):
        if callee not in unit.signatures and callee not in unit.defined:
            unit.signatures[callee] = signature
            traits = _TRAITS.get(callee, traits)
            if callee == "lw_control_fail" and not unit.survey.failure_returns:
                traits = (*traits, "noreturn")
            unit.function(callee, code.location, traits=traits, result_notes=_RESULT_NOTES.get(callee))
        if unit.signatures.get(callee) == signature:
            properties["callee"] = SymbolRefAttr(callee)
        else:
            operands = (code.address_of(callee), *operands)
    else:
        operands = (callee, *operands)
    if signature.is_variadic:
        properties["var_callee_type"] = signature.type
    properties["operandSegmentSizes"] = number_list(len(operands), 0)
    op = code.emit("llvm.call", operands, (signature.result,) if signature.result else (), properties)
    if signature.notes:
        op.attributes["arg_attrs"] = signature.listed_notes(len(operands) - ("callee" not in properties))
    if traits != PURE:
        code.loaded.clear()
    return op


def call_symbol(unit: Unit, code: Code, symbol: str, *operands: SSAValue) -> Parts:
    """Calls a function whose operands need no conversion."""
    return call(unit, code, symbol, Signature([each.type for each in operands], _RESULTS.get(symbol)), operands).results


def call_runtime(state: Lowering, symbol: str, *operands: SSAValue) -> Parts:
    return call_symbol(state.unit, state.code, symbol, *operands)
