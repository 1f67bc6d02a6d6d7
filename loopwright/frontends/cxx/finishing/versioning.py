"""Lets a loop count although its bound is in an array, by a test just before it that it does not write there.

for (w = top; w >= weight[k]; w--) best[w] = ...
  ->  if (weight[k] is not among best[weight[k]..top]) the counted loop; else the loop that reads its bound each time
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce

from xdsl.dialects.builtin import i64
from xdsl.ir import SSAValue

from loopwright.analysis.effects import expression_ops
from loopwright.analysis.linear import linear_form
from loopwright.dialects import prog
from loopwright.frontends.cxx.lifting.ranges import cannot_trap


def is_swept(place: SSAValue, loop: prog.LoopOp, exposed: Sequence[SSAValue]) -> bool:
    """Whether an element moves evenly with the counter, and else depends only on scalars that stay as they are."""
    element = place.owner
    if not isinstance(element, prog.ElementOp) or not isinstance(element.base.owner, prog.VariableOp):
        return False
    written = {op.place for op in prog.walk(loop.body) if isinstance(op, prog.StoreOp)}
    written |= {op.counter for op in (loop, *prog.walk(loop.body)) if isinstance(op, prog.LoopOp)}
    for term in (term for subscript in element.subscripts for term in linear_form(subscript).terms):
        if isinstance(term.value.owner, prog.LoadOp) and term.value.owner.place is loop.counter:
            continue
        for op in expression_ops(term.value):
            variable = op.place.owner if isinstance(op, prog.LoadOp) else None
            is_private = (
                isinstance(variable, prog.VariableOp)
                and not loop.is_ancestor(variable)
                and variable.place not in exposed
            )
            if not (cannot_trap(op) or (is_private and isinstance(op, prog.LoadOp) and op.place not in written)):
                return False
    return not loop.is_ancestor(element.base.owner)


def version(loop: prog.LoopOp, pairs: Sequence[tuple[SSAValue, SSAValue]]) -> None:
    """Each pair is a place that the bounds read, and one that `is_swept`."""
    builder = prog.Builder.before(loop)

    def are_apart() -> SSAValue:
        return reduce(partial(builder.apply, "and"), (_misses(builder, loop, *pair) for pair in pairs))

    with builder.if_(are_apart) as choice:
        builder.move(loop)
    with builder.inside(choice.otherwise):
        _rereading_copy(builder, loop)


def _misses(builder: prog.Builder, loop: prog.LoopOp, read: SSAValue, written: SSAValue) -> SSAValue:
    def address(place: SSAValue, counter: SSAValue | None = None) -> SSAValue:
        loads = (op for op in expression_ops(place) if isinstance(op, prog.LoadOp) and op.place is loop.counter)
        copies: dict[SSAValue, SSAValue] = {op.results[0]: counter for op in loads if counter is not None}
        return builder.convert(builder.inquire(prog.Inquiry.ADDRESS, builder.copy(place, copies)), i64)

    ends = [address(written, builder.copy(each)) for each in loop.range[:2]]
    at, (read_size, written_size) = (
        address(read),
        (prog.size_of(prog.content_of(each)) or 0 for each in (read, written)),
    )
    below = builder.apply("le", builder.apply("add", at, read_size), builder.apply("min", *ends))
    return builder.apply(
        "or", below, builder.apply("ge", at, builder.apply("add", builder.apply("max", *ends), written_size))
    )


def _rereading_copy(builder: prog.Builder, loop: prog.LoopOp) -> None:
    first, last, step = loop.range
    relation = "le" if (prog.integer_value(step) or 1) > 0 else "ge"
    builder.set(loop.counter, lambda: builder.copy(first))
    label = None if loop.label is None else loop.label.data
    with builder.while_(lambda: builder.apply(relation, builder.load(loop.counter), builder.copy(last)), label) as copy:
        copies: dict[SSAValue, SSAValue] = {}
        for op in loop.body.block.ops:
            builder.move(op.clone(copies))
    with builder.inside(copy.advance):
        builder.set(loop.counter, lambda: builder.apply("add", builder.load(loop.counter), builder.copy(step)))
