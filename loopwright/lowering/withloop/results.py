"""Returns a scalar result as a value."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, i1
from xdsl.passes import ModulePass

from loopwright.dialects import prog, withloop


@dataclass(frozen=True)
class ReturnScalarsPass(ModulePass):
    """Makes a recursive procedure's only result its value, if that is a number. A tail call then needs no stack."""

    name = "withloop-return-scalars"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        changed = {each.symbol for each in prog.procedures_in(op) if each.has("recursive") and _give_value(each)}
        calls = [each for each in prog.walk(op) if isinstance(each, prog.CallOp)] if changed else []
        for call in (each for each in calls if each.symbol in changed):
            builder, (*given, place) = prog.Builder.before(call), call.operands
            new = builder.add(
                prog.CallOp(call.symbol.data, given, prog.content_of(place), flags=call.words_of("flags"))
            )
            new.set(intents=prog.words(call.words_of("intents")[:-1]))
            builder.store(new.results[0], place)
            prog.erase(call)


def _give_value(procedure: prog.ProcedureOp) -> bool:
    match [each for each in procedure.arguments if each.has("intent_out")]:
        case [only] if only is procedure.arguments[-1] and not withloop.is_array(only.place) and only.content != i1:
            only.set(storage=prog.Storage.RESULT, position=None, passing=None, flags=None)
            return True
    return False
