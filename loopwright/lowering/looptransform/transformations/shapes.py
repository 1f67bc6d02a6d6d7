"""What the transformations share: checks of clauses and of the shape of loops, and small edits."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise

from loopwright.analysis.polyhedral.model import Construct, Loop, Part
from loopwright.analysis.polyhedral.schedule import Band, Coordinate, Leaf, Node, Schedule, with_leaves
from loopwright.dialects import prog
from loopwright.dialects.looptransform import RequestOp
from loopwright.support.diagnostics import Refusal

LARGEST_NUMBER = 1 << 30


def malformed(request: RequestOp, text: str, help: str | None = None) -> Refusal:
    return Refusal("malformed-request", prog.position_of(request), text, help=help)


def misshapen(request: RequestOp, text: str, help: str | None = None) -> Refusal:
    return Refusal("loop-shape", prog.position_of(request), f"cannot {request.verb}: {text}", help=help)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def require_loops(request: RequestOp, bands: Sequence[Band], count: int) -> None:
    if len(bands) != count:
        raise malformed(request, f"`{request.verb}` takes {counted(count, 'loop')} here, not {len(bands)}")


def only_loop(request: RequestOp, bands: Sequence[Band]) -> Band:
    require_loops(request, bands, 1)
    return bands[0]


def require_positive(request: RequestOp, what: str, numbers: Sequence[int], most: int = LARGEST_NUMBER) -> None:
    for number in numbers:
        if not 1 <= number <= most:
            raise malformed(request, f"{what} must be from 1 to {most}, not {number}")


def ids_of(request: RequestOp, count: int) -> list[str]:
    ids = request.words_of("ids")
    if len(ids) > count:
        raise malformed(request, f"`{request.verb}` leaves {counted(count, 'loop')} here, but {len(ids)} are named")
    return [*ids, *[""] * (count - len(ids))]


def require_chain(request: RequestOp, bands: Sequence[Band]) -> None:
    for outer, inner in pairwise(bands):
        if inner not in outer.body:
            raise misshapen(request, f"loop `{inner.key}` is not directly inside loop `{outer.key}`")


def named(band: Band, name: str) -> Band:
    """With one more name, which is also its key; the counter of a loop that has no source goes by it too."""
    if not name:
        return band
    is_spelling = band.origin is None and name.isidentifier()
    return replace(band, key=name, names=(name, *band.names), spelling=name if is_spelling else band.spelling)


def with_coordinate(
    nodes: Sequence[Node], depth: int, change: Callable[[Leaf], Sequence[Coordinate]]
) -> tuple[Node, ...]:
    """Replaces each leaf's coordinate at one depth by any number of others."""

    def changed(leaf: Leaf) -> Leaf:
        return replace(leaf, coordinates=(*leaf.coordinates[:depth], *change(leaf), *leaf.coordinates[depth + 1 :]))

    return with_leaves(nodes, changed)


def coordinate_of(leaf: Leaf, depth: int, outer: int | None = None) -> Coordinate:
    """With only the ends that the first `outer` loops fix; by default, all those around it."""
    return leaf.coordinates[depth].seen_from(leaf.coordinates[: depth if outer is None else outer])


def source_parts(band: Band) -> list[tuple[Part, list[Node]]]:
    """The body of a loop, by the statements that the user sees there."""
    lineages = [(*leaf.statement.ancestors, leaf.statement) for leaf in band.leaves]
    common = 0
    for index, ancestors in enumerate(zip(*lineages, strict=False)):
        if len(set(ancestors)) > 1 or not isinstance(ancestors[0], Construct) or isinstance(ancestors[0].op, prog.IfOp):
            break
        if isinstance(ancestors[0], Loop) and any(
            isinstance(node, Band) and node.origin is ancestors[0] for node in band.body
        ):
            break
        common = index + 1
    groups: list[tuple[Part, list[Node]]] = []
    for node in band.body:
        statement = node.leaves[0].statement
        part = (*statement.ancestors, statement)[common]
        if not groups or groups[-1][0] is not part or isinstance(part, Loop):
            groups.append((part, []))
        groups[-1][1].append(node)
    return groups


def node_at(schedule: Schedule, model: Schedule, node: Node) -> Node:
    """What stands in a schedule where `node` stands in another."""
    nodes, found = schedule.body, node
    for each in (*model.paths[node], node):
        found = nodes[min(model.siblings(each).index(each), len(nodes) - 1)]
        if isinstance(found, Leaf):
            break
        nodes = found.body
    return found
