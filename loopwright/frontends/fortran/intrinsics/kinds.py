"""Kinds, and the model of numbers that each stands for."""

from __future__ import annotations

import math
import sys
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from xdsl.dialects.builtin import i32
from xdsl.ir import SSAValue

from loopwright.dialects import prog
from loopwright.frontends.fortran.intrinsics.calls import Call, call_library, scalar_type
from loopwright.frontends.fortran.intrinsics.signatures import function
from loopwright.frontends.fortran.semantics.constants import constant
from loopwright.frontends.fortran.semantics.datatypes import INTEGER, KINDS, Category, Type
from loopwright.frontends.fortran.semantics.typed import Expression
from loopwright.frontends.fortran.syntax.nodes import Node


class RealModel(NamedTuple):
    digits: int
    minexponent: int
    maxexponent: int
    precision: int
    range: int

    @property
    def epsilon(self) -> float:
        return math.ldexp(1, 1 - self.digits)

    @property
    def tiny(self) -> float:
        return math.ldexp(1, self.minexponent - 1)

    @property
    def huge(self) -> float:
        return math.ldexp(1 - self.epsilon / 2, self.maxexponent)


REAL_MODELS = {
    4: RealModel(24, -125, 128, 6, 37),
    8: RealModel(53, -1021, 1024, 15, 307),
    10: RealModel(64, -16381, 16384, 18, 4931),
    16: RealModel(113, -16381, 16384, 33, 4931),
}
_HUGE_INTEGER = 2**31 - 1


def huge_of(kind: Type) -> int | float:
    return (1 << 8 * kind.kind - 1) - 1 if kind.category is Category.INTEGER else REAL_MODELS[kind.kind].huge


def _integer_range(kind: int) -> int:
    return len(str(1 << 8 * kind - 1)) - 1


@function("kind", "x:irzls.")
def _kind(call: Call) -> Expression:
    return call.constant(INTEGER, call.first.type.kind)


@function("radix", "x:ir.")
def _radix(call: Call) -> Expression:
    return call.constant(INTEGER, 2)


@function("digits", "x:ir.")
@function("range", "x:irz.")
@function("precision", "x:rz.")
@function("minexponent maxexponent", "x:r.")
def _model_parameter(call: Call) -> Expression:
    kind = call.first.type
    if kind.category is Category.INTEGER:
        return call.constant(INTEGER, _integer_range(kind.kind) if call.name == "range" else 8 * kind.kind - 1)
    return call.constant(INTEGER, getattr(REAL_MODELS[kind.kind], call.name))


@function("huge", "x:ir.")
@function("tiny epsilon", "x:r.")
def _model_number(call: Call) -> Expression:
    kind = call.first.type
    if kind.is_wide and call.lifter.covers(kind):
        ends = {"huge": Fraction(prog.LARGEST_QUADRUPLE), "tiny": prog.SMALLEST_NORMAL_QUADRUPLE}
        return call.constant(kind, prog.encode_quadruple(ends.get(call.name, REAL_MODELS[kind.kind].epsilon)))
    if kind.category is Category.REAL and REAL_MODELS[kind.kind].digits > sys.float_info.mant_dig:
        if not call.lifter.is_source:
            call.lifter.not_covered(call.node, str(kind))
        return call.as_written(kind, (), ["inquiry"])
    return call.constant(kind, huge_of(kind) if call.name == "huge" else getattr(REAL_MODELS[kind.kind], call.name))


@function("bit_size", "i:i.")
def _bit_size(call: Call) -> Expression:
    return call.constant(call.first.type, 8 * call.first.type.kind)


# Choosing a kind


def _first_that(builder: prog.Builder, choices: list[tuple[SSAValue, int]], otherwise: SSAValue) -> SSAValue:
    for condition, kind in reversed(choices):
        otherwise = builder.apply("select", condition, kind, otherwise)
    return otherwise


@function("selected_int_kind", "r:i0")
@function("selected_logical_kind", "bits:i0")
def _selected_int_kind(call: Call) -> Expression:
    limits = {kind: _integer_range(kind) if call.get("r") else 8 * kind for kind in KINDS[Category.INTEGER]}

    def formula(builder: prog.Builder, wanted: SSAValue) -> SSAValue:
        choices = [(builder.apply("le", builder.convert(wanted, i32), limit), kind) for kind, limit in limits.items()]
        return _first_that(builder, choices, builder.constant(-1, i32))

    return call.elemental(INTEGER, lambda wanted: next((k for k in limits if wanted <= limits[k]), -1), formula)


@function("selected_real_kind ieee_selected_real_kind", "p?:i0 r?:i0 radix?:i0")
def _selected_real_kind(call: Call) -> Expression:
    if not call.arguments:
        call.invocation.refuse(f"'{call.name}' needs one of its arguments 'p' and 'r'")
    # Source output writes the first argument without its keyword.
    call = replace(call, arguments={"p": constant(Node(), INTEGER, 0)} | call.arguments)
    widest, names = REAL_MODELS[16], list(call.arguments)

    def fold(*given: int) -> int:
        p, r, radix = ({"p": 0, "r": 0, "radix": 2} | dict(zip(names, given, strict=True))).values()
        fitting = [kind for kind, model in REAL_MODELS.items() if p <= model.precision and r <= model.range]
        return -5 if radix != 2 else min(fitting, default=-(p > widest.precision) - 2 * (r > widest.range))

    def formula(builder: prog.Builder, *given: SSAValue) -> SSAValue:
        apply, values = builder.apply, dict(zip(names, given, strict=True))
        p, r, radix = (
            builder.convert(values[name], i32) if name in values else builder.constant(default, i32)
            for name, default in (("p", 0), ("r", 0), ("radix", 2))
        )
        choices = [(apply("ne", radix, 2), -5)]
        for kind, model in REAL_MODELS.items():
            choices.append((apply("and", apply("le", p, model.precision), apply("le", r, model.range)), kind))
        choices += [(apply("le", r, widest.range), -1), (apply("le", p, widest.precision), -2)]
        return _first_that(builder, choices, builder.constant(-3, i32))

    return call.elemental(INTEGER, fold, formula)


@function("selected_char_kind", "name:s0")
def _selected_char_kind(call: Call) -> Expression:
    if not call.can_fold() and not call.lifter.is_source:
        call.lifter.not_covered(call.node, "'selected_char_kind' of a name that is not constant")
    kinds = {b"default": 1, b"ascii": 1, b"iso_10646": 4}
    return call.elemental(INTEGER, lambda name: kinds.get(name.rstrip().lower(), -1))


# The parts of a real number


def _exponent_of(builder: prog.Builder, x: SSAValue) -> SSAValue:
    apply = builder.apply
    usual = apply("add", apply("min", call_library(builder, "ilogb", x, result=i32), _HUGE_INTEGER - 1), 1)
    return apply("select", apply("eq", x, 0), 0, apply("select", apply("ne", x, x), _HUGE_INTEGER, usual))


def scaled(builder: prog.Builder, x: SSAValue, power: SSAValue) -> SSAValue:
    return call_library(builder, "scalbn", x, builder.convert(power, i32))


def _fraction_of(builder: prog.Builder, x: SSAValue) -> SSAValue:
    fraction = scaled(builder, x, builder.apply("neg", _exponent_of(builder, x)))
    return builder.apply("select", builder.apply("eq", builder.apply("abs", x), math.inf), math.nan, fraction)


@function("exponent", "x:r")
def _exponent(call: Call) -> Expression:
    return call.elemental(INTEGER, lambda x: math.frexp(x)[1], _exponent_of)


@function("fraction", "x:r")
def _fraction(call: Call) -> Expression:
    return call.elemental(call.first.type, lambda x: math.frexp(x)[0], _fraction_of)


@function("scale ieee_scalb", "x:r i:i")
def _scale(call: Call) -> Expression:
    return call.elemental(call.first.type, math.ldexp, scaled)


@function("set_exponent", "x:r i:i")
def _set_exponent(call: Call) -> Expression:
    return call.elemental(
        call.first.type,
        lambda x, power: math.ldexp(math.frexp(x)[0], power),
        lambda builder, x, power: scaled(builder, _fraction_of(builder, x), power),
    )


@function("spacing", "x:r")
def _spacing(call: Call) -> Expression:
    model = REAL_MODELS[call.first.type.kind]

    def formula(builder: prog.Builder, x: SSAValue) -> SSAValue:
        apply = builder.apply
        power = apply("max", apply("sub", _exponent_of(builder, x), model.digits), model.minexponent - 1)
        step = scaled(builder, builder.constant(1, scalar_type(x)), power)
        return apply("select", apply("eq", x, 0), model.tiny, apply("add", step, apply("sub", x, x)))

    return call.elemental(
        call.first.type, lambda x: max(math.ldexp(x != 0, math.frexp(x)[1] - model.digits), model.tiny), formula
    )


@function("rrspacing", "x:r")
def _rrspacing(call: Call) -> Expression:
    factor = math.ldexp(1, REAL_MODELS[call.first.type.kind].digits)
    return call.elemental(
        call.first.type,
        lambda x: abs(math.frexp(x)[0]) * factor,
        lambda builder, x: builder.apply("mul", builder.apply("abs", _fraction_of(builder, x)), factor),
    )


@function("nearest", "x:r s:r")
def _nearest(call: Call) -> Expression:
    model = REAL_MODELS[call.first.type.kind]
    if call.known("s") == 0:
        call.refuse("s", "not be zero")

    def fold(x: float, toward: float) -> float:
        fraction, power = math.frexp(x)
        shrinks = abs(fraction) == 0.5 and (x > 0) != (toward > 0)
        power = max(power - shrinks, model.minexponent) if x else model.minexponent
        return x + math.copysign(math.ldexp(1, power - model.digits), toward)

    def formula(builder: prog.Builder, x: SSAValue, toward: SSAValue) -> SSAValue:
        limit = builder.convert(builder.apply("copysign", math.inf, toward), scalar_type(x))
        return call_library(builder, "nextafter", x, limit)

    return call.elemental(call.first.type, fold, formula)
