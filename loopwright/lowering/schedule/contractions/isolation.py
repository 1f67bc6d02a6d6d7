"""Gives one statement loops of its own, with the other statements in copies before and after."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from itertools import product

from loopwright.analysis.polyhedral.dependences import dependences_of
from loopwright.analysis.polyhedral.elementwise import counters_of
from loopwright.analysis.polyhedral.expressions import counter
from loopwright.analysis.polyhedral.legality import together
from loopwright.analysis.polyhedral.schedule import Band, Leaf, Schedule
from loopwright.dialects.looptransform import DistributeOp, TileOp
from loopwright.lowering.schedule.contractions.shapes import Contraction
from loopwright.lowering.schedule.trials import fresh_key, shaped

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
    is_private = any(each.scope and len(counters_of(each)) > 1 for each in contraction.statement.references)
    if is_private and top.size is None and top is not bands[1]:
        size = contraction.breadth if top is bands[0] else _ROWS_OF_COPIES * contraction.height
        index, key = top.leaves.index(leaf), fresh_key(schedule, f"{top.key}_part")
        tiled = shaped(schedule, TileOp([top.key], [key], sizes=[size]))
        return tiled and taken_out(tiled, tiled.band(top.key), tiled.band(top.key).leaves[index])
    return taken_out(schedule, top, leaf)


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
    return result and (result, key)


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
