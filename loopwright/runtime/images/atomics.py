"""The atomic subroutines, and the atomic accesses by which images keep in step."""

from __future__ import annotations

from enum import IntEnum

from loopwright.frontends.python import native
from loopwright.frontends.python.native import I32, Address, Pointer, inline
from loopwright.runtime.images import world


class Operation(IntEnum):
    REF, DEFINE, ADD, AND, OR, XOR, CAS = range(7)


def apply(operation: int, atom: Address, size: int, value: int, compare: int) -> int:
    """Gives the value that was there."""
    if world.network is not None:
        return world.network.apply(operation, atom, size, value, compare)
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


@inline
def load(place: Pointer[int]) -> int:
    return native.atomic_load(place, "acquire") if world.network is None else apply(Operation.REF, place, 8, 0, 0)


@inline
def store(place: Pointer[int], value: int) -> None:
    if world.network is None:
        native.atomic_store(place, value, "release")
    else:
        apply(Operation.DEFINE, place, 8, value, 0)


@inline
def add(place: Pointer[int], value: int) -> int:
    return native.atomic_add(place, value) if world.network is None else apply(Operation.ADD, place, 8, value, 0)


@inline
def fence() -> None:
    native.atomic_fence()
    if world.network is not None:
        world.network.fence()
