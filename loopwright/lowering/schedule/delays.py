"""How far apart the iterations of neighbouring loops are that depend on each other, and the delays that follow."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence

import islpy as isl

from loopwright.analysis.polyhedral.dependences import Dependence
from loopwright.analysis.polyhedral.expressions import ZERO, Expr
from loopwright.analysis.polyhedral.legality import restricted
from loopwright.analysis.polyhedral.model import Statement
from loopwright.analysis.polyhedral.schedule import Band, Leaf, Node, Schedule
from loopwright.analysis.polyhedral.sets import budget, constant_range, map_of, other_side, pairs_of
from loopwright.lowering.looptransform.transformations.shapes import coordinate_of

Gaps = dict[tuple[int, int], tuple[int | None, int | None]]
"""For two nodes, by number: the least and greatest advance from an iteration of one to one that depends on it."""
BySource = Mapping[Statement, Sequence[Dependence]]


def _dependent_pairs(
    nodes: Sequence[Node], depth: int, dependences: BySource
) -> Iterator[tuple[int, int, Leaf, Leaf, isl.Map]]:
    """Between different nodes, within one iteration of the first `depth` loops."""
    homes = {leaf.statement: (number, leaf) for number, node in enumerate(nodes) for leaf in node.leaves}
    for number, source in homes.values():
        for conflict, target in {
            (each.conflict.key, each.target): (each.conflict, each.target)
            for each in dependences.get(source.statement, ())
        }.values():
            other_number, other = homes.get(target, (number, source))
            if other_number != number:
                outer = zip(source.values[:depth], other.values, strict=False)
                same = " and ".join(f"{ours} = {other_side(theirs.text)}" for ours, theirs in outer) or "0 = 0"
                pairs = restricted(conflict.pairs, source, other).intersect(
                    pairs_of(source.statement.depth, target.depth, same)
                )
                if not pairs.is_empty():
                    yield number, other_number, source, other, pairs


def _gaps(nodes: Sequence[Node], depth: int, dependences: BySource, position: Callable[[Leaf], Expr]) -> Gaps:
    gaps: Gaps = {}
    with budget():
        for one, other, source, target, pairs in _dependent_pairs(nodes, depth, dependences):
            start, end = (map_of(leaf.statement.depth, (position(leaf),)) for leaf in (source, target))
            least, greatest = constant_range(pairs.apply_domain(start).apply_range(end).deltas(), 0)
            low, high = gaps.get((one, other), (least, greatest))
            gaps[one, other] = (
                None if least is None or low is None else min(least, low),
                None if greatest is None or high is None else max(greatest, high),
            )
    return gaps


def gaps_between(schedule: Schedule, bands: Sequence[Band], dependences: BySource) -> Gaps:
    """Of loops that stand side by side, each counted from its first iteration."""
    depth = schedule.depth(bands[0])
    return _gaps(
        bands, depth, dependences, lambda leaf: leaf.values[depth] - (coordinate_of(leaf, depth).first or ZERO)
    )


def gaps_within(schedule: Schedule, band: Band, dependences: BySource) -> Gaps:
    """Of the nodes in one loop's body."""
    depth = schedule.depth(band)
    return _gaps(band.body, depth, dependences, lambda leaf: leaf.values[depth])


def depends_on(schedule: Schedule, later: Node, earlier: Node, dependences: BySource) -> bool:
    """Within one iteration of the loops around both."""
    with budget():
        return any(True for _ in _dependent_pairs([earlier, later], schedule.depth(later), dependences))


def _tightest(count: int, needs: Mapping[tuple[int, int], int], start: Callable[[list[int]], int]) -> list[int]:
    """Numbers with `result[b] >= result[a] + needs[a, b]` for `a < b`, each as near as can be to those after it."""
    result: list[int] = []
    for later in range(count):
        result.append(start([result[a] + need for (a, b), need in needs.items() if b == later]))
    for earlier in reversed(range(count)):
        room = [result[b] - need for (a, b), need in needs.items() if a == earlier]
        result[earlier] = min(*room, max(result)) if room else result[earlier]
    return result


def least_delays(count: int, gaps: Gaps) -> list[int] | None:
    """Of the first `count` loops, so that they can be fused. A value is made as late as it can be before its use."""
    needs = {pair: least for pair, (least, _) in gaps.items() if max(pair) < count}
    known = {pair: -least for pair, least in needs.items() if least is not None}
    if len(known) < len(needs):
        return None
    delays = _tightest(count, known, lambda bounds: max(bounds, default=0))
    return [each - min(delays) for each in delays]


def margins_of(count: int, gaps: Gaps) -> list[int] | None:
    """For each node of a loop: how many of a block's first iterations may depend on the block before."""
    needs = {pair: greatest for pair, (_, greatest) in gaps.items() if greatest is not None and pair[0] < pair[1]}
    return _tightest(count, needs, lambda bounds: max([0, *bounds])) if len(needs) == len(gaps) else None
