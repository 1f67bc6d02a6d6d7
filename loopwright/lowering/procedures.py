"""Copies of procedures, for passes that change one for some of its callers."""

from __future__ import annotations

from loopwright.dialects import prog


def twin_of(procedure: prog.ProcedureOp, ending: str) -> prog.ProcedureOp:
    """A copy after the original, to which its recursive calls still go. It and its guests get longer symbols."""
    copy = prog.Builder.after(procedure).move(procedure.clone())
    renamed = {each.symbol.data: f"{each.symbol.data}.{ending}" for each in (copy, *prog.procedures_in(copy))}
    for op in (copy, *prog.walk(copy)):
        if isinstance(op, prog.ProcedureOp | prog.CallOp | prog.ProcedureValueOp) and op.symbol.data in renamed:
            if op is copy or op.symbol != procedure.symbol:
                op.set(symbol=renamed[op.symbol.data])
    return copy
