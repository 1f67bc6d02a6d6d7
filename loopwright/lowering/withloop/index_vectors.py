"""Index-vector elimination."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product
from math import prod

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from loopwright.dialects import prog, withloop
from loopwright.dialects.withloop import is_loop
from loopwright.lowering.withloop.edits import erase_unused
from loopwright.lowering.withloop.facts import (
    LARGEST_CELL,
    SHORT_AXIS,
    copied_together,
    is_local,
    statement_of,
    users_of,
    writers_of,
)
from loopwright.lowering.withloop.simplification import simplify

_Parts = dict[tuple[int, ...], SSAValue]


@dataclass(frozen=True)
class EliminateIndexVectorsPass(ModulePass):
    """Replaces a small array that has only constant indices by scalars, which can live in registers.

    Likewise a loop's work array of short cells becomes one array for each component, and unread components go.
    """

    name = "withloop-eliminate-index-vectors"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for procedure in prog.procedures_in(op) if prog.settings_of(op).level else ():
            groups = [(group, axes) for group in copied_together(procedure) if (axes := _axes_to_split(group))]
            for group, axes in groups:
                _split(group, axes)
            if groups:
                erase_unused(procedure)
                simplify(procedure)


def _axes_to_split(group: list[SSAValue]) -> int:
    """How many of the last axes."""
    users = [op for array in group for op in users_of(array)]
    if not all(is_local(each) and each.type == group[0].type for each in group):
        return 0
    if any(isinstance(op, prog.CallOp) for op in users):
        return 0
    shape = withloop.storage_type(group[0]).shape
    indices = [op.indices[::-1] for op in users if isinstance(op, withloop.SelectOp | withloop.PutOp)]
    is_constant = [
        extent is not None and all(_is_within(each[axis], extent) for each in indices)
        for axis, extent in enumerate(shape)
    ]
    if all(is_constant) and prod(each or 0 for each in shape) <= LARGEST_CELL:
        return len(shape)
    return int(len(shape) > 1 and is_constant[0] and (shape[0] or 0) <= SHORT_AXIS and all(map(_is_work_array, group)))


def _is_within(index: SSAValue, extent: int) -> bool:
    return (number := prog.integer_value(index)) is not None and 0 <= number < extent


def _is_work_array(array: SSAValue) -> bool:
    assert isinstance(array.owner, Operation)
    definitions = [op for op in writers_of(array) if not isinstance(op, withloop.PutOp)]
    return len(definitions) == 1 and any(map(is_loop, prog.ancestors(array.owner)))


def _split(group: list[SSAValue], axes: int) -> None:
    shape, element = withloop.storage_type(group[0]).shape, withloop.element_type(group[0])
    content = withloop.array_type(shape[axes:][::-1], element) if shape[axes:] else element
    parts: dict[SSAValue, _Parts] = {}
    for array in group:
        assert isinstance(array.owner, prog.VariableOp)
        builder, spelling = prog.Builder.before(array.owner), array.owner.spelling.data
        indices = product(*(range(each or 0) for each in shape[:axes][::-1]))
        parts[array] = {index: builder.variable(spelling, content) for index in indices}
    for op in dict.fromkeys(op for array in group for op in users_of(array)):
        if isinstance(op, withloop.SelectOp | withloop.PutOp):
            _access(op, parts[op.array][tuple(prog.integer_value(each) or 0 for each in op.indices[-axes:])], axes)
        else:
            _define(op, parts, axes)


def _access(op: withloop.SelectOp | withloop.PutOp, part: SSAValue, axes: int) -> None:
    builder = prog.Builder.before(op)
    if withloop.is_array(part):
        op.operands = [part if each is op.array else each for each in op.operands[:-axes]]
    elif isinstance(op, withloop.SelectOp):
        prog.replace_op(op, builder.load(part))
    else:
        builder.store(op.value, part)
        prog.erase(op)


def _define(op: Operation, parts: dict[SSAValue, _Parts], axes: int) -> None:
    """An allocation or a copy, for each part."""
    builder = prog.Builder.before(statement_of(op))
    for index, part in parts[op.operands[0]].items():
        if isinstance(op, withloop.CopyOp):
            with builder.statement():
                source = parts[op.source][index]
                builder.add(
                    withloop.CopyOp(part, source)
                    if withloop.is_array(part)
                    else prog.StoreOp(builder.load(source), part)
                )
        elif isinstance(op, prog.AllocateOp) and withloop.is_array(part):
            with builder.statement():
                builder.add(prog.AllocateOp(part, [builder.copy(each) for each in op.bounds[2 * axes :]]))
    prog.erase(statement_of(op))
