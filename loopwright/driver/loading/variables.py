"""A module's variable or constant as an attribute."""

from __future__ import annotations

import ctypes
from typing import Any

import numpy

from loopwright.driver.loading import conversions, descriptors
from loopwright.driver.loading.signatures import Signature


def python_property(signature: Signature, library: ctypes.CDLL) -> property:
    """An array is a view of the variable's own memory. Assignment copies into that."""
    held, offset = signature.result, signature.offset
    assert held is not None and offset is not None

    def view() -> Any:
        shape = [int(each or 0) for each in held.extents]
        if not signature.symbol:
            return numpy.ndarray(shape, held.dtype, bytes.fromhex(signature.content), order="F")
        address = ctypes.addressof(ctypes.c_char.in_dll(library, signature.symbol)) + offset
        if held.passing == "allocatable":
            words = descriptors.cell_type(held).from_address(address)
            address, shape = words[0], descriptors.extents_in(words)
        if not address:
            return None
        array = descriptors.Memory.array_at(address, shape, held.dtype)
        array.flags.writeable = held.intent != "in"
        return array

    def get(_: object) -> Any:
        return view() if held.order else bool(view()) if held.is_logical else view().item()

    def put(_: object, value: Any) -> None:
        if held.intent == "in":
            raise AttributeError(f"`{held.name}` is a constant, or protected")
        if (array := view()) is None:
            raise ValueError(f"`{held.name}` is not allocated, and only Fortran can allocate it")
        numpy.copyto(array, value if held.order else conversions.as_cell(held, "the module", value).value)

    return property(get, put)
