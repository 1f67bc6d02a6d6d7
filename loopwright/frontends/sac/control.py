"""Branches, and what goes round a loop. A scope says what each name stands for, or why it cannot be read."""

from __future__ import annotations

from collections.abc import Callable, Container
from contextlib import suppress
from dataclasses import replace

from loopwright.dialects import prog
from loopwright.dialects.withloop import terms
from loopwright.dialects.withloop.terms import Term, apply
from loopwright.frontends.sac import joins
from loopwright.frontends.sac.joins import Form, Meeting
from loopwright.frontends.sac.values import AnyValue, Value
from loopwright.frontends.sac.writer import Writer
from loopwright.support.diagnostics import Refusal

Scope = dict[str, AnyValue | str]
Repeat = Callable[[Scope, Callable[[Scope], None]], None]


def branch(writer: Writer, condition: Term, then: Callable[[], Scope], otherwise: Callable[[], Scope]) -> Scope:
    if condition.known is not None:
        return then() if condition.known else otherwise()
    builder = writer.builder
    with builder.if_(lambda: terms.emit(builder, condition)) as op:
        first = then()
    with builder.inside(op.otherwise):
        second = otherwise()
    merged: Scope = dict.fromkeys(first | second, "is not set on every path to here")
    forms: dict[str, Form] = {}
    changed: dict[str, tuple[AnyValue, AnyValue]] = {}
    for name, one in first.items():
        other = second.get(name, merged[name])
        if one is other or isinstance(one, str) or isinstance(other, str):
            merged[name] = other if isinstance(other, str) else one
        elif form := Form.of(one).widened(other):
            forms[name], changed[name] = form, (one, other)
        else:
            merged[name] = f"is {one} on one path and {other} on another; base types must agree"
    cheap = {name: pair for name, (one, other) in changed.items() if (pair := _cheap_pair(one, other))}
    if op.then.block.is_empty and op.otherwise.block.is_empty and len(cheap) == len(changed):
        prog.erase(op)
        return merged | _selected(writer, condition, cheap)
    with writer.before(op):
        met = {name: Meeting(writer, form, _spelling(name)) for name, form in forms.items()}
    for side, region in enumerate((op.then, op.otherwise)):
        with builder.inside(region):
            joins.meet(writer, [(met[name], pair[side]) for name, pair in changed.items()])
    return merged | {name: each.value for name, each in met.items()}


def _spelling(name: str) -> str:
    return name if name.isidentifier() else "value"


def _cheap_pair(one: AnyValue, other: AnyValue) -> tuple[Value, Value] | None:
    if isinstance(one, Value) and isinstance(other, Value) and one.place is other.place is None:
        if one.shape == other.shape and all(map(terms.is_harmless, one.items + other.items)):
            return one, other
    return None


def _selected(writer: Writer, condition: Term, changed: dict[str, tuple[Value, Value]]) -> Scope:
    if sum(len(one.items) for one, _ in changed.values()) > 1:
        condition = writer.named(condition, "test")

    def chosen(one: Term, other: Term) -> Term:
        if other == terms.FALSE or one == terms.TRUE:
            return apply("and", condition, one) if other == terms.FALSE else apply("or", condition, other)
        return (
            one if one is other or (one == other and one.kind in terms.BITS) else apply("select", condition, one, other)
        )

    return {
        name: writer.bound(replace(one, items=tuple(map(chosen, one.items, other.items)), text=None), _spelling(name))
        for name, (one, other) in changed.items()
    }


def choose(
    writer: Writer, condition: Term, then: Callable[[], list[AnyValue]], otherwise: Callable[[], list[AnyValue]]
) -> list[AnyValue]:
    def numbered(results: Callable[[], list[AnyValue]]) -> Callable[[], Scope]:
        return lambda: {str(position): value for position, value in enumerate(results())}

    merged = list(branch(writer, condition, numbered(then), numbered(otherwise)).values())
    for each in merged:
        if isinstance(each, str):
            raise writer.refusal("type", f"this {each}")
    return [each for each in merged if not isinstance(each, str)]


def carry(writer: Writer, start: dict[str, AnyValue], repeat: Repeat) -> Scope:
    """Writes a loop, again with less assumed about shapes until what it hands round is what it was given.

    `repeat` gets the values at the top, and a function to call with those at the bottom.
    """
    forms = {name: Form.of(value) for name, value in start.items()}
    try:
        return _carry(writer, start, repeat, dict(forms))
    except Refusal as refusal:
        # The fault may come only of taking the first iteration's extents for those of all.
        if refusal.code not in ("no-instance", "shape") or not (opened := _changing(writer, forms, repeat)):
            raise
    return _carry(writer, start, repeat, forms | opened)


def _changing(writer: Writer, forms: dict[str, Form], repeat: Repeat) -> dict[str, Form]:
    """The forms that the loop does not keep, without those extents. None is found if it is at fault for any extents."""
    arrays = {name: each.model for name, each in forms.items() if isinstance(each.model, Value) and each.model.rank}
    if not arrays:
        return {}
    end: Scope = {}
    opened = {name: _without(forms[name], range(value.rank)) for name, value in arrays.items()}
    with suppress(Refusal), writer.attempt():
        top = {name: Meeting(writer, form, _spelling(name)).value for name, form in (forms | opened).items()}
        repeat(dict(top), end.update)
    changing = {}
    for name in arrays:
        old, new = top[name], end.get(name)
        if isinstance(old, Value) and isinstance(new, Value) and (old.base, old.rank) == (new.base, new.rank):
            if axes := [axis for axis in range(old.rank) if not terms.same(old.shape[axis], new.shape[axis])]:
                changing[name] = _without(forms[name], axes)
    return changing


def _without(form: Form, axes: Container[int]) -> Form:
    return form.fixing(lambda axis, _: axis not in axes)


def _carry(writer: Writer, start: dict[str, AnyValue], repeat: Repeat, forms: dict[str, Form]) -> Scope:
    lost: Scope = {}
    while True:
        assumed = _keys(forms)
        with writer.attempt() as attempt:
            met = {name: Meeting(writer, form, _spelling(name)) for name, form in forms.items()}
            joins.meet(writer, [(each, start[name]) for name, each in met.items()])

            def hand_round(end: Scope, met: dict[str, Meeting] = met, assumed: object = assumed) -> None:
                new = {name: value for name in met if not isinstance(value := end[name], str)}
                for name in list(forms):
                    if form := name in new and forms[name].widened(new[name]):
                        forms[name] = form
                    else:
                        del forms[name]
                        lost[name] = f"is {start[name]} before a loop that changes its base type"
                if _keys(forms) == assumed:
                    joins.meet(writer, [(met[name], value) for name, value in new.items()])

            carried = lost | {name: each.value for name, each in met.items()}
            repeat(dict(carried), hand_round)
            attempt.is_kept = _keys(forms) == assumed
        if attempt.is_kept:
            return carried


def _keys(forms: dict[str, Form]) -> dict[str, object]:
    return {name: form.key for name, form in forms.items()}
