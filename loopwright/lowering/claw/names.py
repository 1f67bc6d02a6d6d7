"""Takes away what only source output needs."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from loopwright.dialects import prog


@dataclass(frozen=True)
class DropNamesPass(ModulePass):
    """For native code, replaces each `prog.name` by its variable, which is all that the later stages look for."""

    name = "claw-drop-names"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for each in prog.walk(op) if prog.settings_of(op).output == "native" else ():
            if isinstance(each, prog.NameOp):
                prog.replace_op(each, each.base)
