"""Gives rows to a loop over all of an array that the loops beside it index by row and column.

for t { for i { for j { v[i*m + j] = .. } }; for k in 0..n*m-1 { u[k] = v[k] } }
  ->  for t { ..; for row in 0..n-1 { for column in 0..m-1 { u[row*m + column] = v[row*m + column] } } }
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial, reduce
from itertools import groupby, pairwise
from math import gcd
from typing import NamedTuple

from xdsl.dialects.builtin import IntegerType, i64
from xdsl.ir import SSAValue

from loopwright.analysis.effects import effects_of
from loopwright.analysis.linear import Linear, linear_form, structure_of
from loopwright.analysis.liveness import is_read_after
from loopwright.dialects import prog
from loopwright.lowering.ranges import built, trip_count

_SHORTEST_ROW = 8
_ONE = Linear({}, 1)


class _Product(NamedTuple):
    number: int = 1
    factors: tuple[Linear, ...] = ()

    @classmethod
    def of(cls, form: Linear) -> _Product:
        number = gcd(form.constant, *form.terms.values())
        if form.number is not None:
            return cls(form.number)
        rest = Linear({term: by // number for term, by in form.terms.items()}, form.constant // number)
        (term, by), *others = rest.terms.items()
        parts = _factors_of(term.value)
        if others or rest.constant or by != 1 or parts == [term.value]:
            return cls(number, (rest,))
        return reduce(cls.times, (cls.of(linear_form(each)) for each in parts), cls(number))

    def times(self, other: _Product) -> _Product:
        return _Product(self.number * other.number, self.factors + other.factors)

    def over(self, divisor: _Product) -> Linear | None:
        """The quotient, if there is one and it has at most one factor."""
        rest = list(self.factors)
        for factor in divisor.factors:
            if factor not in rest:
                return None
            rest.remove(factor)
        if len(rest) > 1 or divisor.number <= 0 or self.number % divisor.number:
            return None
        return (*rest, _ONE)[0] * (self.number // divisor.number)


class _Plan(NamedTuple):
    loop: prog.LoopOp
    lengths: list[Linear]
    """Of its new loops, the innermost first. Their product should be its trip count."""


def with_rows(loop: prog.LoopOp, is_invariant: Callable[[SSAValue], bool]) -> None:
    """The loop stays as it was behind a test that the lengths are what they seem."""
    plans = [plan for op in loop.body.block.ops if (plan := _plan(op, loop, is_invariant))]
    if any(linear_form(plan.loop.range[1]).terms for plan in plans):
        b = prog.Builder.before(loop)
        with b.if_(
            lambda: reduce(partial(b.apply, "and"), (each for plan in plans for each in _tests(b, plan)))
        ) as test:
            b.move(loop)
        prog.Builder.at_end(test.otherwise).move(loop.clone()).add_flags("fallback")
    for plan in plans:
        _rewrite(plan)


def _plan(flat: object, around: prog.LoopOp, is_invariant: Callable[[SSAValue], bool]) -> _Plan | None:
    if not isinstance(flat, prog.LoopOp) or flat.width is not None or flat.has("parallel") or flat.has("transformed"):
        return None
    first, last, step = flat.range
    if (prog.integer_value(first), prog.integer_value(step)) != (0, 1) or not is_invariant(last):
        return None
    ops = list(prog.walk(flat.body))
    if any(isinstance(op, prog.LoopOp | prog.JumpOp) for op in ops) or is_read_after(flat.counter, flat):
        return None
    if any(not isinstance(op, prog.LoadOp) for op in ops if flat.counter in op.operands) or effects_of(flat).others:
        return None
    arrays = {
        structure_of(op.base)
        for op in ops
        if isinstance(op, prog.ElementOp) and linear_form(op.subscripts[0]).coefficient(flat.counter) == 1
    }
    uses = (op for op in prog.walk(around) if isinstance(op, prog.ElementOp) and structure_of(op.base) in arrays)
    strides = max(
        (_strides_in(op.subscripts[0], is_invariant) for op in uses if len(op.subscripts) == 1), key=len, default=[]
    )
    quotients = [
        longer.over(shorter) for shorter, longer in pairwise([*strides, _Product.of(linear_form(last) + _ONE)])
    ]
    lengths = [each for each in quotients if each is not None and (each.number or _SHORTEST_ROW) >= _SHORTEST_ROW]
    return _Plan(flat, lengths) if len(lengths) == len(quotients) > 1 and strides[0] == _Product() else None


def _unconverted(value: SSAValue) -> SSAValue:
    op = value.owner
    if isinstance(op, prog.ApplyOp) and op.function.data in ("convert", "paren"):
        return _unconverted(op.operands[0]) if isinstance(op.operands[0].type, IntegerType) else value
    return value


def _factors_of(value: SSAValue) -> list[SSAValue]:
    op = (value := _unconverted(value)).owner
    if isinstance(op, prog.ApplyOp) and op.function.data == "mul":
        return [each for operand in op.operands for each in _factors_of(operand)]
    return [value]


def _strides(value: SSAValue, is_invariant: Callable[[SSAValue], bool]) -> Iterator[_Product]:
    """What each part of a subscript that changes is multiplied by."""
    op = (value := _unconverted(value)).owner
    if is_invariant(value):
        return
    if isinstance(op, prog.ApplyOp) and op.function.data in ("add", "sub"):
        yield from (each for operand in op.operands for each in _strides(operand, is_invariant))
    elif len(moving := [each for each in _factors_of(value) if not is_invariant(each)]) == 1 and moving[0] is not value:
        fixed = [_Product.of(linear_form(each)) for each in _factors_of(value) if each is not moving[0]]
        yield from (reduce(_Product.times, fixed, each) for each in _strides(moving[0], is_invariant))
    else:
        yield _Product()


def _strides_in(subscript: SSAValue, is_invariant: Callable[[SSAValue], bool]) -> list[_Product]:
    """From the shortest upwards, each once."""
    found = sorted(_strides(subscript, is_invariant), key=lambda each: (len(each.factors), each.number))
    return [stride for stride, _ in groupby(found)]


def _tests(b: prog.Builder, plan: _Plan) -> Iterator[SSAValue]:
    """In turn, each length divides what is left of the trip count."""
    left = trip_count(b, *map(b.copy, plan.loop.range))
    for length in (built(b, each) for each in plan.lengths):
        divisor = b.apply("max", length, 1)
        yield b.apply("and", b.apply("gt", length, 0), b.apply("eq", b.apply("rem", left, divisor), 0))
        left = b.apply("div", left, divisor)
    yield b.apply("eq", left, 1)


def _rewrite(plan: _Plan) -> None:
    flat, b = plan.loop, prog.Builder.before(plan.loop)
    counters = [b.variable("row" if index else "column", i64) for index in range(len(plan.lengths))]
    for load in [op for op in prog.walk(flat.body) if isinstance(op, prog.LoadOp) and op.place is flat.counter]:
        prog.replace_op(load, _index(prog.Builder.before(load), counters, plan))
    with ExitStack() as loops:
        for counter, length in reversed(list(zip(counters, plan.lengths, strict=True))):
            loops.enter_context(b.loop(counter, partial(_from_zero, b, length), flags=flat.words_of("flags")))
        for op in list(flat.body.block.ops):
            b.move(op)
    prog.erase(flat)


def _from_zero(b: prog.Builder, length: Linear) -> list[prog.Operand]:
    return [0, b.apply("sub", built(b, length), 1), 1]


def _index(b: prog.Builder, counters: Sequence[SSAValue], plan: _Plan) -> SSAValue:
    index = b.load(counters[-1])
    for counter, length in reversed(list(zip(counters[:-1], plan.lengths, strict=False))):
        index = b.apply("add", b.apply("mul", index, built(b, length)), b.load(counter))
    narrowed = b.add(prog.ApplyOp("convert", [index], prog.content_of(plan.loop.counter)))
    narrowed.add_flags("exact")
    return narrowed.result
