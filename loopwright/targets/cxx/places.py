"""How the elements of an array are reached in C."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from loopwright.targets.cxx.code import Code, binary, cast, integer, minus, plus, subscript, times, unary


@dataclass(frozen=True)
class ArrayText:
    """Dimensions are fastest first, as in the IR."""

    base: Code
    """An array of arrays if `is_nested`; otherwise a pointer to the first element."""
    element: str
    element_size: int
    lowers: Sequence[Code]
    extents: Sequence[Code | None]
    is_nested: bool = False
    byte_strides: Sequence[Code] | None = None
    """None if it is contiguous."""
    first: Code | None = None
    """The address of its first element, if `base` does not decay to it."""

    @property
    def address(self) -> Code:
        return self.first or self.base

    def with_first(self, address: Code) -> ArrayText:
        return replace(self, first=address)

    def frozen(self, pointer: Code, lowers: Sequence[Code], keep: Callable[[Code], Code]) -> ArrayText:
        """The same array at `pointer`, whatever happens later to the variables that its shape was computed from."""

        def kept(code: Code) -> Code:
            return code if code.number is not None else keep(code)

        extents = [each and kept(each) for each in self.extents]
        strides = self.byte_strides and [kept(each) for each in self.byte_strides]
        own = lowers or [kept(each) for each in self.lowers]
        return ArrayText(pointer, self.element, self.element_size, own, extents, False, strides)

    def at(self, subscripts: Sequence[Code]) -> Code:
        offsets = [minus(each, lower) for each, lower in zip(subscripts, self.lowers, strict=True)]
        if self.is_nested:
            element = self.base
            for offset in reversed(offsets):
                element = subscript(element, offset)
            return element
        total = integer(0)
        if self.byte_strides is not None:
            for offset, stride in zip(offsets, self.byte_strides, strict=True):
                total = plus(total, times(offset, stride))
            return at_offset(self.base, total, self.element)
        for offset, extent in zip(reversed(offsets), reversed(self.extents), strict=True):
            total = plus(times(total, _as_long(extent or integer(0))), offset)
        return subscript(self.base, total)

    def stride(self, dimension: int) -> Code:
        """In bytes."""
        if self.byte_strides is not None:
            return self.byte_strides[dimension]
        total = integer(self.element_size)
        for extent in self.extents[:dimension]:
            total = times(total, _as_long(extent or integer(0)))
        return total


def _as_long(number: Code) -> Code:
    return number if number.number is None or number.number in (0, 1) else Code(f"{number.number}L")


def pointer_to(type_name: str) -> str:
    return f"{type_name}{'' if type_name.endswith('*') else ' '}*"


def address_at(pointer: Code, offset: Code, type_name: str) -> Code:
    moved = pointer if offset.number == 0 else binary(cast("char *", pointer), "+", offset)
    return cast(pointer_to(type_name), moved)


def at_offset(pointer: Code, offset: Code, type_name: str) -> Code:
    return unary("*", address_at(pointer, offset, type_name))


def address_of(lvalue: Code) -> Code:
    is_indirect = lvalue.text.startswith("*") and lvalue.binds == unary("*", lvalue).binds
    return Code(lvalue.text[1:], lvalue.binds) if is_indirect else unary("&", lvalue)
