"""A variable that may get a value for each column cannot count a loop, since a counter is never an element."""

from __future__ import annotations

from xdsl.ir import SSAValue

from loopwright.analysis.columns import Divergence
from loopwright.analysis.columns_usage import nested, target_of
from loopwright.analysis.liveness import is_read_after
from loopwright.analysis.places import root_of
from loopwright.dialects import prog
from loopwright.lowering.claw import variables
from loopwright.lowering.claw.editing import spelling_of


def separate_counters(divergence: Divergence) -> bool:
    """Gives the loops over such variables other counters, and tells whether there were any.

    do k { .. exit .. }; top = k   ->   do k_1 { .. exit .. }; k = k_1; top = k
    """
    usages = divergence.usages
    varying = {
        each
        for each in usages.counters & divergence.varying
        if each in usages.read_counters or not usages.is_local(each)
    }
    loops = [op for op in nested(usages.procedure.body.block.ops) if isinstance(op, prog.LoopOp)]
    lasting = {loop: is_read_after(root_of(loop.counter), loop) for loop in loops if root_of(loop.counter) in varying}
    counters: dict[object, SSAValue] = {}
    for loop, lasts in lasting.items():
        variable = root_of(loop.counter)
        key = loop if lasts else variable
        if key not in counters:
            counters[key] = variables.declare(loop, spelling_of(variable), prog.content_of(variable), variable)
        for use in list(variable.uses):
            if loop.body.is_ancestor(use.operation):
                use.operation.operands[use.index] = counters[key]
        loop.operands[0] = counters[key]
        if lasts:
            _hand_over(loop, variable)
    return bool(lasting)


def _hand_over(loop: prog.LoopOp, variable: SSAValue) -> None:
    jumps = [op for op in nested(loop.body.block.ops) if isinstance(op, prog.JumpOp)]
    leaving = [prog.Builder.before(jump) for jump in jumps if not loop.is_ancestor(target_of(jump))]
    for builder in (*leaving, prog.Builder.after(loop)):
        with builder.statement():
            builder.store(builder.load(loop.counter), variable)
