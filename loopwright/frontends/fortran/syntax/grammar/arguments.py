"""The grammar reads all lists in parentheses alike. With these, a builder narrows one to what its statement allows."""

from __future__ import annotations

from typing import TypeVar

from loopwright.frontends.fortran.syntax import nodes
from loopwright.frontends.fortran.syntax.malformed import Malformed
from loopwright.frontends.fortran.syntax.nodes import Expression

_Node = TypeVar("_Node", bound=nodes.Node)


def placed(new: _Node, model: nodes.Node) -> _Node:
    """Gives the model's offsets to a node that no rule of its own has made."""
    new.start, new.end = model.start, model.end
    return new


def expect(found: nodes.Node, kind: type[_Node], what: str) -> _Node:
    if not isinstance(found, kind):
        raise Malformed(found.start, f"expected {what}")
    return found


def plain(found: Expression) -> Expression:
    """Refuses what may stand in a list but is no expression."""
    if isinstance(found, nodes.Range | nodes.Keyword | nodes.Star | nodes.AssumedRank | nodes.AlternateReturn):
        raise Malformed(found.start, "expected an expression")
    return found


def split_keywords(arguments: list[Expression] | None) -> tuple[list[Expression], list[nodes.Keyword]]:
    unnamed: list[Expression] = []
    named: dict[str, nodes.Keyword] = {}
    for argument in arguments or ():
        if not isinstance(argument, nodes.Keyword):
            if named:
                raise Malformed(argument.start, "this needs a keyword, since it follows one that has one")
            unnamed.append(argument)
        elif named.setdefault(argument.name, argument) is not argument:
            raise Malformed(argument.start, f"'{argument.name}=' is given twice")
    return unnamed, list(named.values())


def name_arguments(arguments: list[Expression], order: tuple[str, ...]) -> list[nodes.Keyword]:
    """Gives the unnamed arguments their keywords."""
    unnamed, named = split_keywords(arguments)
    if len(unnamed) > len(order):
        raise Malformed(unnamed[len(order)].start, "this needs a keyword" if order else "expected a keyword and '='")
    keyed = [placed(nodes.Keyword(name, value), value) for name, value in zip(order, unnamed, strict=False)]
    return split_keywords([*keyed, *named])[1]


def only_keywords(options: list[nodes.Keyword], *allowed: str) -> list[nodes.Keyword]:
    for option in options:
        if option.name not in allowed:
            choices = f"; expected {', '.join(allowed)}" if allowed else ""
            raise Malformed(option.start, f"'{option.name}=' is not allowed here{choices}")
    return options
