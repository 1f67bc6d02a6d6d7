"""Normalises a WITH-loop into disjoint generators."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, i32
from xdsl.passes import ModulePass

from loopwright.dialects import prog, withloop
from loopwright.dialects.withloop import terms
from loopwright.dialects.withloop.terms import ONE, Range, apply
from loopwright.lowering.withloop.facts import (
    copy_statements,
    ranges_of,
)

_LARGEST_BODY = 200
"""In ops. The body is copied twice for each axis."""


@dataclass(frozen=True)
class PartitionPass(ModulePass):
    """Cuts a generator, such as the default's, down to the slabs around the next, so that no element is set twice."""

    name = "withloop-partition"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for loop in reversed([each for each in prog.statements_in(op) if isinstance(each, withloop.WithOp)]):
            if loop.operation.data != "fold" and len(loop.generators) > 1:
                _cut(*loop.generators[:2])


def _cut(under: withloop.GeneratorOp, over: withloop.GeneratorOp) -> None:
    outer, inner = ranges_of(under), ranges_of(over)
    is_dense = all(each.step == ONE == each.width for each in outer + inner)
    if not is_dense or len(outer) != len(inner) or sum(1 for _ in prog.walk(under.body)) > _LARGEST_BODY:
        return
    builder, middle = prog.Builder.before(under), list[Range]()
    for axis, (whole, hole) in enumerate(zip(outer, inner, strict=True)):
        first = apply("max", whole.first, apply("min", hole.first, whole.limit))
        limit = apply("max", first, apply("min", hole.limit, whole.limit))
        for side in (Range(whole.first, first), Range(limit, whole.limit)):
            if not terms.same(side.first, side.limit):
                _copy_for(builder, under, [*middle, side, *outer[axis + 1 :]])
        middle.append(Range(first, limit))
    prog.erase(under)


def _copy_for(builder: prog.Builder, generator: withloop.GeneratorOp, ranges: list[Range]) -> None:
    counters = [builder.variable("i", i32) for _ in ranges]
    copy = builder.add(withloop.GeneratorOp(counters))
    builder.fill(copy.bounds, lambda: terms.emit_indices(builder, [bound for each in ranges for bound in each]))
    with builder.inside(copy.body):
        copy_statements(builder, generator.body.block.ops, dict(zip(generator.counters, counters, strict=True)))
