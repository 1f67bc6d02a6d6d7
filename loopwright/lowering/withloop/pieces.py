"""Which generator gives an array which element."""

from __future__ import annotations

from typing import NamedTuple

from loopwright.dialects import withloop
from loopwright.dialects.withloop import terms
from loopwright.dialects.withloop.terms import Term, apply
from loopwright.lowering.withloop.facts import counters_of, index_of, puts_of, ranges_of, statement_of


class Piece(NamedTuple):
    """One put of a generator. Its index has each counter once, and otherwise what is the same in all iterations."""

    generator: withloop.GeneratorOp
    put: withloop.PutOp
    place: tuple[Term, ...]

    def counters_at(self, index: tuple[Term, ...]) -> tuple[Term, ...]:
        return tuple(index[self.place.index(counter)] for counter in counters_of(self.generator))

    def holds(self, index: tuple[Term, ...]) -> Term:
        counters = counters_of(self.generator)
        fixed = terms.all_of(
            apply("eq", *pair) for pair in zip(index, self.place, strict=True) if pair[1] not in counters
        )
        if fixed == terms.FALSE:
            return fixed
        return apply("and", fixed, terms.membership(self.counters_at(index), ranges_of(self.generator)))


def pieces_of(loop: withloop.WithOp) -> list[Piece] | None:
    """In order, so that the last wins. None if some put is not that plain."""
    pieces = []
    for put in puts_of(loop):
        generator, place = statement_of(statement_of(put)), index_of(put)
        if not isinstance(generator, withloop.GeneratorOp) or generator.parent_op() is not loop:
            return None
        counters = counters_of(generator)
        variables = {variable for each in place if each not in counters for variable in terms.variables_of(each)}
        if any(loop.is_ancestor(each.owner) for each in variables) or any(place.count(each) != 1 for each in counters):
            return None
        pieces.append(Piece(generator, put, place))
    return pieces
