"""Reads a descriptor once before a loop, not at each access in it."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from functools import partial

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from loopwright.analysis.effects import Callees, Effects, effects_of, effects_of_value
from loopwright.analysis.linear import structure_of
from loopwright.dialects import prog


@dataclass(frozen=True)
class HoistDescriptorsPass(ModulePass):
    """Names the arrays that allocatables and pointers hold, before each nest that has threads or vectors.

    for i { a(i) = 0 }  ->  associate t => deref a; for i { t(i) = 0 }

    Threads then get the array itself, and the vectoriser can ask for its stride before the loop.
    """

    name = "hoist-descriptors"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        callees = Callees()
        for loop in prog.statements_in(op):
            if isinstance(loop, prog.LoopOp) and (loop.has("parallel") or loop.width is not None):
                _hoist_from(loop, callees)


def _hoist_from(loop: prog.LoopOp, callees: Callees) -> None:
    derefs = [op for op in prog.walk(loop.body) if isinstance(op, prog.DerefOp) and prog.rank_of(op.place.type.content)]
    if not derefs:
        return
    effects = effects_of(loop, callees)
    named: dict[Hashable, SSAValue | None] = {}
    builder = prog.Builder.before(loop)
    for deref in derefs:
        if (key := structure_of(deref.place)) not in named:
            movable = _is_always_there(deref.base, loop) and _is_unchanged(deref, effects)
            named[key] = builder.associate("array", partial(builder.copy, deref.place)) if movable else None
        if (name := named[key]) is not None:
            deref.place.replace_all_uses_with(name)
    prog.erase_unused(loop)


def _is_unchanged(deref: prog.DerefOp, effects: Effects) -> bool:
    return not effects.may_change(effects_of_value(deref.place))


def _is_always_there(place: SSAValue, loop: Operation) -> bool:
    """Whether it can be read before the loop even if the loop would not."""
    op = place.owner
    if isinstance(op, prog.ComponentOp):
        return not op.subscripts and _is_always_there(op.base, loop)
    return isinstance(op, prog.Declaration) and not op.has("optional") and not loop.is_ancestor(op)
