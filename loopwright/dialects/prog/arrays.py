"""Fortran's whole-array constructs and intrinsic procedures. None is left in core IR."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import ClassVar

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    opt_result_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import NoTerminator

from loopwright.dialects.base import Op, WordsAttr, words
from loopwright.dialects.prog.types import ArrayType


@irdl_op_definition
class IntrinsicOp(Op):
    """An intrinsic procedure that `prog.apply` does not cover; `keywords[k]` is the standard's name for operand k.

    It reads its operands. Under the flag `impure` it may also write those that are places, and stays in order.
    """

    name = "prog.intrinsic"
    HEADLINE: ClassVar = "function"
    function = prop_def(StringAttr)
    keywords = opt_prop_def(WordsAttr)
    flags = opt_prop_def(WordsAttr)
    values = var_operand_def()
    result = opt_result_def()

    def __init__(
        self, function: str, arguments: Mapping[str, SSAValue], result: Attribute | None, flags: Iterable[str] = ()
    ) -> None:
        self.build_from(list(arguments.values()), result, function=function, keywords=words(arguments))
        self.add_flags(*flags)

    @property
    def arguments(self) -> dict[str, SSAValue]:
        return dict(zip(self.words_of("keywords"), self.values, strict=True))


@irdl_op_definition
class ConstructorOp(Op):
    """The rank-1 array of every `prog.item` that the statements in `items` reach; an implied `do` is a loop there."""

    name = "prog.constructor"
    result = result_def(ArrayType)
    items = region_def("single_block")
    traits = traits_def(NoTerminator())

    def __init__(self, kind: ArrayType) -> None:
        self.build_from((), kind, 1)


@irdl_op_definition
class ItemOp(Op):
    """Adds a scalar, or an array's elements, to the enclosing constructor."""

    name = "prog.item"
    value = operand_def()

    def __init__(self, value: SSAValue) -> None:
        self.build_from((value,))


@irdl_op_definition
class WhereOp(Op):
    """Masks the assignments in `then` by the array that `mask` yields, and those in `otherwise` by its negation."""

    name = "prog.where"
    mask = region_def("single_block")
    then = region_def("single_block")
    otherwise = region_def("single_block")
    traits = traits_def(NoTerminator())

    def __init__(self) -> None:
        self.build_from((), None, 3)


@irdl_op_definition
class ForallOp(Op):
    """Runs each statement of `body` for all active values of `counters`, reading before it writes.

    `bounds` yields each counter's first, last and step. `mask`, if it is not empty, yields a condition.
    """

    name = "prog.forall"
    counters = var_operand_def()
    bounds = region_def("single_block")
    mask = region_def("single_block")
    body = region_def("single_block")
    traits = traits_def(NoTerminator())

    def __init__(self, counters: Iterable[SSAValue]) -> None:
        self.build_from(list(counters), None, 3)
