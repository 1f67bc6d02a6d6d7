"""Takes the first and last few iterations off a vector loop, so that the rest need not wrap or clamp its subscripts."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial, reduce

from xdsl.context import Context
from xdsl.dialects.builtin import IntegerType, ModuleOp, i1
from xdsl.ir import Block, Operation, SSAValue
from xdsl.passes import ModulePass

from loopwright.analysis.cost import SHORT_LOOP
from loopwright.analysis.effects import effects_of, effects_of_value, expression_ops
from loopwright.analysis.extents import upper_bounds
from loopwright.analysis.linear import Linear, Term, linear_form
from loopwright.analysis.places import is_exposed
from loopwright.analysis.polyhedral.invariants import may_fault
from loopwright.analysis.truth import truth_of_function
from loopwright.dialects import prog
from loopwright.lowering.ranges import built, set_bounds, widened

_WIDEST_EDGE = 8
_MOST_OPS = 1500
_EDGY = frozenset(["rem", "mod", "min", "max", *prog.COMPARISONS])
_ONE = Linear({}, 1)


@dataclass(frozen=True)
class SplitBoundariesPass(ModulePass):
    """Gives the inside of a periodic or clamped row a vector loop of its own, whose accesses are contiguous.

    for i in 1..n, width 8 { b(i) = a(mod(i, n) + 1) }
      ->  for i in 1..n-1, width 8 { b(i) = a(i + 1) }; for i in n..n { b(i) = a(mod(i, n) + 1) }
    """

    name = "split-boundaries"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        settings = prog.settings_of(op)
        for loop in list(prog.statements_in(op)) if settings.auto and settings.output == "native" else ():
            if isinstance(loop, prog.LoopOp) and _may_have_edges(loop):
                _split(loop)


def _may_have_edges(loop: prog.LoopOp) -> bool:
    if loop.width is None or loop.width.data == 1 or prog.integer_value(loop.range[2]) != 1 or loop.has("grid"):
        return False
    ops = list(prog.walk(loop.body))
    if len(ops) > _MOST_OPS or any(isinstance(op, prog.JumpOp | prog.LabelOp | prog.WhileOp) for op in ops):
        return False
    # A linear form takes two loads of a variable for one value, even with a store between them.
    is_unclear = any(isinstance(op, prog.StoreOp) and _is_plain(op.place) and op.next_op is not None for op in ops)
    return any(map(_is_edgy, ops)) and not is_unclear and effects_of(list(loop.bounds.ops)).is_pure


def _is_edgy(op: Operation) -> bool:
    return isinstance(op, prog.ApplyOp) and op.function.data in _EDGY and isinstance(op.operands[0].type, IntegerType)


def _split(loop: prog.LoopOp) -> None:
    builder = prog.Builder.after(loop)
    inside = builder.move(loop.clone())
    interior = _Interior(inside)
    interior.simplify(inside.body.block)
    if not interior.limits:
        prog.erase(inside)
        return
    builder = prog.Builder.before(loop)
    first, last = (builder.temporary("end", partial(widened, builder, end)) for end in loop.range[:2])

    def bound(side: int, function: str, start: SSAValue) -> SSAValue:
        forms = (built(builder, rest * -side) for sign, rest in interior.limits if sign == side)
        return reduce(partial(builder.apply, function), forms, builder.load(start))

    def plus(variable: SSAValue, number: int) -> SSAValue:
        return builder.apply("add", builder.load(variable), number)

    low = builder.temporary(
        "low",
        lambda: builder.apply("max", builder.load(first), builder.apply("min", bound(1, "max", first), plus(last, 1))),
    )
    high = builder.temporary("high", lambda: builder.apply("max", plus(low, -1), bound(-1, "min", last)))
    loop.set(width=1, unroll=None)
    loop.remove_flags("parallel")
    loop.share({})
    pieces = [(loop, first, 0, low, -1), (inside, low, 0, high, 0)]
    pieces.append((prog.Builder.after(inside).move(loop.clone()), high, 1, last, 0))
    for piece, start, past, end, short in pieces:
        set_bounds(builder, piece, lambda: [plus(start, past), plus(end, short), 1])  # noqa: B023
    for piece, side in ((loop, 1), (pieces[2][0], -1)):
        if all(sign != side for sign, _ in interior.limits):
            prog.erase(piece)
    prog.erase_unused(inside)


class _Interior:
    """Rewrites a loop's body for the iterations away from its ends, and notes which those are."""

    def __init__(self, loop: prog.LoopOp) -> None:
        self.loop, self.effects = loop, effects_of(loop)
        self.ends = [linear_form(each) for each in loop.range[:2]]
        self.limits: list[tuple[int, Linear]] = []
        """Each says that `sign * counter + rest` is not negative."""
        self.values: dict[SSAValue, Linear] = {}
        self.loaded: dict[SSAValue, Linear] = {}
        """What variables hold at the place that is reached, and what earlier loads of them gave."""
        self.short: dict[SSAValue, tuple[int, int]] = {}
        """The counters of the short loops around the place that is reached, with their ends."""

    def simplify(self, block: Block) -> None:
        for op in list(block.ops):
            if isinstance(op, prog.ApplyOp):
                self._apply(op)
            elif isinstance(op, prog.StatementOp | prog.BlockOp):
                self.simplify(op.body.block)
            elif isinstance(op, prog.IfOp | prog.ConditionalOp):
                self._branch(op)
            elif isinstance(op, prog.LoopOp):
                self._inner_loop(op)
            elif isinstance(op, prog.LoadOp):
                if op.place in self.values:
                    self.loaded[op.result] = self.values[op.place]
            elif not isinstance(op, prog.PartOp | prog.ConstantOp):
                self._forget(op)
                if isinstance(op, prog.StoreOp) and _is_plain(op.place) and (form := self._form(op.value)):
                    self.values[op.place] = form

    def _forget(self, op: Operation) -> None:
        effects = effects_of(op) if self.values else None
        self.values = {key: form for key, form in self.values.items() if effects and not effects.may_write(key)}

    def _inner_loop(self, loop: prog.LoopOp) -> None:
        self._forget(loop)
        first, last, _ = (linear_form(each).number for each in loop.range)
        if first is not None and last is not None and abs(last - first) < SHORT_LOOP:
            self.short[loop.counter] = min(first, last), max(first, last)
        known = dict(self.values)
        self.simplify(loop.body.block)
        self.values = known
        self.short.pop(loop.counter, None)

    def _branch(self, op: prog.IfOp | prog.ConditionalOp) -> None:
        if isinstance(op, prog.IfOp):
            self.simplify(op.test.block)
        truth = _truth(op.condition)
        if truth is None or (isinstance(op, prog.IfOp) and not effects_of(list(op.test.ops)).is_pure):
            self._forget(op)
            known = self.values
            for region in (op.then, op.otherwise):
                self.values = dict(known)
                self.simplify(region.block)
            self.values = known
            return
        taken, builder = (op.then if truth else op.otherwise).block, prog.Builder.before(op)
        self.simplify(taken)
        if isinstance(op, prog.IfOp):
            with builder.scope():
                _move(builder, taken.ops)
            prog.erase(op)
        else:
            *ops, result = taken.ops
            _move(builder, ops)
            prog.replace_op(op, result.operands[0])

    def _apply(self, op: prog.ApplyOp) -> None:
        function, builder = op.function.data, prog.Builder.before(op)
        if function == "select" and (truth := _truth(op.operands[0])) is not None:
            op.result.replace_all_uses_with(op.operands[1 if truth else 2])
        if not _is_edgy(op) or (left := self._form(op.operands[0])) is None:
            return
        if (right := self._form(op.operands[1])) is None:
            return
        if function in ("rem", "mod"):
            for turns in range(3):
                if self._assume(left - right * turns, right * (turns + 1) - _ONE - left):
                    whole = builder.apply("mul", op.operands[1], turns)
                    op.result.replace_all_uses_with(builder.apply("sub", op.operands[0], whole))
                    return
            return
        # `left - right` is then known to lie on one side of zero.
        above = left - right - _ONE * (function in ("gt", "le", "eq", "ne"))
        below = right - left - _ONE * (function in ("lt", "ge", "eq", "ne"))
        if (is_above := self._assume(above)) or self._assume(below):
            if function in ("min", "max"):
                op.result.replace_all_uses_with(op.operands[is_above != (function == "max")])
            else:
                holds = function == "ne" or (function != "eq" and is_above == (function in ("gt", "ge")))
                op.result.replace_all_uses_with(builder.constant(holds, i1))

    def _form(self, value: SSAValue) -> Linear | None:
        """In counters and in what the loop never changes."""
        if not isinstance(value.type, IntegerType) or prog.is_unsigned(value.type):
            return None
        form = linear_form(value)
        total = Linear({}, form.constant)
        for term, factor in form.terms.items():
            if term.value in self.loaded:
                total += self.loaded[term.value] * factor
            elif term.variable is self.loop.counter or term.variable in self.short or self._is_invariant(term):
                total += Linear({term: factor})
            else:
                return None
        return total

    def _is_invariant(self, term: Term) -> bool:
        ops, effects = expression_ops(term.value), effects_of_value(term.value)
        variables = (each.owner for op in ops for each in op.operands if isinstance(each.owner, prog.Declaration))
        is_outside = not any(map(self.loop.is_ancestor, variables))
        return is_outside and effects.is_pure and not may_fault(term.value) and not self.effects.may_change(effects)

    def _assume(self, *forms: Linear) -> bool:
        """Keeps to the iterations in which none is negative, if those are all but a few at the ends."""
        limits = [self._limit(form) for form in forms]
        found = [each for each in limits if each is not None]
        if len(found) == len(limits):
            self.limits += [each for each in found if each not in self.limits]
        return len(found) == len(limits)

    def _limit(self, form: Linear) -> tuple[int, Linear] | None:
        sign, rest = form.coefficient(self.loop.counter), Linear({}, form.constant)
        for term, factor in form.terms.items():
            if term.variable in self.short:
                rest += _ONE * min(factor * end for end in self.short[term.variable])
            elif term.variable is not self.loop.counter:
                rest += Linear({term: factor})
        if abs(sign) != 1:
            return None
        shortfalls = (each.number for each in upper_bounds((self.ends[sign < 0] * sign + rest) * -1))
        return (sign, rest) if any(each is not None and each <= _WIDEST_EDGE for each in shortfalls) else None


def _is_plain(place: SSAValue) -> bool:
    return isinstance(place.owner, prog.VariableOp) and not is_exposed(place)


def _move(builder: prog.Builder, ops: Iterable[Operation]) -> None:
    for op in list(ops):
        builder.move(op)


def _truth(condition: SSAValue) -> bool | None:
    op = condition.owner
    if isinstance(op, prog.ConstantOp):
        return bool(op.number)
    if not isinstance(op, prog.ApplyOp) or op.function.data not in ("and", "or", "not", "paren", "convert"):
        return None
    if not all(each.type == i1 or isinstance(each.type, prog.LogicalType) for each in op.operands):
        return None
    truths = [_truth(each) for each in op.operands]
    return truths[0] if op.function.data == "convert" else truth_of_function(op.function.data, truths)
