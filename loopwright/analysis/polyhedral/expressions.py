"""Integer expressions and conditions over symbols, as immutable values whose text isl can read.

A symbol is a letter and a number. `c0, c1, ...` are a statement's counters from the outside in, `p0, ...` are a nest's
parameters, `v0, ...` the values of a schedule's loops, and `s0, ...` the subscripts of an array.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from fractions import Fraction
from functools import cache, lru_cache
from math import gcd, lcm
from typing import Self

Number = int | Fraction
Monomial = tuple[str, ...]
"""A product of atoms: symbols, and the `Floor`, `Extreme` and `Choice` that are equal when their text is."""

_SYMBOL = re.compile(r"[a-z]\d+")
_MOST_CASES = 8


@lru_cache(maxsize=1 << 14)
def symbols_in(text: str) -> frozenset[str]:
    return frozenset(_SYMBOL.findall(text))


@lru_cache(maxsize=1 << 14)
def _numbers_in(text: str, letter: str) -> frozenset[int]:
    return frozenset(int(name[1:]) for name in symbols_in(text) if name[0] == letter)


class _Text:
    __slots__ = ("text",)
    text: str

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Text) and self.text == other.text

    def __hash__(self) -> int:
        return hash(self.text)

    def __repr__(self) -> str:
        return self.text

    @property
    def symbols(self) -> frozenset[str]:
        return symbols_in(self.text)

    def numbers_of(self, letter: str) -> frozenset[int]:
        return _numbers_in(self.text, letter)

    @property
    def counters(self) -> frozenset[int]:
        """The depths of the counters that it mentions."""
        return _numbers_in(self.text, "c")


class Expr(_Text):
    """A polynomial whose value is an integer, even if a coefficient is not."""

    __slots__ = ("terms",)

    def __init__(self, terms: Mapping[Monomial, Number]) -> None:
        ordered = sorted(terms.items(), key=lambda term: (not term[0], term[0]))
        self.terms = {atoms: int(by) if by.denominator == 1 else by for atoms, by in ordered if by}
        shown = ("*".join(atoms if by == 1 and atoms else (str(by), *atoms)) for atoms, by in self.terms.items())
        self.text = " + ".join(shown) or "0"

    def __add__(self, other: Expr | Number) -> Expr:
        return _sum(self, other, 1)

    def __sub__(self, other: Expr | Number) -> Expr:
        return _sum(self, other, -1)

    def __neg__(self) -> Expr:
        return _product(self, -1)

    def __mul__(self, other: Expr | Number) -> Expr:
        return _product(self, other)

    def __floordiv__(self, divisor: int) -> Expr:
        return floor(self, divisor)

    def __mod__(self, divisor: int) -> Expr:
        return self - floor(self, divisor) * divisor

    @property
    def constant(self) -> int:
        return int(self.terms.get((), 0))

    @property
    def number(self) -> int | None:
        return None if any(self.terms) else self.constant

    @property
    def denominator(self) -> int:
        return lcm(*(by.denominator for by in self.terms.values()))

    @property
    def is_affine(self) -> bool:
        """Whether isl can take it: it may hold divisions by constants, minima and maxima."""
        return all(
            len(atoms) <= 1 and isinstance(by, int) and all(map(_is_affine, atoms)) for atoms, by in self.terms.items()
        )

    def coefficient(self, name: str) -> Expr:
        """What the symbol is multiplied by, outside divisions and extremes."""
        if name not in self.text:
            return ZERO
        return Expr({_without(atoms, name): by for atoms, by in self.terms.items() if name in atoms})

    def substitute(self, values: Mapping[str, Expr]) -> Expr:
        if self.symbols.isdisjoint(values):
            return self
        total = ZERO
        for atoms, by in self.terms.items():
            product = constant(by)
            for atom in atoms:
                product *= atom.substitute(values) if isinstance(atom, Compound) else values.get(atom) or symbol(atom)
            total += product
        return total


def _terms_of(value: Expr | Number) -> Iterable[tuple[Monomial, Number]]:
    return value.terms.items() if isinstance(value, Expr) else [((), value)]


@lru_cache(maxsize=1 << 14)
def _sum(left: Expr, right: Expr | Number, sign: int) -> Expr:
    terms = dict(left.terms)
    for atoms, by in _terms_of(right):
        terms[atoms] = terms.get(atoms, 0) + sign * by
    return Expr(terms)


@lru_cache(maxsize=1 << 14)
def _product(left: Expr, right: Expr | Number) -> Expr:
    terms: dict[Monomial, Number] = {}
    for atoms, by in left.terms.items():
        for other_atoms, other_by in _terms_of(right):
            product = tuple(sorted(atoms + other_atoms))
            terms[product] = terms.get(product, 0) + by * other_by
    return Expr(terms)


def _without(atoms: Monomial, name: str) -> Monomial:
    index = atoms.index(name)
    return atoms[:index] + atoms[index + 1 :]


def _is_affine(atom: str) -> bool:
    if isinstance(atom, Choice):
        return False
    return not isinstance(atom, Compound) or all(each.is_affine for each in atom.arguments)


@lru_cache(maxsize=1 << 10)
def constant(number: Number) -> Expr:
    return Expr({(): number})


@lru_cache(maxsize=1 << 12)
def symbol(atom: str) -> Expr:
    return Expr({(atom,): 1})


@cache
def counter(depth: int) -> Expr:
    return symbol(f"c{depth}")


def named(letter: str, values: Iterable[Expr]) -> dict[str, Expr]:
    """For `substitute`: the values under the symbols `letter`0, `letter`1 and so on."""
    return {f"{letter}{index}": value for index, value in enumerate(values)}


ZERO = constant(0)
ONE = constant(1)


class Compound(str):
    arguments: tuple[Expr, ...]

    @classmethod
    def of(cls, text: str, *arguments: Expr) -> Self:
        atom = cls(text)
        atom.arguments = arguments
        return atom

    def substitute(self, values: Mapping[str, Expr]) -> Expr:
        raise NotImplementedError


class Floor(Compound):
    divisor: int

    def substitute(self, values: Mapping[str, Expr]) -> Expr:
        return floor(self.arguments[0].substitute(values), self.divisor)


class Extreme(Compound):
    function: str

    def substitute(self, values: Mapping[str, Expr]) -> Expr:
        return extreme(self.function, (each.substitute(values) for each in self.arguments))


class Choice(Compound):
    condition: Condition

    def substitute(self, values: Mapping[str, Expr]) -> Expr:
        return choice(self.condition.substitute(values), *(each.substitute(values) for each in self.arguments))


@lru_cache(maxsize=1 << 12)
def floor(dividend: Expr, divisor: int) -> Expr:
    if divisor < 0:
        return floor(-dividend, -divisor)
    scale = dividend.denominator
    dividend, divisor = dividend * scale, divisor * scale
    whole = Expr({atoms: by // divisor for atoms, by in dividend.terms.items() if atoms and by % divisor == 0})
    rest = dividend - whole * divisor
    if rest.number is not None:
        return whole + rest.number // divisor
    common = gcd(divisor, *(int(by) for atoms, by in rest.terms.items() if atoms))
    rest = Expr({atoms: by // common for atoms, by in rest.terms.items()})
    atom = Floor.of(f"floor(({rest})/{divisor // common})", rest)
    atom.divisor = divisor // common
    return whole + symbol(atom)


def ceiling(dividend: Expr, divisor: int) -> Expr:
    return ceiling(-dividend, -divisor) if divisor < 0 else floor(dividend + (divisor - 1), divisor)


def extreme(function: str, arguments: Iterable[Expr]) -> Expr:
    """`min` or `max`."""
    best: dict[Expr, Expr] = {}
    sign = 1 if function == "max" else -1
    for argument in arguments:
        inner = as_extreme(argument)
        for each in inner[1] if inner and inner[0] == function else [argument]:
            rival = best.setdefault(shape := each - each.constant, each)
            best[shape] = each if sign * each.constant > sign * rival.constant else rival
    if len(best) == 1:
        return next(iter(best.values()))
    atom = Extreme.of(f"{function}({', '.join(map(str, best.values()))})", *best.values())
    atom.function = function
    return symbol(atom)


def as_extreme(expression: Expr) -> tuple[str, list[Expr]] | None:
    """The same value as a minimum or maximum of others, if one of its terms is an extreme."""
    for atoms, by in expression.terms.items():
        if len(atoms) == 1 and isinstance(atom := atoms[0], Extreme):
            rest = expression - symbol(atom) * by
            function = "max" if (atom.function == "max") == (by > 0) else "min"
            return function, [each * by + rest for each in atom.arguments]
    return None


def choice(condition: Condition, then: Expr, otherwise: Expr) -> Expr:
    if condition in (TRUE, FALSE) or then == otherwise:
        return otherwise if condition == FALSE else then
    if condition.kind == ">=":
        for function, margin in (("max", then - otherwise), ("min", otherwise - then)):
            if (condition.expression - margin).number in (0, -1):
                return extreme(function, [then, otherwise])
    atom = Choice.of(f"(({condition}) ? ({then}) : ({otherwise}))", then, otherwise)
    atom.condition = condition
    return symbol(atom)


def cases_of(expression: Expr | None) -> list[tuple[Condition, Expr]] | None:
    """The affine values that an expression with choices takes, each with when it does. None if it has others."""
    if expression is None or expression.is_affine:
        return None if expression is None else [(TRUE, expression)]
    for atoms, by in expression.terms.items():
        if len(atoms) == 1 and isinstance(atom := atoms[0], Choice) and atom.condition.is_affine:
            rest = expression - symbol(atom) * by
            then, otherwise = (cases_of(rest + each * by) for each in atom.arguments)
            if then is None or otherwise is None or len(then) + len(otherwise) > _MOST_CASES:
                return None
            sides = ((atom.condition, then), (~atom.condition, otherwise))
            return [(side & when, value) for side, cases in sides for when, value in cases]
    return None


class Condition(_Text):
    """Of the kinds `>=` and `=`, `expression` against zero; of `and` and `or`, the `parts`."""

    __slots__ = ("expression", "kind", "parts")

    def __init__(self, kind: str, expression: Expr = ZERO, parts: tuple[Condition, ...] = ()) -> None:
        self.kind, self.expression, self.parts = kind, expression, parts
        if kind in (">=", "="):
            self.text = f"{expression} {kind} 0"
        else:
            joined = f" {kind} ".join(f"({each})" if each.parts else each.text for each in parts)
            self.text = joined or ("0 = 0" if kind == "and" else "1 = 0")

    def __and__(self, other: Condition) -> Condition:
        return all_of([self, other])

    def __or__(self, other: Condition) -> Condition:
        return any_of([self, other])

    def __invert__(self) -> Condition:
        if self.kind == ">=":
            return at_most(self.expression, -1)
        if self.kind == "=":
            return at_most(self.expression, -1) | at_least(self.expression, 1)
        return (any_of if self.kind == "and" else all_of)(~each for each in self.parts)

    @property
    def is_affine(self) -> bool:
        return self.expression.is_affine and all(each.is_affine for each in self.parts)

    def substitute(self, values: Mapping[str, Expr]) -> Condition:
        if self.symbols.isdisjoint(values):
            return self
        if self.kind in (">=", "="):
            return (at_least if self.kind == ">=" else equal)(self.expression.substitute(values), 0)
        return _joined(self.kind, (each.substitute(values) for each in self.parts))


TRUE = Condition("and")
FALSE = Condition("or")


def _joined(kind: str, conditions: Iterable[Condition]) -> Condition:
    parts = tuple(dict.fromkeys(part for each in conditions for part in (each.parts if each.kind == kind else [each])))
    decisive = FALSE if kind == "and" else TRUE
    return decisive if decisive in parts else parts[0] if len(parts) == 1 else Condition(kind, parts=parts)


def all_of(conditions: Iterable[Condition]) -> Condition:
    return _joined("and", conditions)


def any_of(conditions: Iterable[Condition]) -> Condition:
    return _joined("or", conditions)


@lru_cache(maxsize=1 << 12)
def at_least(left: Expr, right: Expr | int) -> Condition:
    margin = left - right
    if margin.number is not None:
        return TRUE if margin.number >= 0 else FALSE
    if parts := as_extreme(margin):
        return (all_of if parts[0] == "min" else any_of)(at_least(each, 0) for each in parts[1])
    return Condition(">=", margin * margin.denominator)


def at_most(left: Expr, right: Expr | int) -> Condition:
    return at_least(right - left if isinstance(right, Expr) else -left + right, 0)


def between(low: Expr | int, value: Expr, high: Expr | int) -> Condition:
    return at_least(value, low) & at_most(value, high)


def equal(left: Expr, right: Expr | int) -> Condition:
    margin = left - right
    if margin.number is not None:
        return TRUE if margin.number == 0 else FALSE
    return Condition("=", margin * margin.denominator)


def in_range(value: Expr, first: Expr, last: Expr, step: int) -> Condition:
    """That `do value = first, last, step` takes the value."""
    bounded = between(first, value, last) if step > 0 else between(last, value, first)
    return bounded if abs(step) == 1 else bounded & equal((value - first) % abs(step), 0)
