"""Writes a register tile: loads its rows as vectors, runs their sums in order, and stores them."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import NamedTuple

from xdsl.dialects.builtin import VectorType, i32, i64
from xdsl.ir import SSAValue

from loopwright.analysis.polyhedral.elementwise import Accumulation, is_steady
from loopwright.analysis.polyhedral.expressions import (
    FALSE,
    TRUE,
    ZERO,
    Condition,
    Expr,
    at_most,
    between,
    choice,
    constant,
    extreme,
    symbol,
)
from loopwright.analysis.polyhedral.model import Reference
from loopwright.dialects import prog
from loopwright.lowering.looptransform.generation.buffers import Buffer
from loopwright.lowering.looptransform.generation.site import Site

_CACHE_LINE = 64


class Ends(NamedTuple):
    low: Expr
    high: Expr


class Operand(NamedTuple):
    reference: Reference
    buffer: Buffer | None
    indices: Sequence[Expr]
    is_vector: bool
    """It changes from lane to lane."""
    has_rows: bool

    @property
    def value(self) -> SSAValue:
        """What it stands for in the statement."""
        return (self.buffer and self.buffer.expression) or self.reference.access.op.results[0]

    def place(self, site: Site) -> SSAValue:
        return (
            self.buffer.place(site, self.indices)
            if self.buffer
            else site.element_of(self.reference.array, self.indices)
        )


@dataclass(frozen=True)
class Kernel:
    """Rows and lanes count from the tile's corner, which is what the counters `row` and `lane` hold at the site."""

    accumulation: Accumulation
    operands: Sequence[Operand]
    """The target first."""
    row: Expr
    lane: Expr
    sums: Sequence[Expr]
    height: int
    width: int
    is_full: Condition
    rows: Ends
    lanes: Ends
    lanes_of_row: Ends
    """Of the row `r0`."""
    steps: Sequence[Ends]
    """Of each sum's counter, in terms of those before it, `k0, ...`."""
    values: Sequence[Expr]

    def register(self, site: Site) -> int:
        """In lanes."""
        return site.parameters.nest.settings.vector_bytes // (prog.size_of(self.accumulation.value.type) or 1)

    def __call__(self, site: Site) -> None:
        site = replace(site, run_values=self.values)
        narrow = self.width // self.register(site) // 2 * self.register(site)
        versions = [
            (self.is_full, self.width, False),
            (at_most(self.lanes.high, narrow - 1) if narrow else FALSE, narrow, True),
            (TRUE, self.width, True),
        ]
        with ExitStack() as others:
            for condition, width, is_partial in versions:
                condition = condition.substitute(site.meanings)
                if condition == TRUE:
                    _Version(self, site, width, is_partial).write()
                    return
                if condition != FALSE:
                    with site.builder.if_(partial(site.condition, condition)) as branch:
                        _Version(self, site, width, is_partial).write()
                    others.enter_context(site.builder.inside(branch.otherwise))


class _Version:
    """In a partial tile, rows that do not exist repeat one that does, and only what exists is loaded or stored."""

    def __init__(self, kernel: Kernel, site: Site, width: int, is_partial: bool) -> None:
        self.kernel, self.site, self.builder, self.is_partial = kernel, site, site.builder, is_partial
        # gcc keeps a vector that is wider than a register in memory.
        is_split = not site.parameters.is_native and not is_partial and width % kernel.register(site) == 0
        self.width = kernel.register(site) if is_split else width
        self.columns = range(0, width, self.width)
        """The first lane of each vector in a row."""
        self.row_offsets = [constant(row) for row in range(kernel.height)]
        self.masks: list[SSAValue | None] = [None] * kernel.height
        self.mask: SSAValue | None = None

    def write(self) -> None:
        kernel, builder = self.kernel, self.builder
        if self.is_partial:
            self._find_edges()
        vectors = list(product(range(kernel.height), self.columns))
        sums = [
            builder.temporary("sum", partial(self._load, kernel.operands[0], self._along(self.site, column), row))
            for row, column in vectors
        ]
        if self.site.parameters.is_native and kernel.operands[0].buffer is None:
            self._prefetch_next_tile()
        with ExitStack() as loops:
            site = self.site
            for index, (counter, ends) in enumerate(zip(kernel.sums, kernel.steps, strict=True)):
                variable = builder.variable("step", i64)
                loop = loops.enter_context(builder.loop(variable, partial(_bounds, site, ends)))
                loop.set(width=1)
                site = site.counting(f"k{index}", variable).where({counter.text: symbol(f"k{index}")})
            with builder.statement():
                panels = [each for each in kernel.operands[1:] if not each.has_rows]
                shared = {
                    column: {each.value: self._load(each, self._along(site, column), 0) for each in panels}
                    for column in self.columns
                }
                for (row, column), total in zip(vectors, sums, strict=True):
                    self._step(self._along(site, column), row, total, dict(shared[column]))
        for (row, column), total in zip(vectors, sums, strict=True):
            with builder.statement():
                place = kernel.operands[0].place(self._at(self._along(self.site, column), row))
                builder.add(prog.StoreLanesOp(builder.load(total), place, self._held(self.masks[row])))

    def _prefetch_next_tile(self) -> None:
        """Its sums cannot start before its results have arrived, and there are more rows than the hardware follows."""
        kernel = self.kernel
        per_line = _CACHE_LINE // (prog.size_of(kernel.accumulation.value.type) or 1)
        with self.builder.statement():
            for row, lane in product(range(kernel.height), range(self.width, 2 * self.width, per_line)):
                site = self._along(self._at(self.site, row), lane)
                self.builder.add(prog.PrefetchOp(kernel.operands[0].place(site)))

    def _find_edges(self) -> None:
        kernel = self.kernel
        low, high = (self._named(end, f"e{index}") for index, end in enumerate(kernel.rows))
        self.mask = self._mask(kernel.lanes)
        for row in range(kernel.height):
            offset = extreme("max", [low, extreme("min", [high, constant(row)])])
            self.row_offsets[row] = offset = self._named(offset, f"r{row + 1}")
            ends = [each.substitute({"r0": offset}) for each in kernel.lanes_of_row]
            self.masks[row] = self._mask(
                Ends(ends[0], choice(between(low, constant(row), high), ends[1], constant(-1)))
            )

    def _named(self, value: Expr, name: str) -> Expr:
        if value.number is not None:
            return value
        self.site = self.site.counting(name, self.builder.temporary("row", lambda: self.site.integer(value, i64)))
        return symbol(name)

    def _mask(self, ends: Ends) -> SSAValue:
        builder = self.builder

        def compared(function: str, end: Expr) -> SSAValue:
            numbers = builder.value(prog.LanesOp("iota", [], VectorType(i32, [self.width])))
            return builder.apply(function, numbers, self._vector(self.site.integer(end, i32)))

        def lanes() -> SSAValue:
            below = compared("le", ends.high)
            return below if ends.low == ZERO else builder.apply("and", below, compared("ge", ends.low))

        return builder.temporary("lanes", lanes)

    def _held(self, variable: SSAValue | None) -> SSAValue | None:
        return None if variable is None else self.builder.load(variable)

    def _at(self, site: Site, row: int) -> Site:
        name = self.kernel.row.text
        return site.where({name: site.meanings[name] + self.row_offsets[row]})

    def _along(self, site: Site, lanes: int) -> Site:
        name = self.kernel.lane.text
        return site.where({name: site.meanings[name] + lanes})

    def _load(self, operand: Operand, site: Site, row: int) -> SSAValue:
        place = operand.place(self._at(site, row))
        if not operand.is_vector:
            return self.builder.load(place)
        mask = self._held(self.masks[row] if operand.has_rows else self.mask)
        return self.builder.value(prog.LoadLanesOp(place, self.width, mask))

    def _vector(self, value: SSAValue) -> SSAValue:
        if isinstance(value.type, VectorType):
            return value
        return self.builder.value(prog.LanesOp("broadcast", [value], VectorType(value.type, [self.width])))

    def _step(self, site: Site, row: int, total: SSAValue, known: dict[SSAValue, SSAValue]) -> None:
        accumulation, builder = self.kernel.accumulation, self.builder
        known |= {each.value: self._load(each, site, row) for each in self.kernel.operands[1:] if each.has_rows}
        known |= dict.fromkeys((each.access.op.results[0] for each in accumulation.own_reads), builder.load(total))
        builder.store(self._vector(self._computed(accumulation.value, known)), total)

    def _computed(self, value: SSAValue, known: dict[SSAValue, SSAValue]) -> SSAValue:
        op, builder = value.owner, self.builder
        if value not in known and is_steady(
            self.site.parameters.nest, self.kernel.accumulation.target.statement, value
        ):
            known[value] = builder.copy(value)
        if value not in known:
            assert isinstance(op, prog.ApplyOp)
            operands = [self._computed(each, known) for each in op.operands]
            # Negating a whole vector is part of the multiply-add, where negating a scalar first is not.
            is_vector = op.function.data == "neg" or any(isinstance(each.type, VectorType) for each in operands)
            kind = VectorType(value.type, [self.width]) if is_vector else value.type
            new = builder.add(
                prog.ApplyOp(op.function.data, list(map(self._vector, operands)) if is_vector else operands, kind)
            )
            new.set(flags=op.flags)
            known[value] = new.result
        return known[value]


def _bounds(site: Site, ends: Ends) -> list[SSAValue | int]:
    return [site.integer(ends.low, i64), site.integer(ends.high, i64), 1]
