"""Finds the loops that repeat sweeps, and takes each step in turn."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from loopwright.analysis.effects import effects_of, effects_of_value
from loopwright.dialects import prog
from loopwright.lowering.schedule.time_loops.allocations import is_reallocation, settle_allocations
from loopwright.lowering.schedule.time_loops.interruptions import between_interruptions, is_interruption
from loopwright.lowering.schedule.time_loops.steps import steps_of, steps_of_op
from loopwright.lowering.schedule.time_loops.swaps import unroll_swaps
from loopwright.lowering.schedule.time_loops.temporaries import hoist_temporaries

_LARGEST_BODY = 6000
"""Ops."""


@dataclass(frozen=True)
class RegulariseTimeLoopsPass(ModulePass):
    """Takes occasional output, reallocation, swaps of buffers and temporaries out of loops that repeat sweeps."""

    name = "regularise-time-loops"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        settings = prog.settings_of(op)
        if settings.auto and settings.output == "native" and settings.target != "gpu":
            for loop in reversed([each for each in prog.statements_in(op) if isinstance(each, prog.LoopOp)]):
                if _repeats_sweeps(loop):
                    _regularise(loop)


def _repeats_sweeps(loop: prog.LoopOp) -> bool:
    """Whether the body has loops that write the same elements in every iteration, and none that follow its counter."""
    sweeps = [op for op in steps_of(loop.body.block) if isinstance(op, prog.LoopOp)]
    if not sweeps or loop.words_of("flags") or loop.width is not None or not prog.integer_value(loop.range[2]):
        return False
    ops = list(prog.walk(loop.body))
    swept = [op for sweep in sweeps for op in prog.walk(sweep)]
    places = [op.place for op in swept if isinstance(op, prog.StoreOp) and isinstance(op.place.owner, prog.ElementOp)]
    if not places or len(ops) > _LARGEST_BODY or any(isinstance(op, prog.LabelOp | prog.ProcedureOp) for op in ops):
        return False
    ends = [end for sweep in sweeps for end in sweep.range]
    slices = [op.place for op in swept if isinstance(op, prog.ElementOp) and len(op.subscripts) > 1]
    return not any(effects_of_value(each).may_read(loop.counter) for each in (*places, *ends, *slices))


def _regularise(loop: prog.LoopOp) -> None:
    steady = [op for op in loop.body.block.ops if not is_interruption(op)]
    tests = [op for op in steady for op in steps_of_op(op) if is_reallocation(op)]
    plain = [each for op in steady for each in steps_of_op(op) if each not in tests]
    has_calls = any(isinstance(op, prog.CallOp) for top in plain for op in prog.walk(top))
    if has_calls or any(each.kind != "stop" for each in effects_of(plain).others):
        return
    remaining: prog.LoopOp | None = loop
    if len(steady) < len(loop.body.block.ops):
        remaining = between_interruptions(loop, steady)
    if remaining is not None:
        settle_allocations(remaining)
        hoist_temporaries(remaining)
        unroll_swaps(remaining)
