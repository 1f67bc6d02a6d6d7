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
    counters_of,
    membership,
    ranges_of,
)

_MOST_PIECES = 4
_LARGEST_BODY = 200
"""In ops. The body is copied twice for each axis."""


@dataclass(frozen=True)
class PartitionPass(ModulePass):
    """Cuts a generator, such as the default's, down to the slabs around those that win over it.

    Where that would take too much code, a generator that could fail skips their indices; any other is overwritten.
    """

    name = "withloop-partition"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for loop in reversed([each for each in prog.statements_in(op) if isinstance(each, withloop.WithOp)]):
            generators = loop.generators if loop.operation.data != "fold" else []
            for position, generator in enumerate(generators):
                pieces = [generator]
                for winner in map(ranges_of, generators[position + 1 :]):
                    may_cut = len(pieces) <= _MOST_PIECES
                    pieces = [new for piece in pieces for new in _without(piece, winner, may_cut)]


def _without(under: withloop.GeneratorOp, hole: list[Range], may_cut: bool) -> list[withloop.GeneratorOp]:
    outer, ops = ranges_of(under), list(prog.walk(under.body))
    gaps = (
        apply("sub", one.first, other.limit).known
        for pair in zip(outer, hole, strict=True)
        for one, other in (pair, pair[::-1])
    )
    if any(gap is not None and gap >= 0 for gap in gaps):
        return [under]
    if may_cut and len(ops) <= _LARGEST_BODY and all(each.step == ONE == each.width for each in outer + hole):
        return _cut(under, outer, hole)
    if any(isinstance(op, withloop.CheckOp | prog.FailOp | prog.CallOp | prog.WhileOp) for op in ops):
        _guard(under, hole)
    return [under]


def _guard(generator: withloop.GeneratorOp, hole: list[Range]) -> None:
    statements, builder = list(generator.body.block.ops), prog.Builder.at_end(generator.body)
    with builder.if_(lambda: terms.emit(builder, apply("not", membership(counters_of(generator), hole)))):
        for op in statements:
            builder.move(op)


def _cut(under: withloop.GeneratorOp, outer: list[Range], inner: list[Range]) -> list[withloop.GeneratorOp]:
    slabs = []
    builder, middle = prog.Builder.before(under), list[Range]()
    for axis, (whole, hole) in enumerate(zip(outer, inner, strict=True)):
        first = apply("max", whole.first, apply("min", hole.first, whole.limit))
        limit = apply("max", first, apply("min", hole.limit, whole.limit))
        for side in (Range(whole.first, first), Range(limit, whole.limit)):
            if not terms.same(side.first, side.limit):
                slabs.append(_copy_for(builder, under, [*middle, side, *outer[axis + 1 :]]))
        middle.append(Range(first, limit))
    prog.erase(under)
    return slabs


def _copy_for(builder: prog.Builder, generator: withloop.GeneratorOp, ranges: list[Range]) -> withloop.GeneratorOp:
    counters = [builder.variable("i", i32) for _ in ranges]
    copy = builder.add(withloop.GeneratorOp(counters))
    builder.fill(copy.bounds, lambda: terms.emit_indices(builder, [bound for each in ranges for bound in each]))
    with builder.inside(copy.body):
        copy_statements(builder, generator.body.block.ops, dict(zip(generator.counters, counters, strict=True)))
    return copy
