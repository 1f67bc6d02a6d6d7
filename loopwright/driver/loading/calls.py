"""Makes a Python function of a compiled procedure. All that can be decided before a call is decided once, here."""

from __future__ import annotations

import ctypes
import keyword
import operator
from collections.abc import Callable, Sequence
from inspect import Parameter
from inspect import Signature as PythonSignature
from itertools import combinations
from struct import Struct
from typing import Any

import numpy

from loopwright.driver.loading.signatures import Argument, Signature

Function = Callable[..., Any]
_Converter = Callable[[Any], Any]

_ORDER_FLAGS = {"C": 0x1, "F": 0x2, "any": 0}
_ALIGNED, _WRITEABLE = 0x100, 0x400
_DATA_OFFSET = object.__basicsize__
"""Where NumPy's C interface finds an array's address. `array.ctypes.data` would take longer than the whole call."""


class RunTimeError(RuntimeError):
    """Compiled code met an error or a `stop`. A program would have ended with `exit_status`."""

    def __init__(self, message: str, exit_status: int) -> None:
        super().__init__(message, exit_status)
        self.message, self.exit_status = message, exit_status

    def __str__(self) -> str:
        return self.message


def _scalar_type(argument: Argument) -> Any:
    return numpy.ctypeslib.as_ctypes_type(numpy.dtype(argument.dtype))


def _scalar_converter(argument: Argument, where: str) -> _Converter:
    cell_type, is_integer, is_logical = _scalar_type(argument), "int" in argument.dtype, argument.is_logical
    is_shared = argument.passing == "reference" and not argument.intent
    wanted = "a bool" if is_logical else "an integer" if is_integer else "a real number"

    def convert(value: Any) -> Any:
        if is_shared and type(value) is numpy.ndarray:
            if value.ndim or value.dtype != argument.dtype:
                raise TypeError(f"{where} must be {wanted}, or an array of {argument.dtype} with no dimensions")
            return cell_type.from_buffer(value)
        try:
            if isinstance(value, numpy.complexfloating) or (is_logical and not isinstance(value, bool | numpy.bool_)):
                raise TypeError
            cell = cell_type(bool(value) if is_logical else value)
        except TypeError:
            raise TypeError(f"{where} must be {wanted}, not {type(value).__name__}") from None
        if is_integer and cell.value != value:
            raise OverflowError(f"{where} is {value}, which does not fit in {argument.dtype}")
        return cell

    return convert if argument.is_passed else lambda _: cell_type()


def _array_converter(argument: Argument, where: str) -> _Converter:
    dtype, rank, ndarray = numpy.dtype(argument.dtype), len(argument.extents), numpy.ndarray
    flags = _ALIGNED | _ORDER_FLAGS[argument.order] | (0 if argument.intent == "in" else _WRITEABLE)
    word_at = ctypes.c_void_p.from_address

    def address(array: Any) -> Any:
        if isinstance(array, ndarray) and array.dtype == dtype and array.flags.num & flags == flags:
            if array.ndim == rank or not rank:
                return word_at(id(array) + _DATA_OFFSET)
        raise _complaint(argument, array, where)

    # A descriptor, as `dialects/prog/layout.py` has it: four words, then each lower bound, extent and stride.
    pack, size = Struct(f"{4 + 3 * rank}q").pack, dtype.itemsize
    arrange = operator.itemgetter(0, 1, 2, 3, *(at for each in range(rank) for at in (4, 5 + each, 5 + rank + each)))

    def descriptor(array: Any) -> bytes:
        return pack(*arrange((address(array).value, size, 0, rank, 1, *array.shape, *array.strides)))

    return descriptor if argument.passing == "descriptor" else address


def _complaint(argument: Argument, array: Any, where: str) -> Exception:
    if not isinstance(array, numpy.ndarray):
        return TypeError(f"{where} must be a NumPy array of {argument.dtype}, not {type(array).__name__}")
    if array.dtype != argument.dtype:
        return TypeError(f"{where} must have dtype {argument.dtype}, not {array.dtype}")
    if argument.extents and array.ndim != len(argument.extents):
        return ValueError(f"{where} must have rank {len(argument.extents)}, not {array.ndim}")
    if argument.intent != "in" and not array.flags.writeable:
        return ValueError(f"{where} may be written, but the array is read-only")
    if not array.flags.aligned:
        return ValueError(f"{where} must be aligned")
    remedy = "asfortranarray" if argument.order == "F" else "ascontiguousarray"
    return ValueError(f"{where} must be contiguous in {argument.order} order; numpy.{remedy} makes such a copy")


def _converter(argument: Argument, function: str) -> _Converter:
    convert = (_array_converter if argument.order else _scalar_converter)(argument, f"{function}: `{argument.name}`")
    if argument.is_optional and argument.is_passed:
        return lambda value: None if value is None else convert(value)
    return convert


def _shape_test(position: int, argument: Argument) -> str:
    """Only the dimension that runs slowest may be longer than declared, since it moves no element."""
    slowest = 0 if argument.order == "C" else len(argument.extents) - 1
    tests = [
        f"given[{position}].shape[{index}] {'>=' if index == slowest else '=='} {extent}"
        for index, extent in enumerate(argument.extents)
        if extent is not None
    ]
    return f"given[{position}] is None or {' and '.join(tests)}" if tests else ""


def _evaluator(formula: str) -> Callable[[Sequence[Any]], Any]:
    """Formulas hold numbers, positions and operators, and none of the user's text."""
    evaluate: Callable[[Sequence[Any]], Any] = eval(f"lambda given: {formula}", {})
    return evaluate


def _wrong_shape(signature: Signature, position: int, given: Sequence[Any]) -> ValueError:
    argument = signature.arguments[position]
    shape = ", ".join(str(_evaluator(each)(given)) if each else "any" for each in argument.extents)
    actual = ", ".join(map(str, given[position].shape))
    return ValueError(f"{signature.name}: `{argument.name}` must have shape ({shape}), not ({actual})")


def _must_not_overlap(arguments: Sequence[Argument]) -> list[tuple[int, int]]:
    arrays = [(position, each) for position, each in enumerate(arguments) if each.order]
    return [
        (first, second)
        for (first, one), (second, other) in combinations(arrays, 2)
        if (one.is_exclusive or other.is_exclusive) and not one.intent == other.intent == "in"
    ]


def _python_signature(arguments: Sequence[Argument]) -> PythonSignature:
    parameters: list[Parameter] = []
    names = {each.name for each in arguments}
    for index, each in enumerate(arguments):
        name = each.name.replace("$", "_") or "_"
        while keyword.iskeyword(name) or (name != each.name and name in names):
            name += "_"
        names.add(name)
        default = None if all(later.is_optional for later in arguments[index:]) else Parameter.empty
        parameters.append(Parameter(name, Parameter.POSITIONAL_OR_KEYWORD, default=default))
    return PythonSignature(parameters)


def _c_type(argument: Argument) -> Any:
    if argument.order:
        return ctypes.c_void_p
    return _scalar_type(argument) if argument.passing == "value" else ctypes.POINTER(_scalar_type(argument))


def python_function(signature: Signature, code: Any, finish: Callable[[], None] | None) -> Function:
    """`code` is a function of ctypes, which releases the GIL. `finish` runs after it, and raises its error."""
    name, arguments, result = signature.name, signature.arguments, signature.result
    code.argtypes, code.restype = [_c_type(each) for each in arguments], result and _scalar_type(result)
    converters = [_converter(each, name) for each in arguments]
    visible = _python_signature([each for each in arguments if each.is_passed])
    count = len(visible.parameters)
    hidden = [position for position, each in enumerate(arguments) if not each.is_passed]
    returned = [(position, each.is_logical) for position, each in enumerate(arguments) if each.is_returned]
    shapes = [(index, _evaluator(test)) for index, each in enumerate(arguments) if (test := _shape_test(index, each))]
    apart = _must_not_overlap(arguments)

    def call(*given: Any, **named: Any) -> Any:
        if named or len(given) != count:
            bound = visible.bind(*given, **named)
            bound.apply_defaults()
            given = bound.args
        for position in hidden:
            given = (*given[:position], None, *given[position:])
        converted = list(map(operator.call, converters, given))
        for position, fits in shapes:
            if not fits(given):
                raise _wrong_shape(signature, position, given)
        for first, second in apart:
            one, other = given[first], given[second]
            if one is not None and other is not None and (one is other or not one.base is other.base is None):
                if numpy.shares_memory(one, other):
                    pair = f"`{arguments[first].name}` and `{arguments[second].name}`"
                    raise ValueError(f"{name}: {pair} overlap, and one of them may be written")
        value = code(*converted)
        if finish is not None:
            finish()
        if result is not None and result.is_logical:
            value = bool(value)
        if not returned:
            return value
        values = [] if result is None else [value]
        values += [_value_in(converted[position], is_logical) for position, is_logical in returned]
        return values[0] if len(values) == 1 else tuple(values)

    call.__name__ = call.__qualname__ = name
    call.__dict__["__signature__"] = visible
    return call


def _value_in(cell: Any, is_logical: bool) -> Any:
    return None if cell is None else bool(cell.value) if is_logical else cell.value
