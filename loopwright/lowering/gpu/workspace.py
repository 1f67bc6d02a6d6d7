"""Arrays that each thread has for itself. Small ones stay local; the others share device memory, thread by thread."""

from __future__ import annotations

from collections.abc import Mapping

from xdsl.dialects.builtin import i64
from xdsl.ir import Operation, SSAValue

from loopwright.dialects import prog
from loopwright.dialects.offload import Role
from loopwright.lowering.gpu.arguments import Arguments, strided
from loopwright.lowering.gpu.intervals import Intervals, Unbounded
from loopwright.lowering.gpu.obstacles import Obstacle
from loopwright.lowering.gpu.threads import ThreadBuilder
from loopwright.lowering.gpu.uses import final_uses

_LARGEST_LOCAL = 2048
"""Bytes. The driver reserves local memory for every thread that the device could hold."""


def work_arrays(root: Operation) -> list[prog.VariableOp]:
    found = []
    for op in prog.walk(root):
        if isinstance(op, prog.VariableOp) and op.storage.data in (prog.Storage.LOCAL, prog.Storage.RESULT):
            op.remove_flags("heap", "static")
            if (size := prog.size_of(op.content)) is None or size > _LARGEST_LOCAL:
                if not isinstance(op.content, prog.ArrayType) or prog.size_of(op.content.element) is None:
                    raise Obstacle(f"`{op.spelling.data}` is too large for a thread, or has a computed length")
                found += [op] * (op.place.first_use is not None)
    return found


def bytes_of(array: prog.VariableOp, intervals: Intervals) -> SSAValue:
    """The most that it may take, computed on the host."""
    builder = intervals.builder
    size = builder.constant(prog.size_of(prog.element_of(array.content)) or 0)
    try:
        for dimension in range(prog.rank_of(array.content)):
            size = builder.apply("mul", size, intervals.extent(array.place, dimension))
    except Unbounded:
        raise Obstacle(f"the size of `{array.spelling.data}` is not known before the loop") from None
    return size


def move_to_workspace(
    array: prog.VariableOp,
    size: SSAValue,
    arguments: Arguments,
    dummies: Mapping[str, list[prog.VariableOp]],
) -> None:
    """Neighbouring threads get neighbouring elements, unless something counts on the array being contiguous."""
    name, content, builder = array.spelling.data, array.content, ThreadBuilder.before(array)
    element = prog.size_of(prog.element_of(content)) or 0
    address = arguments.memory(name, Role.WORKSPACE, size)
    is_contiguous = any(_needs_contiguous(op, part, dummies) for op, part in final_uses(array.place, dummies))
    room = arguments.variable(f"{name}_bytes", size) if is_contiguous else None

    def view() -> SSAValue:
        apart = builder.constant(element) if room is None else builder.load(room)
        start = builder.apply("offset", address(builder), builder.apply("mul", builder.thread_in_grid(), apart))
        stride = builder.constant(element) if room else builder.apply("mul", builder.threads_in_grid(), element)
        copies: dict[SSAValue, SSAValue] = {}
        for op in list(array.bounds.ops)[:-1]:
            builder.move(op.clone(copies))
        ends, bounds = [builder.convert(copies[each], i64) for each in array.bound_values], []
        for lower, upper in zip(ends[::2], ends[1::2], strict=True):
            extent = builder.apply("max", builder.apply("add", builder.apply("sub", upper, lower), 1), 0)
            bounds += [lower, extent, stride]
            stride = builder.apply("mul", stride, extent)
        return strided(builder, start, content, bounds)

    prog.replace_op(array, builder.associate(name, view))


def _needs_contiguous(op: Operation, part: SSAValue, dummies: Mapping[str, list[prog.VariableOp]]) -> bool:
    if not isinstance(op, prog.CallOp):
        return isinstance(op, prog.PointOp) or (isinstance(op, prog.InquireOp) and op.what.data == prog.Inquiry.ADDRESS)
    if op.symbol.data not in dummies:
        return True
    arrays = [
        dummy
        for dummy, actual in zip(dummies[op.symbol.data], op.arguments, strict=True)
        if actual is part and prog.rank_of(dummy.content)
    ]
    for dummy in arrays:
        dummy.remove_flags("dense")
    return any(
        each.has("contiguous") or (each.passing and each.passing.data != prog.Passing.DESCRIPTOR) for each in arrays
    )
