"""Has isl turn a plan into a tree of loops and conditions."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

import islpy as isl

from loopwright.analysis.polyhedral.boxes import has_fixed_box
from loopwright.analysis.polyhedral.expressions import counter
from loopwright.analysis.polyhedral.sets import map_of, union
from loopwright.lowering.looptransform.generation.plan import Item, Level, Run, Scope, runs_in


class Syntax:
    """Marks and calls in `tree` are named by the keys of `items`. A call has a run's counters, then its loops' values.

    The loop at depth k counts `gk` upwards; for a band that falls, that is minus its value.
    """

    def __init__(self, items: Sequence[Item]) -> None:
        self.items: dict[str, Item] = {}
        self._points: dict[Run, isl.Set] = {}
        # Or isl might take a loop's last statement out of it, and so out of the scope of its buffers.
        isl.DEFAULT_CONTEXT.set_ast_build_group_coscheduled(1)
        schedule = self._sequence(items, 0)
        build = isl.AstBuild.from_context(isl.Set.universe(schedule.get_domain().get_space().params()))
        iterators = isl.IdList.alloc(isl.DEFAULT_CONTEXT, 0)
        for depth in range(max(len(run.values) for run in self._points)):
            iterators = iterators.add(isl.Id(f"g{depth}"))
        self.tree: isl.AstNode = build.set_iterators(iterators).node_from_schedule(schedule)

    def _sequence(self, items: Sequence[Item], depth: int) -> isl.Schedule:
        return reduce(isl.Schedule.sequence, [self._schedule(item, depth) for item in items])

    def _schedule(self, item: Item, depth: int) -> isl.Schedule:
        name = f"item{len(self.items)}"
        self.items[name] = item
        if isinstance(item, Run):
            dimensions = (*map(counter, range(item.depth)), *item.values)
            self._points[item] = item.points.apply(map_of(item.depth, dimensions)).coalesce().set_tuple_name(name)
            return isl.Schedule.from_domain(isl.UnionSet.from_set(self._points[item]))
        if isinstance(item, Scope):
            return self._sequence(item.body, depth).get_root().child(0).insert_mark(isl.Id(name)).get_schedule()
        inner = self._sequence(item.body, depth + 1)
        node = inner.insert_partial_schedule(self._times(item, depth)).get_root().child(0)
        node = node.band_member_set_ast_loop_type(0, getattr(isl.ast_loop_type, self._style(item, depth)))
        return node.insert_mark(isl.Id(name)).get_schedule()

    def _style(self, level: Level, depth: int) -> str:
        """isl unrolls only from one affine lower bound."""
        if level.style != "unroll":
            return level.style
        points = union(run.points.apply(map_of(run.depth, run.values[: depth + 1])) for run in runs_in(level.body))
        return "unroll" if has_fixed_box(points, depth, level.band.step < 0) else "default"

    def _times(self, level: Level, depth: int) -> isl.MultiUnionPwAff:
        def time(run: Run) -> isl.UnionPwAff:
            space = isl.LocalSpace.from_space(self._points[run].get_space())
            value = isl.Aff.var_on_domain(space, isl.dim_type.set, run.depth + depth)
            return isl.UnionPwAff.from_pw_aff(isl.PwAff.from_aff(value if level.band.step > 0 else value.neg()))

        return isl.MultiUnionPwAff.from_union_pw_aff(reduce(isl.UnionPwAff.union_add, map(time, runs_in(level.body))))
