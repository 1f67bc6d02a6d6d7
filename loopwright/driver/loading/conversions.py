"""Checks and converts the arguments that are not exactly of the usual kind, and says what is wrong with the others."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Sequence
from numbers import Number
from typing import Any

import numpy

from loopwright.driver.loading.signatures import Argument

_ORDER_FLAGS = {"C": 0x1, "F": 0x2, "any": 0}
_ALIGNED, _WRITEABLE = 0x100, 0x400


class _Complex(ctypes.Structure):
    """Two reals are passed as a complex number is."""

    def __init__(self, number: complex = 0) -> None:
        if not isinstance(number, Number):
            raise TypeError
        super().__init__(number.real, number.imag)

    @property
    def value(self) -> complex:
        return complex(self.real, self.imag)


_COMPLEX = {
    dtype: type(dtype, (_Complex,), {"_fields_": [("real", part), ("imag", part)]})
    for dtype, part in (("complex64", ctypes.c_float), ("complex128", ctypes.c_double))
}


def cell_type(argument: Argument) -> Any:
    return _COMPLEX.get(argument.dtype) or numpy.ctypeslib.as_ctypes_type(numpy.dtype(argument.dtype))


def needed_flags(argument: Argument) -> int:
    """Of an array's `flags.num`."""
    return _ALIGNED | _ORDER_FLAGS[argument.order] | (0 if argument.intent == "in" else _WRITEABLE)


def as_cell(argument: Argument, function: str, value: Any) -> Any:
    is_integer, is_logical, where = "int" in argument.dtype, argument.is_logical, f"{function}: `{argument.name}`"
    is_complex = argument.dtype in _COMPLEX
    is_unfit = isinstance(value, numpy.complexfloating) and not is_complex
    wanted = "a bool" if is_logical else "an integer" if is_integer else "a number" if is_complex else "a real number"
    if argument.passing == "reference" and not argument.intent and type(value) is numpy.ndarray:
        if value.ndim or value.dtype != argument.dtype:
            raise TypeError(f"{where} must be {wanted}, or an array of {argument.dtype} with no dimensions")
        return cell_type(argument).from_buffer(value)
    try:
        if is_unfit or (is_logical and not isinstance(value, bool | numpy.bool_)):
            raise TypeError
        cell = cell_type(argument)(bool(value) if is_logical else value)
    except TypeError:
        raise TypeError(f"{where} must be {wanted}, not {type(value).__name__}") from None
    if is_integer and cell.value != value:
        raise OverflowError(f"{where} is {value}, which does not fit in {argument.dtype}")
    return cell


def as_text(argument: Argument, function: str, value: Any) -> Any:
    """A copy, with blanks up to the declared length."""
    if not isinstance(value, str | bytes | os.PathLike):
        raise TypeError(f"{function}: `{argument.name}` must be a string, not {type(value).__name__}")
    content = os.fsencode(value).ljust(argument.length or 0)
    if argument.length is not None and len(content) > argument.length:
        raise ValueError(f"{function}: `{argument.name}` has room for {argument.length} bytes, not {len(content)}")
    return ctypes.create_string_buffer(content, len(content))


def text_in(cell: Any) -> str:
    return os.fsdecode(cell.raw).rstrip(" ")


def check_array(argument: Argument, function: str, array: Any) -> None:
    where = f"{function}: `{argument.name}`"
    if not isinstance(array, numpy.ndarray):
        raise TypeError(f"{where} must be a NumPy array of {argument.dtype}, not {type(array).__name__}")
    if array.dtype != argument.dtype:
        raise TypeError(f"{where} must have dtype {argument.dtype}, not {array.dtype}")
    if argument.extents and array.ndim != len(argument.extents):
        raise ValueError(f"{where} must have rank {len(argument.extents)}, not {array.ndim}")
    if argument.intent != "in" and not array.flags.writeable:
        raise ValueError(f"{where} may be written, but the array is read-only")
    if not array.flags.aligned:
        raise ValueError(f"{where} must be aligned")
    if ~array.flags.num & needed_flags(argument):
        remedy = "asfortranarray" if argument.order == "F" else "ascontiguousarray"
        raise ValueError(f"{where} must be contiguous in {argument.order} order; numpy.{remedy} makes such a copy")


def wrong_shape(argument: Argument, function: str, wanted: Sequence[int | None], actual: Sequence[int]) -> ValueError:
    shapes = (", ".join("any" if each is None else str(each) for each in shape) for shape in (wanted, actual))
    return ValueError("{}: `{}` must have shape ({}), not ({})".format(function, argument.name, *shapes))


def check_apart(one: Argument, other: Argument, function: str, *arrays: Any) -> None:
    if all(each is not None for each in arrays) and numpy.shares_memory(*arrays):
        raise ValueError(f"{function}: `{one.name}` and `{other.name}` overlap, and one of them may be written")
