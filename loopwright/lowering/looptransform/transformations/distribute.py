"""for i { S; T }  ->  for i { S }; for i { T }"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from loopwright.analysis.polyhedral.model import Part
from loopwright.analysis.polyhedral.schedule import Band, Node, Schedule, with_leaves
from loopwright.dialects.looptransform import DistributeOp
from loopwright.lowering.looptransform.transformations.shapes import (
    counted,
    ids_of,
    malformed,
    named,
    only_loop,
    require_chain,
    source_parts,
)


def distribute(schedule: Schedule, request: DistributeOp, bands: Sequence[Band]) -> Schedule:
    if request.copies is not None:
        return _by_statement(schedule, request, only_loop(request, bands))
    require_chain(request, bands)
    parts = source_parts(bands[-1])
    if request.has("by_node"):
        parts = [(part, [node]) for part, nodes in parts for node in nodes]
    cuts = [0, *_cuts(request, parts), len(parts)]
    copies = [
        replace(bands[-1], body=tuple(node for _, nodes in parts[start:end] for node in nodes))
        for start, end in pairwise(cuts)
    ]
    for outer, inner in reversed(list(pairwise(bands))):
        bodies: list[list[Node]] = [[copy] for copy in copies]
        place = outer.body.index(inner)
        bodies[0][:0] = outer.body[:place]
        bodies[-1] += outer.body[place + 1 :]
        copies = [replace(outer, body=tuple(body)) for body in bodies]
    copies = [named(copy, name) for copy, name in zip(copies, ids_of(request, len(copies)), strict=True)]
    return schedule.replaced(bands[:1], copies, reorders=len(copies) > 1)


def _by_statement(schedule: Schedule, request: DistributeOp, band: Band) -> Schedule:
    numbers = request.numbers_of("copies")
    if len(numbers) != len(band.leaves):
        raise malformed(request, f"{counted(len(numbers), 'number')} for {counted(len(band.leaves), 'statement')}")
    copy_of = dict(zip(band.leaves, numbers, strict=True))

    def copy(number: int, name: str) -> Band:
        return named(
            replace(band, body=with_leaves(band.body, lambda leaf: leaf if copy_of[leaf] == number else None)), name
        )

    kept = sorted(set(numbers))
    return schedule.replaced([band], list(map(copy, kept, ids_of(request, len(kept)))), reorders=len(kept) > 1)


def _cuts(request: DistributeOp, parts: list[tuple[Part, list[Node]]]) -> list[int]:
    if sections := request.words_of("sections"):
        starts = [_start_of(request, section, parts) for section in sections]
        if starts != sorted(set(starts)):
            raise malformed(request, "the sections must be listed once each, in the order in which they stand")
        return [start for start in starts if start]
    cuts = list(request.numbers_of("split_at"))
    if cuts != sorted(set(cuts)) or not all(0 < cut < len(parts) for cut in cuts):
        raise malformed(
            request, f"the body has {counted(len(parts), 'statement')}; each cut must fall between two, in order"
        )
    return cuts or list(range(1, len(parts)))


def _start_of(request: DistributeOp, section: str, parts: list[tuple[Part, list[Node]]]) -> int:
    for index, (part, nodes) in enumerate(parts):
        if section in part.sections or any(
            isinstance(node, Band) and section in (node.key, *node.names) for node in nodes
        ):
            return index
    raise malformed(request, f"the body has no section or loop named `{section}`")
