"""The loops over an array, and how the innermost is split so that most of its iterations meet no edge."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from loopwright.lowering.arrays import terms
from loopwright.lowering.arrays.elements import Elements, Position, Shape
from loopwright.lowering.arrays.terms import Edge, Index, Term


@dataclass
class Nest:
    """The counters of loops over a shape. Each runs `up`, or down."""

    counters: Sequence[Term]
    starts: Position
    shape: Shape
    up: list[bool]

    @property
    def position(self) -> list[Index]:
        return [terms.index_in(counter) - start for counter, start in zip(self.counters, self.starts, strict=True)]

    @property
    def ranges(self) -> dict[Term, tuple[Index, Index]]:
        """The least and greatest value of each counter, innermost first."""
        triples = zip(self.counters, self.starts, self.shape, strict=True)
        return {terms.load(counter): (start, start + extent - 1) for counter, start, extent in triples}

    def follow_edges_of(self, value: Term, source: Elements) -> None:
        """Under the source's own name for the extent, it shows that only a few iterations meet an edge."""
        if any(isinstance(term, Edge) for term in terms.subterms(value)):
            self.shape = [source.shape[0], *self.shape[1:]]


@dataclass
class Piece:
    """Some iterations of the innermost loop: those from `first` to `last` that pass the `tests`."""

    first: Index
    last: Index
    tests: Sequence[Term] = ()
    margins: Sequence[Index] = ()
    are_met: bool = True
    """What is known here of the edges with these margins."""

    def resolved(self, root: Term) -> Term:
        def rule(term: Term) -> Term | None:
            is_known = isinstance(term, Edge) and term.margin in self.margins
            return term.operands[1 if self.are_met else 2] if is_known else None

        return terms.rewritten(root, rule) if self.margins else root


def pieces_of(nest: Nest, parts: Sequence[Term]) -> list[Piece]:
    counter, (low, high) = next(iter(nest.ranges.items()))
    margins = [
        term.margin
        for term in terms.subterms(*parts)
        if isinstance(term, Edge)
        and term.margin.parts.get(counter) in (1, -1)
        and counter not in terms.subterms(*(atom for atom in term.margin.parts if atom != counter))
    ]
    if not margins or not nest.up[0]:
        return [Piece(low, high)]
    first, last, here = low, high, Index.of(counter)
    for margin in margins:
        if margin.parts[counter] > 0:
            first = first.at_least(here - margin)
        else:
            last = last.at_most(margin + here)
    unmet = margins if len(set(margins)) == 1 else []
    # A loop whose length is a constant is not worth vectors, and the scheduler can see that.
    before = Piece(low, first - 1, [terms.compare("le", here, high)], unmet, False)
    after = Piece(last + 1, high, [terms.compare("ge", here, first)], unmet, False)
    if (first - low).number is None:
        before.last, before.tests = before.last.at_most(high), []
    if (high - last).number is None:
        after.first, after.tests = after.first.at_least(first), []
    return [*[before] * (first != low), Piece(first, last, margins=margins), *[after] * (last != high)]
