"""Tiles a contraction that has its loops to itself."""

from __future__ import annotations

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Operation

from loopwright.analysis.polyhedral.model import Nest, Reference
from loopwright.analysis.polyhedral.schedule import Band, Schedule
from loopwright.analysis.speed.trips import trips_of
from loopwright.dialects import prog
from loopwright.dialects.looptransform import InterchangeOp, PackOp, ParallelizeOp, TileOp, UnrollOp, VectorizeOp
from loopwright.lowering.looptransform.generation.site import is_fortran
from loopwright.lowering.schedule.contractions.isolation import band_of
from loopwright.lowering.schedule.contractions.shapes import Contraction, is_along
from loopwright.lowering.schedule.trials import bands_in, fresh_key, legal, shaped

_FEWEST_FOR_THREADS = 8


def blocked(schedule: Schedule, key: str, contraction: Contraction) -> Schedule | None:
    """`key` is the outermost loop that holds only the contraction. None if its loops may not be reordered."""
    (leaf,) = schedule.band(key).leaves
    chain = [band.key for band in bands_in(schedule.band(key))]
    own = [band.key for depth in contraction.loops if (band := band_of(schedule, leaf, depth)) and band.key in chain]
    if len(own) < len(contraction.loops):
        return None
    lane, step, row, *windows = own
    outer = [
        *(
            band.key
            for band in schedule.paths[schedule.band(key)]
            if band.size or band.origin or _has_narrow_parts(schedule, band, contraction)
        ),
        *(each for each in chain if each not in own),
    ]
    lane_tile, step_tile, row_tile = (fresh_key(schedule, f"{each}_tile") for each in (lane, step, row))
    panel = fresh_key(schedule, f"{lane}_panel")
    settings = schedule.nest.settings
    has_kernel = settings.output == "native" or not is_fortran(schedule.nest.ops[0])
    order = [lane, step, *windows, row] if has_kernel else [step, *windows, lane, row]
    tiled = legal(
        schedule,
        InterchangeOp(chain, permutation=[*(each for each in chain if each not in own), *own]),
        TileOp(
            own[:3],
            [lane_tile, step_tile, row_tile],
            sizes=[contraction.breadth, contraction.depth, contraction.height],
        ),
        TileOp([lane], [panel], sizes=[contraction.width]),
        InterchangeOp(own, permutation=order),
        UnrollOp([row]),
        VectorizeOp([lane], width=contraction.width if has_kernel else None),
    )
    for reference in contraction.panels if tiled else ():
        is_usable = is_along(reference, contraction.lane)
        packed = None if is_usable and windows else _packed(tiled, row_tile, reference, "repeat")
        tiled = packed or (tiled if is_usable else None)
    for reference in contraction.slivers if tiled else ():
        if not is_along(reference, contraction.sums[-1]) or contraction.is_computed(reference):
            tiled = _packed(tiled, panel, reference, "plain") or tiled
    # Rows divide more evenly among threads than cache tiles do.
    return tiled and _threaded(tiled, [*outer, row_tile, lane_tile])


def _has_narrow_parts(schedule: Schedule, band: Band, contraction: Contraction) -> bool:
    """Whether it is the outermost loop, and runs over parts of the lanes, which are small enough to share out."""
    leaf = next(each for each in band.leaves if each.statement is contraction.statement)
    return not schedule.paths[band] and leaf.values[0].counters == {contraction.lane}


def _packed(schedule: Schedule | None, key: str, reference: Reference, flag: str) -> Schedule | None:
    reads = [each for each in reference.statement.references if each.array is reference.array and not each.writes]
    element = reference.access.place.owner
    if not isinstance(element, prog.ElementOp):
        return None
    request = PackOp([key], flags=[flag], operands=[element.base], reads=[reads.index(reference)])
    request.attributes["spelling"] = StringAttr(reference.array.spelling)
    try:
        return shaped(schedule, request)
    finally:
        request.operands = ()


def may_thread(nest: Nest) -> bool:
    settings = nest.settings
    op: Operation | None = nest.ops[0]
    while op is not None and not (isinstance(op, prog.LoopOp) and op.has("parallel")):
        op = op.parent_op()
    return op is None and settings.target == "cpu" and (settings.output == "native" or settings.directive != "none")


def _threaded(schedule: Schedule, keys: list[str]) -> Schedule:
    """Threads go on the first of these loops that allows them; the last is the outermost loop over cache tiles."""
    if not may_thread(schedule.nest) or any(band.parallel for band in schedule.paths[schedule.band(keys[-1])]):
        return schedule
    for band in map(schedule.band, keys):
        is_long = (trips_of(schedule, band) or _FEWEST_FOR_THREADS) >= _FEWEST_FOR_THREADS
        if is_long and (threaded := legal(schedule, ParallelizeOp([band.key]))):
            return threaded
    return schedule
