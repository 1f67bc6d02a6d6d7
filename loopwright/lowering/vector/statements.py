"""Rebuilds a loop's body for lanes in lockstep: where lanes part ways, masks take the place of branches."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import takewhile

from xdsl.dialects.builtin import i1, i64
from xdsl.ir import Block, Operation, Region, SSAValue

from loopwright.analysis.cost import SHORT_LOOP, cycles_of
from loopwright.analysis.extents import constant_trips
from loopwright.analysis.linear import structure_of
from loopwright.dialects import prog
from loopwright.lowering.vector.accesses import Access
from loopwright.lowering.vector.blends import blends_in
from loopwright.lowering.vector.context import Lockstep
from loopwright.lowering.vector.endings import run_for_first_lane
from loopwright.lowering.vector.expressions import Expressions, needs_an_active_lane
from loopwright.lowering.vector.lane_ranges import LaneRanges
from loopwright.lowering.vector.transposes import hold
from loopwright.lowering.vector.windows import windows_in

_CYCLES_WORTH_A_TEST = 12
"""A branch that costs less than this runs even when no lane takes it."""
_MOST_OPS_TO_REPEAT = 150


@dataclass(frozen=True)
class _Mask:
    variable: SSAValue
    construct: Operation | None = None
    cleared_by: str | None = None
    """The kind of jump to `construct` that switches lanes off from this mask inwards."""


def _is_simple(op: Operation) -> bool:
    if isinstance(op, prog.VariableOp):
        return not op.bound_values
    return isinstance(op, prog.StatementOp) and not any(
        isinstance(each, prog.JumpOp) for each in prog.statements_in(op)
    )


class Statements:
    def __init__(self, context: Lockstep, tail: SSAValue | None) -> None:
        self.context = context
        self.builder = context.builder
        self.shapes = context.shapes
        self.tail = tail
        """The variable that masks off the lanes past the loop's end."""
        self.masks: list[_Mask] = []
        self.existing: dict[Hashable, SSAValue | None] = {}
        """For elements that every way here has loaded, the variable with the mask of that load."""

    def emit_body(self) -> None:
        loop = self.shapes.loop
        with self._masked(self._active, loop, prog.Jump.CYCLE) if loop in self.shapes.divergent else nullcontext():
            self._sequence(list(loop.body.ops))

    def declare(self, variable: SSAValue, bounds: prog.Values | None) -> None:
        """Makes this loop's own copy of a private variable."""
        content, context = prog.content_of(variable), self.context
        assert isinstance(variable.owner, prog.Declaration)
        spelling = variable.owner.spelling.data
        if self.shapes.holds_lanes(variable):
            lanes = context.vector_of(prog.element_of(content))
            content = prog.array(content.shape, lanes) if isinstance(content, prog.ArrayType) else lanes
            if self.shapes.contents[variable] is not None:
                context.first_lanes[variable] = self.builder.variable(f"{spelling}_first", i64)
        context.renamed[variable] = self.builder.variable(spelling, content, bounds)

    def _mask(self) -> SSAValue | None:
        variable = self.masks[-1].variable if self.masks else self.tail
        return variable and self.builder.load(variable)

    def _active(self) -> SSAValue:
        return self._mask() or self.builder.constant(1, self.context.vector_of(i1))

    def _any_active(self) -> SSAValue:
        return self.context.any_of(self._active())

    def _evaluate(self, region: Region | None = None) -> Expressions:
        expressions = Expressions(self.context, self._mask(), bool(self.masks), existing=self.existing)
        if region is not None:
            expressions.emit(region.block)
        if region is not None and isinstance(region.parent, prog.StatementOp | prog.IfOp):
            places = (op.place for op in region.block.ops if isinstance(op, prog.LoadOp))
            mask = self.masks[-1].variable if self.masks else self.tail
            self.existing = {
                structure_of(each): mask for each in places if self.shapes.is_fixed_row(each)
            } | self.existing
        return expressions

    def _uniform(self, op: prog.Op, index: int = 0) -> prog.Values:
        def values() -> list[SSAValue]:
            return list(map(self._evaluate(op.regions[index]).scalar, prog.yielded(op, index)))

        return values

    def _lanes_that_pass(self, op: prog.IfOp | prog.WhileOp) -> SSAValue:
        expressions = self._evaluate(op.test)
        return self.context.both(expressions.mask, expressions.vector(op.condition))

    @contextmanager
    def _masked(
        self, value: Callable[[], SSAValue], construct: Operation | None = None, cleared_by: str | None = None
    ) -> Iterator[SSAValue]:
        self.masks.append(_Mask(self.builder.temporary("active", value), construct, cleared_by))
        yield self.masks[-1].variable
        self.masks.pop()

    def _sequence(self, ops: Sequence[Operation]) -> None:
        done, existing = 0, self.existing
        while done < len(ops):
            run = list(takewhile(_is_simple, ops[done:])) or [ops[done]]
            done += len(run)
            self._run(run)
            if done < len(ops) and self._switches_lanes_off(run[-1]):
                with self.builder.if_(self._any_active):
                    self._sequence(ops[done:])
                break
        self.existing = existing

    def _region(self, region: Region) -> None:
        if not self.shapes.is_ending(region):
            self._sequence(list(region.ops))
            return
        with self.builder.if_(self._any_active, ["unlikely"]):
            run_for_first_lane(region, self.context, lambda: [self._active()])

    def _run(self, ops: Sequence[Operation]) -> None:
        width = self.context.width
        can_transpose = self.tail is None and not self.masks and width & (width - 1) == 0 and _is_simple(ops[0])
        windows = windows_in(ops, self.shapes, self.context.is_dense) if can_transpose else []
        held = [hold(window, self.context) for window in windows]
        for window in held:
            window.load()
        for op in ops:
            self.builder.location = op.location
            self._statement(op)
        for window in held:
            window.store()
        if held:
            self.context.held.clear()

    def _switches_lanes_off(self, op: Operation) -> bool:
        return any(
            isinstance(jump, prog.JumpOp) and op.is_ancestor(jump) and not op.is_ancestor(self.shapes.target_of(jump))
            for jump in self.shapes.masked_jumps
        )

    def _statement(self, op: Operation) -> None:
        builder = self.builder
        if isinstance(op, prog.StatementOp):
            with builder.statement():
                self._evaluate(op.body)
        elif isinstance(op, prog.VariableOp) and op.place in self.shapes.private:
            self.declare(op.place, self._uniform(op) if op.bound_values else None)
        elif isinstance(op, prog.Declaration):
            copy = builder.move(op.clone_without_regions())
            for index, region in enumerate(copy.regions):
                region.add_block(Block())
                if prog.yielded(op, index):
                    builder.fill(region, self._uniform(op, index))
            self.context.renamed[op.place] = copy.place
        elif op in self.shapes.divergent or op in self.shapes.masked_jumps:
            with self._blended(op):
                self._divergent(op)
        elif isinstance(op, prog.LoopOp):
            self._uniform_loop(op)
        elif isinstance(op, prog.IfOp | prog.WhileOp | prog.BlockOp | prog.JumpOp):
            for index, region in enumerate(builder.move(op.clone_without_regions()).regions):
                region.add_block(Block())
                if prog.yielded(op, index):
                    builder.fill(region, self._uniform(op, index))
                else:
                    with builder.inside(region):
                        self._region(op.regions[index])

    @contextmanager
    def _blended(self, op: Operation) -> Iterator[None]:
        context, builder = self.context, self.builder
        is_open = self.tail is None and not self.masks and not context.has_cheap_masks
        blends = blends_in(op, context) if is_open and isinstance(op, prog.IfOp) else []
        blends = [each for each in blends if context.handed.keys().isdisjoint(each.accesses)]
        variables = [builder.temporary("blend", partial(self._loaded, each.place)) for each in blends]
        for blend, variable in zip(blends, variables, strict=True):
            context.held.update(dict.fromkeys(blend.accesses, variable))
            if not blend.is_always_written:
                context.changed[variable] = builder.temporary(
                    "changed", lambda: builder.constant(0, context.vector_of(i1))
                )
        yield
        for blend, variable in zip(blends, variables, strict=True):
            changed = context.changed.pop(variable, None)
            with builder.if_(partial(self._any_lane_of, changed)) if changed else nullcontext(), builder.statement():
                self._lanes_of(blend.place).store(builder.load(variable), None, is_blend=True)
        if blends:
            context.held.clear()

    def _any_lane_of(self, variable: SSAValue) -> SSAValue:
        return self.context.any_of(self.builder.load(variable))

    def _loaded(self, place: SSAValue) -> SSAValue:
        return self._lanes_of(place).load()

    def _lanes_of(self, place: SSAValue) -> Access:
        expressions = self._evaluate()
        expressions.first_place(place)
        return Access(expressions, place)

    def _uniform_loop(self, op: prog.LoopOp) -> None:
        builder = self.builder
        counter = self.context.counters[op] = builder.variable("index", prog.content_of(op.counter))
        with builder.loop(counter, self._uniform(op), op.label.data if op.label else None) as loop:
            # Once a short loop is unrolled, the private arrays that it indexes can live in registers.
            fewest, most = constant_trips(op)
            loop.set(width=1, unroll=op.unroll or (most if 1 < fewest == most and fewest <= SHORT_LOOP else None))
            self._sequence(list(op.body.ops))
        if op.counter in self.shapes.contents:
            with builder.statement():
                final, variable = builder.load(counter), self.context.renamed[op.counter]
                if self.shapes.holds_lanes(op.counter):
                    self._evaluate().assign(op.counter, variable, self.context.broadcast(final))
                else:
                    builder.store(final, variable)

    def _divergent(self, op: Operation) -> None:
        if isinstance(op, prog.JumpOp):
            self._jump(op)
            return
        existing, is_left = self.existing, any(self.shapes.target_of(each) is op for each in self.shapes.masked_jumps)
        needs_a_mask = is_left or not isinstance(op, prog.IfOp)
        own_mask = self._masked(self._active, op, prog.Jump.EXIT) if needs_a_mask else nullcontext()
        with self.builder.scope(), own_mask as running:
            if isinstance(op, prog.IfOp):
                self._branches(op)
            elif isinstance(op, prog.LoopOp):
                self._masked_loop(op)
            elif isinstance(op, prog.WhileOp) and running is not None:
                self._masked_while(op, running)
            else:
                self._sequence(list(op.regions[0].ops))
        self.existing = existing

    def _jump(self, op: prog.JumpOp) -> None:
        builder, wanted = self.builder, (self.shapes.target_of(op), op.kind.data)
        outermost = next(index for index, mask in enumerate(self.masks) if (mask.construct, mask.cleared_by) == wanted)
        with builder.statement():
            staying = builder.apply("not", self._active())
            for mask in self.masks[outermost:]:
                builder.store(builder.apply("and", builder.load(mask.variable), staying), mask.variable)

    def _branches(self, op: prog.IfOp) -> None:
        builder = self.builder
        passing = builder.temporary("passing", lambda: self._lanes_that_pass(op))
        masks: list[Callable[[], SSAValue]] = [
            lambda: builder.load(passing),
            lambda: builder.apply("and", self._active(), builder.apply("not", builder.load(passing))),
        ]
        for region, mask in zip((op.then, op.otherwise), masks, strict=True):
            if region.block.is_empty:
                continue
            is_tested = needs_an_active_lane(region, self.shapes) or cycles_of(region) > _CYCLES_WORTH_A_TEST
            with self._masked(mask), builder.if_(self._any_active) if is_tested else builder.scope():
                self._region(region)

    def _masked_while(self, op: prog.WhileOp, running: SSAValue) -> None:
        builder = self.builder

        def some_lane_goes_on() -> SSAValue:
            # The test may do work of its own, which needs an active lane.
            choice = builder.add(prog.ConditionalOp(self._any_active(), i1))
            builder.fill(choice.then, tested)
            builder.fill(choice.otherwise, lambda: [0], i1)
            return choice.result

        def tested() -> list[SSAValue]:
            builder.store(self._lanes_that_pass(op), running)
            return [self._any_active()]

        with builder.while_(some_lane_goes_on):
            with self._masked(self._active, op, prog.Jump.CYCLE):
                self._sequence(list(op.body.ops))
            if not op.advance.block.is_empty:
                with builder.if_(self._any_active):
                    self._sequence(list(op.advance.ops))

    def _masked_loop(self, op: prog.LoopOp) -> None:
        """Runs over the hull of the lanes' ranges, so that the counter stays uniform and accesses contiguous."""
        builder, context = self.builder, self.context
        own = context.renamed[op.counter] if op.counter in self.shapes.contents else None
        ends = self._ends_of(op, own)
        counter = context.counters[op] = builder.variable("index", i64)
        has_jumps = any(op.is_ancestor(jump) for jump in self.shapes.masked_jumps)

        def stretch(bounds: prog.Values, mask: Callable[[], SSAValue] | None) -> None:
            with builder.loop(counter, bounds, label := f"lanes.{len(context.counters)}") as loop:
                loop.set(width=1)
                if mask is None:
                    self._sequence(list(op.body.ops))
                    return
                with self._masked(mask), builder.if_(self._any_active):
                    with self._masked(self._active, op, prog.Jump.CYCLE):
                        self._sequence(list(op.body.ops))
                    if own is not None:
                        with builder.statement():
                            step = context.broadcast(builder.load(ends.step))
                            self._evaluate().assign(op.counter, own, builder.apply("add", builder.load(own), step))
                if has_jumps:
                    with builder.if_(lambda: builder.apply("not", self._any_active())):
                        builder.add(prog.JumpOp(prog.Jump.EXIT, label))

        def in_range() -> SSAValue:
            return ends.reached(self._active(), builder.load(counter))

        is_small = sum(1 for _ in prog.walk(op.body)) <= _MOST_OPS_TO_REPEAT
        is_plain = not any(isinstance(each, prog.JumpOp | prog.LoopOp) for each in prog.statements_in(op))
        if own is None and is_small and is_plain and abs(prog.integer_value(op.range[2]) or 0) == 1:
            for bounds, is_common in ends.stretches(self._active):
                stretch(bounds, None if is_common else in_range)
        else:
            stretch(lambda: ends.hull(self._active()), in_range)

    def _ends_of(self, op: prog.LoopOp, own: SSAValue | None) -> LaneRanges:
        ends = LaneRanges(self.context, op)
        with self.builder.statement():
            expressions = self._evaluate(op.bounds)
            if own is not None:
                expressions.assign(op.counter, own, expressions.vector(op.range[0]))
            ends.hold(expressions)
        return ends
