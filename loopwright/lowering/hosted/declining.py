"""Hands a nest back to its caller where the original loops would run."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, i32
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from loopwright.analysis.effects import effects_of
from loopwright.analysis.places import root_of
from loopwright.dialects import prog


@dataclass(frozen=True)
class DeclineToHostPass(ModulePass):
    """Makes each nest return whether it ran, and give up if its first run-time test fails.

    if (apart) { new loops } else { original loops }  ->  if (apart) { new loops } else return 0; return 1

    The system's compiler has its own ways with arrays that overlap, such as a call that works in place.
    """

    name = "decline-to-host"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for procedure in prog.procedures_in(op):
            if "span" in procedure.attributes:
                _let_decline(procedure)


def _let_decline(nest: prog.ProcedureOp) -> None:
    guard = _first_guard(nest)
    done = prog.Builder.at_start(nest.body).variable("done", i32, storage=prog.Storage.RESULT)
    prog.Builder.at_end(nest.body).set(done, lambda: 1)
    if guard is not None:
        for op in reversed(list(guard.otherwise.block.ops)):
            prog.erase(op)
        builder = prog.Builder.at_end(guard.otherwise)
        builder.set(done, lambda: 0)
        builder.add(prog.JumpOp(prog.Jump.RETURN))
    # It is too late to go back from the other tests, so LLVM is to do what it can for their loops.
    is_for_cpu = prog.settings_of(nest).target != "gpu"
    for loop in (each for each in prog.statements_in(nest) if isinstance(each, prog.LoopOp) and is_for_cpu):
        loop.remove_flags("fallback")


def _first_guard(procedure: prog.ProcedureOp) -> prog.IfOp | None:
    """Provided that nothing before it leaves a trace."""
    for op in procedure.body.block.ops:
        if isinstance(op, prog.IfOp) and any(_is_fallback(each) for each in op.otherwise.block.ops):
            return op
        effects = effects_of(op)
        if effects.others or not all(_is_local(root_of(each.place).owner) for each in effects.writes):
            return None
    return None


def _is_fallback(op: Operation) -> bool:
    return isinstance(op, prog.LoopOp) and op.has("fallback")


def _is_local(variable: object) -> bool:
    return isinstance(variable, prog.VariableOp) and variable.storage.data == prog.Storage.LOCAL
