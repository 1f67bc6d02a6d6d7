"""A schedule made ready for isl: whatever has not changed is one piece, which is copied as it stands."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import islpy as isl

from loopwright.analysis.polyhedral.expressions import TRUE, Condition, Expr
from loopwright.analysis.polyhedral.model import Construct, Loop, Part, Reference, Statement
from loopwright.analysis.polyhedral.schedule import Band, Node, directives_of
from loopwright.analysis.polyhedral.sets import names, set_of

if TYPE_CHECKING:
    from loopwright.lowering.looptransform.generation.buffers import Buffer
    from loopwright.lowering.looptransform.generation.site import Site


@dataclass(eq=False, repr=False)
class Run:
    """What runs at each of some points: consecutive parts of the source, or what `action` writes."""

    points: isl.Set
    values: tuple[Expr, ...]
    """Of the loops around it, in terms of the points' dimensions `c0, ...`."""
    parts: Sequence[Part] = ()
    marks: dict[Loop, Band] = field(default_factory=dict)
    """The loops among the parts."""
    action: Callable[[Site], None] | None = None

    @property
    def depth(self) -> int:
        return int(self.points.dim(isl.dim_type.set))

    @property
    def statements(self) -> list[Statement]:
        return [statement for part in self.parts for statement in part.statements]

    def points_of(self, reference: Reference) -> isl.Set:
        """The values of all a reference's counters at which it runs here."""
        outer = self.points.add_dims(isl.dim_type.set, reference.depth - self.depth)
        return set_of(names("c", reference.depth), reference.domain).intersect(outer)


@dataclass(eq=False, repr=False)
class Level:
    band: Band
    body: list[Item]
    style: str = "default"
    """isl's name for how to write it: also `atomic`, `separate` or `unroll`."""


@dataclass(eq=False, repr=False)
class Scope:
    buffer: Buffer
    body: list[Item]


Item = Run | Level | Scope


def runs_in(items: Iterable[Item]) -> Iterator[Run]:
    for item in items:
        yield from [item] if isinstance(item, Run) else runs_in(item.body)


def plain_level(spelling: str, body: list[Item]) -> Level:
    return Level(Band(spelling, (), spelling, 1, ()), body)


@dataclass
class _Stretch:
    """Statements that follow each other in the source, and still run together."""

    statements: list[Statement]
    values: tuple[Expr, ...]
    only: Condition
    depth: int
    """How many of their loops are outside."""
    marks: dict[Loop, Band]

    def continues(self, earlier: _Stretch) -> bool:
        last, first = earlier.statements[-1], self.statements[0]
        is_alike = (self.values, self.only, self.depth) == (earlier.values, earlier.only, earlier.depth)
        return is_alike and first.index == last.index + 1 and first.loops[: self.depth] == last.loops[: self.depth]


class Planner:
    def __init__(self, must_open: Callable[[Band], bool], opened: Container[Construct]) -> None:
        """isl is left to settle the conditions of the `opened` branches, by cutting the loop around them."""
        self.must_open, self.opened = must_open, opened

    def plan(self, nodes: Sequence[Node]) -> list[Item]:
        return _items(self._gather(nodes), self.opened)

    def _gather(self, nodes: Sequence[Node]) -> list[Item | _Stretch]:
        gathered: list[Item | _Stretch] = []
        for node in nodes:
            new = (
                self._band(node)
                if isinstance(node, Band)
                else _Stretch([node.statement], node.values, node.only, node.statement.depth, {})
            )
            last = gathered[-1] if gathered else None
            if isinstance(new, _Stretch) and isinstance(last, _Stretch) and new.continues(last):
                last.statements += new.statements
                last.marks |= new.marks
            else:
                gathered.append(new)
        return gathered

    def _band(self, band: Band) -> Level | _Stretch:
        body, loop = self._gather(band.body), band.origin
        if loop and len(body) == 1 and isinstance(inner := body[0], _Stretch) and _is_intact(band, loop, inner):
            if not (band.unrolled or band.peel or band.packings or self.must_open(band)):
                return _Stretch(
                    inner.statements, inner.values[:-1], inner.only, loop.depth, {**inner.marks, loop: band}
                )
        level = Level(band, _items(body, self.opened))
        is_innermost = all(isinstance(item, Run) for item in level.body)
        if any(each in self.opened for statement in band.statements for each in statement.ancestors) and band.width:
            level.style = "separate"
        elif band.parallel or band.directives or (band.atomic and not band.unrolled and not band.width):
            level.style = "atomic"
        elif band.unrolled or (is_innermost and band.width):
            level.style = "unroll" if band.unrolled else "separate"
        return level


def _is_intact(band: Band, loop: Loop, body: _Stretch) -> bool:
    is_whole = body.depth == loop.depth + 1 and body.statements == loop.statements
    is_same = (body.values[-1], band.step, band.directives) == (loop.counter, loop.step, directives_of(loop))
    return is_whole and is_same and not any(loop.depth in each.counters for each in (*body.values[:-1], body.only))


def _items(gathered: Iterable[Item | _Stretch], opened: Container[Construct]) -> list[Item]:
    return [item for each in gathered for item in (_runs(each, opened) if isinstance(each, _Stretch) else [each])]


def _runs(stretch: _Stretch, opened: Container[Construct]) -> list[Run]:
    """One for each sequence of parts that have one parent."""
    present = set(stretch.statements)
    sequences: list[list[Part]] = []
    for statement in stretch.statements:
        inside = [each for each in statement.ancestors if each.depth >= stretch.depth]
        part = next((each for each in inside if each not in opened and _is_whole(each, present, stretch)), statement)
        if sequences and sequences[-1][-1].op.parent is part.op.parent:
            sequences[-1] += [] if part is sequences[-1][-1] else [part]
        else:
            sequences.append([part])
    return [
        Run(set_of(names("c", stretch.depth), parts[0].domain & stretch.only), stretch.values, parts, stretch.marks)
        for parts in sequences
    ]


def _is_whole(part: Construct, present: set[Statement], stretch: _Stretch) -> bool:
    """Where a loop was cut, isl is left to settle the conditions in it."""
    is_cut = stretch.only != TRUE and part.op.name == "prog.if"
    return part in stretch.marks or (not is_cut and not isinstance(part, Loop) and present.issuperset(part.statements))
