"""Estimates the cycles that a part of a schedule takes on one core. Only ratios between schedules mean anything."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property, lru_cache
from itertools import dropwhile, takewhile
from math import ceil, prod

from xdsl.dialects.builtin import ComplexType, IntegerType

from loopwright.analysis.cost import cycles_of, cycles_of_op
from loopwright.analysis.linear import linear_form
from loopwright.analysis.polyhedral.model import Loop, Nest, Reference, Statement
from loopwright.analysis.polyhedral.relays import relayed_by
from loopwright.analysis.polyhedral.schedule import Band, Leaf, Node, Schedule, leaves_of
from loopwright.analysis.speed.following import mostly_follows
from loopwright.analysis.speed.movement import Direction, Movement, direction_of, movement_of
from loopwright.analysis.speed.recurrences import carried_reads, recurrence_cycles
from loopwright.analysis.speed.trips import USUAL_TRIPS, is_short, is_sliver, likely_trips, runs_of, trips_of
from loopwright.dialects import prog

_SCALAR = {False: 0.5, True: 1.0}
"""Cycles for a load, and for a store."""
_WHOLE_VECTOR = {False: 1.0, True: 1.5}
_EACH_LANE = {False: 1.5, True: 2.5}
_TRANSPOSED_LANE = 0.2
_LANE_BY_LANE = 7.0
"""For an operation that no processor has for vectors, with the moves to and from its lane."""
_EACH_TRIP = 0.7
_STREAMED_BYTES_A_CYCLE = 40
_STALL = 30.0
"""For a load that meets a masked store on its way to the cache."""
_SCALAR_SHARE = 0.65
"""Scalar code has more ports to run on, and LLVM keeps much of it in registers."""
_EACH_REGISTER = 0.015
"""A wider vector is more code."""
_NEW_ROW = 5.0
"""For starting on a row that the hardware has not prefetched."""
_SPARE_REGISTERS = 6
_WAITS_IN_A_HIDDEN_LOOP = 3.0
_EACH_MOVED_CARRY, _EACH_GUESSED_CARRY = 1.0, 4.0


@lru_cache(maxsize=256)
def lanes_for(schedule: Schedule, band: Band) -> int:
    """How many of the widest elements that the loop works on fill a register."""
    references = [each for statement in band.statements for each in statement.references]
    kinds = [prog.content_of(each.access.place) for each in references]
    # LLVM narrows integer scalars to the width that their use needs.
    sizes = [
        prog.size_of(kind.element_type if isinstance(kind, ComplexType) else kind) or prog.WORD
        for each, kind in zip(references, kinds, strict=True)
        if not (each.array.is_scalar and isinstance(kind, IntegerType)) and kind != prog.ADDRESS
    ]
    return max(1, schedule.nest.settings.vector_bytes // min(max([*(sizes or [prog.WORD]), 2]), prog.WORD))


@lru_cache(maxsize=256)
def is_straight(statement: Statement) -> bool:
    """Only the rows of such a statement can be transposed."""
    ops = [inner for op in statement.core for inner in prog.walk(op)]
    around = takewhile(lambda each: not isinstance(each, Loop), reversed(statement.ancestors))
    is_simple = all(isinstance(op, prog.StatementOp) for op in statement.core) and not any(
        isinstance(each.op, prog.IfOp) for each in around
    )
    return is_simple and not any(
        isinstance(op, prog.ElementOp) and isinstance(op.parent_op(), prog.ConditionalOp) for op in ops
    )


@lru_cache(maxsize=256)
def arithmetic_of(statement: Statement) -> float:
    """The cycles of all but the accesses to arrays that the model knows."""
    total = sum(cycles_of(region) for op in statement.core for region in op.regions)
    return max(0.1, total - sum(cycles_of_op(each.access.op) for each in statement.references))


def _long_divisions_in(statement: Statement, nest: Nest) -> int:
    ops = (op for top in statement.core for op in prog.walk(top) if isinstance(op, prog.ApplyOp))
    divisors = (
        op.operands[1]
        for op in ops
        if op.function.data in prog.DIVISIONS and not nest.invariants.is_invariant(op.result)
        # A subscript that wraps round needs none, once the ends are taken off its row.
        if not any(mostly_follows(op.result, loop.op) for loop in statement.loops[-1:])
    )
    return sum(
        isinstance(each.type, IntegerType)
        and each.type.bitwidth > 32
        and (prog.integer_value(each) or 3).bit_count() > 1
        for each in divisors
    )


@lru_cache(maxsize=256)
def has_hidden_loop(statement: Statement) -> bool:
    ops = (inner for op in statement.core for inner in (op, *prog.statements_in(op)))
    return any(isinstance(op, prog.LoopOp | prog.WhileOp) for op in ops)


def _is_field(reference: Reference) -> bool:
    """Whether it takes a field from an array of records."""
    steps = dropwhile(lambda step: not isinstance(step, int), reference.array.steps)
    return not reference.array.rows and any(isinstance(step, prog.ComponentOp) for step in steps)


def _is_in_records(reference: Reference) -> bool:
    """The same, or a fixed element from short rows, as `x(2, i)` does."""
    first, *others = reference.subscripts or [None]
    is_in_short_rows = bool(others) and first is not None and not first.counters and _has_siblings(reference)
    return _is_field(reference) or (is_in_short_rows and not reference.array.rows)


def _has_siblings(reference: Reference) -> bool:
    """Whether other elements are taken from the same row or plane."""
    last, own = reference.subscripts[-1], reference.subscripts
    return any(each.subscripts[-1:] == (last,) and each.subscripts != own for each in reference.array.references)


def _is_chosen_by_bytes(reference: Reference) -> bool:
    element = reference.access.place.owner
    terms = (
        [term for each in element.subscripts for term in linear_form(each).terms]
        if isinstance(element, prog.ElementOp)
        else []
    )
    return bool(terms) and all(prog.size_of(term.value.type) == 1 for term in terms)


def estimate(schedule: Schedule, nodes: Iterable[Node]) -> float:
    groups: dict[Band | None, list[_Placed]] = defaultdict(list)
    for leaf in leaves_of(nodes):
        placed = _Placed(schedule, leaf)
        groups[placed.innermost].append(placed)
    return sum(_of_loop(group) for group in groups.values())


def _of_loop(group: list[_Placed]) -> float:
    """The leaves of one innermost loop are as slow as the greater of their work and their waiting."""
    model = group[0]
    work = sum(each.runs * each.cycles for each in group) + _EACH_TRIP * model.runs / model.vectors / model.unrolled
    work *= _SCALAR_SHARE if model.vector is None else 1
    if model.innermost is None:
        return work
    if model.vector is not None and model.vector.links is not None:
        return _relayed(model.schedule.nest, model.vector, work, model.runs)
    carried = carried_reads([(each.leaf, each.direction(each.innermost)) for each in group])
    at_once = max(each.copies // each.unrolled for each in group) * model.vectors
    waiting = recurrence_cycles([each.leaf for each in group], carried) / at_once * min(each.runs for each in group)
    held = len({each.array for each in carried}) * at_once
    room = model.schedule.nest.settings.vector_registers - _SPARE_REGISTERS
    return max(work, waiting) * (1 + max(0, held - room) / room)


def _relayed(nest: Nest, band: Band, work: float, registers: float) -> float:
    """A rehearsal repeats only what follows a guess."""
    carries = relayed_by(nest, band.origin) if band.origin else None
    assert carries is not None
    moved = sum(map(len, carries.rounds))
    # Before AVX-512, the minimum of two 64-bit integers takes several instructions.
    is_dear = [prog.size_of(prog.content_of(each.place)) == prog.WORD for each in carries.guessed]
    guessed = len(is_dear) + (0 if nest.settings.has_cheap_masks else 2 * sum(is_dear))
    return work + registers * (_EACH_MOVED_CARRY * moved + _EACH_GUESSED_CARRY * guessed)


class _Placed:
    """A leaf, and what the loops around it do to it."""

    def __init__(self, schedule: Schedule, leaf: Leaf) -> None:
        self.schedule, self.leaf, self.statement = schedule, leaf, leaf.statement
        self.path = path = schedule.paths[leaf]
        self.vector = next((band for band in path if band.width), None)
        repeated = [
            band for band in path if not is_short(schedule, band) and not (band.size and band.size == band.width)
        ]
        self.innermost = repeated[-1] if repeated else None
        self.jammed = [band for band in path if band.unrolled and band.size]
        self.copies = prod(band.size or 1 for band in self.jammed)
        self.width = self.vector.width or 1 if self.vector else 1
        self.lanes = min(self.width, lanes_for(schedule, self.vector)) if self.vector else 1
        self.vectors = ceil(self.width / self.lanes)
        self._directions: dict[Band, Direction] = {}

    @property
    def unrolled(self) -> int:
        """Of the copies, those that are iterations of the innermost loop."""
        along = self.innermost and self.direction(self.innermost)
        return prod(band.size or 1 for band in self.jammed if self.direction(band) == along)

    def direction(self, band: Band | None) -> Direction:
        """A loop over tiles goes the way of the loop within them."""
        assert band is not None
        if band not in self._directions:
            self._directions[band] = self._direction_of(band)
        return self._directions[band]

    def _direction_of(self, band: Band) -> Direction:
        depth, values = self.path.index(band), self.leaf.values
        for inner in range(depth, len(values)):
            # A tile's number may also count from an outer loop.
            counters = values[depth].counters
            if values[inner].counters <= counters and max(counters, default=0) in (values[inner].counters or {0}):
                if any(direction := direction_of(self.leaf, inner, self.path[inner].step)):
                    break
        return direction

    def movement(self, reference: Reference, band: Band | None) -> Movement:
        return Movement.STILL if band is None else movement_of(reference, self.direction(band))

    @cached_property
    def runs(self) -> float:
        """In scalars, or in registers full."""
        pieces = [leaf for leaf in self.schedule.leaves if leaf.statement is self.statement and not is_sliver(leaf)]
        runs = runs_of(self.statement) / (USUAL_TRIPS if is_sliver(self.leaf) else len(pieces))
        if self.vector is None:
            return runs
        trips = likely_trips(self.schedule, self.vector)
        # An innermost loop ends a register at a time; an outer one pays for all of its last vector.
        unit = self.lanes if self.vector is self.innermost else self.width
        return runs * ceil(trips / unit) * unit / self.lanes / trips * (1 + _EACH_REGISTER * self.vectors)

    @cached_property
    def cycles(self) -> float:
        accesses = {(each.array, each.subscripts, each.writes): each for each in self.statement.references}
        arithmetic = arithmetic_of(self.statement)
        if self.vector is not None:
            arithmetic += _LANE_BY_LANE * self.lanes * _long_divisions_in(self.statement, self.schedule.nest)
        memory = sum(self._of_access(each) for each in accesses.values() if not each.array.is_scalar)
        memory += self._streaming()
        if not has_hidden_loop(self.statement):
            return arithmetic + memory
        # Such a loop is taken to wait on itself, and its lanes to finish unevenly.
        waiting = max(1.0, _WAITS_IN_A_HIDDEN_LOOP / self.vectors) * (1 + self.width / 32)
        return (arithmetic + memory * USUAL_TRIPS / 4) * waiting

    def _streaming(self) -> float:
        """For the arrays that none of the two innermost loops comes back to, whichever way they are walked."""
        depth = self.statement.depth
        directions = [tuple(int(index == moving) for index in range(depth)) for moving in range(depth)][-2:]
        streams = {
            (each.array, each.writes): prog.size_of(prog.content_of(each.access.place)) or prog.WORD
            for each in self.statement.references
            if depth > 1 and not self._is_small(each)
            if all(movement_of(each, direction) is not Movement.STILL for direction in directions)
        }
        return sum(streams.values()) * self.lanes / _STREAMED_BYTES_A_CYCLE

    def _of_access(self, reference: Reference) -> float:
        across, along = self.movement(reference, self.vector), self.movement(reference, self.innermost)
        is_hidden = reference.depth > self.statement.depth
        if (
            along is Movement.STILL
            and self.innermost is not None
            and not is_hidden
            and not self._moves_in_short_loops(reference)
        ):
            return 0.0
        jams = [(band.size or 1, self._between_copies(reference, band)) for band in self.jammed]
        sharers = prod(size for size, movement in jams if movement is Movement.STILL)
        if across is Movement.STILL:
            cycles, row_users = _SCALAR[reference.writes] / self.vectors, self.vectors
        elif across is Movement.UNIT or self._is_gathered_once(reference):
            is_stalled = reference.writes and self._is_read_just_behind(reference)
            cycles, row_users = _STALL * self.lanes if is_stalled else _WHOLE_VECTOR[reference.writes], self.vectors
        elif across is Movement.NEAR:
            is_read_back = reference.writes and not all(each.writes for each in reference.array.references)
            # Accesses that fill each other's gaps share their vectors.
            pieces = 1.5 if self._neighbours(reference) > 1 and is_straight(self.statement) else 3
            cycles, row_users = _STALL if is_read_back else pieces * _WHOLE_VECTOR[reference.writes], self.vectors
        else:
            window = max([self._neighbours(reference), *(size for size, way in jams if way is Movement.UNIT)])
            if reference.writes and not self.schedule.nest.settings.has_cheap_masks:
                # Narrow shuffles store a row in small pieces.
                window = min(window, self.lanes)
            each_lane = _TRANSPOSED_LANE + _EACH_LANE[reference.writes] / (window if is_straight(self.statement) else 1)
            # LLVM gathers only once what nothing changes.
            is_held = (window > 1 and is_straight(self.statement)) or (
                reference.is_certain and not reference.array.is_written
            )
            cycles, row_users = each_lane * self.lanes / (self._repeats(reference) if is_held else 1), 1
        if along is Movement.FAR and not self._is_cached(reference) and not _is_in_records(reference):
            rows = self.lanes if across is Movement.FAR else 1
            cycles += _NEW_ROW * rows / row_users / prod(size for size, movement in jams if movement is Movement.UNIT)
        return cycles / sharers

    def _between_copies(self, reference: Reference, jammed: Band) -> Movement:
        """Each copy has work arrays of its own."""
        is_own = reference.scope is not None and any(self.direction(jammed)[: reference.scope.depth + 1])
        return Movement.FAR if is_own else self.movement(reference, jammed)

    def _is_read_just_behind(self, write: Reference) -> bool:
        """Whether the next vector loads a part of what this one stores, as where only every other lane is on."""
        if self.vector is None or self.vector is not self.innermost or self.vector.links is not None:
            return False
        reads = carried_reads([(self.leaf, self.direction(self.vector))])
        return any(each.array is write.array for each in reads)

    def _is_gathered_once(self, reference: Reference) -> bool:
        """Whether it is a table whose few vectors are the same for each turn of the loop around the lanes."""
        assert self.vector is not None
        depth = self.path.index(self.vector)
        is_one_vector = (trips_of(self.schedule, self.vector) or USUAL_TRIPS) <= self.width
        if not depth or not is_one_vector or reference.array.is_written:
            return False
        is_few = all(is_short(self.schedule, band) for band in self.path[depth + 1 :])
        return is_few and self.movement(reference, self.path[depth - 1]) is Movement.STILL

    def _neighbours(self, reference: Reference) -> int:
        """How many nearby elements of the same row the loop's body takes."""
        if _is_field(reference):
            return self._fields_taken(reference)
        along, *across = reference.subscripts or [None]
        gaps = {
            (other.subscripts[0] - along).number
            for other in reference.array.references
            if along and other.subscripts and other.subscripts[0] and other.writes == reference.writes
            if list(other.subscripts[1:]) == across and other.statement.loops == self.statement.loops
        }
        return max(1, len(gaps - {None}))

    def _repeats(self, reference: Reference) -> int:
        """How many statements of the loop's body share the element, once it has been transposed."""
        alike = (reference.subscripts, reference.writes, self.statement.loops)
        references = reference.array.references
        return len(
            {each.statement for each in references if (each.subscripts, each.writes, each.statement.loops) == alike}
        )

    def _fields_taken(self, reference: Reference) -> int:
        """The same for an array of records."""
        fields = {
            (array, other.subscripts)
            for array in self.schedule.nest.arrays
            for other in array.references
            if array.root is reference.array.root and other.writes == reference.writes
            if other.subscripts[:1] == reference.subscripts[:1] and other.statement.loops == self.statement.loops
        }
        return min(len(fields), self.lanes)

    def _moves_in_short_loops(self, reference: Reference) -> bool:
        inner = self.path[self.path.index(self.innermost) + 1 :] if self.innermost else self.path
        is_in_memory = reference.scope is None
        return is_in_memory and any(
            self.movement(reference, band) is not Movement.STILL for band in inner if not band.unrolled
        )

    def _is_small(self, reference: Reference) -> bool:
        content = prog.content_of(reference.array.root)
        size = prog.size_of(content) if isinstance(content, prog.ArrayType) else None
        return size is not None and size <= self.schedule.nest.settings.l1_bytes

    def _is_cached(self, reference: Reference) -> bool:
        """Whether the array is small, or the loop walks a tile of it."""
        is_tile = self.innermost is not None and (self.innermost.size or USUAL_TRIPS) <= 64
        return (
            self._is_small(reference)
            or _is_chosen_by_bytes(reference)
            or (is_tile and None not in reference.subscripts)
        )
