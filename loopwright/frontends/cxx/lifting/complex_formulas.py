"""Products, quotients and exponentials of complex numbers, with the infinities that C's annex G asks for.

Nothing here calls the library, so that loops with them can be vectorised.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Callable
from functools import partial, reduce

from xdsl.dialects.builtin import f64
from xdsl.ir import Attribute, SSAValue

from loopwright.dialects import prog

Pair = tuple[SSAValue, SSAValue]

_SAFE_SIZE = 2.0**500
"""Of a quotient's operands; and its reciprocal."""
_SAFE_EXPONENT = {32: 88, 64: 709}


class ComplexFormulas:
    def __init__(self, builder: prog.Builder, kind: Attribute, has_limited_range: bool) -> None:
        self.builder, self.kind, self.has_limited_range = builder, kind, has_limited_range
        self.apply, self.select, self.times = (
            builder.apply,
            partial(builder.apply, "select"),
            partial(builder.apply, "mul"),
        )

    def product(self, *factors: SSAValue) -> Pair:
        plain = self._plain_product(*factors)
        return self._unless(lambda: self._is_nan(plain[0]), lambda: self._recovered_product(plain, *factors), plain)

    def quotient(self, *operands: SSAValue) -> Pair:
        if self.kind != f64:
            wide = ComplexFormulas(self.builder, f64, self.has_limited_range)
            real, imaginary = wide.quotient(*(self.builder.convert(each, f64) for each in operands))
            return self.builder.convert(real, self.kind), self.builder.convert(imaginary, self.kind)

        def is_safe(part: SSAValue) -> SSAValue:
            return self.apply(
                "or", self.apply("gt", self.apply("abs", part), 1 / _SAFE_SIZE), self.apply("eq", part, 0)
            )

        def is_extreme() -> SSAValue:
            above, below = self._size(*operands[:2]), self._size(*operands[2:])
            is_small = self.apply("lt", self.apply("add", above, below), _SAFE_SIZE)
            tests = [is_small, self.apply("gt", below, 0), *map(is_safe, operands[2:])]
            return self.apply("not", reduce(partial(self.apply, "and"), tests))

        return self._unless(is_extreme, lambda: self._extreme_quotient(*operands), self._smith_quotient(*operands))

    def exponential(self, x: SSAValue, y: SSAValue) -> Pair:
        turn, length = (self.apply("cos", y), self.apply("sin", y)), self.apply("exp", x)
        limit = _SAFE_EXPONENT[8 * (prog.size_of(self.kind) or 0)]

        def extreme() -> Pair:
            # The result may be finite although its length is not.
            is_large, quarter = self.apply("gt", x, limit), self.apply("div", x, 4)
            root = self.apply("exp", self.select(self.apply("lt", quarter, limit), quarter, self._number(limit)))
            parts = [
                self.select(is_large, reduce(self.times, [each, *[root] * 4]), self.times(length, each))
                for each in turn
            ]
            is_lost = self.apply("and", self._is_infinite(x), self._is_nan(turn[0]))
            imaginary = self.select(self.apply("and", is_lost, self.apply("lt", x, 0)), self._number(0), parts[1])
            return self.select(is_lost, length, parts[0]), self.select(self.apply("eq", y, 0), y, imaginary)

        plain = self.times(length, turn[0]), self.times(length, turn[1])
        return self._unless(lambda: self.apply("not", self.apply("le", self.apply("abs", x), limit)), extreme, plain)

    def _unless(self, is_rare: Callable[[], SSAValue], rare: Callable[[], Pair], usual: Pair) -> Pair:
        if self.has_limited_range:
            return usual
        test = is_rare()

        def part(index: int) -> SSAValue:
            choice = self.builder.add(prog.ConditionalOp(test, self.kind))
            choice.add_flags("unlikely")
            self.builder.fill(choice.then, lambda: [rare()[index]])
            self.builder.fill(choice.otherwise, lambda: [usual[index]])
            return choice.result

        return part(0), part(1)

    def _plain_product(self, a: SSAValue, b: SSAValue, c: SSAValue, d: SSAValue) -> Pair:
        times = self.times
        return self.apply("sub", times(a, c), times(b, d)), self.apply("add", times(a, d), times(b, c))

    def _recovered_product(self, lost: Pair, *factors: SSAValue) -> Pair:
        """A product with an infinite factor is infinite, although the formula gives two NaNs."""
        either, infinite, tamed = partial(self.apply, "or"), [self._is_infinite(each) for each in factors], []
        for position, factor in enumerate(factors):
            is_boxed = either(infinite[position], infinite[position ^ 1])
            size = self.select(either(is_boxed, self._is_nan(factor)), self._number(0), factor)
            tamed.append(self.apply("copysign", self.select(infinite[position], self._number(1), size), factor))
        overflows = [self._is_infinite(self.times(left, right)) for left in factors[:2] for right in factors[2:]]
        is_due = self.apply("and", self._is_nan(lost[1]), reduce(either, [*infinite, *overflows]))
        return self._either(is_due, self._scaled(self._plain_product(*tamed), self._number(math.inf)), lost)

    def _smith_quotient(self, a: SSAValue, b: SSAValue, c: SSAValue, d: SSAValue, *, is_careful: bool = False) -> Pair:
        """Divides through by the larger half of the divisor. Care is needed where their ratio underflows."""
        apply, times = self.apply, self.times
        is_swapped = apply("lt", apply("abs", c), apply("abs", d))
        large, small = self._either(is_swapped, (d, c), (c, d))
        first, second = self._either(is_swapped, (b, a), (a, b))
        ratio = apply("div", small, large)

        def reduced(part: SSAValue) -> SSAValue:
            if not is_careful:
                return times(part, ratio)
            is_normal = apply("gt", apply("abs", ratio), sys.float_info.min)
            return self.select(is_normal, times(part, ratio), times(small, apply("div", part, large)))

        divisor, less = apply("add", times(small, ratio), large), reduced(first)
        imaginary = self.select(is_swapped, apply("sub", less, second), apply("sub", second, less))
        return apply("div", apply("add", reduced(second), first), divisor), apply("div", imaginary, divisor)

    def _extreme_quotient(self, a: SSAValue, b: SSAValue, c: SSAValue, d: SSAValue) -> Pair:
        apply, infinity, both = self.apply, self._number(math.inf), partial(self.apply, "and")
        below, precision = self._size(c, d), sys.float_info.epsilon
        scale = self.select(apply("lt", below, precision), self._number(1 / precision), self._number(1))
        scale = self.select(apply("gt", below, sys.float_info.max / 2), self._number(0.5), scale)
        (a, b), (c, d) = self._scaled((a, b), scale), self._scaled((c, d), scale)
        result = lost = self._smith_quotient(a, b, c, d, is_careful=True)

        def boxed(part: SSAValue) -> SSAValue:
            return apply("copysign", self.select(self._is_infinite(part), self._number(1), self._number(0)), part)

        def only_infinite(one: Pair, other: Pair) -> SSAValue:
            is_finite = both(*(apply("lt", apply("abs", each), infinity) for each in other))
            return both(apply("or", *map(self._is_infinite, one)), is_finite)

        cases = [
            (
                only_infinite((c, d), (a, b)),
                self._plain_product(a, b, boxed(c), apply("neg", boxed(d))),
                self._number(0),
            ),
            (only_infinite((a, b), (c, d)), self._plain_product(boxed(a), boxed(b), c, apply("neg", d)), infinity),
            (apply("eq", below, 0), (a, b), apply("copysign", infinity, c)),
        ]
        for holds, direction, size in cases:
            result = self._either(
                reduce(both, [holds, *map(self._is_nan, lost)]), self._scaled(direction, size), result
            )
        return result

    def _number(self, value: float) -> SSAValue:
        return self.builder.constant(value, self.kind)

    def _size(self, real: SSAValue, imaginary: SSAValue) -> SSAValue:
        return self.apply("add", self.apply("abs", real), self.apply("abs", imaginary))

    def _is_nan(self, value: SSAValue) -> SSAValue:
        return self.apply("ne", value, value)

    def _is_infinite(self, value: SSAValue) -> SSAValue:
        return self.apply("eq", self.apply("abs", value), math.inf)

    def _scaled(self, number: Pair, factor: SSAValue) -> Pair:
        return self.times(factor, number[0]), self.times(factor, number[1])

    def _either(self, test: SSAValue, then: Pair, otherwise: Pair) -> Pair:
        return self.select(test, then[0], otherwise[0]), self.select(test, then[1], otherwise[1])
