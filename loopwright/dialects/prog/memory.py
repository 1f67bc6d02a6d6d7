"""Ops that change what an allocatable or pointer holds, and atomic access."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import ClassVar

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import SSAValue
from xdsl.irdl import irdl_op_definition, operand_def, opt_prop_def, opt_result_def, prop_def, var_operand_def

from loopwright.dialects.base import Op, WordsAttr, words
from loopwright.dialects.prog.types import RefType, content_of

ALLOCATION_FAILED = 5014
NOT_ALLOCATED = 1
"""What `stat` is set to, as by gfortran."""


class _BoxOp(Op):
    """Acts on the allocatable or pointer `box`. The last operands are named by `options`."""

    box = operand_def(RefType)
    values = var_operand_def()
    options = opt_prop_def(WordsAttr)
    flags = opt_prop_def(WordsAttr)

    def __init__(
        self,
        box: SSAValue,
        bounds: Sequence[SSAValue] = (),
        options: Mapping[str, SSAValue] | None = None,
        flags: Iterable[str] = (),
    ) -> None:
        named = options or {}
        self.build_from((box, *bounds, *named.values()), options=words(named), flags=words(flags))

    @property
    def bounds(self) -> Sequence[SSAValue]:
        return self.values[: len(self.values) - len(self.words_of("options"))]

    @property
    def named(self) -> dict[str, SSAValue]:
        return dict(zip(self.words_of("options"), self.values[len(self.bounds) :], strict=True))


@irdl_op_definition
class AllocateOp(_BoxOp):
    """Allocates with these lower and upper bounds, in turn. A failure ends the program unless there is a `stat`.

    Options in core IR: `element_size`, `type`, and the place `stat`. Before that also `source`, `mold` and `errmsg`.
    The flag `raw` leaves records without their default values, and `fresh` says that the box holds nothing yet.
    """

    name = "prog.allocate"


@irdl_op_definition
class DeallocateOp(_BoxOp):
    """Options: `stat`, `errmsg`. Flags: `if_allocated`, and `raw`, which neither finalises nor frees components.

    Under `prompt` it is not put off until after later loops, which would raise the peak of memory.
    """

    name = "prog.deallocate"


@irdl_op_definition
class PointOp(_BoxOp):
    """Makes the descriptor `box` describe the place in the option `target`; without one, nothing. Nothing is freed.

    `bounds` are new lower bounds, or lower and upper bounds in turn under the flag `remap`.
    """

    name = "prog.point"


@irdl_op_definition
class AtomicOp(Op):
    """`load`, `store`, `exchange`, `compare_exchange`, `add`, `and`, `or`, `xor` or `fence`.

    All but `store` and `fence` give the value that the place held. `ordering` is one of LLVM's.
    """

    name = "prog.atomic"
    HEADLINE: ClassVar = "action"
    action = prop_def(StringAttr)
    ordering = prop_def(StringAttr)
    values = var_operand_def()
    """The place, then what is expected, then what is stored."""
    result = opt_result_def()

    def __init__(self, action: str, values: Sequence[SSAValue] = (), ordering: str = "seq_cst") -> None:
        result = None if action in ("store", "fence") else content_of(values[0])
        self.build_from(values, result, action=action, ordering=ordering)
