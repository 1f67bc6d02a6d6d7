"""Leaves in counters, induction variables and private variables what the original nest would."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from xdsl.ir import SSAValue

from loopwright.analysis.liveness import is_live_out
from loopwright.analysis.polyhedral.conflicts import conflicts
from loopwright.analysis.polyhedral.expressions import TRUE, ZERO, Expr, counter, extreme, named
from loopwright.analysis.polyhedral.model import Construct, Loop, Nest, Part, Reference
from loopwright.analysis.polyhedral.sets import image, set_of
from loopwright.dialects import prog
from loopwright.lowering.looptransform.generation.buffers import Buffer
from loopwright.lowering.looptransform.generation.plan import Item, Run, plain_level, runs_in
from loopwright.lowering.looptransform.generation.site import Site


@dataclass(frozen=True)
class _Assignment:
    variable: SSAValue
    value: Expr

    def __call__(self, site: Site) -> None:
        site.builder.set(self.variable, lambda: site.integer(self.value, prog.content_of(self.variable)))


def final_values(nest: Nest, counters: set[SSAValue], computed: set[SSAValue]) -> list[Item]:
    live = {each for each in (*counters, *computed) if is_live_out(each, nest.ops[-1])}
    values = [(each, value) for each, value in nest.symbolic.values.items() if value and each in computed & live]
    return [*_last_runs(nest.parts, live), *(Run(set_of((), TRUE), (), action=_Assignment(*each)) for each in values)]


def _last_runs(parts: Sequence[Part], live: set[SSAValue]) -> list[Item]:
    """The original nest, with nothing left of each loop but an assignment where it last ends."""
    items: list[Item] = []
    for part in parts:
        if isinstance(part, Loop):
            inner = _last_runs(part.parts, live)
            items += [plain_level(part.spelling, inner)] if inner else []
            items += [_last_run(part)] if part.op.counter in live else []
        elif isinstance(part, Construct):
            items += _last_runs(part.parts, live)
    return items


def _last_run(loop: Loop) -> Run:
    times = [each.counter * (1 if each.step > 0 else -1) for each in loop.loops]
    trips = extreme("max", [(loop.last - loop.first) // loop.step + 1, ZERO])
    ends = [loop.first, loop.last + loop.step]
    value = extreme("max" if loop.step > 0 else "min", ends) if abs(loop.step) == 1 else loop.first + trips * loop.step
    action = _Assignment(loop.op.counter, value.substitute(named("c", times)))
    return Run(image(loop.depth, loop.domain, times).lexmax(), tuple(map(counter, range(loop.depth))), action=action)


def last_writes(write: Reference, buffer: Buffer, users: Sequence[Item], depth: int) -> Iterator[Item]:
    """What follows the users of a private variable's buffer: it copies out each value that is never overwritten."""
    for run in (each for each in runs_in(users) if write.statement in each.statements):
        points = run.points_of(write)
        for later in (each for each in write.array.references if each.writes):
            for conflict in conflicts(write, later):
                points = points.subtract(conflict.pairs.domain())
        counters = [each.counter for each in write.statement.loops]
        item: Item = Run(points.coalesce(), (*run.values[:depth], *counters), action=_CopyOut(write, buffer))
        for loop in reversed(write.statement.loops):
            item = plain_level(loop.spelling, [item])
        yield from [] if points.is_empty() else [item]


@dataclass(frozen=True)
class _CopyOut:
    write: Reference
    buffer: Buffer

    def __call__(self, site: Site) -> None:
        write, buffer = self.write, self.buffer
        with site.builder.statement():
            value = site.builder.load(
                buffer.place(site, buffer.elements.get(write) or buffer.statements[write.statement])
            )
            copy = prog.AssignOp if isinstance(value.type, prog.CharacterType | prog.RecordType) else prog.StoreOp
            site.builder.add(copy(value, site.element_of(write.array, list(filter(None, write.subscripts)))))
