"""Finds the contraction inside a factorisation or a triangular solve, where operands are earlier results.

Within a block of the outer loops, most steps of each sum use only results of earlier blocks. Those are taken out and
tiled, and the few that remain keep their order.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

from loopwright.analysis.polyhedral.expressions import ZERO, Expr, counter, extreme
from loopwright.analysis.polyhedral.schedule import Band, Coordinate, Leaf, Node, Schedule, with_leaves
from loopwright.dialects.looptransform import (
    DistributeOp,
    FuseOp,
    InterchangeOp,
    ParallelizeOp,
    SkewOp,
    TileOp,
    UnrollOp,
    VectorizeOp,
)
from loopwright.lowering.looptransform.transformations.shapes import with_coordinate
from loopwright.lowering.looptransform.transformations.split import split_at
from loopwright.lowering.schedule.contractions.blocking import blocked, may_thread
from loopwright.lowering.schedule.contractions.isolation import band_of, taken_out
from loopwright.lowering.schedule.contractions.shapes import Contraction
from loopwright.lowering.schedule.trials import bands_in, fresh_key, inner_bands, legal, shaped

_STEPS_IN_A_PANEL = 48
_ROWS_IN_A_BLOCK = 96
_ROWS_AT_ONCE = 8

_Cut = Callable[[Leaf], Sequence[Expr]]


def with_ready_parts(
    schedule: Schedule, found: Sequence[Contraction], first: Contraction
) -> tuple[Schedule, list[Contraction]] | None:
    """The new schedule, and the contractions that it has tiled."""
    leaves = [leaf for leaf in schedule.leaves if leaf.statement is first.statement]
    outermost = min(first.loops)
    top = band_of(schedule, leaves[0], outermost)
    if top is None or len(first.sums) > 1 or len(leaves) > 1:
        return None
    if outermost == first.sums[0]:
        result = _trailing_update(schedule, top, first)
        return None if result is None else (result, [first])
    alike = [each for each in found if each.statement in top.statements and each.loops == first.loops]
    result = _finished_steps(schedule, top, alike)
    return None if result is None else (result, alike)


def _last_leaf(schedule: Schedule, key: str, contraction: Contraction) -> Leaf:
    return [leaf for leaf in schedule.band(key).leaves if leaf.statement is contraction.statement][-1]


def _trailing_update(schedule: Schedule, top: Band, contraction: Contraction) -> Schedule | None:
    """The sum's loop is outermost: a panel of its steps is applied at once to all that lies beyond the panel."""
    block, depth = fresh_key(schedule, f"{top.key}_panel"), schedule.depth(top) + 1
    tiled = shaped(schedule, TileOp([top.key], [block], sizes=[_STEPS_IN_A_PANEL]))

    def past_panel(leaf: Leaf) -> list[Expr]:
        return [(leaf.coordinates[depth].first or ZERO) + _STEPS_IN_A_PANEL]

    outputs = sorted((contraction.row, contraction.lane))
    for cut in (outputs, outputs[:1], outputs[1:]) if tiled else ():
        assert tiled is not None
        pieces = tiled
        for each in cut:
            band = band_of(pieces, _last_leaf(pieces, block, contraction), each)
            pieces = split_at(pieces, band, past_panel, ["", ""]) if band else pieces
        alone = taken_out(pieces, pieces.band(top.key), _last_leaf(pieces, block, contraction))
        if result := alone and blocked(*alone, contraction):
            return result
    return None


def _finished_steps(schedule: Schedule, top: Band, contractions: Sequence[Contraction]) -> Schedule | None:
    """The result's loops are outermost: block by block, the steps that need only earlier blocks come first."""
    first = contractions[0]
    is_by_rows = first.row < first.lane
    inner = fresh_key(schedule, "across")
    # Rows that lie across a block add nothing to the steps that remain, so there can be more of them.
    rows = _ROWS_IN_A_BLOCK // first.height * first.height
    sizes = [rows, first.width] if is_by_rows else [first.width, 4 * rows]
    blocks = [fresh_key(schedule, f"{key}_block") for key in (top.key, inner)]
    square = _as_two_loops(schedule, top, inner, max(first.row, first.lane), contractions)
    tiled = square and legal(square, TileOp([top.key, inner], blocks, sizes=sizes))

    if tiled is None:
        return None
    if is_by_rows and may_thread(schedule.nest):
        tiled = _on_threads(tiled, blocks, max(1, rows // first.width))
    depth = tiled.depth(tiled.band(top.key))

    def starts(leaf: Leaf) -> list[Expr]:
        return [leaf.coordinates[depth + index].first or ZERO for index in range(2)]

    cuts: list[_Cut] = [
        lambda leaf: starts(leaf)[:1],
        lambda leaf: starts(leaf)[1:],
        lambda leaf: [extreme("min", starts(leaf))],
    ]
    for cut in cuts:
        result: Schedule | None = tiled
        for contraction in contractions:
            result = result and _with_first_steps(result, blocks[1], contraction, cut)
        if result:
            return _with_rest_apart(result, blocks[1], first) if result.nest.settings.output == "native" else result
    return None


def _on_threads(schedule: Schedule, blocks: Sequence[str], abreast: int) -> Schedule:
    """Blocks side by side if they are independent; else square groups of them, one anti-diagonal after the other."""
    down, across = blocks
    wave = fresh_key(schedule, "wave")
    wavefront = [
        TileOp([across], [wave], sizes=[abreast]),
        SkewOp([down, wave]),
        InterchangeOp([down, wave]),
        ParallelizeOp([down]),
    ]
    return legal(schedule, ParallelizeOp([across])) or legal(schedule, *wavefront) or schedule


def _with_rest_apart(schedule: Schedule, block: str, first: Contraction) -> Schedule:
    """Parts the steps that remain, so that each can get the order that suits it.

    Left of the diagonal block, the outer loop often carries nothing. Elsewhere the source's own loops come back.
    """
    rest = schedule.band(block).body[-1]
    if not isinstance(rest, Band) or len(rest.body) > 1 or not isinstance(inner := rest.body[0], Band):
        return schedule
    if any(each.width for each in bands_in(rest)):
        return schedule
    depth = schedule.depth(rest)
    left, right = (fresh_key(schedule, f"{inner.spelling}_{side}") for side in ("left", "right"))
    result = split_at(schedule, inner, lambda leaf: [leaf.coordinates[depth].first or ZERO], [left, right])
    for band in (each for each in inner_bands(result.band(rest.key)) if each.key == right):
        sources = [leaf.statement.loops[max(first.row, first.lane) :][:1] for leaf in band.leaves]
        copies = accumulate((one != other for one, other in pairwise(sources)), initial=0)
        result = legal(result, DistributeOp([right], copies=list(copies))) or result
    keys = [each.key for each in inner_bands(result.band(rest.key))]
    if first.lane < first.row:
        for key in keys:
            result = _without_diagonal_loop(result, key) or _jammed(result, key)
    elif keys[0] == left:
        sides = [int(leaf not in result.band(left).leaves) for leaf in result.band(rest.key).leaves]
        parted = legal(result, DistributeOp([rest.key], copies=sides))
        result = _jammed(parted, rest.key) if parted else result
    return result


def _without_diagonal_loop(schedule: Schedule, key: str) -> Schedule | None:
    """None unless the loop runs once, with the value of the one around it."""
    band = schedule.band(key)
    depth = schedule.depth(band)
    if any(leaf.values[depth] != leaf.values[depth - 1] for leaf in band.leaves):
        return None
    return schedule.replaced([band], with_coordinate(band.body, depth, lambda _: []))


def _jammed(schedule: Schedule, key: str) -> Schedule:
    """Several rows hide the latency of each other's short sums, and cost less than gathering them into a vector."""
    innermost = [each.key for each in bands_in(schedule.band(key))[1:] if not inner_bands(each)]
    scalar = (VectorizeOp([each], width=1) for each in innermost)
    return legal(schedule, *scalar, UnrollOp([key], flags=["jam"], factor=_ROWS_AT_ONCE)) or schedule


def _with_first_steps(schedule: Schedule, block: str, contraction: Contraction, cut: _Cut) -> Schedule | None:
    band = band_of(schedule, _last_leaf(schedule, block, contraction), contraction.sums[0])
    if band is None:
        return None
    pieces = split_at(schedule, band, cut, ["", ""])
    leaves = [leaf for leaf in pieces.band(block).leaves if leaf.statement is contraction.statement]
    if len(leaves) < 2:
        return None
    path = pieces.paths[leaves[0]]
    alone = taken_out(pieces, path[path.index(pieces.band(block)) + 1], leaves[0])
    return alone and blocked(*alone, contraction)


def _as_two_loops(
    schedule: Schedule, top: Band, key: str, inner: int, contractions: Sequence[Contraction]
) -> Schedule | None:
    """One loop over the second subscript of the result, around all of the body. The rest runs on the diagonal."""
    depth = schedule.depth(top)
    summing = {each.statement for each in contractions}
    loops = [node for node in top.body if isinstance(node, Band) and not summing.isdisjoint(node.statements)]
    if not loops or any(
        leaf.values[depth + 1] != counter(inner) or loop.step != 1 for loop in loops for leaf in loop.leaves
    ):
        return None

    def across(leaf: Leaf, replaced: int, value: Expr) -> Leaf:
        return replace(
            leaf,
            coordinates=(*leaf.coordinates[: depth + 1], Coordinate(value), *leaf.coordinates[depth + 1 + replaced :]),
        )

    def nodes() -> Iterator[Node]:
        for node in top.body:
            if isinstance(node, Band) and node in loops:
                yield from with_leaves(node.body, lambda leaf: across(leaf, 1, counter(inner)))
            else:
                yield from with_leaves([node], lambda leaf: across(leaf, 0, leaf.values[depth]))

    fused = Band(key, (key,), loops[0].spelling, 1, tuple(nodes()))
    result = schedule.replaced([top], [replace(top, body=(fused,))], reorders=True)
    return replace(result, request=FuseOp([each.key for each in loops], [key], ["by_value"]), previous=schedule)
