"""Keeps arrays on the device across calls between objects, but not into or back to code that knows nothing of it."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, i64
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass

from loopwright.dialects import prog
from loopwright.lowering.gpu.reach import Reach, own_ops

_LISTER = "gpu.list_procedures"


@dataclass(frozen=True)
class GuardCallsPass(ModulePass):
    """Whether caller and callee were both built for the GPU shows only in the running program; see `runtime/gpu/calls`.

    call f  ->  announce(f); call f        procedure f { S }  ->  procedure f { foreign = enter(f); S; leave(foreign) }
    """

    name = "gpu-guard-calls"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        reach = Reach(op)
        exposed = {symbol: reach.procedures[symbol] for symbol in _exposed(op, reach)}
        listed = [symbol for symbol, procedure in exposed.items() if prog.procedure_of(procedure) is None]
        for procedure in reach.procedures.values():
            for call in (each for each in own_ops(procedure) if isinstance(each, prog.CallOp)):
                symbol = call.symbol.data
                if reach.is_out_of_sight(call) or (symbol in listed and symbol in reach.launching):
                    builder = prog.Builder.before(call)
                    builder.call("lw_gpu_calls_announce", _address_called(builder, call), flags=["infallible"])
        for symbol in reach.launching & exposed.keys():
            _guard(exposed[symbol], symbol in listed)
        if listed:
            _list_at_startup(op, [exposed[symbol] for symbol in listed])


def _exposed(module: ModuleOp, reach: Reach) -> list[str]:
    """The procedures that a call out of sight may reach."""
    taken: set[str] = set()
    for op in prog.walk(module):
        if isinstance(op, prog.ProcedureValueOp):
            taken.add(op.symbol.data)
        elif isinstance(op, prog.GlobalOp):
            taken.update(op.words_of("targets"))
    is_whole = prog.settings_of(module).whole_program

    def is_exported(procedure: prog.ProcedureOp) -> bool:
        is_hidden = procedure.has("private") or procedure.has("program") or prog.procedure_of(procedure) is not None
        return not is_hidden and (procedure.has("bind_c") or procedure.has("exported") or not is_whole)

    return [symbol for symbol, procedure in reach.procedures.items() if symbol in taken or is_exported(procedure)]


def _address(builder: prog.Builder, symbol: str) -> SSAValue:
    return builder.value(prog.ProcedureValueOp(symbol, prog.ADDRESS))


def _address_called(builder: prog.Builder, call: prog.CallOp) -> SSAValue:
    if not call.has("indirect"):
        return _address(builder, call.symbol.data)
    is_named = isinstance(call.values[-1].owner, prog.ProcedureValueOp)
    return builder.constant(0, prog.ADDRESS) if is_named else builder.convert(call.values[-1], prog.ADDRESS)


def _guard(procedure: prog.ProcedureOp, is_listed: bool) -> None:
    builder = prog.Builder.at_start(procedure.body)

    def enter() -> SSAValue:
        own = _address(builder, procedure.symbol.data) if is_listed else builder.constant(0, prog.ADDRESS)
        return builder.call("lw_gpu_calls_enter", own, result=i64, flags=["infallible"]).results[0]

    is_foreign = builder.temporary("is_foreign", enter)
    with builder.inside(builder.add(prog.DeferOp()).body), builder.statement():
        builder.call("lw_gpu_calls_leave", builder.load(is_foreign), flags=["infallible"])


def _list_at_startup(module: ModuleOp, procedures: list[prog.ProcedureOp]) -> None:
    builder = prog.Builder(module.body.block, procedures[0].location)
    with builder.inside(builder.add(prog.ProcedureOp(_LISTER, flags=["private"])).body), builder.statement():
        for procedure in procedures:
            builder.call("lw_gpu_calls_add", _address(builder, procedure.symbol.data), flags=["infallible"])
    entry = builder.add(prog.GlobalOp(f"startup.{_LISTER}", prog.WORD, flags=["private", "startup"]))
    entry.set(targets=prog.words([_LISTER]), target_offsets=prog.numbers([0]))
