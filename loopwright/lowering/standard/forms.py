"""How a value of each `prog` type is held in machine values.

Most take one. A complex number or a procedure takes two, a wide vector several, and a record, string or array is the
address of bytes that do not change. A vector of complex numbers has all its real parts first, also in a variable.
Machine types are made only here, so that they compare by identity.
"""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto
from functools import cache

from xdsl.dialects import llvm
from xdsl.dialects.builtin import (
    AnyFloat,
    ComplexType,
    IndexType,
    IntAttr,
    IntegerType,
    VectorType,
    f16,
    f32,
    f64,
    f128,
    i1,
    i8,
    i16,
    i32,
    i64,
)
from xdsl.ir import Attribute, SSAValue

from loopwright.dialects import prog

Parts = tuple[SSAValue, ...]

POINTER = llvm.LLVMPointerType()
INDEX = IndexType()
_INTEGERS = {kind.bitwidth: kind for kind in (i1, i8, i16, i32, i64)}
_REALS: dict[int, Attribute] = {16: f16, 32: f32, 64: f64, 128: f128}
_NARROWEST_PART = 4


class Nature(Enum):
    SIGNED = auto()
    UNSIGNED = auto()
    TRUTH = auto()
    """A condition, or a stored logical."""
    REAL = auto()
    COMPLEX = auto()
    ADDRESS = auto()
    PROCEDURE = auto()
    BYTES = auto()


@dataclass(frozen=True, slots=True, eq=False)
class Form:
    """A value is `count` machine values of the type `part`, which lie one after another in memory."""

    nature: Nature
    part: Attribute
    count: int
    size: int | None
    alignment: int
    bits: int = 0
    """Of one lane, or one half of a complex number."""
    lanes: int = 0
    """In one part; 0 for a scalar."""


@cache
def integer_type(bits: int) -> IntegerType:
    return _INTEGERS.get(bits) or IntegerType(bits)


@cache
def vector_type(lane: Attribute, lanes: int) -> Attribute:
    """A scalar if `lanes` is 0."""
    return VectorType(lane, [lanes]) if lanes else lane


@cache
def bytes_type(size: int) -> Attribute:
    return llvm.LLVMArrayType(IntAttr(size), i8)


@cache
def struct_type(*fields: Attribute) -> Attribute:
    return llvm.LLVMStructType.from_type_list(fields)


def planes_of(form: Form, parts: Parts) -> list[Parts]:
    """The real and the imaginary parts of a complex value; all the parts of any other."""
    half = len(parts) // 2
    return [parts[:half], parts[half:]] if form.nature is Nature.COMPLEX else [parts]


def lanes_in(kind: Attribute) -> int:
    return kind.element_count() if isinstance(kind, VectorType) else 0


def with_lane(model: Attribute, lane: Attribute) -> Attribute:
    return vector_type(lane, model.element_count()) if isinstance(model, VectorType) else lane


def part_width(width: int) -> int:
    """LLVM keeps a wide vector in registers only if its width is a power of two, so others are split."""
    power_of_two = width & -width
    return power_of_two if power_of_two >= _NARROWEST_PART else width


@cache
def form_of(kind: Attribute) -> Form:
    size, alignment = prog.size_of(kind), prog.alignment_of(kind)
    match kind:
        case VectorType():
            lane, lanes = form_of(kind.element_type), part_width(kind.element_count())
            count = lane.count * kind.element_count() // lanes
            return Form(lane.nature, vector_type(lane.part, lanes), count, size, alignment, lane.bits, lanes)
        case IntegerType():
            bits = kind.bitwidth
            nature = Nature.TRUTH if bits == 1 else Nature.UNSIGNED if prog.is_unsigned(kind) else Nature.SIGNED
            return Form(nature, integer_type(bits), 1, size, alignment, bits)
        case prog.LogicalType():
            return Form(Nature.TRUTH, integer_type(8 * kind.size.data), 1, size, alignment, 8 * kind.size.data)
        case ComplexType():
            half = form_of(kind.element_type)
            return Form(Nature.COMPLEX, half.part, 2, size, alignment, half.bits)
        case prog.AddressType():
            return Form(Nature.ADDRESS, POINTER, 1, size, alignment, 64)
        case prog.ProcedureType():
            return Form(Nature.PROCEDURE, POINTER, 2, size, alignment, 64)
    if isinstance(kind, AnyFloat):
        return Form(Nature.REAL, _REALS.get(kind.bitwidth, kind), 1, size, alignment, kind.bitwidth)
    return Form(Nature.BYTES, POINTER, 1, size, alignment)
