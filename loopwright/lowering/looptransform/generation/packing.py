"""Lays out the buffer of a `pack`, and plans the copies to and from it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import islpy as isl

from loopwright.analysis.polyhedral.boxes import extent_of
from loopwright.analysis.polyhedral.elementwise import largest_expression
from loopwright.analysis.polyhedral.expressions import Expr, counter, named
from loopwright.analysis.polyhedral.model import Array, Reference
from loopwright.analysis.polyhedral.schedule import Band, Leaf, Packing, Schedule
from loopwright.analysis.polyhedral.sets import image, union
from loopwright.dialects import prog
from loopwright.lowering.looptransform.generation.buffers import Buffer
from loopwright.lowering.looptransform.generation.plan import Item, Level, Run, Scope, plain_level
from loopwright.lowering.looptransform.generation.site import Site
from loopwright.lowering.looptransform.transformations.shapes import malformed, misshapen

_Indices = dict[Reference, Sequence[Expr]]


def with_packings(items: list[Item], schedule: Schedule) -> list[Item]:
    packed: list[Item] = []
    for item in items:
        band = item.band if isinstance(item, Level) else None
        if not isinstance(item, Run):
            item.body = with_packings(item.body, schedule)
        for packing in band.packings if band else ():
            assert band is not None
            item = _Packer(schedule, band, packing).around(item)
        packed.append(item)
    return packed


def _subscripts(reference: Reference) -> list[Expr]:
    return [each for each in reference.subscripts if each is not None]


class _Packer:
    def __init__(self, schedule: Schedule, band: Band, packing: Packing) -> None:
        self.schedule, self.packing, self.array, self.depth = schedule, packing, packing.array, schedule.depth(band)
        self.band = band
        self.uses = [
            (leaf, each) for leaf in band.leaves for each in leaf.statement.references if each in packing.references
        ]
        for outer in schedule.paths[band]:
            if (outer.width or 1) > 1 or any(each.references & packing.references for each in outer.packings):
                raise misshapen(packing.request, f"loop `{outer.key}` around it is vectorised, or packs the same array")

    def around(self, item: Item) -> Item:
        if not self.uses:
            return item
        indices = self._indices()
        rank, sample = len(indices[self.uses[0][1]]), self.uses[0][1]
        points = self._points(indices, self.uses)
        buffer = Buffer(f"{self.array.spelling}_packed", prog.content_of(sample.access.place), self.array.root)
        if "reads" in self.packing.request.properties and len(indices) == 1:
            buffer.expression = largest_expression(self.schedule.nest, sample)
            buffer.element = buffer.expression.type
        buffer.extents = [extent_of(points, self.depth, self.depth + index) for index in range(rank)]
        buffer.elements, buffer.is_on_heap = indices, self.packing.request.has("heap")
        reads, writes = ([use for use in self.uses if use[1].writes == writes] for writes in (False, True))
        copies = [
            [self._copy(buffer, self._points(indices, uses), uses is writes)] if uses else []
            for uses in (reads, writes)
        ]
        return Scope(buffer, [*copies[0], item, *copies[1]])

    def _points(self, indices: _Indices, uses: Sequence[tuple[Leaf, Reference]]) -> isl.Set:
        """The outer loops' values, then the buffer's subscripts, then the array's."""
        return union(
            image(each.depth, each.domain & leaf.only, [*leaf.values[: self.depth], *indices[each], *_subscripts(each)])
            for leaf, each in uses
        )

    def _indices(self) -> _Indices:
        if layout := self.packing.layout:
            given: _Indices = {
                each: [index.substitute(named("s", _subscripts(each))) for index in layout] for _, each in self.uses
            }
            if not self._is_one_to_one(given):
                raise malformed(self.packing.request, "the layout puts two elements in one place")
            return given
        by_loops: _Indices = {each: self._loop_indices(leaf, each) for leaf, each in self.uses}
        is_uniform = all(by_loops[each] == self._loop_indices(leaf, each) for leaf, each in self.uses)
        ranks = {len(each) for each in by_loops.values()}
        if is_uniform and len(ranks) == 1 and ranks != {0} and self._is_one_to_one(by_loops):
            return by_loops
        leaf, sample = self.uses[0]
        order = sorted(
            range(len(sample.subscripts)), key=lambda index: -self._innermost(leaf, _subscripts(sample)[index])
        )
        return {each: [_subscripts(each)[index] for index in order] for _, each in self.uses}

    def _innermost(self, leaf: Leaf, subscript: Expr) -> int:
        return max(
            (depth for depth, value in enumerate(leaf.values) if value.counters & subscript.counters), default=-1
        )

    def _loop_indices(self, leaf: Leaf, reference: Reference) -> list[Expr]:
        """One for each loop that moves through the array: a vector loop first, and then from the inside out."""
        moving = set().union(*(each.counters for each in _subscripts(reference)))
        loops = list(zip(self.schedule.paths[leaf], leaf.coordinates, strict=True))[self.depth :][::-1]
        return [
            coordinate.position(band.step) if band.size else coordinate.value // band.step
            for band, coordinate in sorted(loops, key=lambda loop: (loop[0].width or 1) == 1)
            if coordinate.value.counters & moving
        ]

    def _is_one_to_one(self, indices: _Indices) -> bool:
        points, rank = self._points(indices, self.uses), len(indices[self.uses[0][1]])
        to_array = isl.Map.from_range(points).move_dims(isl.dim_type.in_, 0, isl.dim_type.out, self.depth, rank)
        to_array = to_array.move_dims(
            isl.dim_type.param, to_array.dim(isl.dim_type.param), isl.dim_type.out, 0, self.depth
        )
        return bool(to_array.is_single_valued() and (self.packing.request.has("repeat") or to_array.is_injective()))

    def _copy(self, buffer: Buffer, points: isl.Set, is_back: bool) -> Item:
        rank, depth = len(buffer.extents), self.depth
        counters = [counter(index) for index in range(points.dim(isl.dim_type.set))]
        indices = counters[depth : depth + rank]
        action = _Copy(buffer, indices, self.array, counters[depth + rank :], is_back)
        order = self._copy_order(buffer)
        item: Item = Run(points, (*counters[:depth], *(indices[index] for index in order)), action=action)
        for index in reversed(order):
            item = level = plain_level(f"{self.array.spelling}_{index + 1}", [item])
            if self.schedule.nest.settings.output == "native":
                is_parallel = self.band.parallel and index == order[0] and rank > 1
                level.band = replace(
                    level.band, width=self._copy_width(buffer) if index == order[-1] else None, parallel=is_parallel
                )
        return item

    def _moved_by(self, buffer: Buffer, index: int) -> list[int]:
        """The subscripts of the array that change with one of the buffer's."""
        reference = self.uses[0][1]
        counters = buffer.elements[reference][index].counters
        return [dimension for dimension, each in enumerate(_subscripts(reference)) if each.counters & counters]

    def _copy_order(self, buffer: Buffer) -> list[int]:
        """The buffer is written along its rows, and the array is read in its own order as far as that allows."""
        outer = range(len(buffer.extents) - 1, 0, -1)
        return [*sorted(outer, key=lambda index: -max(self._moved_by(buffer, index), default=0)), 0]

    def _copy_width(self, buffer: Buffer) -> int:
        """Gathers would be slower than single loads."""
        lanes = self.schedule.nest.settings.vector_bytes // (prog.size_of(buffer.element) or prog.WORD)
        row = buffer.extents[0].size.number
        return (
            1 if self._moved_by(buffer, 0) != [0] else row if row and row % lanes == 0 and row <= 4 * lanes else lanes
        )


@dataclass(frozen=True)
class _Copy:
    buffer: Buffer
    indices: Sequence[Expr]
    array: Array
    subscripts: Sequence[Expr]
    is_back: bool

    def __call__(self, site: Site) -> None:
        with site.builder.statement():
            packed, original = self.buffer.place(site, self.indices), site.element_of(self.array, self.subscripts)
            source, target = (packed, original) if self.is_back else (original, packed)
            value = site.builder.load(source)
            if self.buffer.expression is not None:
                (reference,) = self.buffer.elements
                value = site.builder.copy(self.buffer.expression, {reference.access.op.results[0]: value})
            site.builder.store(value, target)
