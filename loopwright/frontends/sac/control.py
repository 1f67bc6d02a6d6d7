"""Branches and loops. They carry a scope: what each name stands for, or why it cannot be read."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from xdsl.ir import Region

from loopwright.dialects import prog
from loopwright.dialects.withloop import terms
from loopwright.dialects.withloop.terms import Term, apply
from loopwright.frontends.sac import joins, nodes
from loopwright.frontends.sac.joins import Join, Outline
from loopwright.frontends.sac.values import Value, scalar
from loopwright.frontends.sac.writer import Writer

if TYPE_CHECKING:
    from loopwright.frontends.sac.evaluator import Evaluator

Scope = dict[str, Value | str]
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
    changed: dict[str, tuple[Value, Value]] = {}
    for name, one in first.items():
        other = second.get(name, merged[name])
        if one is other or isinstance(one, str) or isinstance(other, str):
            merged[name] = other if isinstance(other, str) else one
        elif one.is_like(other):
            changed[name] = one, other
        else:
            merged[name] = f"is {one} on one path and {other} on another; ranks and base types must agree"
    if op.then.block.is_empty and op.otherwise.block.is_empty and all(_are_cheap(*pair) for pair in changed.values()):
        prog.erase(op)
        return merged | _selected(writer, condition, changed)
    with _before(writer, op):
        joined = {name: Join(writer, a, joins.common(a.shape, b), _spelling(name)) for name, (a, b) in changed.items()}
    for side, region in enumerate((op.then, op.otherwise)):
        with builder.inside(region):
            joins.assign(writer, [(joined[name], pair[side]) for name, pair in changed.items()])
    return merged | {name: join.value for name, join in joined.items()}


def _spelling(name: str) -> str:
    return name if name.isidentifier() else "value"


@contextmanager
def _before(writer: Writer, op: prog.IfOp) -> Iterator[None]:
    outer, writer.builder.next_op = writer.builder.next_op, op
    yield
    writer.builder.next_op = outer


def _are_cheap(one: Value, other: Value) -> bool:
    is_scalars = one.place is None and other.place is None and one.shape == other.shape
    return is_scalars and all(map(terms.is_harmless, one.items + other.items))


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
    writer: Writer, condition: Term, then: Callable[[], list[Value]], otherwise: Callable[[], list[Value]]
) -> list[Value]:
    def numbered(results: Callable[[], list[Value]]) -> Callable[[], Scope]:
        return lambda: {str(position): value for position, value in enumerate(results())}

    merged = list(branch(writer, condition, numbered(then), numbered(otherwise)).values())
    for each in merged:
        if isinstance(each, str):
            raise writer.refusal("type", f"this {each}")
    return [each for each in merged if isinstance(each, Value)]


def carry(writer: Writer, start: dict[str, Value], repeat: Callable[[Scope, Callable[[Scope], None]], None]) -> Scope:
    """Writes a loop, again with less assumed about shapes until what it hands round is what it was given.

    `repeat` gets the values at the top, and a function to call with those at the bottom.
    """
    outlines: dict[str, Outline] = {name: value.shape for name, value in start.items()}
    lost: Scope = {}
    while True:
        assumed = dict(outlines)
        with writer.builder.scope() as attempt:
            joined = {name: Join(writer, start[name], outline, _spelling(name)) for name, outline in assumed.items()}
            joins.assign(writer, [(join, start[name]) for name, join in joined.items()])

            def hand_round(end: Scope, joined: dict[str, Join] = joined, assumed: object = assumed) -> None:
                kept = {
                    name: new for name in joined if isinstance(new := end[name], Value) and new.is_like(start[name])
                }
                for name in joined:
                    if name in kept:
                        outlines[name] = joins.common(outlines[name], kept[name])
                    elif outlines.pop(name, None) is not None:
                        lost[name] = f"is {start[name]} before a loop that changes its rank or base type"
                if outlines == assumed:
                    joins.assign(writer, [(joined[name], value) for name, value in kept.items()])

            carried = lost | {name: join.value for name, join in joined.items()}
            repeat(dict(carried), hand_round)
        _keep_if(writer, attempt.body, outlines == assumed)
        if outlines == assumed:
            return carried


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

    start = {name: value for name in assigned if isinstance(value := outer.get(name), Value)}
    outer |= dict.fromkeys(assigned, "is set only in a loop, which may not run") | carry(
        evaluator.writer, start, repeat
    )


def _counting(loop: nodes.Loop) -> tuple[str, int, nodes.Expression] | None:
    """The counter, step and limit, if the loop has them."""
    match loop.body[-1:], loop.condition:
        case (
            [nodes.Assignment(names=[name], value=nodes.Call(arguments=[nodes.Name(name=read), *rest]) as advance)],
            nodes.Call(name="<" | "<=" | ">" | ">=" as test, arguments=[nodes.Name(name=tested), limit]),
        ) if name == read == tested and advance.name in ("+", "-", "_step+", "_step-"):
            size = 1 if not rest else rest[0].value if isinstance(rest[0], nodes.Literal) else None
            assigned = nodes.assigned_in(loop.body[:-1])
            is_steady = name not in assigned and nodes.names_in(limit).isdisjoint([name, *assigned])
            if type(size) is int and size and is_steady and (advance.name[-1] == "+") == (test[0] == "<"):
                return name, size if test[0] == "<" else -size, limit
    return None


def _run_counted(evaluator: Evaluator, loop: nodes.Loop) -> bool:
    writer, builder = evaluator.writer, evaluator.writer.builder
    if (counting := _counting(loop)) is None or not isinstance(start := evaluator.scope.get(counting[0]), Value):
        return False
    (name, step, limit), effects = counting, writer.effects
    with builder.scope() as attempt:
        end = writer.bound(evaluator.value(limit), "limit")
    is_counted = str(start) == str(end) == "int" and effects == writer.effects
    _keep_if(writer, attempt.body, is_counted)
    if not is_counted:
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


def _keep_if(writer: Writer, region: Region, is_kept: bool) -> None:
    """Takes the statements out of a scope, or drops them."""
    for op in list(region.block.ops) if is_kept else ():
        writer.builder.move(op)
    assert region.parent is not None
    prog.erase(region.parent)


def _is_worth_unrolling(writer: Writer, trips: int, body: Sequence[nodes.Node]) -> bool:
    if writer.is_trusted or not trips:
        return trips <= _MOST_COPIES
    if trips > _MOST_UNROLLED or trips * writer.unrolled > _MOST_COPIES:
        return False
    parts = list(nodes.walk(list(body)))
    has_index = any(isinstance(each, nodes.Selection) or getattr(each, "name", "") == "modarray" for each in parts)
    is_plain = not any(isinstance(each, nodes.Loop | nodes.With | nodes.Comprehension) for each in parts)
    return has_index and is_plain and len(parts) < 100
