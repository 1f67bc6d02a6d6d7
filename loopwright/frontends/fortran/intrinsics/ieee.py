"""The procedures of `ieee_arithmetic` and `ieee_exceptions`.

Native code always rounds to nearest and never halts, and its vector lanes may raise flags for elements that are masked
out. So it does not cover reading a flag, or choosing another mode.
"""

from __future__ import annotations

import math
from dataclasses import replace

from xdsl.dialects.builtin import i32
from xdsl.ir import SSAValue

from loopwright.dialects import prog
from loopwright.frontends.fortran.intrinsics.calls import Call, call_library, scalar_type
from loopwright.frontends.fortran.intrinsics.kinds import REAL_MODELS
from loopwright.frontends.fortran.intrinsics.numbers import is_nan
from loopwright.frontends.fortran.intrinsics.signatures import function, subroutine
from loopwright.frontends.fortran.semantics.datatypes import INTEGER, LOGICAL, Type, common_type
from loopwright.frontends.fortran.semantics.typed import Computed, Constant, Expression

_SIGNALING_NAN, _QUIET_NAN, _NEGATIVE_ZERO, _POSITIVE_ZERO = 1, 2, 6, 7
"""Codes of `ieee_class_type`. Those of the subnormal, normal and infinite numbers follow outwards from the zeros'."""
_NEAREST = 2


def _own_type(call: Call, name: str) -> Type:
    return call.lifter.intrinsic_type("ieee_arithmetic", name)


def _as_other_type(call: Call, value: SSAValue, kind: Type) -> SSAValue:
    """Each of the modules' types holds one default integer."""
    if prog.rank_of(value.type) > 1:
        call.lifter.not_covered(call.node, f"'{call.name}' of classes in more than one dimension")
    result = prog.shaped_like(value.type, call.lifter.ir_type(kind))
    return call.builder.value(
        prog.IntrinsicOp("transfer", {"source": value, "length": call.builder.constant(4)}, result)
    )


def _with_codes(call: Call, *names: str) -> Call:
    """For native code, with integers in place of values of the modules' types."""

    def code_of(given: Expression) -> Expression:
        if isinstance(given, Constant):
            codes = tuple(each["code"].scalar for each in given.elements if isinstance(each, dict))
            return Constant(given.node, INTEGER, given.shape, codes)
        return Computed(
            given.node, INTEGER, given.shape, lambda: _as_other_type(call, call.lifter.value(given), INTEGER)
        )

    codes = {} if call.lifter.is_source else {name: code_of(call[name]) for name in names}
    return replace(call, arguments=call.arguments | codes)


def _check_type(call: Call, name: str, type_name: str) -> None:
    if not call[name].type.same_as(_own_type(call, type_name)):
        call.refuse(name, f"be of type {type_name}, not {call[name].type}")


@function("ieee_same", "a:d b:=a")
def _same(call: Call) -> Expression:
    """`==` on classes and rounding modes."""
    if call.lifter.is_source:
        call.lifter.not_covered(call.node, "a comparison of IEEE classes")
    return _with_codes(call, "a", "b").apply("eq", LOGICAL, lambda one, other: one == other)


# Classes of numbers

function("ieee_is_nan", "x:r")(is_nan)


def _has_sign(builder: prog.Builder, x: SSAValue) -> SSAValue:
    return builder.apply("lt", builder.apply("copysign", 1, x), 0)


@function("ieee_is_finite ieee_is_negative ieee_is_normal ieee_signbit", "x:r")
def _test(call: Call) -> Expression:
    tiny = REAL_MODELS[call.first.type.kind].tiny if call.first.type.is_common else 0

    def formula(builder: prog.Builder, x: SSAValue) -> SSAValue:
        apply = builder.apply
        if call.name in ("ieee_is_negative", "ieee_signbit"):
            return (
                _has_sign(builder, x)
                if call.name == "ieee_signbit"
                else apply("and", _has_sign(builder, x), apply("eq", x, x))
            )
        is_finite = apply("lt", apply("abs", x), math.inf)
        if call.name == "ieee_is_finite":
            return is_finite
        return apply("and", is_finite, apply("or", apply("ge", apply("abs", x), tiny), apply("eq", x, 0)))

    return call.elemental(LOGICAL, None, formula)


@function("ieee_class", "x:r")
def _class(call: Call) -> Expression:
    kind = _own_type(call, "ieee_class_type")

    def formula(builder: prog.Builder, x: SSAValue) -> SSAValue:
        apply, size, steps = builder.apply, builder.apply("abs", x), builder.constant(0, i32)
        for test, limit in (("gt", 0), ("ge", REAL_MODELS[call.first.type.kind].tiny), ("eq", math.inf)):
            steps = apply("add", steps, apply("select", apply(test, size, limit), 1, builder.constant(0, i32)))
        code = apply(
            "select", _has_sign(builder, x), apply("sub", _NEGATIVE_ZERO, steps), apply("add", _POSITIVE_ZERO, steps)
        )
        return _as_other_type(call, apply("select", apply("ne", x, x), _QUIET_NAN, code), kind)

    return call.elemental(kind, None, formula)


@function("ieee_value", "x:r class:d")
def _value(call: Call) -> Expression:
    _check_type(call, "class", "ieee_class_type")
    subnormal = (None, _NEGATIVE_ZERO - 1, _POSITIVE_ZERO + 1)
    if call.first.type.is_wide and not call.lifter.is_source and _with_codes(call, "class").known("class") in subnormal:
        call.lifter.not_covered(call.node, f"a value of type {call.first.type} that may be subnormal")

    def formula(builder: prog.Builder, x: SSAValue, code: SSAValue) -> SSAValue:
        sizes = (0.0, REAL_MODELS[call.first.type.kind].tiny / 2, 42.0, math.inf)
        values = {_POSITIVE_ZERO + step: size for step, size in enumerate(sizes)}
        values |= {_NEGATIVE_ZERO - step: -size for step, size in enumerate(sizes)}
        known = prog.integer_value(code)
        result = builder.constant(values.get(known or _SIGNALING_NAN, math.nan), scalar_type(x))
        for each, value in values.items() if known is None else ():
            result = builder.apply("select", builder.apply("eq", code, each), value, result)
        return builder.apply("select", builder.apply("eq", x, x), result, result) if call.first.rank else result

    return _with_codes(call, "class").elemental(call.first.type, None, formula)


@function("ieee_unordered", "x:r y:r")
def _unordered(call: Call) -> Expression:
    return call.elemental(
        LOGICAL, None, lambda builder, x, y: builder.apply("or", *(builder.apply("ne", z, z) for z in (x, y)))
    )


# Arithmetic

_LIBRARY = {
    "ieee_logb": "logb",
    "ieee_rint": "rint",
    "ieee_rem": "remainder",
    "ieee_next_after": "nextafter",
    "ieee_copy_sign": "copysign",
    "ieee_max_num": "fmax",
    "ieee_min_num": "fmin",
    "ieee_fma": "fma",
}


@function("ieee_logb ieee_rint", "x:r")
@function("ieee_rem ieee_next_after ieee_copy_sign ieee_max_num ieee_min_num", "x:r y:r")
@function("ieee_fma", "a:r b:=a c:=a")
def _arithmetic(call: Call) -> Expression:
    kind = common_type(call["x"].type, call["y"].type) if call.name == "ieee_rem" else call.first.type
    return call.converted(kind, "x", "y").elemental(
        kind, None, lambda builder, *values: call_library(builder, _LIBRARY[call.name], *values)
    )


# Modes and flags


_FEATURES = "datatype denormal divide inf io nan sqrt standard subnormal underflow_control"


@function(" ".join(f"ieee_support_{feature}" for feature in _FEATURES.split()), "x?:r.")
@function("ieee_support_rounding", "round_value:d0 x?:r.")
@function("ieee_support_flag", "flag:d0 x?:r.")
@function("ieee_support_halting", "flag:d0")
def _supported(call: Call) -> Expression:
    return call.constant(LOGICAL, True)


@subroutine("ieee_get_status ieee_set_status", "status_value:d0", is_pure=False)
@subroutine("ieee_set_flag", "flag:d flag_value:l")
@subroutine("ieee_set_halting_mode", "flag:d halting:l")
@subroutine("ieee_set_rounding_mode", "round_value:d0 radix?:i0", is_pure=False)
@subroutine("ieee_set_underflow_mode", "gradual:l0", is_pure=False)
def _set_mode(call: Call) -> None:
    """No flag is ever read, and saving, restoring or asking for the usual modes changes nothing."""
    if call.get("round_value"):
        _check_type(call, "round_value", "ieee_round_type")
        call = _with_codes(call, "round_value")
    usual = {"halting": False, "gradual": True, "round_value": _NEAREST}
    if any(call.known(name, value) != value for name, value in usual.items()):
        call.lifter.not_covered(call.node, f"'{call.name}' of a mode other than the default")


@subroutine("ieee_get_halting_mode", "flag:d halting:l")
@subroutine("ieee_get_underflow_mode", "gradual:l0", is_pure=False)
def _get_mode(call: Call) -> None:
    call.lifter.assign(call.get("halting") or call["gradual"], call.constant(LOGICAL, "gradual" in call.arguments))


@subroutine("ieee_get_rounding_mode", "round_value:d0 radix?:i0", is_pure=False)
def _get_rounding_mode(call: Call) -> None:
    _check_type(call, "round_value", "ieee_round_type")
    call.lifter.assign(call.first, call.constant(call.first.type, {"code": call.constant(INTEGER, _NEAREST)}))


@subroutine("ieee_get_flag", "flag:d flag_value:l")
def _get_flag(call: Call) -> None:
    call.lifter.not_covered(call.node, "reading a floating-point exception flag")
