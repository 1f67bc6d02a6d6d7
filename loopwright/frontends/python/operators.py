"""Arithmetic, comparison and choice, folded where the operands are known."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable
from typing import Any

from xdsl.ir import Block, Region, SSAValue

from loopwright.dialects import prog
from loopwright.frontends.python import kinds
from loopwright.frontends.python.kinds import BOOL, BYTES, FLOAT, INT, U64, SubsetError
from loopwright.frontends.python.values import Frame, Scalar, Static, Value, common_kind

_Folding = Callable[[Any, Any], object]
_ARITHMETIC: dict[type[ast.operator], tuple[str, _Folding]] = {
    ast.Add: ("add", operator.add),
    ast.Sub: ("sub", operator.sub),
    ast.Mult: ("mul", operator.mul),
    ast.Div: ("div", operator.truediv),
    ast.FloorDiv: ("floordiv", operator.floordiv),
    ast.Mod: ("mod", operator.mod),
    ast.Pow: ("pow", operator.pow),
    ast.LShift: ("shl", operator.lshift),
    ast.RShift: ("shr", operator.rshift),
    ast.BitAnd: ("and", operator.and_),
    ast.BitOr: ("or", operator.or_),
    ast.BitXor: ("xor", operator.xor),
}
_COMPARISONS: dict[type[ast.cmpop], tuple[str, _Folding]] = {
    ast.Eq: ("eq", operator.eq),
    ast.NotEq: ("ne", operator.ne),
    ast.Is: ("eq", operator.is_),
    ast.IsNot: ("ne", operator.is_not),
    ast.Lt: ("lt", operator.lt),
    ast.LtE: ("le", operator.le),
    ast.Gt: ("gt", operator.gt),
    ast.GtE: ("ge", operator.ge),
}
_UNSIGNED_DIVISION = {"floordiv": "div", "mod": "rem"}


def numeric(frame: Frame, function: str, *operands: Value, at_least: kinds.Kind = INT) -> Scalar:
    """Applies a function to numbers, after converting them to one type."""
    kind = at_least
    for operand in operands:
        given = frame.natural_kind(operand)
        if not isinstance(given, kinds.Number):
            raise SubsetError(f"expected a number, not {given}")
        kind = common_kind(kind, given)
    function = _UNSIGNED_DIVISION.get(function, function) if kind == U64 else function
    result = frame.builder.apply(function, *(frame.scalar(operand, kind) for operand in operands))
    return Scalar(BOOL if function in prog.COMPARISONS else kind, result)


def binary(frame: Frame, symbol: ast.operator, left: Value, right: Value) -> Value:
    if type(symbol) not in _ARITHMETIC:
        raise SubsetError("this operator is not in the subset")
    function, fold = _ARITHMETIC[type(symbol)]
    if isinstance(left, Static) and isinstance(right, Static) and not hasattr(left.value, "element"):
        return Static(fold(left.value, right.value))
    if function in ("add", "sub") and isinstance(frame.natural_kind(left), kinds.Pointer):
        pointer = frame.computed(left)
        assert isinstance(pointer, Scalar)
        return frame.advanced(pointer, right, 1 if function == "add" else -1)
    if function in ("shl", "shr"):
        right = frame.convert(right, common_kind(INT, frame.natural_kind(left)))
    at_least = FLOAT if function == "div" else BOOL if function in ("and", "or", "xor") else INT
    return numeric(frame, function, left, right, at_least=at_least)


def unary(frame: Frame, symbol: ast.unaryop, operand: Value) -> Value:
    if isinstance(symbol, ast.Not):
        return negation(frame, operand)
    if isinstance(symbol, ast.UAdd):
        return operand
    is_minus = isinstance(symbol, ast.USub)
    if isinstance(operand, Static):
        known: Any = operand.value
        return Static(-known if is_minus else ~known)
    return numeric(frame, "neg", operand) if is_minus else numeric(frame, "xor", operand, Static(-1))


def negation(frame: Frame, operand: Value) -> Value:
    if isinstance(operand, Static):
        return Static(not operand.value)
    return Scalar(BOOL, frame.builder.apply("not", frame.truth(operand)))


def compare(frame: Frame, symbol: ast.cmpop, left: Value, right: Value) -> Value:
    if isinstance(symbol, ast.In | ast.NotIn):
        found = _contains(frame, right, left)
        return found if isinstance(symbol, ast.In) else negation(frame, found)
    function, fold = _COMPARISONS[type(symbol)]
    if isinstance(left, Static) and isinstance(right, Static):
        return Static(fold(left.value, right.value))
    kind = common_kind(frame.natural_kind(left), frame.natural_kind(right))
    if kind == BYTES and function in ("eq", "ne"):
        same = _same_bytes(frame, left, right)
        return same if function == "eq" else negation(frame, same)
    if kind.stored == prog.ADDRESS:
        left, right = (Scalar(INT, frame.as_number(Scalar(kind, frame.scalar(each, kind)))) for each in (left, right))
    return numeric(frame, function, left, right)


def _contains(frame: Frame, choices: Value, wanted: Value) -> Value:
    if not isinstance(choices, Static) or not isinstance(choices.value, tuple | bytes) or not choices.value:
        raise SubsetError("`in` needs a constant tuple or `bytes`")
    first, *others = (compare(frame, ast.Eq(), wanted, Static(choice)) for choice in choices.value)
    for other in others:
        first = binary(frame, ast.BitOr(), first, other)
    return first


def _same_bytes(frame: Frame, left: Value, right: Value) -> Value:
    (start, length), (other_start, other_length) = frame.span(left), frame.span(right)

    def same_content() -> Value:
        order = frame.call_c("memcmp", start, other_start, other_length, result=kinds.I32)
        return Scalar(BOOL, frame.builder.apply("eq", order, 0))

    return choose(frame, frame.builder.apply("eq", length, other_length), same_content, lambda: Static(False))


def choose(frame: Frame, condition: SSAValue, *branches: Callable[[], Value]) -> Value:
    """Evaluates only the first branch if the condition holds, and only the second if not."""
    builder = frame.builder
    regions, values = [Region(Block()), Region(Block())], []
    for region, branch in zip(regions, branches, strict=True):
        with builder.inside(region):
            values.append(branch())
    kind = common_kind(*map(frame.natural_kind, values))
    # A conditional yields one value, so a group goes by way of a variable.
    holder = frame.local("chosen", kind) if isinstance(kind, kinds.Group) else None
    op = builder.add(prog.ConditionalOp(condition, BOOL.stored if holder else kind.stored))
    for region, value, final in zip(regions, values, op.regions, strict=True):
        with builder.inside(region):
            if holder:
                frame.store(value, holder)
            builder.add(prog.YieldOp(condition if holder else frame.scalar(value, kind)))
        final.detach_block(0)
        region.move_blocks(final)
    return frame.load(holder) if holder else Scalar(kind, op.result)
