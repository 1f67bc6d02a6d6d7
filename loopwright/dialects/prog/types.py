"""The types of `prog`.

Numbers use the builtin types: `i1` for conditions, `i8` to `i128` (signed), `ui8` to `ui128` (wrapping), `f32`, `f64`,
`f128`, `complex<..>` and `vector<..>`.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from xdsl.dialects.builtin import AnyFloat, ArrayAttr, IntAttr, IntegerType, Signedness, StringAttr, VectorType
from xdsl.ir import Attribute, ParametrizedAttribute, SSAValue, TypeAttribute
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from loopwright.dialects.shortcuts import Concrete

_UNKNOWN = -1


def _known(size: IntAttr) -> int | None:
    return None if size.data == _UNKNOWN else size.data


def _size(size: int | None) -> IntAttr:
    return IntAttr(_UNKNOWN if size is None else size)


class _Type(ParametrizedAttribute, TypeAttribute, metaclass=Concrete):
    """Prints sizes as bare numbers, or `?` where they are known only at run time."""

    def print_parameters(self, printer: Printer) -> None:
        def show(parameter: Attribute) -> None:
            if isinstance(parameter, IntAttr):
                printer.print_string("?" if parameter.data == _UNKNOWN else str(parameter.data))
            elif isinstance(parameter, ArrayAttr):
                with printer.in_square_brackets():
                    printer.print_list(parameter.data, show)
            else:
                printer.print_attribute(parameter)

        if self.parameters:
            with printer.in_angle_brackets():
                printer.print_list(self.parameters, show)

    @classmethod
    def parse_parameters(cls, parser: AttrParser) -> Sequence[Attribute]:
        def read() -> Attribute:
            if parser.parse_optional_punctuation("?"):
                return _size(None)
            if (size := parser.parse_optional_integer()) is not None:
                return IntAttr(size)
            sizes = parser.parse_optional_comma_separated_list(parser.Delimiter.SQUARE, read)
            return parser.parse_attribute() if sizes is None else ArrayAttr(sizes)

        return parser.parse_optional_comma_separated_list(parser.Delimiter.ANGLE, read) or []


@irdl_attr_definition
class RefType(_Type):
    """A place that holds a `content`: a variable, an element, a section or a component."""

    name = "prog.ref"
    content: Attribute


@irdl_attr_definition
class ArrayType(_Type):
    """An array whose first subscript runs fastest. Bounds and byte strides belong to the place, not to the type."""

    name = "prog.array"
    extents: ArrayAttr[IntAttr]
    element: Attribute

    @property
    def shape(self) -> tuple[int | None, ...]:
        return tuple(_known(extent) for extent in self.extents.data)

    @property
    def rank(self) -> int:
        return len(self.extents.data)


@irdl_attr_definition
class AssumedRankType(_Type):
    """An array or scalar whose rank is in its descriptor."""

    name = "prog.assumed_rank"
    element: Attribute


@irdl_attr_definition
class AllocatableType(_Type):
    """A descriptor that owns its `target`, which is contiguous and which no other allocatable shares."""

    name = "prog.allocatable"
    target: Attribute


@irdl_attr_definition
class PointerType(_Type):
    """A descriptor that points at a `target` with any strides."""

    name = "prog.pointer"
    target: Attribute


@irdl_attr_definition
class AddressType(_Type):
    """A machine address, as a C pointer is."""

    name = "prog.address"


@irdl_attr_definition
class ProcedureType(_Type):
    """Two addresses: the code, and the frame of its host or null."""

    name = "prog.procedure"


@irdl_attr_definition
class LogicalType(_Type):
    """A stored truth value of some bytes. Computation is on `i1`; `convert` goes both ways."""

    name = "prog.logical"
    size: IntAttr


@irdl_attr_definition
class CharacterType(_Type):
    """A string of bytes. An unknown length is the element size of the place."""

    name = "prog.character"
    size: IntAttr

    @property
    def length(self) -> int | None:
        return _known(self.size)


@irdl_attr_definition
class RecordType(_Type):
    """A derived type or struct. The `prog.record` of the same name lists its fields."""

    name = "prog.record"
    symbol: StringAttr
    size: IntAttr
    alignment: IntAttr


@irdl_attr_definition
class ClassType(_Type):
    """The record `symbol` or an extension of it; any type if the name is empty. Its place knows which."""

    name = "prog.class"
    symbol: StringAttr


@irdl_attr_definition
class OpaqueType(_Type):
    """A type that only the source language's own compiler need understand."""

    name = "prog.opaque"
    spelling: StringAttr


BoxType = AllocatableType | PointerType
ADDRESS = AddressType()
PROCEDURE = ProcedureType()


@cache
def ref(content: Attribute) -> RefType:
    return RefType(content)


@cache
def vector(lane: Attribute, width: int) -> VectorType:
    return VectorType(lane, [width])


def array(shape: Sequence[int | None], element: Attribute) -> ArrayType:
    return ArrayType(ArrayAttr([_size(extent) for extent in shape]), element)


def character(length: int | None) -> CharacterType:
    return CharacterType(_size(length))


def logical(size: int) -> LogicalType:
    return LogicalType(IntAttr(size))


def record(symbol: str, size: int, alignment: int) -> RecordType:
    return RecordType(StringAttr(symbol), IntAttr(size), IntAttr(alignment))


def content_of(value: SSAValue) -> Attribute:
    """What a place holds, or the type of a value."""
    kind = value.type
    return kind.content if isinstance(kind, RefType) else kind


def element_of(kind: Attribute) -> Attribute:
    return kind.element if isinstance(kind, (ArrayType, AssumedRankType)) else kind


def lane_of(kind: Attribute) -> Attribute:
    return kind.element_type if isinstance(kind, VectorType) else kind


def rank_of(kind: Attribute) -> int:
    return kind.rank if isinstance(kind, ArrayType) else 0


def is_wide(kind: Attribute) -> bool:
    """Whether it is a number of 16 bytes, which only the CPU's scalar code has."""
    return isinstance(kind, (IntegerType, AnyFloat)) and kind.bitwidth > 64


def shaped_like(model: Attribute, element: Attribute) -> Attribute:
    """An array or vector of `element` if `model` is one, else `element`."""
    if isinstance(model, ArrayType):
        return ArrayType(model.extents, element)
    return vector(element, model.element_count()) if isinstance(model, VectorType) else element


def is_unsigned(kind: Attribute) -> bool:
    return isinstance(kind, IntegerType) and kind.signedness.data is Signedness.UNSIGNED
