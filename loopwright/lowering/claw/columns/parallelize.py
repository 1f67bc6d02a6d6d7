"""Applies `parallelize` and `forward` to a whole file."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from loopwright.dialects import claw, prog
from loopwright.lowering.claw import transfers
from loopwright.lowering.claw.columns.bodies import Body
from loopwright.lowering.claw.columns.calls import WIDENED, Widening
from loopwright.lowering.claw.columns.elemental import apply_elementals
from loopwright.lowering.claw.columns.planning import Plan
from loopwright.lowering.claw.columns.ranges import Ranges
from loopwright.lowering.claw.columns.roots import widen_root
from loopwright.lowering.claw.columns.routines import promoted_calls
from loopwright.lowering.claw.columns.signatures import Signature, callee_of, export, take_imported
from loopwright.lowering.claw.editing import procedure_around, refusal, requests, unwrap
from loopwright.lowering.claw.texts import Texts


@dataclass(frozen=True)
class ParallelizePass(ModulePass):
    """Promotes procedures for one column to all columns, and changes the calls to match.

    subroutine f(q(:)) { S(q(k)) };  do p = 1, n { call f(q(p, :)) }
      ->  subroutine f(q(:, :), n) { do p = 1, n { S(q(p, k)) } };  call f(q(1:n, :), n)
    """

    name = "claw-parallelize"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for request in requests(op, claw.RoutineOp):
            transfers.mark_device_routine(procedure_around(request))
            prog.erase(request)
        imported = take_imported(op)
        elementals = apply_elementals(op, imported)
        plan = Plan(op, {symbol: each for symbol, each in imported.items() if symbol not in elementals})
        for forward in plan.unclaimed:
            help = "give it a `parallelize` directive, and translate its file first"
            raise refusal("bad-forward", forward, "`forward` is not followed by a call to a column routine", help=help)
        _check_other_uses(op, plan.signatures)
        for forward, call in plan.roots.items():
            signature = plan.signatures[callee_of(call)]
            transfers.surround_call(forward, widen_root(forward, call, signature), signature)
            if caller := plan.routines.get(procedure_around(forward).symbol.data):
                caller.forget_analysis()
            unwrap(forward)
        _state_intents(op, plan.signatures)
        for routine in plan.routines.values():
            Body(routine, plan.signatures).promote()
        for columns in requests(op, claw.ColumnsOp):
            prog.erase(columns)
        _call_for_one_column(op, plan.signatures)
        export(op, plan.signatures | elementals)


def _state_intents(module: ModuleOp, signatures: Mapping[str, Signature]) -> None:
    """A promoted body no longer fits a call for one column, which would then seem to write all its arguments."""
    for call in (each for each in promoted_calls(module, signatures) if not each.has(WIDENED)):
        arguments = signatures[callee_of(call)].arguments
        intents = ["out" if each.is_output else "inout" if each.is_written else "in" for each in arguments]
        call.set(intents=prog.words(intents))


def _call_for_one_column(module: ModuleOp, signatures: Mapping[str, Signature]) -> None:
    for call in promoted_calls(module, signatures):
        signature = signatures[callee_of(call)]
        if not call.has(WIDENED):
            prog.remark(call, "note", f"`{signature.name}` is promoted, and this call hands it one column at a time")
            Widening(call, signature, Ranges(call, signature, [], call), call).apply()


def _check_other_uses(module: ModuleOp, signatures: Mapping[str, Signature]) -> None:
    """Refuses the ways to reach a promoted procedure that cannot be changed with it."""
    records = {op.kind.symbol.data: op for op in module.body.block.ops if isinstance(op, prog.RecordOp)}
    for record in records.values():
        parent = records.get(record.parent_symbol.data) if record.parent_symbol else None
        for pair in zip(parent.words_of("bindings") if parent else (), record.words_of("bindings"), strict=False):
            found = [signatures.get(symbol) for symbol in pair]
            if len({each and _shape(each) for each in found}) > 1:
                name = next(each.name for each in found if each)
                raise refusal("bad-forward", record, f"`{name}` is promoted, but not all procedures of its binding are")
    names = {signature.name.lower() for signature in signatures.values()}
    texts = Texts(module)
    for op in prog.walk(module) if signatures else ():
        if isinstance(op, prog.ProcedureValueOp) and op.symbol.data in signatures:
            text = f"`{signatures[op.symbol.data].name}` is promoted, so it cannot be passed or pointed at"
            raise refusal("bad-forward", op, text)
        if isinstance(op, prog.StatementOp) and op.has("opaque") and (called := names & texts.words(op)):
            if any(f"{name}(" in texts.of(op).replace(" ", "") for name in called):
                raise refusal(
                    "bad-forward", op, f"`{min(called)}` is promoted, but this statement cannot be changed to match"
                )


def _shape(signature: Signature) -> object:
    return signature.added_names and len(signature.added_names), tuple(each[1:4] for each in signature.arguments)
