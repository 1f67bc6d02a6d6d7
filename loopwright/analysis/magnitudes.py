"""The values that an integer expression can have, judging by the types of what it is made from."""

from __future__ import annotations

from collections.abc import Callable
from itertools import product
from operator import add, mul, sub

from xdsl.dialects.builtin import IntegerType
from xdsl.ir import SSAValue

from loopwright.analysis.linear import integer_range
from loopwright.dialects import prog

Span = tuple[int, int]
_AT_THE_CORNERS: dict[str, Callable[[int, int], int]] = {"add": add, "sub": sub, "mul": mul, "min": min, "max": max}
"""Functions whose least and greatest results are at the ends of their operands' spans."""


class Magnitudes:
    def __init__(self, definition: Callable[[SSAValue], SSAValue | None]) -> None:
        """`definition` gives the one value that a variable ever holds, if there is one."""
        self.definition = definition
        self.spans: dict[SSAValue, Span] = {}

    def fit(self, kind: IntegerType, *values: SSAValue) -> bool:
        """Whether all are integers that the type can hold."""
        least, greatest = integer_range(kind)
        return all(isinstance(each.type, IntegerType) for each in values) and all(
            least <= low and high <= greatest for low, high in map(self.span_of, values)
        )

    def span_of(self, value: SSAValue) -> Span:
        if value not in self.spans:
            # A variable that is defined by itself meets this entry, and so gets its type's span.
            least, greatest = self.spans[value] = integer_range(value.type)
            found = self._computed(value)
            if found is not None and least <= found[0] and found[1] <= greatest:
                self.spans[value] = found
        return self.spans[value]

    def _computed(self, value: SSAValue) -> Span | None:
        op = value.owner
        if (number := prog.integer_value(value)) is not None:
            return number, number
        if isinstance(op, prog.LoadOp):
            held = self.definition(op.place)
            return None if held is None else self.span_of(held)
        if not isinstance(op, prog.ApplyOp) or not all(isinstance(each.type, IntegerType) for each in op.operands):
            return None
        function, spans = op.function.data, [self.span_of(each) for each in op.operands]
        (low, high), last = spans[0], spans[-1]
        if function in _AT_THE_CORNERS and len(spans) == 2:
            corners = [_AT_THE_CORNERS[function](*each) for each in product(*spans)]
            return min(corners), max(corners)
        if function == "shr" and last[0] == last[1] >= 0:
            return low >> last[0], high >> last[0]
        return {
            "convert": (low, high),
            "paren": (low, high),
            "neg": (-high, -low),
            "abs": (0, max(-low, high)),
            "select": (min(spans[1:] or spans)[0], max(each[1] for each in spans[1:] or spans)),
        }.get(function)
