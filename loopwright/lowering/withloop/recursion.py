"""Ends a recursion that would overrun its stack with a message."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, i32
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass

from loopwright.dialects import prog

_PERIOD = 16
"""The stack is looked at once in so many levels, which keeps a small function's calls cheap."""


@dataclass(frozen=True)
class GuardRecursionPass(ModulePass):
    """Passes each recursive procedure its depth, by which it now and then asks the runtime whether stack is left."""

    name = "withloop-guard-recursion"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        depths = {each.symbol: _guard(each) for each in prog.procedures_in(op) if each.has("recursive")}
        for procedure in prog.procedures_in(op) if depths else ():
            for call in [each for each in prog.walk(procedure) if isinstance(each, prog.CallOp)]:
                if call.symbol in depths:
                    _pass_depth(call, depths.get(procedure.symbol))
            if procedure.has("program"):
                builder = prog.Builder.at_start(procedure.body)
                with builder.statement():
                    builder.call("lw_sac_deepen_stacks")


def _guard(procedure: prog.ProcedureOp) -> SSAValue:
    arguments = procedure.arguments
    builder = prog.Builder.after(arguments[-1]) if arguments else prog.Builder.at_start(procedure.body)
    builder.location = procedure.location
    depth = builder.variable(
        "depth", i32, None, prog.Storage.ARGUMENT, ["intent_in"], position=len(arguments), passing=prog.Passing.VALUE
    )
    with builder.if_(lambda: builder.apply("eq", builder.load(depth), 0), ["unlikely"]):
        is_low = builder.temporary(
            "is_low", lambda: builder.call("lw_sac_is_stack_low", result=i32, flags=["pure"]).results[0]
        )
        with builder.if_(lambda: builder.apply("ne", builder.load(is_low), 0), ["unlikely"]), builder.statement():
            builder.add(prog.FailOp("this recursion is too deep for the stack"))
    return depth


def _pass_depth(call: prog.CallOp, own: SSAValue | None) -> None:
    builder = prog.Builder.before(call)
    deeper = builder.apply("add", builder.load(own), 1) if own else builder.constant(1, i32)
    call.operands = [*call.operands, builder.apply("and", deeper, _PERIOD - 1)]
    call.set(intents=prog.words([*call.words_of("intents"), "in"]))
    call.set(passing=prog.words([*call.words_of("passing"), prog.Passing.VALUE]))
