"""Requests that leave the order of a loop alone, and say how it is to run or what it is called."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from loopwright.analysis.polyhedral.relays import relayed_by
from loopwright.analysis.polyhedral.schedule import Band, Leaf, Schedule
from loopwright.dialects import prog
from loopwright.dialects.looptransform import NameOp, ParallelizeOp, VectorizeOp
from loopwright.lowering.looptransform.transformations.shapes import (
    ids_of,
    misshapen,
    named,
    only_loop,
    require_positive,
)

_WIDEST = 256


def name(schedule: Schedule, request: NameOp, bands: Sequence[Band]) -> Schedule:
    band = only_loop(request, bands)
    return schedule.replaced([band], [named(band, *ids_of(request, 1))])


def vectorize(schedule: Schedule, request: VectorizeOp, bands: Sequence[Band]) -> Schedule:
    band = only_loop(request, bands)
    width = natural_width(schedule, band) if request.width is None else request.width.data
    require_positive(request, "the width", [width], _WIDEST)
    links = _links_of(schedule, request, band) if request.has("relay") else None
    vectorised = named(replace(band, width=width, links=links), *ids_of(request, 1))
    return schedule.replaced([band], [vectorised], reorders=width > 1)


def _links_of(schedule: Schedule, request: VectorizeOp, band: Band) -> int:
    loop, depth = band.origin, schedule.depth(band)
    is_whole = loop is not None and [leaf.statement for leaf in band.body if isinstance(leaf, Leaf)] == loop.statements
    is_in_order = loop is not None and all(leaf.values[depth] == loop.counter for leaf in band.leaves)
    carries = relayed_by(schedule.nest, loop) if loop and is_whole and is_in_order and band.step == loop.step else None
    if carries is None or len(band.body) != len(band.leaves):
        raise misshapen(request, f"the lanes of loop `{band.key}` cannot hand on what they depend on")
    return carries.links


def natural_width(schedule: Schedule, band: Band) -> int:
    """How many of the largest numbers that the loop stores fill a register."""
    writes = [
        each
        for statement in band.statements
        for each in statement.effects.writes
        if not isinstance(each.op, prog.LoopOp)
    ]
    sizes = [prog.size_of(prog.element_of(prog.content_of(each.place))) or prog.WORD for each in writes]
    return max(2, schedule.nest.settings.vector_bytes // max(sizes, default=prog.WORD))


def parallelize(schedule: Schedule, request: ParallelizeOp, bands: Sequence[Band]) -> Schedule:
    band = only_loop(request, bands)
    return schedule.replaced([band], [named(replace(band, parallel=True), *ids_of(request, 1))], reorders=True)
