"""Finds the integers that the system's compiler would know too: sizes that are set once and handed down."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property

from loopwright.frontends.cxx.kinds import is_integer, value_range
from loopwright.frontends.cxx.libclang import clang
from loopwright.frontends.cxx.numbers import folded
from loopwright.frontends.cxx.tree import CASTS, Kind, Node

_INTERNAL_LINKAGE = 2
_MOST_STEPS = 12


class Constants:
    """What it finds is likely, not certain: a nest that relies on it tests it first."""

    def __init__(self, definitions: Sequence[Node], is_whole_program: bool) -> None:
        self._definitions = definitions
        self._is_whole_program = is_whole_program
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
        is_hidden = self._is_whole_program or clang.getCursorLinkage(function.cursor) == _INTERNAL_LINKAGE
        if function.kind != Kind.FUNCTION or not is_hidden or function.template or variable not in function.arguments:
            return None
        position, values = function.arguments.index(variable), set[int | None]()
        for caller in self._mentioning.get(function.spelling, ()):
            names = (each for each in caller.walk() if each.kind == Kind.NAME and each.referenced is not None)
            for name in (each for each in names if each.referenced and each.referenced.canonical is function.canonical):
                call = next((each for each in name.ancestors() if not each.is_implicit), name)
                arguments = call.arguments if call.kind == Kind.CALL and call.children[0].bare is name else []
                values.add(self._evaluate(arguments[position], caller, steps) if position < len(arguments) else None)
        return values.pop() if len(values) == 1 else None

    @cached_property
    def _mentioning(self) -> dict[str, list[Node]]:
        """By each word, the definitions that have it after their own name."""
        found: dict[str, list[Node]] = {}
        for definition in self._definitions:
            extent = (definition.body or definition).extent
            for word in set(re.findall(r"\w+", definition.unit.text.code_in(extent))) if extent else ():
                found.setdefault(word, []).append(definition)
        return found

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
