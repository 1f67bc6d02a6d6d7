"""Takes reallocation on assignment out of a loop over time."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import partial, reduce

from xdsl.ir import Attribute, Operation, SSAValue

from loopwright.analysis.effects import Effects, effects_of
from loopwright.analysis.linear import structure_of
from loopwright.dialects import prog
from loopwright.lowering.ranges import HeldRange, set_bounds
from loopwright.lowering.schedule.time_loops.steps import is_invariant, steps_of
from loopwright.lowering.schedule.time_loops.swaps import copy_of_body, last_of


def is_reallocation(op: Operation) -> bool:
    if not isinstance(op, prog.IfOp) or not op.otherwise.block.is_empty:
        return False
    inside = list(prog.walk(op))
    has_others = any(isinstance(each, prog.CallOp | prog.JumpOp | prog.LoopOp) for each in inside)
    return not has_others and any(isinstance(each, prog.AllocateOp) for each in inside)


def _array_of(inquiry: prog.InquireOp) -> Hashable:
    return structure_of(inquiry.base)


def _lower_bounds(steps: Sequence[Operation], loop: prog.LoopOp, changes: Effects) -> list[list[prog.InquireOp]]:
    """The inquiries of several arrays' lower bounds in one dimension, if a whole-array assignment starts at one.

    Such an assignment pairs elements by position and the other sweeps by subscript, which hides how far apart they are.
    """
    families: dict[tuple[int, Attribute | None], list[prog.InquireOp]] = {}
    for op in (op for step in steps for op in prog.walk(step)):
        if isinstance(op, prog.InquireOp) and op.what.data == prog.Inquiry.LOWER:
            families.setdefault((prog.rank_of(prog.content_of(op.base)), op.dimension), []).append(op)
    starts = {op.range[0].owner for step in steps for op in (step, *prog.walk(step)) if isinstance(op, prog.LoopOp)}
    return [
        family
        for family in families.values()
        if len(set(map(_array_of, family))) > 1
        and not starts.isdisjoint(family)
        and all(is_invariant(op.result, loop, changes) for op in family)
    ]


def _known_lower_bounds(steps: Sequence[Operation], tests: Sequence[Operation]) -> dict[prog.InquireOp, int]:
    """The inquiries of the lower bounds that reallocation would give a constant, each with that."""
    allocations = {op.box: op for test in tests for op in prog.walk(test) if isinstance(op, prog.AllocateOp)}
    found = {}
    for op in (op for step in steps for op in prog.walk(step)):
        if isinstance(op, prog.InquireOp) and op.what.data == prog.Inquiry.LOWER and op.dimension is not None:
            allocation = allocations.get(op.base.owner.base) if isinstance(op.base.owner, prog.DerefOp) else None
            bounds = allocation.bounds[2 * op.dimension.data :] if allocation else ()
            if bounds and (number := prog.integer_value(bounds[0])) is not None:
                found[op] = number
    return found


def settle_allocations(loop: prog.LoopOp) -> None:
    """Runs the loop as it is until the arrays fit and start alike, as they soon do, and then takes that for granted."""
    steps = list(steps_of(loop.body.block))
    tests = [op for op in steps if isinstance(op, prog.IfOp) and is_reallocation(op)]
    sweeps = [op for op in steps if op not in tests]
    changes = effects_of(sweeps)
    families = _lower_bounds(sweeps, loop, changes)
    starts = {
        inquiry: number
        for inquiry, number in _known_lower_bounds(sweeps, tests).items()
        if is_invariant(inquiry.result, loop, changes) and not any(inquiry in family for family in families)
    }
    if not (tests or families) or not all(is_invariant(op.condition, loop, changes) for op in tests):
        return
    if not all(effects_of(op.test.block.ops).is_pure for op in tests):
        return
    b, kind = prog.Builder.before(loop), prog.content_of(loop.counter)
    held = HeldRange.of(loop, b)
    done = b.temporary("done", lambda: b.constant(0))

    def counter_now() -> SSAValue:
        return b.convert(held.counter_after(b, b.load(done)), kind)

    def is_unsettled() -> SSAValue:
        others = [(first, each) for first, *rest in families for each in {_array_of(op): op for op in rest}.values()]
        differences = [b.apply("ne", b.copy(first.result), b.copy(each.result)) for first, each in others]
        asked = {structure_of(each.result): each for each in starts}.values()
        differences += [b.apply("ne", b.copy(each.result), starts[each]) for each in asked]
        any_test = reduce(partial(b.apply, "or"), [*(b.copy(op.condition) for op in tests), *differences])
        return b.apply("and", any_test, b.apply("lt", b.load(done), b.load(held.trips)))

    with b.while_(is_unsettled):
        step = b.temporary("step", counter_now)
        copy_of_body(b, list(loop.body.block.ops), {loop.counter: step})
        b.set(done, lambda: b.apply("add", b.load(done), 1))
    for model, *rest in families:
        for inquiry in rest:
            inquiry.result.replace_all_uses_with(prog.Builder.before(inquiry).copy(model.result))
    for inquiry, number in starts.items():
        prog.replace_op(inquiry, prog.Builder.before(inquiry).constant(number))
    for op in tests:
        prog.erase(op)
    first, end = b.temporary("first", counter_now), b.temporary("last", lambda: b.convert(last_of(b, held), kind))
    set_bounds(b, loop, lambda: [b.load(first), b.load(end), held.step])
