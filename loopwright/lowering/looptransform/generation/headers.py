"""Opens a new loop: with the user's own counter, and even the user's own header, where that is still right."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from xdsl.dialects.builtin import i32, i64
from xdsl.ir import Operation, SSAValue

from loopwright.analysis.liveness import is_live_out
from loopwright.analysis.places import variable_of
from loopwright.analysis.polyhedral.expressions import TRUE, constant, symbol
from loopwright.analysis.polyhedral.extraction import directive_kind
from loopwright.analysis.polyhedral.model import Loop, Nest
from loopwright.analysis.polyhedral.schedule import Band
from loopwright.analysis.polyhedral.symbolic import Bounds
from loopwright.dialects import prog
from loopwright.lowering.looptransform.generation.buffers import declare_like
from loopwright.lowering.looptransform.generation.cloning import all_ops, is_fixed_mention
from loopwright.lowering.looptransform.generation.plan import Level, Run, runs_in
from loopwright.lowering.looptransform.generation.site import Site, is_fortran

_LASTING_FLAGS = ("reassociate", "sequential")
"""They hold wherever the loop goes."""


def copy_directives(band: Band, kind: str, site: Site) -> None:
    for directive in band.directives:
        if directive_kind(directive) == kind:
            site.builder.move(directive.clone())


class Headers:
    def __init__(self, nest: Nest) -> None:
        self.nest = nest
        self._free: dict[SSAValue, bool] = {}

    def source_loop(self, levels: Sequence[Level], site: Site) -> Loop | None:
        """The loop of the source whose counter can serve the last of some nested levels."""
        level, depth = levels[-1], len(levels) - 1
        runs = [run for run in runs_in(level.body) if run.parts]
        if site.parameters.is_native or not runs or level.band.scale:
            return None
        if any(each.band.directives for each in levels[:-1]) and not is_fortran(self.nest.ops[0]):
            # In C, only the counter of the loop that a directive stands before is private.
            return None
        loop = next((each for each in runs[0].parts[0].loops if each.counter == runs[0].values[depth]), None)
        if loop is None or loop.op.counter in (*site.variables.values(), *site.stand_ins.values()):
            return None
        is_free = self._may_clobber(loop.op.counter) and not any(_needs(run, loop.op.counter, depth) for run in runs)
        return loop if is_free else None

    def _may_clobber(self, variable: SSAValue) -> bool:
        """A counter that is read after the nest may have to keep its value, if its loop is never reached."""
        if variable not in self._free:
            is_reached = any(each.op.counter is variable and each.domain == TRUE for each in self.nest.loops)
            self._free[variable] = is_reached or not is_live_out(variable, self.nest.ops[-1])
        return self._free[variable]

    def open(self, band: Band, source: Loop | None, bounds: Bounds, site: Site) -> prog.LoopOp:
        """Writes an empty loop, after the directives about it."""
        copies = self._copies_for(source, bounds, site) if source else None
        op = (
            self._copied(band, source, copies, site)
            if source and copies is not None
            else self._new(band, source, bounds, site)
        )
        if model := source or band.origin:
            op.location = model.op.location
            op.set(unroll=model.op.unroll, flags=prog.words(filter(model.op.has, _LASTING_FLAGS)))
        elif loops := [each.loops[0] for each in band.statements if each.loops]:
            op.location = loops[0].op.location
        return op

    def _new(self, band: Band, source: Loop | None, bounds: Bounds, site: Site) -> prog.LoopOp:
        builder, values = site.builder, [bounds.first, bounds.last, constant(bounds.step)]
        kind = prog.content_of(source.op.counter) if source else i32
        if site.parameters.is_native or not all(site.fits(each, kind) for each in (*values, bounds.last + bounds.step)):
            variable = builder.variable(source.spelling if source else band.spelling, kind := i64)
        elif source is None:
            variable = builder.variable(band.spelling, kind)
        else:
            is_own = source.op.counter.owner in self.nest.invariants.inner
            variable = declare_like(builder, source.op.counter) if is_own else source.op.counter
        if band.parallel and not site.parameters.is_native and is_fortran(self.nest.ops[0]):
            # gfortran 12 crashes on some bounds of parallel loops that it takes several steps to compute.
            for index in (each for each in (0, 1) if "floor" in values[each].text):
                held = builder.temporary(("first", "last")[index], partial(site.integer, values[index], kind))
                site, values[index] = site.counting(f"b{index}", held), symbol(f"b{index}")
        copy_directives(band, "loop", site)
        op = builder.add(prog.LoopOp(variable))
        builder.fill(op.bounds, lambda: [site.integer(each, kind) for each in values])
        return op

    def _copies_for(self, source: Loop, bounds: Bounds, site: Site) -> dict[SSAValue, SSAValue] | None:
        """The variables that stand for the outer counters, if the source's header gives these bounds with them."""
        names = {site.stand_ins.get(variable, variable): name for name, variable in site.variables.items()}
        outer = {each.counter.text: symbol(names[each.op.counter]) for each in source.loops if each.op.counter in names}
        if Bounds(source.first.substitute(outer), source.last.substitute(outer), source.step) != bounds:
            return None
        invariants = self.nest.invariants
        for op in prog.walk(source.op.bounds):
            is_counter = isinstance(op, prog.LoadOp | prog.NameOp) and variable_of(op.operands[0]) in names
            is_changed = isinstance(op, prog.LoadOp) and invariants.may_change(op.place)
            if not is_counter and (is_changed or any(each.owner in invariants.inner for each in op.operands)):
                return None
        return {original: site.variables[name] for original, name in names.items()}

    def _copied(self, band: Band, source: Loop, copies: dict[SSAValue, SSAValue], site: Site) -> prog.LoopOp:
        copy_directives(band, "loop", site)
        site.parameters.used |= source.first.symbols | source.last.symbols
        declaration = source.op.counter.owner
        if isinstance(declaration, Operation) and declaration in self.nest.invariants.inner:
            site.builder.move(declaration.clone(copies))
        op = site.builder.add(prog.LoopOp(copies.get(source.op.counter, source.op.counter)))
        op.attributes = dict(source.op.attributes)
        op.bounds.block.add_ops(each.clone(copies) for each in source.op.bounds.block.ops)
        return op


def _needs(run: Run, variable: SSAValue, depth: int) -> bool:
    """Whether a run has its own use for a variable, so that it cannot count the loop at this depth."""
    is_same = any(each.op.counter is variable and each.counter == run.values[depth] for each in run.parts[0].loops)
    return any(
        variable in op.operands and (isinstance(op, prog.LoopOp) or (not is_same and is_fixed_mention(op)))
        for op in all_ops(op for part in run.parts for op in part.ops)
    )
