"""A branch that ends the program runs as it is, for the first lane that takes it."""

from __future__ import annotations

from functools import partial

from xdsl.dialects.builtin import i1, i64
from xdsl.ir import Region, SSAValue

from loopwright.dialects import prog
from loopwright.lowering.vector.context import Lockstep


def run_for_first_lane(region: Region, context: Lockstep, active: prog.Values) -> None:
    """Some lane must be `active`."""
    builder, shapes = context.builder, context.shapes

    def first_lane() -> SSAValue:
        numbers = builder.apply("select", active()[0], context.numbered(1), context.width)
        return context.lanes("reduce_min", numbers, kind=i64)

    lane = builder.temporary("lane", first_lane)

    def value_of(variable: SSAValue) -> SSAValue:
        kind = prog.content_of(variable)
        if variable is shapes.loop.counter:
            moved = builder.apply("mul", builder.load(lane), shapes.step)
            return builder.convert(builder.apply("add", builder.load(context.index), moved), kind)
        if (loop := shapes.loop_counted_by(variable, region)) is not None:
            return builder.convert(builder.load(context.counters[loop]), kind)
        lanes = builder.load(context.renamed[variable])
        value = context.lanes("extract", lanes, builder.load(lane), kind=prog.lane_of(lanes.type))
        return value if value.type == kind else builder.convert(builder.convert(value, i1), kind)

    copies = dict(context.renamed)
    for variable in shapes.variables_in(region):
        if variable is shapes.loop.counter or shapes.holds_lanes(variable) or shapes.loop_counted_by(variable, region):
            copies[variable] = builder.temporary("last_value", partial(value_of, variable))
    for op in region.ops:
        builder.move(op.clone(copies))
