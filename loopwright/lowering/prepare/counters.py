"""Sees to it that a loop's counter has one name, as the passes that unroll and reorder loops take for granted."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from loopwright.analysis.effects import Callees, effects_of
from loopwright.analysis.places import is_exposed, may_overlap
from loopwright.dialects import prog


@dataclass(frozen=True)
class SeparateCountersPass(ModulePass):
    """Gives a loop a counter of its own, if its counter is an association or its body reads that by another name.

    p => k; for k { a(k) = p }  ->  p => k; for own { k = own; a(own) = p }; k = own
    """

    name = "separate-counters"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        callees = Callees()
        loops = (each for each in prog.statements_in(op) if isinstance(each, prog.LoopOp) and not _is_directed(each))
        for loop in [each for each in loops if _has_another_name(each, callees)]:
            _separate(loop)


def _is_directed(op: Operation) -> bool:
    """Its iterations then have their own copies of the counters, which no other name reaches."""
    return isinstance(op, prog.LoopOp) and (op.width is not None or op.has("parallel") or op.has("independent"))


def _has_another_name(loop: prog.LoopOp, callees: Callees) -> bool:
    counter = loop.counter
    if isinstance(counter.owner, prog.AssociateOp):
        return True
    if not is_exposed(counter) or any(map(_is_directed, prog.ancestors(loop))):
        return False
    reads = effects_of(loop.body.block.ops, callees).reads
    return any(each.place is not counter and not each.descriptor and may_overlap(each.place, counter) for each in reads)


def _separate(loop: prog.LoopOp) -> None:
    name = loop.counter
    assert isinstance(name.owner, prog.Declaration)
    own = prog.Builder.before(loop).variable(name.owner.spelling.data, prog.content_of(name))
    for user in [use.operation for use in name.uses]:
        if user is loop or (isinstance(user, prog.LoadOp) and loop.body.is_ancestor(user)):
            user.operands[0] = own
    for builder in (prog.Builder.at_start(loop.body), prog.Builder.after(loop)):
        builder.set(name, partial(builder.load, own))
