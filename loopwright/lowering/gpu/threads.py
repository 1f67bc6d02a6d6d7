"""Writes the part of a kernel that tells a thread which iterations are its own."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from xdsl.dialects import arith, gpu
from xdsl.dialects.builtin import i64
from xdsl.ir import Operation, SSAValue

from loopwright.dialects import offload, prog
from loopwright.lowering.ranges import HeldRange
from loopwright.lowering.reductions import accumulate

Question = type[gpu.ThreadIdOp] | type[gpu.BlockIdOp] | type[gpu.BlockDimOp] | type[gpu.GridDimOp]
QUESTIONS = (gpu.GridDimOp, gpu.BlockDimOp, gpu.BlockIdOp, gpu.ThreadIdOp)
DIMENSIONS = [gpu.DimensionAttr(each) for each in gpu.DimensionEnum]


def answer_questions(root: Operation, answer: Callable[[prog.Builder, Question, int], SSAValue]) -> None:
    """Replaces each question about the grid with an `i64`."""
    for op in list(prog.walk(root)):
        if isinstance(op, arith.IndexCastOp) and isinstance(asked := op.input.owner, QUESTIONS):
            prog.replace_op(op, answer(prog.Builder.before(op), type(asked), DIMENSIONS.index(asked.dimension)))
            prog.erase(asked)


class ThreadBuilder(prog.Builder):
    def ask(self, question: Question, axis: int) -> SSAValue:
        return self.value(arith.IndexCastOp(self.value(question(DIMENSIONS[axis])), i64))

    def barrier(self) -> None:
        self.add(gpu.BarrierOp())

    def position(self, axis: int) -> SSAValue:
        start = self.apply("mul", self.ask(gpu.BlockIdOp, axis), self.ask(gpu.BlockDimOp, axis))
        return self.apply("add", start, self.ask(gpu.ThreadIdOp, axis))

    def threads_along(self, axis: int) -> SSAValue:
        return self.apply("mul", self.ask(gpu.GridDimOp, axis), self.ask(gpu.BlockDimOp, axis))

    def _flattened(self, index: Question, size: Question) -> SSAValue:
        total = self.ask(index, offload.AXES - 1)
        for axis in reversed(range(offload.AXES - 1)):
            total = self.apply("add", self.apply("mul", total, self.ask(size, axis)), self.ask(index, axis))
        return total

    def thread_in_block(self) -> SSAValue:
        return self._flattened(gpu.ThreadIdOp, gpu.BlockDimOp)

    def block_in_grid(self) -> SSAValue:
        return self._flattened(gpu.BlockIdOp, gpu.GridDimOp)

    def thread_in_grid(self, threads: int) -> SSAValue:
        return self.apply("add", self.apply("mul", self.block_in_grid(), threads), self.thread_in_block())

    def threads_in_grid(self, threads: int) -> SSAValue:
        total = self.constant(threads)
        for axis in range(offload.AXES):
            total = self.apply("mul", total, self.ask(gpu.GridDimOp, axis))
        return total

    def shared_array(self, spelling: str, model: SSAValue, *extents: int) -> SSAValue:
        """Of elements like `model`, counted from zero."""
        content = prog.array(extents, prog.content_of(model))
        return self.variable(
            spelling, content, lambda: [end for each in extents for end in (0, each - 1)], flags=["shared"]
        )

    def narrowed(self, value: SSAValue, counter: SSAValue) -> SSAValue:
        """The value fits, so subscripts may go on using it at its full width."""
        converted = self.convert(value, prog.content_of(counter))
        if converted is not value and isinstance(converted.owner, prog.ApplyOp):
            converted.owner.add_flags("exact")
        return converted


def run_only(builder: ThreadBuilder, loop: prog.LoopOp, value: Callable[[], SSAValue]) -> None:
    """Moves a loop here, to run for one value of its counter. It keeps its label, for `cycle`."""
    builder.move(loop)
    for op in reversed(list(loop.bounds.ops)):
        prog.erase(op)
    builder.fill(
        loop.bounds, lambda: [*[builder.narrowed(value(), loop.counter)] * 2, 1], prog.content_of(loop.counter)
    )


def spread(loop: prog.LoopOp, axis: int, at_last: Callable[[ThreadBuilder], None] | None = None) -> None:
    """for i in 1..n { S(i) }  ->  for (t = position; t < n; t += threads) { S(1 + t) }

    The grid nearly always covers the range. The loop serves triangles, and grids that are kept small on purpose.
    """
    builder = ThreadBuilder.before(loop)
    held = HeldRange.of(loop, builder)
    turn = builder.temporary("turn", partial(builder.position, axis))
    with builder.while_(lambda: builder.apply("lt", builder.load(turn), builder.load(held.trips))):
        run_only(builder, loop, lambda: held.counter_after(builder, builder.load(turn)))
        if at_last is not None:
            final = lambda: builder.apply("sub", builder.load(held.trips), 1)  # noqa: E731
            with builder.if_(lambda: builder.apply("eq", builder.load(turn), final())):
                at_last(builder)
        builder.set(turn, lambda: builder.apply("add", builder.load(turn), builder.threads_along(axis)))


def reduce_block(builder: ThreadBuilder, own: SSAValue, way: prog.Sharing, partials: SSAValue, threads: int) -> None:
    """Combines the threads' results in a fixed tree, and stores the block's."""
    parts = builder.shared_array("parts", own, threads)

    def part(offset: prog.Operand = 0) -> SSAValue:
        return builder.element(parts, builder.apply("add", builder.thread_in_block(), offset))

    with builder.statement():
        builder.store(builder.load(own), part())
    level = builder.variable("level", i64)
    with builder.loop(level, lambda: [threads.bit_length() - 2, 0, -1]):
        builder.barrier()
        half = partial(builder.apply, "shl", 1)
        with builder.if_(lambda: builder.apply("lt", builder.thread_in_block(), half(builder.load(level)))):
            with builder.statement():
                accumulate(builder, part(), way, builder.load(part(half(builder.load(level)))))
    with builder.if_(lambda: builder.apply("eq", builder.thread_in_block(), 0)), builder.statement():
        builder.store(builder.load(part()), builder.element(partials, builder.block_in_grid()))
