"""for i { for j { S } }  ->  for j { for i { S } }"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from loopwright.analysis.polyhedral.schedule import Band, Leaf, Node, Schedule, with_leaves
from loopwright.dialects.looptransform import InterchangeOp
from loopwright.lowering.looptransform.transformations.shapes import (
    ids_of,
    malformed,
    named,
    require_chain,
    require_loops,
)


def interchange(schedule: Schedule, request: InterchangeOp, bands: Sequence[Band]) -> Schedule:
    require_chain(request, bands)
    order = _order_of(request, bands)
    ids = dict(zip(order, ids_of(request, len(bands)), strict=True))
    nodes = permuted(bands, order, schedule.depth(bands[0]), [ids[index] for index in range(len(bands))])
    return schedule.replaced(bands[:1], nodes, reorders=order != sorted(order))


def _order_of(request: InterchangeOp, bands: Sequence[Band]) -> list[int]:
    def index_of(name: str) -> int:
        found = [index for index, band in enumerate(bands) if name in band.names or name == band.key]
        if not found:
            raise malformed(request, f"`{name}` is not one of the loops to interchange")
        return found[0]

    order = [index_of(name) for name in request.words_of("permutation")]
    order = order or [depth - 1 for depth in request.numbers_of("depths")]
    if not order:
        require_loops(request, bands, 2)
        return [1, 0]
    if sorted(order) != list(range(len(bands))):
        raise malformed(request, f"the permutation must list each of the {len(bands)} loops once")
    return order


def permuted(chain: Sequence[Band], order: Sequence[int], depth: int, ids: Sequence[str] = ()) -> list[Node]:
    """What replaces a chain of nested loops. Statements between those that move get copies of their own."""
    headers = [named(band, name) for band, name in zip(chain, ids or [""] * len(chain), strict=True)]
    return _permuted(chain, headers, order, depth)


def _permuted(chain: Sequence[Band], headers: Sequence[Band], order: Sequence[int], depth: int) -> list[Node]:
    if len(chain) == 1:
        return [headers[0]]
    if order[0] == 0:
        inner = _permuted(chain[1:], headers[1:], [index - 1 for index in order[1:]], depth + 1)
        before, after = _around(chain[0], chain[1])
        return [replace(headers[0], body=(*before, *inner, *after))]

    def moved(leaf: Leaf) -> Leaf:
        old = leaf.coordinates
        return replace(leaf, coordinates=(*old[:depth], *(old[depth + k] for k in order), *old[depth + len(order) :]))

    body = with_leaves(chain[-1].body, moved)
    for place, index in reversed(list(enumerate(order))):
        body = (replace(headers[index], body=body, directives=chain[place].directives),)
    before, after = _bystanders(chain)
    return [*before, *body, *after]


def _around(outer: Band, inner: Band) -> tuple[tuple[Node, ...], tuple[Node, ...]]:
    index = outer.body.index(inner)
    return outer.body[:index], outer.body[index + 1 :]


def _bystanders(chain: Sequence[Band]) -> tuple[tuple[Node, ...], tuple[Node, ...]]:
    """The statements before and after the innermost loop, in nameless copies of their loops."""
    if len(chain) == 1:
        return (), ()
    (before, after), (inner_before, inner_after) = _around(chain[0], chain[1]), _bystanders(chain[1:])
    first, second = (
        (replace(chain[0], key=f"{chain[0].key}_{side}", names=(), body=body, directives=()),) if body else ()
        for side, body in (("before", before + inner_before), ("after", inner_after + after))
    )
    return first, second
