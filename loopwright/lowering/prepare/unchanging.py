"""The expressions of a procedure that keep their values from where they stand to its end."""

from __future__ import annotations

from collections.abc import Sequence
from math import inf

from xdsl.ir import Block, Operation, SSAValue

from loopwright.analysis.effects import expression_ops
from loopwright.analysis.places import has_flag, storage_of
from loopwright.dialects import prog

_LONGEST_EXPRESSION = 12
_CHEAP = ("add", "sub", "mul", "neg", "min", "max", "convert", "paren")


def only_reads(user: Operation, index: int) -> bool:
    if isinstance(user, prog.CallOp):
        return user.words_of("intents")[index : index + 1] == ("in",)
    return isinstance(user, prog.LoadOp)


def is_passed(variable: SSAValue, passing: prog.Passing) -> bool:
    op = variable.owner
    return isinstance(op, prog.VariableOp) and op.passing is not None and op.passing.data == passing


def _turns_in(body: Block) -> dict[Operation, int]:
    """Numbers the statements of a body that are over before the next begins: those before any label."""
    turns = {}
    for turn, op in enumerate(body.ops):
        if not isinstance(op, prog.ProcedureOp | prog.DeferOp):
            if any(isinstance(each, prog.LabelOp) for each in (op, *prog.statements_in(op))):
                break
            turns[op] = turn
    return turns


class Unchanging:
    def __init__(self, procedure: prog.ProcedureOp) -> None:
        self.procedure = procedure
        self.constant_arguments: dict[SSAValue, bool] = {}
        self.last_changes: dict[SSAValue, float] = {}
        self.turns = _turns_in(procedure.body.block)

    def declarations_of(self, values: Sequence[SSAValue]) -> list[Operation] | None:
        """The variables that some short expressions use, if the procedure never changes their values."""
        ops = [op for value in values for op in expression_ops(value)]
        if len(ops) > _LONGEST_EXPRESSION * len(values) or not all(map(self._is_invariant, ops)):
            return None
        return [each.owner for op in ops for each in op.operands if isinstance(each.owner, prog.VariableOp)]

    def is_plain(self, variable: SSAValue, storage: prog.Storage) -> bool:
        op = variable.owner
        is_shared = has_flag(variable, "target", "may_overlap", "volatile", "live_out", "optional")
        is_own = isinstance(op, prog.VariableOp) and prog.procedure_of(op) is self.procedure
        return is_own and storage_of(variable) == storage and not is_shared

    def turn_of(self, op: Operation) -> float:
        """Infinite for what may run at any time, and for what gives a variable another name."""
        top = self.procedure.body.block.find_ancestor_op_in_block(op)
        is_named = isinstance(op, prog.YieldOp | prog.InquireOp | prog.CastOp)
        return inf if top is None or is_named else self.turns.get(top, inf)

    def _is_invariant(self, op: Operation) -> bool:
        if isinstance(op, prog.InquireOp):
            # An array's own bounds are fixed where it is declared.
            variable = op.base.owner
            is_outermost = isinstance(variable, prog.VariableOp) and variable.parent_op() is self.procedure
            return is_outermost and op.dimension is not None and not has_flag(op.base, "optional")
        if isinstance(op, prog.LoadOp) and self.is_plain(op.place, prog.Storage.LOCAL):
            if op.place not in self.last_changes:
                writers = (use.operation for use in op.place.uses if not only_reads(use.operation, use.index))
                self.last_changes[op.place] = max(map(self.turn_of, writers), default=inf)
            return self.last_changes[op.place] < self.turn_of(op) < inf
        if isinstance(op, prog.LoadOp):
            if op.place not in self.constant_arguments:
                # Old code copies an argument just because the caller also passes it as one that changes.
                is_promised = has_flag(op.place, "intent_in") or is_passed(op.place, prog.Passing.VALUE)
                is_read_only = is_promised and all(only_reads(use.operation, use.index) for use in op.place.uses)
                self.constant_arguments[op.place] = is_read_only and self.is_plain(op.place, prog.Storage.ARGUMENT)
            return self.constant_arguments[op.place]
        return isinstance(op, prog.ConstantOp) or (isinstance(op, prog.ApplyOp) and op.function.data in _CHEAP)
