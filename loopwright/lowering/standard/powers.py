"""Powers with an integer exponent, by squaring. A constant and a computed exponent give the same bits."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce

from xdsl.ir import SSAValue

from loopwright.dialects import prog
from loopwright.lowering.standard.code import Code
from loopwright.lowering.standard.forms import Form, Nature, Parts, form_of
from loopwright.lowering.standard.state import Lowering

Arithmetic = Callable[[str, Parts, Parts], Parts]


def _known(exponent: SSAValue) -> int | None:
    op = exponent.owner
    if isinstance(op, prog.LanesOp) and op.function.data == "broadcast":
        return _known(op.values[0])
    if isinstance(op, prog.ApplyOp) and op.function.data == "neg" and (inner := _known(op.operands[0])) is not None:
        return -inner
    return prog.integer_value(exponent)


def _one(code: Code, form: Form) -> Parts:
    one = code.constant(1, form.part)
    if form.nature is Nature.COMPLEX:
        return (one,) * (form.count // 2) + (code.constant(0, form.part),) * (form.count // 2)
    return (one,) * form.count


def _select(code: Code, conditions: Parts, chosen: Parts, other: Parts) -> Parts:
    return tuple(map(code.select, conditions * (len(chosen) // len(conditions)), chosen, other))


def _reciprocal(code: Code, form: Form, base: Parts, raised: Parts, arithmetic: Arithmetic) -> Parts:
    if form.nature in (Nature.REAL, Nature.COMPLEX):
        return arithmetic("div", _one(code, form), raised)
    one, zero = code.constant(1, form.part), code.constant(0, form.part)
    is_unit = tuple(code.compare("eq", code.pure("math.absi", (part,), form.part), one) for part in base)
    return _select(code, is_unit, raised, (zero,) * form.count)


def power(state: Lowering, base: SSAValue, exponent: SSAValue, arithmetic: Arithmetic) -> Parts:
    code, form, factor = state.code, form_of(base.type), state.parts(base)
    known = _known(exponent)
    if known is None:
        return _computed_power(state, form, factor, exponent, arithmetic)
    squares = [factor]
    while len(squares) < abs(known).bit_length():
        squares.append(arithmetic("mul", squares[-1], squares[-1]))
    factors = [square for bit, square in enumerate(squares) if abs(known) >> bit & 1] or [_one(code, form)]
    raised = reduce(lambda product, square: arithmetic("mul", product, square), factors)
    return _reciprocal(code, form, factor, raised, arithmetic) if known < 0 else raised


def _computed_power(state: Lowering, form: Form, base: Parts, exponent: SSAValue, arithmetic: Arithmetic) -> Parts:
    code, counted, exponents = state.code, form_of(exponent.type), state.parts(exponent)
    kind, count = counted.part, form.count
    zero, one = code.constant(0, kind), code.constant(1, kind)
    is_signed = counted.nature is Nature.SIGNED
    sizes = tuple(code.pure("math.absi", (part,), kind) for part in exponents) if is_signed else exponents

    def multiply_in(product: Parts, square: Parts, rest: Parts) -> Parts:
        odd = tuple(code.compare("ne", code.pure("arith.andi", (part, one), kind), zero) for part in rest)
        return _select(code, odd, arithmetic("mul", product, square), product)

    def next_bit(carried: Parts) -> Parts:
        product, square = carried[:count], carried[count : 2 * count]
        rest = tuple(code.pure("arith.shrui", (part, one), kind) for part in carried[2 * count :])
        square = arithmetic("mul", square, square)
        return (*multiply_in(product, square, rest), *square, *rest)

    highest = reduce(lambda left, right: code.pure("arith.ori", (left, right), kind), sizes, one)
    lane = prog.lane_of(kind)
    if counted.lanes:
        highest = code.intrinsic("vector.reduce.or", (highest,), lane).results[0]
    bits = code.pure(
        "arith.subi", (code.constant(counted.bits - 1, lane), code.pure("math.ctlz", (highest,), lane)), lane
    )
    raised = code.repeat(bits, (*multiply_in(_one(code, form), base, sizes), *base, *sizes), next_bit)[:count]
    if not is_signed:
        return raised
    negative = tuple(code.compare("slt", part, zero) for part in exponents)
    if counted.lanes:
        return _select(code, negative, _reciprocal(code, form, base, raised, arithmetic), raised)
    return code.choose(negative[0], lambda: _reciprocal(code, form, base, raised, arithmetic), lambda: raised)
