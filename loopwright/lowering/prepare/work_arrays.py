"""Turns a block's allocatable work arrays into automatic ones, which can shrink, and which lanes can each have."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import AnyFloat, ComplexType, IntegerType, ModuleOp, i64
from xdsl.ir import Block, Operation, SSAValue
from xdsl.passes import ModulePass

from loopwright.analysis.effects import Callees, effects_of, expression_ops
from loopwright.analysis.linear import Linear, linear_form
from loopwright.analysis.places import has_flag
from loopwright.dialects import prog


@dataclass(frozen=True)
class MakeAutomaticPass(ModulePass):
    """Declares a procedure's allocatable work array where it is allocated, if that happens once.

    allocate(w(n)); w = x(:n); ..; deallocate(w)  ->  real :: w(n); w = x(:n); ..
    """

    name = "make-automatic"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        callees, settings = Callees(), prog.settings_of(op)
        for procedure in prog.procedures_in(op) if settings.auto and settings.target != "gpu" else ():
            has_labels = any(isinstance(each, prog.LabelOp) for each in procedure.body.ops)
            if not has_labels and not procedure.has("program") and not procedure.has("recursive"):
                make_automatic(procedure.body.block, callees)


def make_automatic(block: Block, callees: Callees) -> None:
    """Takes those that one unconditional statement allocates, and whose shape stays. There must be no labels."""
    for op in list(block.ops):
        if op.parent is not None and (allocation := _allocation_in(op)) and _is_plain(allocation.box, block):
            if (upkeep := _upkeep(op, allocation, callees)) is not None:
                _replace(allocation, op, upkeep)
            elif _is_superseded(op, allocation):
                prog.erase(op)


def _is_plain(box: SSAValue, block: Block) -> bool:
    variable, content = box.owner, prog.content_of(box)
    if not isinstance(variable, prog.VariableOp) or not isinstance(content, prog.AllocatableType):
        return False
    is_own = variable.parent is block and variable.storage.data == prog.Storage.LOCAL
    has_numbers = isinstance(prog.element_of(content.target), IntegerType | AnyFloat | ComplexType | prog.LogicalType)
    return is_own and has_numbers and prog.rank_of(content.target) > 0 and not has_flag(box, "target", "volatile")


def _sole_action(op: Operation | None) -> Operation | None:
    """The last op of a statement, if the others only compute its operands."""
    ops = list(op.body.block.ops) if isinstance(op, prog.StatementOp) else []
    return ops[-1] if ops and effects_of(ops[:-1]).is_pure and not any(each.regions for each in ops) else None


def _allocation_in(op: Operation | None) -> prog.AllocateOp | None:
    """Of an `allocate` statement, or of the test with which an assignment begins."""
    if isinstance(op, prog.IfOp) and op.has("unlikely") and op.otherwise.block.is_empty:
        match [_sole_action(each) for each in op.then.block.ops]:
            case [prog.DeallocateOp() as freeing, prog.AllocateOp() as allocation] if freeing.box is allocation.box:
                return None if allocation.named else allocation
    action = _sole_action(op)
    return action if isinstance(action, prog.AllocateOp) and not action.named else None


def _upkeep(start: Operation, allocation: prog.AllocateOp, callees: Callees) -> set[Operation] | None:
    """The other statements that act on the descriptor, if an automatic array would not need any of them."""
    assert start.parent is not None
    ops, found = list(start.parent.ops), set[Operation]()
    later = ops[ops.index(start) + 1 :]
    for user in (use.operation for use in allocation.box.uses if not start.is_ancestor(use.operation)):
        top, statement = start.parent.find_ancestor_op_in_block(user), user.parent_op()
        assert top is not None and statement is not None
        is_freeing = isinstance(user, prog.DeallocateOp) and not user.named and _sole_action(statement) is user
        if is_freeing and isinstance(top, prog.DeferOp) and list(top.body.block.ops) == [statement]:
            found.add(top)
        elif top not in later or isinstance(top, prog.ProcedureOp):
            return None
        elif is_freeing and statement is top and not _allocates(ops[ops.index(top) :]):
            found.add(top)
        elif (test := _test_of_shape(statement, allocation.box)) is not None:
            if not _has_same_shape(allocation, test, later, callees):
                return None
            found.add(test)
        elif not isinstance(user, prog.DerefOp):
            return None
    return found


def _is_superseded(start: Operation, allocation: prog.AllocateOp) -> bool:
    """Whether the next to name the array is an assignment, which leaves it with the same bounds either way."""
    assert start.parent is not None
    users = {start.parent.find_ancestor_op_in_block(use.operation) for use in allocation.box.uses}
    ops = list(start.parent.ops)
    if any(isinstance(op, prog.ProcedureOp) for op in users) or not isinstance(start, prog.StatementOp):
        return False
    following = next((op for op in ops[ops.index(start) + 1 :] if op in users), None)
    again = _allocation_in(following) if isinstance(following, prog.IfOp) else None
    if again is None or again.box is not allocation.box:
        return False
    lowers = [[prog.integer_value(each) for each in op.bounds[::2]] for op in (allocation, again)]
    return lowers[0] == lowers[1] and None not in lowers[0]


def _allocates(ops: list[Operation]) -> bool:
    """If so, what was freed before them is meant to be reused."""
    return any(isinstance(each, prog.AllocateOp | prog.CallOp) for op in ops for each in prog.walk(op))


def _test_of_shape(holder: Operation, box: SSAValue) -> Operation | None:
    for op in (holder, holder.parent_op()):
        if isinstance(op, prog.IfOp) and (allocation := _allocation_in(op)) and allocation.box is box:
            return op
    return None


def _has_same_shape(first: prog.AllocateOp, test: Operation, later: list[Operation], callees: Callees) -> bool:
    def lengths(allocation: prog.AllocateOp | None) -> list[Linear]:
        ends = list(map(linear_form, allocation.bounds if allocation else ()))
        return [upper - lower for lower, upper in zip(ends[::2], ends[1::2], strict=True)]

    needed = effects_of([op for each in first.bounds for op in expression_ops(each)], callees)
    return lengths(first) == lengths(_allocation_in(test)) and not effects_of(later, callees).may_change(needed)


def _replace(allocation: prog.AllocateOp, start: Operation, upkeep: set[Operation]) -> None:
    variable, builder = allocation.box.owner, prog.Builder.before(start)
    assert isinstance(variable, prog.VariableOp) and isinstance(variable.content, prog.AllocatableType)
    array = builder.variable(
        variable.spelling.data,
        variable.content.target,
        lambda: [builder.convert(builder.copy(each), i64) for each in allocation.bounds],
    )
    for op in (start, *upkeep):
        prog.erase(op)
    for use in list(variable.place.uses):
        prog.replace_op(use.operation, array)
    prog.erase(variable)
