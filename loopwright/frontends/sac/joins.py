"""Variables that take a value from several places: the ends of branches, the top of a loop, or a call."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from math import prod

from xdsl.ir import SSAValue

from loopwright.dialects.withloop import terms
from loopwright.dialects.withloop.terms import Term
from loopwright.frontends.sac import arrays, strings
from loopwright.frontends.sac.values import (
    AnyValue,
    Unranked,
    Value,
    elements_of,
    is_made_string,
    small_extents,
    vector,
)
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


@dataclass(frozen=True)
class Form:
    """What the values that meet somewhere have in common: a base type, perhaps a rank, and some extents."""

    model: AnyValue
    outline: Outline
    """Of the ravel, if the model has no rank."""

    @classmethod
    def of(cls, value: AnyValue) -> Form:
        return cls(value, value.shape) if isinstance(value, Value) else cls.of_any_rank(value)

    @classmethod
    def of_any_rank(cls, value: AnyValue) -> Form:
        elements = elements_of(value)
        own = elements.shape[elements.rank :]
        return cls(Unranked(vector(()), replace(elements, shape=(terms.ZERO, *own))), (None, *own))

    def fixing(self, is_kept: Callable[[int, Term], bool]) -> Form:
        """With only the extents that `is_kept` accepts, given the axis."""
        return Form(
            self.model, tuple(each if each and is_kept(axis, each) else None for axis, each in enumerate(self.outline))
        )

    @property
    def key(self) -> Hashable:
        return self.model.base, isinstance(self.model, Unranked), elements_of(self.model).kind, self.outline

    def widened(self, value: AnyValue) -> Form | None:
        """So that it holds this value too. None if the base types differ."""
        model = self.model
        if model.base != value.base:
            return None
        if is_made_string(model) or is_made_string(value):
            return Form(model if is_made_string(model) else value, (None,))
        if isinstance(model, Value) and isinstance(value, Value) and model.rank == value.rank:
            return Form(model, common(self.outline, value))
        return self if isinstance(model, Unranked) else Form.of_any_rank(model)

    def parts_of(self, writer: Writer, value: AnyValue) -> list[Value]:
        """One for each of a meeting's joins."""
        if isinstance(self.model, Unranked):
            whole = arrays.unranked(writer, value)
            return [whole.extents, whole.ravel]
        own = arrays.ranked(writer, value, self.model.rank, "this value")
        return [strings.made(writer, own) if is_made_string(self.model) else own]


class Meeting:
    """The joins of one value."""

    def __init__(self, writer: Writer, form: Form, spelling: str) -> None:
        self.form, self.joins = form, [Join(writer, elements_of(form.model), form.outline, spelling)]
        self.value: AnyValue = self.joins[0].value
        if isinstance(form.model, Unranked):
            self.joins.insert(0, Join(writer, form.model.extents, (None,), "shape"))
            self.value = Unranked(*(each.value for each in self.joins))

    @property
    def variables(self) -> list[SSAValue]:
        return [place for each in self.joins for place in each.variables]


def meet(writer: Writer, pairs: Iterable[tuple[Meeting, AnyValue]]) -> None:
    assign(
        writer,
        [pair for each, value in pairs for pair in zip(each.joins, each.form.parts_of(writer, value), strict=True)],
    )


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
