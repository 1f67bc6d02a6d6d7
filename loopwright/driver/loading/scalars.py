"""The types that Python can pass, and what becomes of a procedure that has another."""

from __future__ import annotations

from collections.abc import Callable

from xdsl.dialects.builtin import ComplexType, Float32Type, Float64Type, IntegerType
from xdsl.ir import Attribute

from loopwright.dialects import prog
from loopwright.driver.loading.signatures import Argument, Signature

Interface = tuple[list[Argument], Argument | None]


class Uncallable(Exception):
    def __init__(self, name: str) -> None:
        super().__init__(f"`{name}` is not a number, a logical, a plain array of them, or a string")


def signature_for(name: str, symbol: str, read: Callable[[], Interface]) -> Signature:
    try:
        return Signature(name, symbol, *read())
    except Uncallable as obstacle:
        return Signature(name, symbol, obstacle=str(obstacle))


def typed(name: str, kind: Attribute | None, passing: str) -> Argument:
    bits = 0 if kind is None else 8 * (prog.size_of(kind) or 0)
    match kind:
        case prog.LogicalType():
            return Argument(name, "bool" if bits == 8 else f"int{bits}", passing, is_logical=True)
        case IntegerType() if bits <= 64:
            return Argument(name, f"{'u' * prog.is_unsigned(kind)}int{bits}", passing)
        case Float32Type() | Float64Type():
            return Argument(name, f"float{bits}", passing)
        case ComplexType() if bits <= 128:
            return Argument(name, f"complex{bits}", passing)
    raise Uncallable(name)
