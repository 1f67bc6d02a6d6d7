"""What the compiler builds for Python's built-in functions and for the vocabulary in `native.py`."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

from loopwright.dialects import prog
from loopwright.frontends.python import kinds, native
from loopwright.frontends.python.kinds import ADDRESS, BOOL, BYTES, FLOAT, INT, STRING, U64, SubsetError
from loopwright.frontends.python.operators import numeric
from loopwright.frontends.python.program import Global
from loopwright.frontends.python.values import NONE, Frame, Scalar, Static, Value

FOLDED = (ord, len, min, max, abs, int, float, bool)
"""Python itself runs these when their arguments are known."""


def _known(value: Value) -> Any:
    if not isinstance(value, Static):
        raise SubsetError("this argument must be known while compiling")
    return value.value


def _scalar(frame: Frame, value: Value) -> Scalar:
    computed = frame.computed(value)
    if not isinstance(computed, Scalar):
        raise SubsetError(f"expected a number or a pointer, not {computed.kind}")
    return computed


def construct(frame: Frame, wanted: type, *arguments: Value) -> Value:
    """A call of a type: a new record, or a conversion."""
    if kinds.is_record(wanted) and not arguments:
        place = frame.local(wanted.__name__.lower(), kinds.Struct(wanted))
        frame.overwrite("memset", place, frame.scalar(Static(0), kinds.I32))
        return frame.load(place)
    kind = kinds.kind_of(wanted)
    if not isinstance(kind, kinds.Number) or len(arguments) != 1:
        raise SubsetError(f"cannot construct {kind} from these arguments")
    if kind == BOOL:
        return Scalar(BOOL, frame.truth(arguments[0]))
    value = _scalar(frame, arguments[0])
    return frame.cast(value if isinstance(value.kind, kinds.Number) else Scalar(INT, frame.as_number(value)), kind)


def _extreme(function: str, frame: Frame, *values: Value) -> Value:
    return reduce(lambda left, right: numeric(frame, function, left, right), values)


def _applied(function: str, frame: Frame, *values: Value) -> Value:
    return numeric(frame, function, *values)


def _real(function: str, frame: Frame, *values: Value) -> Scalar:
    return numeric(frame, function, *values, at_least=FLOAT)


def _bit_count(function: str, frame: Frame, value: Value) -> Value:
    return Scalar(INT, frame.builder.apply(function, frame.scalar(value, INT)))


def _buffer(frame: Frame, element: Value, count: Value) -> Value:
    return frame.load(frame.local("buffer", kinds.Array(kinds.element_kind(_known(element)), _known(count))))


def _start_of(frame: Frame, text: Value) -> Value:
    return Scalar(STRING, frame.span(text)[0]) if frame.natural_kind(text) == BYTES else frame.convert(text, STRING)


def _external_variable(frame: Frame, name: Value, content: Value) -> Value:
    kind = kinds.element_kind(_known(content))
    return Scalar(kinds.Pointer(kind), frame.address(frame.global_place(Global(_known(name), kind))))


def _reinterpret(frame: Frame, value: Value, wanted: Value) -> Value:
    given, kind = _scalar(frame, value), kinds.kind_of(_known(wanted))
    if given.kind.size != kind.size:
        raise SubsetError(f"{given.kind} and {kind} differ in size")
    return Scalar(kind, frame.builder.apply("bitcast", given.ssa, kind=kind.stored))


def _multiply_high(frame: Frame, *factors: Value) -> Value:
    builder = frame.builder
    product = builder.apply("mul", *(builder.convert(frame.scalar(each, U64), kinds.unsigned(128)) for each in factors))
    return Scalar(U64, builder.convert(builder.apply("shr", product, 64), U64.stored))


def _atomic(action: str, frame: Frame, *arguments: Value) -> Value:
    *operands, ordering = arguments
    if not operands:
        frame.builder.add(prog.AtomicOp(action, (), _known(ordering)))
        return NONE
    pointer = _scalar(frame, operands[0])
    kind = pointer.kind.target if isinstance(pointer.kind, kinds.Pointer) else None
    if kind is None or isinstance(kind, kinds.Group | kinds.Struct):
        raise SubsetError("an atomic access needs a pointer to a number or to a pointer")
    values = [frame.place_at(pointer.ssa, kind).ssa, *(frame.scalar(each, kind) for each in operands[1:])]
    op = frame.builder.add(prog.AtomicOp(action, values, _known(ordering)))
    return Scalar(kind, op.results[0]) if op.results else NONE


def _encode(frame: Frame, text: Value) -> Value:
    start = frame.scalar(text, STRING)
    return frame.view(start, frame.call_c("strlen", start, result=INT))


def _cast(frame: Frame, pointer: Value, element: Value) -> Value:
    return Scalar(kinds.Pointer(kinds.element_kind(_known(element))), frame.scalar(pointer, ADDRESS))


_ATOMIC_ACTIONS = ("load", "store", "exchange", "compare_exchange", "add", "and", "or", "xor", "fence")

PRIMITIVES: dict[object, Callable[..., Value]] = {
    len: lambda frame, text: Scalar(INT, frame.span(text)[1]),
    min: partial(_extreme, "min"),
    max: partial(_extreme, "max"),
    abs: partial(_applied, "abs"),
    math.sqrt: partial(_real, "sqrt"),
    math.copysign: partial(_real, "copysign"),
    math.floor: lambda frame, value: frame.cast(_real("floor", frame, value), INT),
    native.buffer: _buffer,
    native.external_variable: _external_variable,
    native.start_of: _start_of,
    native.c_string: lambda frame, start: frame.convert(start, STRING),
    native.pointer_at: lambda frame, number: frame.cast(Scalar(INT, frame.scalar(number, INT)), ADDRESS),
    native.code_at: lambda frame, address, signature: frame.convert(address, kinds.kind_of(_known(signature))),
    native.address_of_code: lambda frame, function: frame.convert(function, ADDRESS),
    native.size_of: lambda _, kind: Static(kinds.element_kind(_known(kind)).size),
    native.reinterpret: _reinterpret,
    native.multiply_high: _multiply_high,
    native.leading_zeros: partial(_bit_count, "leading_zeros"),
    native.trailing_zeros: partial(_bit_count, "trailing_zeros"),
    **{getattr(native, f"atomic_{action}"): partial(_atomic, action) for action in _ATOMIC_ACTIONS},
}

POINTER_METHODS: dict[str, Callable[..., Value]] = {
    "cast": _cast,
    "view": lambda frame, pointer, length: frame.view(frame.scalar(pointer, ADDRESS), frame.scalar(length, INT)),
    "encode": _encode,
}
