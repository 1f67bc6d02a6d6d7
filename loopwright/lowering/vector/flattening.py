"""Lets a vector loop run on from each row into the next, where no gap lies between them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial, reduce

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, i1, i32, i64
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from loopwright.analysis.effects import Effects, effects_of, expression_ops
from loopwright.analysis.extents import constant_trips
from loopwright.analysis.linear import linear_form
from loopwright.analysis.liveness import is_read_after
from loopwright.analysis.places import has_flag
from loopwright.dialects import prog
from loopwright.lowering.ranges import HeldRange, set_bounds

_LONG_ROW = 256
"""Its remainder hardly counts."""
_MOST_TRIPS = 1 << 30


@dataclass(frozen=True)
class FlattenRowsPass(ModulePass):
    """Gives a vector loop the iterations of the loops around it, if the running program finds its arrays contiguous.

    for j in 1..m { for i in 1..n { a(i, j) } }  ->  for j in 1..1 { for i in 1..n*m { a(i, j) } }

    Only bounds change, and each iteration keeps its addresses. Short rows then fill whole vectors.
    """

    name = "flatten-rows"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for loop in [each for each in prog.statements_in(op) if isinstance(each, prog.LoopOp) and _has_rows(each)]:
            loops = _perfect_nest(loop)
            while len(loops) > 1 and not (arrays := _arrays_along(loops)):
                loops.pop()
            if len(loops) > 1:
                _flatten(loops, arrays)


def _has_rows(loop: prog.LoopOp) -> bool:
    is_vector = loop.width is not None and loop.width.data > 1 and loop.links is None
    if not is_vector or not _is_plain(loop) or prog.integer_value(loop.range[0]) not in (0, 1):
        return False
    if prog.content_of(loop.counter) not in (i32, i64):
        return False
    has_loops = any(isinstance(op, prog.LoopOp | prog.WhileOp | prog.JumpOp) for op in prog.statements_in(loop))
    return not has_loops and constant_trips(loop)[0] < _LONG_ROW


def _is_plain(loop: prog.LoopOp) -> bool:
    keeps_a_last_value = prog.Sharing.LAST in loop.sharings.values()
    is_independent = loop.has("independent") and not loop.has("columns") and not keeps_a_last_value
    return is_independent and prog.integer_value(loop.range[2]) == 1


def _perfect_nest(vector: prog.LoopOp) -> list[prog.LoopOp]:
    """From the inside out."""
    loops = [vector]
    while isinstance(outer := loops[-1].parent_op(), prog.LoopOp) and outer.width is None and _is_plain(outer):
        if len(outer.body.ops) > 1:
            break
        loops.append(outer)
    return loops


def _arrays_along(loops: list[prog.LoopOp]) -> list[SSAValue]:
    """Empty unless each counter only selects along its own dimension, of arrays that are all walked alike."""
    top, counters = loops[-1], [loop.counter for loop in loops]
    effects = effects_of(top)
    bounds = effects_of([op for loop in loops for op in loop.bounds.ops])
    is_rectangular = bounds.is_pure and not effects.may_change(bounds) and not any(map(_may_fault, loops[:-1]))
    if effects.others or not is_rectangular or any(is_read_after(each, top) for each in counters):
        return []
    ops = list(prog.walk(loops[0].body))
    mentions = {op for op in ops if any(each in counters for each in op.operands)}
    starts: dict[SSAValue, set[int]] = {}
    for element in (op for op in ops if isinstance(op, prog.ElementOp)):
        own = [op for each in element.subscripts for op in expression_ops(each) if op in mentions]
        if own and not _follows(element, counters, top, effects):
            return []
        if own:
            starts.setdefault(element.base, set()).add(linear_form(element.subscripts[0]).constant)
    served = {op for op in mentions if _only_selects(op)}
    # A stencil does not walk all of a row.
    return list(starts) if served == mentions and all(len(each) == 1 for each in starts.values()) else []


def _may_fault(loop: prog.LoopOp) -> bool:
    """Its bounds are needed even if the loops around it do not run."""
    return any(
        isinstance(op, prog.PartOp | prog.CallOp)
        or (isinstance(op, prog.ApplyOp) and op.function.data in prog.DIVISIONS)
        or any(has_flag(each, "optional") for each in op.operands)
        for op in loop.bounds.ops
    )


def _follows(element: prog.ElementOp, counters: list[SSAValue], top: prog.LoopOp, effects: Effects) -> bool:
    array, forms = element.base, list(map(linear_form, element.subscripts))
    is_outside = isinstance(array.owner, prog.Declaration) and not top.is_ancestor(array.owner)
    if not is_outside or has_flag(array, "optional") or len(forms) < len(counters):
        return False
    for dimension, form in enumerate(forms):
        moving = {
            term.variable: factor
            for term, factor in form.terms.items()
            if term.variable is None or effects.may_write(term.variable)
        }
        if moving != dict.fromkeys(counters[dimension : dimension + 1], 1):
            return False
    return True


def _only_selects(op: Operation) -> bool:
    """Whether all that is computed from its result ends as subscripts."""
    users = [use.operation for result in op.results for use in result.uses]
    is_sum = isinstance(op, prog.LoadOp | prog.ApplyOp)
    return is_sum and all(isinstance(user, prog.ElementOp) or _only_selects(user) for user in users)


def _flatten(loops: list[prog.LoopOp], arrays: list[SSAValue]) -> None:
    builder = prog.Builder.before(loops[-1])

    ranges = [HeldRange.of(loop, builder) for loop in loops]
    trips = [each.trips for each in ranges]

    def runs_on(dimension: int) -> SSAValue:
        length, rows = builder.load(trips[0]), builder.load(trips[dimension])
        tests = [builder.load(is_flat), builder.apply("lt", builder.apply("mul", length, rows), _MOST_TRIPS)]
        for array in arrays:
            step, stride = (builder.inquire(prog.Inquiry.STRIDE, array, each) for each in (0, dimension))
            tests.append(builder.apply("eq", builder.apply("mul", step, length), stride))
        return reduce(partial(builder.apply, "and"), [*tests, builder.apply("gt", rows, 0)])

    def bounds(held: HeldRange) -> list[prog.Operand]:
        last = held.counter_after(builder, builder.apply("sub", builder.load(held.trips), 1))
        return [builder.load(held.first), last, 1]

    is_flat = builder.temporary("is_flat", lambda: builder.constant(1, i1))
    for dimension, rows in enumerate(trips[1:], 1):
        builder.set(is_flat, partial(runs_on, dimension))
        with builder.if_(partial(builder.load, is_flat)), builder.statement():
            builder.store(builder.apply("mul", builder.load(trips[0]), builder.load(rows)), trips[0])
            builder.store(1, rows)
    for loop, held in zip(loops, ranges, strict=True):
        set_bounds(builder, loop, partial(bounds, held))
