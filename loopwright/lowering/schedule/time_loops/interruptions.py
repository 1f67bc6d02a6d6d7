"""Takes occasional output out of a loop over time, so that the steps between two such run as one nest."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial, reduce

from xdsl.dialects.builtin import IntegerType, i64
from xdsl.ir import Block, Operation, SSAValue

from loopwright.analysis.effects import Effects, effects_of
from loopwright.analysis.linear import linear_form
from loopwright.dialects import prog
from loopwright.lowering.ranges import HeldRange
from loopwright.lowering.schedule.time_loops.allocations import is_reallocation
from loopwright.lowering.schedule.time_loops.steps import is_invariant
from loopwright.lowering.schedule.time_loops.swaps import copy_of_body, last_of


def is_interruption(op: Operation) -> bool:
    """An `if` without `else` that does more than compute."""
    if not isinstance(op, prog.IfOp) or not op.otherwise.block.is_empty or is_reallocation(op):
        return False
    return any(isinstance(each, prog.CallOp | prog.JumpOp) for each in prog.walk(op.then))


def _wait(b: prog.Builder, test: SSAValue, loop: prog.LoopOp, changes: Effects, now: SSAValue) -> SSAValue | None:
    """For how many steps from the counter's value `now` the test is sure to be false, if that can be told."""
    op = test.owner
    if not isinstance(op, prog.ApplyOp):
        return None
    function = op.function.data
    if function in ("or", "and"):
        waits = [each for operand in op.operands if (each := _wait(b, operand, loop, changes, now)) is not None]
        is_known = len(waits) == 2 or (waits and function == "and")
        return reduce(partial(b.apply, "min" if function == "or" else "max"), waits) if is_known else None
    if function != "eq" or not isinstance(op.operands[0].type, IntegerType):
        return None
    moving, wanted = op.operands
    period = None
    if isinstance(inner := moving.owner, prog.ApplyOp) and inner.function.data in ("rem", "mod"):
        moving, period = inner.operands
    form = linear_form(moving)
    is_counter = len(form.terms) == 1 and form.coefficient(loop.counter) == 1
    if not is_counter or not all(is_invariant(each, loop, changes) for each in (wanted, period) if each):
        return None
    gap = b.apply("sub", b.convert(b.copy(wanted), i64), b.apply("add", now, form.constant))
    if period is None:
        return b.apply("select", b.apply("lt", gap, 0), 1 << 40, gap)
    return b.apply("mod", gap, b.apply("max", b.apply("abs", b.convert(b.copy(period), i64)), 1))


def between_interruptions(loop: prog.LoopOp, steady: Sequence[Operation]) -> prog.LoopOp | None:
    """for t { S; if (t % k == 0) O }  ->  while (t <= last) { for t = t, next multiple { S }; if (t % k == 0) O }

    Gives the inner loop. Interruptions may come before the steady statements, and after them.
    """
    ops = list(loop.body.block.ops)
    start = ops.index(steady[0])
    before, after = ops[:start], ops[start + len(steady) :]
    if ops[start : start + len(steady)] != list(steady) or prog.integer_value(loop.range[2]) != 1:
        return None
    if any(each not in steady and not any(top.is_ancestor(each) for top in steady) for each in _users_of(steady)):
        return None
    jumps = [op for top in (*before, *after) for op in prog.walk(top) if isinstance(op, prog.JumpOp)]
    if any(op.kind.data == prog.Jump.CYCLE and op.target == loop.label for op in jumps):
        return None
    changes, kind = effects_of(steady), prog.content_of(loop.counter)

    def quiet_steps(b: prog.Builder, now: SSAValue) -> list[SSAValue | None]:
        tests = [(op.condition, int(op in before)) for op in (*before, *after) if isinstance(op, prog.IfOp)]
        return [_wait(b, test, loop, changes, b.apply("add", now, ahead)) for test, ahead in tests]

    trial = prog.Builder(Block(), loop.location)
    is_known = None not in quiet_steps(trial, trial.constant(0))
    trial.block.drop_all_references()
    if not is_known or not all(effects_of(op.regions[0].block.ops).is_pure for op in (*before, *after)):
        return None
    b = prog.Builder.before(loop)
    held = HeldRange.of(loop, b)

    def now() -> SSAValue:
        return b.convert(b.load(loop.counter), i64)

    def end_of_run() -> SSAValue:
        waits = [b.apply("add", now(), wait) for wait in quiet_steps(b, now()) if wait is not None]
        return reduce(partial(b.apply, "min"), waits, last_of(b, held))

    b.set(loop.counter, lambda: b.convert(b.load(held.first), kind))
    label = None if loop.label is None else loop.label.data
    with b.while_(lambda: b.apply("le", now(), last_of(b, held)), label) as outer:
        for op in before:
            b.move(op)
        end, step = b.temporary("end", lambda: b.convert(end_of_run(), kind)), b.variable("step", kind)
        with b.loop(step, lambda: [b.load(loop.counter), b.load(end), 1]) as inner:
            copy_of_body(b, steady, {loop.counter: step})
        b.set(loop.counter, lambda: b.load(end))
        for op in after:
            b.move(op)
    with b.inside(outer.advance):
        b.set(loop.counter, lambda: b.apply("add", b.load(loop.counter), 1))
    prog.erase(loop)
    return inner


def _users_of(ops: Sequence[Operation]) -> Iterator[Operation]:
    return (use.operation for op in ops for result in op.results for use in result.uses)
