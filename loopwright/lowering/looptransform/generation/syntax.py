"""Has isl turn a plan into a tree of loops and conditions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from typing import Any

import islpy as isl

from loopwright.analysis.polyhedral.boxes import has_fixed_box
from loopwright.analysis.polyhedral.expressions import (
    TRUE,
    Condition,
    Expr,
    all_of,
    as_extreme,
    counter,
    equal,
    named,
    symbol,
)
from loopwright.analysis.polyhedral.sets import (
    is_strict,
    map_of,
    names,
    operands_of,
    read_condition,
    read_expression,
    set_of,
    union,
)
from loopwright.lowering.looptransform.generation.loose_bounds import loose_bounds, shadow_of
from loopwright.lowering.looptransform.generation.plan import Item, Level, Run, Scope, runs_in

_KIND: Any = isl.ast_node_type


@dataclass
class For:
    """The loop at depth k counts `gk` upwards; for a band that falls, that is minus its value."""

    iterator: str
    first: Expr
    last: Expr
    step: int
    body: list[Node]


@dataclass
class If:
    condition: Condition
    then: list[Node]
    otherwise: list[Node]


@dataclass
class Mark:
    """What isl made of a level or a scope. A level that runs once has no loop."""

    item: Item
    body: list[Node]


@dataclass
class Call:
    run: Run
    counters: list[Expr]
    values: list[Expr]
    """Of the loops around it."""


@dataclass
class Let:
    """In `body`, some symbols have these values."""

    values: dict[str, Expr]
    body: list[Node]


Node = For | If | Mark | Call | Let


def syntax_of(items: Sequence[Item]) -> list[Node]:
    runs = [item for item in items if isinstance(item, Run) and not item.depth and item.points.plain_is_universe()]
    return [Call(run, [], []) for run in runs] if len(runs) == len(items) else _Generator(items).nodes


@contextmanager
def _statements_kept_in_their_loops() -> Iterator[None]:
    """Or isl might take a loop's last statement out of the scope of its buffers. All users of isl share the option."""
    context = isl.DEFAULT_CONTEXT
    usual = context.get_ast_build_group_coscheduled()
    context.set_ast_build_group_coscheduled(1)
    try:
        yield
    finally:
        context.set_ast_build_group_coscheduled(usual)


class _Generator:
    def __init__(self, items: Sequence[Item], outside: int = 0) -> None:
        """The first `outside` loops are written already, and their values are the parameters `v0, ...`."""
        self._outside = outside
        self._sealed: dict[Run, Level] = {}
        """The loop that each of these runs stands for."""
        self._items: dict[str, Item] = {}
        self._points: dict[Run, isl.Set] = {}
        schedule = self._sequence(items, outside)
        build = isl.AstBuild.from_context(isl.Set.universe(schedule.get_domain().get_space().params()))
        iterators = isl.IdList.alloc(isl.DEFAULT_CONTEXT, 0)
        for depth in range(outside, max(len(run.values) for run in self._points)):
            iterators = iterators.add(isl.Id(f"g{depth}"))
        with _statements_kept_in_their_loops():
            self.nodes = self._read(build.set_iterators(iterators).node_from_schedule(schedule))

    def _sequence(self, items: Sequence[Item], depth: int) -> isl.Schedule:
        return reduce(isl.Schedule.sequence, [self._schedule(item, depth) for item in items])

    def _schedule(self, item: Item, depth: int) -> isl.Schedule:
        name = f"item{len(self._items)}"
        self._items[name] = item
        if isinstance(item, Run):
            self._points[item] = self._points_of(item).set_tuple_name(name)
            return isl.Schedule.from_domain(isl.UnionSet.from_set(self._points[item]))
        if isinstance(item, Scope):
            return self._sequence(item.body, depth).get_root().child(0).insert_mark(isl.Id(name)).get_schedule()
        if item.band.sealed:
            return self._schedule(self._stand_in(item, depth), depth)
        inner = self._sequence(item.body, depth + 1)
        node = inner.insert_partial_schedule(self._times(item, depth)).get_root().child(0)
        node = node.band_member_set_ast_loop_type(0, getattr(isl.ast_loop_type, self._style(item, depth)))
        return node.insert_mark(isl.Id(name)).get_schedule()

    def _points_of(self, run: Run) -> isl.Set:
        outer = list(map(symbol, names("v", self._outside)))
        points = run.points.intersect(set_of(names("c", run.depth), all_of(map(equal, run.values, outer))))
        dimensions = (*map(counter, range(run.depth)), *outer, *run.values[self._outside :])
        return points.apply(map_of(run.depth, dimensions)).coalesce()

    def _stand_in(self, level: Level, depth: int) -> Run:
        points = shadow_of(level, depth) if depth > self._outside else set_of(names("c", depth), TRUE)
        run = Run(points, tuple(map(counter, range(depth))))
        self._sealed[run] = level
        return run

    def _runs_in(self, items: Sequence[Item]) -> list[Run]:
        inside = set(runs_in(items))
        hidden = [run for run, level in self._sealed.items() if not inside.isdisjoint(runs_in(level.body))]
        return [run for run in (*runs_in(items), *hidden) if run in self._points]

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

        return isl.MultiUnionPwAff.from_union_pw_aff(
            reduce(isl.UnionPwAff.union_add, map(time, self._runs_in(level.body)))
        )

    def _read(self, node: isl.AstNode) -> list[Node]:
        kind = node.get_type()
        if kind == _KIND.block:
            children = node.block_get_children()
            return [each for index in range(children.n_ast_node()) for each in self._read(children.get_at(index))]
        if kind == _KIND.mark:
            return [Mark(self._items[node.mark_get_id().get_name()], self._read(node.mark_get_node()))]
        if kind == _KIND.if_:
            otherwise = self._read(node.if_get_else_node()) if node.if_has_else_node() else []
            return [If(read_condition(node.if_get_cond()), self._read(node.if_get_then_node()), otherwise)]
        if kind == _KIND.for_:
            iterator, first = node.for_get_iterator().get_id().get_name(), read_expression(node.for_get_init())
            test = node.for_get_cond()
            last = first if node.for_is_degenerate() else read_expression(test.get_op_arg(1)) - is_strict(test)
            return [
                For(iterator, first, last, node.for_get_inc().get_val().to_python(), self._read(node.for_get_body()))
            ]
        name, *arguments = operands_of(node.user_get_expr())
        run, values = self._items[name.get_id().get_name()], list(map(read_expression, arguments))
        assert isinstance(run, Run)
        if run in self._sealed:
            return [Let(named("v", values[run.depth :]), [_sealed_loop(self._sealed[run], run.depth)])]
        return [Call(run, values[: run.depth], values[run.depth :])]


def _sealed_loop(level: Level, depth: int) -> Node:
    body = Let({f"v{depth}": symbol(f"g{depth}")}, _Generator(level.body, depth + 1).nodes)
    return Mark(level, [For(f"g{depth}", *loose_bounds(level, depth), 1, [body])])


def expressions_in(nodes: Iterable[Node]) -> Iterator[Expr]:
    """All that will be computed; of a minimum or maximum, the arguments."""
    for node in nodes:
        match node:
            case For():
                pending, children = [node.first, node.last], node.body
            case If():
                pending, children = list(_margins(node.condition)), node.then + node.otherwise
            case Call():
                pending, children = [each for each in node.counters if node.run.parts or each not in node.values], []
            case Let():
                pending, children = list(node.values.values()), node.body
            case Mark():
                pending, children = [], node.body
        while pending:
            parts = as_extreme(expression := pending.pop())
            pending += parts[1] if parts else []
            yield from [] if parts else [expression]
        yield from expressions_in(children)


def _margins(condition: Condition) -> Iterator[Expr]:
    yield condition.expression
    for part in condition.parts:
        yield from _margins(part)
