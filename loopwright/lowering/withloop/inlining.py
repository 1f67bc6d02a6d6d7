"""Inlining of specialised functions."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from functools import partial

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass

from loopwright.dialects import prog, withloop
from loopwright.lowering.withloop.edits import copy_statements
from loopwright.lowering.withloop.facts import statement_of

_SMALL = 150
_SMALL_IN_A_WITH_LOOP = 2000
"""In ops. A call would keep a WITH-loop from being vectorised."""
_GROWTH = 20_000
"""Ops that the program may gain."""


@dataclass(frozen=True)
class InlinePass(ModulePass):
    """Inlines a procedure that is called once or is small, unless it is recursive or `noinline`.

    The frontend has only the function's text to judge by. This pass sees what specialisation has left of it.
    """

    name = "withloop-inline"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        procedures = [each for each in prog.procedures_in(op) if each.has("private")]
        allowance = _GROWTH
        # A procedure is written when it is complete, and so after those that it calls.
        for procedure in procedures:
            if procedure.has("recursive") or procedure.has("noinline") or not prog.settings_of(op).level:
                continue
            calls = [each for each in _calls_in(op) if each.symbol == procedure.symbol]
            size = sum(1 for _ in prog.walk(procedure))
            for call in calls:
                if len(calls) == 1 or size <= min(allowance, _largest_at(call)):
                    allowance -= size * (len(calls) > 1)
                    _inline(procedure, call)
        _erase_uncalled(op, procedures)


def _calls_in(module: ModuleOp) -> list[prog.CallOp]:
    statements = (each for each in prog.statements_in(module) if isinstance(each, prog.StatementOp))
    return [last for each in statements if isinstance(last := each.body.block.last_op, prog.CallOp)]


def _largest_at(call: prog.CallOp) -> int:
    return (
        _SMALL_IN_A_WITH_LOOP
        if any(isinstance(each, withloop.GeneratorOp) for each in prog.ancestors(call))
        else _SMALL
    )


def _inline(procedure: prog.ProcedureOp, call: prog.CallOp) -> None:
    builder, names = prog.Builder.before(statement_of(call)), dict[SSAValue, SSAValue]()
    for argument, given in zip(procedure.arguments, call.operands, strict=True):
        is_place = isinstance(given.type, prog.RefType)
        names[argument.place] = (
            given if is_place else builder.temporary(argument.spelling.data, partial(builder.copy, given))
        )
    arguments = set(procedure.arguments)
    copy_statements(builder, [op for op in procedure.body.block.ops if op not in arguments], names)
    prog.erase(statement_of(call))


def _erase_uncalled(module: ModuleOp, procedures: list[prog.ProcedureOp]) -> None:
    counts = Counter(each.symbol for each in _calls_in(module))
    for procedure in reversed(procedures):
        if not counts[procedure.symbol]:
            counts.subtract(op.symbol for op in prog.walk(procedure) if isinstance(op, prog.CallOp))
            prog.erase(procedure)
