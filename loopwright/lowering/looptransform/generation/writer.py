"""Writes a plan as `prog` loops."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from fractions import Fraction
from itertools import count

from xdsl.ir import SSAValue

from loopwright.analysis.polyhedral.expressions import ZERO, Expr, Floor, as_extreme, extreme, in_range, named, symbol
from loopwright.analysis.polyhedral.legality import Verdict
from loopwright.analysis.polyhedral.schedule import Band
from loopwright.analysis.polyhedral.symbolic import Bounds
from loopwright.dialects import prog
from loopwright.lowering.looptransform.generation.cloning import Cloner, Views
from loopwright.lowering.looptransform.generation.headers import Headers, copy_directives
from loopwright.lowering.looptransform.generation.lockstep import keeps_lockstep
from loopwright.lowering.looptransform.generation.plan import Item, Level, Scope
from loopwright.lowering.looptransform.generation.privatising import Web
from loopwright.lowering.looptransform.generation.site import Site, is_fortran
from loopwright.lowering.looptransform.generation.syntax import (
    Call,
    For,
    If,
    Let,
    Mark,
    Node,
    expressions_in,
    syntax_of,
)


class Writer:
    def __init__(
        self, verdict: Verdict, private: Mapping[SSAValue, Sequence[Web]], computed: set[SSAValue], views: Views
    ) -> None:
        self.verdict, self.private, self.computed, self.views = verdict, private, computed, views
        self.schedule = verdict.order.schedule
        self.nest = self.schedule.nest
        self._headers = Headers(self.nest)
        self._has_scopes = not is_fortran(self.nest.ops[0])
        self._replaced: set[SSAValue] = set()
        self._numbers = count()
        self._assigned: list[SSAValue] = []
        """The variables from outside that runs have been made to set."""

    def write(self, items: Sequence[Item], site: Site) -> None:
        self._nodes(syntax_of(items), site, (), True)

    def _nodes(self, nodes: Sequence[Node], site: Site, levels: tuple[Level, ...], is_crowded: bool = False) -> None:
        """`is_crowded` says that other statements share the block."""
        is_crowded |= len(nodes) > 1
        for node in nodes:
            match node:
                case Mark(Scope(buffer)):
                    inside = replace(site, buffers={**site.buffers, buffer: buffer.declare(site)})
                    self._replaced.update([buffer.original] * buffer.replaces_declaration)
                    self._nodes(node.body, inside, levels, is_crowded)
                case Mark(Level() as level):
                    self._nodes(_with_a_loop(node.body, level, len(levels)), site, (*levels, level), is_crowded)
                case Let():
                    self._nodes(node.body, _with_values(site, node.values), levels, is_crowded)
                case If():
                    self._branch(node, site, levels)
                case For():
                    self._loop(node, site, levels)
                case Call():
                    self._call(node, site, is_crowded)

    def _branch(self, node: If, site: Site, levels: tuple[Level, ...]) -> None:
        condition = node.condition.substitute(site.meanings)
        with site.builder.if_(lambda: site.condition(condition)) as branch:
            self._nodes(node.then, site.given(condition), levels)
        with site.builder.inside(branch.otherwise):
            self._nodes(node.otherwise, site.given(~condition) if node.otherwise else site, levels)

    def _call(self, call: Call, site: Site, is_crowded: bool) -> None:
        run = call.run
        site = replace(_with_values(site, named("c", call.counters) | named("v", call.values)), run_values=run.values)
        if run.action is not None:
            run.action(site)
            return
        cloner = Cloner(self.nest, run, site, self.computed, self.views)
        declared = {
            op.place
            for part in run.parts
            for op in part.leading
            if isinstance(op, prog.Declaration) and prog.span_of(op)
        }
        declares = declared - {each.original for each in site.buffers if each.replaces_declaration}
        with site.builder.scope() if is_crowded and declares and self._has_scopes else nullcontext():
            cloner.write()
        self._assigned += cloner.assigned
        for loop, band in run.marks.items():
            if loop.op in cloner.loops:
                self._mark(cloner.loops[loop.op], band, site, [], cloner.copies)

    def _loop(self, node: For, site: Site, levels: tuple[Level, ...]) -> None:
        own = levels[: int(node.iterator[1:]) + 1]
        band, name = own[-1].band, f"w{next(self._numbers)}"
        is_scaled = band.scale and not site.parameters.is_native and _takes_multiples(node, band.scale[1])
        start, scale = band.scale if band.scale and is_scaled else (ZERO, 1)
        scale *= 1 if band.step > 0 else -1
        sign = 1 if scale > 0 else -1
        low, high = node.first.substitute(site.meanings), node.last.substitute(site.meanings)
        distance = _unrounded(high * abs(scale), abs(scale) if node.step == 1 else 1)
        bounds = Bounds(start + low * scale, start + distance * sign, node.step * scale)
        inside = site.where({node.iterator: (symbol(name) - start) * Fraction(1, scale)})
        inside = inside.given(in_range(symbol(name), bounds.first, bounds.last, sign))
        source = self._headers.source_loop(own, site) if node.first != node.last else None
        op, assigned = self._headers.open(band, source, bounds, site), len(self._assigned)
        if source is not None and op.counter is not source.op.counter and prog.span_of(op):
            inside = replace(inside, stand_ins={**site.stand_ins, op.counter: source.op.counter})
        with site.builder.inside(op.body):
            self._nodes(node.body, inside.counting(name, op.counter), levels)
        copy_directives(band, "end", site)
        self._mark(op, band, site, self._assigned[assigned:], {})
        # With a longer step, a group of lanes would span more iterations than were checked.
        if band.width and band in self.verdict.carrying and (node.step > abs(band.step) or not keeps_lockstep(node)):
            op.set(width=None)
            prog.remark(
                self.nest.ops[0], "decision", f"loop `{band.key}` stays scalar: its lanes would lose their order"
            )

    def _mark(
        self, op: prog.LoopOp, band: Band, site: Site, assigned: Sequence[SSAValue], copies: Mapping[SSAValue, SSAValue]
    ) -> None:
        op.set(names=prog.words(name for name in band.names[:-1] if not name.startswith("#")))
        op.set(width=band.width or op.width, links=band.links)
        if (band.width or 1) == 1 and not band.parallel:
            return
        op.add_flags(*["parallel"] * band.parallel, *["independent"] * (band not in self.verdict.carrying))
        statements = set(band.statements)
        private = [
            variable for variable, webs in self.private.items() if any(self._has_many(web, band) for web in webs)
        ]
        wanted = dict.fromkeys([*assigned, *private], prog.Sharing.PRIVATE) | self.verdict.reductions.get(band, {})
        buffers = {
            each.original: each for each in site.buffers if each.replaces_declaration and statements & each.users
        }
        sharings = op.sharings
        for variable, sharing in wanted.items():
            buffer = buffers.get(variable)
            place = copies.get(variable, variable) if buffer is None else site.buffers[buffer]
            is_used = any(op.is_ancestor(use.operation) for use in place.uses) and not op.is_ancestor(place.owner)
            # What is left of a variable whose buffer is inside the loop is only given its final value.
            is_replaced = variable in self._replaced if buffer is None else buffer.is_expanded
            if is_used and not is_replaced:
                sharings[place] = sharing
        op.share(sharings)

    def _has_many(self, web: Web, band: Band) -> bool:
        """Whether the iterations of a loop work on different copies of a variable."""
        leaves = [leaf for leaf in band.leaves if leaf.statement in web.statements]
        return any(number < web.depth for leaf in leaves for number in leaf.values[self.schedule.depth(band)].counters)


def _with_values(site: Site, values: Mapping[str, Expr]) -> Site:
    return site.where({name: value.substitute(site.meanings) for name, value in values.items()})


def _with_a_loop(body: list[Node], level: Level, depth: int) -> list[Node]:
    """A directive such as `omp for` needs its loop, even if that runs once."""
    iterator = f"g{depth}"

    def has_loop(nodes: Sequence[Node]) -> bool:
        return any(
            has_loop(each.then + each.otherwise)
            if isinstance(each, If)
            else isinstance(each, For) and each.iterator == iterator
            for each in nodes
        )

    return [For(iterator, ZERO, ZERO, 1, body)] if level.band.directives and not has_loop(body) else body


def _takes_multiples(loop: For, scale: int) -> bool:
    """Whether the number of a tile is used only to find where it starts."""
    name = loop.iterator
    uses = [(each, each.coefficient(name)) for each in expressions_in(loop.body) if name in each.symbols]
    return all(by.constant % scale == 0 and name not in (each - by * symbol(name)).symbols for each, by in uses)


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
