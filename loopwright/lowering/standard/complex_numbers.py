"""Complex arithmetic, by Fortran's rules: quotients are scaled, and nothing tries to rescue a NaN."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

from xdsl.dialects.builtin import AnyFloat, ComplexType, f128
from xdsl.ir import SSAValue

from loopwright.dialects import prog
from loopwright.lowering.standard.calls import call_maths
from loopwright.lowering.standard.code import Code
from loopwright.lowering.standard.forms import Parts, lanes_in
from loopwright.lowering.standard.shuffles import all_lanes, extract, insert
from loopwright.lowering.standard.state import Lowering

_ORDINARY = {"exp": ((0.0, 1e38), (0.0, 1e308)), "sqrt": ((1e-15, 1e18), (1e-145, 1e153))}
"""The sizes of results that the formulas give in full precision, for single and for double."""


class RealArithmetic(Protocol):
    def __call__(self, name: str, /, *values: SSAValue) -> SSAValue: ...


def _product(real: RealArithmetic, left: Parts, right: Parts, is_fused: bool) -> Parts:
    (a, b), (c, d) = left, right
    if is_fused:
        return real("fma", a, c, real("neg", real("mul", b, d))), real("fma", a, d, real("mul", b, c))
    return real("sub", real("mul", a, c), real("mul", b, d)), real("add", real("mul", a, d), real("mul", b, c))


def _multiply_add(real: RealArithmetic, left: Parts, right: Parts, addend: Parts) -> Parts:
    (a, b), (c, d), (x, y) = left, right, addend
    return real("fma", a, c, real("fma", real("neg", b), d, x)), real("fma", a, d, real("fma", b, c, y))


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


def _exponential(real: RealArithmetic, x: SSAValue, y: SSAValue) -> Parts:
    size = real("exp", x)
    return real("mul", size, real("cos", y)), real("mul", size, real("sin", y))


def _root(code: Code, real: RealArithmetic, x: SSAValue, y: SSAValue) -> Parts:
    """The larger half comes from a sum without cancellation, and the smaller from that."""
    half, zero = code.constant(0.5, x.type), code.constant(0, x.type)
    large = real("sqrt", real("mul", half, real("add", real("abs", x), real("hypot", x, y))))
    small = real("div", real("mul", half, real("abs", y)), large)
    is_left = real("lt", x, zero)
    return code.select(is_left, small, large), real("copysign", code.select(is_left, large, small), y)


def _by_library(state: Lowering, function: str, operands: Sequence[Parts]) -> Parts:
    code, kind = state.code, operands[0][0].type
    if width := lanes_in(kind):

        def next_lane(carried: Parts) -> Parts:
            lane, *halves = carried
            found = _by_library(
                state, function, [tuple(extract(code, half, lane) for half in each) for each in operands]
            )
            return code.word(code.add(lane, 1)), *(
                insert(code, *pair, lane) for pair in zip(halves, found, strict=True)
            )

        return code.repeat(code.constant(width), (code.constant(0), *operands[0]), next_lane)[1:]
    assert isinstance(kind, AnyFloat)
    return call_maths(state, f"c{function}{prog.LIBRARY_SUFFIXES.get(kind.bitwidth, '')}", ComplexType(kind), *operands)


def _by_formula(state: Lowering, function: str, operand: Parts, real: RealArithmetic) -> Parts:
    """For vectors. Lanes that are zero, tiny, huge or not finite are rare, and take the C library's careful way."""
    code, kind = state.code, operand[0].type
    quick = _exponential(real, *operand) if function == "exp" else _root(code, real, *operand)
    size = real("add", *(real("abs", half) for half in quick))
    least, greatest = _ORDINARY[function][prog.size_of(prog.lane_of(kind)) == prog.WORD]
    is_ordinary = code.both(
        real("ge", size, code.constant(least, kind)), real("le", size, code.constant(greatest, kind))
    )
    assert not isinstance(is_ordinary, bool)

    def mended() -> Parts:
        careful = _by_library(state, function, [operand])
        return tuple(code.select(is_ordinary, *halves) for halves in zip(quick, careful, strict=True))

    return code.choose(all_lanes(code, is_ordinary), lambda: quick, mended)


def apply(state: Lowering, function: str, operands: Sequence[Parts], real: RealArithmetic) -> Parts:
    """Each operand is one machine value for each half."""
    code, first, settings = state.code, operands[0], state.unit.settings
    is_quadruple = first[0].type is f128
    match function:
        case "add" | "sub" | "neg":
            return tuple(real(function, *halves) for halves in zip(*operands, strict=True))
        case "mul":
            return _product(real, first, operands[1], settings.fuses_products and not is_quadruple)
        case "fma":
            return _multiply_add(real, *operands)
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
        case "exp" | "sqrt" if lanes_in(first[0].type) and settings.fp_model != "strict":
            return _by_formula(state, function, first, real)
    return _by_library(state, function, operands)
