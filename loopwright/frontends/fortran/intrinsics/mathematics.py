"""Elementary and special functions."""

from __future__ import annotations

import cmath
import math
from dataclasses import replace
from itertools import accumulate

from xdsl.dialects.builtin import f64, i32
from xdsl.ir import SSAValue

from loopwright.dialects import prog
from loopwright.frontends.fortran.intrinsics.calls import Call, Fold, call_library, scalar_type
from loopwright.frontends.fortran.intrinsics.signatures import function
from loopwright.frontends.fortran.semantics.datatypes import INTEGER, Category
from loopwright.frontends.fortran.semantics.typed import Computed, Expression


@function("sqrt exp log sin cos tan asin acos sinh cosh tanh asinh acosh atanh", "x:rz")
@function("log10 erf erfc", "x:r")
def _elementary(call: Call) -> Expression:
    kind = call.first.type
    return call.apply(call.name, kind, getattr(cmath if kind.category is Category.COMPLEX else math, call.name))


@function("atan", "x:rz | y:r x:=y")
@function("atan2", "y:r x:=y")
def _atan(call: Call) -> Expression:
    return call.apply("atan2", call.first.type, math.atan2) if call.get("y") else _elementary(call)


@function("hypot", "x:r y:=x")
def _hypot(call: Call) -> Expression:
    return call.apply("hypot", call.first.type, math.hypot)


def _in_c_library(name: str) -> Fold:
    """For the functions that Python lacks, or computes less exactly."""

    def fold(*arguments: float) -> float:
        import ctypes

        evaluate = getattr(ctypes.CDLL(None), name)
        evaluate.restype = ctypes.c_double
        result: float = evaluate(*(each if isinstance(each, int) else ctypes.c_double(each) for each in arguments))
        if not math.isfinite(result):
            raise ValueError
        return result

    return fold


@function("gamma", "x:r")
def _gamma(call: Call) -> Expression:
    return call.apply("tgamma", call.first.type, _in_c_library("tgamma"))


@function("log_gamma", "x:r")
def _log_gamma(call: Call) -> Expression:
    return call.apply("lgamma", call.first.type, _in_c_library("lgamma"))


@function("cotan", "x:r")
def _cotan(call: Call) -> Expression:
    return call.elemental(
        call.first.type, lambda x: 1 / math.tan(x), lambda builder, x: builder.apply("div", 1, builder.apply("tan", x))
    )


_ERFC_UNDERFLOWS = 26.0
_ASYMPTOTIC_TERMS = 7


@function("erfc_scaled", "x:r")
def _erfc_scaled(call: Call) -> Expression:
    def formula(builder: prog.Builder, given: SSAValue) -> SSAValue:
        apply, x = builder.apply, builder.convert(given, f64)
        square = apply("mul", x, x)
        series = builder.constant(1, f64)
        for term in range(_ASYMPTOTIC_TERMS, 0, -1):
            series = apply("sub", 1, apply("div", apply("mul", series, term - 0.5), square))
        far = apply("div", series, apply("mul", x, math.sqrt(math.pi)))
        near = apply("mul", apply("exp", square), apply("erfc", x))
        return apply("select", apply("lt", x, _ERFC_UNDERFLOWS), near, far)

    def fold(x: float) -> float:
        if x < _ERFC_UNDERFLOWS:
            return math.exp(x * x) * math.erfc(x)
        terms = accumulate(range(1, _ASYMPTOTIC_TERMS + 1), lambda term, k: term * (0.5 - k) / (x * x), initial=1.0)
        return sum(terms) / (x * math.sqrt(math.pi))

    return call.elemental(call.first.type, fold, formula)


# Angles in degrees and in half turns


def _half_turn(call: Call) -> float:
    return 1.0 if call.name.endswith("pi") else 180.0


def _sine_and_cosine(angle: float, half_turn: float) -> tuple[float, float]:
    quarters = round(2 * angle / half_turn)
    rest = (angle - quarters * half_turn / 2) * (math.pi / half_turn)
    cycle = [math.sin(rest), math.cos(rest), 0 - math.sin(rest), -math.cos(rest)]
    return cycle[quarters % 4], cycle[(quarters + 1) % 4]


@function("sind cosd tand sinpi cospi tanpi", "x:r")
def _of_angle(call: Call) -> Expression:
    """Whole quarter turns come off first, so that their results are exact."""
    half_turn, which = _half_turn(call), call.name[:3]

    def fold(angle: float) -> float:
        sine, cosine = _sine_and_cosine(angle, half_turn)
        return sine / cosine if which == "tan" else sine if which == "sin" else cosine

    def formula(builder: prog.Builder, given: SSAValue) -> SSAValue:
        apply, angle = builder.apply, builder.convert(given, f64)
        quarters = apply("round", apply("div", angle, half_turn / 2))
        rest = apply("mul", apply("sub", angle, apply("mul", quarters, half_turn / 2)), math.pi / half_turn)

        def sine(ahead: int) -> SSAValue:
            quadrant = apply("mod", apply("add", quarters, ahead), 4)
            size = apply("select", apply("eq", apply("mod", quadrant, 2), 0), apply("sin", rest), apply("cos", rest))
            return apply("select", apply("lt", quadrant, 2), size, apply("sub", 0, size))

        return apply("div", sine(0), sine(1)) if which == "tan" else sine(int(which == "cos"))

    return call.elemental(call.first.type, fold, formula)


@function("asind acosd asinpi acospi", "x:r")
@function("atand atanpi", "x:r | y:r x:=y")
@function("atan2d atan2pi", "y:r x:=y")
def _to_angle(call: Call) -> Expression:
    name, factor = "atan2" if call.get("y") else call.name[:4], _half_turn(call) / math.pi

    def formula(builder: prog.Builder, *values: SSAValue) -> SSAValue:
        return builder.apply("mul", builder.apply(name, *(builder.convert(value, f64) for value in values)), factor)

    return call.elemental(call.first.type, lambda *values: getattr(math, name)(*values) * factor, formula)


# Bessel functions


@function("bessel_j0 bessel_j1 bessel_y0 bessel_y1", "x:r")
@function("bessel_jn bessel_yn", "n:i x:r | n1:i0 n2:i0 x:r0")
def _bessel(call: Call) -> Expression:
    name, kind = call.name.removeprefix("bessel_"), call["x"].type
    for order in ("n", "n1", "n2"):
        call.check_range(order, 0)
    if call.get("n1"):
        return _bessel_orders(call)
    return call.converted(INTEGER, "n").elemental(
        kind, _in_c_library(name), lambda builder, *values: call_library(builder, name, *values)
    )


def _bessel_orders(call: Call) -> Expression:
    first, last, lifter = call.known("n1"), call.known("n2"), call.lifter
    shape = (None if first is None or last is None else max(last - first + 1, 0),)
    if call.can_fold(shape):
        listed = call.constant_array(INTEGER, shape, range(first, last + 1))
        return _bessel(replace(call, arguments={"n": listed, "x": call["x"]}))
    if lifter.is_source:
        return call.as_written(call["x"].type, shape)

    def orders() -> SSAValue:
        ends = {name: lifter.index(call[name]) for name in ("n1", "n2")}
        count = call.builder.value(prog.IntrinsicOp("range", ends, prog.array(shape, scalar_type(ends["n1"]))))
        return call.builder.convert(count, i32)

    return _bessel(replace(call, arguments={"n": Computed(call.node, INTEGER, shape, orders), "x": call["x"]}))
