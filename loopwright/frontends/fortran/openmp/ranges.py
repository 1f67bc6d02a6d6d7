"""Has the loops of a construct run only some of their iterations."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import i64
from xdsl.ir import SSAValue

from loopwright.dialects import prog
from loopwright.frontends.fortran.openmp import sharing
from loopwright.frontends.fortran.semantics import statements
from loopwright.frontends.fortran.syntax import nodes

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter


def lift_loop(lifter: Lifter, items: Sequence[nodes.Item]) -> prog.LoopOp:
    """Lifts the loop of a directive, and the lines that lead to it."""
    statements.lift_all(lifter, items)
    loop = lifter.builder.block.last_op
    if not isinstance(loop, prog.LoopOp):
        lifter.refuse(items[-1], "bad-directive", "the counter of an OpenMP loop must be an integer")
    return loop


class Range:
    """Of `count` pieces of work, which are numbered from 0, those from `begin` up to `end`."""

    def __init__(self, builder: prog.Builder) -> None:
        self.builder = builder
        self.count, self.begin, self.end = (builder.variable(name, i64) for name in ("count", "begin", "end"))
        self.variables = [self.count, self.begin, self.end]
        """All that the loops read."""

    def is_last(self) -> SSAValue:
        return self.builder.apply("eq", self.builder.load(self.end), self.builder.load(self.count))

    def lift_loops(self, lifter: Lifter, node: nodes.OpenMP, earlier: prog.Builder, depth: int) -> list[prog.LoopOp]:
        """The pieces are the iterations of up to `depth` loops. `earlier` counts them."""
        builder, nest = self.builder, _rectangle(lift_loop(lifter, node.body), depth)
        if not all(sharing.can_be_copied(loop.counter) for loop in nest):
            lifter.not_covered(node.body[-1], "a private copy of this counter")
        levels = [_Level(earlier, loop) for loop in nest]
        self.variables += [each for level in levels for each in level.measures]
        earlier.set(self.count, lambda: _product(earlier, [level.count for level in levels]))
        if len(nest) == 1:
            levels[0].restrict(builder, self.begin, self.end)
            return nest
        # The range is taken box by box, so that the scheduler still sees a plain nest.
        whole = list(builder.block.ops)
        with builder.while_(lambda: builder.apply("lt", builder.load(self.begin), builder.load(self.end))):
            sides = [self._side(level, levels[index + 1 :]) for index, level in enumerate(levels)]
            for op in whole:
                builder.move(op)
            builder.set(self.begin, lambda: builder.apply("add", builder.load(self.begin), _product(builder, sides)))
        return nest

    def _side(self, level: _Level, inner: Sequence[_Level]) -> SSAValue:
        """Restricts a loop to the largest box that starts at `begin`, and gives how many iterations that leaves."""
        builder, apply, load = self.builder, self.builder.apply, self.builder.load
        row = builder.temporary("row", partial(_product, builder, [each.count for each in inner]))
        first = builder.temporary(
            "from", lambda: apply("rem", apply("div", load(self.begin), load(row)), load(level.count))
        )

        def length() -> SSAValue:
            rows = apply("max", apply("div", apply("sub", load(self.end), load(self.begin)), load(row)), 1)
            is_aligned = apply("eq", apply("rem", load(self.begin), load(row)), 0)
            return apply("select", is_aligned, apply("min", rows, apply("sub", load(level.count), load(first))), 1)

        side = builder.temporary("side", length)
        level.restrict(builder, first, builder.temporary("to", lambda: apply("add", load(first), load(side))))
        return side


def _product(builder: prog.Builder, variables: Sequence[SSAValue]) -> SSAValue:
    return reduce(partial(builder.apply, "mul"), map(builder.load, variables), builder.constant(1))


def _rectangle(outermost: prog.LoopOp, depth: int) -> list[prog.LoopOp]:
    """As many loops as hold only each other, with bounds that no counter changes."""
    nest = [outermost]
    while len(nest) < depth and isinstance(inner := nest[-1].body.block.first_op, prog.LoopOp) and not inner.next_op:
        named = {each for op in prog.walk(inner.bounds) for each in op.operands}
        if any(loop.counter in named for loop in nest):
            break
        nest.append(inner)
    return nest


class _Level:
    """A loop, with its first value, its step and its number of iterations."""

    def __init__(self, builder: prog.Builder, loop: prog.LoopOp) -> None:
        self.loop, self.measures = loop, [builder.variable(name, i64) for name in ("first", "step", "count")]
        self.first, self.step, self.count = self.measures
        with builder.statement():
            copies: dict[SSAValue, SSAValue] = {}
            first, last, step = (builder.convert(builder.copy(each, copies), i64) for each in loop.range)
            builder.store(first, self.first)
            builder.store(step, self.step)
            length = builder.apply("add", builder.apply("sub", last, first), step)
            builder.store(builder.apply("max", builder.apply("div", length, step), 0), self.count)

    def restrict(self, builder: prog.Builder, begin: SSAValue, end: SSAValue) -> None:
        known_step = prog.integer_value(self.loop.range[2])

        def bounds() -> list[SSAValue]:
            first = builder.load(self.first)
            step = builder.load(self.step) if known_step is None else builder.constant(known_step)
            ends = builder.load(begin), builder.apply("sub", builder.load(end), 1)
            return [*(builder.apply("add", first, builder.apply("mul", each, step)) for each in ends), step]

        for old in reversed(list(self.loop.bounds.ops)):
            prog.erase(old)
        builder.fill(self.loop.bounds, bounds, prog.content_of(self.loop.counter))
