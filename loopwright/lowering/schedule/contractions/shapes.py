"""Recognises a contraction by its accesses, and chooses the sizes of its tiles."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from math import prod

from loopwright.analysis.cost import SHORT_LOOP
from loopwright.analysis.polyhedral.elementwise import Accumulation, accumulation_of, counters_of, largest_expression
from loopwright.analysis.polyhedral.expressions import ONE, Expr, counter
from loopwright.analysis.polyhedral.model import Nest, Reference, Statement
from loopwright.analysis.polyhedral.sets import image, range_of
from loopwright.analysis.speed.trips import trips_of_loop
from loopwright.dialects import prog

_FEWEST_ROWS = 4
_FEWEST_STEPS = 8
_MOST_ROWS = 8
_FEWEST_RUNS = 4096


@dataclass(frozen=True, eq=False)
class Contraction:
    """An accumulation with an operand that is the same for all rows, and one that is the same for all lanes.

    Loops are given by their depth in the source.
    """

    nest: Nest
    accumulation: Accumulation
    lane: int
    row: int
    sums: tuple[int, ...]
    """The loops that run inside a register tile, in order."""

    @property
    def statement(self) -> Statement:
        return self.accumulation.target.statement

    @property
    def loops(self) -> tuple[int, ...]:
        return (self.lane, self.sums[0], self.row, *self.sums[1:])

    @property
    def panels(self) -> list[Reference]:
        """The operands that are loaded as vectors, once for all rows."""
        return [
            each
            for each in self.accumulation.operands
            if self.lane in counters_of(each) and self.row not in counters_of(each)
        ]

    @property
    def slivers(self) -> list[Reference]:
        """The operands that are broadcast."""
        return [
            each
            for each in self.accumulation.operands
            if self.lane not in counters_of(each) and self.row in counters_of(each)
        ]

    @property
    def element_size(self) -> int:
        return prog.size_of(self.accumulation.value.type) or prog.WORD

    @cached_property
    def registers(self) -> tuple[int, int]:
        """The rows of a register tile, and the vectors in each."""
        settings, panels = self.nest.settings, len(self.panels)
        vectors = 2 if settings.vector_registers < 32 else 4 if panels == 1 else 3
        lanes, trips = settings.vector_bytes // self.element_size, trips_of_loop(self.statement.loops[self.lane])
        vectors = vectors if trips is None else min(vectors, -(-trips // lanes))
        spare = 2 if self.accumulation.operations <= 2 else 3
        return max(2, min(_MOST_ROWS, (settings.vector_registers - vectors * panels - spare) // vectors)), vectors

    @property
    def height(self) -> int:
        return self.registers[0]

    @property
    def width(self) -> int:
        return self.registers[1] * self.nest.settings.vector_bytes // self.element_size

    @property
    def depth(self) -> int:
        """The steps of the first sum in a cache tile: the slivers take a quarter of the first cache."""
        steps = self.nest.settings.l1_bytes // (4 * self.height * self.element_size * len(self.slivers))
        return max(32, min(384, steps // 32 * 32)) if len(self.sums) == 1 else 64

    @property
    def breadth(self) -> int:
        """The lanes of a cache tile: the panels take half of the second cache."""
        steps = self.depth * (1 if len(self.sums) == 1 else 4)
        fitting = self.nest.settings.l2_bytes // (2 * steps * self.element_size * len(self.panels))
        return self.width * max(1, min(16, fitting // self.width))

    @property
    def work(self) -> Expr | None:
        """About how often the statement runs in these loops, if that is not a constant."""
        statement = self.statement
        ends = [range_of(image(statement.depth, statement.domain, [counter(each)]), 0) for each in self.loops]
        total = prod((high - low + 1 for low, high in filter(None, ends)), start=ONE)
        return total if total.number is None else None

    def is_computed(self, reference: Reference) -> bool:
        """Whether something is done to the element that could be done once, as it is packed."""
        return largest_expression(self.nest, reference) is not reference.access.op.results[0]


def is_along(reference: Reference, depth: int) -> bool:
    """Whether a loop walks through neighbouring elements; of a private scalar, its copies can be laid out so."""
    subscripts, rows = [each for each in reference.subscripts if each is not None], reference.array.rows
    if len(subscripts) == rows:
        return reference.scope is not None and reference.scope.depth >= depth
    subscripts[rows] -= counter(depth)
    return not any(depth in each.counters for each in subscripts)


def contraction_of(nest: Nest, statement: Statement) -> Contraction | None:
    if statement.depth < 3 or (accumulation := accumulation_of(nest, statement)) is None:
        return None
    trips = [trips_of_loop(loop) or _FEWEST_RUNS for loop in statement.loops]
    outputs = counters_of(accumulation.target)
    operands = [counters_of(each) for each in accumulation.operands]
    sums = _inner_sums(accumulation, [depth for depth in range(statement.depth) if depth not in outputs], trips)
    lanes = nest.settings.vector_bytes // (prog.size_of(accumulation.value.type) or prog.WORD)
    if not sums or prod(trips[each] for each in sums) < _FEWEST_STEPS or prod(trips) < _FEWEST_RUNS:
        return None
    found = []
    for lane in (each for each in outputs if is_along(accumulation.target, each) and trips[each] >= lanes):
        for row in (each for each in outputs - {lane} if trips[each] >= _FEWEST_ROWS):
            candidate = Contraction(nest, accumulation, lane, row, sums)
            is_summed = all(
                any(sums[-1] in counters_of(each) for each in side) for side in (candidate.panels, candidate.slivers)
            )
            is_steady = all(statement.loops[each].step == 1 for each in candidate.loops)
            is_large = max(prod(trips[each] for each in sums), min(trips[lane], trips[row])) > SHORT_LOOP
            if is_summed and is_steady and is_large and not any({lane, row} <= each for each in operands):
                found.append(candidate)
    return max(
        found,
        key=lambda each: (
            all(is_along(panel, each.lane) for panel in each.panels),
            _neighbours_along(statement, each.lane),
            each.lane,
            each.row,
        ),
        default=None,
    )


def _neighbours_along(statement: Statement, depth: int) -> int:
    """How many stores in the same loop walk through neighbouring elements of an array."""
    inside = statement.loops[depth].statements
    return sum(
        each.writes and bool(each.subscripts) and is_along(each, depth) for other in inside for each in other.references
    )


def _inner_sums(accumulation: Accumulation, sums: list[int], trips: list[int]) -> tuple[int, ...]:
    """The last of the sums; and before a window or a short loop, the one around it too."""
    subscripts = [each.counters for operand in accumulation.operands for each in operand.subscripts if each]
    start = len(sums) - 1
    while start > 0 and (
        trips[sums[start]] < 4 * _FEWEST_STEPS or any(sums[start] in each and len(each) > 1 for each in subscripts)
    ):
        if not any(sums[start - 1] in each for each in subscripts):
            break
        start -= 1
    return tuple(sums[start:]) if sums else ()
