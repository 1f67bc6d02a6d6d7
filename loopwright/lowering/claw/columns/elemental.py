"""An elemental procedure already takes any number of columns, so only the statement that applies it changes."""

from __future__ import annotations

from collections.abc import Mapping

from xdsl.dialects.builtin import ModuleOp

from loopwright.analysis.effects import Callees
from loopwright.dialects import claw, prog
from loopwright.lowering.claw import editing, transfers
from loopwright.lowering.claw.accelerate import accelerate
from loopwright.lowering.claw.columns.routines import promoted_calls
from loopwright.lowering.claw.columns.signatures import Signature
from loopwright.lowering.claw.expansion import Expansion, array_assignment


def apply_elementals(module: ModuleOp, imported: Mapping[str, Signature]) -> dict[str, Signature]:
    """Gives their signatures, which have no dimensions."""
    elementals = {symbol: signature for symbol, signature in imported.items() if not signature.dimensions}
    for request in editing.requests(module, claw.ColumnsOp):
        procedure = editing.procedure_around(request)
        if procedure.has("elemental"):
            elementals[procedure.symbol.data] = Signature(editing.spelling_of(procedure), (), (), None, (), False)
            transfers.mark_device_routine(procedure)
            prog.erase(request)
    for forward in editing.requests(module, claw.ForwardOp) if elementals else ():
        if promoted_calls(forward, elementals):
            _spread(forward)
    return elementals


def _spread(forward: claw.ForwardOp) -> None:
    statement = editing.executable(forward.body.block.ops)[0]
    flags = ["parallel", *forward.words_of("flags")]
    editing.unwrap(forward)
    loops = [statement] if isinstance(statement, prog.LoopOp) else []
    if array_assignment(statement) and not (expansion := Expansion(statement, Callees(), is_parallel=True)).obstacle():
        loops = expansion.apply()
    if not loops:
        prog.remark(statement, "note", "the procedure is elemental, so this statement stays as it is")
    for loop in loops:
        request = prog.Builder.before(loop).add(claw.AccelerateOp())
        request.add_flags(*flags)
        accelerate(request)
