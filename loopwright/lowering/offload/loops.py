"""Chooses the parallel loops that another compiler is asked to put on the device."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import partial, reduce

from xdsl.context import Context
from xdsl.dialects.builtin import AnyFloat, ComplexType, IntegerType, ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from loopwright.analysis.effects import Callees, effects_of
from loopwright.analysis.own_directives import directives_around
from loopwright.analysis.places import root_of
from loopwright.dialects import prog
from loopwright.lowering.claw.expansion import Expansion, array_assignment
from loopwright.lowering.gpu.grids import Grid, is_outermost, is_parallel, loops_in
from loopwright.lowering.gpu.obstacles import Obstacle, is_built_in
from loopwright.lowering.gpu.uses import is_inside, name_of
from loopwright.lowering.offload.regions import Transfers, add_data_regions

_OWN_OFFLOAD = re.compile(rb"^[ \t]*(?:[!c*]\$|#[ \t]*pragma[ \t]+)(?:acc\b|omp[ \t]+target\b)", re.I | re.M)
_OWN_OPENMP = re.compile(rb"^[ \t]*[!c*]\$omp\b", re.I | re.M)
_WITHOUT_LOOPS = (prog.WhereOp, prog.ForallOp, prog.ConstructOp)
_LEAST_BYTES = 2048
"""Of an array whose assignment is worth a kernel."""
_NUMBERS = (IntegerType, AnyFloat, ComplexType, prog.LogicalType)


@dataclass(frozen=True)
class OffloadLoopsPass(ModulePass):
    """Marks the loops of each grid `grid`, and those that a block's threads share `block`, as native code maps them.

    A loop that directives cannot offload keeps the host's threads under OpenMP, and is sequential under OpenACC.
    """

    name = "offload-loops"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        settings, callees = prog.settings_of(op), Callees()
        if settings.output != "source" or settings.directive == "none":
            return
        has_own = _has_own_offload(op)
        if settings.auto and not has_own:
            _expand_assignments(op, callees)
        kernels: dict[prog.LoopOp, None] = {}
        requested: list[prog.LoopOp] = []
        for loop in [each for each in prog.statements_in(op) if isinstance(each, prog.LoopOp) and is_outermost(each)]:
            if loop.has("grid"):
                requested.append(loop)
                continue
            try:
                if has_own:
                    raise Obstacle("the program moves data to the device itself")
                _check(loop, callees)
            except Obstacle as obstacle:
                prog.remark(loop, "decision", f"this loop stays on the host, because {obstacle}")
                for each in loops_in(loop)[settings.directive == "openmp" :]:
                    each.remove_flags("parallel")
            else:
                _mark(loop)
                kernels[loop] = None
        add_data_regions(kernels, callees)
        if settings.directive != "openmp":
            for loop in (*kernels, *requested):
                _skip_if_empty(loop)


def _has_own_offload(module: ModuleOp) -> bool:
    """A region of ours inside one of theirs would take the device's copy, where the loop had used the host's."""
    lines = (op.text.data.encode() for op in prog.statements_in(module) if isinstance(op, prog.DirectiveOp))
    texts = (source.content.data for source in prog.sources_of(module))
    return any(map(_OWN_OFFLOAD.search, (*texts, *(each for each in lines if b"data" in each))))


def _expand_assignments(module: ModuleOp, callees: Callees) -> None:
    if any(_OWN_OPENMP.search(source.content.data) for source in prog.sources_of(module)):
        return
    holders = (op for op in prog.statements_in(module) if is_parallel(op) or isinstance(op, _WITHOUT_LOOPS))
    within = {op for holder in holders for op in prog.statements_in(holder)}
    for statement in list(prog.statements_in(module)):
        assignment = array_assignment(statement)
        if assignment is None or statement in within or prog.is_in_pure_procedure(statement):
            continue
        content = prog.content_of(assignment.place)
        is_large = (prog.size_of(content) or _LEAST_BYTES) >= _LEAST_BYTES
        has_calls = any(isinstance(op, prog.CallOp) for op in prog.walk(statement))
        if is_large and not has_calls and isinstance(prog.element_of(content), _NUMBERS):
            if (expansion := Expansion(statement, callees, is_parallel=True)).is_plain():
                for loop in loops_in(expansion.apply()[0]):
                    loop.add_flags("parallel", "independent")


def _check(loop: prog.LoopOp, callees: Callees) -> None:
    if prog.is_in_pure_procedure(loop):
        raise Obstacle("a pure procedure can have no directives")
    if any(directives_around(loop)):
        raise Obstacle("it is under one of the program's own directives")
    for op in prog.walk(loop):
        if isinstance(op, prog.CallOp) and not is_built_in(op):
            raise Obstacle(f"it calls `{(op.spelling or op.symbol).data}`")
        if isinstance(op, prog.StatementOp) and op.has("opaque"):
            raise Obstacle("it has a statement that was not lifted")
    effects = effects_of(loop, callees)
    if effects.others:
        raise Obstacle(f"of {effects.others[0].reason}")
    for each in filter(is_parallel, loops_in(loop)):
        if prog.Sharing.LAST in each.sharings.values() or prog.integer_value(each.range[2]) is None:
            raise Obstacle("it keeps a value of its final iteration, or has a computed step")
        if arrays := [variable for variable in each.shared if prog.rank_of(prog.content_of(variable))]:
            if prog.sources_of(loop)[0].language.data != "fortran":
                raise Obstacle(f"each iteration needs its own `{name_of(arrays[0])}`")
    own = {variable for each in loops_in(loop) for variable in (each.counter, *each.shared)}
    for place in (each.place for each in effects.writes):
        if place is root_of(place) and not prog.rank_of(prog.content_of(place)):
            if place not in own and not is_inside(place, loop):
                raise Obstacle(f"it sets the scalar `{name_of(place)}`")
    Transfers([loop], callees).discard()


def _mark(loop: prog.LoopOp) -> None:
    chain, nest = Grid.of(loop).chain, [loop]
    for inner in chain[1:]:
        beside = (op for op in nest[-1].body.ops if op is not inner)
        is_perfect = inner.parent_op() is nest[-1] and all(map(_prints_no_statement, beside))
        if not is_perfect or any(each.counter in op.operands for each in nest for op in prog.walk(inner.bounds)):
            break
        nest.append(inner)
    rows = [op for op in nest[-1].body.ops if is_parallel(op)]
    for each in loops_in(loop):
        each.remove_flags("parallel")
        each.set(width=None)
        each.add_flags(*["grid"] * (each in nest), *["block"] * (each in rows))


def _skip_if_empty(loop: prog.LoopOp) -> None:
    """GCC's OpenACC multiplies the trip counts of collapsed loops, so that two negative ones make iterations."""
    doubtful = [each for each in loops_in(loop) if each.has("grid") and _may_count_below_zero(each)]
    builder = prog.Builder.before(loop)

    def runs(each: prog.LoopOp) -> SSAValue:
        first, last, step = each.range
        return builder.apply("le" if (prog.integer_value(step) or 0) > 0 else "ge", *map(builder.copy, (first, last)))

    if len(doubtful) > 1:
        with builder.if_(lambda: reduce(partial(builder.apply, "and"), map(runs, doubtful[:-1]))):
            builder.move(loop)


def _may_count_below_zero(loop: prog.LoopOp) -> bool:
    first, last, step = loop.range
    start, end = prog.integer_value(first), prog.integer_value(last)
    if start is not None and end is not None:
        return start > end
    starts_at_bound = start == 1 or _is_inquiry(first)
    return not (starts_at_bound and _is_inquiry(last) and prog.integer_value(step) == 1)


def _is_inquiry(value: SSAValue) -> bool:
    op = value.owner
    if isinstance(op, prog.ApplyOp) and op.function.data == "convert":
        return _is_inquiry(op.operands[0])
    return isinstance(op, prog.InquireOp)


def _prints_no_statement(op: Operation) -> bool:
    """A counter is declared at the top of its procedure, or in its loop's header."""
    is_counter = isinstance(op, prog.VariableOp) and any(
        isinstance(use.operation, prog.LoopOp) for use in op.place.uses
    )
    return is_counter or (isinstance(op, prog.TextOp) and op.kind.data == "comment")
