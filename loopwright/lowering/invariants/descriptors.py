"""Reads a descriptor once before a loop, not at each access in it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from loopwright.analysis.effects import Callees, Effects, effects_of, effects_of_value, expression_ops
from loopwright.analysis.linear import structure_of
from loopwright.dialects import prog
from loopwright.lowering.ranges import only_if_it_runs

_Array = prog.DerefOp | prog.ViewOp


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
    derefs = [op for op in prog.walk(loop.body) if isinstance(op, _Array) and prog.rank_of(prog.content_of(op.place))]
    if not derefs:
        return
    effects = effects_of(loop, callees)
    keys = {deref: structure_of(deref.place) for deref in derefs}
    certain = {keys[each] for each in derefs if _is_on_top(each, loop)} if _runs_straight(loop, effects) else set()
    firsts = {key: deref for deref, key in keys.items()}
    movable = {
        key: deref
        for key, deref in firsts.items()
        if (_is_safe_early(deref, loop) or key in certain) and _is_unchanged(deref, loop, effects)
    }
    if not all(_is_safe_early(deref, loop) for deref in movable.values()):
        only_if_it_runs(loop)
    builder = prog.Builder.before(loop)
    names = {key: builder.associate("array", partial(builder.copy, deref.place)) for key, deref in movable.items()}
    for deref, key in keys.items():
        if key in names:
            deref.place.replace_all_uses_with(names[key])
    prog.erase_unused(loop)


def _is_on_top(deref: _Array, loop: prog.LoopOp) -> bool:
    statement = deref.parent_op()
    return isinstance(statement, prog.StatementOp) and statement.parent is loop.body.block


def _runs_straight(loop: prog.LoopOp, effects: Effects) -> bool:
    """Whether each iteration runs all the statements at the top of the body."""
    has_jumps = any(isinstance(op, prog.JumpOp) for op in prog.statements_in(loop))
    return not has_jumps and not effects.others and effects_of(list(loop.bounds.ops)).is_pure


def _is_unchanged(deref: _Array, loop: prog.LoopOp, effects: Effects) -> bool:
    needed, ops = effects_of_value(deref.place), expression_ops(deref.place)
    uses_own = any(
        isinstance(each.owner, prog.Declaration) and loop.is_ancestor(each.owner) for op in ops for each in op.operands
    )
    return needed.is_pure and not uses_own and not effects.may_change(needed)


def _is_safe_early(deref: _Array, loop: prog.LoopOp) -> bool:
    return isinstance(deref, prog.DerefOp) and _is_always_there(deref.base, loop)


def _is_always_there(place: SSAValue, loop: Operation) -> bool:
    """Whether it can be read before the loop even if the loop would not."""
    op = place.owner
    if isinstance(op, prog.ComponentOp):
        return not op.subscripts and _is_always_there(op.base, loop)
    return isinstance(op, prog.Declaration) and not op.has("optional") and not loop.is_ancestor(op)
