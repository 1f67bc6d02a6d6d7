"""What is known of a procedure's callers."""

from __future__ import annotations

from collections import defaultdict

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from loopwright.analysis.places import root_of, storage_of
from loopwright.dialects import prog


def may_have_concurrent_callers(op: Operation) -> bool:
    """Whether the program's own threads, or the iterations of a `do concurrent`, may run it on the same arrays."""
    procedures = (each for each in (op, *prog.ancestors(op)) if isinstance(each, prog.ProcedureOp))
    return any(each.has("pure") and each.result_variable is None for each in procedures) or prog.settings_of(op).openmp


def may_meet_foreign_threads(place: SSAValue) -> bool:
    """Whether code in another object may work on the same array, on threads that this compilation knows nothing of."""
    root = root_of(place)
    is_own = storage_of(root) in (prog.Storage.LOCAL, prog.Storage.RESULT)
    return not is_own and isinstance(root.owner, Operation) and not prog.settings_of(root.owner).whole_program


def all_calls_of(module: ModuleOp) -> dict[prog.ProcedureOp, list[prog.CallOp]]:
    """For those whose calls are all in sight: no other object may call them, and their address is not taken."""
    calls: dict[str, list[prog.CallOp]] = defaultdict(list)
    escaping: set[str] = set()
    for op in prog.walk(module):
        if isinstance(op, prog.CallOp):
            calls[op.symbol.data].append(op)
        elif isinstance(op, prog.ProcedureValueOp):
            escaping.add(op.symbol.data)
        elif isinstance(op, (prog.GlobalOp, prog.RecordOp)):
            escaping.update(*(op.words_of(key) for key in ("targets", "bindings", "finalizers")))
    is_whole = prog.settings_of(module).whole_program
    return {
        procedure: calls[procedure.symbol.data]
        for procedure in prog.procedures_in(module)
        if procedure.symbol.data not in escaping and not procedure.has("bind_c") and not procedure.has("interface")
        if is_whole or procedure.has("private")
    }
