"""The program's own loops: unrolled, counted, or tested each time."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from loopwright.dialects.withloop import terms
from loopwright.dialects.withloop.terms import apply
from loopwright.frontends.sac import nodes
from loopwright.frontends.sac.control import Scope, carry
from loopwright.frontends.sac.values import Value, scalar
from loopwright.frontends.sac.writer import Writer

if TYPE_CHECKING:
    from loopwright.frontends.sac.evaluator import Evaluator

_MOST_UNROLLED = 8
_MOST_COPIES = 64
_TEST = "again"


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
        evaluator.program.count_evaluation(evaluator.writer)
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
    is_over_axes = _is_a_rank(evaluator, limit)
    if span is not None and _is_worth_unrolling(writer, trips := max(0, span // step + 1), body, is_over_axes):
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


def _is_a_rank(evaluator: Evaluator, limit: nodes.Expression) -> bool:
    ranks = {axes.run for kind, _ in evaluator.function.parameters for axes in kind.axes}
    return _is_call_on_name(limit, "dim") or (isinstance(limit, nodes.Name) and limit.name in ranks)


def _is_worth_unrolling(writer: Writer, trips: int, body: Sequence[nodes.Node], is_over_axes: bool) -> bool:
    """Each copy of a loop over the axes of an array knows along which it shifts or cuts."""
    if writer.is_trusted or not trips:
        return trips <= _MOST_COPIES
    if trips > _MOST_UNROLLED or trips * writer.unrolled > _MOST_COPIES:
        return False
    parts = list(nodes.walk(list(body)))
    if is_over_axes and len(parts) < 100 and not any(isinstance(each, nodes.Loop) for each in parts):
        return True
    has_index = any(isinstance(each, nodes.Selection) or getattr(each, "name", "") == "modarray" for each in parts)
    is_plain = not any(isinstance(each, nodes.Loop | nodes.With | nodes.Comprehension) for each in parts)
    return has_index and is_plain and len(parts) < 100
