"""What other files need to know of a Fortran module."""

from __future__ import annotations

from typing import ClassVar

from xdsl.dialects.builtin import BytesAttr, StringAttr
from xdsl.irdl import irdl_op_definition, prop_def

from loopwright.dialects.base import Op


@irdl_op_definition
class SummaryOp(Op):
    """The frontend's record of the names in `module`, which the driver writes out once the file has compiled."""

    name = "prog.summary"
    HEADLINE: ClassVar = "module"
    module = prop_def(StringAttr)
    content = prop_def(BytesAttr)

    def __init__(self, module: str, content: bytes) -> None:
        self.build_from(module=module, content=content)
