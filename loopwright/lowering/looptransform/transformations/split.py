"""for i = 0, n { S }  ->  for i = 0, k - 1 { S }; for i = k, n { S }"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import accumulate

from loopwright.analysis.polyhedral.expressions import Expr, all_of, at_least, ceiling, extreme
from loopwright.analysis.polyhedral.schedule import Band, Coordinate, Leaf, Schedule, with_leaves
from loopwright.analysis.polyhedral.sets import is_possible
from loopwright.dialects.looptransform import FILL, SplitOp
from loopwright.lowering.looptransform.transformations.shapes import (
    coordinate_of,
    ids_of,
    malformed,
    misshapen,
    named,
    only_loop,
)

Cuts = Callable[[Leaf], Sequence[Expr]]
"""The values of the loop at which the next piece starts, in terms of a leaf's counters."""
_MOST_PIECES = 64


def split(schedule: Schedule, request: SplitOp, bands: Sequence[Band]) -> Schedule:
    band = only_loop(request, bands)
    depth = schedule.depth(band)

    def cuts(leaf: Leaf) -> Sequence[Expr]:
        if request.at.block.is_empty:
            return _counted_cuts(request, coordinate_of(leaf, depth), band.step)
        found = schedule.nest.symbolic.evaluate(request.at, [loop.op.counter for loop in leaf.statement.loops])
        known = [each for each in found if each and Coordinate(each, each).seen_from(leaf.coordinates[:depth]).first]
        if len(known) < len(found):
            raise misshapen(
                request, "the place to cut must be affine in the outer counters, and not change in the loop"
            )
        return (
            [(each - band.scale[0] + abs(band.scale[1]) - 1) // band.scale[1] for each in known]
            if band.scale
            else known
        )

    pieces = len(cuts(band.leaves[0])) + 1
    if not 2 <= pieces <= _MOST_PIECES:
        raise malformed(request, f"`split` must make from 2 to {_MOST_PIECES} pieces")
    return split_at(schedule, band, cuts, ids_of(request, pieces))


def _counted_cuts(request: SplitOp, whole: Coordinate, step: int) -> list[Expr]:
    counts = request.numbers_of("counts")
    if counts.count(FILL) != 1 or min(counts) < FILL:
        raise malformed(request, "one of the counts must take the rest, and none may be negative")
    before, after = counts[: counts.index(FILL)], counts[counts.index(FILL) + 1 :]
    if whole.first is None or (after and whole.last is None):
        raise misshapen(request, "the iterations of this loop can no longer be counted", "split it before it moves")
    first = whole.first
    end = first + (((whole.last or first) - first) // step + 1) * step
    from_end = [end - total * step for total in accumulate(reversed(after))]
    return [first + total * step for total in accumulate(before)] + from_end[::-1]


def split_at(schedule: Schedule, band: Band, cuts: Cuts, ids: Sequence[str]) -> Schedule:
    """The cuts must be fixed by the outer loops. There is one id for each piece; pieces that never run are left out."""
    depth, sign = schedule.depth(band), 1 if band.step > 0 else -1
    known = {leaf: cuts(leaf) for leaf in band.leaves}

    def piece(index: int) -> Band:
        def restricted(leaf: Leaf) -> Leaf | None:
            (value, first, last), passed, ahead = (
                leaf.coordinates[depth],
                known[leaf][:index],
                known[leaf][index : index + 1],
            )
            only = all_of(at_least((value - cut) * sign, 0) for cut in passed)
            only &= all_of(at_least((cut - value) * sign, 1) for cut in ahead)
            if first is not None:
                starts = [first + ceiling(cut - first, band.step) * band.step for cut in passed]
                first = extreme("max" if sign > 0 else "min", [first, *starts])
            last = last and extreme("min" if sign > 0 else "max", [last, *(cut - sign for cut in ahead)])
            coordinates = (*leaf.coordinates[:depth], Coordinate(value, first, last), *leaf.coordinates[depth + 1 :])
            return Leaf(leaf.statement, coordinates, leaf.only & only) if is_possible(leaf.domain & only) else None

        return named(replace(band, body=with_leaves(band.body, restricted)), ids[index])

    pieces = [each for index in range(len(ids)) if (each := piece(index)).body]
    return schedule.replaced([band], pieces or [band], reorders=len({tuple(each) for each in known.values()}) > 1)
