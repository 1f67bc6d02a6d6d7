"""for i { S(i) }  ->  for i by 2 { S(i); S(i + 1) }, and a remainder"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from math import prod

from loopwright.analysis.polyhedral.boxes import constant_extent
from loopwright.analysis.polyhedral.schedule import Band, Leaf, Node, Schedule, with_leaves
from loopwright.analysis.polyhedral.sets import image, union
from loopwright.dialects import prog
from loopwright.dialects.looptransform import UnrollOp
from loopwright.lowering.looptransform.transformations.shapes import ids_of, named, only_loop, require_positive
from loopwright.lowering.looptransform.transformations.tile import strip_mined
from loopwright.support.diagnostics import Refusal

MOST_COPIES = 1024
"""Of one statement, through all the loops around it."""


def unroll(schedule: Schedule, request: UnrollOp, bands: Sequence[Band]) -> Schedule:
    band = only_loop(request, bands)
    depth, is_jammed = schedule.depth(band), request.has("jam") and any(isinstance(node, Band) for node in band.body)
    if request.factor is None:
        copies = replace(band, size=band.size or _trip_count(request, band, depth), peel=band.peel or bool(band.size))
        nodes = _copies(copies, depth, is_jammed)
    else:
        require_positive(request, "the factor", [request.factor.data], MOST_COPIES)
        outer = strip_mined(band, depth, request.factor.data, depth, peel=True, suffix="block")
        (within,) = outer.body
        assert isinstance(within, Band)
        outer = replace(outer, key=band.key, names=band.names, body=_copies(within, depth + 1, is_jammed))
        nodes = (named(outer, request.words_of("ids")[0] if request.ids else ""),)
    ids_of(request, 2)
    result = schedule.replaced([band], nodes, reorders=is_jammed)
    if any(prod(each.size or 1 for each in path if each.unrolled) > MOST_COPIES for path in result.paths.values()):
        raise Refusal(
            "limit", prog.position_of(request), f"unrolling would make more than {MOST_COPIES} copies of a statement"
        )
    return result


def _trip_count(request: UnrollOp, band: Band, depth: int) -> int:
    points = union(image(leaf.statement.depth, leaf.domain, leaf.values[: depth + 1]) for leaf in band.leaves)
    if (extent := constant_extent(points, depth)) is None:
        raise Refusal(
            "unknown-trip-count",
            prog.position_of(request),
            f"cannot unroll loop `{band.key}` fully: its trip count is known only at run time",
            help="give a factor",
        )
    return -(-extent // abs(band.step))


def _copies(band: Band, depth: int, is_jammed: bool) -> tuple[Node, ...]:
    marked = replace(band, key=f"{band.key}_copy", names=(), unrolled=True, width=None, parallel=False, directives=())
    return _sunk(marked, band.body, depth) if is_jammed else (marked,)


def _sunk(copies: Band, body: Sequence[Node], depth: int) -> tuple[Node, ...]:
    """Moves the loop `copies`, now around `body`, inside every loop of that body."""

    def swapped(leaf: Leaf) -> Leaf:
        old = leaf.coordinates
        return replace(leaf, coordinates=(*old[:depth], old[depth + 1], old[depth], *old[depth + 2 :]))

    nodes: list[Node] = []
    for is_loop, group in groupby(body, lambda node: isinstance(node, Band) and not node.unrolled):
        if not is_loop:
            nodes.append(replace(copies, body=tuple(group)))
            continue
        for inner in group:
            assert isinstance(inner, Band)
            nodes.append(replace(inner, body=_sunk(copies, with_leaves(inner.body, swapped), depth + 1)))
    return tuple(nodes)
