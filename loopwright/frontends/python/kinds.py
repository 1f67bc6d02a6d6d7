"""The subset's static types, and how annotations name them."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum, IntFlag
from functools import cache
from types import NoneType, UnionType
from typing import Any, TypeVar, Union, get_args, get_origin, get_type_hints

from xdsl.dialects.builtin import AnyFloat, IntegerType, Signedness, f32, f64, f128, i1, i8, i16, i32, i64
from xdsl.ir import Attribute

from loopwright.dialects import prog
from loopwright.frontends.python import native


class SubsetError(Exception):
    """Code outside the subset. Whoever knows the line turns this into a refusal."""


@dataclass(frozen=True)
class Kind:
    @property
    def stored(self) -> Attribute:
        """The `prog` type of a place that holds this."""
        return prog.ADDRESS

    @property
    def size(self) -> int:
        return prog.size_of(self.stored) or 0

    @property
    def widened(self) -> Kind:
        """What a variable becomes when this is first assigned to it."""
        return self

    def __str__(self) -> str:
        return type(self).__name__.lower()


@dataclass(frozen=True)
class Number(Kind):
    name: str
    machine: Attribute
    packing: str

    @property
    def stored(self) -> Attribute:
        return self.machine

    @property
    def is_real(self) -> bool:
        return isinstance(self.machine, AnyFloat)

    @property
    def widened(self) -> Number:
        return self if self in (BOOL, U64, F128) else FLOAT if self.is_real else INT

    def pack(self, *values: object) -> bytes:
        return struct.pack(f"<{len(values)}{self.packing}", *values)

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Pointer(Kind):
    target: Kind | None

    def __str__(self) -> str:
        return f"Pointer[{self.target}]" if self.target else "Address"


@dataclass(frozen=True)
class Reference(Kind):
    record: type

    def __str__(self) -> str:
        return self.record.__name__


@dataclass(frozen=True)
class Struct(Kind):
    """A record itself. Reading it gives a reference."""

    record: type

    @property
    def stored(self) -> Attribute:
        return layout_of(self.record).stored

    def __str__(self) -> str:
        return self.record.__name__


@dataclass(frozen=True)
class Array(Kind):
    """A buffer itself. Reading it gives a pointer."""

    element: Kind
    count: int

    @property
    def stored(self) -> Attribute:
        return prog.array([self.count], self.element.stored)


@dataclass(frozen=True)
class Group(Kind):
    """A tuple, or `bytes`. It is passed item by item, and returned through a hidden first argument."""

    name: str
    items: tuple[Kind, ...]

    @property
    def offsets(self) -> list[int]:
        """Of each item, and of the end."""
        offsets = [0]
        for item in self.items:
            offsets.append(prog.aligned(offsets[-1] + item.size, prog.WORD))
        return offsets

    @property
    def stored(self) -> Attribute:
        size = self.offsets[-1]
        return prog.record(f"{self.name}{size}", size, prog.WORD)

    @property
    def widened(self) -> Kind:
        return Group(self.name, tuple(item.widened for item in self.items))

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Function(Kind):
    parameters: tuple[Kind, ...]
    result: Kind
    is_closure: bool = False

    @property
    def stored(self) -> Attribute:
        return prog.PROCEDURE if self.is_closure else prog.ADDRESS


def unsigned(bits: int) -> IntegerType:
    return IntegerType(bits, Signedness.UNSIGNED)


BOOL = Number("bool", i1, "?")
INT = Number("int", i64, "q")
FLOAT = Number("float", f64, "d")
F128 = Number("F128", f128, "16s")
U8 = Number("U8", unsigned(8), "B")
U64 = Number("U64", unsigned(64), "Q")
I32 = Number("I32", i32, "i")
ADDRESS = Pointer(None)
STRING = Pointer(U8)
BYTES = Group("bytes", (STRING, INT))
NOTHING = Group("None", ())

_NAMED: dict[object, Kind] = {
    bool: BOOL,
    int: INT,
    float: FLOAT,
    str: STRING,
    bytes: BYTES,
    None: NOTHING,
    NoneType: NOTHING,
    native.I8: Number("I8", i8, "b"),
    native.I16: Number("I16", i16, "h"),
    native.I32: I32,
    native.U8: U8,
    native.U16: Number("U16", unsigned(16), "H"),
    native.U32: Number("U32", unsigned(32), "I"),
    native.U64: U64,
    native.F32: Number("F32", f32, "f"),
    native.F128: F128,
}

Bindings = Mapping[object, object]
"""What each type parameter stands for, and each argument that is a type."""


def is_record(annotation: object) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, native.Record)


def kind_of(annotation: Any, bindings: Bindings | None = None) -> Kind:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if isinstance(annotation, Kind):
        return annotation
    if isinstance(annotation, TypeVar) and bindings and annotation in bindings:
        return kind_of(bindings[annotation])
    if origin is native.Pointer:
        return ADDRESS if arguments[0] is Any else Pointer(element_kind(arguments[0], bindings))
    if origin in (Union, UnionType) and arguments[1:] == (NoneType,):
        nullable = kind_of(arguments[0], bindings)
        if nullable.stored == prog.ADDRESS:
            return nullable
    if origin is tuple:
        return Group("tuple", tuple(kind_of(each, bindings) for each in arguments))
    if origin in (Callable, native.Closure):
        parameters = tuple(kind_of(each, bindings) for each in arguments[0])
        return Function(parameters, kind_of(arguments[1], bindings), origin is native.Closure)
    if is_record(annotation):
        return Reference(annotation)
    if isinstance(annotation, type) and issubclass(annotation, IntEnum | IntFlag):
        return INT
    if origin is None and annotation in _NAMED:
        return _NAMED[annotation]
    raise SubsetError(f"`{getattr(annotation, '__name__', annotation)}` is not a type of the subset")


def element_kind(annotation: Any, bindings: Bindings | None = None) -> Kind:
    """As an element, a record stands for itself, and `SomeRecord | None` for a reference."""
    return Struct(annotation) if is_record(annotation) else kind_of(annotation, bindings)


def storage_kind(value: object) -> Kind | None:
    """What `buffer(...)` or `SomeRecord()` makes room for."""
    if isinstance(value, native.Buffer):
        return Array(element_kind(value.element), value.count)
    return Struct(type(value)) if isinstance(value, native.Record) else None


def scalars_of(kind: Kind) -> Iterator[Kind]:
    if isinstance(kind, Group):
        for item in kind.items:
            yield from scalars_of(item)
    else:
        yield kind


@dataclass(frozen=True)
class Layout:
    stored: Attribute
    fields: dict[str, tuple[int, Kind]]


@cache
def layout_of(record: type) -> Layout:
    fields: dict[str, tuple[int, Kind]] = {}
    end, widest = 0, 1
    for name, annotation in get_type_hints(record).items():
        default = getattr(record, name, None)
        if default and not storage_kind(default):
            raise SubsetError(f"the field `{name}` cannot have a default: records start zeroed")
        kind = storage_kind(default) or kind_of(annotation)
        alignment = prog.alignment_of(kind.stored)
        offset = prog.aligned(end, alignment)
        fields[name] = offset, kind
        end, widest = offset + kind.size, max(widest, alignment)
    return Layout(prog.record(record.__name__, prog.aligned(end, widest), widest), fields)
