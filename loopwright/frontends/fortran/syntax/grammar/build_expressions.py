"""What the grammar's rules for lists and expressions build."""

from __future__ import annotations

from typing import TypeVar

from loopwright.frontends.fortran.syntax import nodes
from loopwright.frontends.fortran.syntax.grammar.build_tokens import MODERN_OPERATORS
from loopwright.frontends.fortran.syntax.grammar.build_types import LooseType, as_type
from loopwright.frontends.fortran.syntax.malformed import Malformed
from loopwright.frontends.fortran.syntax.nodes import Expression

_Item = TypeVar("_Item")


def build_nothing() -> list[object]:
    return []


def build_first(item: _Item) -> list[_Item]:
    return [item]


def build_appended(items: list[_Item], item: _Item) -> list[_Item]:
    items.append(item)
    return items


def build_word(name: nodes.Name) -> str:
    return name.name


def build_digits(value: int) -> Expression:
    return nodes.IntegerLiteral(value)


def build_binary(left: Expression, operator: str, right: Expression) -> Expression:
    return nodes.Binary(MODERN_OPERATORS.get(operator, operator), left, right)


def build_substring(string: Expression, part: Expression) -> Expression:
    return nodes.Apply(string, [part])


def build_parenthesised(items: list[Expression]) -> Expression:
    if len(items) > 2:
        raise Malformed(items[2].start, "expected the control of an implied do, such as 'i = 1, n'")
    return nodes.Parenthesised(items[0]) if len(items) == 1 else nodes.ComplexLiteral(items[0], items[1])


def build_array_constructor(kind: LooseType | None, items: list[Expression]) -> Expression:
    return nodes.ArrayConstructor(as_type(kind) if kind else None, items)


def build_keyword(name: nodes.Name, value: Expression) -> Expression:
    return nodes.Keyword(name.name, value)


def build_stride_range(lower: Expression | None, stride: Expression) -> Expression:
    return nodes.Range(lower, None, stride)
