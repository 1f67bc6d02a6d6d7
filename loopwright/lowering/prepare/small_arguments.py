"""Lets an inlined procedure work on a copy of a small section, such as the tensor of one point.

Each element is then touched once and outside any branch, which is what vectors across the calls need.
"""

from __future__ import annotations

from contextlib import nullcontext
from functools import partial
from itertools import product
from math import prod

from xdsl.dialects.builtin import AnyFloat, ComplexType
from xdsl.ir import SSAValue

from loopwright.analysis.callers import may_have_concurrent_callers, may_meet_foreign_threads
from loopwright.analysis.linear import linear_form
from loopwright.analysis.places import has_flag
from loopwright.dialects import prog

_MOST_ELEMENTS = 16


def _shape_of(place: SSAValue) -> tuple[int | None, ...]:
    content = prog.content_of(place)
    return content.shape if isinstance(content, prog.ArrayType) else ()


def is_better_copied(dummy: prog.VariableOp, actual: SSAValue) -> bool:
    """One element may be old code's way of writing `*`."""
    element, count = prog.element_of(dummy.content), prod(extent or 0 for extent in _shape_of(dummy.place))
    if not 1 < count <= _MOST_ELEMENTS or not isinstance(actual.owner, prog.SectionOp):
        return False
    is_alike = isinstance(element, AnyFloat | ComplexType) and element == prog.element_of(prog.content_of(actual))
    has_intent = has_flag(dummy.place, "intent_in", "intent_out", "intent_inout")
    is_tied = has_flag(dummy.place, "target", "may_overlap", "volatile", "optional", "among_threads")
    if dummy.has("intent_inout") and _may_be_shared(actual.owner):
        return False
    return is_alike and has_intent and not is_tied and None not in map(prog.integer_value, dummy.bound_values)


def _may_be_shared(section: prog.SectionOp) -> bool:
    """Whether a call that runs at the same time may set some of its elements, which writing a copy back would undo."""
    around = prog.loops_around(section)
    unordered = [loop for loop in around if loop.has("parallel") or loop.has("independent")]
    if not unordered:
        return may_have_concurrent_callers(section) or may_meet_foreign_threads(section.place)
    forms = [linear_form(each) for each in section.subscripts if isinstance(each, SSAValue)]
    return not all(any(form.coefficient(loop.counter) for form in forms) for loop in unordered)


class Copy:
    """Is declared and filled where it is made. The section need not have the dummy's shape."""

    def __init__(self, builder: prog.Builder, dummy: prog.VariableOp, actual: SSAValue) -> None:
        self.builder, self.is_changed = builder, not dummy.has("intent_in")
        shape = [extent or 0 for extent in _shape_of(dummy.place)]
        given = [prog.integer_value(each) or 0 for each in dummy.bound_values]
        lowers = given[:: len(given) // len(shape)] if given else [1] * len(shape)
        ranges = [range(lower, lower + extent) for lower, extent in zip(lowers, shape, strict=True)]
        self.subscripts = [each[::-1] for each in product(*reversed(ranges))]
        self.section = builder.associate(dummy.spelling.data, partial(builder.copy, actual))
        self.place = builder.variable(
            dummy.spelling.data, dummy.content, lambda: [end for each in ranges for end in (each[0], each[-1])]
        )
        for position, subscripts in enumerate(self.subscripts):
            with builder.statement():
                builder.store(builder.load(self._element(position)), builder.element(self.place, *subscripts))

    def write_back(self) -> None:
        """Programs do pass fewer elements than a dummy has, and what follows those belongs to others."""
        builder, shape = self.builder, _shape_of(self.section)
        for position, subscripts in enumerate(self.subscripts if self.is_changed else ()):
            is_there = position < prod(extent or 0 for extent in shape)
            with nullcontext() if is_there else builder.if_(partial(self._exists, position)), builder.statement():
                builder.store(builder.load(builder.element(self.place, *subscripts)), self._element(position))

    def _extent(self, dimension: int) -> SSAValue:
        known, builder = _shape_of(self.section)[dimension], self.builder
        return (
            builder.inquire(prog.Inquiry.EXTENT, self.section, dimension) if known is None else builder.constant(known)
        )

    def _exists(self, position: int) -> SSAValue:
        size = self._extent(0)
        for dimension in range(1, len(_shape_of(self.section))):
            size = self.builder.apply("mul", size, self._extent(dimension))
        return self.builder.apply("gt", size, position)

    def _element(self, position: int) -> SSAValue:
        """Counted from 0 in the order of memory."""
        builder, offsets = self.builder, list[prog.Operand]()
        rest: prog.Operand = position
        for dimension, known in enumerate(_shape_of(self.section)[:-1]):
            if known and isinstance(rest, int):
                offsets.append(rest % known)
                rest //= known
            else:
                extent = builder.apply("max", self._extent(dimension), 1)
                offsets.append(builder.apply("rem", rest, extent))
                rest = builder.apply("div", rest, extent)
        subscripts = (each + 1 if isinstance(each, int) else builder.apply("add", each, 1) for each in (*offsets, rest))
        return builder.element(self.section, *subscripts)
