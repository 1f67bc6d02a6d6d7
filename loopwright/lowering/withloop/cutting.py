"""Cuts a generator along the faces of a box."""

from __future__ import annotations

from loopwright.dialects import prog, withloop
from loopwright.dialects.withloop.terms import ONE, Range, apply
from loopwright.lowering.withloop.edits import copy_statements, new_generator, set_ranges
from loopwright.lowering.withloop.facts import ranges_of
from loopwright.lowering.withloop.proofs import Facts

_LARGEST_BODY = 200
"""In ops. The body is copied twice for each axis."""


def is_dense(ranges: list[Range]) -> bool:
    return all(each.step == ONE == each.width for each in ranges)


def can_cut(generator: withloop.GeneratorOp, box: list[Range]) -> bool:
    is_modest = sum(1 for _ in prog.walk(generator.body)) <= _LARGEST_BODY
    return is_modest and not generator.has(withloop.ORDERED) and is_dense(ranges_of(generator) + box)


def cut(generator: withloop.GeneratorOp, box: list[Range]) -> list[withloop.GeneratorOp]:
    """Leaves the generator only its indices in the box, and gives the new ones that have the slabs around that."""
    slabs, outer, facts = [], ranges_of(generator), Facts.at(generator)
    builder, middle = prog.Builder.before(generator), list[Range]()
    for axis, (whole, gap) in enumerate(zip(outer, box, strict=False)):
        first = apply("max", whole.first, apply("min", gap.first, whole.limit))
        limit = apply("max", first, apply("min", gap.limit, whole.limit))
        for side in (Range(whole.first, first), Range(limit, whole.limit)):
            if facts.allow(apply("lt", whole.first, whole.limit), apply("lt", side.first, side.limit)):
                slab = new_generator(builder, [*middle, side, *outer[axis + 1 :]], generator.words_of("flags"))
                renamed = dict(zip(generator.counters, slab.counters, strict=True))
                copy_statements(prog.Builder.at_end(slab.body), generator.body.block.ops, renamed)
                slabs.append(slab)
        middle.append(_common(whole, gap, facts))
    set_ranges(generator, [*middle, *outer[len(middle) :]])
    return slabs


def _common(one: Range, other: Range, facts: Facts) -> Range:
    first = other.first if facts.prove(apply("ge", other.first, one.first)) else apply("max", one.first, other.first)
    limit = other.limit if facts.prove(apply("le", other.limit, one.limit)) else apply("min", one.limit, other.limit)
    return Range(first, limit)
