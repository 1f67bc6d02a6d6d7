"""`where`: one nest for the whole construct if its statements meet only in the same element, else one for each."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

from xdsl.dialects.builtin import i1
from xdsl.ir import Operation, Region, SSAValue

from loopwright.analysis.effects import Callees, effects_of, is_reached_by_callee
from loopwright.analysis.linear import structure_of
from loopwright.analysis.places import may_overlap
from loopwright.dialects import prog
from loopwright.lowering.arrays import calls, terms
from loopwright.lowering.arrays.assignment import lower_assignment
from loopwright.lowering.arrays.elements import Elements, Guard, Position, unguarded
from loopwright.lowering.arrays.evaluator import Evaluator
from loopwright.lowering.arrays.iterations import data_writes
from loopwright.lowering.arrays.places import has_vector_subscript, initialiser_of, is_array
from loopwright.lowering.arrays.writer import Writer

Step = Callable[[Position], None]
"""Writes what happens to one element."""


def _contents(region: Region) -> Iterator[prog.WhereOp | prog.AssignOp | prog.CallOp]:
    for op in region.block.ops:
        last = op.body.block.last_op if isinstance(op, prog.StatementOp) else op
        if isinstance(last, prog.WhereOp | prog.AssignOp | prog.CallOp):
            yield last


def mask_of(evaluator: Evaluator, op: prog.WhereOp) -> Elements:
    return evaluator.elements(prog.yielded(op)[0]).converted(i1)


def narrowed(guard: Guard, mask: Elements, holds: bool) -> Guard:
    return lambda position: [*guard(position), mask.at(position) if holds else terms.negation(mask.at(position))]


def lower_masked(evaluator: Evaluator, op: prog.AssignOp | prog.CallOp, guard: Guard) -> None:
    if isinstance(op, prog.AssignOp):
        lower_assignment(evaluator, op, guard)
    else:
        calls.lower_subroutine(evaluator, op, guard)


def lower_where(evaluator: Evaluator, op: prog.WhereOp) -> None:
    evaluator.is_masked = True
    written = [each.place for each in data_writes(effects_of(op, evaluator.callees))]
    if _is_elementwise(op, written, evaluator.callees):
        evaluator.prepare_to_write(written)
        nest, step = evaluator.writer.over(mask_of(evaluator, op)), _step(evaluator, op)
        with evaluator.writer.loops(nest) as position:
            step(position)
    else:
        _lower_in_turn(evaluator, op, unguarded)


def _lower_in_turn(evaluator: Evaluator, op: prog.WhereOp, guard: Guard) -> None:
    evaluator.prepare_to_write([])
    mask = evaluator.writer.materialised(mask_of(evaluator, op), guard=guard)
    for region, holds in ((op.then, True), (op.otherwise, False)):
        for inner in _contents(region):
            evaluator.writer.builder.location = inner.location
            if isinstance(inner, prog.WhereOp):
                _lower_in_turn(evaluator, inner, narrowed(guard, mask, holds))
            else:
                lower_masked(evaluator, inner, narrowed(guard, mask, holds))


def _is_elementwise(op: prog.WhereOp, written: list[SSAValue], callees: Callees) -> bool:
    """Whether each array that the construct changes is only ever used whole, and element by element."""
    for access in effects_of(op, callees).accesses:
        for place in () if access.descriptor else written:
            if may_overlap(access.place, place) and not (
                structure_of(access.place) == structure_of(place) and _stays_in_place(access.op)
            ):
                return False
    if any(isinstance(inner, prog.VariableOp) and initialiser_of(inner) for inner in prog.walk(op)):
        return False
    found = [inner for inner in prog.walk(op) if isinstance(inner, prog.CallOp)]
    return all(is_array(place) and not has_vector_subscript(place) for place in written) and all(
        call.has("pure") and not any(is_reached_by_callee(place, call, callees) for place in written) for call in found
    )


def _stays_in_place(op: Operation) -> bool:
    if isinstance(op, prog.YieldOp):
        return isinstance(op.parent_op(), prog.WhereOp)
    is_elemental = isinstance(op, prog.CallOp | prog.IntrinsicOp) and op.has("elemental")
    users = [use.operation for result in op.results for use in result.uses]
    return (is_elemental or isinstance(op, prog.ApplyOp | prog.LoadOp | prog.AssignOp)) and all(
        map(_stays_in_place, users)
    )


def _assign_at(writer: Writer, operands: Elements, position: Position) -> None:
    value, place = operands.at(position).operands
    writer.assign(place, value, len(position))


def _step(evaluator: Evaluator, op: prog.WhereOp | prog.AssignOp | prog.CallOp) -> Step:
    writer = evaluator.writer
    if not isinstance(op, prog.WhereOp):
        operands = evaluator.elementwise(op)
        if isinstance(op, prog.CallOp):
            return lambda position: calls.call_at(writer, op, operands, position)
        return partial(_assign_at, writer, operands)
    mask = mask_of(evaluator, op)
    branches = [[_step(evaluator, inner) for inner in _contents(region)] for region in (op.then, op.otherwise)]
    masking = writer.masking()

    def step(position: Position) -> None:
        with writer.when(mask.at(position), masking) as choice:
            pass
        for region, steps in zip((choice.then, choice.otherwise), branches, strict=True):
            with writer.builder.inside(region):
                for each in steps:
                    each(position)

    return step
