"""Integer expressions as sums of multiples of terms, so that they can be compared.

A form says nothing of when its variables are read: whoever compares two must know that none changes between them.
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field

from xdsl.dialects.builtin import IntegerType
from xdsl.ir import Attribute, Operation, SSAValue

from loopwright.analysis.places import variable_of
from loopwright.dialects import prog


@dataclass(frozen=True)
class Term:
    """An expression that is not a sum. Two are equal if they are built alike; `value` is one of them."""

    key: Hashable
    value: SSAValue = field(compare=False)

    @property
    def variable(self) -> SSAValue | None:
        """The variable, if the term only loads one."""
        op = self.value.owner
        return variable_of(op.place) if isinstance(op, prog.LoadOp) else None


@dataclass(frozen=True)
class Linear:
    terms: Mapping[Term, int]
    constant: int = 0

    def __add__(self, other: Linear) -> Linear:
        terms = {term: self.terms.get(term, 0) + other.terms.get(term, 0) for term in (*self.terms, *other.terms)}
        return Linear({term: factor for term, factor in terms.items() if factor}, self.constant + other.constant)

    def __sub__(self, other: Linear) -> Linear:
        return self + other * -1

    def __mul__(self, by: int) -> Linear:
        return Linear({term: factor * by for term, factor in self.terms.items() if by}, self.constant * by)

    @property
    def number(self) -> int | None:
        return None if self.terms else self.constant

    def coefficient(self, variable: SSAValue) -> int:
        """Of the bare variable. Other terms, such as `i * n`, may use it too."""
        return sum(factor for term, factor in self.terms.items() if term.variable is variable)


def linear_form(value: SSAValue) -> Linear:
    """Arithmetic that may wrap, and conversions that may lose bits, are terms, unless they have the flag `exact`."""
    op = value.owner
    if (number := prog.integer_value(value)) is not None:
        return Linear({}, number)
    if isinstance(op, prog.ApplyOp) and is_exact(op):
        match op.function.data:
            case "convert" | "paren":
                return linear_form(op.operands[0])
            case "neg":
                return linear_form(op.operands[0]) * -1
            case "add":
                return linear_form(op.operands[0]) + linear_form(op.operands[1])
            case "sub":
                return linear_form(op.operands[0]) - linear_form(op.operands[1])
            case "mul":
                left, right = map(linear_form, op.operands)
                if not left.terms or not right.terms:
                    return left * right.constant if left.terms else right * left.constant
    return Linear({Term(structure_of(value), value): 1})


def difference(one: SSAValue, other: SSAValue) -> int | None:
    """`one - other`, if that is a constant."""
    return (linear_form(one) - linear_form(other)).number


def integer_range(kind: Attribute) -> tuple[int, int]:
    assert isinstance(kind, IntegerType)
    bits = kind.bitwidth
    return (0, (1 << bits) - 1) if prog.is_unsigned(kind) or bits == 1 else (-(1 << bits - 1), (1 << bits - 1) - 1)


def _range_of(value: SSAValue) -> tuple[int, int]:
    """A number that has only been widened still fits the type that it came from."""
    op, (least, greatest) = value.owner, integer_range(value.type)
    if isinstance(op, prog.ApplyOp) and op.function.data == "convert" and is_exact(op):
        lowest, highest = _range_of(op.operands[0])
        return max(least, lowest), min(greatest, highest)
    return least, greatest


def is_exact(op: prog.ApplyOp) -> bool:
    """Whether integer arithmetic gives the mathematical result."""
    kind, given = op.result.type, op.operands[0].type
    if not isinstance(kind, IntegerType) or not isinstance(given, IntegerType) or prog.is_wide(kind):
        return False
    if op.has("exact") or op.function.data == "paren":
        return True
    if op.function.data == "convert":
        (lowest, highest), (least, greatest) = integer_range(kind), _range_of(op.operands[0])
        return lowest <= least and greatest <= highest
    return not prog.is_unsigned(kind) and not op.has("wraps")


_BY_STRUCTURE = (prog.ConstantOp, prog.ApplyOp, prog.LoadOp, prog.PartOp, prog.ViewOp, prog.InquireOp)


def structure_of(value: SSAValue) -> Hashable:
    """Equal for pure expressions, or places, that are built alike from the same variables."""
    op = value.owner
    if isinstance(op, prog.NameOp):
        return structure_of(op.base)
    is_pure = isinstance(op, _BY_STRUCTURE) or (isinstance(op, prog.IntrinsicOp) and not op.has("impure"))
    if not is_pure and not (isinstance(op, prog.UnknownOp) and op.text is not None):
        return value
    assert isinstance(op, Operation)
    properties = frozenset(item for item in op.properties.items() if item[0] != "flags")
    return (op.name, value.type, properties, *map(structure_of, op.operands))


def row_and_position(op: prog.ElementOp) -> tuple[Hashable, int]:
    """All of the subscripts but the constant in the first, and that constant."""
    along, *across = map(linear_form, op.subscripts)
    rows = tuple((frozenset(form.terms.items()), form.constant) for form in across)
    return (structure_of(op.base), frozenset(along.terms.items()), rows), along.constant
