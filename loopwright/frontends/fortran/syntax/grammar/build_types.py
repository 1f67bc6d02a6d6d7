"""What the grammar's rules for types build."""

from __future__ import annotations

from loopwright.frontends.fortran.syntax import nodes
from loopwright.frontends.fortran.syntax.grammar.arguments import expect, name_arguments, only_keywords, placed, plain
from loopwright.frontends.fortran.syntax.malformed import Malformed
from loopwright.frontends.fortran.syntax.nodes import Expression, TypeSpec

INTRINSIC_TYPES = frozenset(["integer", "real", "complex", "logical", "character"])
LooseType = Expression | TypeSpec
"""Where a type may stand in the place of an expression, it is parsed as one."""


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
