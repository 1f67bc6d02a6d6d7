"""The functions of the C and C++ libraries whose meaning the frontend knows."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial

from xdsl.dialects.builtin import AnyFloat, i32
from xdsl.ir import Attribute, SSAValue

from loopwright.dialects import prog
from loopwright.frontends.cxx.lifting.numbers import Numbers
from loopwright.frontends.cxx.syntax.kinds import is_integer
from loopwright.frontends.cxx.syntax.tree import Node

_REAL = {
    **{name: name for name in prog.LIBRARY_MATHS - {"lgamma"}},
    **{name: name for name in ("sqrt", "floor", "ceil", "trunc", "round", "pow", "atan2", "hypot", "copysign", "fma")},
    **{"fabs": "abs", "abs": "abs", "fmod": "rem", "fmin": "fmin", "fmax": "fmax"},
    **dict.fromkeys(["rint", "nearbyint"], "roundeven"),
}
_TESTS = ("isnan", "isinf", "isfinite", "signbit", "isinf_sign")
_TO_INTEGER = {"lround": "round", "llround": "round", "lrint": "roundeven", "llrint": "roundeven"}
_INTEGER = {"abs": "abs", "labs": "abs", "llabs": "abs"}
_BITS = {"popcount": "popcount", "clz": "leading_zeros", "ctz": "trailing_zeros"}
_CONSTANT_CALLS = frozenset(
    name + suffix
    for name in ("ldexp", "scalbn", "remainder", "fdim", "nextafter", "logb", "ilogb", "exp10")
    for suffix in ("", "f")
)
_COMPLEX = frozenset(name + suffix for name in ("creal", "cimag", "conj", "carg") for suffix in ("", "f", "l"))
_OUTPUT = frozenset(["printf", "fprintf", "puts", "fputs", "putchar", "fputc", "putc", "fflush", "fwrite", "perror"])
LOOPING = frozenset(["transform", "for_each", "accumulate", "inner_product", "iota", "generate"])
"""The algorithms whose bodies are plain loops, and are inlined."""
_ONLY_IN_STD = LOOPING | {
    *("fill", "fill_n", "copy", "copy_n", "min", "max", "min_element", "max_element"),
    *("move", "forward", "as_const", "terminate", "expect"),
}
"""C does not reserve these names, so another file may define anything under them."""
CALLED_UNSEEN = frozenset(["main", "swap", "iter_swap", "begin", "end", "get", "size", "data"])
"""The library may call the user's functions of these names."""
_READERS = frozenset(["strlen", "strcmp", "strncmp", "memcmp"])


def library_name(function: Node) -> str | None:
    """Its name without `std::` and `__builtin_`, if the function is not the user's own."""
    is_own = not function.is_from_system and (function.definition is not None or "::" in function.qualified_name)
    if is_own and not function.spelling.startswith("__builtin_"):
        return None
    name = function.qualified_name
    return None if name in _ONLY_IN_STD else name.removeprefix("std::").removeprefix("__builtin_")


def writes_output(function: Node) -> bool:
    is_stream = function.spelling == "operator<<" and "basic_ostream" in function.result_type.spelling
    return function.is_from_system and (is_stream or library_name(function) in _OUTPUT)


def only_reads(function: Node) -> bool:
    return library_name(function) in _READERS


def is_known(name: str) -> bool:
    if any(name in table for table in (_REAL, _INTEGER, _TESTS, _CONSTANT_CALLS, ("expect",))):
        return True
    return name.removesuffix("f") in (*_REAL, *_TO_INTEGER) or name.rstrip("l") in _BITS


def is_arithmetic(name: str) -> bool:
    """Whether it is such a function, for any type of real or complex number."""
    plain = name.removeprefix("c") if name not in _REAL else name
    return any(is_known(each) or is_known(each.removesuffix("l")) for each in (name, plain)) or name in _COMPLEX


def computed(numbers: Numbers, name: str, operands: Sequence[SSAValue], result: Attribute) -> SSAValue | None:
    """The value of a known function of numbers; None if these operands do not suit it."""
    if name == "expect":
        return operands[0]
    if name in _TESTS and len(operands) == 1 and isinstance(operands[0].type, AnyFloat):
        return _classified(numbers, name, operands[0])
    if name.rstrip("l") in _BITS:
        return numbers.convert(numbers.apply(_BITS[name.rstrip("l")], operands[0]), i32)
    if name.removesuffix("f") in _TO_INTEGER and isinstance(operands[0].type, AnyFloat):
        whole = numbers.apply(_TO_INTEGER[name.removesuffix("f")], operands[0])
        fits = numbers.apply("lt", numbers.apply("abs", whole), 1 << 63)
        return numbers.convert(numbers.select(fits, whole, numbers.builder.constant(-(1 << 63), whole.type)), result)
    if name in _INTEGER and is_integer(result):
        return numbers.apply("abs", numbers.convert(operands[0], result))
    function = _REAL.get(name) or _REAL.get(name.removesuffix("f"))
    if function is None or not isinstance(result, AnyFloat) or len(operands) != prog.ARITIES.get(function, 2):
        return None
    values = [numbers.convert(each, result) for each in operands]
    if function in ("fmin", "fmax"):
        # Unlike a comparison, they pass over an operand that is not a number.
        first, second = values
        wins = numbers.apply("lt" if function == "fmin" else "gt", first, second)
        return numbers.select(numbers.builder.apply("or", wins, numbers.apply("ne", second, second)), first, second)
    return numbers.apply(function, *values)


def is_constant_call(function: Node) -> bool:
    """Whether it is a function of the C library that depends only on its arguments."""
    return function.qualified_name in _CONSTANT_CALLS and function.definition is None


def _classified(numbers: Numbers, name: str, value: SSAValue) -> SSAValue:
    if name == "isnan":
        return numbers.apply("ne", value, value)
    infinity, sign = numbers.builder.constant(math.inf, value.type), partial(numbers.apply, "copysign", 1, value)
    if name == "signbit":
        return numbers.apply("lt", sign(), 0)
    if name == "isinf_sign":
        return numbers.select(
            _classified(numbers, "isinf", value), numbers.convert(sign(), i32), numbers.builder.constant(0, i32)
        )
    return numbers.apply("eq" if name == "isinf" else "lt", numbers.apply("abs", value), infinity)
