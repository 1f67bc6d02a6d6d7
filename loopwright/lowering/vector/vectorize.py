"""Runs a loop's iterations in lockstep."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial, reduce

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, i1, i16, i32, i64
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass

from loopwright.analysis.carries import carries_of
from loopwright.analysis.effects import effects_of_value
from loopwright.analysis.extents import constant_trips, is_dense
from loopwright.analysis.linear import row_and_position
from loopwright.analysis.places import has_flag
from loopwright.dialects import prog
from loopwright.lowering.privates import bounds_like
from loopwright.lowering.ranges import HeldRange, set_bounds, trip_count
from loopwright.lowering.reductions import accumulate, reductions_of, starting_value
from loopwright.lowering.vector.context import Lockstep
from loopwright.lowering.vector.expressions import Expressions
from loopwright.lowering.vector.relay import Relay
from loopwright.lowering.vector.remainders import TINY, Remainder
from loopwright.lowering.vector.repeats import dummies_to_compare, is_repeatable
from loopwright.lowering.vector.shapes import NotVectorisable, Shapes, fits_a_lane
from loopwright.lowering.vector.statements import Statements
from loopwright.support.settings import Settings

_FEW_VECTORS = 8
_VECTORS_WORTH_ALIGNING = 4


@dataclass(frozen=True)
class VectorizePass(ModulePass):
    """Turns each loop with a width into explicit vectors, with masks for branches, inner loops and the remainder.

    for i in 1..n, width 8 { if (a(i) > 0) b(i) = 1 }
      ->  for i in 1..n step 8 { mask = i + (0..7) <= n and a(i..i+7) > 0; b(i..i+7) = 1 under mask }
    """

    name = "vectorize"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        settings = prog.settings_of(op)
        for loop in prog.statements_in(op):
            if isinstance(loop, prog.LoopOp) and loop.width is not None and loop.width.data > 1:
                try:
                    (_VectorLoop if loop.links is None else _RelayLoop)(loop, loop.width.data, settings).build()
                except NotVectorisable as reason:
                    loop.set(width=None, links=None)
                    prog.remark(loop, "decision", f"this loop stays scalar after all: {reason}")


class _VectorLoop:
    def __init__(self, loop: prog.LoopOp, width: int, settings: Settings) -> None:
        self.loop = loop
        self.width = width
        self.shapes = Shapes(loop)
        self.builder = prog.Builder.before(loop)
        self.register = settings.vector_bytes
        """In bytes."""
        self.cheap_masks = settings.has_cheap_masks
        self.lasting = [variable for variable, way in loop.sharings.items() if way is not prog.Sharing.PRIVATE]
        if not all(fits_a_lane(prog.content_of(variable)) for variable in self.lasting):
            raise NotVectorisable("an array or record is shared among its iterations")
        self.remainder = Remainder(self.shapes, width, self.lasting, settings)
        self.tested = self._arrays_of_unknown_stride()

    def build(self) -> None:
        builder, loop = self.builder, self.loop
        has_scalar_version = (bool(self.tested) or self._most_scalar_trips() is not None) and not self._has_one_tail()
        with builder.if_(self._suits_vectors) if has_scalar_version else builder.scope() as construct:
            self._vector_version()
        if has_scalar_version:
            loop.set(width=1, links=None)
            prog.Builder.at_end(construct.regions[-1]).move(loop)
        else:
            prog.erase(loop)

    def _has_one_tail(self) -> bool:
        """Whether the scalar loop that ends it also serves where vectors do not suit, which spares a copy."""
        fewest, most = constant_trips(self.loop)
        is_open = fewest != most and self.remainder.may_be_tiny and not self.lasting and self.loop.links is None
        return is_open and self.remainder.ends_one_by_one

    def _most_scalar_trips(self) -> int | None:
        return TINY if self.remainder.may_be_tiny else None

    def _arrays_of_unknown_stride(self) -> list[SSAValue]:
        """Those that the lanes walk along, or take pieces of rows from, and whose stride is known before the loop."""
        elements = [op for op in prog.walk(self.loop.body) if isinstance(op, prog.ElementOp) and not is_dense(op.base)]
        positions = defaultdict[Hashable, set[int]](set)
        for row, position in map(row_and_position, elements):
            positions[row].add(position)
        bases = {
            op.base: None
            for op in elements
            if self.shapes.step_along_a_row(op.place)
            or (self.shapes.stride(op.place) is None and len(positions[row_and_position(op)[0]]) > 1)
        }
        return [base for base in bases if not self.loop.is_ancestor(base.owner)]

    def _suits_vectors(self) -> SSAValue:
        builder = self.builder
        tests = [
            builder.apply("eq", builder.inquire(prog.Inquiry.STRIDE, array, 0), size)
            for array in self.tested
            if (size := prog.size_of(prog.element_of(prog.content_of(array))))
        ]
        if (most := self._most_scalar_trips()) is not None:
            tests.append(builder.apply("gt", trip_count(builder, *map(builder.copy, self.loop.range)), most))
        return reduce(lambda one, other: builder.apply("and", one, other), tests)

    def _vector_version(self) -> None:
        builder, loop, width = self.builder, self.loop, self.width
        held = HeldRange.of(loop, builder)
        index = builder.variable("lane", i64)
        context = Lockstep(
            builder, self.shapes, width, self.cheap_masks, index, lambda array: array in self.tested or is_dense(array)
        )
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
        builder, width = self.builder, self.width
        fewest, most = constant_trips(self.loop)
        builder.set(context.index, lambda: builder.load(held.first))
        left = builder.temporary("left", lambda: builder.load(held.trips))

        def has_left(count: int) -> Callable[[], SSAValue]:
            return lambda: builder.apply("ge", builder.load(left), count)

        def advance(count: SSAValue) -> None:
            moved = builder.apply("mul", count, self.shapes.step)
            builder.store(builder.apply("add", builder.load(context.index), moved), context.index)
            builder.store(builder.apply("sub", builder.load(left), count), left)

        whole_vectors = partial(self._all_whole_vectors, context, left)
        if self._has_one_tail():
            with builder.if_(self._suits_vectors):
                self._unmasked_vectors(context, left, most)
            with builder.if_(has_left(1)):
                self._one_by_one(context.index, left)
        elif fewest == most == width:
            self._one_vector(context, None)
        elif fewest == most and 0 < fewest < _FEW_VECTORS * width and self.remainder.may_end_exactly:
            if fewest >= width:
                whole_vectors()
            if fewest % width:
                self._one_vector(replace(context, width=fewest % width), None)
        elif most is not None and most <= width and not self.remainder.is_scattered:
            with nullcontext() if fewest else builder.if_(has_left(1)):
                self._one_vector(context, left)
        elif (fewest != most or fewest % width) and (pairs := self._pairs_if_overlapping_vectors()) is not None:
            with builder.if_(lambda: self._may_overlap_vectors(context, left, pairs)) as enough:
                self._overlapping_vectors(context, left, most)
            with builder.inside(enough.otherwise):
                self._masked_vectors(context, left)
        elif self.cheap_masks and (
            (leader := self._store_to_align(context, most)) is not None or self.remainder.is_as_quick_masked
        ):
            # Unless it does all the work, the masked copy is one register wide, which suits short rows.
            narrow = (
                context
                if self.remainder.is_as_quick_masked
                else replace(context, width=self.remainder.lanes_of_a_register)
            )
            count = builder.temporary("count", lambda: self._lanes_to_alignment(narrow, leader, left))
            with builder.while_(has_left(1)):
                builder.set(count, lambda: builder.apply("min", builder.load(count), builder.load(left)))
                self._one_vector(narrow, count)
                with builder.statement():
                    advance(builder.load(count))
                    builder.store(narrow.width, count)
                if not self.remainder.is_as_quick_masked:
                    whole_vectors()
        else:
            whole_vectors()
            if fewest != most or fewest % width:
                self._last_iterations(context, left)

    def _unmasked_vectors(self, context: Lockstep, left: SSAValue, most: int | None) -> None:
        """As many iterations as need no mask."""
        builder = self.builder
        if (pairs := self._pairs_if_overlapping_vectors()) is None:
            self._all_whole_vectors(context, left)
        else:
            with builder.if_(lambda: self._may_overlap_vectors(context, left, pairs)):
                self._overlapping_vectors(context, left, most)
                builder.set(left, lambda: 0)
        if pairs is not None or self.remainder.masked_width < self.width:
            self._all_whole_vectors(replace(context, width=self.remainder.masked_width), left)

    def _all_whole_vectors(self, context: Lockstep, left: SSAValue) -> None:
        self._whole_vectors(context, left, lambda: self._one_vector(context, None))
        self.builder.set(left, lambda: self.builder.apply("rem", self.builder.load(left), context.width))

    def _whole_vectors(self, context: Lockstep, left: SSAValue, build_one: Callable[[], None]) -> None:
        builder, step = self.builder, self.shapes.step

        def bounds() -> list[prog.Operand]:
            span = builder.apply("mul", builder.apply("sub", builder.load(left), context.width), step)
            first = builder.load(context.index)
            return [first, builder.apply("add", first, span), context.width * step]

        with builder.loop(context.index, bounds) as loop:
            loop.set(width=1, unroll=self.loop.unroll if context.width == self.width else None)
            build_one()

    def _last_iterations(self, context: Lockstep, left: SSAValue) -> None:
        if self.remainder.masked_width < self.width or self.remainder.ends_one_by_one:
            self._masked_vectors(context, left)
            return
        with self.builder.if_(lambda: self.builder.apply("gt", self.builder.load(left), 0)):
            self._one_vector(context, left)

    def _one_by_one(self, first: SSAValue, left: SSAValue) -> None:
        builder, step = self.builder, self.shapes.step
        tail = builder.move(self.loop.clone())
        tail.set(width=1, unroll=None, links=None)

        def bounds() -> list[prog.Operand]:
            span = builder.apply("mul", builder.apply("sub", builder.load(left), 1), step)
            return [builder.load(first), builder.apply("add", builder.load(first), span), step]

        set_bounds(builder, tail, bounds)

    def _masked_vectors(self, context: Lockstep, left: SSAValue) -> None:
        if self.remainder.ends_one_by_one:
            if (narrow := self.remainder.masked_width) < self.width:
                self._all_whole_vectors(replace(context, width=narrow), left)
            with self.builder.if_(lambda: self.builder.apply("gt", self.builder.load(left), 0)):
                self._one_by_one(context.index, left)
            return
        builder, index, width = self.builder, context.index, self.remainder.masked_width
        with builder.while_(lambda: builder.apply("gt", builder.load(left), 0)):
            count = builder.temporary("count", lambda: builder.apply("min", builder.load(left), width))
            self._one_vector(replace(context, width=width), count)
            builder.set(index, lambda: builder.apply("add", builder.load(index), width * self.shapes.step))
            builder.set(left, lambda: builder.apply("sub", builder.load(left), width))

    def _pairs_if_overlapping_vectors(self) -> list[tuple[SSAValue, SSAValue]] | None:
        """None if vectors must not overlap; else the elements whose rows must be shown to lie apart."""
        if self.cheap_masks or not is_repeatable(self.loop, self.shapes):
            return None
        pairs = dummies_to_compare(self.loop, self.shapes)
        return pairs if all(self._can_be_found_before(place) for pair in pairs for place in pair) else None

    def _may_overlap_vectors(
        self, context: Lockstep, left: SSAValue, pairs: list[tuple[SSAValue, SSAValue]]
    ) -> SSAValue:
        builder, expressions = self.builder, Expressions(context, None, False)
        tests = [builder.apply("ge", builder.load(left), self.width)]
        for pair in pairs:
            read, written = (self._first_address(expressions, place) for place in pair)
            row = builder.apply("mul", builder.load(left), prog.size_of(prog.content_of(pair[0])) or 1)
            tests.append(builder.apply("ge", builder.apply("abs", builder.apply("sub", read, written)), row))
        return reduce(partial(builder.apply, "and"), tests)

    def _first_address(self, expressions: Expressions, place: SSAValue) -> SSAValue:
        return self.builder.convert(self.builder.inquire(prog.Inquiry.ADDRESS, expressions.first_place(place)), i64)

    def _overlapping_vectors(self, context: Lockstep, left: SSAValue, most: int | None) -> None:
        """The second vector goes back to where its store is aligned, and the last to where it ends with the loop."""
        builder, index, leader = self.builder, context.index, self._store_to_align(context, most)
        final = builder.temporary(
            "final",
            lambda: builder.apply("add", builder.load(index), builder.apply("sub", builder.load(left), self.width)),
        )
        following = builder.temporary(
            "next", lambda: builder.apply("add", builder.load(index), self._lanes_to_alignment(context, leader, left))
        )
        goes_on = builder.temporary("goes_on", lambda: builder.constant(1, i1))
        with builder.while_(lambda: builder.load(goes_on)):
            self._one_vector(context, None)
            builder.set(goes_on, lambda: builder.apply("lt", builder.load(index), builder.load(final)))
            builder.set(index, lambda: builder.apply("min", builder.load(following), builder.load(final)))
            builder.set(following, lambda: builder.apply("add", builder.load(following), self.width))

    def _store_to_align(self, context: Lockstep, most: int | None) -> prog.ElementOp | None:
        """A store that straddles cache lines is slow, so a short first vector brings the others into line.

        That would make the order of a reduction depend on an address.
        """
        is_long = most is None or most >= _VECTORS_WORTH_ALIGNING * self.width
        if self.lasting or not is_long or self.shapes.step != 1:
            return None
        if any(isinstance(op, prog.LoopOp | prog.WhileOp | prog.JumpOp) for op in prog.statements_in(self.loop)):
            return None
        statements = (each for each in self.loop.body.ops if isinstance(each, prog.StatementOp))
        for store in (op for each in statements for op in each.body.ops if isinstance(op, prog.StoreOp)):
            element = store.place.owner
            if isinstance(element, prog.ElementOp) and self.shapes.stride(store.place) == 1:
                if context.is_dense(element.base) and self._can_be_found_before(store.place):
                    return element
        return None

    def _can_be_found_before(self, place: SSAValue) -> bool:
        element, needed = place.owner, effects_of_value(place)
        if not isinstance(element, prog.ElementOp) or not needed.is_pure:
            return False
        return all(map(self._is_known_before, [*(each.place for each in needed.accesses), element.base]))

    def _is_known_before(self, place: SSAValue) -> bool:
        is_outside = isinstance(place.owner, prog.Declaration) and not self.loop.is_ancestor(place.owner)
        return is_outside and place not in self.shapes.private and not has_flag(place, "optional")

    def _lanes_to_alignment(self, context: Lockstep, element: prog.ElementOp | None, left: SSAValue) -> SSAValue:
        builder = self.builder
        if element is None:
            return builder.constant(context.width)
        address = self._first_address(Expressions(context, None, False), element.place)
        size = prog.size_of(prog.content_of(element.place)) or 1
        past = builder.apply("div", builder.apply("and", address, min(self.register, context.width * size) - 1), size)
        is_long = builder.apply("ge", builder.load(left), _VECTORS_WORTH_ALIGNING * self.width)
        return builder.apply("sub", context.width, builder.apply("select", is_long, past, 0))

    def _one_vector(self, context: Lockstep, count: SSAValue | None) -> None:
        """If the variable `count` is given, only that many lanes are on."""
        builder = self.builder
        tail = builder.temporary("within", lambda: self._first_lanes(context, count)) if count else None
        context.owns_idle_lanes = tail is None and self.loop.has("columns") and not self.cheap_masks
        statements = Statements(context, tail)
        for variable in self.shapes.contents:
            if variable not in self.lasting and not self.loop.is_ancestor(variable.owner):
                statements.declare(variable, bounds_like(builder, variable))
        statements.emit_body()

    def _first_lanes(self, context: Lockstep, count: SSAValue) -> SSAValue:
        builder, kind = self.builder, i16 if self.cheap_masks and context.width > 16 else i32
        limit = context.broadcast(builder.convert(builder.load(count), kind))
        return builder.apply("lt", context.numbered(1, kind), limit)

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


class _RelayLoop(_VectorLoop):
    """A loop whose lanes hand values on. Its first iterations run one by one, so that the rest fill whole vectors."""

    def __init__(self, loop: prog.LoopOp, width: int, settings: Settings) -> None:
        carries = carries_of(loop, set(loop.shared))
        if carries is None or loop.links is None or carries.links != loop.links.data or width.bit_count() > 1:
            raise NotVectorisable("its lanes could not hand on what they depend on")
        self.carries = carries
        variables = {each.place: each.is_taken for each in carries.written if each.is_variable}
        loop.share(loop.sharings | dict.fromkeys(variables, prog.Sharing.LAST))
        super().__init__(loop, width, settings)
        # The relay stores the others itself.
        self.lasting = [each for each in self.lasting if variables.get(each, True)]

    def _most_scalar_trips(self) -> int | None:
        return max(TINY, self.width)

    def _iterate(self, context: Lockstep, held: HeldRange) -> None:
        builder = self.builder

        def odd_iterations() -> SSAValue:
            return builder.apply(
                "add", builder.apply("rem", builder.apply("sub", builder.load(held.trips), 1), self.width), 1
            )

        head = builder.temporary("head", odd_iterations)
        self._one_by_one(held.first, head)
        builder.set(held.first, lambda: held.counter_after(builder, builder.load(head)))
        builder.set(held.trips, lambda: builder.apply("sub", builder.load(held.trips), builder.load(head)))
        builder.set(context.index, lambda: builder.load(held.first))
        relay = Relay(context, self.carries, lambda each: self._one_vector(each, None))
        self._whole_vectors(context, held.trips, relay.one_vector)
