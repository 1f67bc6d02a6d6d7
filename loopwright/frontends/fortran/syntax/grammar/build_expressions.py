"""What the grammar's rules for lists, expressions and types build."""

from __future__ import annotations

from typing import TypeVar

from loopwright.frontends.fortran.syntax import nodes
from loopwright.frontends.fortran.syntax.grammar.build_tokens import MODERN_OPERATORS
from loopwright.frontends.fortran.syntax.malformed import Malformed
from loopwright.frontends.fortran.syntax.nodes import Expression, TypeSpec

INTRINSIC_TYPES = frozenset(["integer", "real", "complex", "logical", "character"])
LooseType = Expression | TypeSpec
"""Where a type may stand in the place of an expression, it is parsed as one."""

_Item = TypeVar("_Item")
_Node = TypeVar("_Node", bound=nodes.Node)


def placed(new: _Node, model: nodes.Node) -> _Node:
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


def as_length(length: Expression) -> Expression:
    match length:
        case nodes.Star() | nodes.Range(None, None, None):
            return length
    return plain(length)


def build_intrinsic_type(word: str, arguments: list[Expression] | None) -> TypeSpec:
    if arguments and word not in INTRINSIC_TYPES:
        raise Malformed(arguments[0].start, f"{word} has no kind parameter")
    if word == "byte":
        return TypeSpec("integer", size=1)
    order = ("len", "kind") if word == "character" else ("kind",)
    given = {each.name: each.value for each in only_keywords(name_arguments(arguments or [], order), *order)}
    kind, length = given.get("kind"), given.get("len")
    return TypeSpec(word, plain(kind) if kind else None, as_length(length) if length else None)


def build_sized_type(word: str, length: Expression) -> TypeSpec:
    if word == "character":
        return TypeSpec(word, length=as_length(length))
    if word not in INTRINSIC_TYPES:
        raise Malformed(length.start, f"{word} has no size parameter")
    return TypeSpec(word, size=expect(length, nodes.IntegerLiteral, "a number of bytes").value)


def build_derived_type_spec(word: str, inner: LooseType) -> TypeSpec:
    if isinstance(inner, nodes.Star):
        return TypeSpec(word)
    kind = as_type(inner)
    if word == "class":
        if kind.derived is None:
            raise Malformed(inner.start, "expected a derived type or '*'")
        kind.name = word
    return kind


def as_type(loose: LooseType) -> TypeSpec:
    match loose:
        case TypeSpec():
            return loose
        case nodes.Name(word) | nodes.Apply(nodes.Name(word), [_, *_]) if word in INTRINSIC_TYPES:
            kind = build_intrinsic_type(word, loose.arguments if isinstance(loose, nodes.Apply) else None)
        case nodes.Binary("*", nodes.Name(word), length) if word in INTRINSIC_TYPES:
            kind = build_sized_type(word, length.inner if isinstance(length, nodes.Parenthesised) else length)
        case nodes.Name():
            kind = TypeSpec("type", derived=loose)
        case nodes.Apply(nodes.Name() as name, parameters):
            kind = TypeSpec("type", derived=name, parameters=parameters)
        case _:
            raise Malformed(loose.start, "expected a type")
    return placed(kind, loose)
