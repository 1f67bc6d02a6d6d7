"""Lanes that depend on each other rely on the order of the inner loops' values, which isl keeps only lane by lane."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from loopwright.lowering.looptransform.generation.plan import Level
from loopwright.lowering.looptransform.generation.syntax import Call, For, If, Mark, Node


def keeps_lockstep(loop: For) -> bool:
    """Whether no inner loop of a vector loop was cut, or left out, at a place that differs from lane to lane."""
    return _is_in_order(loop.body, loop.iterator)


def _children(node: Node) -> list[Node]:
    return [] if isinstance(node, Call) else node.then + node.otherwise if isinstance(node, If) else node.body


def _all(nodes: Sequence[Node]) -> Iterator[Node]:
    for node in nodes:
        yield node
        yield from _all(_children(node))


def _varies(node: Node, lane: str) -> bool:
    if isinstance(node, Call):
        return any(lane in value.symbols for value in node.values[int(lane[1:]) + 1 :])
    if isinstance(node, For):
        return lane in node.first.symbols | node.last.symbols
    return isinstance(node, If) and lane in node.condition.symbols


def _is_in_order(nodes: Sequence[Node], lane: str) -> bool:
    if not any(_varies(node, lane) for node in _all(nodes)):
        return True
    runs: list[object] = []
    for node in nodes:
        if isinstance(node, Mark) and isinstance(node.item, Level) and not _is_one_loop(node.body):
            if any(_varies(each, lane) for each in _all(node.body)):
                return False
        runs += {tuple(each.run.parts) or each.run for each in _all([node]) if isinstance(each, Call)}
    return len(runs) == len(set(runs)) and all(_is_in_order(_children(node), lane) for node in nodes)


def _is_one_loop(nodes: Sequence[Node]) -> bool:
    if len(nodes) == 1 and isinstance(nodes[0], If):
        return _is_one_loop(_children(nodes[0]))
    return len(nodes) == 1 and isinstance(nodes[0], For)
