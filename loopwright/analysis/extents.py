"""What is known at compile time of loops' lengths and arrays' strides."""

from __future__ import annotations

from xdsl.ir import Operation, SSAValue

from loopwright.analysis.linear import Linear, linear_form
from loopwright.dialects import prog


def constant_trips(loop: prog.LoopOp) -> tuple[int, int | None]:
    """The fewest and the most iterations that a loop can have."""
    first, last, step = loop.range
    by = prog.integer_value(step)
    if not by:
        return 0, None
    length = (linear_form(last) - linear_form(first)) * (1 if by > 0 else -1)
    most = min((bound.constant for bound in upper_bounds(length) if not bound.terms), default=None)
    trips = None if most is None else max(0, most // abs(by) + 1)
    return (trips or 0) if not length.terms else 0, trips


def upper_bounds(form: Linear) -> list[Linear]:
    """Forms that are at least as large, with `min` and `max` opened up."""
    for term, factor in form.terms.items():
        op = term.value.owner
        if isinstance(op, prog.ApplyOp) and op.function.data == ("min" if factor > 0 else "max"):
            rest = form - Linear({term: factor})
            return [bound for each in op.operands for bound in upper_bounds(rest + linear_form(each) * factor)]
    return [form]


def depth_of(op: Operation) -> int:
    """Of its deepest nest of loops."""
    inner = (depth_of(each) for region in op.regions for each in region.block.ops if not each.results)
    return isinstance(op, prog.LoopOp) + max(inner, default=0)


def is_dense(array: SSAValue) -> bool:
    """Whether neighbours along the first dimension are certain to be neighbours in memory."""
    if isinstance(prog.element_of(prog.content_of(array)), prog.ClassType):
        return False
    match op := array.owner:
        case prog.VariableOp():
            is_described = op.passing is not None and op.passing.data == prog.Passing.DESCRIPTOR
            return not is_described or op.has("contiguous") or op.has("dense")
        case prog.AssociateOp():
            return isinstance(op.selected.type, prog.RefType) and is_dense(op.selected)
        case prog.DerefOp():
            is_contiguous = isinstance(op.base.owner, prog.VariableOp) and op.base.owner.has("contiguous")
            return is_contiguous or isinstance(prog.content_of(op.base), prog.AllocatableType)
        case prog.SectionOp():
            first = op.subscripts[0]
            is_unit = isinstance(first, prog.Range) and (first.step is None or prog.integer_value(first.step) == 1)
            return is_unit and is_dense(op.base)
        case prog.ComponentOp():
            return prog.rank_of(prog.content_of(op.base)) == 0
        case prog.NameOp():
            return is_dense(op.base)
    return isinstance(op, prog.ViewOp)
