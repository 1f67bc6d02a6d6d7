"""For source output: what text that was not lifted may do."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import irdl_op_definition, operand_def, opt_prop_def, prop_def, result_def, var_operand_def

from loopwright.dialects.base import Op
from loopwright.dialects.prog.types import RefType


@irdl_op_definition
class AccessOp(Op):
    """The text does `read` or `write` all of a place, or `may_write` some of it.

    It may `update` a place, or `pass` it to what may be a function. Then an element stands for all of its array.
    """

    name = "prog.access"
    HEADLINE: ClassVar = "mode"
    mode = prop_def(StringAttr)
    place = operand_def(RefType)

    def __init__(self, mode: str, place: SSAValue) -> None:
        self.build_from((place,), mode=mode)


@irdl_op_definition
class EffectOp(Op):
    """The text does `output` or `input`, may `jump` elsewhere, or does something `unknown`, because of `reason`."""

    name = "prog.effect"
    HEADLINE: ClassVar = "kind"
    kind = prop_def(StringAttr)
    reason = opt_prop_def(StringAttr)

    def __init__(self, kind: str, reason: str | None = None) -> None:
        self.build_from(kind=kind, reason=reason)


@irdl_op_definition
class UnknownOp(Op):
    """Some pure function of the operands. Its span or `text` spells it; `text` may show operand k as `{k}`."""

    name = "prog.unknown"
    text = opt_prop_def(StringAttr)
    values = var_operand_def()
    result = result_def()

    def __init__(self, values: Sequence[SSAValue], kind: Attribute, text: str | None = None) -> None:
        self.build_from(values, kind, text=text)


@irdl_op_definition
class DirectiveOp(Op):
    """A line that a pass writes among the statements, such as `!$acc update host({0})`; `{k}` names variable k."""

    name = "prog.directive"
    HEADLINE: ClassVar = "text"
    text = prop_def(StringAttr)
    variables = var_operand_def(RefType)

    def __init__(self, text: str, variables: Sequence[SSAValue] = ()) -> None:
        self.build_from(variables, text=text)
