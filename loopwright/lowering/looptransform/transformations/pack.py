"""for i { S(a[i]) }  ->  copy a to buffer; for i { S(buffer[i]) }; copy back"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import islpy as isl
from xdsl.ir import Operation, SSAValue

from loopwright.analysis.effects import Effect
from loopwright.analysis.linear import structure_of
from loopwright.analysis.polyhedral.dependences import Kind, dependences_of
from loopwright.analysis.polyhedral.expressions import Expr, symbol
from loopwright.analysis.polyhedral.legality import together
from loopwright.analysis.polyhedral.model import Array, Reference, spelling_of
from loopwright.analysis.polyhedral.schedule import Band, Packing, Schedule
from loopwright.analysis.polyhedral.sets import as_parameters, expression_of, names
from loopwright.dialects import prog
from loopwright.dialects.looptransform import PackOp
from loopwright.lowering.looptransform.transformations.shapes import malformed, misshapen
from loopwright.support.diagnostics import Note, Refusal


def pack(schedule: Schedule, request: PackOp, bands: Sequence[Band]) -> Schedule:
    band = bands[0]
    references = [each for statement in band.statements for each in statement.references]
    arrays = dict.fromkeys(
        each.array for each in references if each.written and _is_part_of(each.access.place, request.array)
    )
    if not arrays:
        raise misshapen(request, f"loop `{band.key}` does not touch an element of `{spelling_of(request.array)}`")
    for array in arrays:
        schedule = pack_array(schedule, request, schedule.band(band.key), array)
    return schedule


def _is_part_of(place: SSAValue, array: SSAValue) -> bool:
    op = place.owner
    if structure_of(place) == structure_of(array):
        return True
    if isinstance(op, prog.AssociateOp):
        return _is_part_of(op.selected, array)
    return isinstance(op, prog.PartOp | prog.ViewOp | prog.LoadOp) and _is_part_of(op.operands[0], array)


def pack_array(schedule: Schedule, request: PackOp, band: Band, array: Array) -> Schedule:
    references = []
    for statement in band.statements:
        own = [each for each in statement.references if each.array is array]
        reads = [each for each in own if not each.writes]
        references += (
            own if request.reads is None else [reads[k] for k in request.numbers_of("reads") if k < len(reads)]
        )
    for reference in references:
        if reference.scope is not None or not reference.is_certain or not reference.is_element:
            raise _refusal(
                request, array, reference.access.op, "the elements that this touches are not known beforehand"
            )
    is_asserted = request.has("assume_safety") or schedule.nest.settings.assume_safety
    for cause, kind in _bypasses(schedule, band, set(references)):
        if kind is not Kind.UNKNOWN or not is_asserted:
            op = cause.access.op if isinstance(cause, Reference) else cause.op
            raise _refusal(request, array, op, "this may touch the array itself while the copy is in use")
    packing = Packing(array, request, frozenset(references), _layout(request, len(array.references[0].subscripts)))
    others = tuple(each for each in band.packings if each.references.isdisjoint(references))
    return schedule.replaced([band], [replace(band, packings=(*others, packing))], reorders=True)


def _bypasses(schedule: Schedule, band: Band, packed: set[Reference]) -> Iterator[tuple[Reference | Effect, Kind]]:
    """What else depends on the packed accesses during one run of the loop. Overwriting what was read is harmless."""
    depth = schedule.depth(band)
    for each in dependences_of(schedule.nest).listed:
        source, target = each.source_cause, each.target_cause
        is_stale = target in packed and source not in packed
        is_unseen = isinstance(source, Reference) and source.writes and source in packed and target not in packed
        for one, other in product(band.leaves, repeat=2) if is_stale or is_unseen else ():
            if (one.statement, other.statement) == (each.source, each.target) and not together(
                each, one, other, depth
            ).is_empty():
                yield source if is_stale else target, each.kind


def _refusal(request: PackOp, array: Array, obstacle: Operation, reason: str) -> Refusal:
    note = Note(prog.position_of(obstacle), reason)
    return Refusal("cannot-tell", prog.position_of(request), f"cannot pack `{array.spelling}`", [note])


def _layout(request: PackOp, rank: int) -> tuple[Expr, ...]:
    """The user's map lists subscripts as C does, the slowest first."""
    if request.layout is None:
        return tuple(map(symbol, names("s", rank))) if request.has("plain") else ()
    problem = malformed(request, f"the layout must be an affine map from the array's {rank} subscripts to the buffer's")
    try:
        layout = isl.Map(prog.plain_text(request.layout.data))
    except isl.Error:
        raise problem from None
    layout = layout.range().unwrap() if layout.range().is_wrapping() else layout
    if layout.dim(isl.dim_type.in_) != rank or layout.dim(isl.dim_type.param) or not layout.is_single_valued():
        raise problem
    points = as_parameters(layout.wrap().flatten(), names("s", rank)[::-1])
    indices = tuple(expression_of(points.dim_min(index)) for index in reversed(range(points.dim(isl.dim_type.set))))
    if not indices or not all(each.is_affine for each in indices):
        raise problem
    return indices
