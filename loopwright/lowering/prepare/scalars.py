"""Shows the scheduler how the sizes in a procedure relate."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import IntegerType, ModuleOp, i64
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from loopwright.analysis.effects import expression_ops
from loopwright.analysis.linear import linear_form
from loopwright.analysis.places import has_flag
from loopwright.dialects import prog
from loopwright.lowering.prepare.reallocations import drop_reallocations
from loopwright.lowering.prepare.unchanging import Unchanging, is_passed, only_reads
from loopwright.lowering.ranges import trip_count

_BOUNDS = (prog.Inquiry.LOWER, prog.Inquiry.UPPER, prog.Inquiry.EXTENT)


@dataclass(frozen=True)
class ForwardSizesPass(ModulePass):
    """Replaces an integer that is set once, to something that the procedure never changes, by that expression.

    n = size(a); for i in 2..n  ->  for i in 2..size(a)

    The bounds of a local array that is declared or allocated once are such integers too. A variable that only earlier
    statements of the procedure set, as by reading it, counts as one that never changes. An assignment that is sure
    to find its array in the right shape loses its test for reallocation.
    """

    name = "forward-sizes"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for procedure in prog.procedures_in(op) if prog.settings_of(op).level >= 2 else ():
            unchanging = Unchanging(procedure)
            _Forwarder(unchanging).forward_all()
            if drop_reallocations(procedure, unchanging):
                _Forwarder(unchanging).forward_all()
            for loop in prog.statements_in(procedure):
                if isinstance(loop, prog.LoopOp):
                    _drop_empty_extent(loop)
            prog.erase_unused(procedure)


def _drop_empty_extent(loop: prog.LoopOp) -> None:
    """A loop over `max(n, 0)` elements is a loop over `n`, which the scheduler can compare with others."""
    first, last, step = loop.range
    length = linear_form(last) - linear_form(first)
    maxima = [op for op in loop.bounds.ops if isinstance(op, prog.ApplyOp) and op.function.data == "max"]
    if len(maxima) == 1 and prog.integer_value(step) == 1 and prog.integer_value(maxima[0].operands[1]) == 0:
        (extent,) = maxima
        if (length - linear_form(extent.result)).number == -1 and extent not in expression_ops(first):
            prog.replace_op(extent, extent.operands[0])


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


class _Forwarder:
    def __init__(self, unchanging: Unchanging) -> None:
        self.unchanging = unchanging

    def forward_all(self) -> None:
        for statement in prog.statements_in(self.unchanging.procedure):
            last = statement.body.block.last_op if isinstance(statement, prog.StatementOp) else None
            if isinstance(last, prog.StoreOp):
                self.forward_store(last)
            elif isinstance(last, prog.AllocateOp):
                self.forward_allocation(last)
            elif isinstance(statement, prog.VariableOp) and not is_passed(statement.place, prog.Passing.DESCRIPTOR):
                self.forward_bounds([statement.place], statement.bound_values)

    def forward_store(self, store: prog.StoreOp) -> None:
        variable = store.place
        if not isinstance(store.value.type, IntegerType) or not self.unchanging.is_plain(variable, prog.Storage.LOCAL):
            return
        needed = self.unchanging.declarations_of([store.value])
        if needed is not None and all(
            use.operation is store or only_reads(use.operation, use.index) for use in variable.uses
        ):
            # Whatever reads the variable before the store reads an undefined value, for which this one will do.
            for load in [use.operation for use in variable.uses]:
                if isinstance(load, prog.LoadOp) and all(self._is_declared_before(each, load) for each in needed):
                    prog.replace_op(load, prog.Builder.before(load).copy(store.value))

    def forward_allocation(self, allocation: prog.AllocateOp) -> None:
        others = [use.operation for use in allocation.box.uses if use.operation is not allocation]
        is_the_only_one = all(isinstance(op, prog.DerefOp | prog.DeallocateOp | prog.InquireOp) for op in others)
        if is_the_only_one and self.unchanging.is_plain(allocation.box, prog.Storage.LOCAL):
            self.forward_bounds([op.place for op in others if isinstance(op, prog.DerefOp)], allocation.bounds)

    def forward_bounds(self, arrays: Sequence[SSAValue], bounds: Sequence[SSAValue]) -> None:
        if not arrays or len(bounds) != 2 * prog.rank_of(prog.content_of(arrays[0])):
            return
        needed = [self.unchanging.declarations_of([each]) for each in bounds]
        for inquiry in [use.operation for array in arrays if not has_flag(array, "assumed_size") for use in array.uses]:
            if isinstance(inquiry, prog.InquireOp) and inquiry.what.data in _BOUNDS and inquiry.dimension is not None:
                start = 2 * inquiry.dimension.data
                ends = needed[start : start + 1 + (inquiry.what.data != prog.Inquiry.LOWER)]
                if ends and all(  # An array of assumed rank is asked about dimensions that it may not have.
                    end is not None and all(self._is_declared_before(each, inquiry) for each in end) for end in ends
                ):
                    prog.replace_op(inquiry, _bound(inquiry, *bounds[start : start + 2]))

    def _is_declared_before(self, declaration: Operation, op: Operation) -> bool:
        if declaration.parent is None or (here := declaration.parent.find_ancestor_op_in_block(op)) is None:
            return False
        if declaration in (turns := self.unchanging.turns) and here in turns:
            return turns[declaration] < turns[here]
        # Elsewhere only another declaration's bounds can come earlier, and they are few.
        return not isinstance(here, prog.Declaration) or declaration.is_before_in_block(here)
