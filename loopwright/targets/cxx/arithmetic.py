"""Constants and `prog.apply` on scalars."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from xdsl.dialects.builtin import AnyFloat, ComplexType, IntegerType, Signedness, f32, i1, i32
from xdsl.ir import Attribute

from loopwright.dialects import prog
from loopwright.targets.cxx.code import Binds, Code, binary, call, cast, choice, integer, unary

OPERATORS = {
    **{"add": "+", "sub": "-", "mul": "*", "div": "/", "rem": "%", "shl": "<<", "shr": ">>"},
    **{"and": "&", "or": "|", "xor": "^", "eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="},
}
REPEATS_OPERANDS = frozenset(["min", "max", "floordiv", "mod"])
_LOGICAL = {"and": "&&", "or": "||", "xor": "!="}
_LIBRARY_NAMES = {"abs": "fabs", "rem": "fmod", "conjugate": "onj", "roundeven": "rint"}
_BIT_COUNTS = {"popcount": "popcount", "leading_zeros": "clz", "trailing_zeros": "ctz"}
Namer = Callable[[Attribute], str]


def constant(number: int | float, kind: Attribute) -> Code:
    if isinstance(kind, AnyFloat):
        suffix = "f" if kind == f32 else ""
        if math.isnan(number):
            return Code(f'__builtin_nan{suffix}("")')
        text = f"__builtin_inf{suffix}()" if math.isinf(number) else _shortest(abs(number), kind) + suffix
        return unary("-", Code(text)) if math.copysign(1, number) < 0 else Code(text)
    assert isinstance(kind, IntegerType)
    suffix = "U" * (prog.is_unsigned(kind) and kind.bitwidth >= 32) + "L" * (kind.bitwidth > 32)
    if kind.bitwidth >= 32 and number == -(1 << kind.bitwidth - 1):
        return Code(f"{number + 1}{suffix} - 1", Binds.SUM)
    return Code(f"{number}{suffix}", integer(int(number)).binds)


def _shortest(number: float, kind: AnyFloat) -> str:
    candidates = (repr(float(f"{number:.{digits}g}")) for digits in range(1, 10) if kind == f32)
    return next(
        (each for each in candidates if f32.unpack(f32.pack([float(each)]), 1)[0] == number), repr(float(number))
    )


def without_suffix(operand: Code) -> Code:
    """A `long` constant, where the context gives it its type."""
    return operand if operand.number is None else integer(operand.number)


def applied(op: prog.ApplyOp, operands: Sequence[Code], name: Namer) -> Code:
    """Of scalars, or of one lane."""
    function, result = op.function.data, prog.lane_of(op.result.type)
    kind = prog.lane_of(op.operands[-1 if function == "select" else 0].type)
    if function == "convert":
        return _converted(operands[0], kind, result, name)
    if function == "bitcast":
        return Code(f"((union {{ {name(kind)} from; {name(result)} to; }}){{{operands[0].text}}}).to")
    if function == "paren":
        return Code(operands[0].at(Binds.PRIMARY))
    if function == "select":
        return choice(*operands)
    if function == "offset":
        return cast("void *", binary(cast("char *", operands[0]), "+", without_suffix(operands[1])))
    if kind == i1 and function in ("not", *_LOGICAL):
        return unary("!", operands[0]) if function == "not" else binary(operands[0], _LOGICAL[function], operands[1])
    if function in ("min", "max"):
        return choice(_operation("lt" if function == "min" else "gt", operands), *operands)
    if isinstance(kind, IntegerType):
        return _on_integers(function, operands, kind, name, op.has("wraps"))
    return _on_reals(function, operands, kind, result, name)


def _operation(function: str, operands: Sequence[Code]) -> Code:
    left, right = operands
    if left.number is None:
        right = without_suffix(right)
    elif right.number is None and function not in ("shl", "shr"):
        left = without_suffix(left)
    if function in ("add", "sub") and right.number is not None and right.number < 0 and left.number is None:
        return binary(left, "-" if function == "add" else "+", integer(-right.number))
    return binary(left, OPERATORS[function], right)


def _converted(operand: Code, source: Attribute, result: Attribute, name: Namer) -> Code:
    if result == i1:
        return binary(operand, "!=", integer(0))
    if source == i1 and (result == i32 or isinstance(result, prog.LogicalType)):
        return operand
    return cast(name(result), operand)


def _on_integers(function: str, operands: Sequence[Code], kind: IntegerType, name: Namer, wraps: bool) -> Code:
    if function in prog.COMPARISONS:
        return _operation(function, operands)
    if function in _BIT_COUNTS:
        return cast(name(kind), _counted_bits(function, operands[0], kind, name))
    is_narrow = kind.bitwidth < 32
    if (wraps or is_narrow) and function in ("add", "sub", "mul", "neg", "shl"):
        modular = name(IntegerType(max(kind.bitwidth, 32), Signedness.UNSIGNED))
        operands = [cast(modular, operands[0]), *operands[1:]]
    first, last = operands[0], without_suffix(operands[-1])
    if function in OPERATORS:
        value = _operation(function, operands)
    elif function in ("neg", "not"):
        value = unary("-" if function == "neg" else "~", first)
    elif function == "abs":
        value = call("__builtin_labs" if kind.bitwidth > 32 else "__builtin_abs", first)
    elif function in ("floordiv", "mod"):
        value = _rounded_down(function, first, last)
    else:
        raise KeyError(function)
    return cast(name(kind), value) if wraps or is_narrow else value


def _rounded_down(function: str, left: Code, right: Code) -> Code:
    rest = binary(left, "%", right)
    if function == "mod":
        return binary(binary(rest, "+", right), "%", right)
    is_short = binary(rest, "<", integer(0))
    if (right.number or 0) <= 0:
        is_short = binary(binary(rest, "!=", integer(0)), "&&", binary(is_short, "!=", binary(right, "<", integer(0))))
    return binary(binary(left, "/", right), "-", is_short)


def _counted_bits(function: str, operand: Code, kind: IntegerType, name: Namer) -> Code:
    count = call(
        f"__builtin_{_BIT_COUNTS[function]}l", cast(name(IntegerType(kind.bitwidth, Signedness.UNSIGNED)), operand)
    )
    if function == "leading_zeros" and kind.bitwidth < 64:
        count = binary(count, "-", integer(64 - kind.bitwidth))
    return count if function == "popcount" else choice(operand, count, integer(kind.bitwidth))


def _on_reals(function: str, operands: Sequence[Code], kind: Attribute, result: Attribute, name: Namer) -> Code:
    if function in OPERATORS and function != "rem":
        return binary(operands[0], OPERATORS[function], operands[1])
    if function in ("neg", "real", "imag"):
        return unary("-" if function == "neg" else f"__{function}__ ", operands[0])
    if function == "pow" and operands[1].number == 2:
        return binary(operands[0], "*", operands[0])
    if function == "complex":
        return call("__builtin_complex", *operands)
    suffix = "f" * (f32 in (kind, getattr(kind, "element_type", None)))
    if function == "mod":
        rest = call(f"__builtin_fmod{suffix}", *operands)
        return call(f"__builtin_fmod{suffix}", binary(rest, "+", operands[1]), operands[1])
    if isinstance(kind, ComplexType):
        return call(
            f"__builtin_c{'abs' if function == 'abs' else _LIBRARY_NAMES.get(function, function)}{suffix}", *operands
        )
    return call(f"__builtin_{_LIBRARY_NAMES.get(function, function)}{suffix}", *operands)
