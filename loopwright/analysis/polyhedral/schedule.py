"""An order for the statements of a nest, as an immutable tree of loops."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from xdsl.ir import Operation

from loopwright.analysis.polyhedral.expressions import TRUE, ZERO, Compound, Condition, Expr, symbols_in
from loopwright.analysis.polyhedral.extraction import directive_kind
from loopwright.analysis.polyhedral.model import Array, Construct, Loop, Nest, Part, Reference, Statement
from loopwright.dialects.looptransform import RequestOp


class Coordinate(NamedTuple):
    """What one loop's counter is when a statement runs, as a function of that statement's original counters."""

    value: Expr
    first: Expr | None = None
    last: Expr | None = None
    """It need not be a whole number of steps from `first`."""

    def position(self, step: int) -> Expr:
        return (self.value - (self.first or ZERO)) // step

    def seen_from(self, outer: Sequence[Coordinate]) -> Coordinate:
        """Without the ends that are not fixed once the `outer` loops have their values."""
        fixed: set[str] = set()
        for each in outer:
            unknown = [atoms[0] for atoms in _moving(each.value) if atoms[0] not in fixed]
            fixed.update(unknown if len(unknown) == 1 else ())
        first, last = (end if end is not None and _is_fixed(end, fixed) else None for end in self[1:])
        return Coordinate(self.value, first, last)


def _moving(value: Expr) -> list[tuple[str, ...]]:
    return [atoms for atoms in value.terms if any(name[0] == "c" for atom in atoms for name in symbols_in(atom))]


def _is_fixed(value: Expr, fixed: set[str]) -> bool:
    return all(
        atom in fixed or (isinstance(atom, Compound) and all(_is_fixed(each, fixed) for each in atom.arguments))
        for atoms in _moving(value)
        for atom in atoms
    )


@dataclass(frozen=True, eq=False, repr=False)
class Leaf:
    statement: Statement
    coordinates: tuple[Coordinate, ...]
    """One for each loop around it, from the outside in."""
    only: Condition = TRUE
    """Which of the statement's runs these are."""

    @property
    def domain(self) -> Condition:
        return self.statement.domain & self.only

    @cached_property
    def values(self) -> tuple[Expr, ...]:
        return tuple(each.value for each in self.coordinates)

    @property
    def leaves(self) -> list[Leaf]:
        return [self]


class Packing(NamedTuple):
    array: Array
    request: RequestOp
    references: frozenset[Reference]
    layout: tuple[Expr, ...] = ()
    """The buffer's subscripts, the fastest first, in terms of the array's; by default they follow the loops."""


@dataclass(frozen=True, eq=False, repr=False)
class Band:
    """One loop. It runs its leaves by rising value, or by falling value if `step` is negative."""

    key: str
    """A name that no other loop of the schedule has."""
    names: tuple[str, ...]
    spelling: str
    """For its counter."""
    step: int
    body: tuple[Node, ...]
    origin: Loop | None = None
    """The source loop whose counter it still is."""
    scale: tuple[Expr, int] | None = None
    """For a loop over tiles, which counts 0, 1, ...: the start and the step with which it is written."""
    size: int | None = None
    """For a loop within a tile: its trip count when the tile is full."""
    peel: bool = False
    """Full tiles get code of their own."""
    atomic: bool = False
    """Its body is written once, with a test around each statement that only some iterations have."""
    sealed: bool = False
    """isl writes only its body, for any values of the loops down to it, whose loose bounds may add empty turns."""
    unrolled: bool = False
    width: int | None = None
    links: int | None = None
    """Set if its lanes hand on what they depend on, and so keep their order: `Carries.links`."""
    parallel: bool = False
    packings: tuple[Packing, ...] = ()
    directives: tuple[Operation, ...] = ()
    """The user's own lines about the loop at this place."""

    @cached_property
    def leaves(self) -> list[Leaf]:
        return leaves_of(self.body)

    @property
    def statements(self) -> list[Statement]:
        return list(dict.fromkeys(leaf.statement for leaf in self.leaves))


Node = Band | Leaf


def leaves_of(nodes: Iterable[Node]) -> list[Leaf]:
    return [leaf for node in nodes for leaf in node.leaves]


def with_leaves(nodes: Iterable[Node], change: Callable[[Leaf], Leaf | None]) -> tuple[Node, ...]:
    """A copy with each leaf changed; where that gives None it is left out, and so are loops that become empty."""
    changed = (
        change(node) if isinstance(node, Leaf) else replace(node, body=with_leaves(node.body, change)) for node in nodes
    )
    return tuple(node for node in changed if isinstance(node, Leaf) or (node is not None and node.body))


@dataclass(frozen=True, eq=False, repr=False)
class Schedule:
    nest: Nest
    body: tuple[Node, ...]
    keeps_order: bool = True
    """Everything is known to run in the original order, one after the other."""
    pays_if: Condition = TRUE
    """For other sizes, the original nest is to run."""
    request: RequestOp | None = None
    """What made this from `previous`."""
    previous: Schedule | None = None

    @cached_property
    def paths(self) -> dict[Node, tuple[Band, ...]]:
        """The loops around each node, in the order of the text."""
        return dict(_paths(self.body, ()))

    @cached_property
    def bands(self) -> list[Band]:
        return [node for node in self.paths if isinstance(node, Band)]

    @cached_property
    def leaves(self) -> list[Leaf]:
        return leaves_of(self.body)

    @property
    def requests(self) -> list[RequestOp]:
        return [*self.previous.requests, self.request] if self.previous and self.request else []

    def band(self, key: str) -> Band:
        return next(band for band in self.bands if band.key == key)

    def depth(self, node: Node) -> int:
        return len(self.paths[node])

    def siblings(self, node: Node) -> tuple[Node, ...]:
        return self.paths[node][-1].body if self.paths[node] else self.body

    def replaced(self, old: Sequence[Node], new: Sequence[Node], reorders: bool = False) -> Schedule:
        """Puts nodes in the place of consecutive others."""
        siblings = self.siblings(old[0])
        start = siblings.index(old[0])
        body = (*siblings[:start], *new, *siblings[start + len(old) :])
        if path := self.paths[old[0]]:
            return self.replaced([path[-1]], [replace(path[-1], body=body)], reorders)
        return replace(self, body=_with_unique_keys(body), keeps_order=self.keeps_order and not reorders)

    def __str__(self) -> str:
        return "\n".join("  " * len(path) + _describe(node) for node, path in self.paths.items())


def _describe(node: Node) -> str:
    if isinstance(node, Leaf):
        return f"S{node.statement.index} at {list(node.values)}" + ("" if node.only == TRUE else f" if {node.only}")
    marks = [key for key in ("parallel", "width", "unrolled", "peel", "packings") if getattr(node, key)]
    return " ".join([f"loop {node.key} step {node.step}", *marks])


def _paths(nodes: Iterable[Node], path: tuple[Band, ...]) -> Iterator[tuple[Node, tuple[Band, ...]]]:
    for node in nodes:
        yield node, path
        if isinstance(node, Band):
            yield from _paths(node.body, (*path, node))


def _with_unique_keys(body: tuple[Node, ...]) -> tuple[Node, ...]:
    """Of loops that have one key, the first keeps it; an empty key is made from the spelling."""
    uses = Counter(node.key for node, _ in _paths(body, ()) if isinstance(node, Band))
    if "" not in uses and max(uses.values(), default=0) <= 1:
        return body
    taken, seen = set(uses), {""}

    def keyed(node: Node) -> Node:
        if isinstance(node, Leaf):
            return node
        key, number = node.key, 1
        if key in seen:
            key = node.spelling
            while key in taken:
                number += 1
                key = f"{node.spelling}_{number}"
        taken.add(key)
        seen.add(key)
        return replace(node, key=key, body=tuple(map(keyed, node.body)))

    return tuple(map(keyed, body))


def original_schedule(nest: Nest) -> Schedule:
    return Schedule(nest, _with_unique_keys(_nodes(nest.parts, ())))


def directives_of(loop: Loop) -> tuple[Operation, ...]:
    return tuple(each for each in (*loop.leading, *loop.trailing) if directive_kind(each) in ("loop", "end"))


def _nodes(parts: Iterable[Part], outer: tuple[Coordinate, ...]) -> tuple[Node, ...]:
    nodes: list[Node] = []
    for part in parts:
        if isinstance(part, Loop):
            op, body = part.op, _nodes(part.parts, (*outer, Coordinate(part.counter, part.first, part.last)))
            names = (*op.words_of("names"), part.spelling)
            nodes.append(Band("", names, part.spelling, part.step, body, part, directives=directives_of(part)))
        elif isinstance(part, Construct):
            nodes += _nodes(part.parts, outer)
        else:
            nodes += [Leaf(statement, outer) for statement in part.statements]
    return tuple(nodes)
