"""Shows the scheduler how the sizes in a procedure relate."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import IntegerType, ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from loopwright.analysis.effects import expression_ops
from loopwright.analysis.places import has_flag, storage_of
from loopwright.dialects import prog

_LONGEST_EXPRESSION = 12
_CHEAP = ("add", "sub", "mul", "neg", "min", "max", "convert", "paren")


@dataclass(frozen=True)
class ForwardSizesPass(ModulePass):
    """Replaces an integer that is set once, to something that the procedure never changes, by that expression.

    n = size(a); for i in 2..n  ->  for i in 2..size(a)
    """

    name = "forward-sizes"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for procedure in prog.procedures_in(op) if prog.settings_of(op).level >= 2 else ():
            forwarder = _Forwarder(procedure)
            for statement in prog.statements_in(procedure):
                if isinstance(statement, prog.StatementOp) and isinstance(statement.body.block.last_op, prog.StoreOp):
                    forwarder.forward(statement.body.block.last_op)


def _only_reads(user: Operation, index: int) -> bool:
    if isinstance(user, prog.CallOp):
        return user.words_of("intents")[index : index + 1] == ("in",)
    return isinstance(user, prog.LoadOp)


class _Forwarder:
    def __init__(self, procedure: prog.ProcedureOp) -> None:
        self.procedure = procedure
        self.constant_arguments: dict[SSAValue, bool] = {}

    def forward(self, store: prog.StoreOp) -> None:
        variable = store.place
        if not isinstance(store.value.type, IntegerType) or not self._is_plain(variable, prog.Storage.LOCAL):
            return
        ops = expression_ops(store.value)
        if len(ops) > _LONGEST_EXPRESSION or not all(map(self._is_invariant, ops)):
            return
        if not all(use.operation is store or _only_reads(use.operation, use.index) for use in variable.uses):
            return
        # Whatever reads the variable before the store reads an undefined value, for which this one will do.
        needed = [each.owner for op in ops for each in op.operands if isinstance(each.owner, prog.VariableOp)]
        for load in [use.operation for use in variable.uses]:
            if isinstance(load, prog.LoadOp) and all(self._is_declared_before(each, load) for each in needed):
                load.result.replace_all_uses_with(prog.Builder.before(load).copy(store.value))
                prog.erase(load)

    def _is_declared_before(self, declaration: Operation, op: Operation) -> bool:
        if declaration.parent is None or (here := declaration.parent.find_ancestor_op_in_block(op)) is None:
            return False
        # Only another declaration's bounds can come earlier, and they are few.
        return not isinstance(here, prog.Declaration) or declaration.is_before_in_block(here)

    def _is_plain(self, variable: SSAValue, storage: prog.Storage) -> bool:
        op = variable.owner
        is_shared = has_flag(variable, "target", "may_overlap", "volatile", "live_out", "optional")
        is_own = isinstance(op, prog.VariableOp) and prog.procedure_of(op) is self.procedure
        return is_own and storage_of(variable) == storage and not is_shared

    def _is_invariant(self, op: Operation) -> bool:
        if isinstance(op, prog.InquireOp):
            # An array's own bounds are fixed where it is declared.
            variable = op.base.owner
            is_outermost = isinstance(variable, prog.VariableOp) and variable.parent_op() is self.procedure
            return is_outermost and op.dimension is not None and not has_flag(op.base, "optional")
        if isinstance(op, prog.LoadOp):
            if op.place not in self.constant_arguments:
                is_read_only = all(_only_reads(use.operation, use.index) for use in op.place.uses)
                self.constant_arguments[op.place] = is_read_only and self._is_plain(op.place, prog.Storage.ARGUMENT)
            return self.constant_arguments[op.place]
        return isinstance(op, prog.ConstantOp) or (isinstance(op, prog.ApplyOp) and op.function.data in _CHEAP)
