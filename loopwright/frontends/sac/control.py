"""Branches and loops. They carry a scope: what each name stands for, or why it cannot be read."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import TYPE_CHECKING

from loopwright.dialects import prog
from loopwright.dialects.withloop import terms
from loopwright.dialects.withloop.terms import Term, apply
from loopwright.frontends.sac import joins, nodes
from loopwright.frontends.sac.joins import Form, Meeting
from loopwright.frontends.sac.values import AnyValue, Value, scalar
from loopwright.frontends.sac.writer import Writer

if TYPE_CHECKING:
    from loopwright.frontends.sac.evaluator import Evaluator

Scope = dict[str, AnyValue | str]
_MOST_UNROLLED = 8
_MOST_COPIES = 64
_TEST = "again"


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


def carry(
    writer: Writer, start: dict[str, AnyValue], repeat: Callable[[Scope, Callable[[Scope], None]], None]
) -> Scope:
    """Writes a loop, again with less assumed about shapes until what it hands round is what it was given.

    `repeat` gets the values at the top, and a function to call with those at the bottom.
    """
    forms = {name: Form.of(value) for name, value in start.items()}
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


def run_loop(evaluator: Evaluator, loop: nodes.Loop) -> None:
    writer, builder = evaluator.writer, evaluator.writer.builder
    if _run_counted(evaluator, loop):
        return
    again = f"{_TEST} {loop.at.offset}"
    evaluator.scope[again] = scalar(evaluator.condition(loop.condition))

    def opened(scope: Scope) -> AbstractContextManager[object]:
        test = scope[again]
        assert isinstance(test, Value)
        return builder.while_(lambda: terms.emit(builder, test.term))

    if evaluator.scope[again] != scalar(terms.FALSE):
        writer.locate(loop.at)
        _repeat(evaluator, [*loop.body, nodes.Assignment(loop.at, [again], loop.condition)], opened)


def _repeat(
    evaluator: Evaluator, body: list[nodes.Node], opened: Callable[[Scope], AbstractContextManager[object]]
) -> None:
    outer, assigned = evaluator.scope, nodes.assigned_in(body)

    def repeat(carried: Scope, hand_round: Callable[[Scope], None]) -> None:
        scope = outer | carried
        with opened(scope):
            hand_round(evaluator.within(scope).run(body))

    start = {name: value for name in assigned if not isinstance(value := outer.get(name, ""), str)}
    outer |= dict.fromkeys(assigned, "is set only in a loop, which may not run") | carry(
        evaluator.writer, start, repeat
    )


def _counting(loop: nodes.Loop, knows_shapes: bool) -> tuple[str, int, nodes.Expression] | None:
    """The counter, step and limit, if the loop has them."""
    match loop.body[-1:], loop.condition:
        case (
            [nodes.Assignment(names=[name], value=nodes.Call(arguments=[nodes.Name(name=read), *rest]) as advance)],
            nodes.Call(name="<" | "<=" | ">" | ">=" as test, arguments=[nodes.Name(name=tested), limit]),
        ) if name == read == tested and advance.name in ("+", "-", "_step+", "_step-"):
            size = 1 if not rest else rest[0].value if isinstance(rest[0], nodes.Literal) else None
            assigned = nodes.assigned_in(loop.body[:-1])
            changing = {name, *assigned} - (_only_measured(limit, loop.body) if knows_shapes else set())
            is_steady = name not in assigned and nodes.names_in(limit).isdisjoint(changing)
            is_steady &= not nodes.changed_in(limit)
            if type(size) is int and size and is_steady and (advance.name[-1] == "+") == (test[0] == "<"):
                return name, size if test[0] == "<" else -size, limit
    return None


def _only_measured(limit: nodes.Expression, body: list[nodes.Node]) -> set[str]:
    """The arrays of which a limit asks only the shape, and of which the body changes only elements."""
    parts = list(nodes.walk(limit))
    measured = {each.arguments[0] for each in parts if _is_call_on_name(each, "shape") and isinstance(each, nodes.Call)}
    names = nodes.names_in(limit) - {
        each.name for each in parts if isinstance(each, nodes.Name) and each not in measured
    }
    for each in nodes.walk(body):
        is_update = isinstance(each, nodes.Assignment) and _is_call_on_name(each.value, "modarray", each.names)
        if isinstance(each, nodes.Assignment | nodes.Reentry) and not is_update:
            names.difference_update(each.names)
    return names.difference(nodes.changed_in(body))


def _is_call_on_name(node: nodes.Node, function: str, names: list[str] | None = None) -> bool:
    match node:
        case nodes.Call(name=called, arguments=[nodes.Name(name=first), *_]):
            return called == function and names in (None, [first])
    return False


def _run_counted(evaluator: Evaluator, loop: nodes.Loop) -> bool:
    writer, builder = evaluator.writer, evaluator.writer.builder
    counting = _counting(loop, knows_shapes=not any(map(evaluator.program.redefines, ("shape", "modarray"))))
    if counting is None or not isinstance(start := evaluator.scope.get(counting[0]), Value):
        return False
    (name, step, limit), effects = counting, writer.effects
    with writer.attempt() as attempt:
        end = writer.bound(evaluator.value(limit), "limit")
        attempt.is_kept = str(start) == str(end) == "int" and effects == writer.effects
    if not attempt.is_kept or not isinstance(end, Value):
        return False
    first, body = start.term, loop.body[:-1]
    last = end.term if loop.condition.at.text.endswith("=") else terms.plus(end.term, -1 if step > 0 else 1)
    span = apply("sub", last, first).known
    if span is not None and _is_worth_unrolling(writer, trips := max(0, span // step + 1), body):
        with writer.copies(trips):
            for _ in range(trips):
                evaluator.run(loop.body)
        return True
    writer.locate(loop.at)
    counter = writer.variable(name, "int")
    evaluator.scope[name] = scalar(terms.load(counter))
    bounds = (first, last, terms.constant(step))
    _repeat(evaluator, body, lambda _: builder.loop(counter, lambda: terms.emit_indices(builder, bounds)))
    return True


def _is_worth_unrolling(writer: Writer, trips: int, body: Sequence[nodes.Node]) -> bool:
    if writer.is_trusted or not trips:
        return trips <= _MOST_COPIES
    if trips > _MOST_UNROLLED or trips * writer.unrolled > _MOST_COPIES:
        return False
    parts = list(nodes.walk(list(body)))
    has_index = any(isinstance(each, nodes.Selection) or getattr(each, "name", "") == "modarray" for each in parts)
    is_plain = not any(isinstance(each, nodes.Loop | nodes.With | nodes.Comprehension) for each in parts)
    return has_index and is_plain and len(parts) < 100
