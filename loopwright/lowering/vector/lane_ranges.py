"""The ranges of an inner loop that starts or ends at another place in each lane."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from xdsl.dialects.builtin import i64
from xdsl.ir import SSAValue

from loopwright.dialects import prog
from loopwright.lowering.ranges import shifted_end
from loopwright.lowering.vector.context import Lockstep
from loopwright.lowering.vector.expressions import Expressions

_FAR, _LARGEST = 1 << 62, (1 << 31) - 1
_FIRST, _LAST = 0, 1


class LaneRanges:
    """Holds the loop's first, last and step in variables: vectors for the ends that are uneven."""

    def __init__(self, context: Lockstep, loop: prog.LoopOp) -> None:
        self.context, self.builder, self.loop = context, context.builder, loop
        self.uneven = [side for side in (_FIRST, _LAST) if context.shapes.stride(loop.range[side]) != 0]
        self.sign = 1 if (prog.integer_value(loop.range[2]) or 0) > 0 else -1
        self.variables = [
            self.builder.variable("end", context.vector_of(value.type) if side in self.uneven else value.type)
            for side, value in enumerate(loop.range)
        ]
        self.step = self.variables[2]

    def hold(self, expressions: Expressions) -> None:
        for side, (value, variable) in enumerate(zip(self.loop.range, self.variables, strict=True)):
            evaluate = expressions.vector if side in self.uneven else expressions.scalar
            if side == _LAST and (shift := shifted_end(value)) is not None:
                limit = ("max", -_LARGEST) if shift.function.data == "sub" else ("min", _LARGEST - 1)
                inside = self.builder.apply(limit[0], evaluate(shift.operands[0]), limit[1])
                self.builder.store(self.builder.apply(shift.function.data, inside, 1), variable)
            else:
                self.builder.store(evaluate(value), variable)

    def reached(self, mask: SSAValue, index: SSAValue) -> SSAValue:
        """Of the lanes in `mask`, those whose range has the index."""
        builder = self.builder
        for side in self.uneven:
            here = self.context.broadcast(builder.convert(index, self.loop.range[side].type))
            relation = "ge" if (self.sign > 0) == (side == _FIRST) else "le"
            mask = self.context.both(mask, builder.apply(relation, here, builder.load(self.variables[side])))
        return mask

    def hull(self, active: SSAValue) -> list[prog.Operand]:
        step = prog.integer_value(self.loop.range[2]) or self.builder.load(self.step)
        return [self._extreme(_FIRST, -self.sign, active), self._extreme(_LAST, self.sign, active), step]

    def stretches(self, active: Callable[[], SSAValue]) -> Iterator[tuple[prog.Values, bool]]:
        """The hull in pieces, each with whether all active lanes have all of it. The step must be 1 or -1."""
        builder, sign = self.builder, self.sign
        earlier, later = ("min", "max")[::sign]
        start, opening, closing, end = (
            builder.temporary("end", lambda: self._extreme(side, way, active()))  # noqa: B023
            for side in (_FIRST, _LAST)
            for way in (-sign, sign)
        )

        def before() -> list[prog.Operand]:
            last = builder.apply(earlier, builder.apply("sub", builder.load(opening), sign), builder.load(end))
            return [builder.load(start), last, sign]

        def common() -> list[prog.Operand]:
            # With no lane active, the lanes' earliest end lies beyond their latest.
            return [builder.load(opening), builder.apply(earlier, builder.load(closing), builder.load(end)), sign]

        def after() -> list[prog.Operand]:
            first = builder.apply(later, builder.apply("add", builder.load(closing), sign), builder.load(opening))
            return [first, builder.load(end), sign]

        if _FIRST in self.uneven:
            yield before, False
        yield common, True
        if _LAST in self.uneven:
            yield after, False

    def _extreme(self, side: int, way: int, active: SSAValue) -> SSAValue:
        """The greatest of the active lanes' ends if `way` is positive, and else the least."""
        builder = self.builder
        wide = builder.convert(builder.load(self.variables[side]), i64)
        if side not in self.uneven:
            return wide
        wanted = builder.apply("select", active, wide, -way * _FAR)
        return self.context.lanes("reduce_max" if way > 0 else "reduce_min", wanted, kind=i64)
