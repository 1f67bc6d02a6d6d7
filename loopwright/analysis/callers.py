"""Finds the procedures whose calls are all in sight."""

from __future__ import annotations

from collections import defaultdict

from xdsl.dialects.builtin import ModuleOp

from loopwright.dialects import prog


def all_calls_of(module: ModuleOp) -> dict[prog.ProcedureOp, list[prog.CallOp]]:
    """Leaves out each procedure that another object may call, or whose address is taken."""
    calls: dict[str, list[prog.CallOp]] = defaultdict(list)
    escaping: set[str] = set()
    for op in prog.walk(module):
        if isinstance(op, prog.CallOp):
            calls[op.symbol.data].append(op)
        elif isinstance(op, prog.ProcedureValueOp):
            escaping.add(op.symbol.data)
        elif isinstance(op, prog.GlobalOp | prog.RecordOp):
            escaping.update(*(op.words_of(key) for key in ("targets", "bindings", "finalizers")))
    is_whole = prog.settings_of(module).whole_program
    return {
        procedure: calls[procedure.symbol.data]
        for procedure in prog.procedures_in(module)
        if procedure.symbol.data not in escaping and not procedure.has("bind_c") and not procedure.has("interface")
        if is_whole or procedure.has("private")
    }
