"""A contraction through shared memory and registers. Every sum keeps its order.

for j { for i { P; for k { s += a(i,k) * b(k,j) }; Q } }

A block takes 64 by 64 values of (i, j), and a thread 4 by 4 of them, each with its own copy of the scalars. The block
copies what 16 steps of k need of `a` and `b` to shared memory, and waits; then each thread takes those steps.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from xdsl.dialects import gpu
from xdsl.dialects.builtin import AnyFloat, IntegerType, i64
from xdsl.ir import Operation, SSAValue

from loopwright.analysis.effects import expression_ops
from loopwright.analysis.extents import constant_trips
from loopwright.analysis.linear import linear_form, structure_of
from loopwright.analysis.places import root_of
from loopwright.dialects import prog
from loopwright.dialects.offload import TILE_THREADS
from loopwright.lowering.gpu.captures import Captures
from loopwright.lowering.gpu.grids import Grid, loops_in
from loopwright.lowering.gpu.threads import ThreadBuilder
from loopwright.lowering.gpu.uses import DIVISIONS, discard, is_inside
from loopwright.lowering.ranges import HeldRange

PER_THREAD = 4
_SIDE = PER_THREAD * TILE_THREADS
_STEPS = 16
_MOST_OPERANDS = 4
"""Their tiles fit in the 48 KiB that a block may have without asking."""
_NOT_IN_TILES = (prog.JumpOp, prog.LabelOp, prog.CallOp, prog.WhileOp, prog.AssociateOp, prog.FailOp, prog.DeferOp)

Values = Mapping[SSAValue, Callable[[ThreadBuilder], SSAValue]]
"""What stands for each counter."""


def _variables_of(value: SSAValue) -> set[SSAValue]:
    return {op.place for op in expression_ops(value) if isinstance(op, prog.LoadOp)}


@dataclass
class Contraction:
    axes: list[prog.LoopOp]
    """The loops along x and y."""
    steps: prog.LoopOp
    operands: list[tuple[int, list[prog.LoadOp]]]
    """Equal loads, with the axis along which they change."""
    totals: list[list[prog.LoadOp | prog.StoreOp]]
    """The accesses to each element that the steps accumulate."""

    @classmethod
    def of(cls, grid: Grid, captures: Captures, root: Operation) -> Contraction | None:
        if len(grid.chain) < 2 or not _has_the_shape(grid.chain[-2], grid.chain[-1], root):
            return None
        outer, inner = grid.chain[-2:]
        if grid.axes[0] not in (outer, inner) or not {outer, inner} <= set(grid.axes):
            return None
        axes, steps = [grid.axes[0], outer if grid.axes[0] is inner else inner], loops_in(inner)[1]
        counters = {loop.counter for loop in (*grid.chain, steps)}
        ends = {each for loop in (inner, steps) for end in loop.range for each in _variables_of(end)}
        if any(
            each in (outer.counter, inner.counter) or (each not in counters and captures.may_change(each))
            for each in ends
        ):
            return None
        accesses: dict[object, list[prog.LoadOp | prog.StoreOp]] = {}
        for op in prog.walk(steps.body):
            if isinstance(op, prog.LoadOp | prog.StoreOp) and not isinstance(op.place.owner, prog.VariableOp):
                if any(each not in counters and captures.may_change(each) for each in _variables_of(op.place)):
                    return None
                accesses.setdefault(structure_of(op.place), []).append(op)
        found = cls(axes, steps, [], [])
        is_sound = all(found._take(ops, captures) for ops in accesses.values())
        arrays = {structure_of(root_of(ops[0].place)) for ops in found.totals}
        is_shared = {axis for axis, _ in found.operands} == {0, 1} and len(found.operands) <= _MOST_OPERANDS
        return found if is_sound and is_shared and len(arrays) == len(found.totals) else None

    def _take(self, ops: list[prog.LoadOp | prog.StoreOp], captures: Captures) -> bool:
        place = ops[0].place
        used = _variables_of(place)
        moving = [axis for axis, loop in enumerate(self.axes) if loop.counter in used]
        if not isinstance(prog.content_of(place), IntegerType | AnyFloat):
            return False
        if captures.may_change(place):
            self.totals.append(ops)
            return self.steps.counter not in used and len(moving) == 2
        if len(moving) == 1 and self.steps.counter in used:
            self.operands.append((moving[0], [op for op in ops if isinstance(op, prog.LoadOp)]))
        return True


def _has_the_shape(outer: prog.LoopOp, inner: prog.LoopOp, root: Operation) -> bool:
    loops = loops_in(inner)
    if len(loops) != 2 or loops[1].parent_op() is not inner or inner.parent_op() is not outer:
        return False
    is_perfect = all(op is inner or isinstance(op, prog.VariableOp) for op in outer.body.ops)
    is_large = all((constant_trips(each)[1] or _SIDE) >= _SIDE // 2 for each in (outer, inner))
    is_deep = (constant_trips(loops[1])[1] or _STEPS) >= _STEPS // 2
    if not (is_perfect and is_large and is_deep):
        return False
    for op in prog.walk(root):
        if isinstance(op, _NOT_IN_TILES) or (isinstance(op, prog.VariableOp) and prog.rank_of(op.content)):
            return False
    # Threads beyond the edge take the steps too, on values that mean nothing.
    return not any(
        isinstance(op, prog.IfOp | prog.ConditionalOp)
        or (isinstance(op, prog.ApplyOp) and op.function.data in DIVISIONS and isinstance(op.result.type, IntegerType))
        for op in prog.walk(loops[1].body)
    )


class TileWriter:
    def __init__(self, contraction: Contraction, root: Operation) -> None:
        self.contraction, self.root = contraction, root
        self.outer, self.inner = sorted(contraction.axes, key=lambda loop: len(loops_in(loop)), reverse=True)
        self.builder = ThreadBuilder.before(self.outer)

    def write(self) -> None:
        builder, contraction, steps = self.builder, self.contraction, self.contraction.steps
        self.ranges = [HeldRange.of(loop, builder) for loop in contraction.axes]
        self.depth = HeldRange.of(steps, builder)
        for accesses in contraction.totals:
            self._keep_in_a_scalar(accesses)
        ops = [op for op in self.inner.body.ops if not isinstance(op, prog.VariableOp)]
        self.tiles = [builder.variable("tile", i64) for _ in contraction.axes]
        self.shared = [
            builder.shared_array("tile", loads[0].place, _SIDE + 1, _STEPS) for _, loads in contraction.operands
        ]
        self.copies = {each: self._copies_of(each) for each in self._scalars()}
        with self._over_tiles(1), self._over_tiles(0):
            self._where_in_range(ops[: ops.index(steps)])
            self._take_steps()
            self._where_in_range(ops[ops.index(steps) + 1 :])
        discard(self.outer)

    def _keep_in_a_scalar(self, accesses: Sequence[prog.LoadOp | prog.StoreOp]) -> None:
        steps, element = self.contraction.steps, accesses[0].place
        total = prog.Builder.before(steps).variable("total", prog.content_of(element))
        for builder, is_before in ((prog.Builder.before(steps), True), (prog.Builder.after(steps), False)):
            with builder.if_(partial(self._has_steps, builder)), builder.statement():
                source, target = (builder.copy(element), total)[:: 1 if is_before else -1]
                builder.store(builder.load(source), target)
        for op in accesses:
            op.operands[len(op.operands) - 1] = total

    def _has_steps(self, builder: prog.Builder) -> SSAValue:
        return builder.apply("gt", builder.load(self.depth.trips), 0)

    def _scalars(self) -> list[SSAValue]:
        stores = (op for op in prog.walk(self.inner.body) if isinstance(op, prog.StoreOp))
        variables = (op.place for op in stores if isinstance(op.place.owner, prog.VariableOp))
        return [each for each in dict.fromkeys(variables) if is_inside(each, self.root)]

    def _copies_of(self, scalar: SSAValue) -> SSAValue:
        content = prog.array([PER_THREAD] * 2, prog.content_of(scalar))
        return self.builder.variable("own", content, lambda: [0, PER_THREAD - 1] * 2)

    @contextmanager
    def _over_tiles(self, axis: int) -> Iterator[None]:
        builder = self.builder

        def bounds() -> list[SSAValue]:
            last = builder.apply("floordiv", builder.apply("sub", builder.load(self.ranges[axis].trips), 1), _SIDE)
            return [builder.ask(gpu.BlockIdOp, axis), last, builder.ask(gpu.GridDimOp, axis)]

        with builder.loop(self.tiles[axis], bounds):
            yield

    @contextmanager
    def _unrolled(self, count: int) -> Iterator[SSAValue]:
        counter = self.builder.variable("copy", i64)
        with self.builder.loop(counter, lambda: [0, count - 1, 1]) as loop:
            loop.set(unroll=count)
            yield counter

    def _in_tile(self, builder: ThreadBuilder, axis: int, copy: SSAValue) -> SSAValue:
        return builder.apply(
            "add", builder.ask(gpu.ThreadIdOp, axis), builder.apply("mul", builder.load(copy), TILE_THREADS)
        )

    def _turn(self, builder: ThreadBuilder, axis: int, offset: SSAValue) -> SSAValue:
        return builder.apply("add", builder.apply("mul", builder.load(self.tiles[axis]), _SIDE), offset)

    @staticmethod
    def _clamped(builder: ThreadBuilder, held: HeldRange, turn: SSAValue) -> SSAValue:
        return held.counter_after(
            builder, builder.apply("min", turn, builder.apply("sub", builder.load(held.trips), 1))
        )

    @contextmanager
    def _for_own_elements(self) -> Iterator[list[SSAValue]]:
        with self._unrolled(PER_THREAD) as along_y, self._unrolled(PER_THREAD) as along_x:
            yield [along_x, along_y]

    def _move(self, ops: Sequence[Operation], copy: Sequence[SSAValue], more: Values) -> None:
        """Moves statements here, for one of the thread's elements."""

        def counter(axis: int, builder: ThreadBuilder) -> SSAValue:
            return self._clamped(
                builder, self.ranges[axis], self._turn(builder, axis, self._in_tile(builder, axis, copy[axis]))
            )

        values = {loop.counter: partial(counter, axis) for axis, loop in enumerate(self.contraction.axes)}
        for top in ops:
            _substitute(self.builder.move(top), {**values, **more})
            for op in prog.walk(top):
                if isinstance(op, prog.LoadOp | prog.StoreOp) and op.place in self.copies:
                    builder = prog.Builder.before(op)
                    op.operands[len(op.operands) - 1] = builder.element(self.copies[op.place], *map(builder.load, copy))

    def _where_in_range(self, ops: Sequence[Operation]) -> None:
        builder = self.builder

        def is_in_range() -> SSAValue:
            turns = (self._turn(builder, axis, self._in_tile(builder, axis, copy[axis])) for axis in (0, 1))
            tests = [
                builder.apply("lt", turn, builder.load(held.trips))
                for turn, held in zip(turns, self.ranges, strict=True)
            ]
            return builder.apply("and", *tests)

        with self._for_own_elements() as copy, builder.if_(is_in_range):
            self._move(
                ops,
                copy,
                {self.contraction.steps.counter: lambda at: self.depth.counter_after(at, at.load(self.depth.trips))},
            )

    def _take_steps(self) -> None:
        builder, steps = self.builder, self.contraction.steps
        start, step = builder.variable("start", i64), builder.variable("step", i64)

        def last() -> SSAValue:
            return builder.apply("sub", builder.load(self.depth.trips), 1)

        def left() -> SSAValue:
            return builder.apply("min", builder.apply("sub", last(), builder.load(start)), _STEPS - 1)

        with builder.loop(start, lambda: [0, last(), _STEPS]):
            for (axis, loads), tile in zip(self.contraction.operands, self.shared, strict=True):
                self._fill(tile, loads[0], axis, start)
            builder.barrier()
            with builder.loop(step, lambda: [0, left(), 1]) as loop, self._for_own_elements() as copy:
                loop.set(unroll=4)
                for (axis, loads), tile in zip(self.contraction.operands, self.shared, strict=True):
                    for load in loads:
                        at = ThreadBuilder.before(load)
                        load.operands[0] = at.element(tile, self._in_tile(at, axis, copy[axis]), at.load(step))
                counter = {
                    steps.counter: lambda at: self.depth.counter_after(
                        at, at.apply("add", at.load(start), at.load(step))
                    )
                }
                self._move([op for op in steps.body.ops if not isinstance(op, prog.VariableOp)], copy, counter)
            builder.barrier()

    def _fill(self, tile: SSAValue, load: prog.LoadOp, axis: int, start: SSAValue) -> None:
        """Neighbouring threads read neighbouring elements. Beyond an edge they read its last ones again."""
        builder, steps = self.builder, self.contraction.steps
        element = next(op for op in reversed(expression_ops(load.place)) if isinstance(op, prog.ElementOp))
        is_along_steps = abs(linear_form(element.subscripts[0]).coefficient(steps.counter)) == 1
        with self._unrolled(PER_THREAD) as copy, builder.statement() as statement:
            offset = self._in_tile(builder, int(is_along_steps), copy)
            step = builder.ask(gpu.ThreadIdOp, int(not is_along_steps))
            builder.store(builder.copy(load.result), builder.element(tile, offset, step))
        values: Values = {
            self.contraction.axes[axis].counter: lambda at: self._clamped(
                at, self.ranges[axis], self._turn(at, axis, offset)
            ),
            steps.counter: lambda at: self._clamped(at, self.depth, at.apply("add", at.load(start), step)),
        }
        _substitute(statement, values)


def _substitute(root: Operation, values: Values) -> None:
    for op in list(prog.walk(root)):
        if isinstance(op, prog.LoadOp) and op.place in values:
            builder = ThreadBuilder.before(op)
            prog.replace_op(op, builder.narrowed(values[op.place](builder), op.place))
