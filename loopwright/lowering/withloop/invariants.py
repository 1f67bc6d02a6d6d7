"""Takes the WITH-loops and calls that do not depend on a loop out of it."""

from __future__ import annotations

from contextlib import nullcontext
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from loopwright.dialects import prog
from loopwright.dialects.withloop import is_loop, terms
from loopwright.dialects.withloop.terms import Term
from loopwright.lowering.withloop.facts import has_effect, mentioned_in, runs_at_all, written_in


@dataclass(frozen=True)
class HoistInvariantsPass(ModulePass):
    """Computes once, if the loop runs at all, what every iteration would compute alike.

    { iv -> a[iv] / sum(a) }  ->  total = sum(a); { iv -> a[iv] / total }

    Single expressions are left to the later stages.
    """

    name = "withloop-hoist-invariants"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        loops = [each for each in prog.statements_in(op) if isinstance(each, prog.LoopOp | prog.WhileOp)]
        for loop in reversed(loops) if prog.settings_of(op).level else ():
            if any(map(_is_heavy, loop.body.block.ops)) and any(map(_is_heavy, found := _invariants_of(loop))):
                _hoist(loop, found)


def _is_heavy(statement: Operation) -> bool:
    return any(
        is_loop(op) or isinstance(op, prog.CallOp | prog.AllocateOp) for op in (statement, *prog.walk(statement))
    )


def _invariants_of(loop: prog.LoopOp | prog.WhileOp) -> list[Operation]:
    """With the declarations of what they write. Nothing that may fail passes output, which would then be lost."""
    statements = [op for op in loop.body.block.ops if not isinstance(op, prog.VariableOp)]
    own = {op.place for op in loop.body.block.ops if isinstance(op, prog.VariableOp)}
    writes, mentions = ({op: set(find(op)) for op in statements} for find in (written_in, mentioned_in))
    first_effect = next((n for n, op in enumerate(statements) if any(map(has_effect, prog.walk(op)))), len(statements))
    found = statements[:first_effect]
    varying = {each for each in written_in(loop) if not loop.is_ancestor(each.owner)}
    varying.update(*(writes[op] for op in statements[first_effect:]))
    while lost := [op for op in found if not varying.isdisjoint(mentions[op])]:
        found = [op for op in found if varying.isdisjoint(mentions[op])]
        varying.update(*(writes[op] for op in lost))
    needed = own & set().union(*(mentions[op] for op in found))
    return [op for op in loop.body.block.ops if op in found or (op.results and op.results[0] in needed)]


def _hoist(loop: prog.LoopOp | prog.WhileOp, invariants: list[Operation]) -> None:
    builder = prog.Builder.before(loop)
    runs: Term = runs_at_all(loop) if isinstance(loop, prog.LoopOp) else terms.term_of(loop.condition)
    for op in invariants:
        if isinstance(op, prog.VariableOp):
            builder.move(op)
    with nullcontext() if runs.known else builder.if_(lambda: terms.emit(builder, runs, is_index=True)):
        for op in invariants:
            if not isinstance(op, prog.VariableOp):
                builder.move(op)
