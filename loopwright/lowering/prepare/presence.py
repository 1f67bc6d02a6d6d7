"""What is known of optional arguments where a procedure is inlined."""

from __future__ import annotations

from xdsl.dialects.builtin import i1
from xdsl.ir import Operation, SSAValue

from loopwright.analysis.places import has_flag
from loopwright.dialects import prog


def is_absent(actual: SSAValue) -> bool:
    return isinstance(actual.owner, prog.AbsentOp)


def if_present(actual: SSAValue) -> SSAValue:
    """An elemental call chooses between an element and nothing."""
    choice = actual.owner
    if isinstance(choice, prog.ConditionalOp) and is_absent(prog.yielded(choice, 1)[0]):
        return prog.yielded(choice, 0)[0]
    return actual


def stand_in(builder: prog.Builder, dummy: prog.VariableOp) -> SSAValue:
    """For an absent argument, which only code that does not run may name."""
    shape = dummy.content.shape if isinstance(dummy.content, prog.ArrayType) else ()
    bounds = [end for extent in shape for end in (1, extent or 0)]
    return builder.variable(dummy.spelling.data, dummy.content, (lambda: bounds) if shape else None)


def answer_presence(present: SSAValue, actual: SSAValue) -> None:
    """Replaces the question, which was about the dummy."""
    inquiry = present.owner
    assert isinstance(inquiry, Operation)
    builder, op = prog.Builder.before(inquiry), actual.owner
    if isinstance(op, prog.ConditionalOp):
        answer = builder.copy(op.condition)
    elif isinstance(op, prog.DerefOp) or has_flag(actual, "optional"):
        answer = builder.inquire(prog.Inquiry.PRESENT, builder.copy(actual))
    else:
        answer = builder.constant(not is_absent(actual), i1)
    prog.replace_op(inquiry, answer)


def _truth_of(value: SSAValue) -> bool | None:
    op = value.owner
    if isinstance(op, prog.ConstantOp):
        return bool(op.number) if value.type == i1 else None
    if not isinstance(op, prog.ApplyOp) or op.function.data not in ("not", "and", "or", "paren"):
        return None
    truths, decisive = [_truth_of(each) for each in op.operands], op.function.data == "or"
    if len(truths) == 1:
        return None if truths[0] is None else truths[0] != (op.function.data == "not")
    return decisive if decisive in truths else None if None in truths else not decisive


def drop_settled_branches(root: Operation) -> None:
    for branch in reversed([op for op in prog.statements_in(root) if isinstance(op, prog.IfOp)]):
        is_plain = branch.label is None and not any(isinstance(op, prog.CallOp) for op in prog.walk(branch.test))
        if is_plain and (truth := _truth_of(branch.condition)) is not None:
            builder = prog.Builder.before(branch)
            with builder.scope():
                for op in list((branch.then if truth else branch.otherwise).ops):
                    builder.move(op)
            prog.erase(branch)
