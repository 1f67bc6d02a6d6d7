"""Calls of compiled functions, of C, and through addresses."""

from __future__ import annotations

import inspect
from collections.abc import Mapping, Sequence
from types import FunctionType
from typing import Any, TypeVar, get_args, get_origin

from xdsl.ir import SSAValue

from loopwright.frontends.python import kinds, native
from loopwright.frontends.python.kinds import Kind, SubsetError
from loopwright.frontends.python.program import annotations_of
from loopwright.frontends.python.values import NONE, Computed, Frame, Scalar, Static, Value, flattened


def bind(
    function: FunctionType, arguments: Sequence[Value], keywords: Mapping[str, Value]
) -> tuple[dict[str, Value], Sequence[Value] | None]:
    """The value of each named parameter, and those for `*values` if there is one."""
    signature = inspect.signature(function)
    try:
        given = signature.bind(*arguments, **keywords).arguments
    except TypeError as error:
        raise SubsetError(f"in this call of `{function.__name__}`: {error}") from None
    named, rest = {}, None
    for name, parameter in signature.parameters.items():
        if parameter.kind is parameter.VAR_POSITIONAL:
            rest = given.get(name, ())
        else:
            named[name] = given.get(name, Static(parameter.default))
    return named, rest


def call_function(
    frame: Frame, function: FunctionType, arguments: Sequence[Value], keywords: Mapping[str, Value] | None = None
) -> Value:
    named, rest = bind(function, arguments, keywords or {})
    instance = frame.program.instance(function, _bindings(frame, annotations_of(function), named))
    fixed = [frame.convert(named[name], kind) for name, kind in instance.parameters.items()]
    if rest is None or not hasattr(function, "is_external"):
        return _call(frame, instance.symbol, fixed, instance.result)
    promoted = [frame.convert(each, frame.natural_kind(each).widened) for each in rest]
    count = sum(len(list(flattened(each))) for each in fixed)
    return _call(frame, instance.symbol, [*fixed, *promoted], instance.result, fixed=count)


def call_through(frame: Frame, callee: Scalar, arguments: Sequence[Value]) -> Value:
    kind = callee.kind
    if not isinstance(kind, kinds.Function) or len(kind.parameters) != len(arguments):
        raise SubsetError(f"cannot call this {kind} with {len(arguments)} arguments")
    return _call(frame, "", list(map(frame.convert, arguments, kind.parameters)), kind.result, callee.ssa)


def _call(
    frame: Frame,
    symbol: str,
    arguments: Sequence[Computed],
    result: Kind,
    callee: SSAValue | None = None,
    fixed: int | None = None,
) -> Value:
    values = [ssa for argument in arguments for ssa in flattened(argument)]
    holder = frame.local("returned", result) if isinstance(result, kinds.Group) and result.items else None
    if holder:
        values.insert(0, frame.address(holder))
    flags = ["infallible"]
    if callee is not None:
        values.append(callee)
        flags.append("indirect")
    returned = None if isinstance(result, kinds.Group) else result.stored
    op = frame.builder.call(symbol, *values, result=returned, flags=flags)
    op.set(fixed=fixed)
    return frame.load(holder) if holder else Scalar(result, op.results[0]) if op.results else NONE


def _bindings(frame: Frame, annotations: Mapping[str, Any], arguments: Mapping[str, Value]) -> kinds.Bindings:
    """Types that are passed decide a type parameter first, then pointers, and last plain values."""
    passed: dict[object, object] = {}
    pointed: dict[object, object] = {}
    plain: dict[object, object] = {}
    for name, argument in arguments.items():
        annotation = annotations[name]
        origin, inner = get_origin(annotation), next(iter(get_args(annotation)), None)
        if origin is type:
            if not isinstance(argument, Static):
                raise SubsetError(f"`{name}` must be a type")
            passed[name] = passed[inner] = argument.value
        elif isinstance(annotation, TypeVar):
            plain.setdefault(annotation, frame.natural_kind(argument).widened)
        elif origin is native.Pointer and isinstance(inner, TypeVar):
            kind = frame.natural_kind(argument)
            if isinstance(kind, kinds.Pointer) and kind.target:
                pointed.setdefault(inner, kind.target.record if isinstance(kind.target, kinds.Struct) else kind.target)
    return plain | pointed | passed
