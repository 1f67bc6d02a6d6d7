"""Rebuilds the expressions of one statement so that they compute all lanes at once."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace

from xdsl.dialects.builtin import IntegerType, Signedness, f64, i1, i16, i32, i64
from xdsl.ir import Block, Operation, Region, SSAValue

from loopwright.analysis.cost import calls_the_maths_library
from loopwright.analysis.effects import expression_ops
from loopwright.analysis.linear import structure_of
from loopwright.analysis.reductions import update_of
from loopwright.dialects import prog
from loopwright.lowering.vector.accesses import Access, without_constant
from loopwright.lowering.vector.context import Lockstep
from loopwright.lowering.vector.neighbours import Neighbour, neighbours_in
from loopwright.lowering.vector.shapes import Shapes

_HALVES = (i16, IntegerType(16, Signedness.UNSIGNED))
_NARROWABLE = frozenset(["add", "sub", "mul", "neg", "abs", "min", "max", "select", *prog.COMPARISONS])


def _running_extreme(store: prog.StoreOp) -> SSAValue | None:
    """The old value in `x = min(x, y)` or `x = max(x, y)`, for integers."""
    update = update_of(store)
    is_extreme = update is not None and update.combination in (prog.Sharing.MIN, prog.Sharing.MAX)
    return update.load.result if update and is_extreme and isinstance(store.value.type, IntegerType) else None


def needs_an_active_lane(region: Region, shapes: Shapes) -> bool:
    """Whether code that is computed once for all lanes could fault, or never end, if no lane wanted it."""
    for op in prog.walk(region):
        if isinstance(op, prog.LoopOp | prog.WhileOp | prog.DerefOp | prog.InquireOp):
            return True
        if isinstance(op, prog.Declaration) and (not isinstance(op, prog.VariableOp) or op.bound_values):
            return True
        if isinstance(op, prog.ApplyOp) and op.function.data in prog.DIVISIONS and shapes.stride(op.result) == 0:
            return True
        if isinstance(op, prog.LoadOp | prog.StoreOp):
            variable = op.place.owner
            is_plain = isinstance(variable, prog.VariableOp) and not variable.has("optional")
            if not is_plain and shapes.stride(op.place) == 0:
                return True
    return False


@dataclass
class Expressions:
    """Uniform values stay scalars. A value with a constant stride also has its first lane, for addresses."""

    context: Lockstep
    mask: SSAValue | None
    diverged: bool
    """Lanes that are off may come back on, so their variables must keep what they hold."""
    scalars: dict[SSAValue, SSAValue] = field(default_factory=dict)
    vectors: dict[SSAValue, SSAValue] = field(default_factory=dict)
    existing: Mapping[Hashable, SSAValue | None] = field(default_factory=dict)
    """As in `Statements`."""
    loaded: dict[Hashable, SSAValue] = field(default_factory=dict)
    """The rows that this statement has read since its last store, in all the lanes that are on here."""

    def __post_init__(self) -> None:
        self.builder = self.context.builder
        self.shapes = self.context.shapes
        self.neighbours: dict[Operation, Neighbour] = {}

    def emit(self, block: Block) -> None:
        if self.mask is None and self.context.has_cheap_masks and not self.context.handed:
            self.neighbours = neighbours_in(block, self.shapes, self.context.is_dense)
        for op in block.ops:
            self._emit_op(op)

    def _emit_op(self, op: Operation) -> None:
        if isinstance(op, prog.StoreOp):
            self._store(op)
        elif isinstance(op, prog.ConditionalOp):
            self._conditional(op)
        elif isinstance(op, prog.LoadOp):
            self._load(op)
        elif isinstance(op, prog.PrefetchOp) and isinstance(op.place.owner, prog.ElementOp):
            Access(self, op.place).prefetch()

    def scalar(self, value: SSAValue) -> SSAValue:
        """A uniform value, or the place that the first lane names."""
        op = value.owner
        if isinstance(op, prog.Declaration):
            return self.context.renamed.get(value, value)
        if value not in self.scalars:
            assert isinstance(op, Operation)
            if isinstance(op, prog.ElementOp):
                subscripts = [self._first_subscript(each) for each in op.subscripts]
                self.scalars[value] = self.builder.element(self.scalar(op.base), *subscripts)
            else:
                copy = op.clone_without_regions({each: self.scalar(each) for each in op.operands})
                self.scalars[value] = self.builder.move(copy).results[0]
        return self.scalars[value]

    def vector(self, value: SSAValue) -> SSAValue:
        if value not in self.vectors:
            op = value.owner
            if self.shapes.stride(value) == 0:
                self.vectors[value] = self.context.broadcast(self.scalar(value))
            elif isinstance(op, prog.ApplyOp):
                self.vectors[value] = self._apply(op)
            else:
                index = self.context.broadcast(self.builder.convert(self.scalars[value], value.type))
                self.vectors[value] = self.builder.apply(
                    "add", index, self.context.numbered(self.shapes.step, value.type)
                )
        return self.vectors[value]

    def _first_subscript(self, value: SSAValue) -> SSAValue:
        """Where there is no rule, the lanes' offsets hold all of the subscript but its constant."""
        if self.shapes.stride(value) is None:
            return self.builder.constant(without_constant(value)[1])
        return self.first_lane(value)

    def first_lane(self, value: SSAValue) -> SSAValue:
        """In `i64`, so that LLVM sees addresses grow evenly."""
        op, builder = value.owner, self.builder
        if self.shapes.stride(value) == 0:
            return builder.convert(self.scalar(value), i64)
        if value not in self.scalars:
            assert isinstance(op, prog.ApplyOp) and isinstance(value.type, IntegerType)
            function, operands = op.function.data, [self.first_lane(each) for each in op.operands]
            wide = operands[0] if function in ("convert", "paren") else builder.apply(function, *operands)
            narrows = function == "convert" and prog.size_of(op.operands[0].type) != prog.size_of(value.type) != 8
            may_wrap = narrows or prog.is_unsigned(value.type) or prog.is_unsigned(op.operands[0].type)
            if may_wrap and not op.has("exact"):
                wide = builder.convert(builder.convert(wide, value.type), i64)
            self.scalars[value] = wide
        return self.scalars[value]

    def _apply(self, op: prog.ApplyOp) -> SSAValue:
        builder, function = self.builder, op.function.data
        kind = self.context.vector_of(op.result.type)
        operands = [self.vector(each) for each in op.operands]
        if function == "convert" and prog.LogicalType in (type(op.result.type), type(op.operands[0].type)):
            truth = operands[0] if op.operands[0].type == i1 else builder.apply("ne", operands[0], 0)
            return builder.convert(truth, kind.element_type)
        if self.mask is not None:
            divides = function in prog.DIVISIONS and isinstance(op.result.type, IntegerType)
            if divides and prog.integer_value(op.operands[1]) in (None, 0, -1):
                operands[1] = builder.apply("select", self.mask, operands[1], 1)
            elif function in ("rem", "mod") and not divides:
                operands = [builder.apply("select", self.mask, each, 1) for each in operands]
            elif calls_the_maths_library(op):
                # Its routines take a slow path if any lane holds an odd value.
                operands[0] = builder.apply("select", self.mask, operands[0], 1)
        if function in ("div", "rem") and op.result.type == i32 and prog.integer_value(op.operands[1]) is None:
            # No processor divides vectors of integers, and a double's quotient is exact enough for these.
            quotient = builder.convert(builder.apply("div", *(builder.convert(each, f64) for each in operands)), i32)
            return (
                quotient
                if function == "div"
                else builder.apply("sub", operands[0], builder.apply("mul", quotient, operands[1]))
            )
        if half := self._half_that_holds(op):
            condition, numbers = operands[: function == "select"], operands[function == "select" :]
            result = builder.apply(function, *condition, *(builder.convert(each, half) for each in numbers))
            return builder.convert(result, kind.element_type)
        applied = builder.add(prog.ApplyOp(function, operands, kind))
        applied.add_flags(*op.words_of("flags"))
        return applied.result

    def _half_that_holds(self, op: prog.ApplyOp) -> IntegerType | None:
        """Arithmetic on bytes is written in 32 bits, but twice as many lanes of 16 fill a register."""
        kind = op.operands[-1].type
        if not isinstance(kind, IntegerType) or kind.bitwidth <= 16 or op.function.data not in _NARROWABLE:
            return None
        return next((half for half in _HALVES if self.shapes.magnitudes.fit(half, op.result, *op.operands)), None)

    def _conditional(self, op: prog.ConditionalOp) -> None:
        uniform = self.shapes.stride(op.result) == 0
        kind = op.result.type if uniform else self.context.vector_of(op.result.type)

        def branch(index: int, mask: SSAValue | None, diverged: bool) -> Callable[[], list[SSAValue]]:
            def values() -> list[SSAValue]:
                inner = Expressions(self.context, mask, diverged, dict(self.scalars), dict(self.vectors), self.existing)
                inner.loaded = dict(self.loaded)
                inner.emit(op.regions[index].block)
                return [(inner.scalar if uniform else inner.vector)(prog.yielded(op, index)[0])]

            return values

        def choice(condition: SSAValue, *branches: Callable[[], list[SSAValue]]) -> SSAValue:
            new = self.builder.add(prog.ConditionalOp(condition, kind))
            new.add_flags(*op.words_of("flags"))
            for region, values in zip(new.regions, branches, strict=True):
                self.builder.fill(region, values)
            return new.result

        if op not in self.shapes.divergent:
            result = choice(self.scalar(op.condition), *(branch(index, self.mask, self.diverged) for index in (0, 1)))
        else:
            condition, results = self.vector(op.condition), []
            for index, taken in enumerate([condition, self.builder.apply("not", condition)]):
                values = branch(index, mask := self.context.both(self.mask, taken), True)
                is_rare = index == 0 and op.has("unlikely")
                if is_rare or needs_an_active_lane(op.regions[index], self.shapes):
                    results.append(choice(self.context.any_of(mask), values, lambda: [self.builder.constant(0, kind)]))
                else:
                    results += values()
            result = self.builder.apply("select", condition, *results)
        (self.scalars if uniform else self.vectors)[op.result] = result
        if any(isinstance(each, prog.StoreOp) for each in prog.walk(op)):
            self.loaded.clear()

    def _load(self, op: prog.LoadOp) -> None:
        builder, context, shapes = self.builder, self.context, self.shapes
        root = shapes.private_root(op.place)
        if op.result in self.vectors:
            return
        if op in self.neighbours:
            neighbour = self.neighbours[op]
            for each in expression_ops(neighbour.centre.result):
                self._emit_op(each)
            self.vectors[op.result] = Access(self, op.place).shifted(self.vectors[neighbour.centre.result], neighbour)
        elif (variable := context.variable_for(op)) is not None:
            self.vectors[op.result] = builder.load(variable)
        elif (counted := shapes.counting_loop(op)) is not None:
            self.scalars[op.result] = builder.convert(builder.load(context.counters[counted]), op.result.type)
        elif op.place is shapes.loop.counter:
            self.scalars[op.result] = builder.load(context.index)
        elif shapes.stride(op.result) == 0:
            self.scalars[op.result] = builder.load(self.scalar(op.place))
        elif root is not None and shapes.stride(op.place) == 0:
            self.vectors[op.result] = builder.load(self.scalar(op.place))
            if root in context.first_lanes:
                self.scalars[op.result] = builder.load(context.first_lanes[root])
        elif (key := structure_of(op.place)) in self.loaded:
            self.vectors[op.result] = self.loaded[key]
        else:
            # With the mask of an earlier load, LLVM sees that the two are one.
            is_known = self.mask is not None and key in self.existing
            mask = (wider := self.existing[key]) and builder.load(wider) if is_known else self.mask
            source = replace(self, mask=mask) if is_known else self
            self.vectors[op.result] = self.loaded[key] = Access(source, op.place).load()

    def _store(self, op: prog.StoreOp) -> None:
        builder, shapes = self.builder, self.shapes
        root = shapes.private_root(op.place)
        self.loaded.clear()
        if (variable := self.context.variable_for(op)) is not None:
            self._store_held(self.vector(op.value), variable)
        elif root is not None and not shapes.holds_lanes(root):
            builder.store(self.scalar(op.value), self.scalar(op.place))
        elif root is not None and shapes.stride(op.place) == 0:
            if root in self.context.first_lanes:
                builder.store(self.first_lane(op.value), self.context.first_lanes[root])
            self.assign(root, self.scalar(op.place), self.vector(op.value))
        else:
            value, mask = self.vector(op.value), self.mask
            if self.context.has_cheap_masks and (old := _running_extreme(op)) and shapes.stride(op.place) == 1:
                # A minimum or maximum seldom changes, and a line that is not written need not go back to memory.
                mask = self.context.both(mask, builder.apply("ne", value, self.vector(old)))
            is_choice = isinstance(value.owner, prog.ApplyOp) and value.owner.function.data == "select"
            Access(self, op.place).store(value, mask, is_blend=is_choice and not self.context.has_cheap_masks)

    def _store_held(self, value: SSAValue, variable: SSAValue) -> None:
        builder, mask = self.builder, self.mask
        builder.store(value if mask is None else builder.apply("select", mask, value, builder.load(variable)), variable)
        if (changed := self.context.changed.get(variable)) is not None:
            builder.store(builder.apply("or", builder.load(changed), mask or 1), changed)

    def assign(self, variable: SSAValue, place: SSAValue, value: SSAValue) -> None:
        """Sets the active lanes of a private variable, or of its element `place`."""
        outlives_the_lanes = self.shapes.loop.sharings.get(variable, prog.Sharing.PRIVATE) is not prog.Sharing.PRIVATE
        if self.mask is not None and (self.diverged or outlives_the_lanes):
            value = self.builder.apply("select", self.mask, value, self.builder.load(place))
        self.builder.store(value, place)

    def first_place(self, place: SSAValue) -> SSAValue:
        """As `scalar`, outside the statement that names the place."""
        for op in expression_ops(place):
            self._emit_op(op)
        return self.scalar(place)
