"""Clears a loop over time of what would keep it from being scheduled as one nest."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce

from xdsl.context import Context
from xdsl.dialects.builtin import AnyFloat, IntegerType, ModuleOp, i64
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.passes import ModulePass

from loopwright.analysis.effects import Effects, effects_of, effects_of_value, expression_ops
from loopwright.analysis.linear import linear_form, structure_of
from loopwright.analysis.places import path_of
from loopwright.dialects import prog
from loopwright.lowering.ranges import HeldRange, set_bounds
from loopwright.lowering.schedule.flat_loops import with_rows
from loopwright.lowering.schedule.time_swaps import copy_of_body, last_of, unroll_swaps

_LARGEST_BODY = 6000
"""Ops."""


@dataclass(frozen=True)
class RegulariseTimeLoopsPass(ModulePass):
    """Takes occasional output, reallocation, swaps of buffers and temporaries out of loops that repeat sweeps."""

    name = "regularise-time-loops"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        settings = prog.settings_of(op)
        if settings.auto and settings.output == "native" and settings.target != "gpu":
            for loop in reversed([each for each in prog.statements_in(op) if isinstance(each, prog.LoopOp)]):
                if _repeats_sweeps(loop):
                    _regularise(loop)


def _steps_of(block: Block) -> Iterator[Operation]:
    for op in block.ops:
        yield from _steps_of(op.body.block) if isinstance(op, prog.BlockOp) else [op]


def _repeats_sweeps(loop: prog.LoopOp) -> bool:
    """Whether the body has loops that write the same elements in every iteration, and none that follow its counter."""
    sweeps = [op for op in _steps_of(loop.body.block) if isinstance(op, prog.LoopOp)]
    if not sweeps or loop.words_of("flags") or loop.width is not None or not prog.integer_value(loop.range[2]):
        return False
    ops = list(prog.walk(loop.body))
    swept = [op for sweep in sweeps for op in prog.walk(sweep)]
    places = [op.place for op in swept if isinstance(op, prog.StoreOp) and isinstance(op.place.owner, prog.ElementOp)]
    if not places or len(ops) > _LARGEST_BODY or any(isinstance(op, prog.LabelOp | prog.ProcedureOp) for op in ops):
        return False
    ends = [end for sweep in sweeps for end in sweep.range]
    slices = [op.place for op in swept if isinstance(op, prog.ElementOp) and len(op.subscripts) > 1]
    return not any(effects_of_value(each).may_read(loop.counter) for each in (*places, *ends, *slices))


def _regularise(loop: prog.LoopOp) -> None:
    steady = [op for op in loop.body.block.ops if not _is_interruption(op)]
    tests = [op for op in steady for op in _steps_of_op(op) if _is_reallocation(op)]
    plain = [each for op in steady for each in _steps_of_op(op) if each not in tests]
    has_calls = any(isinstance(op, prog.CallOp) for top in plain for op in prog.walk(top))
    if has_calls or any(each.kind != "stop" for each in effects_of(plain).others):
        return
    remaining: prog.LoopOp | None = loop
    if len(steady) < len(loop.body.block.ops):
        remaining = _between_interruptions(loop, steady)
    if remaining is not None:
        _settle_allocations(remaining)
        _hoist_temporaries(remaining)
        with_rows(remaining, partial(_is_invariant, loop=remaining, changes=effects_of(remaining)))
        unroll_swaps(remaining)


def _steps_of_op(op: Operation) -> list[Operation]:
    return list(_steps_of(op.body.block)) if isinstance(op, prog.BlockOp) else [op]


def _is_invariant(value: SSAValue, loop: prog.LoopOp, changes: Effects) -> bool:
    """Whether it is the same throughout the loop, and can be computed before it."""
    effects = effects_of_value(value)
    is_still = not changes.may_change(effects) and not effects.may_read(loop.counter)
    return effects.is_pure and is_still and all(_is_there_before(op, loop) for op in _sources_of(value))


def _is_there_before(source: Operation | Block, loop: prog.LoopOp) -> bool:
    if isinstance(source, prog.Declaration):
        return not loop.is_ancestor(source) and not source.has("optional")
    if isinstance(source, prog.ApplyOp) and source.function.data in prog.DIVISIONS:
        return not isinstance(source.result.type, IntegerType) or bool(prog.integer_value(source.operands[1]))
    if isinstance(source, prog.LoadOp):
        return not any(isinstance(step, prog.DerefOp) for step in path_of(source.place).steps)
    if isinstance(source, prog.DerefOp):
        return not any(isinstance(step, prog.DerefOp) for step in path_of(source.base).steps)
    return not isinstance(source, prog.ElementOp | prog.ViewOp)


def _sources_of(value: SSAValue) -> Iterator[Operation | Block]:
    for op in expression_ops(value):
        yield op
        yield from (operand.owner for inner in (op, *prog.walk(op)) for operand in inner.operands)


# Occasional output


def _is_interruption(op: Operation) -> bool:
    """An `if` without `else` that does more than compute."""
    if not isinstance(op, prog.IfOp) or not op.otherwise.block.is_empty or _is_reallocation(op):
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
    if not is_counter or not all(_is_invariant(each, loop, changes) for each in (wanted, period) if each):
        return None
    gap = b.apply("sub", b.convert(b.copy(wanted), i64), b.apply("add", now, form.constant))
    if period is None:
        return b.apply("select", b.apply("lt", gap, 0), 1 << 40, gap)
    return b.apply("mod", gap, b.apply("max", b.apply("abs", b.convert(b.copy(period), i64)), 1))


def _between_interruptions(loop: prog.LoopOp, steady: Sequence[Operation]) -> prog.LoopOp | None:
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


# Reallocation on assignment


def _is_reallocation(op: Operation) -> bool:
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
        and all(_is_invariant(op.result, loop, changes) for op in family)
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


def _settle_allocations(loop: prog.LoopOp) -> None:
    """Runs the loop as it is until the arrays fit and start alike, as they soon do, and then takes that for granted."""
    steps = list(_steps_of(loop.body.block))
    tests = [op for op in steps if isinstance(op, prog.IfOp) and _is_reallocation(op)]
    sweeps = [op for op in steps if op not in tests]
    changes = effects_of(sweeps)
    families = _lower_bounds(sweeps, loop, changes)
    starts = {
        inquiry: number
        for inquiry, number in _known_lower_bounds(sweeps, tests).items()
        if _is_invariant(inquiry.result, loop, changes) and not any(inquiry in family for family in families)
    }
    if not (tests or families) or not all(_is_invariant(op.condition, loop, changes) for op in tests):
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


# Temporaries


def _hoist_temporaries(loop: prog.LoopOp) -> None:
    """Makes one variable serve all steps, since a tile takes several steps before the next tile takes any."""
    changes = effects_of(loop)
    for op in list(_steps_of(loop.body.block)):
        if not isinstance(op, prog.VariableOp) or op.storage.data != prog.Storage.LOCAL:
            continue
        if not isinstance(prog.element_of(op.content), IntegerType | AnyFloat | prog.LogicalType):
            continue
        if prog.rank_of(op.content):
            if all(_is_invariant(bound, loop, changes) for bound in op.bound_values):
                _own_block(loop).move(op)
        elif (statement := _constant_setting(op, loop, changes)) is not None:
            for each in (op, statement):
                _own_block(loop).move(each)
            changes = effects_of(loop)


def _constant_setting(variable: prog.VariableOp, loop: prog.LoopOp, changes: Effects) -> Operation | None:
    """The one statement that sets a scalar, if it gives the same value in every step."""
    store, *others = [use.operation for use in variable.place.uses if not isinstance(use.operation, prog.LoadOp)] or [
        None
    ]
    if others or not isinstance(store, prog.StoreOp) or not _is_invariant(store.value, loop, changes):
        return None
    statement, computed = store.parent_op(), expression_ops(store.value)
    is_alone = isinstance(statement, prog.StatementOp) and set(statement.body.block.ops) == {store, *computed}
    return statement if is_alone and statement in list(_steps_of(loop.body.block)) else None


def _own_block(loop: prog.LoopOp) -> prog.Builder:
    """A builder just before the loop, in a block that ends with it."""
    holder = loop.parent_op()
    if not isinstance(holder, prog.BlockOp) or loop.next_op is not None:
        b = prog.Builder.before(loop)
        with b.scope():
            b.move(loop)
    return prog.Builder.before(loop)
