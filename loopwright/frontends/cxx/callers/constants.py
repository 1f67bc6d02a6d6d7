"""Finds the integers that the system's compiler would know too: sizes that are set once and handed down."""

from __future__ import annotations

from loopwright.frontends.cxx.callers.mentions import Mentions, argument_at
from loopwright.frontends.cxx.lifting.numbers import folded
from loopwright.frontends.cxx.syntax.kinds import is_integer, value_range
from loopwright.frontends.cxx.syntax.tree import CASTS, Kind, Node

_MOST_STEPS = 12


class Constants:
    """What it finds is likely, not certain: a nest that relies on it tests it first."""

    def __init__(self, mentions: Mentions) -> None:
        self._mentions = mentions
        self._known: dict[Node, int | None] = {}

    def value_of(self, variable: Node, function: Node, steps: int = _MOST_STEPS) -> int | None:
        if variable not in self._known:
            self._known[variable] = None
            self._known[variable] = self._find(variable, function, steps) if steps else None
        return self._known[variable]

    def _find(self, variable: Node, function: Node, steps: int) -> int | None:
        if not is_integer(variable.type.content) or not function.unit.usage_in(function).is_fixed(variable):
            return None
        if variable.kind == Kind.VARIABLE:
            return self._evaluate(variable.initializer, function, steps) if variable.initializer else None
        if function.kind != Kind.FUNCTION or function.template or variable not in function.arguments:
            return None
        position, values = function.arguments.index(variable), set[int | None]()
        for name, caller in self._mentions.of(function) if self._mentions.is_hidden(function) else ():
            argument = argument_at(name, position)
            values.add(None if argument is None else self._evaluate(argument, caller, steps))
        return values.pop() if len(values) == 1 else None

    def _evaluate(self, node: Node, function: Node, steps: int) -> int | None:
        if not is_integer(node.type.content):
            return None
        if node.kind == Kind.NAME and node.variable is not None and not node.type.is_const:
            value = self.value_of(node.variable, function, steps - 1)
        elif node.kind in (Kind.PARENTHESES, *CASTS) or node.is_implicit:
            value = self._evaluate(node.children[-1], function, steps)
        elif node.is_binary("+", "-", "*", "/"):
            left, right = (self._evaluate(each, function, steps) for each in node.children)
            value = None if left is None or right is None else folded(node.operator, left, right)
        else:
            value = node.constant if isinstance(node.constant, int) else None
        least, greatest = value_range(node.type.content)
        return value if value is not None and least <= value <= greatest else None
