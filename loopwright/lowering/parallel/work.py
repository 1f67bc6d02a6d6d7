"""Code that estimates, just before a loop, how many cycles one of its iterations takes."""

from __future__ import annotations

from collections.abc import Mapping

from xdsl.dialects.builtin import IntegerType, f64, i64
from xdsl.ir import Region, SSAValue

from loopwright.analysis.cost import USUAL_TRIPS, cycles_of, cycles_of_op
from loopwright.analysis.effects import Effects
from loopwright.dialects import prog
from loopwright.lowering.ranges import trip_count

_CYCLES_OF_A_CALL = 5000.0
"""Whoever makes a loop of calls parallel expects them to take long."""
_MOST_LOOPS = 40
"""Beyond these, loops get a constant price: the estimate must stay small beside the work."""
_SAFE_FUNCTIONS = ("add", "sub", "mul", "neg", "min", "max", "convert", "paren", "select", *prog.COMPARISONS)


class WorkEstimate:
    """Inner loops are measured at the middle iteration of those around them."""

    def __init__(self, loop: prog.LoopOp, effects: Effects, builder: prog.Builder) -> None:
        self.loop = loop
        self.effects = effects
        self.builder = builder
        self.loops_left = _MOST_LOOPS
        self.usual_lanes = prog.settings_of(loop).vector_bytes // prog.WORD

    def of_iteration(self, middle: SSAValue) -> SSAValue:
        return self._of_body(self.loop, {self.loop.counter: middle})

    def _of_body(self, loop: prog.LoopOp, middles: Mapping[SSAValue, SSAValue]) -> SSAValue:
        parts: list[SSAValue] = []
        total = self.builder.constant(1 + self._collect(loop.body, middles, parts), f64)
        for part in parts:
            total = self.builder.apply("add", total, part)
        lanes = min(loop.width.data, self.usual_lanes) if loop.width else 1
        return total if lanes == 1 else self.builder.apply("mul", total, 1 / lanes)

    def _collect(self, region: Region, middles: Mapping[SSAValue, SSAValue], parts: list[SSAValue]) -> float:
        """Gives the cycles outside inner loops, and adds a part for each of those."""
        cycles = 0.0
        for op in region.block.ops:
            if isinstance(op, prog.LoopOp):
                parts.append(self._of_loop(op, middles))
            else:
                inner = sum(self._collect(each, middles, parts) for each in op.regions)
                cycles += inner * (USUAL_TRIPS if isinstance(op, prog.WhileOp) else 1)
                cycles += _CYCLES_OF_A_CALL if isinstance(op, prog.CallOp) else cycles_of_op(op)
        return cycles

    def _of_loop(self, loop: prog.LoopOp, middles: Mapping[SSAValue, SSAValue]) -> SSAValue:
        builder = self.builder
        self.loops_left -= 1
        if self.loops_left < 0:
            return builder.constant(USUAL_TRIPS * cycles_of(loop.body), f64)
        first, last = (self._evaluate(each, middles) for each in loop.range[:2])
        if first is None or last is None or not (step := prog.integer_value(loop.range[2])):
            return builder.apply("mul", self._of_body(loop, middles), USUAL_TRIPS)
        middle = builder.apply("div", builder.apply("add", builder.convert(first, i64), builder.convert(last, i64)), 2)
        trips = builder.convert(trip_count(builder, first, last, builder.constant(step)), f64)
        return builder.apply("mul", trips, self._of_body(loop, {**middles, loop.counter: middle}))

    def _evaluate(self, value: SSAValue, middles: Mapping[SSAValue, SSAValue]) -> SSAValue | None:
        """None unless the expression is safe to compute before the loop, and means the same there."""
        op, builder = value.owner, self.builder
        if not isinstance(value.type, IntegerType):
            return None
        if isinstance(op, prog.LoadOp) and op.place in middles:
            return builder.convert(middles[op.place], value.type)
        if isinstance(op, prog.LoadOp | prog.InquireOp):
            variable = op.operands[0].owner
            is_outside = isinstance(variable, prog.Declaration) and not self.loop.is_ancestor(variable)
            if not is_outside or variable.has("optional"):  # type: ignore[union-attr]
                return None
            return None if isinstance(op, prog.LoadOp) and self.effects.may_write(op.place) else builder.copy(value)
        if isinstance(op, prog.ApplyOp):
            divides_safely = len(op.operands) == 2 and (prog.integer_value(op.operands[1]) or 0) > 0
            operands = [self._evaluate(each, middles) for each in op.operands]
            if None in operands or not (op.function.data in _SAFE_FUNCTIONS or divides_safely):
                return None
            applied = builder.add(prog.ApplyOp(op.function.data, [each for each in operands if each], value.type))
            applied.add_flags("wraps")
            return applied.result
        return builder.copy(value) if isinstance(op, prog.ConstantOp) else None
