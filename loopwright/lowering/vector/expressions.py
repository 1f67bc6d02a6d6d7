"""Rebuilds the expressions of one statement so that they compute all lanes at once."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from xdsl.dialects.builtin import IntegerType, VectorType, i1, i64
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from loopwright.analysis.cost import calls_the_maths_library
from loopwright.analysis.effects import expression_ops
from loopwright.analysis.reductions import update_of
from loopwright.dialects import prog
from loopwright.lowering.vector.neighbours import Neighbour, neighbours_in
from loopwright.lowering.vector.shapes import Shapes

_CACHE_LINE = 64
_DIVISIONS = ("div", "rem", "floordiv", "mod")


@dataclass
class Lockstep:
    """What all statements of one copy of the vector loop share."""

    builder: prog.Builder
    shapes: Shapes
    width: int
    has_cheap_masks: bool
    index: SSAValue
    """The `i64` variable that holds the first lane's counter."""
    is_dense: Callable[[SSAValue], bool]
    """Whether an array's first stride is its element's size."""
    renamed: dict[SSAValue, SSAValue] = field(default_factory=dict)
    """The new variable for each old one; it holds vectors if the old one's lanes differ."""
    first_lanes: dict[SSAValue, SSAValue] = field(default_factory=dict)
    """For a variable with a constant stride, an `i64` variable with its first lane."""
    counters: dict[Operation, SSAValue] = field(default_factory=dict)
    held: dict[Operation, SSAValue] = field(default_factory=dict)
    """For a load or store in a window, the variable that stands for its memory."""

    def vector_of(self, kind: Attribute) -> VectorType[Attribute]:
        return VectorType(_stored_as(kind), [self.width])

    def lanes(self, function: str, *values: SSAValue, kind: Attribute) -> SSAValue:
        return self.builder.value(prog.LanesOp(function, values, kind))

    def broadcast(self, value: SSAValue) -> SSAValue:
        stored = _stored_as(value.type)
        scalar = value if stored == value.type else self.builder.convert(self.builder.convert(value, i1), stored)
        return self.lanes("broadcast", scalar, kind=self.vector_of(stored))

    def numbered(self, step: int, kind: Attribute = i64) -> SSAValue:
        """0, step, 2 * step and so on."""
        iota = self.lanes("iota", kind=self.vector_of(kind))
        return iota if step == 1 else self.builder.apply("mul", iota, step)

    def any_of(self, mask: SSAValue) -> SSAValue:
        return self.lanes("reduce_or", mask, kind=i1)

    def both(self, mask: SSAValue | None, condition: SSAValue) -> SSAValue:
        # A lane that is off may hold poison, which `and` would pass on.
        return condition if mask is None else self.builder.apply("select", mask, condition, 0)


def _stored_as(kind: Attribute) -> Attribute:
    return IntegerType(8 * kind.size.data) if isinstance(kind, prog.LogicalType) else kind


def _running_extreme(store: prog.StoreOp) -> SSAValue | None:
    """The old value in `x = min(x, y)` or `x = max(x, y)`, for integers."""
    update = update_of(store)
    is_extreme = update is not None and update.combination in (prog.Sharing.MIN, prog.Sharing.MAX)
    return update.load.result if update and is_extreme and isinstance(store.value.type, IntegerType) else None


def needs_an_active_lane(region: Region, shapes: Shapes) -> bool:
    """Whether code that is computed once for all lanes could fault, or never end, if no lane wanted it."""
    for op in prog.walk(region):
        if isinstance(op, prog.LoopOp | prog.WhileOp | prog.DerefOp | prog.InquireOp | prog.Declaration):
            return True
        if isinstance(op, prog.ApplyOp) and op.function.data in _DIVISIONS and shapes.stride(op.result) == 0:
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

    def __post_init__(self) -> None:
        self.builder = self.context.builder
        self.shapes = self.context.shapes
        self.neighbours: dict[Operation, Neighbour] = {}

    def emit(self, block: Block) -> None:
        if self.mask is None and self.context.has_cheap_masks:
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
            self._prefetch(op.place.owner)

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
        """Zero where there is no rule: the lanes' offsets then hold all of the subscript."""
        return self.builder.constant(0) if self.shapes.stride(value) is None else self._first_lane(value)

    def _first_lane(self, value: SSAValue) -> SSAValue:
        """In `i64`, so that LLVM sees addresses grow evenly."""
        op, builder = value.owner, self.builder
        if self.shapes.stride(value) == 0:
            return builder.convert(self.scalar(value), i64)
        if value not in self.scalars:
            assert isinstance(op, prog.ApplyOp) and isinstance(value.type, IntegerType)
            function, operands = op.function.data, [self._first_lane(each) for each in op.operands]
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
            divides = function in _DIVISIONS and isinstance(op.result.type, IntegerType)
            if divides and prog.integer_value(op.operands[1]) in (None, 0, -1):
                operands[1] = builder.apply("select", self.mask, operands[1], 1)
            elif calls_the_maths_library(op):
                # Its routines take a slow path if any lane holds an odd value.
                operands[0] = builder.apply("select", self.mask, operands[0], 1)
        applied = builder.add(prog.ApplyOp(function, operands, kind))
        applied.add_flags(*op.words_of("flags"))
        return applied.result

    def _conditional(self, op: prog.ConditionalOp) -> None:
        uniform = self.shapes.stride(op.result) == 0
        kind = op.result.type if uniform else self.context.vector_of(op.result.type)

        def branch(index: int, mask: SSAValue | None, diverged: bool) -> Callable[[], list[SSAValue]]:
            def values() -> list[SSAValue]:
                inner = Expressions(self.context, mask, diverged, dict(self.scalars), dict(self.vectors))
                inner.emit(op.regions[index].block)
                return [(inner.scalar if uniform else inner.vector)(prog.yielded(op, index)[0])]

            return values

        def choice(condition: SSAValue, *branches: Callable[[], list[SSAValue]]) -> SSAValue:
            new = self.builder.add(prog.ConditionalOp(condition, kind))
            for region, values in zip(new.regions, branches, strict=True):
                self.builder.fill(region, values)
            return new.result

        if op not in self.shapes.divergent:
            result = choice(self.scalar(op.condition), *(branch(index, self.mask, self.diverged) for index in (0, 1)))
        else:
            condition, results = self.vector(op.condition), []
            for index, taken in enumerate([condition, self.builder.apply("not", condition)]):
                values = branch(index, mask := self.context.both(self.mask, taken), True)
                if needs_an_active_lane(op.regions[index], self.shapes):
                    results.append(choice(self.context.any_of(mask), values, lambda: [self.builder.constant(0, kind)]))
                else:
                    results += values()
            result = self.builder.apply("select", condition, *results)
        (self.scalars if uniform else self.vectors)[op.result] = result

    def _load(self, op: prog.LoadOp) -> None:
        builder, context, shapes = self.builder, self.context, self.shapes
        root = shapes.private_root(op.place)
        if op.result in self.vectors:
            return
        if op in self.neighbours:
            self.vectors[op.result] = self._shifted(op, self.neighbours[op])
        elif op in context.held:
            self.vectors[op.result] = builder.load(context.held[op])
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
        else:
            place, offsets, backwards = self._address(op.place)
            mask = self._reversed(self.mask) if backwards and self.mask else self.mask
            loaded = builder.value(prog.LoadLanesOp(place, context.width, mask, offsets))
            self.vectors[op.result] = self._reversed(loaded) if backwards else loaded

    def _shifted(self, load: prog.LoadOp, neighbour: Neighbour) -> SSAValue:
        """The lanes of another load, moved along, and the few elements that it lacks."""
        builder, width, (centre, distance, edge) = self.builder, self.context.width, neighbour
        for op in expression_ops(centre.result):
            self._emit_op(op)
        element = load.place.owner
        assert isinstance(element, prog.ElementOp)
        lead, *others = map(self._first_lane, element.subscripts)
        start = width - edge if distance > 0 else 0
        place = builder.element(self.scalar(element.base), builder.apply("add", lead, start), *others)
        ends, known = builder.value(prog.LoadLanesOp(place, edge)), self.vectors[centre.result]
        ends = builder.value(prog.LanesOp("shuffle", [ends, ends], known.type, [lane % edge for lane in range(width)]))
        order = [width + lane if start <= lane < start + edge else lane + distance for lane in range(width)]
        return builder.value(prog.LanesOp("shuffle", [known, ends], known.type, order))

    def _store(self, op: prog.StoreOp) -> None:
        builder, shapes = self.builder, self.shapes
        root = shapes.private_root(op.place)
        if op in self.context.held:
            builder.store(self.vector(op.value), self.context.held[op])
        elif root is not None and not shapes.holds_lanes(root):
            builder.store(self.scalar(op.value), self.scalar(op.place))
        elif root is not None and shapes.stride(op.place) == 0:
            if root in self.context.first_lanes:
                builder.store(self._first_lane(op.value), self.context.first_lanes[root])
            self.assign(root, self.scalar(op.place), self.vector(op.value))
        else:
            value, mask = self.vector(op.value), self.mask
            if self.context.has_cheap_masks and (old := _running_extreme(op)) and shapes.stride(op.place) == 1:
                # A minimum or maximum seldom changes, and a line that is not written need not go back to memory.
                mask = self.context.both(mask, builder.apply("ne", value, self.vector(old)))
            place, offsets, backwards = self._address(op.place)
            if backwards:
                value, mask = self._reversed(value), mask and self._reversed(mask)
            builder.add(prog.StoreLanesOp(value, place, mask, offsets))

    def _prefetch(self, element: prog.ElementOp) -> None:
        stride, builder = self.shapes.stride(element.place), self.builder
        if stride is not None:
            lead, *others = map(self._first_lane, element.subscripts)
            in_a_line = max(1, _CACHE_LINE // (prog.size_of(prog.content_of(element.place)) or 1))
            for lane in range(0, self.context.width if stride else 1, in_a_line):
                along = builder.apply("add", lead, lane * stride)
                builder.add(prog.PrefetchOp(builder.element(self.scalar(element.base), along, *others)))

    def assign(self, variable: SSAValue, place: SSAValue, value: SSAValue) -> None:
        """Sets the active lanes of a private variable, or of its element `place`."""
        outlives_the_lanes = self.shapes.loop.sharings.get(variable, prog.Sharing.PRIVATE) is not prog.Sharing.PRIVATE
        if self.mask is not None and (self.diverged or outlives_the_lanes):
            value = self.builder.apply("select", self.mask, value, self.builder.load(place))
        self.builder.store(value, place)

    def _reversed(self, value: SSAValue) -> SSAValue:
        order = reversed(range(self.context.width))
        return self.builder.value(prog.LanesOp("shuffle", [value, value], value.type, order))

    def _address(self, place: SSAValue) -> tuple[SSAValue, SSAValue | None, bool]:
        """Where the lanes are: a place, their offsets unless they are neighbours, and whether the last comes first."""
        builder, op, stride = self.builder, place.owner, self.shapes.stride(place)
        is_private = self.shapes.private_root(place) is not None
        offsets = None
        if stride is None or is_private or not (isinstance(op, prog.ElementOp) and self.context.is_dense(op.base)):
            first, offsets = self.scalar(place), self.offsets(place)
            if is_private:
                size = prog.size_of(prog.content_of(place)) or 0
                offsets = builder.apply("add", offsets, self.context.numbered(size))
        elif stride == 1:
            first = self.scalar(place)
        else:
            lead, *others = (self._first_lane(each) for each in op.subscripts)
            first = builder.element(self.scalar(op.base), builder.apply("sub", lead, self.context.width - 1), *others)
        if prog.content_of(first) != (stored := _stored_as(prog.content_of(place))):
            first = builder.value(prog.CastOp(first, stored))
        return first, offsets, offsets is None and stride == -1

    def first_place(self, place: SSAValue) -> SSAValue:
        """As `scalar`, outside the statement that names the place."""
        for op in expression_ops(place):
            self._emit_op(op)
        return self.scalar(place)

    def offsets(self, place: SSAValue) -> SSAValue:
        """Each lane's distance in bytes from `scalar(place)`."""
        builder, op = self.builder, place.owner
        assert isinstance(op, prog.ElementOp | prog.ComponentOp)
        terms = [] if self.shapes.stride(op.base) == 0 else [self.offsets(op.base)]
        for dimension, subscript in enumerate(op.subscripts):
            if (stride := self.shapes.stride(subscript)) != 0:
                steps = self.context.numbered(stride) if stride else builder.convert(self.vector(subscript), i64)
                size = builder.inquire(prog.Inquiry.STRIDE, self.scalar(op.base), dimension)
                terms.append(builder.apply("mul", steps, self.context.broadcast(size)))
        total = terms[0]
        for term in terms[1:]:
            total = builder.apply("add", total, term)
        return total
