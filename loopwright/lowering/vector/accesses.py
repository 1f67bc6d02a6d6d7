"""Loads and stores of all lanes, each in the cheapest way that its subscripts allow."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import AnyFloat, IntegerType, VectorType, i1, i64
from xdsl.ir import SSAValue

from loopwright.analysis.linear import is_exact
from loopwright.analysis.speed.following import mostly_follows
from loopwright.dialects import prog
from loopwright.lowering.vector.context import stored_as
from loopwright.lowering.vector.neighbours import Neighbour

if TYPE_CHECKING:
    from loopwright.lowering.vector.expressions import Expressions

_CACHE_LINE = 64
_MOST_SINGLE_LANES = 16


def without_constant(subscript: SSAValue) -> tuple[SSAValue, int]:
    """`j` and 1 for `j + 1`. Neighbouring entries of a table then share their lanes' offsets."""
    op = subscript.owner
    if isinstance(op, prog.ApplyOp) and op.function.data in ("add", "sub") and is_exact(op):
        if (number := prog.integer_value(op.operands[1])) is not None:
            return op.operands[0], number if op.function.data == "add" else -number
    return subscript, 0


class Access:
    """The lanes of one place in a statement."""

    def __init__(self, expressions: Expressions, place: SSAValue) -> None:
        self.expressions, self.place = expressions, place
        self.context, self.builder, self.shapes = expressions.context, expressions.builder, expressions.shapes
        self.element = place.owner if isinstance(place.owner, prog.ElementOp) else None
        self.is_dense = (
            self.element is not None
            and self.shapes.private_root(place) is None
            and self.context.is_dense(self.element.base)
        )
        self.step = self.shapes.step_along_a_row(place) if self.is_dense else None
        """In elements from lane to lane, if the lanes lie close together in one row."""

    def load(self) -> SSAValue:
        mask, width = self.expressions.mask, self.context.width
        if abs(self.step or 1) > 1 and mask is None and not self.context.has_cheap_masks:
            return self._picked_from_whole_vectors()
        if self.step is not None:
            loaded = self.builder.value(prog.LoadLanesOp(self._lowest(), self._span(), self._spread_mask(mask)))
            return self.context.shuffle(loaded, loaded, self._positions())

        def gathered() -> list[SSAValue]:
            return [self.builder.value(prog.LoadLanesOp(first, width, mask, offsets))]

        first, offsets = self._typed(self.expressions.scalar(self.place)), self.offsets()
        if self._goes_lane_by_lane(mask):
            result = self.builder.constant(0, self.context.vector_of(prog.content_of(self.place)))
            for lane in range(width):
                piece = self.builder.value(prog.LoadLanesOp(first, 1, shift=self._lane_of(offsets, lane)))
                number = self.builder.constant(lane)
                result = self.context.lanes("insert", result, self._lane_of(piece, 0), number, kind=result.type)
            return result
        return self._neighbours_if_so(first, offsets, gathered) if self._is_mostly_contiguous() else gathered()[0]

    def store(self, value: SSAValue, mask: SSAValue | None, is_blend: bool) -> None:
        if self.step is None or (abs(self.step) > 1 and not self.context.has_cheap_masks):
            first = self._typed(self.expressions.scalar(self.place))
            offsets = self.offsets()
            if not self._goes_lane_by_lane(mask):
                self.builder.add(prog.StoreLanesOp(value, first, mask, offsets))
                return
            for lane in range(self.context.width):
                piece = self.context.shuffle(value, value, [lane])
                self.builder.add(prog.StoreLanesOp(piece, first, shift=self._lane_of(offsets, lane)))
        else:
            store = self.builder.add(prog.StoreLanesOp(self._spread(value), self._lowest(), self._spread_mask(mask)))
            store.add_flags(*["blend"] * (is_blend and mask is None))
            store.add_flags(*["leading"] * (mask is not None and self.step == 1 and not self.expressions.diverged))
            store.add_flags(*["owned"] * (mask is not None and self.step == 1 and self.context.owns_idle_lanes))

    def prefetch(self) -> None:
        stride = self.shapes.stride(self.place)
        if stride is not None:
            in_a_line = max(1, _CACHE_LINE // (prog.size_of(prog.content_of(self.place)) or 1))
            for lane in range(0, self.context.width if stride else 1, in_a_line):
                self.builder.add(prog.PrefetchOp(self._along(lane * stride)))

    def shifted(self, known: SSAValue, neighbour: Neighbour) -> SSAValue:
        """The lanes `known` of a neighbouring load, moved along, and the few elements that those lack."""
        width, (_, distance, edge) = self.context.width, neighbour
        start = width - edge if distance > 0 else 0
        ends = self.builder.value(prog.LoadLanesOp(self._along(start), edge))
        ends = self.context.shuffle(ends, ends, [lane % edge for lane in range(width)])
        return self.context.shuffle(
            known, ends, [width + lane if start <= lane < start + edge else lane + distance for lane in range(width)]
        )

    def offsets(self) -> SSAValue:
        """Each lane's distance in bytes from the place that `Expressions.scalar` gives."""
        builder, op, expressions = self.builder, self.place.owner, self.expressions
        assert isinstance(op, prog.ElementOp | prog.ComponentOp)
        terms = [] if self.shapes.stride(op.base) == 0 else [Access(expressions, op.base).offsets()]
        for dimension, subscript in enumerate(op.subscripts):
            if (stride := self.shapes.stride(subscript)) != 0:
                irregular = without_constant(subscript)[0]
                steps = self.context.numbered(stride) if stride else builder.convert(expressions.vector(irregular), i64)
                size = builder.inquire(prog.Inquiry.STRIDE, expressions.scalar(op.base), dimension)
                terms.append(builder.apply("mul", steps, self.context.broadcast(size)))
        if self.shapes.private_root(self.place) is not None:
            terms.append(self.context.numbered(prog.size_of(prog.content_of(self.place)) or 0))
        total = terms[0]
        for term in terms[1:]:
            total = builder.apply("add", total, term)
        return total

    def _goes_lane_by_lane(self, mask: SSAValue | None) -> bool:
        """Before AVX-512, LLVM takes a gather apart too late to see which lanes' addresses it has already."""
        if mask is not None or self.context.has_cheap_masks or self.context.width > _MOST_SINGLE_LANES:
            return False
        is_plain = isinstance(prog.content_of(self.place), IntegerType | AnyFloat)
        return is_plain and self.element is not None and not self._is_mostly_contiguous()

    def _lane_of(self, vector: SSAValue, lane: int) -> SSAValue:
        return self.context.lanes("extract", vector, self.builder.constant(lane), kind=prog.lane_of(vector.type))

    def _picked_from_whole_vectors(self) -> SSAValue:
        """Without a mask. The last vector is moved back, so as to end at the last lane."""
        width, positions = self.context.width, self._positions()
        lowest, size = self._lowest(), prog.size_of(prog.content_of(self.place)) or 0
        result = None
        for start in range(0, max(positions) + 1, width):
            start = min(start, max(positions) + 1 - width)
            piece = self.builder.value(prog.LoadLanesOp(lowest, width, shift=self.builder.constant(start * size)))
            order = [width + at - start if 0 <= at - start < width else lane for lane, at in enumerate(positions)]
            result = self.context.shuffle(result or piece, piece, order)
        assert result is not None
        return result

    def _positions(self) -> list[int]:
        """Of each lane, in elements from the lowest."""
        step, lanes = self.step or 1, range(self.context.width)
        return [abs(step) * lane for lane in (lanes if step > 0 else reversed(lanes))]

    def _span(self) -> int:
        return self.context.width * abs(self.step or 1)

    def _lowest(self) -> SSAValue:
        step = self.step or 1
        return self._typed(
            self.expressions.scalar(self.place) if step > 0 else self._along(step * (self.context.width - 1))
        )

    def _along(self, elements: int) -> SSAValue:
        assert self.element is not None
        lead, *others = map(self.expressions.first_lane, self.element.subscripts)
        return self.builder.element(
            self.expressions.scalar(self.element.base), self.builder.apply("add", lead, elements), *others
        )

    def _typed(self, place: SSAValue) -> SSAValue:
        stored = stored_as(prog.content_of(self.place))
        return place if prog.content_of(place) == stored else self.builder.value(prog.CastOp(place, stored))

    def _spread(self, lanes: SSAValue, between: SSAValue | None = None) -> SSAValue:
        """Each lane at its position, and a lane of `between` in the gaps."""
        sources = {position: lane for lane, position in enumerate(self._positions())}
        gap = self.context.width if between else 0
        return self.context.shuffle(
            lanes, between or lanes, [sources.get(position, gap) for position in range(self._span())]
        )

    def _spread_mask(self, mask: SSAValue | None) -> SSAValue | None:
        if abs(self.step or 1) == 1:
            return mask and self._spread(mask)
        kind = self.context.vector_of(i1)
        return self._spread(mask or self.builder.constant(1, kind), self.builder.constant(0, kind))

    def _is_mostly_contiguous(self) -> bool:
        if self.element is None or not self.is_dense or self.shapes.stride(self.element.base) != 0:
            return False
        along, *across = self.element.subscripts
        return all(self.shapes.stride(each) == 0 for each in across) and mostly_follows(along, self.shapes.loop)

    def _neighbours_if_so(
        self, first: SSAValue, offsets: SSAValue, otherwise: Callable[[], list[SSAValue]]
    ) -> SSAValue:
        """Tests whether the lanes happen to be neighbours this time."""
        builder, context, mask = self.builder, self.context, self.expressions.mask
        if self.expressions.diverged:
            return otherwise()[0]
        start = context.lanes("extract", offsets, builder.constant(0), kind=i64)
        even = builder.apply(
            "add", context.broadcast(start), context.numbered(prog.size_of(prog.content_of(first)) or 0)
        )
        is_uneven = context.any_of(context.both(mask, builder.apply("ne", offsets, even)))
        choice = builder.add(prog.ConditionalOp(is_uneven, VectorType(prog.content_of(first), [context.width])))
        builder.fill(choice.then, otherwise)
        builder.fill(
            choice.otherwise, lambda: [builder.value(prog.LoadLanesOp(first, context.width, mask, shift=start))]
        )
        return choice.result
