"""Puts `runtime/python_calls.py` in front of a function, so that a call like the one before it runs no Python."""

from __future__ import annotations

import ctypes
import inspect
import re
from collections.abc import Callable
from typing import Any, NoReturn

import numpy

from loopwright.driver.loading import conversions
from loopwright.driver.loading.signatures import Argument, Signature
from loopwright.runtime import python_calls
from loopwright.runtime.python_calls import Kind, Passing

SYMBOL = "lw_python_calls_call"
_FASTCALL_WITH_KEYWORDS = 0x82
_OBJECT_BYTES = 16
"""Python without the global lock has larger objects."""
_HIGHEST_RANK = 64


class _Method(ctypes.Structure):
    _fields_ = (("name", ctypes.c_char_p), ("code", ctypes.c_void_p), ("flags", ctypes.c_int), ("doc", ctypes.c_char_p))


_new_function = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p)(
    ("PyCFunction_NewEx", ctypes.pythonapi)
)
_methods: list[_Method] = []
"""Python reads a function's method even while it frees the function. Like the libraries, they are never freed."""


def quickened(checked: Any, signature: Signature, library: ctypes.CDLL, scope: dict[str, Any]) -> Callable[..., Any]:
    """`scope` has what must follow each call."""
    if not _is_plain(signature):
        return checked  # type: ignore[no-any-return]

    def fail(ending: int) -> NoReturn:
        raise scope["error"](ending)

    rows = [_parameter(signature, at, each) for at, each in enumerate(signature.arguments)]
    rows.append(_scalar(signature.result) | {"is_returned": 1} if signature.result else {})
    head = {
        "code": _address(library[signature.symbol]),
        "flush": _address(scope.get("flush")),
        "take_ending": _address(scope.get("take_ending")),
        "given": sum(each.is_passed for each in signature.arguments),
        "count": len(signature.arguments),
        "returned": sum(each.get("is_returned", 0) for each in rows),
    }
    words = _words(python_calls.Plan, head) + [0] * (python_calls.MOST_AXES + python_calls.MOST_WORDS - 1)
    words += [word for each in rows for word in _words(python_calls.Parameter, each)]
    doc = f"{signature.name}{inspect.signature(checked)}\n--\n\n{checked.__doc__}"
    _methods.append(_Method(signature.name.encode(), _address(library[SYMBOL]), _FASTCALL_WITH_KEYWORDS, doc.encode()))
    own = (numpy.array(words, "int64"), checked, fail)
    function: Callable[..., Any] = _new_function(ctypes.addressof(_methods[-1]), own, None)
    return function


def _is_plain(signature: Signature) -> bool:
    arguments, result = signature.arguments, signature.result
    scalars = [each for each in (*arguments, result) if each and not each.order]
    return (
        object.__basicsize__ == _OBJECT_BYTES
        and not (result and result.order)
        and not any(each.formula or each.passing == "allocatable" for each in arguments)
        and not any(each.dtype == "str" or "complex" in each.dtype for each in scalars)
        and len(arguments) <= python_calls.MOST_WORDS
        and sum(len(each.extents) for each in arguments) <= python_calls.MOST_AXES
        and sum(each.passing == "value" and "float" in each.dtype for each in arguments) <= python_calls.MOST_REALS
    )


def _address(function: Any) -> int:
    return ctypes.cast(function, ctypes.c_void_p).value or 0


def _words(record: type, values: dict[str, int]) -> list[int]:
    return [values.get(name, 0) for name in record.__annotations__]


def _parameter(signature: Signature, at: int, argument: Argument) -> dict[str, int]:
    earlier = signature.arguments[:at]
    formulas = " ".join(extent or "" for each in signature.arguments for extent in each.extents)
    common = {
        "decides_shapes": any(argument.extents) or bool(re.search(rf"\ba{at}\b", formulas)),
        "passing": Passing[argument.passing.upper()],
        "position": sum(each.is_passed for each in earlier) if argument.is_passed else -1,
        "is_returned": argument.is_returned,
    }
    if not argument.order:
        return common | _scalar(argument)
    dtype, rank = numpy.dtype(argument.dtype), len(argument.extents)
    return common | {
        "kind": Kind.ARRAY,
        "size": dtype.itemsize,
        "python_type": id(numpy.ndarray),
        "other_type": id(dtype),
        "least": rank,
        "most": rank or _HIGHEST_RANK,
        "needed_flags": conversions.needed_flags(argument),
        "apart_from": sum(argument.must_not_overlap(each) << other for other, each in enumerate(earlier)),
    }


def _scalar(argument: Argument) -> dict[str, int]:
    types: tuple[type, type]
    if argument.is_logical:
        kind, types, least, most = Kind.LOGICAL, (bool, bool), 0, 1
    elif "int" in argument.dtype:
        limits = numpy.iinfo(argument.dtype)
        kind, types, least, most = Kind.INTEGER, (int, numpy.int64), limits.min, min(limits.max, 2**63 - 1)
    else:
        kind, types, least, most = Kind.REAL, (float, numpy.float64), 0, 0
    size = numpy.dtype(argument.dtype).itemsize
    return {
        "kind": kind,
        "size": size,
        "python_type": id(types[0]),
        "other_type": id(types[1]),
        "least": least,
        "most": most,
    }
