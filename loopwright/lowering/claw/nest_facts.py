"""What the loop core's model of a nest tells of the values that pass between its iterations."""

from __future__ import annotations

from collections.abc import Collection

from xdsl.ir import Operation, SSAValue

from loopwright.analysis.effects import Callees
from loopwright.analysis.places import root_of
from loopwright.analysis.polyhedral.conflicts import conflicts
from loopwright.analysis.polyhedral.dependences import Kind
from loopwright.analysis.polyhedral.extraction import model_nest
from loopwright.analysis.polyhedral.legality import check
from loopwright.analysis.polyhedral.model import Reference
from loopwright.analysis.polyhedral.privates import is_subscripted
from loopwright.analysis.polyhedral.schedule import original_schedule
from loopwright.analysis.polyhedral.sets import TooHard, names, set_of
from loopwright.dialects import looptransform, prog
from loopwright.lowering.looptransform.transformations import transform


def shared_between_iterations(loop: prog.LoopOp) -> tuple[list[SSAValue], list[SSAValue]]:
    """The variables through which iterations are known to depend on each other, and those that they only reuse."""
    try:
        nest = model_nest([loop], prog.settings_of(loop), Callees())
        schedule = original_schedule(nest)
        bands = [band for band in schedule.bands if band.origin is not None and band.origin.op is loop]
        if not bands:
            return [], []
        verdict = check(transform(schedule, looptransform.ParallelizeOp([bands[0].key])))
    except TooHard:
        return [], []
    proven = [each.dependence.references for each in verdict.violations if each.dependence.kind is not Kind.UNKNOWN]
    carried = [root_of(pair[0].array.root) for pair in proven if pair]
    carried += [variable for each in verdict.reductions.values() for variable in each]
    reused = [root_of(array.root) for array in nest.arrays if any(each.scope for each in array.references)]
    counters = {root_of(op.counter) for op in prog.statements_in(loop) if isinstance(op, prog.LoopOp)}
    return carried, [each for each in reused if each not in counters and not loop.is_ancestor(each.owner)]


def outliving_access(loop: prog.LoopOp, array: SSAValue, dimensions: Collection[int]) -> Operation | None:
    """An access that needs the array to have these dimensions.

    None does if their subscripts stay the same during an iteration of some loop, and it writes all that it reads.
    """
    try:
        nest = model_nest([loop], prog.settings_of(loop), Callees())
        references = [each for found in nest.arrays if found.root is array for each in found.references]
        return next((each.access.op for each in references if not _stays(each, references, dimensions)), None)
    except TooHard:
        return loop


def _stays(reference: Reference, references: list[Reference], dimensions: Collection[int]) -> bool:
    first = references[0]
    if not is_subscripted(reference) or not is_subscripted(first):
        return False
    subscripts = [[each.subscripts[dimension] for dimension in dimensions] for each in (reference, first)]
    depth = 1 + max((counter for each in subscripts[1] if each for counter in each.counters), default=-1)
    if [each and each.text for each in subscripts[0]] != [each and each.text for each in subscripts[1]]:
        return False
    if reference.statement.depth < depth or reference.statement.loops[:depth] != first.statement.loops[:depth]:
        return False
    if reference.writes:
        return True
    unwritten = set_of(names("c", reference.depth), reference.domain)
    for write in (each for each in references if each.writes and each.is_certain):
        for conflict in conflicts(write, reference, depth, inside_statements=True):
            unwritten = unwritten.subtract(conflict.pairs.range())
    return bool(unwritten.is_empty())
