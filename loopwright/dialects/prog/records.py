"""Derived types: their definitions, their values, and what depends on a dynamic type.

Core IR keeps only the definitions and `type_table`.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import ClassVar

from xdsl.dialects.builtin import BytesAttr, IntAttr, StringAttr, i1
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import NoTerminator

from loopwright.dialects.base import NumbersAttr, Op, WordsAttr, numbers, words
from loopwright.dialects.prog.types import ADDRESS, RecordType, RefType


@irdl_op_definition
class FieldOp(Op):
    """A field of the enclosing record."""

    name = "prog.field"
    HEADLINE: ClassVar = "spelling"
    spelling = prop_def(StringAttr)
    offset = prop_def(IntAttr)
    content = prop_def(Attribute)
    lowers = opt_prop_def(NumbersAttr)

    def __init__(self, spelling: str, offset: int, content: Attribute, lowers: Iterable[int] = ()) -> None:
        self.build_from(spelling=spelling, offset=offset, content=content, lowers=numbers(lowers))


@irdl_op_definition
class RecordOp(Op):
    """Defines a record, in every module that uses it. An extension's first field is its `parent`.

    `initial` is its default value, with `targets` as in a `prog.global`. `bindings` are the symbols of its type-bound
    procedures by slot, inherited ones first; a deferred one is empty. `finalizers[k]` takes rank `finalizer_ranks[k]`,
    or -1 if it is elemental.
    """

    name = "prog.record"
    HEADLINE: ClassVar = "kind"
    kind = prop_def(RecordType)
    parent_symbol = opt_prop_def(StringAttr)
    initial = opt_prop_def(BytesAttr)
    targets = opt_prop_def(WordsAttr)
    target_offsets = opt_prop_def(NumbersAttr)
    bindings = opt_prop_def(WordsAttr)
    finalizers = opt_prop_def(WordsAttr)
    finalizer_ranks = opt_prop_def(NumbersAttr)
    body = region_def("single_block")
    traits = traits_def(NoTerminator())

    def __init__(self, kind: RecordType) -> None:
        self.build_from((), None, 1, kind=kind)

    @property
    def fields(self) -> list[FieldOp]:
        return [op for op in self.body.block.ops if isinstance(op, FieldOp)]


@irdl_op_definition
class StructureOp(Op):
    """A structure constructor: the default value, with these fields assigned, or pointed if they are pointers."""

    name = "prog.structure"
    fields = opt_prop_def(WordsAttr)
    values = var_operand_def()
    result = result_def(RecordType)

    def __init__(self, kind: RecordType, fields: Mapping[str, SSAValue]) -> None:
        self.build_from(list(fields.values()), kind, fields=words(fields))


@irdl_op_definition
class TypeTableOp(Op):
    """The address of the table that stands for a record or intrinsic type at run time."""

    name = "prog.type_table"
    HEADLINE: ClassVar = "kind"
    kind = prop_def(Attribute)
    result = result_def()

    def __init__(self, kind: Attribute) -> None:
        self.build_from((), ADDRESS, kind=kind)


@irdl_op_definition
class ExtendsOp(Op):
    """Whether the type with the table `child` is that of `ancestor` or an extension of it."""

    name = "prog.extends"
    child = operand_def()
    ancestor = operand_def()
    result = result_def()

    def __init__(self, child: SSAValue, ancestor: SSAValue) -> None:
        self.build_from((child, ancestor), i1)


@irdl_op_definition
class BindingOp(Op):
    """The code address in a slot of the bindings of `instance`'s dynamic type."""

    name = "prog.binding"
    HEADLINE: ClassVar = "slot"
    slot = prop_def(IntAttr)
    instance = operand_def(RefType)
    result = result_def()

    def __init__(self, instance: SSAValue, slot: int) -> None:
        self.build_from((instance,), ADDRESS, slot=slot)
