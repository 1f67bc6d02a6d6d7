"""Whether a loop's iterations can be lanes, and how many at once are worth a try."""

from __future__ import annotations

from itertools import dropwhile
from math import inf

from xdsl.dialects.builtin import AnyFloat, ComplexType, IntegerType

from loopwright.analysis.cost import SHORT_LOOP, calls_the_maths_library
from loopwright.analysis.effects import effects_of
from loopwright.analysis.extents import constant_trips
from loopwright.analysis.linear import difference, linear_form
from loopwright.analysis.places import root_of, storage_of
from loopwright.analysis.polyhedral.model import Statement
from loopwright.analysis.polyhedral.schedule import Band, Schedule
from loopwright.analysis.speed.estimate import lanes_for
from loopwright.analysis.speed.movement import Movement, changes_of, direction_of, movements
from loopwright.analysis.speed.trips import is_short, trips_of
from loopwright.dialects import prog
from loopwright.lowering.schedule.trials import bands_in

_WIDEST = 64


_LANE_OPS = (
    *(prog.ConstantOp, prog.ApplyOp, prog.LoadOp, prog.StoreOp, prog.ElementOp, prog.ComponentOp, prog.DerefOp),
    *(prog.InquireOp, prog.ViewOp, prog.ConditionalOp, prog.YieldOp, prog.StatementOp, prog.IfOp, prog.BlockOp),
    *(prog.LoopOp, prog.WhileOp, prog.JumpOp, prog.VariableOp, prog.TextOp, prog.NameOp),
)


def _fits_lanes(statement: Statement) -> bool:
    for op in (inner for top in statement.core for inner in (top, *prog.walk(top))):
        if not isinstance(op, _LANE_OPS) or op.has("opaque") or any(map(prog.is_wide, op.result_types)):
            return False
        if isinstance(op, prog.StoreOp) and not isinstance(op.value.type, (IntegerType, AnyFloat, prog.LogicalType)):
            if not isinstance(op.value.type, ComplexType) or prog.settings_of(op).output != "native":
                return False
    return True


def has_branches(statement: Statement) -> bool:
    return any(
        isinstance(op, prog.IfOp | prog.WhileOp) for top in statement.core for op in (top, *prog.statements_in(top))
    )


def _parts_ways(band: Band) -> bool:
    """Whether its iterations may take different branches, by their data or by their counter."""
    tests = (
        each.op
        for statement in band.statements
        for each in dropwhile(lambda each: each is not band.origin, statement.ancestors)
    )
    return any(map(has_branches, band.statements)) or any(isinstance(op, prog.IfOp) for op in tests)


def _has_ranges_apart(band: Band) -> bool:
    """Whether an inner loop may start far apart in neighbouring iterations, whose lanes would then take turns."""
    for inner in bands_in(band)[1:]:
        if inner.origin and band.origin and starts_at(inner, band):
            if inner.origin.first.coefficient(f"c{band.origin.depth}").number not in (-1, 0, 1):
                return True
    ops = (op for statement in band.statements for top in statement.core for op in (top, *prog.statements_in(top)))
    return any(isinstance(op, prog.LoopOp) and not _starts_near(op) for op in ops)


def _crosses_pointers(schedule: Schedule, band: Band) -> bool:
    """Whether each lane would follow a pointer of its own, as to the rows of a `double **`."""
    depth = schedule.depth(band)
    return any(
        change != 0
        for leaf in band.leaves
        for reference in leaf.statement.references
        if reference.array.rows
        for change in changes_of(reference, direction_of(leaf, depth, band.step))[: reference.array.rows]
    )


def _hides_better_lanes(band: Band) -> bool:
    """Whether a loop inside a statement, which is scheduled later, updates whole rows that this one would cross."""
    ops = (op for statement in band.statements for top in statement.core for op in (top, *prog.statements_in(top)))
    hidden = [op for op in ops if isinstance(op, prog.LoopOp) and (constant_trips(op)[1] or inf) > SHORT_LOOP]
    return any(map(_fills_a_row, hidden))


def _fills_a_row(loop: prog.LoopOp) -> bool:
    """It stores along a row, and is no recurrence on it. A work array of a lane's own would not be crossed."""
    effects = effects_of(loop)
    for write in effects.writes:
        element = write.place.owner
        if not isinstance(element, prog.ElementOp) or not linear_form(element.subscripts[0]).coefficient(loop.counter):
            continue
        if len(element.subscripts) > 1 or storage_of(root_of(write.place)) != prog.Storage.LOCAL:
            rows = (each.place.owner for each in effects.reads if root_of(each.place) is root_of(write.place))
            gaps = (difference(op.operands[1], element.operands[1]) for op in rows if isinstance(op, prog.ElementOp))
            return not any(gaps)
    return False


def _starts_near(loop: prog.LoopOp) -> bool:
    return all(
        term.variable is not None and abs(factor) == 1 for term, factor in linear_form(loop.range[0]).terms.items()
    )


def overwrites_itself(schedule: Schedule, band: Band) -> bool:
    """Whether all iterations write the same elements of some array, as the steps of a time loop do."""
    return any(each.writes and each.scope is None and way is Movement.STILL for each, way in movements(schedule, band))


def _would_round_apart(schedule: Schedule, band: Band) -> bool:
    """Under `omp simd` another compiler takes its vector maths routines, which the strict model forbids."""
    settings = schedule.nest.settings
    ops = (inner for statement in band.statements for op in statement.core for inner in prog.walk(op))
    return (settings.output, settings.fp_model) == ("source", "strict") and any(map(calls_the_maths_library, ops))


def _most_trips(band: Band) -> float:
    """As of the end of a row, which a minimum bounds."""
    loop = band.origin
    is_whole = loop is not None and all(loop in each.loops for each in band.statements)
    return (constant_trips(loop.op)[1] if loop and is_whole else None) or inf


def widths_for(schedule: Schedule, band: Band) -> list[int]:
    lanes, trips = lanes_for(schedule, band), trips_of(schedule, band)
    is_outer = any(not is_short(schedule, each) for each in bands_in(band)[1:])
    # A lone vector that is never full is all masks, and what it stores is slow to load again.
    fewest = lanes // 2 if is_outer or schedule.nest.settings.has_cheap_masks else lanes
    # In source, the other compiler vectorises; it does not do well on outer loops.
    if (is_outer and schedule.nest.settings.output == "source") or lanes < 2 or (trips is not None and trips < fewest):
        return []
    if trips is None and _most_trips(band) < lanes:
        return []
    if (
        not all(map(_fits_lanes, band.statements))
        or _has_ranges_apart(band)
        or _crosses_pointers(schedule, band)
        or _hides_better_lanes(band)
        or any(each.width for each in schedule.paths[band])
    ):
        return []
    if overwrites_itself(schedule, band) or _would_round_apart(schedule, band):
        return []
    # Without mask registers, LLVM packs and unpacks a mask that spans two or four registers, but splits one of three.
    has_dear_masks = not schedule.nest.settings.has_cheap_masks and _parts_ways(band)
    return [
        lanes * count
        for count in ((1, 3) if has_dear_masks else (1, 2, 4))
        if lanes * count <= _WIDEST
        if count == 1 or trips is None or lanes * count // 2 < trips
    ]


def starts_at(inner: Band, outer: Band) -> bool:
    return bool(inner.origin and outer.origin and outer.origin.depth in inner.origin.first.counters)
