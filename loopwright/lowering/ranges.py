"""A loop's range, held in variables, for passes that cut the loop into pieces."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial, reduce

from xdsl.dialects.builtin import i32, i64
from xdsl.ir import SSAValue

from loopwright.analysis.linear import Linear
from loopwright.dialects import prog


def widened(builder: prog.Builder, value: SSAValue) -> SSAValue:
    """A copy of an integer expression, in `i64`."""
    return _in_64_bits(builder, builder.copy(value))


def shifted_end(end: SSAValue) -> prog.ApplyOp | None:
    """As `n - 1`, which is how C's `i < n` ends. It is the one signed sum that may not fit its type."""
    op = end.owner
    if not isinstance(op, prog.ApplyOp) or op.function.data not in ("add", "sub") or op.has("wraps"):
        return None
    return op if end.type == i32 and prog.integer_value(op.operands[1]) == 1 else None


def _in_64_bits(builder: prog.Builder, end: SSAValue) -> SSAValue:
    if (op := shifted_end(end)) is None:
        return builder.convert(end, i64)
    return builder.apply(op.function.data, builder.convert(op.operands[0], i64), 1)


def built(builder: prog.Builder, form: Linear) -> SSAValue:
    parts = (builder.apply("mul", widened(builder, term.value), factor) for term, factor in form.terms.items())
    return reduce(partial(builder.apply, "add"), parts, builder.constant(form.constant))


def trip_count(builder: prog.Builder, first: SSAValue, last: SSAValue, step: SSAValue) -> SSAValue:
    numbers = [number for number in map(prog.integer_value, (first, last, step)) if number is not None]
    if len(numbers) == 3 and numbers[2]:
        return builder.constant(max(0, (numbers[1] - numbers[0]) // numbers[2] + 1))
    first, last, step = (_in_64_bits(builder, each) for each in (first, last, step))
    past = builder.apply("add", builder.apply("sub", last, first), step)
    return builder.apply("max", past if prog.integer_value(step) == 1 else builder.apply("div", past, step), 0)


def only_if_it_runs(loop: prog.LoopOp) -> None:
    """Puts a loop with pure bounds under a test that it has an iteration, so that code can move to just before it."""
    builder = prog.Builder.before(loop)

    def runs() -> SSAValue:
        copies: dict[SSAValue, SSAValue] = {}
        return builder.apply("gt", trip_count(builder, *(builder.copy(each, copies) for each in loop.range)), 0)

    with builder.if_(runs) as guard:
        builder.move(loop)
    with builder.inside(guard.otherwise):
        builder.set(loop.counter, lambda: builder.copy(loop.range[0]))


def set_bounds(builder: prog.Builder, loop: prog.LoopOp, bounds: prog.Values) -> None:
    """Replaces the first, last and step of a loop by what `bounds` builds with the builder."""
    for op in reversed(list(loop.bounds.ops)):
        prog.erase(op)
    builder.fill(loop.bounds, bounds, prog.content_of(loop.counter))


@dataclass(frozen=True)
class HeldRange:
    """`i64` variables. The step is a number if it is constant."""

    first: SSAValue
    step: SSAValue | int
    trips: SSAValue

    @classmethod
    def of(cls, loop: prog.LoopOp, builder: prog.Builder) -> HeldRange:
        """Evaluates the loop's bounds, once, where the builder is."""
        first, trips = builder.variable("first", i64), builder.variable("trips", i64)
        step = prog.integer_value(loop.range[2]) or builder.variable("step", i64)
        with builder.statement():
            copies: dict[SSAValue, SSAValue] = {}
            for op in list(loop.bounds.ops)[:-1]:
                builder.move(op.clone(copies))
            values = [copies[each] for each in loop.range]
            builder.store(builder.convert(values[0], i64), first)
            builder.store(trip_count(builder, *values), trips)
            if not isinstance(step, int):
                builder.store(builder.convert(values[2], i64), step)
        return cls(first, step, trips)

    def step_value(self, builder: prog.Builder) -> SSAValue:
        return builder.constant(self.step) if isinstance(self.step, int) else builder.load(self.step)

    def counter_after(self, builder: prog.Builder, iterations: SSAValue) -> SSAValue:
        moved = iterations if self.step == 1 else builder.apply("mul", iterations, self.step_value(builder))
        return builder.apply("add", builder.load(self.first), moved)

    def finish(self, builder: prog.Builder, counter: SSAValue) -> None:
        """Leaves the loop's own counter as the loop would."""
        with builder.statement():
            final = self.counter_after(builder, builder.load(self.trips))
            builder.store(builder.convert(final, prog.content_of(counter)), counter)
