"""Writes the part of a kernel that tells a thread which iterations are its own."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce

from xdsl.dialects import arith, gpu
from xdsl.dialects.builtin import IntegerType, i64
from xdsl.ir import Attribute, Operation, SSAValue

from loopwright.dialects import offload, prog
from loopwright.lowering.ranges import HeldRange
from loopwright.lowering.reductions import accumulate

Question = type[gpu.ThreadIdOp] | type[gpu.BlockIdOp] | type[gpu.BlockDimOp] | type[gpu.GridDimOp]
QUESTIONS = (gpu.GridDimOp, gpu.BlockDimOp, gpu.BlockIdOp, gpu.ThreadIdOp)
DIMENSIONS = [gpu.DimensionAttr(each) for each in gpu.DimensionEnum]
COARSENESS = 4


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

    def _product(self, size: Question) -> SSAValue:
        return reduce(partial(self.apply, "mul"), [self.ask(size, axis) for axis in range(offload.AXES)])

    def threads_in_block(self) -> SSAValue:
        return self._product(gpu.BlockDimOp)

    def thread_in_grid(self) -> SSAValue:
        return self.apply(
            "add", self.apply("mul", self.block_in_grid(), self.threads_in_block()), self.thread_in_block()
        )

    def threads_in_grid(self) -> SSAValue:
        return self.apply("mul", self._product(gpu.GridDimOp), self.threads_in_block())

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


def _run(
    builder: ThreadBuilder, loop: prog.LoopOp, first: Callable[[], SSAValue], last: Callable[[], SSAValue], step: int
) -> None:
    """Moves a loop here with new bounds. It keeps its label, for `cycle`."""
    builder.move(loop)
    for op in reversed(list(loop.bounds.ops)):
        prog.erase(op)
    kind = prog.content_of(loop.counter)
    builder.fill(loop.bounds, lambda: [*(builder.narrowed(each(), loop.counter) for each in (first, last)), step], kind)


def can_be_coarse(loop: prog.LoopOp) -> bool:
    """Whether its counter has room for a coarse step."""
    kind = prog.content_of(loop.counter)
    is_wide = isinstance(kind, IntegerType) and kind.bitwidth >= 32
    return is_wide and prog.integer_value(loop.range[2]) in (-1, 1)


def threads_for(builder: prog.Builder, trips: SSAValue, axis: int) -> SSAValue:
    """How many a coarse loop needs."""
    apart = _apart_along(axis)
    groups, rest = (builder.apply(each, trips, apart * COARSENESS) for each in ("div", "rem"))
    return builder.apply("add", builder.apply("mul", groups, apart), builder.apply("min", rest, apart))


def _apart_along(axis: int) -> int:
    return 1 if axis else offload.WARP


def spread(
    loop: prog.LoopOp,
    axis: int,
    is_coarse: bool = False,
    offset: SSAValue | None = None,
    at_last: Callable[[ThreadBuilder], None] | None = None,
) -> None:
    """for i in 1..n { S(i) }  ->  for (t = position; t < n; t += threads) { S(1 + t) }

    With an `offset`, the grids cover the range between them. A test then replaces the loop, at half the instructions.
    A coarse thread takes several iterations at a time, which share their addresses and wait for memory together.
    """
    builder = ThreadBuilder.before(loop)
    held, apart = HeldRange.of(loop, builder), _apart_along(axis)
    position = builder.temporary("position", partial(builder.position, axis))
    if offset is not None:
        builder.set(position, lambda: builder.apply("add", builder.load(position), builder.load(offset)))

    def turn(later: int = 0) -> SSAValue:
        value = builder.load(position)
        if is_coarse:
            groups = builder.apply("mul", builder.apply("and", value, -apart), COARSENESS)
            value = builder.apply("add", groups, builder.apply("and", value, apart - 1))
        return builder.apply("add", value, later) if later else value

    def counter(later: int = 0) -> SSAValue:
        return held.counter_after(builder, turn(later))

    def final() -> SSAValue:
        return builder.apply("sub", builder.load(held.trips), 1)

    def following() -> SSAValue:
        # The minimum keeps LLVM from preparing, in every thread, the addresses of a second turn.
        moved = builder.apply("add", builder.load(position), builder.threads_along(axis))
        return builder.apply("min", moved, builder.load(held.trips))

    with (builder.while_ if offset is None else builder.if_)(lambda: builder.apply("le", turn(), final())):
        if is_coarse and isinstance(held.step, int):
            reach, edge = apart * (COARSENESS - 1), loop.clone()
            with builder.if_(lambda: builder.apply("le", turn(reach), final())) as choice:
                _run(builder, loop, counter, partial(counter, reach), apart * held.step)
            with builder.inside(choice.otherwise):
                _run(builder, edge, counter, lambda: held.counter_after(builder, final()), apart * held.step)
            loop.set(unroll=COARSENESS)
            edge.set(width=1)
        else:
            _run(builder, loop, counter, counter, 1)
        if at_last is not None:
            with builder.if_(lambda: builder.apply("eq", turn(), final())):
                at_last(builder)
        if offset is None:
            builder.set(position, following)


class Trees:
    """Combines the values of a block's threads in a fixed order.

    Values of one type take turns in one shared array, since a block has only 48 KiB for them all.
    """

    def __init__(self, most_threads: int) -> None:
        self.most_threads = most_threads
        self.arrays: dict[Attribute, SSAValue] = {}

    def _array_for(self, builder: ThreadBuilder, own: SSAValue) -> SSAValue:
        kind = prog.content_of(own)
        if kind in self.arrays:
            builder.barrier()
        else:
            self.arrays[kind] = builder.shared_array("parts", own, self.most_threads)
        return self.arrays[kind]

    def combine(self, builder: ThreadBuilder, own: SSAValue, way: prog.Sharing) -> SSAValue:
        """Gives a shared array, whose first element is then the result. All calls must write into one block."""
        parts = self._array_for(builder, own)

        def part(offset: prog.Operand = 0) -> SSAValue:
            return builder.element(parts, builder.apply("add", builder.thread_in_block(), offset))

        def half() -> SSAValue:
            return builder.apply("shl", 1, builder.load(level))

        def levels() -> list[prog.Operand]:
            return [builder.apply("sub", builder.apply("trailing_zeros", builder.threads_in_block()), 1), 0, -1]

        with builder.statement():
            builder.store(builder.load(own), part())
        level = builder.variable("level", i64)
        with builder.loop(level, levels):
            builder.barrier()
            with builder.if_(lambda: builder.apply("lt", builder.thread_in_block(), half())), builder.statement():
                accumulate(builder, part(), way, builder.load(part(half())))
        builder.barrier()
        return parts
