"""Schedules one nest."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from math import inf

import islpy as isl
from xdsl.ir import Operation, SSAValue

from loopwright.analysis.cost import SHORT_LOOP
from loopwright.analysis.effects import Callees
from loopwright.analysis.extents import constant_trips
from loopwright.analysis.linear import linear_form
from loopwright.analysis.polyhedral.expressions import TRUE
from loopwright.analysis.polyhedral.extraction import model_nest
from loopwright.analysis.polyhedral.legality import check
from loopwright.analysis.polyhedral.schedule import Band, Schedule, original_schedule
from loopwright.analysis.polyhedral.sets import TooHard
from loopwright.analysis.speed.estimate import has_hidden_loop
from loopwright.analysis.speed.trips import is_short
from loopwright.dialects import prog
from loopwright.dialects.looptransform import ParallelizeOp
from loopwright.lowering.looptransform.generation.commit import commit
from loopwright.lowering.looptransform.generation.privatising import CannotPrivatise
from loopwright.lowering.schedule.contraction import tile_contractions
from loopwright.lowering.schedule.fusion import fuse_loops
from loopwright.lowering.schedule.grids import has_grid, map_to_grids
from loopwright.lowering.schedule.kernels import (
    choose_kernels,
    choose_small_kernels,
    vectorise_along_rows,
    vectorise_in_place,
)
from loopwright.lowering.schedule.report import describe
from loopwright.lowering.schedule.threads import add_threads, only_if_long
from loopwright.lowering.schedule.time_tiles import tile_in_time
from loopwright.lowering.schedule.trials import bands_in, legal
from loopwright.support.diagnostics import Refusal

Strategy = Callable[[Schedule], Schedule]
"""Gives a legal schedule, and leaves alone the loops that an earlier one has vectorised."""

_PLANS: Sequence[Sequence[Strategy]] = (
    (tile_contractions, tile_in_time, fuse_loops, choose_kernels),
    (choose_kernels,),
    (vectorise_in_place,),
)
"""If the code for one is too hard to write, the next is tried."""
_DIRECTED_PLANS: Sequence[Sequence[Strategy]] = ((vectorise_along_rows,), (vectorise_in_place,))
_GPU_PLANS: Sequence[Sequence[Strategy]] = ((fuse_loops, map_to_grids), (map_to_grids,))
_HIDDEN = "unscheduled"


def schedule_nest(
    ops: list[Operation], callees: Callees, has_threads: bool, plans: Sequence[Sequence[Strategy]] = _PLANS
) -> Iterator[tuple[Operation, bool]]:
    """Gives the constructs whose loops the model could not see, and whether threads now run each."""
    settings, first_loop = prog.settings_of(ops[0]), next(op for op in ops if isinstance(op, prog.LoopOp))
    try:
        original = original_schedule(model_nest(ops, settings, callees))
    except TooHard:
        prog.remark(first_loop, "decision", "this nest is too intricate to analyse as a whole")
        yield from ((op, has_threads) for op in ops)
        return
    if len(loops := [op for op in ops if isinstance(op, prog.LoopOp)]) > 1 and _disagree_on_rows(original):
        for loop in loops:
            yield from schedule_nest([loop], callees, has_threads, plans)
        return
    if _is_clearer_inside(original):
        yield from ((op, has_threads) for op in ops)
        return
    hidden = [op for each in original.nest.statements if has_hidden_loop(each) for op in each.core]
    constructs = [op for op in hidden if isinstance(op, prog.LoopOp | prog.WhileOp | prog.IfOp | prog.BlockOp)]
    for op in constructs:
        op.add_flags(_HIDDEN)
    is_directed = any(isinstance(op, prog.LoopOp) and op.has("transformed") for op in ops)
    may_thread = (
        not has_threads and settings.target == "cpu" and (settings.output == "native" or settings.directive != "none")
    )
    plans = _DIRECTED_PLANS if is_directed else plans
    if settings.target == "gpu" and not is_directed and (settings.output == "native" or settings.directive != "none"):
        plans = (*_GPU_PLANS, *plans)
    placed, is_for_large_sizes = _improve(original, first_loop, plans, may_thread and not is_directed)
    if constructs:
        yield from list(_hidden_in(placed or ops, has_threads))
    # In C and C++ the system's compiler has the small sizes.
    if is_for_large_sizes and settings.output == "native" and not _is_hosted(first_loop):
        for loop in [op for op in ops if isinstance(op, prog.LoopOp) and op.has("fallback")]:
            loop.remove_flags("fallback")
            yield from schedule_nest([loop], callees, has_threads, [(choose_small_kernels,)])


def _is_hosted(op: Operation) -> bool:
    return any(source.language.data == "cxx" for source in prog.sources_of(op)[:1])


def _disagree_on_rows(schedule: Schedule) -> bool:
    """Whether an array that is written has subscripts such as `i*n + j` for which no rows could be found."""
    references = (each for array in schedule.nest.arrays if array.is_written for each in array.references)
    return any(each.subscripts == (None,) and each.written != (None,) for each in references)


def _is_clearer_inside(schedule: Schedule) -> bool:
    """Whether the outermost loop changes pointers or offsets, which the loops inside it could take for fixed."""
    nest, bands = schedule.nest, [node for node in schedule.body if isinstance(node, Band)]
    if len(bands) != 1 or all(is_short(schedule, each) for each in bands_in(bands[0])[1:]):
        return False
    if any(each.is_opaque and _is_on_a_chosen_image(each.root) for each in nest.arrays):
        return True
    is_blurred = any(not each.is_exact for array in nest.arrays if array.is_written for each in array.references)
    return is_blurred and legal(schedule, ParallelizeOp([bands[0].key])) is None


def _is_on_a_chosen_image(root: SSAValue) -> bool:
    """Whether a variable holds its distance, which means that some inner loop does not change that."""
    view = root.owner
    moved = view.address.owner if isinstance(view, prog.ViewOp) and view.has("counterpart") else None
    return isinstance(moved, prog.ApplyOp) and isinstance(moved.operands[-1].owner, prog.LoadOp)


def _improve(
    original: Schedule, loop: prog.LoopOp, plans: Sequence[Sequence[Strategy]], may_thread: bool
) -> tuple[list[Operation], bool]:
    """Gives the new ops, and whether they leave small sizes to the old ones."""
    for plan in plans:
        schedule = original
        try:
            for strategy in (*plan, *([add_threads] if may_thread else [])):
                schedule = strategy(schedule)
            is_for_large_sizes = schedule.pays_if != TRUE
            verdict = check(schedule := only_if_long(schedule) if may_thread else schedule)
            if not verdict.is_legal or (map_to_grids in plan and not has_grid(schedule)):
                continue
            anchor = prog.module_of(loop).body.block.first_op
            lines = describe(original, verdict, may_thread)
            placed = [] if schedule is original else commit(verdict)
        except (TooHard, CannotPrivatise, Refusal, isl.Error):
            continue
        _leave_ragged_edges_scalar(placed)
        for about, text, story in lines:
            prog.remark(anchor or about, "decision", text, about.location, story)
        return placed, is_for_large_sizes
    return [], False


def _leave_ragged_edges_scalar(ops: Sequence[Operation]) -> None:
    """In a partial tile, lanes that go across rows cannot be transposed, and gathers are slower than scalar code."""
    for loop in (each for op in ops for each in (op, *prog.statements_in(op)) if isinstance(each, prog.LoopOp)):
        ragged = [op for op in loop.body.ops if isinstance(op, prog.LoopOp) and _follows(op, loop)]
        if loop.width is None or not ragged:
            continue
        is_corner = (constant_trips(loop)[1] or inf) <= SHORT_LOOP
        crossing = _crossing(loop, loop)
        if (crossing and all(crossing)) or (is_corner and any(any(_crossing(loop, each)) for each in ragged)):
            loop.set(width=1)


def _crossing(lanes: prog.LoopOp, part: prog.LoopOp) -> list[bool]:
    """For each element of a matrix in a part of a loop, whether its lanes lie in different rows."""
    rows = [op.subscripts[1:] for op in prog.walk(part.body) if isinstance(op, prog.ElementOp)]
    return [any(linear_form(each).coefficient(lanes.counter) for each in row) for row in rows if row]


def _follows(inner: prog.LoopOp, outer: prog.LoopOp) -> bool:
    return any(outer.counter in op.operands for op in inner.bounds.ops)


def _hidden_in(ops: Sequence[Operation], has_threads: bool) -> Iterator[tuple[Operation, bool]]:
    for op in ops:
        if isinstance(op, prog.LoopOp) and (op.width is not None or op.has("fallback")):
            continue
        if isinstance(op, prog.Op) and op.has(_HIDDEN):
            op.remove_flags(_HIDDEN)
            yield op, has_threads
        elif not op.results and not isinstance(op, prog.StatementOp):
            is_threaded = has_threads or (isinstance(op, prog.LoopOp) and op.has("parallel"))
            yield from _hidden_in([each for region in op.regions for each in region.block.ops], is_threaded)
