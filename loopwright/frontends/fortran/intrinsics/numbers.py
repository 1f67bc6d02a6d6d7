"""Conversions, rounding, remainders and extremes."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from functools import reduce

from xdsl.dialects.builtin import ComplexType, f64
from xdsl.ir import SSAValue

from loopwright.dialects import prog
from loopwright.frontends.fortran.intrinsics.bits import from_boz
from loopwright.frontends.fortran.intrinsics.calls import Call, scalar_type
from loopwright.frontends.fortran.intrinsics.signatures import FUNCTIONS, checked, function, lifted_for_presence
from loopwright.frontends.fortran.semantics.builtin import Intrinsic, Invocation
from loopwright.frontends.fortran.semantics.datatypes import (
    DOUBLE,
    LOGICAL,
    UNKNOWN,
    Category,
    Type,
    character,
    common_type,
    complex_,
    integer,
    real,
)
from loopwright.frontends.fortran.semantics.typed import Constant, Expression

# Conversions


def _conversion(call: Call, kind: Type) -> Expression:
    given = call.first
    if given.type.category is Category.BOZ:
        return replace(from_boz(given, kind), node=call.node)
    if isinstance(given, Constant):
        return replace(call.lifter.convert(replace(given, node=call.node, lowers=()), kind), node=call.node)
    if given.type.category is Category.COMPLEX and kind.category is not Category.COMPLEX:
        return call.elemental(kind, None, lambda builder, value: _part_of(builder, "real", value))
    if given.type != kind and given.has("whole") and given.rank:
        # A bare conversion is the one that assignment implies, which keeps the array's bounds.
        return call.elemental(kind, None, lambda builder, value: builder.apply("paren", value))
    return call.apply("paren" if given.type == kind else "convert", kind, None)


def _part_of(builder: prog.Builder, part: str, value: SSAValue) -> SSAValue:
    number = prog.element_of(value.type)
    assert isinstance(number, ComplexType)
    return builder.apply(part, value, kind=prog.shaped_like(value.type, number.element_type))


@function("int", "a:irzb kind?:i")
def _int(call: Call) -> Expression:
    return _conversion(call, call.kind(Category.INTEGER))


@function("int2 int8", "a:irz")
def _sized_int(call: Call) -> Expression:
    return _conversion(call, integer(int(call.name[-1])))


@function("real", "a:irzb kind?:i")
@function("float", "a:i")
@function("sngl", "a:r")
@function("realpart", "a:z")
def _real(call: Call) -> Expression:
    given = call.first.type
    default = given.kind if given.category is Category.COMPLEX else call.lifter.choices.real_kind
    return _conversion(call, call.kind(Category.REAL, default))


def _double(call: Call) -> Type:
    kind = call.lifter.promoted(DOUBLE)
    if not call.lifter.is_source:
        call.lifter.require_covered(call.node, kind)
    return kind


@function("dble", "a:irzb")
@function("dfloat", "a:i")
@function("dreal", "a:z")
def _dble(call: Call) -> Expression:
    return _conversion(call, _double(call))


@function("cmplx", "x:irb y?:irb kind?:i | x:z kind?:i")
@function("dcmplx", "x:irb y?:irb | x:z")
@function("complex", "x:ir y:ir")
def _cmplx(call: Call) -> Expression:
    default = _double(call).kind if call.name == "dcmplx" else call.lifter.choices.real_kind
    widest = max((each.type.kind for each in call.data if each.type.category is Category.REAL), default=default)
    kind = call.kind(Category.COMPLEX, widest if call.name == "complex" else default)
    parts = {name: from_boz(given, real(kind.kind)) for name, given in call.arguments.items()}
    call = replace(call, arguments=parts)
    if not call.get("y"):
        return _conversion(call, kind)
    return call.converted(real(kind.kind), "x", "y").apply("complex", kind, complex)


@function("logical", "l:l kind?:i")
def _logical(call: Call) -> Expression:
    return call.elemental(call.kind(Category.LOGICAL), bool, lambda builder, value: builder.apply("paren", value))


# Rounding


def _rounded(value: float) -> int:
    whole = math.trunc(value)
    return whole + int(math.copysign(abs(value - whole) >= 0.5, value))


_ROUNDINGS: dict[str, tuple[str, Callable[[float], int]]] = {
    "aint": ("trunc", math.trunc),
    "anint": ("round", _rounded),
    "nint": ("round", _rounded),
    "floor": ("floor", math.floor),
    "ceiling": ("ceil", math.ceil),
}


@function("nint floor ceiling", "a:r kind?:i")
def _to_integer(call: Call) -> Expression:
    name, fold = _ROUNDINGS[call.name]
    return call.elemental(call.kind(Category.INTEGER), fold, lambda builder, value: builder.apply(name, value))


@function("aint anint", "a:r kind?:i")
def _to_whole(call: Call) -> Expression:
    name, fold = _ROUNDINGS[call.name]
    return call.elemental(
        call.kind(Category.REAL, call.first.type.kind),
        lambda value: math.copysign(fold(value), value),
        lambda builder, value: builder.apply(name, value),
    )


# Arithmetic


def _in_common(call: Call) -> tuple[Call, Type]:
    """As in gfortran, arguments of one type may differ in kind."""
    for name, argument in call.arguments.items():
        if argument.type.category is not call.first.type.category:
            call.refuse(name, f"be {call.first.type.category} like the first, not {argument.type}")
    kind = reduce(common_type, [argument.type for argument in call.data])
    return call.converted(kind, *call.arguments), kind


@function("abs", "a:irz")
def _abs(call: Call) -> Expression:
    kind = call.first.type
    if kind.category is not Category.COMPLEX:
        return call.apply("abs", kind, abs)
    return call.elemental(
        real(kind.kind),
        abs,
        lambda builder, z: builder.apply("hypot", *(_part_of(builder, p, z) for p in ("real", "imag"))),
    )


@function("aimag", "z:z")
def _aimag(call: Call) -> Expression:
    return call.apply("imag", real(call.first.type.kind), lambda value: value.imag)


@function("conjg", "z:z")
def _conjg(call: Call) -> Expression:
    return call.apply("conjugate", complex_(call.first.type.kind), lambda value: value.conjugate())


def _remainder(value: float, divisor: float) -> float:
    if isinstance(value, float):
        return math.fmod(value, divisor)
    return abs(value) % abs(divisor) * (-1 if value < 0 else 1)


@function("mod modulo", "a:ir p:ir")
def _mod(call: Call) -> Expression:
    call, kind = _in_common(call)
    if call.known("p") == 0:
        call.refuse("p", "not be zero")
    return call.apply("rem", kind, _remainder) if call.name == "mod" else call.apply("mod", kind, lambda a, p: a % p)


@function("sign", "a:ir b:=a")
def _sign(call: Call) -> Expression:
    def formula(builder: prog.Builder, a: SSAValue, b: SSAValue) -> SSAValue:
        size = builder.apply("abs", a)
        return builder.apply("select", builder.apply("lt", b, 0), builder.apply("neg", size), size)

    if call.first.type.category is Category.REAL:
        return call.apply("copysign", call.first.type, math.copysign)
    return call.elemental(call.first.type, lambda a, b: -abs(a) if b < 0 else abs(a), formula)


@function("dim", "x:ir y:ir")
def _dim(call: Call) -> Expression:
    call, kind = _in_common(call)
    return call.elemental(
        kind, lambda x, y: max(x - y, 0), lambda builder, x, y: builder.apply("max", builder.apply("sub", x, y), 0)
    )


@function("dprod", "x:r y:=x")
def _dprod(call: Call) -> Expression:
    return call.converted(_double(call), "x", "y").apply("mul", _double(call), lambda x, y: x * y)


_FIRST_TO_OVERFLOW = {4: 2.0**128 - 2.0**103}
"""The least number that a kind of real rounds to infinity."""


@function("out_of_range", "x:ir mold:ir. round?:l0")
def _out_of_range(call: Call) -> Expression:
    given, mold = call.first.type, call["mold"].type
    if call.get("round") and (given.category, mold.category) != (Category.REAL, Category.INTEGER):
        call.refuse("round", "be left out, unless 'x' is real and 'mold' is integer")
    if call.lifter.is_source:
        return call.as_written(LOGICAL, call.first.shape, ["elemental"])
    to_integer, is_integer = mold.category is Category.INTEGER, given.category is Category.INTEGER
    limit = float(1 << 8 * mold.kind - 1) if to_integer else _FIRST_TO_OVERFLOW.get(mold.kind, math.inf)

    def fold(x: float, rounds: bool = False) -> bool:
        if not to_integer:
            return limit <= abs(x) < math.inf
        return not math.isfinite(x) or not -limit <= (_rounded(x) if rounds else math.trunc(x)) < limit

    def formula(builder: prog.Builder, x: SSAValue, rounds: SSAValue | None = None) -> SSAValue:
        apply = builder.apply
        if is_integer:
            narrowest = call.lifter.ir_type(integer(min(given.kind, mold.kind) if to_integer else given.kind))
            return apply("ne", builder.convert(builder.convert(x, narrowest), scalar_type(x)), x)
        x = builder.convert(x, f64)
        if not to_integer:
            return apply("and", apply("ge", apply("abs", x), limit), apply("lt", apply("abs", x), math.inf))
        whole = apply("select", rounds, apply("round", x), apply("trunc", x)) if rounds else apply("trunc", x)
        return apply("not", apply("and", apply("ge", whole, -limit), apply("lt", whole, limit)))

    return call.without("mold").elemental(LOGICAL, fold, formula)


@function("isnan", "x:r")
def is_nan(call: Call) -> Expression:
    return call.elemental(LOGICAL, math.isnan, lambda builder, x: builder.apply("ne", x, x))


def _extreme(call: Call) -> Expression:
    choose = max if call.name == "max" else min
    kinds = [argument.type for argument in call.data]
    if any(kind.category is Category.UNKNOWN for kind in kinds):
        return call.as_written(UNKNOWN, ())
    if all(kind.category is Category.CHARACTER for kind in kinds):
        lengths = [kind.length for kind in kinds]
        length = None if None in lengths else max(each or 0 for each in lengths)
        return call.apply(call.name, character(length), lambda *texts: choose(t.ljust(length) for t in texts))
    call, kind = _in_common(call)
    return call.apply(call.name, kind, choose)


def _lift_extreme(invocation: Invocation) -> Expression | None:
    """`max` and `min` take any number of arguments, named `a1`, `a2` and so on."""
    numbered = [keyword[1:] for keyword, _ in invocation.arguments if keyword and keyword.startswith("a")]
    later = {*range(3, len(invocation.arguments) + 1), *(int(each) for each in numbered if each.isdigit())} - {1, 2}
    signature = " ".join(["a1:irs a2:irs", *(f"a{number}?:irs" for number in sorted(later))])
    return lifted_for_presence(checked(invocation, signature), _extreme)


FUNCTIONS.update(dict.fromkeys(("max", "min"), Intrinsic(_lift_extreme)))
