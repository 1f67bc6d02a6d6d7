"""Removes what no output depends on."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from loopwright.dialects import prog, withloop
from loopwright.lowering.withloop.facts import (
    has_effect,
    statement_of,
    written_by,
)


@dataclass(frozen=True)
class RemoveDeadPass(ModulePass):
    """Removes the statements and WITH-loops whose results are never used, with the checks inside those loops."""

    name = "withloop-remove-dead"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for procedure in prog.procedures_in(op):
            remove_dead(procedure)


def _own_ops(statement: Operation) -> list[Operation]:
    """The op and its expressions, without the statements inside it."""
    return [statement, *(statement.regions[0].block.ops if statement.regions else ())]


def _only_checks(op: Operation) -> bool:
    return isinstance(op, prog.CallOp) and not op.results and not written_by(op)


def _loop_that_may_drop(op: Operation) -> Operation | None:
    generators = (each for each in prog.ancestors(op) if isinstance(each, withloop.GeneratorOp))
    return next((statement_of(each) for each in generators if not each.has(withloop.ORDERED)), None)


def remove_dead(procedure: prog.ProcedureOp) -> None:
    statements = [op for op in prog.statements_in(procedure) if not isinstance(op, prog.YieldOp)]
    implied: dict[Operation | None, list[Operation]] = defaultdict(list)
    """What is needed once the key is. Variables stand for themselves, and nothing for the program."""
    implied[None] += procedure.arguments
    for statement in statements:
        for op in _own_ops(statement):
            implied[statement] += [each.owner for each in op.operands if isinstance(each.owner, prog.VariableOp)]
            for variable in written_by(op):
                assert isinstance(variable.owner, Operation)
                implied[variable.owner].append(statement)
            if isinstance(op, prog.FailOp | withloop.CheckOp) or has_effect(op) or _only_checks(op):
                implied[_loop_that_may_drop(op)].append(statement)
        implied[statement].append(statement_of(statement))
    needed: set[Operation] = set()
    pending = implied[None]
    while pending:
        if (op := pending.pop()) not in needed:
            needed.add(op)
            pending += implied[op]
    for statement in reversed(statements):
        if statement not in needed:
            prog.erase(statement)
