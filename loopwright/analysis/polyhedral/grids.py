"""Where on a grid each statement in a loop over time works: at the element that it writes, or else reads."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from loopwright.analysis.polyhedral.expressions import ZERO, Expr
from loopwright.analysis.polyhedral.model import Array, Reference
from loopwright.analysis.polyhedral.schedule import Band, Leaf, Node, Schedule, leaves_of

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


def _origin(array: Array, axis: int) -> Expr:
    """The parameters that every moving subscript adds, as for a lower bound that only the running program knows."""
    moving = [
        each
        for reference in array.references
        for each in reference.subscripts[axis : axis + 1]
        if each and each.counters
    ]
    fixed = {each.substitute({f"c{depth}": ZERO for depth in each.counters}) for each in moving}
    origins = {each - each.constant for each in fixed}
    return origins.pop() if len(origins) == 1 else ZERO


def _touched_at(leaves: Iterable[Leaf], time: int, writes: bool) -> Iterator[Position]:
    for reference in (each for leaf in leaves for each in leaf.statement.references):
        is_shared = reference.scope is None or reference.scope.depth <= time
        if reference.writes == writes and reference.array.is_written and is_shared and reference.is_element:
            subscripts = [(reference.subscripts[axis], axis) for axis in axes_of(reference.array, time)]
            position = tuple(each - _origin(reference.array, axis) for each, axis in subscripts if each is not None)
            if position:
                yield position


def _place(nodes: Sequence[Node], time: int, found: dict[Leaf, Position]) -> None:
    """The statements of one loop share a position, so that they stay together."""
    own, within = [node for node in nodes if isinstance(node, Leaf)], leaves_of(nodes)
    choices = (list(_touched_at(leaves, time, writes)) for writes in (True, False) for leaves in (own, within))
    position = max(reversed(next(filter(None, choices), [])), key=len, default=())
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
