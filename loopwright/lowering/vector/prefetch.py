"""Asks for the next rows early, where a vector loop takes too little of each for the hardware to notice."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, i64
from xdsl.passes import ModulePass

from loopwright.analysis.extents import constant_trips
from loopwright.analysis.linear import linear_form, structure_of
from loopwright.analysis.places import root_of, storage_of
from loopwright.dialects import prog

_SHORT_ROW = 1024
"""Bytes."""
_BYTES_AHEAD = 2048
"""Of one array: enough to cover the time that memory takes."""
_MOST_ROWS_AHEAD = 8


@dataclass(frozen=True)
class PrefetchRowsPass(ModulePass):
    """Prefetches along a loop that steps from row to row, when the lanes touch only a short piece of each.

    for k { for i in block, width 16 { a(i,k) } }  ->  for k { for i in block, width 16 { prefetch a(i,k+2); a(i,k) } }
    """

    name = "prefetch-rows"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        cache_bytes = prog.settings_of(op).l2_bytes
        for loop in prog.statements_in(op):
            if isinstance(loop, prog.LoopOp) and loop.width is not None and loop.width.data > 1:
                if not any(isinstance(each, prog.PrefetchOp) for each in prog.walk(loop)):
                    _prefetch_for(loop, loop.width.data, cache_bytes)


def _prefetch_for(vector: prog.LoopOp, width: int, cache_bytes: int) -> None:
    leaders: dict[Hashable, tuple[int, prog.ElementOp, int, int]] = {}
    for element in prog.walk(vector.body):
        if not isinstance(element, prog.ElementOp) or not _may_be_far(element, cache_bytes):
            continue
        along, *across = map(linear_form, element.subscripts)
        rows = next((loop for loop in prog.loops_around(element) if loop is not vector), None)
        if rows is None or along.coefficient(vector.counter) != 1 or along.coefficient(rows.counter):
            continue
        moving = [index for index, form in enumerate(across, 1) if form.coefficient(rows.counter)]
        elements = width if vector.is_ancestor(rows) else constant_trips(vector)[1]
        row_bytes = (elements or 0) * (prog.size_of(prog.content_of(element.place)) or 0)
        if len(moving) == 1 and 0 < row_bytes < _SHORT_ROW and (constant_trips(rows)[1] or 99) > _MOST_ROWS_AHEAD:
            form = across[moving[0] - 1]
            direction = form.coefficient(rows.counter) * (prog.integer_value(rows.range[2]) or 0)
            others = tuple(
                structure_of(each) for index, each in enumerate(element.subscripts[1:], 1) if index != moving[0]
            )
            key, lead = (structure_of(element.base), rows, others), form.constant * direction
            if key not in leaders or lead > leaders[key][0]:
                leaders[key] = lead, element, moving[0], direction * min(_BYTES_AHEAD // row_bytes, _MOST_ROWS_AHEAD)
    for _, element, dimension, distance in leaders.values():
        builder, subscripts = prog.Builder.after(element), list(element.subscripts)
        subscripts[dimension] = builder.apply("add", builder.convert(subscripts[dimension], i64), distance)
        builder.add(prog.PrefetchOp(builder.element(element.base, *subscripts)))


def _may_be_far(element: prog.ElementOp, cache_bytes: int) -> bool:
    """Work arrays and small ones are in the cache already."""
    size = prog.size_of(prog.content_of(element.base))
    is_work_array = (
        isinstance(element.base.owner, prog.VariableOp) and storage_of(root_of(element.base)) == prog.Storage.LOCAL
    )
    return len(element.subscripts) > 1 and (not is_work_array if size is None else size > cache_bytes)
