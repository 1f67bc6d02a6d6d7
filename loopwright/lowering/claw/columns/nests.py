"""The loops over columns, and where each variable lives in them.

On the CPU, threads share blocks of columns, and the loops over a block are the innermost that the control flow allows:

    do offset = 0, n - 1, 64             ! threads
      do k = 1, levels
        do column = offset + 1, min(offset + 64, n)      ! vector lanes
          work(column - offset, k) = q(column, k)

Otherwise one nest over all columns is around each region.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from math import prod

from xdsl.dialects.builtin import i32
from xdsl.ir import Operation, SSAValue

from loopwright.analysis.columns_usage import nested, target_of
from loopwright.analysis.linear import Linear, linear_form
from loopwright.dialects import claw, prog
from loopwright.lowering.claw.columns.regions import Stretch
from loopwright.lowering.claw.editing import executable

Bounds = Sequence[SSAValue | int]
_LARGEST_BLOCK = {"native": 64, "source": 32}
"""Source text cannot prefetch. With short blocks the processor reaches the next level's loads early by itself."""
_SMALLEST_BLOCK = 16
_USUAL_EXTENT = 100
"""Stands for the number of levels, where it is not known."""
_LOCAL_BYTES = 1 << 20
"""What the arrays of one block should stay below, to fit a cache and any thread's stack."""


def block_size(variables: Iterable[SSAValue], output: str) -> int:
    contents = [prog.content_of(each) for each in variables]
    column_bytes = sum(
        (prog.size_of(prog.element_of(each)) or 8) * prod(n or _USUAL_EXTENT for n in getattr(each, "shape", ()))
        for each in contents
    )
    size = _LARGEST_BLOCK[output]
    while size > _SMALLEST_BLOCK and size * column_bytes > _LOCAL_BYTES:
        size //= 2
    return size


@dataclass
class Space:
    """A routine's columns. `bounds` are the arguments that its dimensions name."""

    procedure: prog.ProcedureOp
    dimensions: Sequence[claw.Dimension]
    bounds: Mapping[str, SSAValue]
    counters: list[SSAValue] = field(default_factory=list)
    loops: set[Operation] = field(default_factory=set)
    """Those in whose body the counters name a column."""

    def __post_init__(self) -> None:
        self.counters = [self.declare(dimension.name) for dimension in self.dimensions]
        self._labels = (f"columns.{number}" for number in count(1))

    def declare(self, spelling: str) -> SSAValue:
        return prog.Builder.at_start(self.procedure.body).variable(spelling, i32)

    def bound(self, builder: prog.Builder, bound: str, plus: int = 0) -> SSAValue:
        if bound not in self.bounds:
            return builder.constant(int(bound) + plus, i32)
        value = builder.convert(builder.load(self.bounds[bound]), i32)
        return builder.apply("add" if plus > 0 else "sub", value, abs(plus)) if plus else value

    def form(self, builder: prog.Builder, bound: str) -> Linear:
        return linear_form(self.bound(builder, bound))

    def sizes(self, builder: prog.Builder) -> list[tuple[SSAValue, SSAValue]]:
        return [(self.bound(builder, each.lower), self.bound(builder, each.upper)) for each in self.dimensions]

    def is_inside(self, op: Operation | None) -> bool:
        while op is not None and op not in self.loops:
            op = op.parent_op()
        return op is not None

    def subscripts(self, builder: prog.Builder, user: Operation) -> list[SSAValue]:
        """Outside the loops only a column's shape is asked for, and any column will do."""
        if self.is_inside(user):
            return [builder.load(counter) for counter in self.counters]
        return [self.bound(builder, dimension.first) for dimension in self.dimensions]

    def around(self, ops: Stretch, counter: SSAValue, bounds: Callable[[prog.Builder], Bounds]) -> prog.LoopOp:
        """A loop around the ops. A jump out of them now ends only that iteration."""
        builder = prog.Builder.before(ops[0])
        builder.location = next(op for op in (*executable(ops), *ops)).location
        leaving = [op for op in nested(ops) if isinstance(op, prog.JumpOp)]
        leaving = [jump for jump in leaving if not any(op.is_ancestor(target_of(jump)) for op in ops)]
        with builder.loop(counter, lambda: bounds(builder), next(self._labels) if leaving else None) as loop:
            for op in ops:
                builder.move(op)
        for jump in leaving:
            assert loop.label is not None
            prog.Builder.before(jump).add(prog.JumpOp(prog.Jump.CYCLE, loop.label.data))
            prog.erase(jump)
        return loop

    def over(self, ops: Stretch, skipped: int = 0) -> list[prog.LoopOp]:
        """Loops over all dimensions but the first `skipped`, from the innermost out."""
        loops: list[prog.LoopOp] = []
        for dimension, counter in list(zip(self.dimensions, self.counters, strict=True))[skipped:]:
            loops.append(self.around([loops[-1]] if loops else ops, counter, partial(self._whole, dimension)))
        return loops

    def _whole(self, dimension: claw.Dimension, builder: prog.Builder) -> Bounds:
        return [self.bound(builder, dimension.first), self.bound(builder, dimension.last), 1]


class Blocks:
    """Cuts the first dimension into blocks of `size` columns."""

    def __init__(self, space: Space, size: int) -> None:
        self.space, self.size = space, size
        self.dimension = space.dimensions[0]
        self.offset = space.declare(f"{self.dimension.name}_offset")

    def over_blocks(self, region: Stretch) -> prog.LoopOp:
        def bounds(builder: prog.Builder) -> Bounds:
            return [*(self.space.bound(builder, each, -1) for each in self.dimension[3:]), self.size]

        return self.space.around(region, self.offset, bounds)

    def over_block(self, run: Stretch) -> prog.LoopOp:
        def bounds(builder: prog.Builder) -> Bounds:
            first, end = (builder.apply("add", builder.load(self.offset), each) for each in (1, self.size))
            return [first, builder.apply("min", end, self.space.bound(builder, self.dimension.last)), 1]

        loop = self.space.around(run, self.space.counters[0], bounds)
        self.space.loops.add(loop)
        return loop

    def sizes(self, builder: prog.Builder) -> list[tuple[SSAValue, SSAValue]]:
        return [(builder.constant(1), builder.constant(self.size))]

    def subscripts(self, builder: prog.Builder, user: Operation) -> list[SSAValue]:
        if not self.space.is_inside(user):
            return [builder.constant(1)]
        return [builder.apply("sub", builder.load(self.space.counters[0]), builder.load(self.offset))]
