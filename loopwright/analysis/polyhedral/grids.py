"""Where on a grid each statement in a loop over time works: at the element that it, or its neighbour, writes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from loopwright.analysis.polyhedral.expressions import Expr
from loopwright.analysis.polyhedral.model import Array, Reference
from loopwright.analysis.polyhedral.schedule import Band, Leaf, Node, Schedule

Position = tuple[Expr, ...]
"""The slowest axis first. It is shorter for a statement that has no place along the faster ones."""

_MOST_COMPONENTS = 32
"""A loop of at most this many iterations runs through the values at one point, and not across the grid."""


def _sweeping_counters(reference: Reference, time: int) -> set[int]:
    lengths = {loop.depth: (loop.last - loop.first).number for loop in reference.statement.loops[time + 1 :]}
    return {depth for depth, length in lengths.items() if length is None or abs(length) >= _MOST_COMPONENTS}


def axes_of(array: Array, time: int) -> list[int]:
    """The subscripts that the loops inside time sweep, the slowest in memory first."""
    count = max(len(each.subscripts) for each in array.references)
    swept = {
        index
        for each in array.references
        for index, subscript in enumerate(each.subscripts)
        if subscript is not None and subscript.counters & _sweeping_counters(each, time)
    }
    return [index for index in (*range(array.rows), *reversed(range(array.rows, count))) if index in swept]


def _written_at(leaf: Leaf, time: int) -> Iterator[Position]:
    for reference in leaf.statement.references:
        if reference.writes and reference.scope is None and reference.is_element:
            position = tuple(filter(None, (reference.subscripts[axis] for axis in axes_of(reference.array, time))))
            if position:
                yield position


def _place(nodes: Sequence[Node], time: int, found: dict[Leaf, Position]) -> None:
    """The statements of one loop share a position, so that they stay together."""
    written = [position for node in nodes for leaf in node.leaves for position in _written_at(leaf, time)]
    own = [position for node in nodes if isinstance(node, Leaf) for position in _written_at(node, time)]
    position = max(reversed(own or written), key=len, default=())
    for node in nodes:
        if isinstance(node, Leaf):
            known = [max(each.counters, default=0) < node.statement.depth for each in position]
            found[node] = position[: known.index(False)] if False in known else position
        else:
            _place(node.body, time, found)
            for leaf in node.leaves:
                if not found[leaf]:
                    inherited: dict[Leaf, Position] = {}
                    _place([*(each for each in nodes if isinstance(each, Leaf)), leaf], time, inherited)
                    found[leaf] = inherited[leaf]


def positions_in(schedule: Schedule, time: Band) -> dict[Leaf, Position]:
    found: dict[Leaf, Position] = {}
    for part in time.body:
        _place([part], schedule.depth(time), found)
    return found
