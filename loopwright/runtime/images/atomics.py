"""The atomic subroutines."""

from __future__ import annotations

from enum import IntEnum

from loopwright.frontends.python import native
from loopwright.frontends.python.native import I32, Address, inline


class Operation(IntEnum):
    REF, DEFINE, ADD, AND, OR, XOR, CAS = range(7)


def apply(operation: int, atom: Address, size: int, value: int, compare: int) -> int:
    """Gives the value that was there."""
    if size == 4:
        return _in_memory(operation, I32, atom, value, compare)
    return _in_memory(operation, int, atom, value, compare)


@inline
def _in_memory(operation: int, kind: type[int], atom: Address, value: int, compare: int) -> int:
    place = atom.cast(kind)
    match operation:
        case Operation.REF:
            return native.atomic_load(place)
        case Operation.DEFINE:
            return native.atomic_exchange(place, value)
        case Operation.ADD:
            return native.atomic_add(place, value)
        case Operation.AND:
            return native.atomic_and(place, value)
        case Operation.OR:
            return native.atomic_or(place, value)
        case Operation.XOR:
            return native.atomic_xor(place, value)
    return native.atomic_compare_exchange(place, compare, value)
