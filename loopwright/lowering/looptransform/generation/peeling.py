"""Gives full tiles code of their own, in which the loops within a tile have constant bounds."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import islpy as isl

from loopwright.analysis.polyhedral.expressions import FALSE, TRUE, Condition, all_of, between, counter, named
from loopwright.analysis.polyhedral.schedule import Band, Leaf, Schedule
from loopwright.analysis.polyhedral.sets import condition_of, image, names, set_of, union
from loopwright.lowering.looptransform.generation.plan import Item, Level, Run


def separate_full_tiles(items: list[Item], schedule: Schedule, settled: set[Band]) -> list[Item]:
    """The choice between full and partial is made as far out as it can be. `settled` loops need none."""
    conditions: dict[Band | None, list[Condition]] = defaultdict(list)
    for band, path in schedule.paths.items():
        if isinstance(band, Band) and band.peel and not any(each.peel for each in path) and band not in settled:
            full = all_of(_fullness(schedule, band))
            deepest = max(full.numbers_of("v"), default=-1)
            conditions[path[deepest] if deepest >= 0 else path[-1] if path else None].append(full)
    return _separated(items, None, conditions) if conditions else items


def _fullness(schedule: Schedule, top: Band) -> Iterator[Condition]:
    """When the tiles at and inside a loop are full, in terms of the values of the loops around it."""
    outer = schedule.depth(top)
    groups: dict[tuple[Band, ...], list[Leaf]] = defaultdict(list)
    for leaf in top.leaves:
        groups[tuple(band for band in schedule.paths[leaf] if band.peel and band.size)].append(leaf)
    for bands, leaves in groups.items():
        points = union(
            image(
                leaf.statement.depth,
                leaf.domain,
                [*leaf.values[:outer], *(leaf.coordinates[schedule.depth(band)].position(band.step) for band in bands)],
            )
            for leaf in leaves
        )
        box = all_of(between(0, counter(outer + index), (band.size or 1) - 1) for index, band in enumerate(bands))
        missing = set_of(names("c", outer + len(bands)), box).subtract(points)
        present, partial = (each.project_out(isl.dim_type.set, outer, len(bands)) for each in (points, missing))
        yield condition_of(present.subtract(partial), names("v", outer), given=present)


def _separated(items: list[Item], owner: Band | None, conditions: dict[Band | None, list[Condition]]) -> list[Item]:
    for item in items:
        if not isinstance(item, Run):
            band = item.band if isinstance(item, Level) else _NO_BAND
            item.body = _separated(item.body, band, conditions)
            if (
                isinstance(item, Level)
                and item.style == "default"
                and all_of(conditions.get(band, ())) not in (TRUE, FALSE)
            ):
                item.style = "separate"
    full = all_of(conditions.get(owner, ()))
    return items if full == TRUE else [*_restricted(items, full, True), *_restricted(items, ~full, False)]


_NO_BAND = Band("", (), "", 1, ())


def _restricted(items: Sequence[Item], condition: Condition, is_full: bool) -> list[Item]:
    kept: list[Item] = []
    for item in items:
        if isinstance(item, Run):
            points = item.points.intersect(
                set_of(names("c", item.depth), condition.substitute(named("v", item.values)))
            )
            kept += [] if points.is_empty() else [replace(item, points=points)]
        elif body := _restricted(item.body, condition, is_full):
            kept.append(copy := replace(item, body=body))
            if isinstance(copy, Level) and copy.band.peel and not is_full:
                copy.style = "atomic" if copy.style == "unroll" else copy.style
    return kept
