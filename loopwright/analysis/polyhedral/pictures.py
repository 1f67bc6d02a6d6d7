"""Samples the iterations of two loops of a nest, with the dependences between them and the tiles that they fall in."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from math import prod
from typing import Any

import islpy as isl

from loopwright.analysis.polyhedral.dependences import dependences_of
from loopwright.analysis.polyhedral.expressions import (
    Choice,
    Compound,
    Condition,
    Expr,
    Extreme,
    Floor,
    constant,
    symbol,
)
from loopwright.analysis.polyhedral.schedule import Leaf, Schedule
from loopwright.analysis.polyhedral.sets import TooHard, budget, names, set_of
from loopwright.analysis.polyhedral.wording import parameter_names
from loopwright.support.stories import Picture, Plot, Point

_CLOSE = 8
_WIDE = 48
"""Iterations along each side of the two plots."""
_TILES_ACROSS = 3
_FAR = 1 << 30
_COLOURS = 8
_MOST_DEPENDENCES = 200
_SET: Any = isl.dim_type.set


def picture_of(schedule: Schedule) -> Picture | None:
    """Of the statement that is in the most loops."""
    leaf = max(schedule.leaves, key=lambda each: (each.statement.depth, len(each.statement.references)), default=None)
    if leaf is None or not leaf.statement.depth:
        return None
    try:
        with budget():
            return _Sampler(schedule, leaf).picture()
    except TooHard:
        return None


def _value(expression: Expr, values: Mapping[str, int]) -> int:
    def of_atom(atom: str) -> int:
        if not isinstance(atom, Compound):
            return values[atom]
        arguments = [_value(each, values) for each in atom.arguments]
        if isinstance(atom, Choice):
            return arguments[not _holds(atom.condition, values)]
        if isinstance(atom, Extreme):
            return max(arguments) if atom.function == "max" else min(arguments)
        assert isinstance(atom, Floor)
        return arguments[0] // atom.divisor

    return int(sum(by * prod(map(of_atom, atoms)) for atoms, by in expression.terms.items()))


def _holds(condition: Condition, values: Mapping[str, int]) -> bool:
    if condition.kind in (">=", "="):
        margin = _value(condition.expression, values)
        return margin == 0 or (margin > 0 and condition.kind == ">=")
    return (all if condition.kind == "and" else any)(_holds(each, values) for each in condition.parts)


def _period(expression: Expr, counter: str) -> int:
    """About how many steps of the counter a tile's number takes to change. 0 if it is no such number."""
    floors = [symbol(atom) for atoms in expression.terms for atom in atoms if isinstance(atom, Floor)]
    start = dict.fromkeys(expression.symbols, 0)
    changes = [abs(_value(each, start | {counter: _FAR}) - _value(each, start)) for each in floors]
    return max((round(_FAR / change) for change in changes if change), default=0)


def _points(points: isl.Set) -> Iterator[list[int]]:
    found: list[isl.Point] = []
    points.foreach_point(found.append)
    for point in found:
        yield [point.get_coordinate_val(_SET, index).to_python() for index in range(points.dim(_SET))]


class _Sampler:
    def __init__(self, schedule: Schedule, leaf: Leaf) -> None:
        self.schedule, self.leaf, self.statement = schedule, leaf, leaf.statement
        self.counters = names("c", self.statement.depth)
        self.dependences = [
            each
            for each in dependences_of(schedule.nest).listed
            if each.level is not None
            and each.source.depth == each.target.depth == self.statement.depth
            and each.source.loops[0] is each.target.loops[0] is self.statement.loops[0]
        ][:_MOST_DEPENDENCES]
        self.periods = [next(filter(None, (_period(value, at) for value in leaf.values)), 0) for at in self.counters]
        """Of the outermost tiles along each counter."""
        carriers = {each.level for each in self.dependences}
        ranked = sorted(
            range(len(self.counters)), key=lambda at: (at in carriers, -at if self.periods[at] else at - _FAR)
        )
        self.axes = sorted(ranked[-2:])
        self.size = max(_TILES_ACROSS * max(self.periods[axis] for axis in self.axes), 2 * _CLOSE)
        lowest = {name for loop in self.statement.loops for name in (loop.first, loop.last)[loop.step < 0].symbols}
        highest = {name for loop in self.statement.loops for name in (loop.last, loop.first)[loop.step < 0].symbols}
        self.values = {name: 1 if name in lowest - highest else self.size for name in parameter_names(schedule.nest)}

    def picture(self) -> Picture | None:
        domain = set_of(self.counters, self.statement.domain.substitute(self._constants()))
        if domain.is_empty() or not domain.is_bounded():
            return None
        for depth, counter in enumerate(self.counters):
            if depth not in self.axes:
                least, most = domain.dim_min_val(depth).to_python(), domain.dim_max_val(depth).to_python()
                later = domain.lower_bound_val(_SET, depth, min(least + 1, most))
                self.values[counter] = later.dim_min_val(depth).to_python()
                domain = domain.fix_val(_SET, depth, self.values[counter])
        starts = [domain.dim_min_val(axis).to_python() for axis in self.axes]
        lengths = [domain.dim_max_val(axis).to_python() - at + 1 for axis, at in zip(self.axes, starts, strict=True)]
        spans = [_TILES_ACROSS * self.periods[axis] or self.size for axis in self.axes]
        steps = [abs(self.statement.loops[axis].step) for axis in self.axes]
        strides = [-(-min(*most) // (_WIDE * step)) * step for *most, step in zip(lengths, spans, steps, strict=True)]
        close = self._plot(starts, steps, _CLOSE)
        plots = [close._replace(arrows=self._arrows(starts, steps, close))]
        if any(self.periods[axis] >= _CLOSE for axis in self.axes):
            plots.append(self._plot(starts, strides, _WIDE))
        if not (self.axes[1:] or plots[1:] or plots[0].arrows):
            return None
        spellings = ["", *(self.statement.loops[axis].spelling for axis in self.axes)]
        return Picture((spellings[-2], spellings[-1]), self._sizes(), plots)

    def _constants(self) -> dict[str, Expr]:
        return {name: constant(value) for name, value in self.values.items()}

    def _sizes(self) -> str:
        spellings = parameter_names(self.schedule.nest)
        spellings |= {name: loop.spelling for name, loop in zip(self.counters, self.statement.loops, strict=True)}
        used = self.statement.domain.symbols
        return ", ".join(f"{spellings[name]} = {value}" for name, value in self.values.items() if name in used)

    def _plot(self, starts: Sequence[int], strides: Sequence[int], side: int) -> Plot:
        grouping, numbers = self._grouping(strides, side)
        origin, by = (0, *starts)[-2:], (1, *strides)[-2:]

        def colour(row: int, column: int) -> int | None:
            point = (origin[0] + row * by[0], origin[1] + column * by[1])[-len(self.axes) :]
            values = self.values | {self.counters[axis]: at for axis, at in zip(self.axes, point, strict=True)}
            if not _holds(self.statement.domain, values):
                return None
            return sum(each(values) * (3, 1, 4, 2)[index % 4] for index, each in enumerate(numbers)) % _COLOURS

        groups = [[colour(row, column) for column in range(side)] for row in range(side if self.axes[1:] else 1)]
        return Plot((origin[0], origin[1]), (by[0], by[1]), groups, grouping=grouping)

    def _grouping(self, strides: Sequence[int], side: int) -> tuple[str, list[Callable[[Mapping[str, int]], int]]]:
        """The numbers of the tiles that are neither too small nor too large to see; failing that, of the vectors."""

        def is_visible(value: Expr) -> bool:
            sizes = [_period(value, self.counters[axis]) / by for axis, by in zip(self.axes, strides, strict=True)]
            return any(2 <= each < side for each in sizes)

        def number(value: Expr) -> Callable[[Mapping[str, int]], int]:
            return lambda values: _value(value, values)

        if tiles := list(filter(is_visible, self.leaf.values)):
            return "tile", list(map(number, tiles))
        placed = list(zip(self.schedule.paths[self.leaf], self.leaf.coordinates, strict=True))
        for band, coordinate in placed:
            if (band.width or 1) > 1 and coordinate.value.counters.intersection(self.axes):
                others = [self.statement.loops[at].counter for at in self.axes if at not in coordinate.value.counters]
                return "vector", list(map(number, [coordinate.position(band.step) // (band.width or 1), *others]))
        return "", []

    def _arrows(self, starts: Sequence[int], steps: Sequence[int], plot: Plot) -> list[tuple[Point, Point]]:
        def cell(point: Sequence[int]) -> Point:
            offsets = [0, *((at - start) // step for at, start, step in zip(point, starts, steps, strict=True))]
            return offsets[-2], offsets[-1]

        arrows: set[tuple[Point, Point]] = set()
        for pairs in {each.conflict.key: each.conflict.pairs for each in self.dependences}.values():
            ends = self._nearest(pairs, starts, steps)
            arrows.update((cell(each[: len(self.axes)]), cell(each[len(self.axes) :])) for each in _points(ends))
        return sorted(
            (one, other)
            for one, other in arrows
            if one != other and all(plot.groups[row][column] is not None for row, column in (one, other))
        )

    def _nearest(self, pairs: isl.Map, starts: Sequence[int], steps: Sequence[int]) -> isl.Set:
        """Each iteration in the close plot, with the first one that depends on it, on the two axes only."""
        for index in range(pairs.dim(isl.dim_type.param)):
            name = str(pairs.get_dim_name(isl.dim_type.param, index))
            pairs = pairs.fix_val(isl.dim_type.param, index, self.values[name])
        pairs = pairs.project_out(isl.dim_type.param, 0, pairs.dim(isl.dim_type.param))
        for depth, counter in enumerate(self.counters):
            if depth not in self.axes:
                pairs = pairs.fix_val(isl.dim_type.in_, depth, self.values[counter])
        directions = (f"{'-' * (loop.step < 0)}c{depth}" for depth, loop in enumerate(self.statement.loops))
        forwards = isl.Map(f"{{ [{', '.join(self.counters)}] -> [{', '.join(directions)}] }}")
        ends = pairs.apply_range(forwards).lexmin().apply_range(forwards).wrap().flatten()
        for index in reversed(range(ends.dim(_SET))):
            if (depth := index % len(self.counters)) in self.axes:
                start, step = starts[self.axes.index(depth)], steps[self.axes.index(depth)]
                ends = ends.lower_bound_val(_SET, index, start).upper_bound_val(_SET, index, start + _CLOSE * step - 1)
            else:
                ends = ends.project_out(_SET, index, 1)
        return ends
