"""For native code: gives rows to a loop that runs through all of an array which the nest otherwise takes by rows.

for (k = 0; k < n * m; k++) u[k] = v[k];  ->  for (r = 0; r < n; r++) for (c = 0; c < m; c++) u[r*m + c] = v[r*m + c];

The loop core would otherwise take `k` for a column, and its test that columns stay in their rows would always fail.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

from xdsl.dialects.builtin import i64
from xdsl.ir import Operation, SSAValue

from loopwright.analysis.effects import expression_ops
from loopwright.dialects import prog
from loopwright.frontends.cxx.lifting.interface import Interface
from loopwright.frontends.cxx.lifting.overlap import Test
from loopwright.frontends.cxx.lifting.ranges import Polynomial, Ranges, counting_loop

_SHORTEST_ROW = 16
"""A smaller constant stride is taken for interleaving."""


@dataclass(frozen=True)
class FlatLoop:
    loop: prog.LoopOp
    count: Polynomial
    strides: list[Polynomial]
    """From 1 upwards. Each is a multiple of the one before."""
    ranges: Ranges

    @property
    def tests(self) -> list[Test]:
        """That its count is a whole number of rows."""
        is_known = self.count.divided_by(self.strides[-1]) is not None
        return [] if is_known else [lambda builder: builder.apply("eq", self._divide(builder, "rem"), 0)]

    def split(self, interface: Interface) -> None:
        loop, builder = self.loop, prog.Builder.before(self.loop)
        lengths = [*(longer.divided_by(shorter) for shorter, longer in pairwise(self.strides))]
        lengths.append(self.count.divided_by(self.strides[-1]))
        counters = [
            interface.declare(prog.VariableOp("row" if level else "column", i64)) for level in range(len(lengths))
        ]

        def bounds(length: Polynomial | None) -> list[prog.Operand]:
            count = self._divide(builder, "div") if length is None else self.ranges.build(builder, length)
            return [0, builder.apply("sub", count, 1), 1]

        with ExitStack() as loops:
            for counter, length in reversed(list(zip(counters, lengths, strict=True))):
                loops.enter_context(builder.loop(counter, partial(bounds, length)))
            body = [builder.move(op) for op in list(loop.body.block.ops)]
        for load in [
            op for top in body for op in prog.walk(top) if isinstance(op, prog.LoadOp) and op.place is loop.counter
        ]:
            builder = prog.Builder.before(load)
            index = builder.load(counters[0])
            for counter, stride in zip(counters[1:], self.strides[1:], strict=True):
                index = builder.apply(
                    "add", index, builder.apply("mul", builder.load(counter), self.ranges.build(builder, stride))
                )
            if (
                isinstance((narrow := builder.convert(index, load.result.type)).owner, prog.ApplyOp)
                and narrow is not index
            ):
                narrow.owner.add_flags("exact")
            prog.replace_op(load, narrow)
        prog.erase(loop)

    def _divide(self, builder: prog.Builder, function: str) -> SSAValue:
        stride = builder.apply("max", self.ranges.build(builder, self.strides[-1]), 1)
        return builder.apply(function, self.ranges.build(builder, self.count), stride)


def flat_loops(interface: Interface, ranges: Ranges, ops: Sequence[Operation]) -> Iterator[FlatLoop]:
    subscripts: dict[SSAValue, list[SSAValue]] = defaultdict(list)
    runs: dict[prog.LoopOp, dict[SSAValue, None]] = defaultdict(dict)
    for element in (op for op in ops if isinstance(op, prog.ElementOp) and len(op.subscripts) == 1):
        parts = list(expression_ops(element.subscripts[0]))
        functions = {op.function.data for op in parts if isinstance(op, prog.ApplyOp)}
        if "mul" in functions:
            subscripts[_array_of(element)].append(element.subscripts[0])
        elif functions <= {"convert"} and (loop := _plain_loop_of(parts)) and loop.counter not in interface.arguments:
            runs[loop][_array_of(element)] = None
    for loop, arrays in runs.items():
        for array in (each for each in arrays if each in subscripts):
            strides, count = _strides(subscripts[array], ranges), ranges.polynomial(loop.range[1]) + 1
            if strides is None or ranges.coefficients(count) != []:
                continue
            rows = count.divided_by(strides[-1])
            is_whole = _is_a_size(loop, interface, subscripts) if rows is None else rows.constant not in (0, 1)
            lengths = (longer.divided_by(shorter) or longer for shorter, longer in pairwise(strides))
            if is_whole and ranges.require(*(each - 1 for each in lengths)):
                yield FlatLoop(loop, count, strides, ranges)
                break


def _array_of(element: prog.ElementOp) -> SSAValue:
    """For an array that changes places with another, the pointer to it."""
    view = element.base.owner
    load = view.address.owner if isinstance(view, prog.ViewOp) else None
    return load.place if isinstance(load, prog.LoadOp) else element.base


def _plain_loop_of(subscript: list[Operation]) -> prog.LoopOp | None:
    """Whose counter it is, if that counts from 0 by 1, and no jump names the loop."""
    loads = [op for op in subscript if isinstance(op, prog.LoadOp)]
    loop = counting_loop(loads[0]) if len(loads) == 1 else None
    if loop is None or loop.label is not None or [prog.integer_value(each) for each in loop.range[::2]] != [0, 1]:
        return None
    following = (use.operation for use in loop.counter.uses if use.operation is not loop)
    return loop if all(isinstance(op, prog.LoadOp) and loop.body.is_ancestor(op) for op in following) else None


def _strides(subscripts: list[SSAValue], ranges: Ranges) -> list[Polynomial] | None:
    found = {each for subscript in subscripts for each in ranges.coefficients(ranges.polynomial(subscript)) or ()}
    long = (each for each in found if each.constant is None or each.constant >= _SHORTEST_ROW)
    strides = [
        Polynomial.number(1),
        *sorted(long, key=lambda each: (len(each.leading[0]), each.leading[1], each.terms)),
    ]
    is_chain = all(longer.divided_by(shorter) is not None for shorter, longer in pairwise(strides))
    return strides if is_chain and len(strides) > 1 else None


def _is_a_size(loop: prog.LoopOp, interface: Interface, by_rows: dict[SSAValue, list[SSAValue]]) -> bool:
    """Whether it runs as far as a vector is long, and the nest takes that or a swapped one by rows."""
    loads = (op for op in expression_ops(loop.range[1]) if isinstance(op, prog.LoadOp))
    vectors = {each.outside.key for op in loads if (each := interface.arguments.get(op.place))} & interface.vectors
    arrays = {interface.arguments[each].outside.key for each in by_rows if each in interface.arguments}
    return not vectors.isdisjoint({*arrays, *interface.lessons.swapped})
