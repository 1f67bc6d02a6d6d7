"""Copies a procedure for the function that it is handed, so that its loops can take that function in."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from loopwright.dialects import prog

_LARGEST_COPIED = 1000
_LARGEST_CALLBACK = 400
"""In ops."""
_MOST_COPIES = 32


@dataclass(frozen=True)
class SpecialiseCallbacksPass(ModulePass):
    """Gives a small procedure, whose loop calls its argument, a copy for each small function that it is given.

    integrate(f, a, b)  ->  integrate.f(f, a, b), which calls `f` by name
    """

    name = "specialise-callbacks"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        procedures = {each.symbol.data: each for each in prog.procedures_in(op) if not each.has("interface")}
        takers = {symbol: each for symbol, each in procedures.items() if any(map(_is_called_in_a_loop, each.arguments))}
        room = _MOST_COPIES if takers and prog.settings_of(op).auto else 0
        for call in [each for each in prog.walk(op) if isinstance(each, prog.CallOp)] if room else ():
            taker = takers.get(call.symbol.data)
            if taker is None or not (given := _callbacks_of(call, taker, procedures)):
                continue
            symbol = ".".join(
                [taker.symbol.data, *(f"{position}.{each.symbol.data}" for position, each in given.items())]
            )
            if symbol not in procedures and room and (home := _home_for([taker, *given.values()])):
                procedures[symbol] = _specialised(taker, given, symbol, home)
                room -= 1
            if symbol in procedures and _can_call(call, procedures[symbol]):
                call.set(symbol=symbol)


def _is_called_in_a_loop(dummy: prog.VariableOp) -> bool:
    users = [use.operation for use in dummy.place.uses] if dummy.content == prog.PROCEDURE else []
    calls = [call for op in users for call in _calls_through(op)]
    return all(isinstance(op, prog.LoadOp) for op in users) and any(map(prog.loop_around, calls))


def _calls_through(load: Operation) -> list[prog.CallOp]:
    users = (use.operation for result in load.results for use in result.uses)
    return [op for op in users if isinstance(op, prog.CallOp) and op.has("indirect") and op.values[-1].owner is load]


def _is_small(procedure: prog.ProcedureOp, most: int) -> bool:
    ops = list(prog.walk(procedure))
    return len(ops) <= most and not any(isinstance(op, prog.ProcedureOp | prog.GlobalOp) for op in ops)


def _callbacks_of(
    call: prog.CallOp, taker: prog.ProcedureOp, procedures: dict[str, prog.ProcedureOp]
) -> dict[int, prog.ProcedureOp]:
    """By position."""
    dummies, found = taker.arguments, {}
    if len(dummies) == len(call.arguments) and _is_small(taker, _LARGEST_COPIED):
        for position, actual in enumerate(each.owner for each in call.arguments):
            if isinstance(actual, prog.ProcedureValueOp) and _is_called_in_a_loop(dummies[position]):
                callback = procedures.get(actual.symbol.data)
                if callback is not None and _is_small(callback, _LARGEST_CALLBACK):
                    found[position] = callback
    return found


def _home_for(procedures: list[prog.ProcedureOp]) -> Operation | None:
    """Where a procedure can name them all: in their one host, or in the module if they have none."""
    hosts = {host for each in procedures if (host := prog.procedure_of(each)) is not None}
    return None if len(hosts) > 1 else hosts.pop() if hosts else prog.module_of(procedures[0])


def _can_call(call: prog.CallOp, procedure: prog.ProcedureOp) -> bool:
    host = prog.procedure_of(procedure)
    return host is None or host.is_ancestor(call)


def _specialised(
    taker: prog.ProcedureOp, given: dict[int, prog.ProcedureOp], symbol: str, home: Operation
) -> prog.ProcedureOp:
    copy = prog.Builder.at_end(home.regions[0]).move(taker.clone())
    copy.set(symbol=symbol)
    copy.remove_flags("merged")
    copy.add_flags("private")
    for position, callback in given.items():
        for use in list(copy.arguments[position].place.uses):
            for call in _calls_through(use.operation):
                call.call_directly(callback.symbol.data)
    prog.erase_unused(copy)
    return copy
