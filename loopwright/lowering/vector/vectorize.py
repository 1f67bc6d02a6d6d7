"""Runs a loop's iterations in lockstep."""

from __future__ import annotations

from contextlib import nullcontext
from dataclasses import dataclass
from functools import reduce

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, i1, i16, i32, i64
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass

from loopwright.analysis.cost import cycles_of
from loopwright.analysis.extents import constant_trips, is_dense
from loopwright.dialects import prog
from loopwright.lowering.privates import bounds_like
from loopwright.lowering.ranges import HeldRange
from loopwright.lowering.reductions import accumulate, reductions_of, starting_value
from loopwright.lowering.vector.expressions import Lockstep
from loopwright.lowering.vector.shapes import NotVectorisable, Shapes, fits_a_lane
from loopwright.lowering.vector.statements import Statements

_CYCLES_THAT_HIDE_A_MASK = 8
"""Where masks are cheap, a body that costs this much is built once, masked, and needs no copy for the remainder."""


@dataclass(frozen=True)
class VectorizePass(ModulePass):
    """Turns each loop with a width into explicit vectors, with masks for branches, inner loops and the remainder.

    for i in 1..n, width 8 { if (a(i) > 0) b(i) = 1 }
      ->  for i in 1..n step 8 { mask = i + (0..7) <= n and a(i..i+7) > 0; b(i..i+7) = 1 under mask }
    """

    name = "vectorize"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        cheap_masks = prog.settings_of(op).vector_bytes >= 64
        for loop in prog.statements_in(op):
            if isinstance(loop, prog.LoopOp) and loop.width is not None and loop.width.data > 1:
                try:
                    _VectorLoop(loop, loop.width.data, cheap_masks).build()
                except NotVectorisable as reason:
                    loop.set(width=None)
                    prog.remark(loop, "decision", f"this loop stays scalar after all: {reason}")


class _VectorLoop:
    def __init__(self, loop: prog.LoopOp, width: int, cheap_masks: bool) -> None:
        self.loop = loop
        self.width = width
        self.shapes = Shapes(loop)
        self.builder = prog.Builder.before(loop)
        self.cheap_masks = cheap_masks
        self.lasting = [variable for variable, way in loop.sharings.items() if way is not prog.Sharing.PRIVATE]
        if not all(fits_a_lane(prog.content_of(variable)) for variable in self.lasting):
            raise NotVectorisable("an array or record is shared among its iterations")
        self.tested = self._arrays_of_unknown_stride()

    def build(self) -> None:
        builder, loop = self.builder, self.loop
        with builder.if_(self._all_are_dense) if self.tested else builder.scope() as construct:
            self._vector_version()
        if self.tested:
            loop.set(width=1)
            prog.Builder.at_end(construct.regions[-1]).move(loop)
        else:
            prog.erase(loop)

    def _arrays_of_unknown_stride(self) -> list[SSAValue]:
        """Those that the lanes walk along, and whose stride can be asked for before the loop."""
        bases = {
            op.base: None
            for op in prog.walk(self.loop.body)
            if isinstance(op, prog.ElementOp) and self.shapes.stride(op.place) in (1, -1) and not is_dense(op.base)
        }
        return [base for base in bases if not self.loop.is_ancestor(base.owner)]

    def _all_are_dense(self) -> SSAValue:
        builder = self.builder
        tests = [
            builder.apply("eq", builder.inquire(prog.Inquiry.STRIDE, array, 0), size)
            for array in self.tested
            if (size := prog.size_of(prog.element_of(prog.content_of(array))))
        ]
        return reduce(lambda one, other: builder.apply("and", one, other), tests)

    def _vector_version(self) -> None:
        builder, loop, width = self.builder, self.loop, self.width
        held = HeldRange.of(loop, builder)
        index = builder.variable("lane", i64)
        context = Lockstep(builder, self.shapes, width, index, lambda array: array in self.tested or is_dense(array))
        for variable in self.lasting:
            Statements(context, None).declare(variable, None)
        reductions = reductions_of(loop)
        for variable, way in reductions.items():
            with builder.statement():
                builder.store(context.broadcast(starting_value(builder, variable, way)), context.renamed[variable])
        self._iterate(context, held)
        builder.location = loop.location
        for variable in self.lasting:
            self._hand_back(context, held, variable, reductions.get(variable))
        held.finish(builder, loop.counter)

    def _iterate(self, context: Lockstep, held: HeldRange) -> None:
        builder, width, step = self.builder, self.width, self.shapes.step
        fewest, most = constant_trips(self.loop)

        def whole_trips() -> SSAValue:
            trips = builder.load(held.trips)
            return builder.apply("sub", trips, builder.apply("rem", trips, width))

        def vectors(count: SSAValue) -> list[SSAValue | int]:
            return [builder.load(held.first), held.counter_after(builder, builder.apply("sub", count, 1)), width * step]

        if most is not None and most <= width:
            builder.set(context.index, lambda: builder.load(held.first))
            with nullcontext() if fewest else builder.if_(lambda: builder.apply("gt", builder.load(held.trips), 0)):
                self._one_vector(context, None if fewest == width else held)
            return
        is_whole = fewest == most and fewest % width == 0
        masked = not is_whole and self._is_as_quick_masked()
        with builder.loop(
            context.index, lambda: vectors(builder.load(held.trips) if masked else whole_trips())
        ) as loop:
            loop.set(width=1, unroll=self.loop.unroll)
            self._one_vector(context, held if masked else None)
        if not masked and not is_whole:
            with builder.if_(lambda: builder.apply("ne", builder.load(held.trips), whole_trips())):
                self._one_vector(context, held)

    def _is_as_quick_masked(self) -> bool:
        elements = (op for op in prog.walk(self.loop.body) if isinstance(op, prog.ElementOp | prog.ComponentOp))
        is_scattered = any(self.shapes.stride(op.place) is None for op in elements)
        return self.cheap_masks and not is_scattered and cycles_of(self.loop.body) >= _CYCLES_THAT_HIDE_A_MASK

    def _one_vector(self, context: Lockstep, held: HeldRange | None) -> None:
        """With a range, lanes past its end are masked off."""
        builder = self.builder
        tail = builder.temporary("within", lambda: self._lanes_within(context, held)) if held else None
        statements = Statements(context, tail)
        for variable in self.shapes.contents:
            if variable not in self.lasting and not self.loop.is_ancestor(variable.owner):
                statements.declare(variable, bounds_like(builder, variable))
        statements.emit_body()

    def _lanes_within(self, context: Lockstep, held: HeldRange) -> SSAValue:
        builder, step = self.builder, self.shapes.step
        distance = builder.apply(
            "sub", held.counter_after(builder, builder.load(held.trips)), builder.load(context.index)
        )
        left = distance if step == 1 else builder.apply("div", distance, step)
        kind = i16 if self.cheap_masks and self.width > 16 else i32
        count = builder.convert(builder.apply("min", left, self.width), kind)
        return builder.apply("lt", context.numbered(1, kind), context.broadcast(count))

    def _hand_back(self, context: Lockstep, held: HeldRange, variable: SSAValue, way: prog.Sharing | None) -> None:
        builder, kind = self.builder, prog.content_of(variable)
        lane = prog.lane_of(context.vector_of(kind))
        with builder.if_(lambda: builder.apply("gt", builder.load(held.trips), 0)), builder.statement():
            lanes = builder.load(context.renamed[variable])
            if way is not None:
                accumulate(builder, variable, way, context.lanes(f"reduce_{way}", lanes, kind=lane))
            else:
                final = builder.apply("rem", builder.apply("sub", builder.load(held.trips), 1), self.width)
                value = context.lanes("extract", lanes, final, kind=lane)
                builder.store(value if lane == kind else builder.convert(builder.convert(value, i1), kind), variable)
