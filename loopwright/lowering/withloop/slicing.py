"""WITH-loops to one-dimensional loops."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, i32
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass

from loopwright.dialects import prog, withloop
from loopwright.dialects.withloop import terms
from loopwright.dialects.withloop.terms import ONE, ZERO, Term, apply
from loopwright.lowering.withloop.facts import (
    dissolve,
    ranges_of,
)


@dataclass(frozen=True)
class SlicePass(ModulePass):
    """Turns each axis of a generator into a loop, and a width into a second loop inside the step.

    A `genarray` then begins by allocating its result, and a `modarray` by copying its source.
    """

    name = "withloop-slice"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for each in reversed(list(prog.statements_in(op))):
            if isinstance(each, withloop.GeneratorOp):
                _slice(each)
            elif isinstance(each, withloop.WithOp):
                _begin(each)
                dissolve(each, each.body.block)


def _begin(loop: withloop.WithOp) -> None:
    builder = prog.Builder.before(loop)
    if loop.operation.data == "modarray":
        with builder.statement():
            builder.add(withloop.CopyOp(*loop.arrays))
    elif loop.operation.data == "genarray":
        with builder.statement():
            bounds = [
                each for extent in prog.yielded(loop)[::-1] for each in (ZERO, terms.plus(terms.term_of(extent), -1))
            ]
            builder.add(prog.AllocateOp(loop.arrays[0], terms.emit_indices(builder, bounds)))


def _slice(generator: withloop.GeneratorOp) -> None:
    builder, flags = prog.Builder.before(generator), [*generator.words_of("flags"), withloop.AXIS]

    def enter(counter: SSAValue, first: Term, limit: Term, step: Term) -> None:
        loop = builder.add(prog.LoopOp(counter, flags=flags))
        builder.fill(loop.bounds, lambda: terms.emit_indices(builder, (first, terms.plus(limit, -1), step)))
        builder.block, builder.next_op = loop.body.block, None

    for counter, axis in zip(generator.counters, ranges_of(generator), strict=True):
        if axis.width in (ONE, axis.step):
            enter(counter, axis.first, axis.limit, axis.step if axis.width == ONE else ONE)
        else:
            enter(start := builder.variable("start", i32), axis.first, axis.limit, axis.step)
            end = apply("add", terms.load(start), apply("min", axis.width, axis.step))
            enter(counter, terms.load(start), apply("min", end, axis.limit), ONE)
    for op in list(generator.body.block.ops):
        builder.move(op)
    prog.erase(generator)
