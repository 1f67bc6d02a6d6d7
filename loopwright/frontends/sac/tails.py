"""Runs a function that ends in a call of itself as a loop, which needs no stack and can be vectorised."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from loopwright.frontends.sac import nodes


class _Ending(NamedTuple):
    """Statements, and then the results."""

    body: list[nodes.Node]
    value: nodes.Expression


def as_loop(function: nodes.Function) -> nodes.Function | None:
    """`start; test ? last : f(next)`  ->  `start; while (!test) { parameters = next; start; } last`

    The recursive side may choose between several calls. `Reentry` stands for each of them.
    """
    if function.returned is None or function.handed_back or function.constraints:
        return None
    if (split := _split(_Ending(function.body, function.returned.items[0]))) is None:
        return None
    start, test, *sides = split
    for is_then, (again, last) in ((True, sides), (False, sides[::-1])):
        rest = [start, test, last.body, last.value]
        if (turn := _turn(function, again)) is not None and not _calls(function, [*rest, *turn]):
            condition = (
                test
                if is_then
                else nodes.Choice(test.at, test, *(nodes.Literal(test.at, "bool", each) for each in (0, 1)))
            )
            loop = nodes.Loop(test.at, condition, [*turn, *start])
            return replace(
                function, body=[*start, loop, *last.body], returned=replace(function.returned, items=[last.value])
            )
    return None


def _split(ending: _Ending) -> tuple[list[nodes.Node], nodes.Expression, _Ending, _Ending] | None:
    """What comes first, the test of the last choice, and the endings that it chooses between."""
    body, value = ending
    if isinstance(value, nodes.Choice):
        return body, value.condition, _Ending([], value.then), _Ending([], value.otherwise)
    if body and isinstance(last := body[-1], nodes.If) and _names(value):
        return body[:-1], last.condition, _Ending(last.then, value), _Ending(last.otherwise, value)
    if body and isinstance(last := body[-1], nodes.Assignment) and last.names and last.names == _names(value):
        return _split(_Ending(body[:-1], last.value))
    return None


def _turn(function: nodes.Function, ending: _Ending) -> list[nodes.Node] | None:
    """One turn of the loop, if every path ends in a call of the function."""
    body, value = ending
    if body and isinstance(last := body[-1], nodes.Assignment) and last.names and last.names == _names(value):
        body, value = body[:-1], last.value
    if _is_call_of(function, value) and isinstance(value, nodes.Call):
        return [*body, nodes.Reentry(value.at, function.bound_names, value.arguments)]
    if split := _split(_Ending(body, value)):
        start, test, *sides = split
        then, otherwise = (_turn(function, each) for each in sides)
        return [*start, nodes.If(test.at, test, then, otherwise)] if then and otherwise else None
    return None


def _names(value: nodes.Expression) -> list[str]:
    """Empty unless it is only names."""
    items = value.items if isinstance(value, nodes.Several) else [value]
    names = [each.name for each in items if isinstance(each, nodes.Name)]
    return names if len(names) == len(items) else []


def _is_call_of(function: nodes.Function, node: nodes.Node) -> bool:
    return isinstance(node, nodes.Call) and (node.name, node.module) == (function.at.text, None)


def _calls(function: nodes.Function, root: object) -> bool:
    return any(_is_call_of(function, each) for each in nodes.walk(root))
