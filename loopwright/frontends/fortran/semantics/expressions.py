"""From the syntax of an expression to its meaning: literals, names, and the many things that `x(...)` can be."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import TYPE_CHECKING, Any

from loopwright.dialects import prog
from loopwright.frontends.fortran.semantics import (
    calls,
    constants,
    constructors,
    datatypes,
    designators,
    entities,
    operators,
    statement_functions,
    statements,
    type_specs,
)
from loopwright.frontends.fortran.semantics.datatypes import Category, Type
from loopwright.frontends.fortran.semantics.symbols import (
    Alias,
    Ambiguous,
    DerivedType,
    StatementFunction,
    Symbol,
    Variable,
)
from loopwright.frontends.fortran.semantics.typed import Computed, Constant, Designator, Expression
from loopwright.frontends.fortran.syntax import nodes

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter

_LARGEST_POWER = 10_000
"""Of ten, beyond which every number is zero or too large."""
_ESCAPE = re.compile(rb"\\([abfnrtv\\0xuU])")


def analyse(lifter: Lifter, node: nodes.Expression) -> Expression:
    analyser = _ANALYSERS.get(type(node))
    if analyser is None:
        lifter.refuse(node, "syntax", "expected an expression")
    return analyser(lifter, node)


def resolve(lifter: Lifter, name: nodes.Name) -> Symbol | None:
    """What a name stands for, if it is declared and can be used."""
    symbol = lifter.scope.lookup(name.name)
    if isinstance(symbol, Ambiguous):
        lifter.refuse(name, "ambiguous", f"'{name.spelling}' comes from two modules, with different meanings")
    if symbol is not None and symbol.uncovered and not lifter.accepts_unknown:
        lifter.not_covered(name, symbol.uncovered)
    return symbol


def _name(lifter: Lifter, node: nodes.Name) -> Expression:
    symbol = resolve(lifter, node) or entities.imply(lifter, node)
    if isinstance(symbol, Alias):
        return symbol.value
    if not isinstance(symbol, Variable) or symbol.interface:
        return calls.procedure_designator(lifter, symbol, node)
    if symbol.uncovered and not lifter.accepts_unknown:
        lifter.not_covered(node, symbol.uncovered)
    if (value := symbol.constant) is not None:
        return Constant(node, value.type, value.shape, value.elements, value.lowers)
    return designators.whole(lifter, symbol, node)


def _apply(lifter: Lifter, node: nodes.Apply) -> Expression:
    base = node.base
    if isinstance(base, nodes.Component):
        return designators.selection(lifter, base, node)
    if not isinstance(base, nodes.Name):
        return designators.subscripted(lifter, analyse(lifter, base), node)
    symbol = resolve(lifter, base)
    is_range = len(node.arguments) == 1 and isinstance(node.arguments[0], nodes.Range)
    if is_range or (isinstance(symbol, Variable) and not symbol.is_scalar and not symbol.interface):
        return designators.subscripted(lifter, _name(lifter, base), node)
    if isinstance(symbol, DerivedType):
        return constructors.structure(lifter, symbol, calls.arguments_of(lifter, node.arguments), node)
    if isinstance(symbol, StatementFunction):
        return statement_functions.expand(lifter, symbol, node)
    return calls.function_reference(lifter, symbol, base, node)


def _literal_type(
    lifter: Lifter, category: Category, kind: nodes.Expression | None, default: int, node: nodes.Node
) -> Type:
    found = Type(category, default if kind is None else type_specs.kind_of(lifter, category, kind))
    lifter.require_covered(kind or node, found)
    return found


def _number(lifter: Lifter, node: nodes.Node, kind: Type, value: Fraction | float) -> Constant:
    try:
        if value == float("inf"):
            raise OverflowError
        return constants.constant(node, kind, constants.rounded(value, kind))
    except OverflowError:
        lifter.refuse(node, "constant", f"this value does not fit in {kind}")


def _integer(lifter: Lifter, node: nodes.IntegerLiteral, sign: int = 1) -> Constant:
    kind = _literal_type(lifter, Category.INTEGER, node.kind, 4, node) if node.kind else datatypes.INTEGER
    return _number(lifter, node, kind, sign * node.value)


def _real(lifter: Lifter, node: nodes.RealLiteral) -> Constant:
    digits, letter, power = (*re.split("([edq])", node.digits), "e", "0")[:3]
    if letter != "e" and node.kind:
        lifter.refuse(node, "type", f"a number with a '{letter}' exponent cannot also have a kind")
    default = {"e": lifter.choices.real_kind, "d": lifter.choices.double_kind, "q": 16}[letter]
    kind = _literal_type(lifter, Category.REAL, node.kind, default, node)
    text = f"{digits}e{power}"
    is_exact = abs(int(power)) < _LARGEST_POWER and (kind.is_wide or constants.is_tie(float(text), kind.kind))
    return _number(lifter, node, kind, Fraction(text) if is_exact else float(text))


def _complex(lifter: Lifter, node: nodes.ComplexLiteral) -> Constant:
    parts = [lifter.constant(part, "a part of a complex literal") for part in (node.real, node.imaginary)]
    for part in parts:
        lifter.expect(part, Category.INTEGER, Category.REAL, what="a part of a complex literal")
    kind = max(
        (part.type.kind for part in parts if part.type.category is Category.REAL), default=lifter.choices.real_kind
    )
    return constants.fold(lifter, node, datatypes.complex_(kind), complex, *parts)


def _logical(lifter: Lifter, node: nodes.LogicalLiteral) -> Constant:
    return constants.constant(node, _literal_type(lifter, Category.LOGICAL, node.kind, 4, node), node.value)


def _string(lifter: Lifter, node: nodes.StringLiteral) -> Constant:
    _literal_type(lifter, Category.CHARACTER, node.kind, 1, node)
    text = _ESCAPE.sub(partial(_unescaped, lifter, node), node.value) if lifter.choices.has_escapes else node.value
    return constants.constant(node, datatypes.character(len(text)), text)


def _unescaped(lifter: Lifter, node: nodes.Node, escape: re.Match[bytes]) -> bytes:
    if escape[1] in b"xuU":
        lifter.not_covered(node, "a character's number after a backslash")
    return bytes([b"\a\b\f\n\r\t\v\\\0"[b"abfnrtv\\0".index(escape[1])]])


def _unary(lifter: Lifter, node: nodes.Unary) -> Expression:
    if node.operator == "-" and isinstance(node.operand, nodes.IntegerLiteral):
        # The most negative integer has no positive counterpart.
        return replace(_integer(lifter, node.operand, -1), node=node)
    return operators.unary(lifter, node)


def _parenthesised(lifter: Lifter, node: nodes.Parenthesised) -> Expression:
    inner = analyse(lifter, node.inner)
    if isinstance(inner, Constant):
        return Constant(node, inner.type, inner.shape, inner.elements)
    if not isinstance(inner, Computed | Designator):
        lifter.refuse(node.inner, "type", f"{inner.type} is not a value")
    is_exact = inner.type.category in (Category.INTEGER, Category.LOGICAL) and not inner.shape
    if is_exact and not lifter.is_source:
        return Computed(node, inner.type, (), lambda: lifter.value(inner))

    def build() -> Any:
        value = lifter.value(inner)
        return lifter.builder.value(prog.ApplyOp("paren", [value], value.type))

    return Computed(node, inner.type, inner.shape, build)


def _coindexed(lifter: Lifter, node: nodes.Coindexed) -> Expression:
    if not lifter.lifts_coarrays:
        lifter.not_covered(node, "coarrays")
    found: Expression = statements.hook("coarrays.access:coindexed")(lifter, node)
    return found


_ANALYSERS: dict[type[nodes.Node], Callable[[Lifter, Any], Expression]] = {
    nodes.Name: _name,
    nodes.Apply: _apply,
    nodes.Component: lambda lifter, node: designators.selection(lifter, node, None),
    nodes.Coindexed: _coindexed,
    nodes.IntegerLiteral: _integer,
    nodes.RealLiteral: _real,
    nodes.ComplexLiteral: _complex,
    nodes.LogicalLiteral: _logical,
    nodes.StringLiteral: _string,
    nodes.BozLiteral: lambda _, node: constants.constant(node, datatypes.BOZ, node.value),
    nodes.Unary: _unary,
    nodes.Binary: lambda lifter, node: operators.binary(lifter, node),
    nodes.Parenthesised: _parenthesised,
    nodes.ArrayConstructor: lambda lifter, node: constructors.array(lifter, node),
}
