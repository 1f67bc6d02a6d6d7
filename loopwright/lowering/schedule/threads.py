"""Puts the outermost loop that allows it on threads. How many it is worth is decided when the program runs."""

from __future__ import annotations

from bisect import bisect_left
from dataclasses import replace
from math import prod

from loopwright.analysis.cost import CYCLES_FOR_A_THREAD, SHORT_LOOP
from loopwright.analysis.polyhedral.expressions import TRUE, Condition, any_of, at_least
from loopwright.analysis.polyhedral.model import Statement
from loopwright.analysis.polyhedral.schedule import Band, Schedule
from loopwright.analysis.speed.estimate import arithmetic_of, has_hidden_loop
from loopwright.analysis.speed.movement import Movement, movements
from loopwright.analysis.speed.trips import USUAL_TRIPS, is_sliver, trips_of, trips_of_loop
from loopwright.dialects import prog
from loopwright.dialects.looptransform import ParallelizeOp
from loopwright.lowering.schedule.innermost import split_around_a_pivot
from loopwright.lowering.schedule.trials import bands_in, inner_bands, legal

_FEWEST_TRIPS = 4
_LONGEST_ROW_OF_A_VOLUME = 1000
_LONG_ENOUGH_FOR_ANYTHING = 1 << 20


def add_threads(schedule: Schedule) -> Schedule:
    pending = [node.key for node in schedule.body if isinstance(node, Band)]
    while pending:
        band = schedule.band(pending.pop())
        if band.parallel or band.unrolled:
            continue
        is_open = not any(each.parallel for each in bands_in(band))
        threaded = _threaded(schedule, band) if is_open and _may_pay(schedule, band) else None
        schedule = threaded or schedule
        if threaded is None and not band.width:
            pending += [each.key for each in inner_bands(band)]
    return schedule


def only_if_long(schedule: Schedule) -> Schedule:
    """Leaves to the original loops the sizes for which a call to the threads would cost more than the work."""
    settings, threaded = schedule.nest.settings, [band for band in schedule.bands if band.parallel]
    if settings.target != "cpu" or not threaded:
        return schedule
    if settings.output == "source":
        pays = any_of(map(_is_worth_a_team, threaded))
    else:
        pays = _is_worth_a_call(schedule, threaded[0]) if len(schedule.bands) == 1 else TRUE
    return schedule if pays == TRUE else replace(schedule, pays_if=schedule.pays_if & pays)


def _is_worth_a_team(band: Band) -> Condition:
    """OpenMP wakes all threads, whatever the work. There is too little unless some loop is long enough."""
    loops = dict.fromkeys(each.origin for each in bands_in(band) if each.origin)
    lengths = [(loop.last - loop.first) * (1 if loop.step > 0 else -1) for loop in loops if trips_of_loop(loop) is None]
    lengths = [each for each in lengths if not each.counters]
    if not lengths or any(map(has_hidden_loop, band.statements)):
        return TRUE

    def cycles(usual: int) -> float:
        runs = (prod(trips_of_loop(each) or usual for each in one.loops if each in loops) for one in band.statements)
        return sum(count * _cycles_of(one) for count, one in zip(runs, band.statements, strict=True))

    trips = bisect_left(range(_LONG_ENOUGH_FOR_ANYTHING), 4 * CYCLES_FOR_A_THREAD, key=cycles)
    return any_of(at_least(each, trips - 1) for each in lengths) if trips > SHORT_LOOP else TRUE


def _is_worth_a_call(schedule: Schedule, band: Band) -> Condition:
    """A lone loop that gains nothing but threads may well run a few iterations each time."""
    around = schedule.nest.ops[0].parent_op()
    while isinstance(around, prog.IfOp | prog.BlockOp):
        around = around.parent_op()
    if band.width or band.origin is None or not isinstance(around, prog.LoopOp | prog.WhileOp):
        return TRUE
    fewest = int(CYCLES_FOR_A_THREAD / _cycles(schedule, band, usual=1))
    is_worth_a_test = fewest > SHORT_LOOP and trips_of(schedule, band) is None
    return at_least((band.origin.last - band.origin.first) * band.step, fewest) if is_worth_a_test else TRUE


def _threaded(schedule: Schedule, band: Band) -> Schedule | None:
    if whole := legal(schedule, ParallelizeOp([band.key])):
        return whole
    pieces = split_around_a_pivot(schedule, band.key) if inner_bands(band) else None
    return legal(pieces[0], *(ParallelizeOp([key]) for key in pieces[1])) if pieces else None


def _may_pay(schedule: Schedule, band: Band) -> bool:
    if all(map(is_sliver, band.leaves)) and not inner_bands(band):
        return False
    if band.origin is not None and band.origin.op.has("sequential"):
        return False
    trips = trips_of(schedule, band)
    if trips is not None and trips < _FEWEST_TRIPS * (1 if inner_bands(band) else band.width or 1):
        return False
    if trips is None and not inner_bands(band) and _is_row_of_a_volume(schedule, band):
        return False
    # Inside other loops, a loop must be likely to pay; if it sweeps whole arrays, it is enough that it can.
    is_repeated = not _sweeps_whole_arrays(schedule, band)
    usual = 10 * USUAL_TRIPS if is_repeated or schedule.nest.settings.output == "source" else _LONG_ENOUGH_FOR_ANYTHING
    return _cycles(schedule, band, usual) >= 4 * CYCLES_FOR_A_THREAD


def _is_row_of_a_volume(schedule: Schedule, band: Band) -> bool:
    """Such a row never has the thousands of elements that threads need, and short loops feel the cost of a call."""
    if band.origin is None or any(each.effects.others or has_hidden_loop(each) for each in band.statements):
        return False
    if _cycles(schedule, band, usual=_LONGEST_ROW_OF_A_VOLUME) >= 4 * CYCLES_FOR_A_THREAD:
        return False
    if any(len(each.subscripts) >= 3 and way is Movement.UNIT for each, way in movements(schedule, band)):
        return True
    around = prog.loops_around(band.origin.op)
    elements = (op for loop in around[-2:-1] for op in prog.walk(loop) if isinstance(op, prog.ElementOp))
    return any(len(op.subscripts) >= 3 for op in elements)


def _sweeps_whole_arrays(schedule: Schedule, band: Band) -> bool:
    """Whether it is outermost, or inside only a loop over time."""
    path = schedule.paths[band]
    if len(path) != 1 or path[0].origin is None or band.origin is None:
        return not path
    ends = band.origin.first.counters | band.origin.last.counters
    return not ends and all(way is Movement.STILL for _, way in movements(schedule, path[0]))


def _cycles(schedule: Schedule, band: Band, usual: int) -> float:
    body = sum(
        _cycles(schedule, node, usual) if isinstance(node, Band) else _cycles_of(node.statement) for node in band.body
    )
    trips = trips_of(schedule, band)
    return body * (usual if trips is None else trips) / min(band.width or 1, 4)


def _cycles_of(statement: Statement) -> float:
    calls = any(isinstance(op, prog.CallOp) for top in statement.core for op in prog.walk(top))
    return 2 * CYCLES_FOR_A_THREAD if calls else arithmetic_of(statement) + len(statement.references) / 2
