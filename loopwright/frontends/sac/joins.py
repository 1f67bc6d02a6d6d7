"""Variables that take a value from several places: the ends of branches, the top of a loop, or a call."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import prod

from xdsl.ir import SSAValue

from loopwright.dialects.withloop import terms
from loopwright.dialects.withloop.terms import Term
from loopwright.frontends.sac import arrays
from loopwright.frontends.sac.values import Value, small_extents
from loopwright.frontends.sac.writer import Writer

Outline = tuple[Term | None, ...]
"""A shape, with nothing for the extents that vary."""


def common(outline: Outline, value: Value) -> Outline:
    return tuple(old if old and terms.same(old, new) else None for old, new in zip(outline, value.shape, strict=True))


class Join:
    def __init__(self, writer: Writer, model: Value, outline: Outline, spelling: str) -> None:
        """Declares the variables."""
        self.outline = outline
        shape = tuple(each or terms.load(writer.variable("extent", "int")) for each in outline)
        if (extents := small_extents(shape)) is None:
            self.value = writer.array(model, shape, spelling)
        else:
            items = tuple(terms.load(writer.variable(spelling, model.kind)) for _ in range(prod(extents)))
            self.value = replace(model, shape=shape, items=items, place=None, text=None)

    def scalars_of(self, value: Value) -> list[Term]:
        return [*(new for old, new in zip(self.outline, value.shape, strict=True) if old is None), *value.items]

    @property
    def variables(self) -> list[SSAValue]:
        return [*(each.leaf for each in self.scalars_of(self.value)), *filter(None, [self.value.place])]

    def fitted(self, writer: Writer, value: Value) -> Value:
        """In the same form as the join's own value."""
        return arrays.stored(writer, value) if self.value.place else arrays.with_shape(writer, value, self.value.shape)


def assign(writer: Writer, pairs: Iterable[tuple[Join, Value]]) -> None:
    """All at once: a new value may be made of the old ones."""
    fitted = [(join, join.fitted(writer, value)) for join, value in pairs]
    moves = [
        (target.leaf, term)
        for join, value in fitted
        for target, term in zip(join.scalars_of(join.value), join.scalars_of(value), strict=True)
        if target != term
    ]
    written: set[SSAValue] = set()
    for position, (variable, term) in enumerate(moves):
        if written & terms.variables_of(term):
            moves[position] = variable, terms.load(early := writer.variable("next", term.kind))
            writer.set(early, term)
        written.add(variable)
    copies = _safe_copies(writer, [(join.value, value) for join, value in fitted if join.value.place != value.place])
    for variable, term in moves:
        writer.set(variable, term)
    for target, source in copies:
        writer.copy(target, source)


def _safe_copies(writer: Writer, copies: Sequence[tuple[Value, Value]]) -> list[tuple[Value, Value]]:
    targets, safe = {target.place for target, _ in copies}, []
    for target, source in copies:
        kept = source
        if source.place in targets:
            writer.copy(kept := writer.array(source, source.shape, "next"), source)
        safe.append((target, kept))
    return safe
