"""Moves `error stop` out of loops, which can then have vectors and threads."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count

from xdsl.context import Context
from xdsl.dialects.builtin import AnyFloat, ComplexType, IntegerType, ModuleOp, i64
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from loopwright.analysis.cost import SHORT_LOOP
from loopwright.analysis.effects import Callees, Effects, effects_of, effects_of_value, expression_ops
from loopwright.analysis.endings import is_ending
from loopwright.analysis.extents import constant_trips
from loopwright.analysis.linear import linear_form, structure_of
from loopwright.dialects import prog

_NONE = 1 << 62
_MOST_STOPS = 16


@dataclass(frozen=True)
class DeferStopsPass(ModulePass):
    """Has an iteration that fails only say so, and stops after the loop as the first of them would have.

    for i { if (c) error stop; S }  ->  for i { if (c) { first = min(first, i); cycle }; S }; if (first) error stop

    Nothing can see what later iterations store, since the process ends.
    """

    name = "defer-stops"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        settings, callees, labels = prog.settings_of(op), Callees(), count(1)
        if not settings.auto or settings.shared or settings.target == "gpu":
            return
        statements = list(prog.statements_in(op))
        holders = {_long_loop_around(each) for each in statements if is_plain_error_stop(each)}
        for each in (each for each in statements if each in holders):
            loop: Operation | None = each
            while isinstance(loop, prog.LoopOp) and _may_run_on(loop, callees):
                outer = loop.parent_op()
                is_alone = all(other is loop or other.results for other in loop.parent.ops) if loop.parent else False
                _defer(loop, f"asserted.{next(labels)}")
                loop = outer if is_alone else None


def is_plain_error_stop(statement: Operation | None) -> bool:
    """Whether a statement is `error stop` with constants only."""
    if not isinstance(statement, prog.StatementOp) or not isinstance(call := statement.body.block.last_op, prog.CallOp):
        return False
    is_error = is_ending(call) and prog.integer_value(call.arguments[0]) == 1
    return is_error and all(op is call or isinstance(op, prog.ConstantOp) for op in statement.body.ops)


def _long_loop_around(op: Operation) -> prog.LoopOp | None:
    loop = prog.loop_around(op)
    is_short = loop is not None and (constant_trips(loop)[1] or 2 * SHORT_LOOP) <= SHORT_LOOP
    return _long_loop_around(loop) if loop is not None and is_short else loop


def _may_run_on(loop: prog.LoopOp, callees: Callees) -> bool:
    """Whether later iterations can do no harm: they end, have no output, and cannot leave their arrays."""
    stops = [op for op in prog.statements_in(loop) if is_plain_error_stop(op)]
    is_directed = any(map(loop.has, ("parallel", "transformed", "openmp", "columns"))) or loop.width is not None
    if not 0 < len(stops) <= _MOST_STOPS or is_directed or (prog.integer_value(loop.range[2]) or 0) <= 0:
        return False
    if any(isinstance(op, prog.WhileOp | prog.LabelOp | prog.DeferOp) for op in prog.statements_in(loop)):
        return False
    effects = effects_of(loop, callees)
    writes = [each for each in effects.writes if each.op.parent_op() not in stops]
    return (
        all(each.op.parent_op() in stops for each in effects.others)
        and all(isinstance(each.op, prog.StoreOp | prog.LoopOp) for each in writes)
        and all(isinstance(each.place.owner, prog.VariableOp) or _is_real(each.place) for each in writes)
        and _is_one_sweep(loop, effects)
        and not any(_may_guard_a_subscript(stop, loop, Effects(writes)) for stop in stops)
        and _follows_counters(loop, Effects([each for each in writes if isinstance(each.op, prog.StoreOp)]))
    )


def _is_one_sweep(loop: prog.LoopOp, effects: Effects) -> bool:
    """Whether it goes through arrays once. A loop over time might go on for hours after its failure."""
    elements = [each for each in effects.accesses if isinstance(each.place.owner, prog.ElementOp)]
    inner_writes = (each for each in elements if each.writes and _long_loop_around(each.op) is not loop)
    return any(_moves_with(each.place, loop) for each in elements) and all(
        _moves_with(each.place, loop) for each in inner_writes
    )


def _moves_with(place: SSAValue, loop: prog.LoopOp) -> bool:
    subscripts = (each for op in expression_ops(place) if isinstance(op, prog.ElementOp) for each in op.subscripts)
    return any(linear_form(each).coefficient(loop.counter) for each in subscripts)


def _may_guard_a_subscript(stop: Operation, loop: prog.LoopOp, writes: Effects) -> bool:
    """As a test of integers that change does, like `i == size`. The tests that this pass adds are unlikely ones."""
    branches = (op for op in prog.ancestors(stop) if isinstance(op, prog.IfOp) and loop.is_ancestor(op))
    return any(
        isinstance(op, prog.ApplyOp)
        and op.function.data in prog.COMPARISONS
        and _are_integers(op)
        and writes.may_change(effects_of_value(op.results[0]))
        for branch in branches
        if not branch.has("unlikely")
        for op in prog.walk(branch.test)
    )


def _are_integers(op: prog.ApplyOp) -> bool:
    return all(isinstance(each.type, IntegerType) for each in op.operands)


def _follows_counters(loop: prog.LoopOp, stores: Effects) -> bool:
    """Whether nothing that could fault depends on data, which may be anything after the first failure."""
    needs = map(effects_of_value, _risky_numbers(loop))
    return not any(
        stores.may_change(needed) or any(isinstance(each.place.owner, prog.ElementOp) for each in needed.reads)
        for needed in needs
    )


def _risky_numbers(loop: prog.LoopOp) -> Iterator[SSAValue]:
    for op in prog.walk(loop.body):
        if isinstance(op, prog.PartOp):
            yield from (each for each in op.operands if isinstance(each.type, IntegerType))
        elif isinstance(op, prog.LoopOp):
            yield from op.range
        elif isinstance(op, prog.ApplyOp) and op.function.data in prog.DIVISIONS and _are_integers(op):
            yield op.operands[1]


def _is_real(place: SSAValue) -> bool:
    return isinstance(prog.content_of(place), AnyFloat | ComplexType)


def _defer(loop: prog.LoopOp, spare_label: str) -> None:
    """`first` holds the counter of the iteration that failed, and in its last digit which statement it reached."""
    builder = prog.Builder.before(loop)
    first = builder.temporary("first_failure", lambda: builder.constant(_NONE))
    loop.set(label=loop.label or spare_label)
    assert loop.label is not None
    kinds: dict[Hashable, tuple[int, Operation]] = {}
    for stop in [op for op in prog.statements_in(loop) if is_plain_error_stop(op)]:
        arguments = (each for op in stop.regions[0].ops for each in op.operands)
        number, _ = kinds.setdefault(tuple(map(structure_of, arguments)), (len(kinds), stop))
        inside = prog.Builder.before(stop)
        with inside.statement():
            key = inside.apply("mul", inside.convert(inside.load(loop.counter), i64), _MOST_STOPS)
            inside.store(inside.apply("min", inside.load(first), inside.apply("add", key, number)), first)
        inside.add(prog.JumpOp(prog.Jump.CYCLE, loop.label.data))
        stop.detach()
    after = prog.Builder.after(loop)

    def has_reached(number: int) -> SSAValue:
        is_it = after.apply("eq", after.apply("mod", after.load(first), _MOST_STOPS), number)
        return after.apply("and", after.apply("ne", after.load(first), _NONE), is_it)

    for number, stop in kinds.values():
        with after.if_(partial(has_reached, number), ["unlikely"]):
            after.move(stop)
