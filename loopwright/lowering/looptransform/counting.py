"""Gives a loop whose step is known only at run time a counter that the model can follow.

for i = a, b, s { S(i) }  ->  for n = 0, (b - a + s) / s - 1 { i = a + n*s; S(i) }
"""

from __future__ import annotations

from xdsl.dialects.builtin import i64
from xdsl.ir import SSAValue

from loopwright.analysis.effects import Callees, effects_of
from loopwright.analysis.liveness import is_read_after
from loopwright.analysis.polyhedral.model import spelling_of
from loopwright.dialects import prog
from loopwright.lowering.looptransform.gathering import folded
from loopwright.lowering.ranges import trip_count


def count_iterations(loop: prog.LoopOp, callees: Callees) -> None:
    """Leaves the loop alone unless its bounds can be read again at any time."""
    counter, range_ = loop.counter, loop.range
    if prog.integer_value(range_[2]) is not None:
        return
    bounds, whole = effects_of(list(loop.bounds.ops), callees), effects_of(loop, callees)
    if not bounds.is_pure or whole.may_change(bounds) or whole.has("jump"):
        return
    if any(isinstance(op, prog.JumpOp) and op.kind.data == prog.Jump.EXIT for op in prog.statements_in(loop)):
        return

    def range_at(builder: prog.Builder) -> list[SSAValue]:
        return [builder.convert(builder.copy(each), i64) for each in range_]

    def advance(builder: prog.Builder, variable: SSAValue, iterations: SSAValue | None) -> None:
        with builder.statement() as statement:
            first, last, step = range_at(builder)
            count = trip_count(builder, first, last, step) if iterations is None else builder.load(iterations)
            value = builder.convert(
                builder.apply("add", first, builder.apply("mul", count, step)), prog.content_of(variable)
            )
            builder.store(_exact(value), variable)
        prog.erase_unused(statement)

    if is_read_after(counter, loop):
        advance(prog.Builder.after(loop), counter, None)
    number = prog.Builder.before(loop).variable(f"{spelling_of(counter)}_number", i64)
    advance(prog.Builder.at_start(loop.body), counter, number)
    old = list(loop.bounds.ops)
    builder = prog.Builder.at_end(loop.bounds)
    builder.fill(loop.bounds, lambda: [0, builder.apply("sub", trip_count(builder, *range_at(builder)), 1), 1])
    for op in reversed(old):
        prog.erase(op)
    loop.operands = (number, *loop.shared)
    loop.set(names=prog.words([*loop.words_of("names"), folded(loop, spelling_of(counter))]))
    prog.forget_spelling(loop)


def _exact(value: SSAValue) -> SSAValue:
    if isinstance(value.owner, prog.ApplyOp) and value.owner.function.data == "convert":
        value.owner.add_flags("exact")
    return value
