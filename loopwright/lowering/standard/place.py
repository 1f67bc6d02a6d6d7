"""A place at run time, and its way into and out of a descriptor."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.dialects.builtin import i64
from xdsl.ir import Attribute, SSAValue

from loopwright.dialects import prog
from loopwright.lowering.standard.code import Code, Index, Truth
from loopwright.lowering.standard.forms import POINTER, form_of

DESCRIPTORS = "descriptors"
"""The owner of every descriptor, wherever it lies. `Code.mark_owner` explains owners."""
DATA = "data"
SHARED = "data/shared"
"""What pointers may reach."""
NO_OWNER = ""
"""For a number that LLVM will keep in a register."""
ASSUMED_SIZE = -1


@dataclass(slots=True)
class Place:
    address: SSAValue
    content: Attribute
    element_size: Index
    lowers: Sequence[Index] = ()
    extents: Sequence[Index] = ()
    strides: Sequence[Index] = ()
    owner: str = DATA
    table: SSAValue | None = None
    """Of the dynamic type, if the content does not tell it."""
    descriptor: SSAValue | None = None
    """Holds the rank and the dimensions, if the rank is assumed."""
    may_be_absent: bool = False
    is_null_if_absent: bool = False
    """It holds null then, whereas other places are at null."""
    target_owner: str = SHARED
    """For an allocatable or pointer: the owner of what it holds."""
    target_is_contiguous: bool = False


def size_in(kind: Attribute) -> int | None:
    """Of one element."""
    return form_of(prog.element_of(kind)).size


def packed_strides(code: Code, first: Index, extents: Sequence[Index]) -> list[Index]:
    strides = [first]
    for extent in extents[:-1]:
        strides.append(code.multiply(strides[-1], extent))
    return strides[: len(extents)]


def contiguous_place(
    code: Code,
    address: SSAValue,
    content: Attribute,
    bounds: Sequence[Index] = (),
    length: Index = 0,
    assumed_size: bool = False,
) -> Place:
    """`bounds` are as a variable's, or none for lower bounds of 1. `length` is the element size, if nothing else is."""
    size = size_in(content)
    shape = content.shape if isinstance(content, prog.ArrayType) else ()
    given = 2 * len(shape) - (assumed_size and bool(shape))
    if size is None and len(bounds) in (1, given + 1) and len(bounds) != given:
        *bounds, length = bounds
        length = code.maximum(length, 0)
    element_size = length if size is None else size
    if not shape:
        return Place(address, content, element_size)
    lowers = bounds[0:given:2] or [1] * len(shape)
    extents: list[Index] = [ASSUMED_SIZE if extent is None else extent for extent in shape]
    for dimension, upper in enumerate(bounds[1:given:2]):
        if shape[dimension] is None:
            extents[dimension] = code.count(lowers[dimension], upper)
    return Place(address, content, element_size, lowers, extents, packed_strides(code, element_size, extents))


def is_contiguous(code: Code, place: Place) -> Truth:
    result: Truth = True
    expected = packed_strides(code, place.element_size, place.extents)
    for stride, packed, extent in zip(place.strides, expected, place.extents, strict=True):
        fits = code.test("eq", stride, packed)
        result = code.both(result, fits is True or code.either(fits, code.test("eq", extent, 1)))
    return result


def read_word(code: Code, descriptor: SSAValue, field: str, dimension: int = 0) -> SSAValue:
    address = code.offset(descriptor, prog.descriptor_offset(field, dimension))
    return code.load(address, POINTER if field in ("address", "type") else i64, prog.WORD, DESCRIPTORS)


def write_word(code: Code, value: Index, descriptor: SSAValue, field: str, dimension: int = 0) -> None:
    address = code.offset(descriptor, prog.descriptor_offset(field, dimension))
    code.store(code.word(value), address, prog.WORD, DESCRIPTORS)


def described_place(
    code: Code,
    descriptor: SSAValue,
    content: Attribute,
    lowers: Sequence[Index] | None = None,
    contiguous: bool = False,
    with_extents: bool = True,
) -> Place:
    """Reads a descriptor, but nothing from it that is known already."""
    size = size_in(content)
    element_size = read_word(code, descriptor, "element_size") if size is None else size
    place = Place(read_word(code, descriptor, "address"), content, element_size)
    if isinstance(prog.element_of(content), prog.ClassType):
        place.table = read_word(code, descriptor, "type")
    if isinstance(content, prog.AssumedRankType):
        place.descriptor = descriptor
    elif isinstance(content, prog.ArrayType):
        dimensions = range(content.rank)
        place.lowers = lowers or [read_word(code, descriptor, "lower", each) for each in dimensions]
        place.strides = [
            element_size if contiguous and each == 0 else read_word(code, descriptor, "stride", each)
            for each in dimensions
        ]
        if with_extents:
            place.extents = [read_word(code, descriptor, "extent", each) for each in dimensions]
    return place


def fold_known_shape(place: Place) -> None:
    """Takes what its type tells of a contiguous place's extents and strides."""
    shape = place.content.shape if isinstance(place.content, prog.ArrayType) else ()
    place.extents = [read if known is None else known for read, known in zip(place.extents, shape, strict=False)]
    strides = place.strides = list(place.strides)
    for dimension, extent in enumerate(shape[:-1]):
        if extent is not None and isinstance(stride := strides[dimension], int):
            strides[dimension + 1] = stride * extent


def describe(code: Code, place: Place, table: SSAValue, descriptor: SSAValue) -> None:
    head = (place.address, place.element_size, table, len(place.strides))
    for field, value in zip(prog.DESCRIPTOR_HEAD, head, strict=True):
        write_word(code, value, descriptor, field)
    for dimension, values in enumerate(zip(place.lowers, place.extents, place.strides, strict=True)):
        for field, value in zip(prog.DESCRIPTOR_DIMENSION, values, strict=True):
            write_word(code, value, descriptor, field, dimension)
