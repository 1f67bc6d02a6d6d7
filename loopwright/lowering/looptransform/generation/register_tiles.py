"""Finds the tiles whose results can stay in vector registers while their sums run.

for j (one vector) { for k { for i (unrolled) { c[i][j] = f(c[i][j], ...) } } }
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import islpy as isl

from loopwright.analysis.extents import is_dense
from loopwright.analysis.polyhedral.dependences import dependences_of
from loopwright.analysis.polyhedral.elementwise import Accumulation, accumulation_of, counters_of
from loopwright.analysis.polyhedral.expressions import ONE, between, counter
from loopwright.analysis.polyhedral.legality import together
from loopwright.analysis.polyhedral.model import Array, Reference
from loopwright.analysis.polyhedral.schedule import Band, Leaf, Schedule
from loopwright.analysis.polyhedral.sets import as_parameters, condition_of, map_of, names, pairs_of, range_of, set_of
from loopwright.dialects import prog
from loopwright.lowering.looptransform.generation.buffers import Buffer
from loopwright.lowering.looptransform.generation.plan import Item, Level, Run, Scope
from loopwright.lowering.looptransform.generation.site import is_fortran, linearised
from loopwright.lowering.looptransform.generation.tile_kernel import Ends, Kernel, Operand

_SET = isl.dim_type.set


class RegisterTiles:
    def __init__(self, schedule: Schedule) -> None:
        self.schedule, self.nest = schedule, schedule.nest
        self.settled: set[Band] = set()
        """The loops whose partial tiles are taken care of."""
        self.dense: dict[Array, None] = {}
        """The arrays that are taken to be contiguous along their first dimension, though that is not certain."""

    def replace_in(self, items: Sequence[Item], buffers: tuple[Buffer, ...] = ()) -> list[Item]:
        if self.nest.settings.output != "native" and is_fortran(self.nest.ops[0]):
            return list(items)
        result: list[Item] = []
        for item in items:
            replacement = self._tile(item, buffers) if isinstance(item, Level) and item.band.width else None
            if replacement is None and not isinstance(item, Run):
                known = len(self.settled)
                item.body = self.replace_in(item.body, (*buffers, item.buffer) if isinstance(item, Scope) else buffers)
                if isinstance(item, Level) and item.style == "default" and len(self.settled) > known:
                    # Or isl would write the tile again for each piece of the loop.
                    item.style = "atomic"
            result += [item] if replacement is None else replacement
        return result

    def _tile(self, top: Level, buffers: Sequence[Buffer]) -> list[Item] | None:
        levels = [top]
        while len(levels[-1].body) == 1 and isinstance(inner := levels[-1].body[0], Level):
            levels.append(inner)
        run, leaves = levels[-1].body[0], top.band.leaves
        if len(levels) < 3 or len(levels[-1].body) > 1 or not isinstance(run, Run) or len(leaves) > 1 or run.marks:
            return None
        accumulation = accumulation_of(self.nest, leaves[0].statement)
        if accumulation is None or not self._has_shape([each.band for each in levels], leaves[0], accumulation):
            return None
        depth, dense = self.schedule.depth(top.band), dict(self.dense)
        # The run may be a whole `if`, of which the kernel takes only the statement.
        run = replace(run, points=run.points_of(accumulation.target))
        tile = _Tile(leaves[0], run, depth, top.band.width or 1, levels[-1].band.size or 1)
        operands = [self._operand(each, tile, buffers) for each in (accumulation.target, *accumulation.operands)]
        known = [each for each in operands if each is not None]
        if len(known) < len(operands) or not known[0].is_vector or (kernel := tile.kernel(accumulation, known)) is None:
            self.dense = dense
            return None
        self.settled.update(each.band for each in levels)
        before, after = (
            [_generic(levels, replace(run, points=points))] if not points.is_empty() else [] for points in tile.ragged
        )
        return [*before, kernel, *after]

    def _has_shape(self, bands: list[Band], leaf: Leaf, accumulation: Accumulation) -> bool:
        lanes, *sums, rows = bands
        depth, moving = self.schedule.depth(lanes), counters_of(accumulation.target)
        values = leaf.values[depth:]
        if lanes.size != lanes.width or not rows.unrolled or any(each.step != 1 or each.parallel for each in bands):
            return False
        if any(each.width or each.unrolled for each in sums) or not all(
            each.text in names("c", leaf.statement.depth) for each in values
        ):
            return False
        if (
            any(each.counters & moving for each in values[1:-1])
            or not (values[0].counters | values[-1].counters) <= moving
        ):
            return False
        has_corner = all(leaf.coordinates[at].seen_from(leaf.coordinates[:depth]).first for at in (depth, -1))
        return has_corner and self._sums_only_meet(leaf, accumulation, depth)

    def _sums_only_meet(self, leaf: Leaf, accumulation: Accumulation, depth: int) -> bool:
        """Whether no element of the tile is also an operand, or two of its elements."""
        lane, *inner = (min(each.counters) for each in leaf.values[depth:])
        for each in dependences_of(self.nest).listed:
            if each.source is each.target is leaf.statement and each.source_cause is accumulation.target:
                pairs = together(each, leaf, leaf, depth)
                if each.target_cause not in accumulation.operands:
                    own = pairs.equate(isl.dim_type.in_, inner[-1], isl.dim_type.out, inner[-1])
                    pairs = pairs.subtract(own.equate(isl.dim_type.in_, lane, isl.dim_type.out, lane))
                if not pairs.is_empty():
                    return False
        return True

    def _operand(self, reference: Reference, tile: _Tile, buffers: Sequence[Buffer]) -> Operand | None:
        """None if the lanes are not neighbours in it."""
        array, statement = reference.array, reference.statement
        buffer = next(
            (
                each
                for each in reversed(buffers)
                if reference in each.elements or (each.original is array.root and statement in each.statements)
            ),
            None,
        )
        if buffer is None:
            indices = [each for each in reference.subscripts if each is not None]
            has_copies = reference.scope and min(tile.lane.counters | tile.row.counters) <= reference.scope.depth
            if has_copies or not indices or self.nest.invariants.is_inside(array.root.owner):
                return None
            subscripts = linearised(array, indices)[array.rows :]
        else:
            indices = list(buffer.elements.get(reference) or buffer.statements[statement])
            subscripts = buffer.offsets(indices, tile.run.values)
        lane = tile.lane.text
        operand = Operand(
            reference,
            buffer,
            indices,
            tile.lane.counters <= counters_of(reference),
            tile.row.counters <= counters_of(reference),
        )
        if not operand.is_vector:
            return operand
        if (
            not subscripts
            or subscripts[0].coefficient(lane) != ONE
            or any(lane in each.symbols for each in (subscripts[0] - tile.lane, *subscripts[1:]))
        ):
            return None
        element = reference.access.place.owner
        if buffer is None and not (isinstance(element, prog.ElementOp) and is_dense(element.base)):
            if (
                not isinstance(element, prog.ElementOp)
                or array.rows
                or sum(isinstance(step, int) for step in array.steps) > 1
            ):
                return None
            self.dense[array] = None
        return operand


def _generic(levels: Sequence[Level], item: Item) -> Item:
    for level in reversed(levels):
        item = Level(level.band, [item], "atomic")
    return item


class _Tile:
    """A tile's geometry. Its sets have the outer loops' values, a row, a lane, and then the sums' counters."""

    def __init__(self, leaf: Leaf, run: Run, depth: int, width: int, height: int) -> None:
        self.run, self.depth, self.width, self.height = run, depth, width, height
        self.lane, *self.sums, self.row = leaf.values[depth:]
        self.corner = [leaf.coordinates[at].first or self.row for at in (-1, depth)]
        offsets = (self.row - self.corner[0], self.lane - self.corner[1])
        self.to_tile = map_of(run.depth, (*leaf.values[:depth], *offsets, *self.sums))
        self.ragged: list[isl.Set] = []

    def kernel(self, accumulation: Accumulation, operands: list[Operand]) -> Run | None:
        """It takes the steps of the sums that all the tile's elements have; `ragged` gets those before and after."""
        depth, count = self.depth, len(self.sums)
        points = self.run.points.apply(self.to_tile).detect_equalities().coalesce()
        elements = points.project_out(_SET, depth + 2, count).coalesce()
        steps = points.project_out(_SET, depth, 2)
        product = elements.add_dims(_SET, count).intersect(steps.insert_dims(_SET, depth, 2))
        partial = product.subtract(points).project_out(_SET, depth, 2)
        if count > 1:
            # Ragged steps would lie between the others, so the kernel leaves all of such a tile.
            partial = partial.project_out(_SET, depth, count).add_dims(_SET, count)
        common = steps.subtract(partial).coalesce()
        if not _is_solid(points, depth) or common.is_empty():
            return None
        inside = self.run.points.intersect(common.insert_dims(_SET, depth, 2).apply(self.to_tile.reverse()))
        later = _before(common, depth)
        before = (
            self.run.points.intersect(later.insert_dims(_SET, depth, 2).apply(self.to_tile.reverse())).subtract(inside)
            if count == 1
            else inside.subtract(inside)
        )
        self.ragged = [before.coalesce(), self.run.points.subtract(inside).subtract(before).coalesce()]
        tiles = common.project_out(_SET, depth, count).coalesce()
        elements = elements.intersect(tiles.add_dims(_SET, 2))
        box = set_of(
            names("c", depth + 2),
            between(0, counter(depth), self.height - 1) & between(0, counter(depth + 1), self.width - 1),
        )
        is_full = condition_of(
            tiles.subtract(box.subtract(elements).project_out(_SET, depth, 2)), names("v", depth), tiles
        )
        outer = names("v", depth)
        fixed = as_parameters(elements, outer)
        ends = [range_of(fixed, 0), range_of(fixed, 1), range_of(as_parameters(fixed, ["r0"]), 0)]
        ends += [range_of(as_parameters(common, [*outer, *names("k", index)]), 0) for index in range(count)]
        known = [Ends(*each) for each in ends if each is not None]
        if len(known) < len(ends):
            return None
        # Each counter of the statement is given: the tile's corner for its own, and 0 for those of the sums.
        at = {self.row: self.corner[0], self.lane: self.corner[1], **dict.fromkeys(self.sums, ONE - 1)}
        counters = [at.get(counter(index), counter(index)) for index in range(self.run.depth)]
        calls = inside.apply(map_of(self.run.depth, (*counters, *self.run.values[:depth])))
        shape = (self.row, self.lane, self.sums, self.height, self.width)
        action = Kernel(
            accumulation, operands, *shape, is_full, known[0], known[1], known[2], known[3:], self.run.values
        )
        return Run(calls.coalesce(), tuple(counter(self.run.depth + index) for index in range(depth)), action=action)


def _before(steps: isl.Set, depth: int) -> isl.Set:
    """The steps that some step of the set comes after."""
    count = steps.dim(_SET)
    same = " and ".join(f"d{index} {'=' if index < depth else '<'} c{index}" for index in range(depth + 1))
    return steps.apply(pairs_of(count, count, same))


def _is_solid(points: isl.Set, outer: int) -> bool:
    """Whether it has no holes while its first dimensions are fixed, so that its ends describe it."""
    inner = points.dim(_SET) - outer
    filled = points.remove_divs().intersect(points.project_out(_SET, outer, inner).add_dims(_SET, inner))
    return bool(points.n_basic_set() == 1 and filled.is_subset(points))
