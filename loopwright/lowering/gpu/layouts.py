"""The three ways in which a nest lies on a grid: a thread for each iteration, tiles, or a block for each row."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from xdsl.ir import Operation, SSAValue

from loopwright.analysis.cost import calls_the_maths_library
from loopwright.dialects import offload, prog
from loopwright.lowering.gpu.captures import Captures
from loopwright.lowering.gpu.grids import Grid
from loopwright.lowering.gpu.rows import Loops, loops_along_rows, share_rows
from loopwright.lowering.gpu.threads import COARSENESS, ThreadBuilder, can_be_coarse, spread, threads_for
from loopwright.lowering.gpu.tiles import PER_THREAD, Contraction, TileWriter
from loopwright.lowering.gpu.uses import name_of

_THREADS, _LONG_THREADS = 256, 128
"""Long threads come in smaller blocks, which spread more evenly over the device."""
_LIGHTEST_FINE = 250
"""Ops in a body that is work enough for a thread."""
_LARGEST_CROWDED = 1500
"""Ops. A larger kernel would spill."""

Trips = Callable[[prog.LoopOp], SSAValue]
Offsets = Mapping[prog.LoopOp, SSAValue]
"""For each of the `coverable` loops that does get a thread for every iteration: where the grid starts."""
Finish = Callable[[ThreadBuilder], None] | None
"""Writes what follows the final iteration."""


class Points:
    shape = offload.Shape.POINTS

    def __init__(self, grid: Grid, root: Operation) -> None:
        self.axes = self.coverable = grid.axes
        innermost, ops = grid.chain[-1], list(prog.walk(grid.chain[-1].body))
        is_long = any(isinstance(op, prog.LoopOp | prog.WhileOp | prog.CallOp) for op in ops)
        self.threads = _LONG_THREADS if is_long else _THREADS
        # Threads that wait for memory in each turn of a loop need many others beside them, and so few registers.
        self.resident = 6 if is_long and sum(1 for _ in prog.walk(root)) < _LARGEST_CROWDED else None
        is_light = len(ops) < _LIGHTEST_FINE and not is_long and not any(map(calls_the_maths_library, ops))
        is_plain = prog.Sharing.LAST not in innermost.sharings.values() and can_be_coarse(innermost)
        self.coarse = innermost if is_light and is_plain and innermost in self.axes else None
        self.names = [name_of(each.counter) for each in self.axes]

    def extents(self, builder: prog.Builder, trips: Trips) -> list[SSAValue]:
        return [
            threads_for(builder, trips(loop), axis) if loop is self.coarse else trips(loop)
            for axis, loop in enumerate(self.axes)
        ]

    def write(self, offsets: Offsets, finish: Finish) -> None:
        for axis, loop in sorted(enumerate(self.axes), key=lambda each: each[1] is self.coarse):
            spread(loop, axis, loop is self.coarse, offsets.get(loop), finish)

    def describe(self) -> str:
        each = f", {COARSENESS} iterations to a thread" if self.coarse else ""
        return f"{_along(self.names, 'xyz')}{each}"


class Tiles:
    shape = offload.Shape.TILES
    threads = offload.TILE_THREADS**2
    coverable = ()
    resident = 2
    """One block computes while the other waits at its barrier."""

    def __init__(self, grid: Grid, root: Operation, contraction: Contraction) -> None:
        self.root, self.contraction = root, contraction
        self.batches = [each for each in grid.axes if each not in contraction.axes]
        self.names = [name_of(each.counter) for each in (*contraction.axes, *self.batches)]
        self.operands = [name_of(loads[0].place) for _, loads in contraction.operands]

    def extents(self, builder: prog.Builder, trips: Trips) -> list[SSAValue]:
        rounded = (builder.apply("add", trips(loop), PER_THREAD - 1) for loop in self.contraction.axes)
        return [*(builder.apply("div", each, PER_THREAD) for each in rounded), *map(trips, self.batches)]

    def write(self, offsets: Offsets, finish: Finish) -> None:
        TileWriter(self.contraction, self.root).write()
        for loop in self.batches:
            spread(loop, 2)

    def describe(self) -> str:
        each = f"{PER_THREAD} by {PER_THREAD} elements to a thread"
        return f"{_along(self.names, 'xyz')}, {each}, tiles of {' and '.join(self.operands)} in shared memory"


class Rows:
    shape = offload.Shape.ROWS
    threads = offload.WIDEST_ROW
    resident = None
    coverable = ()

    def __init__(self, grid: Grid, root: Operation, loops: Loops) -> None:
        self.row, self.root, self.loops, self.axes = grid.chain[-1], root, loops, grid.axes[:2]
        self.names = [name_of(each.counter) for each in (next(iter(loops)), *self.axes)]

    def extents(self, builder: prog.Builder, trips: Trips) -> list[SSAValue]:
        return [trips(next(iter(self.loops))), *map(trips, self.axes)]

    def write(self, offsets: Offsets, finish: Finish) -> None:
        share_rows(self.row, self.loops, self.root)
        for axis, loop in enumerate(self.axes, 1):
            spread(loop, axis)

    def describe(self) -> str:
        return f"a block for each {' and '.join(self.names[1:])}, whose threads share {self.names[0]}"


Layout = Points | Tiles | Rows


def layout_of(grid: Grid, root: Operation, captures: Captures, is_self_contained: bool) -> Layout:
    """Unless it `is_self_contained`, the nest leaves something in scalars, or its arrays may overlap."""
    if is_self_contained and (loops := loops_along_rows(grid, root)):
        return Rows(grid, root, loops)
    if is_self_contained and (contraction := Contraction.of(grid, captures, root)):
        return Tiles(grid, root, contraction)
    return Points(grid, root)


def _along(names: list[str], axes: str) -> str:
    return ", ".join(f"{name} along {axis}" for name, axis in zip(names, axes, strict=False))
