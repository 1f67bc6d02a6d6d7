"""Breaks an expression into single operations, in the order in which a person would write them."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache, reduce
from typing import NamedTuple

from loopwright.analysis.polyhedral.expressions import (
    ZERO,
    Choice,
    Expr,
    Extreme,
    Floor,
    as_extreme,
    ceiling,
    constant,
    symbol,
)


class Step(NamedTuple):
    """`function` is one of `prog.apply`'s, or `atom` for a number, a symbol or a choice."""

    function: str
    value: Expr
    operands: tuple[Step, ...] = ()

    def all(self) -> Iterator[Step]:
        yield self
        for operand in self.operands:
            yield from operand.all()


def _with_rising_dividends(value: Expr) -> Expr:
    """`-floor(-n / 4)` is `floor((n + 3) / 4)`."""
    for atoms, by in value.terms.items():
        if by < 0 and len(atoms) == 1 and isinstance(atom := atoms[0], Floor):
            dividend = atom.arguments[0]
            if next(iter(dividend.terms.values())) < 0 or sum(n for each, n in dividend.terms.items() if each) < 0:
                value -= (symbol(atom) + ceiling(-dividend, atom.divisor)) * by
    return value


@lru_cache(maxsize=1 << 12)
def steps_of(value: Expr) -> Step:
    value = _with_rising_dividends(value)
    if (denominator := value.denominator) > 1:
        return Step("div", value, (steps_of(value * denominator), Step("atom", constant(denominator))))
    if len(value.terms) <= 2 and _is_better_inside(value) and (parts := as_extreme(value)):
        return reduce(lambda left, right: Step(parts[0], value, (left, right)), map(steps_of, parts[1]))
    terms = sorted(value.terms.items(), key=lambda term: (term[1] < 0, not term[0]))
    total = Step("atom", ZERO)
    for index, (atoms, by) in enumerate(terms):
        term = _product(atoms, abs(int(by)))
        if index:
            total = Step("add" if by > 0 else "sub", total.value + Expr({atoms: by}), (total, term))
        else:
            total = term if by > 0 else Step("neg", -term.value, (term,)) if atoms else Step("atom", -term.value)
    return total


def _is_better_inside(value: Expr) -> bool:
    """`-max(-n, -m)` is `min(n, m)`."""
    return all(not atoms or (len(atoms) == 1 and isinstance(atoms[0], Extreme)) for atoms in value.terms)


def _product(atoms: tuple[str, ...], by: int) -> Step:
    factors = [*([Step("atom", constant(by))] if by != 1 or not atoms else []), *map(_atom, atoms)]
    return reduce(lambda left, right: Step("mul", left.value * right.value, (left, right)), factors)


def _atom(atom: str) -> Step:
    value = symbol(atom)
    if isinstance(atom, Floor):
        operands = (steps_of(atom.arguments[0]), Step("atom", constant(atom.divisor)))
        return Step("floordiv", value, operands)
    return steps_of(value) if isinstance(atom, Extreme) else Step("atom", value)


def choice_in(step: Step) -> Choice | None:
    atoms = next(iter(step.value.terms), ())
    return atoms[0] if step.function == "atom" and atoms and isinstance(atoms[0], Choice) else None


def sides_of(margin: Expr) -> tuple[Expr, Expr]:
    """Two expressions without negative terms, whose difference is the margin."""
    left = Expr({atoms: by for atoms, by in margin.terms.items() if by > 0 and atoms})
    right = Expr({atoms: -by for atoms, by in margin.terms.items() if by < 0 and atoms})
    if not left.terms or (right.terms and margin.constant > 0):
        return left + margin.constant, right
    return left, right - margin.constant
