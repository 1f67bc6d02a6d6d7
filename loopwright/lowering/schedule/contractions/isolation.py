"""Gives one statement loops of its own, with the other statements in copies before and after."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import product

from loopwright.analysis.polyhedral.dependences import dependences_of
from loopwright.analysis.polyhedral.expressions import counter
from loopwright.analysis.polyhedral.legality import together
from loopwright.analysis.polyhedral.schedule import Band, Leaf, Schedule
from loopwright.dialects.looptransform import DistributeOp, InterchangeOp, TileOp
from loopwright.lowering.schedule.contractions.shapes import Contraction
from loopwright.lowering.schedule.trials import fresh_key, legal, shaped

_ROWS_OF_COPIES = 96
"""Times the height of a register tile: how many rows of a private variable exist at once."""


def band_of(schedule: Schedule, leaf: Leaf, depth: int) -> Band | None:
    """The loop around a leaf that still counts as the source loop at this depth does."""
    pairs = zip(schedule.paths[leaf], leaf.values, strict=True)
    return next((band for band, value in pairs if value == counter(depth) and band.step == 1), None)


def isolated(schedule: Schedule, contraction: Contraction, leaf: Leaf) -> tuple[Schedule, str] | None:
    """The schedule, and the key of the outermost loop that holds only the contraction."""
    bands = [band for depth in contraction.loops if (band := band_of(schedule, leaf, depth))]
    if len(bands) < len(contraction.loops):
        return None
    top = min(bands, key=schedule.depth)
    copies = max((each.scope.depth for each in contraction.statement.references if each.scope), default=-1)
    if copies < min(contraction.lane, contraction.row) or top.size is not None:
        return taken_out(schedule, top, leaf)
    for tiled, key in _with_few_copies(schedule, contraction, leaf, top, copies):
        inside = [each for each in tiled.band(key).leaves if each.statement is leaf.statement]
        if alone := taken_out(tiled, tiled.band(key), inside[0]):
            return alone
    return None


def _with_few_copies(
    schedule: Schedule, contraction: Contraction, leaf: Leaf, top: Band, scope: int
) -> Iterator[tuple[Schedule, str]]:
    """Tiles the loops for whose iterations a private variable needs copies, down to the depth `scope`.

    Gives each legal way, with the key of the outermost loop within a tile.
    """
    sizes = {contraction.row: _ROWS_OF_COPIES * contraction.height, contraction.lane: contraction.breadth}
    sizes[contraction.sums[0]] = contraction.depth
    depths = {band.key: depth for depth in range(scope + 1) if (band := band_of(schedule, leaf, depth))}
    path = schedule.paths[leaf]
    chain = [band.key for band in path[path.index(top) :] if band.key in depths]
    for keys in (chain, chain[:1])[: len(chain)]:
        own = [key for key in keys if depths[key] in sizes]
        order = InterchangeOp(keys, permutation=[*(key for key in keys if key not in own), *own])
        tile = TileOp(
            own, [fresh_key(schedule, f"{key}_part") for key in own], sizes=[sizes[depths[key]] for key in own]
        )
        if tiled := legal(schedule, *([order] if own != keys else []), tile):
            yield tiled, own[0]


def taken_out(schedule: Schedule, band: Band, leaf: Leaf) -> tuple[Schedule, str] | None:
    """None if some other statement must run both before and after the leaf."""
    if len(band.leaves) == 1:
        return schedule, band.key
    successors = _successors(schedule, band)
    later = _reached(successors, leaf)
    if any(leaf in successors[each] for each in later - {leaf}):
        return None
    earlier = {each for each in band.leaves if leaf in _reached(successors, each)} - {leaf}
    copies = [0 if each in earlier else 1 if each is leaf else 2 for each in band.leaves]
    key = fresh_key(schedule, f"{band.spelling}_product")
    result = shaped(schedule, DistributeOp([band.key], ["", key] if earlier else [key], copies=copies))
    return None if result is None else (result, key)


def _successors(schedule: Schedule, band: Band) -> Mapping[Leaf, set[Leaf]]:
    """Who depends on whom during one run of a loop."""
    leaves, depth = defaultdict(list), schedule.depth(band)
    for leaf in band.leaves:
        leaves[leaf.statement].append(leaf)
    successors: dict[Leaf, set[Leaf]] = defaultdict(set)
    for dependence in dependences_of(schedule.nest).listed:
        for one, other in product(leaves[dependence.source], leaves[dependence.target]):
            if (
                one is not other
                and other not in successors[one]
                and not together(dependence, one, other, depth).is_empty()
            ):
                successors[one].add(other)
    return successors


def _reached(successors: Mapping[Leaf, set[Leaf]], start: Leaf) -> set[Leaf]:
    reached, pending = {start}, [start]
    while pending:
        new = successors[pending.pop()] - reached
        reached |= new
        pending += new
    return reached
