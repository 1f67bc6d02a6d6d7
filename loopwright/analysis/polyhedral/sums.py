"""Closed forms: sums of polynomials over a loop, and divisions that are always exact."""

from __future__ import annotations

from fractions import Fraction
from itertools import product
from math import comb

from loopwright.analysis.polyhedral.expressions import ONE, ZERO, Compound, Expr, constant

_MOST_RESIDUES = 256


def sum_below(term: Expr, name: str, count: Expr) -> Expr | None:
    """The sum of `term` for `name` = 0, 1, ... `count` - 1, if it is a polynomial in `name`."""
    total = ZERO
    for atoms, by in term.terms.items():
        rest = Expr({tuple(atom for atom in atoms if atom != name): by})
        if name in rest.symbols:
            return None
        total += rest * _sum_of_powers(atoms.count(name), count)
    return total


def _sum_of_powers(power: int, count: Expr) -> Expr:
    # Summing (t + 1)**(power + 1) - t**(power + 1) leaves count**(power + 1).
    total = ONE
    for _ in range(power + 1):
        total *= count
    for lower in range(power):
        total -= _sum_of_powers(lower, count) * comb(power + 1, lower)
    return total * Fraction(1, power + 1)


def exact_quotient(dividend: Expr, divisor: int) -> Expr | None:
    """As in `i * (i + 1) / 2`."""
    names = sorted(dividend.symbols)
    period = abs(divisor) * dividend.denominator
    if period ** len(names) > _MOST_RESIDUES or any(isinstance(a, Compound) for each in dividend.terms for a in each):
        return None
    for residues in product(range(period), repeat=len(names)):
        if dividend.substitute(dict(zip(names, map(constant, residues), strict=True))).constant % divisor:
            return None
    return dividend * Fraction(1, divisor)
