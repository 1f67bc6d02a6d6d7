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
