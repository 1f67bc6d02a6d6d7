"""Ops that name a part of memory without touching it, and questions about such a place."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import ClassVar, NamedTuple

from xdsl.dialects.builtin import IntAttr, StringAttr, i1, i64
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import irdl_op_definition, operand_def, opt_prop_def, prop_def, result_def, var_operand_def
from xdsl.utils.exceptions import VerifyException

from loopwright.dialects.base import NumbersAttr, Op, WordsAttr, numbers, words
from loopwright.dialects.prog import types
from loopwright.dialects.prog.types import ADDRESS, RefType, content_of, element_of, rank_of, ref


class PartOp(Op):
    """A place reached from the place `base`. xDSL puts inherited operands last, so ops with more declare it again."""

    base = operand_def(RefType)
    place = result_def(RefType)


@irdl_op_definition
class NameOp(PartOp):
    """`base` itself. It gives a bare mention of a variable a span, so that a pass can replace it."""

    name = "prog.name"

    def __init__(self, base: SSAValue) -> None:
        self.build_from((base,), base.type)


@irdl_op_definition
class ElementOp(PartOp):
    """One element. Subscripts are integers of any type, the fastest first; C's `a[i][j]` has them as (j, i)."""

    name = "prog.element"
    base = operand_def(RefType)
    subscripts = var_operand_def()

    def __init__(self, base: SSAValue, subscripts: Sequence[SSAValue]) -> None:
        self.build_from((base, *subscripts), ref(element_of(content_of(base))))

    def verify_(self) -> None:
        if len(self.subscripts) != rank_of(content_of(self.base)):
            raise VerifyException("expected one subscript for each dimension")


class Range(NamedTuple):
    """`first:last:step`; what is None is the array's own bound, or 1."""

    first: SSAValue | None = None
    last: SSAValue | None = None
    step: SSAValue | None = None


@irdl_op_definition
class SectionOp(PartOp):
    """A section, whose lower bounds are 1. A subscript is an integer, a range, or a rank-1 array of integers."""

    name = "prog.section"
    HEADLINE: ClassVar = "forms"
    forms = prop_def(WordsAttr)
    base = operand_def(RefType)
    values = var_operand_def()

    def __init__(
        self, base: SSAValue, subscripts: Sequence[SSAValue | Range], shape: Sequence[int | None] | None = None
    ) -> None:
        forms: list[str] = []
        values: list[SSAValue] = []
        for subscript in subscripts:
            if isinstance(subscript, Range):
                given = {part: value for part, value in subscript._asdict().items() if value is not None}
                forms.append("_".join(["range", *given]))
                values += given.values()
            else:
                forms.append("index")
                values.append(subscript)
        if shape is None:
            shape = [None for each in subscripts if isinstance(each, Range) or rank_of(each.type)]
        content = types.array(shape, element_of(content_of(base)))
        self.build_from((base, *values), ref(content), forms=words(forms))

    @property
    def subscripts(self) -> list[SSAValue | Range]:
        values = iter(self.values)
        return [
            next(values) if form == "index" else Range(**{part: next(values) for part in form.split("_")[1:]})
            for form in self.forms.data
        ]


@irdl_op_definition
class ComponentOp(PartOp):
    """The field at byte `offset`, or a complex number's part. A polymorphic scalar has its type's fields too.

    On an array it is the array of those fields, with lower bounds 1, and any `subscripts` select one element of each
    field. `lowers` are an array field's own lower bounds.
    """

    name = "prog.component"
    HEADLINE: ClassVar = "field"
    field = prop_def(StringAttr)
    offset = prop_def(IntAttr)
    lowers = opt_prop_def(NumbersAttr)
    field_type = opt_prop_def(types.ArrayType)
    """With `subscripts`: the field's own type."""
    base = operand_def(RefType)
    subscripts = var_operand_def()

    def __init__(self, base: SSAValue, field: str, offset: int, content: Attribute, lowers: Iterable[int] = ()) -> None:
        self.build_from((base,), ref(content), field=field, offset=offset, lowers=numbers(lowers))


@irdl_op_definition
class SubstringOp(PartOp):
    """Characters `first` to `last`, counted from 1, of a string or of each string in an array."""

    name = "prog.substring"
    base = operand_def(RefType)
    first = operand_def()
    last = operand_def()

    def __init__(self, base: SSAValue, first: SSAValue, last: SSAValue, length: int | None = None) -> None:
        self.build_from((base, first, last), ref(types.shaped_like(content_of(base), types.character(length))))


@irdl_op_definition
class DerefOp(PartOp):
    """What an allocatable or pointer holds now. This reads its descriptor."""

    name = "prog.deref"

    def __init__(self, base: SSAValue) -> None:
        box = content_of(base)
        assert isinstance(box, types.BoxType)
        self.build_from((base,), ref(box.target))


@irdl_op_definition
class CastOp(PartOp):
    """The same memory, bounds and strides under another type: a class as its record, or an assumed rank as a rank."""

    name = "prog.cast"

    def __init__(self, base: SSAValue, content: Attribute) -> None:
        self.build_from((base,), ref(content))


@irdl_op_definition
class ViewOp(Op):
    """The contiguous place at an address. `bounds` are as a variable's, and so is the flag `assumed_size`.

    It may overlap any other view, and any variable that is `target` or `may_overlap`. The `counterpart` of a place,
    whose address it offsets, is on some image and overlaps only what that place does; and no variable if it lies
    `elsewhere` than on this image. Under `owned` it is the elements of a `std::vector` inside another vector, so views
    through different places lie apart. Only kernels have the flag `strided`, under which `bounds` are each dimension's
    lower bound, extent and stride in bytes.
    """

    name = "prog.view"
    address = operand_def(types.AddressType)
    bounds = var_operand_def()
    flags = opt_prop_def(WordsAttr)
    place = result_def(RefType)

    def __init__(
        self, address: SSAValue, content: Attribute, bounds: Sequence[SSAValue] = (), flags: Iterable[str] = ()
    ) -> None:
        self.build_from((address, *bounds), ref(content), flags=words(flags))


class Inquiry(StrEnum):
    LOWER = "lower"
    UPPER = "upper"
    EXTENT = "extent"
    STRIDE = "stride"
    """In bytes."""
    ELEMENT_SIZE = "element_size"
    """In bytes, which for a string is its length."""
    RANK = "rank"
    ADDRESS = "address"
    """Of the first element."""
    TYPE = "type"
    """The address of the dynamic type's table."""
    ALLOCATED = "allocated"
    """Of an allocatable or pointer itself: it holds something."""
    PRESENT = "present"
    CONTIGUOUS = "contiguous"


_ANSWERS: dict[Inquiry, Attribute] = {
    Inquiry.ADDRESS: ADDRESS,
    Inquiry.TYPE: ADDRESS,
    Inquiry.ALLOCATED: i1,
    Inquiry.PRESENT: i1,
    Inquiry.CONTIGUOUS: i1,
}


@irdl_op_definition
class InquireOp(Op):
    """A fact about a place that does not depend on its content. Dimensions count from 0, and numbers are `i64`."""

    name = "prog.inquire"
    HEADLINE: ClassVar = "what"
    what = prop_def(StringAttr)
    dimension = opt_prop_def(IntAttr)
    base = operand_def(RefType)
    result = result_def()

    def __init__(self, what: Inquiry, base: SSAValue, dimension: int | None = None) -> None:
        self.build_from((base,), _ANSWERS.get(what, i64), what=what, dimension=dimension)
