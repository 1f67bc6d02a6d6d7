"""Shows the scheduler how the sizes in a procedure relate."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf

from xdsl.context import Context
from xdsl.dialects.builtin import IntegerType, ModuleOp, i64
from xdsl.ir import Block, Operation, SSAValue
from xdsl.passes import ModulePass

from loopwright.analysis.effects import expression_ops
from loopwright.analysis.linear import linear_form
from loopwright.analysis.places import has_flag, storage_of
from loopwright.dialects import prog
from loopwright.lowering.ranges import trip_count

_LONGEST_EXPRESSION = 12
_BOUNDS = (prog.Inquiry.LOWER, prog.Inquiry.UPPER, prog.Inquiry.EXTENT)
_CHEAP = ("add", "sub", "mul", "neg", "min", "max", "convert", "paren")


@dataclass(frozen=True)
class ForwardSizesPass(ModulePass):
    """Replaces an integer that is set once, to something that the procedure never changes, by that expression.

    n = size(a); for i in 2..n  ->  for i in 2..size(a)

    The bounds of a local array that is declared or allocated once are such integers too. A variable that only earlier
    statements of the procedure set, as by reading it, counts as one that never changes.
    """

    name = "forward-sizes"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for procedure in prog.procedures_in(op) if prog.settings_of(op).level >= 2 else ():
            forwarder = _Forwarder(procedure)
            for statement in prog.statements_in(procedure):
                last = statement.body.block.last_op if isinstance(statement, prog.StatementOp) else None
                if isinstance(last, prog.StoreOp):
                    forwarder.forward_store(last)
                elif isinstance(last, prog.AllocateOp):
                    forwarder.forward_allocation(last)
                elif isinstance(statement, prog.VariableOp) and not _is_passed(
                    statement.place, prog.Passing.DESCRIPTOR
                ):
                    forwarder.forward_bounds([statement.place], statement.bound_values)
            prog.erase_unused(procedure)


def _only_reads(user: Operation, index: int) -> bool:
    if isinstance(user, prog.CallOp):
        return user.words_of("intents")[index : index + 1] == ("in",)
    return isinstance(user, prog.LoadOp)


def _is_passed(variable: SSAValue, passing: prog.Passing) -> bool:
    op = variable.owner
    return isinstance(op, prog.VariableOp) and op.passing is not None and op.passing.data == passing


def _is_extent(value: SSAValue) -> bool:
    return isinstance(value.owner, prog.InquireOp) and value.owner.what.data == prog.Inquiry.EXTENT


def _bound(inquiry: prog.InquireOp, lower: SSAValue, upper: SSAValue) -> SSAValue:
    builder = prog.Builder.before(inquiry)
    first = builder.convert(builder.copy(lower), i64)
    if inquiry.what.data == prog.Inquiry.LOWER:
        return first
    last, length = builder.convert(builder.copy(upper), i64), linear_form(upper) - linear_form(lower)
    if length.constant >= -1 and all(factor > 0 and _is_extent(term.value) for term, factor in length.terms.items()):
        if inquiry.what.data == prog.Inquiry.UPPER:
            return last
        return builder.apply("add", builder.apply("sub", last, first), 1)
    extent = trip_count(builder, first, last, builder.constant(1))
    return (
        extent
        if inquiry.what.data == prog.Inquiry.EXTENT
        else builder.apply("add", builder.apply("sub", first, 1), extent)
    )


def _turns_in(body: Block) -> dict[Operation, int]:
    """Numbers the statements of a body that are over before the next begins: those before any label."""
    turns = {}
    for turn, op in enumerate(body.ops):
        if not isinstance(op, prog.ProcedureOp | prog.DeferOp):
            if any(isinstance(each, prog.LabelOp) for each in (op, *prog.statements_in(op))):
                break
            turns[op] = turn
    return turns


class _Forwarder:
    def __init__(self, procedure: prog.ProcedureOp) -> None:
        self.procedure = procedure
        self.constant_arguments: dict[SSAValue, bool] = {}
        self.last_changes: dict[SSAValue, float] = {}
        self.turns = _turns_in(procedure.body.block)

    def forward_store(self, store: prog.StoreOp) -> None:
        variable = store.place
        if not isinstance(store.value.type, IntegerType) or not self._is_plain(variable, prog.Storage.LOCAL):
            return
        needed = self._declarations_if_invariant([store.value])
        if needed is not None and all(
            use.operation is store or _only_reads(use.operation, use.index) for use in variable.uses
        ):
            # Whatever reads the variable before the store reads an undefined value, for which this one will do.
            for load in [use.operation for use in variable.uses]:
                if isinstance(load, prog.LoadOp) and all(self._is_declared_before(each, load) for each in needed):
                    prog.replace_op(load, prog.Builder.before(load).copy(store.value))

    def forward_allocation(self, allocation: prog.AllocateOp) -> None:
        others = [use.operation for use in allocation.box.uses if use.operation is not allocation]
        is_the_only_one = all(isinstance(op, prog.DerefOp | prog.DeallocateOp | prog.InquireOp) for op in others)
        if is_the_only_one and self._is_plain(allocation.box, prog.Storage.LOCAL):
            self.forward_bounds([op.place for op in others if isinstance(op, prog.DerefOp)], allocation.bounds)

    def forward_bounds(self, arrays: Sequence[SSAValue], bounds: Sequence[SSAValue]) -> None:
        if not arrays or len(bounds) != 2 * prog.rank_of(prog.content_of(arrays[0])):
            return
        needed = [self._declarations_if_invariant([each]) for each in bounds]
        for inquiry in [use.operation for array in arrays if not has_flag(array, "assumed_size") for use in array.uses]:
            if isinstance(inquiry, prog.InquireOp) and inquiry.what.data in _BOUNDS and inquiry.dimension is not None:
                start = 2 * inquiry.dimension.data
                ends = needed[start : start + 1 + (inquiry.what.data != prog.Inquiry.LOWER)]
                if all(
                    end is not None and all(self._is_declared_before(each, inquiry) for each in end) for end in ends
                ):
                    prog.replace_op(inquiry, _bound(inquiry, *bounds[start : start + 2]))

    def _declarations_if_invariant(self, values: Sequence[SSAValue]) -> list[Operation] | None:
        """The variables that some short expressions use, if the procedure never changes their values."""
        ops = [op for value in values for op in expression_ops(value)]
        if len(ops) > _LONGEST_EXPRESSION * len(values) or not all(map(self._is_invariant, ops)):
            return None
        return [each.owner for op in ops for each in op.operands if isinstance(each.owner, prog.VariableOp)]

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

    def _turn_of(self, op: Operation) -> float:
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
        if isinstance(op, prog.LoadOp) and self._is_plain(op.place, prog.Storage.LOCAL):
            if op.place not in self.last_changes:
                writers = (use.operation for use in op.place.uses if not _only_reads(use.operation, use.index))
                self.last_changes[op.place] = max(map(self._turn_of, writers), default=inf)
            return self.last_changes[op.place] < self._turn_of(op) < inf
        if isinstance(op, prog.LoadOp):
            if op.place not in self.constant_arguments:
                # Old code copies an argument just because the caller also passes it as one that changes.
                is_promised = has_flag(op.place, "intent_in") or _is_passed(op.place, prog.Passing.VALUE)
                is_read_only = is_promised and all(_only_reads(use.operation, use.index) for use in op.place.uses)
                self.constant_arguments[op.place] = is_read_only and self._is_plain(op.place, prog.Storage.ARGUMENT)
            return self.constant_arguments[op.place]
        return isinstance(op, prog.ConstantOp) or (isinstance(op, prog.ApplyOp) and op.function.data in _CHEAP)
