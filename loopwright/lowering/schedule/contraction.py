"""Cache tiles, packing and register tiles for statements shaped like a matrix product. No sum changes its order.

for jc { for kc { pack b; for ir { for jr { for j (vector) { for k { for i (unrolled) { c[i][j] += a[i][k] * b[k][j]
"""

from __future__ import annotations

from dataclasses import replace

from loopwright.analysis.polyhedral.expressions import TRUE, any_of, at_least
from loopwright.analysis.polyhedral.schedule import Schedule
from loopwright.lowering.schedule.contractions.blocking import blocked
from loopwright.lowering.schedule.contractions.factorisations import with_ready_parts
from loopwright.lowering.schedule.contractions.isolation import isolated
from loopwright.lowering.schedule.contractions.shapes import Contraction, contraction_of

_LEAST_WORK = 2000
"""Multiply-adds. Fewer do not pay for the copies."""


def tile_contractions(schedule: Schedule) -> Schedule:
    found = [each for statement in schedule.nest.statements if (each := contraction_of(schedule.nest, statement))]
    done: list[Contraction] = []
    for contraction in found:
        leaves = [leaf for leaf in schedule.leaves if leaf.statement is contraction.statement]
        if contraction in done or any(band.width for leaf in leaves for band in schedule.paths[leaf]):
            continue
        alone = isolated(schedule, contraction, leaves[0]) if len(leaves) == 1 else None
        if result := alone and blocked(*alone, contraction):
            schedule, done = result, [*done, contraction]
        elif parts := with_ready_parts(schedule, [each for each in found if each not in done], contraction):
            schedule, done = parts[0], [*done, *parts[1]]
    if not done:
        return schedule
    pays = any_of(at_least(each.work, _LEAST_WORK) if each.work else TRUE for each in done)
    return replace(schedule, pays_if=schedule.pays_if & pays)
