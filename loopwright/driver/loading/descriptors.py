"""Arrays in the memory of compiled code.

A descriptor is as `dialects/prog/layout.py` has it: four words, then each axis's lower bound, extent and stride.
"""

from __future__ import annotations

import ctypes
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy

from loopwright.driver.loading.signatures import Argument

_HEAD, _WORDS_OF_AN_AXIS = 4, 3


class Memory(ctypes.Array[ctypes.c_char]):
    """All that follows an address. One type serves every size, since making a type takes longer than a call."""

    _type_, _length_ = ctypes.c_char, sys.maxsize // 2

    @classmethod
    def array_at(cls, address: int, extents: Sequence[int], dtype: Any) -> Any:
        memory: Any = cls.from_address(address)
        return numpy.ndarray(extents, dtype, memory, order="F")


def words_for(argument: Argument) -> int:
    return _HEAD + _WORDS_OF_AN_AXIS * len(argument.extents)


def cell_type(argument: Argument) -> Any:
    return ctypes.c_int64 * words_for(argument)


def extents_in(descriptor: Sequence[int]) -> list[int]:
    """The fastest first."""
    return list(descriptor[_HEAD + 1 :: _WORDS_OF_AN_AXIS])


def adopter(argument: Argument, library: ctypes.CDLL) -> Callable[[Sequence[int]], Any]:
    """Makes an array of what a descriptor holds, which gives the memory back when it is no longer used."""
    # Code that never allocates is linked without the function, and gives nothing that needs it.
    release = getattr(library, "lw_memory_release", None)
    dtype, is_turned = numpy.dtype(argument.dtype), argument.order == "C"

    class OwnMemory(Memory):
        def __del__(self, pointer_to: Callable[[Any], Any] = ctypes.byref) -> None:
            if release is not None:
                release(pointer_to(self))

    def adopt(descriptor: Sequence[int]) -> Any:
        if not descriptor[0]:
            return None
        array = OwnMemory.array_at(descriptor[0], extents_in(descriptor), dtype)
        return array.T if is_turned else array

    return adopt
