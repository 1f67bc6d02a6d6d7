"""The changes that the scheduler considers at one loop. None is checked here."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, islice
from math import inf

from xdsl.dialects.builtin import AnyFloat, ComplexType, IntegerType

from loopwright.analysis.cost import SHORT_LOOP, calls_the_maths_library
from loopwright.analysis.effects import effects_of
from loopwright.analysis.extents import constant_trips
from loopwright.analysis.linear import difference, linear_form
from loopwright.analysis.places import root_of, storage_of
from loopwright.analysis.polyhedral.model import Reference, Statement
from loopwright.analysis.polyhedral.schedule import Band, Leaf, Schedule
from loopwright.analysis.speed.estimate import is_short, is_straight, lanes_for, trips_of
from loopwright.analysis.speed.movement import Movement, changes_of, direction_of, movement_of
from loopwright.dialects import prog
from loopwright.dialects.looptransform import (
    DistributeOp,
    InterchangeOp,
    SkewOp,
    SplitOp,
    TileOp,
    UnrollOp,
    VectorizeOp,
)
from loopwright.lowering.looptransform.transformations.split import Cuts, split_at
from loopwright.lowering.schedule.trials import bands_in, fresh_key, inner_bands, legal, shaped

Candidates = Iterator[Schedule | None]
_WIDEST = 64
_STRIP_BYTES = 4096
_TRANSPOSE_TILE = 32
_SQUARE = 8
"""Elements of each row that the vectoriser transposes at once."""
_MOST_JAMMED_OPS = 1600
_LANE_OPS = (
    *(prog.ConstantOp, prog.ApplyOp, prog.LoadOp, prog.StoreOp, prog.ElementOp, prog.ComponentOp, prog.DerefOp),
    *(prog.InquireOp, prog.ViewOp, prog.ConditionalOp, prog.YieldOp, prog.StatementOp, prog.IfOp, prog.BlockOp),
    *(prog.LoopOp, prog.WhileOp, prog.JumpOp, prog.VariableOp, prog.TextOp, prog.NameOp),
)


def movements(schedule: Schedule, band: Band) -> list[tuple[Reference, Movement]]:
    depth = schedule.depth(band)
    return [
        (reference, movement_of(reference, direction_of(leaf, depth, band.step)))
        for leaf in band.leaves
        for reference in leaf.statement.references
        if not reference.array.is_scalar
    ]


def _fits_lanes(statement: Statement) -> bool:
    for op in (inner for top in statement.core for inner in (top, *prog.walk(top))):
        if not isinstance(op, _LANE_OPS) or op.has("opaque") or any(map(prog.is_wide, op.result_types)):
            return False
        if isinstance(op, prog.StoreOp) and not isinstance(op.value.type, IntegerType | AnyFloat | prog.LogicalType):
            if not isinstance(op.value.type, ComplexType) or prog.settings_of(op).output != "native":
                return False
    return True


def _has_branches(statement: Statement) -> bool:
    return any(
        isinstance(op, prog.IfOp | prog.WhileOp) for top in statement.core for op in (top, *prog.statements_in(top))
    )


def _has_ranges_apart(band: Band) -> bool:
    """Whether an inner loop may start far apart in neighbouring iterations, whose lanes would then take turns."""
    for inner in bands_in(band)[1:]:
        if inner.origin and band.origin and _starts_at(inner, band):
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


def _overwrites_itself(schedule: Schedule, band: Band) -> bool:
    """Whether all iterations write the same elements of some array, as the steps of a time loop do."""
    return any(each.writes and each.scope is None and way is Movement.STILL for each, way in movements(schedule, band))


def _would_round_apart(schedule: Schedule, band: Band) -> bool:
    """Under `omp simd` another compiler takes its vector maths routines, which the strict model forbids."""
    settings = schedule.nest.settings
    ops = (inner for statement in band.statements for op in statement.core for inner in prog.walk(op))
    return (settings.output, settings.fp_model) == ("source", "strict") and any(map(calls_the_maths_library, ops))


def widths_for(schedule: Schedule, band: Band) -> list[int]:
    lanes, trips = lanes_for(schedule, band), trips_of(schedule, band)
    is_outer = any(not is_short(schedule, each) for each in bands_in(band)[1:])
    # A lone vector that is never full is all masks, and what it stores is slow to load again.
    fewest = lanes // 2 if is_outer or schedule.nest.settings.has_cheap_masks else lanes
    # In source, the other compiler vectorises; it does not do well on outer loops.
    if (is_outer and schedule.nest.settings.output == "source") or lanes < 2 or (trips is not None and trips < fewest):
        return []
    if (
        not all(map(_fits_lanes, band.statements))
        or _has_ranges_apart(band)
        or _crosses_pointers(schedule, band)
        or _hides_better_lanes(band)
        or any(each.width for each in schedule.paths[band])
    ):
        return []
    if _overwrites_itself(schedule, band) or _would_round_apart(schedule, band):
        return []
    # Without mask registers, LLVM packs and unpacks a mask that spans two or four registers, but splits one of three.
    has_dear_masks = not schedule.nest.settings.has_cheap_masks and any(map(_has_branches, band.statements))
    return [
        lanes * count
        for count in ((1, 3) if has_dear_masks else (1, 2, 4))
        if lanes * count <= _WIDEST
        if count == 1 or trips is None or lanes * count // 2 < trips
    ]


def vectorised(schedule: Schedule | None, key: str) -> Candidates:
    if schedule is None:
        return
    band = schedule.band(key)
    widths = widths_for(schedule, band)
    # Once a short loop over a row is unrolled, the lanes can take their rows whole.
    rows = [
        each.key
        for each in bands_in(band)[1:]
        if widths and is_short(schedule, each) and _walks_rows(schedule, band, each)
    ]
    for width in widths:
        yield shaped(schedule, VectorizeOp([key], width=width), *(UnrollOp([each]) for each in rows))


def _walks_rows(schedule: Schedule, lanes: Band, inner: Band) -> bool:
    far = {reference for reference, movement in movements(schedule, lanes) if movement is Movement.FAR}
    return not inner.unrolled and any(each in far and way is Movement.UNIT for each, way in movements(schedule, inner))


def transposed(schedule: Schedule, key: str) -> Candidates:
    """Lanes across rows, with the loops along the rows unrolled, so that squares of elements can be transposed."""
    band = schedule.band(key)
    inner = [each for each in bands_in(band)[1:] if not inner_bands(each)]
    if len(bands_in(band)) > len(inner) + 2 or not widths_for(schedule, band):
        return
    if _size_of(band) * _SQUARE > _MOST_JAMMED_OPS or any(_starts_at(each, band) for each in inner):
        return
    unrolls = [UnrollOp([each.key], factor=_SQUARE) for each in inner if _walks_rows(schedule, band, each)]
    for width in widths_for(schedule, band)[:2] if unrolls else ():
        yield shaped(schedule, VectorizeOp([key], width=width), *(each.clone() for each in unrolls))


def _starts_at(inner: Band, outer: Band) -> bool:
    return bool(inner.origin and outer.origin and outer.origin.depth in inner.origin.first.counters)


def staggered_lanes(schedule: Schedule, key: str) -> Candidates:
    """For a sweep in place: each lane takes a row, and keeps more than one square behind the row before it."""
    band = schedule.band(key)
    inner, widths = inner_bands(band), widths_for(schedule, band)
    if len(inner) != 1 or inner_bands(inner[0]) or band.peel or _size_of(band) * _SQUARE > _MOST_JAMMED_OPS:
        return
    along = {each for each, way in movements(schedule, inner[0]) if each.writes and way is Movement.UNIT}
    is_sweep = (
        bool(along)
        and all(map(is_straight, band.statements))
        and all(parts_no_scalar(band, cut) for cut in range(1, len(band.body)))
    )
    if (
        is_sweep
        and widths
        and _walks_rows(schedule, band, inner[0])
        and not legal(schedule, VectorizeOp([key], width=widths[0]))
    ):
        loops = [key, inner[0].key]
        for width in [each for each in widths[:2] if each <= 2 * _SQUARE]:
            tile = TileOp(loops, flags=["peel"], sizes=[width, _SQUARE])
            yield shaped(
                schedule, SkewOp(loops, factor=_SQUARE + 2), tile, VectorizeOp([key], width=width), UnrollOp(loops[1:])
            )


def split(schedule: Schedule, key: str, cuts: Cuts, ids: Sequence[str]) -> Schedule:
    return replace(split_at(schedule, schedule.band(key), cuts, ids), request=SplitOp([key], ids), previous=schedule)


def vectorised_if_legal(schedule: Schedule, key: str) -> Schedule:
    return legal([None, *islice(vectorised(schedule, key), 2)][-1]) or schedule


def parts_no_scalar(band: Band, cut: int) -> bool:
    """A scalar that lives across the cut would have to become an array."""
    before, after = (
        {
            each.array
            for node in nodes
            for leaf in node.leaves
            for each in leaf.statement.references
            if each.array.is_scalar
        }
        for nodes in (band.body[:cut], band.body[cut:])
    )
    return before.isdisjoint(after)


def distribution(key: str, cuts: Sequence[int], ids: Sequence[str] = ()) -> DistributeOp:
    return DistributeOp([key], ids, ["by_node"], split_at=cuts)


def piece_keys(schedule: Schedule, key: str, count: int) -> list[str]:
    return [fresh_key(schedule, f"{key}_{index + 1}") for index in range(count)]


def sunk(schedule: Schedule, key: str) -> Candidates:
    """The loop moved innermost, around each run of statements; whole, or a strip at a time."""
    band = schedule.band(key)
    if not any(movement is Movement.UNIT for _, movement in movements(schedule, band)):
        return
    lanes, trips = lanes_for(schedule, band), trips_of(schedule, band)
    strip = _STRIP_BYTES * lanes // schedule.nest.settings.vector_bytes
    # Strips keep this loop outermost for the threads, and what it accumulates in the cache.
    is_sum = any(
        each.writes and way is Movement.STILL for inner in inner_bands(band) for each, way in movements(schedule, inner)
    )
    wants_strips = is_sum and band.size is None and (trips or 4 * strip) > 2 * strip and not schedule.paths[band]
    start = shaped(schedule, TileOp([key], sizes=[strip])) if wants_strips else schedule
    result, pieces = _sink(start, key)
    if result is None or not legal(result):
        return
    yield result
    for piece in pieces:
        result = vectorised_if_legal(result, piece)
    yield result
    for outer in {each.key: each for piece in pieces for each in result.paths[result.band(piece)][-1:]}.values():
        if outer.origin is not None and outer not in result.paths[result.band(pieces[0])][: schedule.depth(band)]:
            yield from jammed(result, outer.key)


def _sink(schedule: Schedule | None, key: str) -> tuple[Schedule | None, list[str]]:
    """Also gives the keys of the loop's copies."""
    if schedule is None:
        return None, []
    band = schedule.band(key)

    def is_long(node: Band | Leaf) -> bool:
        return any(not is_short(schedule, each) for each in bands_in(node))

    if not any(map(is_long, band.body)):
        return schedule, [key]
    if len(band.body) == 1:
        assert isinstance(band.body[0], Band)
        return _sink(shaped(schedule, InterchangeOp([key, band.body[0].key])), key)
    groups = [len(list(nodes)) for _, nodes in groupby(band.body, lambda node: node if is_long(node) else None)]
    cuts = [sum(groups[:index]) for index in range(1, len(groups))]
    if not all(parts_no_scalar(band, cut) for cut in cuts):
        return None, []
    keys, copies = piece_keys(schedule, key, len(groups)), []
    result = shaped(schedule, distribution(key, cuts, keys))
    for piece in keys:
        result, inner = _sink(result, piece)
        copies += inner
    return result, copies


def tiled_for_a_transpose(schedule: Schedule, key: str) -> Candidates:
    band = schedule.band(key)
    inner = band.body[0]
    if len(band.body) == 1 and isinstance(inner, Band) and not inner_bands(inner) and band.size is inner.size is None:
        if _walks_rows(schedule, inner, band) and _walks_rows(schedule, band, inner):
            tiled = shaped(schedule, TileOp([key, inner.key], sizes=[_TRANSPOSE_TILE] * 2))
            yield tiled
            yield from vectorised(tiled, inner.key)


def _size_of(band: Band) -> int:
    return sum(1 for leaf in band.leaves for op in leaf.statement.core for _ in prog.walk(op))


def jammed(schedule: Schedule | None, key: str) -> Candidates:
    """Several iterations of the loop at once, inside the inner ones."""
    if schedule is None:
        return
    band = schedule.band(key)
    if any(each.unrolled for each in (*bands_in(band), *schedule.paths[band])) or band.size:
        return
    # Copies that update one element wait for each other, and under branches they must pass it on through memory.
    if any(map(_has_branches, band.statements)) and _overwrites_itself(schedule, band):
        return
    for factor in (4, 8):
        if factor * _size_of(band) <= _MOST_JAMMED_OPS and (trips_of(schedule, band) or 2 * factor) >= 2 * factor:
            yield shaped(schedule, UnrollOp([key], flags=["jam"], factor=factor))


def staggered_copies(schedule: Schedule, key: str) -> Candidates:
    """The same for iterations that depend on each other, each a little behind the one before."""
    inner = bands_in(schedule.band(key))[1:]
    if len(inner) == 1 and inner[0].width is None:
        yield from jammed(shaped(schedule, SkewOp([key, inner[0].key], factor=2)), key)
