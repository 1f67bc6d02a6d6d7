"""for i { S; T }  ->  for phase { for block { for i in that block and phase { S; T } } }"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from loopwright.analysis.polyhedral.expressions import ONE, ZERO
from loopwright.analysis.polyhedral.schedule import Band, Coordinate, Leaf, Node, Schedule
from loopwright.dialects.looptransform import SeamOp
from loopwright.lowering.looptransform.transformations.shapes import (
    coordinate_of,
    counted,
    malformed,
    misshapen,
    only_loop,
    require_positive,
    with_coordinate,
)


def seam(schedule: Schedule, request: SeamOp, bands: Sequence[Band]) -> Schedule:
    band, margins = only_loop(request, bands), request.numbers_of("margins")
    depth, size = schedule.depth(band), 0 if request.size is None else request.size.data
    require_positive(request, "the size", [size])
    if len(margins) != len(band.body) or not all(0 <= margin < size for margin in margins):
        raise malformed(request, f"expected {counted(len(band.body), 'margin')}, each less than the size")
    if band.step != 1:
        raise misshapen(request, "the loop must count upwards by one")

    def cut(node: Node, margin: int) -> tuple[Node, ...]:
        def coordinates(leaf: Leaf) -> list[Coordinate]:
            whole = coordinate_of(leaf, depth)
            start = whole.first or ZERO
            block = (whole.value - start) // size
            phase = block - (whole.value - start - margin) // size
            blocks = Coordinate(block, whole.first and ZERO, whole.last and (whole.last - start) // size)
            first = start + block * size
            return [Coordinate(phase, ZERO, ONE), blocks, Coordinate(whole.value, first, first + (size - 1))]

        return with_coordinate([node], depth, coordinates)

    body = tuple(each for node, margin in zip(band.body, margins, strict=True) for each in cut(node, margin))
    result = replace(band, body=body, size=size, atomic=True)
    for spelling in (f"{band.spelling}_block", f"{band.spelling}_phase"):
        result = Band("", (spelling,), spelling, 1, (result,), atomic=True)
    return schedule.replaced([band], [result], reorders=True)
