"""Complex arithmetic, by Fortran's rules: quotients are scaled, and nothing tries to rescue a NaN."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

from xdsl.dialects.builtin import AnyFloat, ComplexType
from xdsl.ir import SSAValue

from loopwright.dialects import prog
from loopwright.lowering.standard.calls import call_maths
from loopwright.lowering.standard.code import Code
from loopwright.lowering.standard.forms import Parts
from loopwright.lowering.standard.state import Lowering


class RealArithmetic(Protocol):
    def __call__(self, name: str, /, *values: SSAValue) -> SSAValue: ...


def _product(real: RealArithmetic, left: Parts, right: Parts) -> Parts:
    (a, b), (c, d) = left, right
    return real("sub", real("mul", a, c), real("mul", b, d)), real("add", real("mul", a, d), real("mul", b, c))


def _quotient(code: Code, real: RealArithmetic, left: Parts, right: Parts) -> Parts:
    """Smith's method: divides through by the larger half of the divisor."""
    (a, b), (c, d) = left, right
    swapped = real("lt", real("abs", c), real("abs", d))
    large, small = code.select(swapped, d, c), code.select(swapped, c, d)
    first, second = code.select(swapped, b, a), code.select(swapped, a, b)
    ratio = real("div", small, large)
    scale = real("add", real("mul", small, ratio), large)
    scaled = real("mul", first, ratio)
    imaginary = code.select(swapped, real("sub", scaled, second), real("sub", second, scaled))
    return real("div", real("add", real("mul", second, ratio), first), scale), real("div", imaginary, scale)


def apply(state: Lowering, function: str, operands: Sequence[Parts], real: RealArithmetic) -> Parts:
    code, first = state.code, operands[0]
    match function:
        case "add" | "sub" | "neg":
            return tuple(real(function, *halves) for halves in zip(*operands, strict=True))
        case "mul":
            return _product(real, *operands)
        case "fma":
            return apply(state, "add", [_product(real, *operands[:2]), operands[2]], real)
        case "div":
            return _quotient(code, real, *operands)
        case "real" | "imag":
            return (first[function == "imag"],)
        case "conjugate":
            return first[0], real("neg", first[1])
        case "abs":
            return (real("hypot", *first),)
        case "eq" | "ne":
            halves = [real(function, *halves) for halves in zip(*operands, strict=True)]
            return (code.condition((code.both if function == "eq" else code.either)(*halves)),)
    half = first[0].type
    assert isinstance(half, AnyFloat)
    return call_maths(state, f"c{function}{prog.LIBRARY_SUFFIXES.get(half.bitwidth, '')}", ComplexType(half), *operands)
