"""Writes a plan as `prog` loops."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import count

import islpy as isl
from xdsl.dialects.builtin import i32, i64
from xdsl.ir import Operation, SSAValue

from loopwright.analysis.liveness import is_live_out
from loopwright.analysis.places import variable_of
from loopwright.analysis.polyhedral.expressions import (
    TRUE,
    ZERO,
    Condition,
    Expr,
    Floor,
    as_extreme,
    between,
    constant,
    extreme,
    named,
    symbol,
)
from loopwright.analysis.polyhedral.extraction import directive_kind
from loopwright.analysis.polyhedral.legality import Verdict
from loopwright.analysis.polyhedral.model import Loop
from loopwright.analysis.polyhedral.schedule import Band
from loopwright.analysis.polyhedral.sets import condition_of, operands_of, read_condition, read_expression
from loopwright.dialects import prog
from loopwright.lowering.looptransform.generation.buffers import declare_like
from loopwright.lowering.looptransform.generation.cloning import Cloner, all_ops, is_fixed_mention
from loopwright.lowering.looptransform.generation.plan import Item, Level, Run, Scope, runs_in
from loopwright.lowering.looptransform.generation.privatising import Web
from loopwright.lowering.looptransform.generation.site import Site, is_fortran
from loopwright.lowering.looptransform.generation.syntax import Syntax

_NODE = isl.ast_node_type


@dataclass(frozen=True)
class _Range:
    first: Expr
    last: Expr
    step: int


class Writer:
    def __init__(
        self,
        verdict: Verdict,
        private: Mapping[SSAValue, Sequence[Web]],
        computed: set[SSAValue],
        views: Mapping[SSAValue, tuple[SSAValue, Sequence[Expr]]],
    ) -> None:
        self.verdict, self.private, self.computed, self.views = verdict, private, computed, views
        self.schedule = verdict.order.schedule
        self.nest = self.schedule.nest
        self.is_fortran = is_fortran(self.nest.ops[0])
        self._free: dict[SSAValue, bool] = {}
        self._numbers = count()
        self._items: dict[str, Item] = {}
        self._assigned: list[SSAValue] = []

    def write(self, items: Sequence[Item], site: Site) -> None:
        if all(
            isinstance(item, Run) and item.parts and not item.depth and condition_of(item.points) == TRUE
            for item in items
        ):
            for run in runs_in(items):
                self._run(run, site, len(items) > 1)
        elif items:
            syntax = Syntax(items)
            self._items = syntax.items
            self._node(syntax.tree, site, (), True)

    def _node(self, node: isl.AstNode, site: Site, levels: tuple[Level, ...], is_crowded: bool) -> None:
        """`is_crowded` says that other statements share the block."""
        kind, builder = node.get_type(), site.builder
        if kind == _NODE.block:
            for child in _children_of(node):
                self._node(child, site, levels, True)
        elif kind == _NODE.mark:
            item = self._items[node.mark_get_id().get_name()]
            if isinstance(item, Scope):
                site = replace(site, buffers={**site.buffers, item.buffer: item.buffer.declare(site)})
            self._node(node.mark_get_node(), site, (*levels, item) if isinstance(item, Level) else levels, is_crowded)
        elif kind == _NODE.if_:
            condition = read_condition(node.if_get_cond()).substitute(site.meanings)
            with builder.if_(lambda: site.condition(condition)) as branch:
                self._node(node.if_get_then_node(), site.given(condition), levels, False)
            if node.if_has_else_node():
                with builder.inside(branch.otherwise):
                    self._node(node.if_get_else_node(), site.given(~condition), levels, False)
        elif kind == _NODE.for_:
            self._loop(node, site, levels)
        else:
            run, arguments = self._call_of(node)
            values = [each.substitute(site.meanings) for each in arguments]
            self._run(run, site.where(named("c", values[: run.depth]) | named("v", values[run.depth :])), is_crowded)

    def _run(self, run: Run, site: Site, is_crowded: bool) -> None:
        site = replace(site, run_values=run.values)
        if run.action is not None:
            run.action(site)
            return
        cloner = Cloner(self.nest, run, site, self.computed, self.views)
        declares = any(
            isinstance(op, prog.Declaration) and prog.span_of(op) for part in run.parts for op in part.leading
        )
        if is_crowded and declares and not self.is_fortran:
            with site.builder.scope():
                cloner.write()
        else:
            cloner.write()
        self._assigned += cloner.assigned
        for loop, band in run.marks.items():
            if loop.op in cloner.loops:
                self._mark(cloner.loops[loop.op], band, site, [], cloner.copies)

    def _loop(self, node: isl.AstNode, site: Site, levels: tuple[Level, ...]) -> None:
        iterator = node.for_get_iterator().get_id().get_name()
        level, name = levels[int(iterator[1:])], f"w{next(self._numbers)}"
        band = level.band
        if band.scale and (site.parameters.is_native or not self._takes_multiples(node, iterator, band.scale[1])):
            band = replace(band, scale=None)
        start, scale = band.scale or (ZERO, 1)
        scale *= 1 if band.step > 0 else -1
        low, high, stride = _bounds_of(node, site)
        last = start + _unrounded(high * abs(scale), abs(scale) * stride if stride == 1 else 1) * (
            1 if scale > 0 else -1
        )
        bounds = _Range(start + low * scale, last, stride * scale)
        inside = site.where({iterator: (symbol(name) - start) * Fraction(1, scale)})
        ends = (bounds.first, bounds.last) if scale > 0 else (bounds.last, bounds.first)
        inside = inside.given(between(ends[0], symbol(name), ends[1]))
        source = self._source_loop(level, int(iterator[1:]), site, levels)
        op, assigned = self._header(band, source, bounds, site), len(self._assigned)
        if source is not None and op.counter is not source.op.counter and prog.span_of(op):
            inside = replace(inside, stand_ins={**site.stand_ins, op.counter: source.op.counter})
        with site.builder.inside(op.body):
            self._node(node.for_get_body(), inside.counting(name, op.counter), levels, False)
        _copy_directives(band, "end", site)
        self._mark(op, level.band, site, self._assigned[assigned:], {})
        if stride > abs(band.step) and level.band in self.verdict.carrying:
            # A group of lanes would span more iterations than were checked.
            op.set(width=None)

    def _takes_multiples(self, node: isl.AstNode, iterator: str, scale: int) -> bool:
        """Whether the number of a tile is used only to find where it starts."""
        uses = [each for each in self._expressions_in(node.for_get_body()) if iterator in each.symbols]
        return all(
            (factor := each.coefficient(iterator)).constant % scale == 0
            and iterator not in (each - factor * symbol(iterator)).symbols
            for each in uses
        )

    def _expressions_in(self, node: isl.AstNode) -> Iterator[Expr]:
        kind, children = node.get_type(), _children_of(node)
        if kind == _NODE.for_:
            pending = [read_expression(node.for_get_init()), read_expression(node.for_get_cond().get_op_arg(1))]
        elif kind == _NODE.if_:
            pending = list(_margins(read_condition(node.if_get_cond())))
        elif kind == _NODE.user:
            run, values = self._call_of(node)
            pending = [each for each in values[: run.depth] if run.parts or each not in values[run.depth :]]
        else:
            pending = []
        while pending:
            parts = as_extreme(expression := pending.pop())
            pending += parts[1] if parts else []
            yield from [] if parts else [expression]
        for child in children:
            yield from self._expressions_in(child)

    def _call_of(self, node: isl.AstNode) -> tuple[Run, list[Expr]]:
        name, *arguments = operands_of(node.user_get_expr())
        run = self._items[name.get_id().get_name()]
        assert isinstance(run, Run)
        return run, list(map(read_expression, arguments))

    def _source_loop(self, level: Level, depth: int, site: Site, levels: tuple[Level, ...]) -> Loop | None:
        """The loop of the source whose counter can serve."""
        runs = [run for run in runs_in(level.body) if run.parts]
        if site.parameters.is_native or not runs or level.band.scale:
            return None
        if not self.is_fortran and any(each.band.directives for each in levels[:depth]):
            # In C, only the counter of the loop that a directive stands before is private.
            return None
        loop = next((each for each in runs[0].parts[0].loops if each.counter == runs[0].values[depth]), None)
        if loop is None or loop.op.counter in (*site.variables.values(), *site.stand_ins.values()):
            return None
        variable = loop.op.counter
        if not self._may_clobber(variable):
            return None
        for run in runs:
            is_same = any(
                each.op.counter is variable and each.counter == run.values[depth] for each in run.parts[0].loops
            )
            for op in all_ops(op for part in run.parts for op in part.ops):
                if variable in op.operands and (isinstance(op, prog.LoopOp) or (not is_same and is_fixed_mention(op))):
                    return None
        return loop

    def _may_clobber(self, variable: SSAValue) -> bool:
        """A counter that is read after the nest may have to keep its value, if its loop is never reached."""
        if variable not in self._free:
            is_reached = any(each.op.counter is variable and each.domain == TRUE for each in self.nest.loops)
            self._free[variable] = is_reached or not is_live_out(variable, self.nest.ops[-1])
        return self._free[variable]

    def _header(self, band: Band, source: Loop | None, bounds: _Range, site: Site) -> prog.LoopOp:
        """An empty loop: with the source's own header if that is still right."""
        builder = site.builder
        if source is not None and (kept := self._kept_header(band, source, bounds, site)) is not None:
            return kept
        ends = (bounds.first, bounds.last, bounds.last + bounds.step, constant(bounds.step))
        kind = prog.content_of(source.op.counter) if source else i32
        if site.parameters.is_native or not all(site.fits(end, kind) for end in ends):
            variable = builder.variable(source.spelling if source else band.spelling, kind := i64)
        elif source is None:
            variable = builder.variable(band.spelling, kind)
        else:
            variable = source.op.counter
            variable = declare_like(builder, variable) if variable.owner in self.nest.invariants.inner else variable
        _copy_directives(band, "loop", site)
        op = builder.add(prog.LoopOp(variable))
        builder.fill(
            op.bounds, lambda: [site.integer(end, kind) for end in (bounds.first, bounds.last, constant(bounds.step))]
        )
        if band.origin is not None:
            op.location = band.origin.op.location
            op.set(
                unroll=band.origin.op.unroll,
                flags=prog.words(each for each in ("reassociate", "sequential") if band.origin.op.has(each)),
            )
        return op

    def _kept_header(self, band: Band, source: Loop, bounds: _Range, site: Site) -> prog.LoopOp | None:
        holders = {
            site.stand_ins.get(variable, variable): (name, variable) for name, variable in site.variables.items()
        }
        outer = {
            f"c{each.depth}": symbol(holders[each.op.counter][0]) for each in source.loops if each.op.counter in holders
        }
        if _Range(source.first.substitute(outer), source.last.substitute(outer), source.step) != bounds:
            return None
        copies = {original: variable for original, (_, variable) in holders.items()}
        for op in prog.walk(source.op.bounds):
            used = variable_of(op.place) if isinstance(op, prog.LoadOp) else None
            is_changed = isinstance(op, prog.LoadOp) and self.nest.invariants.may_change(op.place)
            if used not in copies and (
                is_changed or any(each.owner in self.nest.invariants.inner for each in op.operands)
            ):
                return None
        declaration = source.op.counter.owner
        _copy_directives(band, "loop", site)
        if isinstance(declaration, Operation) and declaration in self.nest.invariants.inner:
            site.builder.move(declaration.clone(copies))
        op = prog.LoopOp(
            copies.get(source.op.counter, source.op.counter), flags=filter(source.op.has, ("reassociate", "sequential"))
        )
        op.location, op.attributes = source.op.location, dict(source.op.attributes)
        op.set(unroll=source.op.unroll)
        op.bounds.block.add_ops(each.clone(copies) for each in source.op.bounds.block.ops)
        return site.builder.move(op)

    def _mark(
        self, op: prog.LoopOp, band: Band, site: Site, assigned: Sequence[SSAValue], copies: Mapping[SSAValue, SSAValue]
    ) -> None:
        op.set(names=prog.words(name for name in band.names[:-1] if not name.startswith("#")))
        if band.width is None and not band.parallel:
            return
        op.set(width=band.width or op.width)
        op.add_flags(
            *(["parallel"] if band.parallel else []), *([] if band in self.verdict.carrying else ["independent"])
        )
        statements = set(band.statements)
        sharings = dict.fromkeys(assigned, prog.Sharing.PRIVATE)
        for variable, webs in self.private.items():
            if any(web.statements & statements and self._has_many(web, band) for web in webs):
                sharings[variable] = prog.Sharing.PRIVATE
        sharings |= self.verdict.reductions.get(band, {})
        replaced = {
            each.original: (each, place)
            for each, place in site.buffers.items()
            if each.replaces_declaration and statements & each.users
        }
        visible = {}
        for variable, sharing in sharings.items():
            buffer, place = replaced.get(variable, (None, copies.get(variable, variable)))
            is_used = any(op.is_ancestor(use.operation) for use in place.uses) and not op.is_ancestor(place.owner)
            if (
                is_used
                and (buffer is None or not buffer.is_expanded)
                and (buffer is not None or not self._is_buffered(variable))
            ):
                visible[place] = sharing
        op.share({**op.sharings, **visible})

    def _is_buffered(self, variable: SSAValue) -> bool:
        return any(
            isinstance(item, Scope) and item.buffer.original is variable and item.buffer.replaces_declaration
            for item in self._items.values()
        )

    def _has_many(self, web: Web, band: Band) -> bool:
        """Whether the iterations of a loop work on different copies of a variable."""
        depth = self.schedule.depth(band)
        leaves = [leaf for leaf in band.leaves if leaf.statement in web.statements]
        return any(number < web.depth for leaf in leaves for number in leaf.values[depth].counters)


def _children_of(node: isl.AstNode) -> list[isl.AstNode]:
    kind = node.get_type()
    if kind == _NODE.block:
        children = node.block_get_children()
        return [children.get_at(index) for index in range(children.n_ast_node())]
    if kind == _NODE.if_:
        return [node.if_get_then_node(), *([node.if_get_else_node()] if node.if_has_else_node() else [])]
    return [node.for_get_body()] if kind == _NODE.for_ else [node.mark_get_node()] if kind == _NODE.mark else []


def _margins(condition: Condition) -> Iterator[Expr]:
    yield condition.expression
    for part in condition.parts:
        yield from _margins(part)


def _copy_directives(band: Band, kind: str, site: Site) -> None:
    for directive in band.directives:
        if directive_kind(directive) == kind:
            site.builder.move(directive.clone())


def _bounds_of(node: isl.AstNode, site: Site) -> tuple[Expr, Expr, int]:
    first = read_expression(node.for_get_init()).substitute(site.meanings)
    if node.for_is_degenerate():
        return first, first, 1
    test = node.for_get_cond()
    last = read_expression(test.get_op_arg(1)) - int(test.get_op_type() == isl.ast_expr_op_type.lt)
    return first, last.substitute(site.meanings), node.for_get_inc().get_val().to_python()


def _unrounded(last: Expr, step: int) -> Expr:
    """A loop that takes whole steps stops by itself at the last multiple."""
    if step == 1:
        return last
    if parts := as_extreme(last):
        return extreme(parts[0], (_unrounded(each, step) for each in parts[1]))
    for atoms, by in last.terms.items():
        if len(atoms) == 1 and isinstance(atom := atoms[0], Floor) and by == step == atom.divisor:
            return last - symbol(atom) * step + atom.arguments[0]
    return last
