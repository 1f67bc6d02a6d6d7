"""`if-extract`."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from loopwright.analysis.effects import Callees, effects_of
from loopwright.analysis.liveness import is_read_after
from loopwright.analysis.places import root_of
from loopwright.dialects import claw, prog
from loopwright.lowering.claw import editing
from loopwright.lowering.claw.editing import move_all, refusal, spelling_of
from loopwright.lowering.claw.texts import Texts


@dataclass(frozen=True)
class IfExtractPass(ModulePass):
    """Lifts an `if` whose condition the loop cannot change out of that loop.

    do i { if (c) A else B }  ->  if (c) do i { A } else do i { B }
    """

    name = "claw-if-extract"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        callees = Callees()
        for request in reversed(editing.requests(op, claw.IfExtractOp)):
            loop = editing.loop_after(request, "if-extract")
            inside = editing.executable(loop.body.block.ops)
            if len(inside) != 1 or not isinstance(choice := inside[0], prog.IfOp):
                raise refusal("bad-if-extract", request, "the loop must hold one `if` and nothing else")
            if problem := obstacle(choice, loop, callees):
                raise refusal("bad-if-extract", request, f"cannot extract the `if`: {problem}", (choice, "this is it"))
            Texts(loop).require_balanced(choice.then.block.ops, request)
            prog.erase(request)
            _extract(choice, loop, callees)


def obstacle(choice: prog.IfOp, loop: prog.LoopOp, callees: Callees) -> str | None:
    """Why an `if` and a loop cannot trade places, whichever is outside."""
    test, repeated = effects_of(choice.test.block.ops, callees), effects_of(loop, callees)
    if test.may_read(loop.counter):
        return f"its condition uses the counter `{spelling_of(root_of(loop.counter))}`"
    if not test.is_pure:
        return "its condition may have side effects"
    if repeated.may_change(test):
        return "the loop may change its condition"
    jumps = (op for op in prog.statements_in(choice) if isinstance(op, prog.JumpOp))
    return "it is left by `exit`" if choice.label and any(each.target == choice.label for each in jumps) else None


def _extract(choice: prog.IfOp, loop: prog.LoopOp, callees: Callees) -> None:
    chain = [choice]
    while (link := _else_if(chain[-1])) and not obstacle(link, loop, callees):
        chain.append(link)
    counter_matters = is_read_after(root_of(loop.counter), loop)
    lines = [*editing.markers_of(loop), loop, *editing.closers_of(loop)]
    inside = list(loop.body.block.ops)
    leading, trailing = inside[: inside.index(choice)], inside[inside.index(choice) + 1 :]
    move_all(editing.ahead_of(loop), inside)
    for region in (*(each.then for each in chain), chain[-1].otherwise):
        statements: list[Operation] = list(region.block.ops)
        if statements or counter_matters:
            copies = [prog.Builder.at_end(region).move(each.clone()) for each in lines]
            body = copies[lines.index(loop)].regions[1]
            requests = [
                each.clone() for each in (*leading, *trailing) if isinstance(each, claw.Request | prog.VariableOp)
            ]
            move_all(prog.Builder.at_end(body), (*requests, *statements))
    if link := _else_if_in_loop(chain[-1]):
        link.remove_flags("chained")
        prog.drop_spelling(link)
    for op in (*lines, *(each for each in (*leading, *trailing) if isinstance(each, claw.Request))):
        prog.erase(op)


def _else_if(choice: prog.IfOp) -> prog.IfOp | None:
    first = choice.otherwise.block.first_op
    return first if isinstance(first, prog.IfOp) and first.has("chained") else None


def _else_if_in_loop(choice: prog.IfOp) -> prog.IfOp | None:
    inner = (op for op in prog.statements_in(choice.otherwise) if isinstance(op, prog.IfOp))
    first = next(inner, None)
    return first if first is not None and first.has("chained") else None
