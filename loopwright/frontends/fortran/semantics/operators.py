"""Intrinsic and defined operations."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from xdsl.ir import SSAValue

from loopwright.dialects import prog
from loopwright.frontends.fortran.semantics import calls, constants, datatypes, intrinsic_modules, laziness
from loopwright.frontends.fortran.semantics.builtin import Invocation
from loopwright.frontends.fortran.semantics.datatypes import Category, Type
from loopwright.frontends.fortran.semantics.typed import Argument, Computed, Constant, Expression
from loopwright.frontends.fortran.syntax import nodes

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter

_POWER_PRECISION = 120
_Operation = tuple[str, Callable[..., Any]]
"""The function of `prog.apply`, and what folds it."""


def _divide(dividend: Any, divisor: Any) -> Any:
    if isinstance(dividend, int):
        return abs(dividend) // abs(divisor) * (1 if (dividend < 0) == (divisor < 0) else -1)
    return dividend / divisor


def _power(base: Any, exponent: Any) -> Any:
    if isinstance(base, float):
        return math.pow(base, exponent)
    if isinstance(base, complex) and isinstance(exponent, complex) and base:
        import mpmath  # Python's own power loses as many digits as the exponent has.

        with mpmath.workprec(_POWER_PRECISION):
            return complex(mpmath.mpc(base) ** exponent)
    if not isinstance(base, int):
        return base**exponent
    if abs(base) > 1 and exponent > 128:
        raise OverflowError
    return base**exponent if exponent >= 0 else _divide(1, base) ** (2 + exponent % 2)


def _padded(compare: Callable[[bytes, bytes], bool]) -> Callable[[bytes, bytes], bool]:
    return lambda left, right: compare(left.ljust(len(right)), right.ljust(len(left)))


_ARITHMETIC: dict[str, _Operation] = {
    "+": ("add", constants.finite(operator.add)),
    "-": ("sub", constants.finite(operator.sub)),
    "*": ("mul", constants.finite(operator.mul)),
    "/": ("div", constants.finite(_divide)),
    "**": ("pow", constants.finite(_power)),
}
_COMPARISONS: dict[str, _Operation] = {
    "==": ("eq", operator.eq),
    "/=": ("ne", operator.ne),
    "<": ("lt", operator.lt),
    "<=": ("le", operator.le),
    ">": ("gt", operator.gt),
    ">=": ("ge", operator.ge),
}
_CONNECTIVES: dict[str, _Operation] = {
    ".and.": ("and", operator.and_),
    ".or.": ("or", operator.or_),
    ".eqv.": ("eq", operator.eq),
    ".neqv.": ("ne", operator.ne),
    ".xor.": ("ne", operator.ne),
}


def unary(lifter: Lifter, node: nodes.Unary) -> Expression:
    operand = lifter.expression(node.operand)
    if node.operator == "-" and operand.type.is_numeric:
        return _applied(lifter, node, ("neg", operator.neg), operand.type, operand)
    if node.operator == "+" and operand.type.is_numeric:
        return _applied(lifter, node, ("paren", operator.pos), operand.type, operand)
    if node.operator == ".not." and operand.type.category is Category.LOGICAL:
        return _applied(lifter, node, ("not", operator.not_), operand.type, operand)
    return _defined(lifter, node, node.operator, operand)


def binary(lifter: Lifter, node: nodes.Binary) -> Expression:
    left, right = lifter.expression(node.left), lifter.expression(node.right)
    result = operation(lifter, node, node.operator, left, right)
    is_plain = all(each.type.category is Category.LOGICAL and not each.shape for each in (left, right, result))
    if node.operator not in (".and.", ".or.") or not is_plain or lifter.is_source or isinstance(result, Constant):
        return result

    def build() -> SSAValue:
        return laziness.connected(lifter.builder, node, lifter.value(left), partial(lifter.value, right))

    return Computed(node, result.type, (), build)


def operation(lifter: Lifter, node: nodes.Node, symbol: str, left: Expression, right: Expression) -> Expression:
    conforms = not left.shape or not right.shape or left.rank == right.rank
    # `.xor.` is only GNU's, so a program may define it.
    if (not conforms or symbol == ".xor.") and (
        found := calls.defined_operation(lifter, node, f"operator({symbol})", left, right)
    ):
        return found
    return _intrinsic(lifter, node, symbol, left, right) or _defined(lifter, node, symbol, left, right)


def _intrinsic(lifter: Lifter, node: nodes.Node, symbol: str, left: Expression, right: Expression) -> Expression | None:
    categories = {left.type.category, right.type.category}
    if left.type.is_numeric and right.type.is_numeric:
        kind = left.type if left.type == right.type else datatypes.common_type(left.type, right.type)
        if symbol == "**" and right.type.category is Category.INTEGER and kind.category is not Category.INTEGER:
            return _applied(lifter, node, _ARITHMETIC[symbol], kind, left, right)
        if symbol in _ARITHMETIC:
            operands = lifter.convert(left, kind), lifter.convert(right, kind)
            return _applied(lifter, node, _ARITHMETIC[symbol], kind, *operands)
        if symbol in ("==", "/=") or (symbol in _COMPARISONS and Category.COMPLEX not in categories):
            operands = lifter.convert(left, kind), lifter.convert(right, kind)
            return _applied(lifter, node, _COMPARISONS[symbol], datatypes.LOGICAL, *operands)
    elif categories == {Category.LOGICAL} and symbol in _CONNECTIVES:
        kind = datatypes.logical(max(left.type.kind, right.type.kind))
        return _applied(lifter, node, _CONNECTIVES[symbol], kind, left, right)
    elif categories == {Category.CHARACTER} and symbol in _COMPARISONS:
        function, compare = _COMPARISONS[symbol]
        return _applied(lifter, node, (function, _padded(compare)), datatypes.LOGICAL, left, right)
    elif categories == {Category.CHARACTER} and symbol == "//":
        one, other = left.type.length, right.type.length
        kind = datatypes.character(None if one is None or other is None else one + other)
        return _applied(lifter, node, ("concat", operator.add), kind, left, right)
    elif symbol in ("==", "/=") and left.type.same_as(right.type) and (definition := left.type.derived):
        if definition.module == "ieee_arithmetic":
            return _same_ieee_code(lifter, node, symbol, left, right)
    return None


def _same_ieee_code(lifter: Lifter, node: nodes.Node, symbol: str, *operands: Expression) -> Expression:
    """Compares two classes or rounding modes."""
    intrinsic = intrinsic_modules.procedure("ieee_same", "ieee_arithmetic")
    arguments = [Argument(None, operand) for operand in operands]
    same = intrinsic.lift(Invocation(lifter, node, "ieee_same", arguments)) if intrinsic else None
    assert same is not None
    return same if symbol == "==" else _applied(lifter, node, ("not", operator.not_), same.type, same)


def _applied(lifter: Lifter, node: nodes.Node, applied: _Operation, kind: Type, *operands: Expression) -> Expression:
    function, evaluate = applied
    known = [operand for operand in operands if isinstance(operand, Constant)]
    if len(known) == len(operands):
        return constants.fold(lifter, node, kind, evaluate, *known)
    shape = lifter.conform(node, *operands)

    def build() -> SSAValue:
        values = [lifter.value(operand) for operand in operands]
        return lifter.builder.value(prog.ApplyOp(function, values, lifter.value_type(kind, shape)))

    return Computed(node, kind, shape, build)


def _defined(lifter: Lifter, node: nodes.Node, symbol: str, *operands: Expression) -> Expression:
    found = calls.defined_operation(lifter, node, f"operator({symbol})", *operands)
    if found is None:
        types = " and ".join(str(operand.type) for operand in operands)
        is_logical = symbol in ("==", "/=") and all(each.type.category is Category.LOGICAL for each in operands)
        advice = "compare logicals with .eqv. or .neqv." if is_logical else None
        lifter.refuse(node, "type", f"the operator {symbol} is not defined for {types}", advice)
    return found
