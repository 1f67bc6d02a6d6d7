"""Finds loads that are another's lanes moved along by a few, as in a stencil.

A vector that straddles two cache lines costs two loads. In a loop several registers wide, shuffles are cheaper.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable
from itertools import takewhile
from typing import NamedTuple

from xdsl.dialects.builtin import AnyFloat, IntegerType
from xdsl.ir import Block, Operation, SSAValue

from loopwright.analysis.linear import row_and_position
from loopwright.dialects import prog
from loopwright.lowering.vector.shapes import Shapes

_REGISTER_BYTES = 64


class Neighbour(NamedTuple):
    centre: prog.LoadOp
    distance: int
    edge: int
    """How many lanes at one end still come from memory: one register."""


def neighbours_in(block: Block, shapes: Shapes, is_dense: Callable[[SSAValue], bool]) -> dict[Operation, Neighbour]:
    """Among the loads before a statement's first store."""
    rows: dict[Hashable, dict[int, list[prog.LoadOp]]] = defaultdict(lambda: defaultdict(list))
    for op in takewhile(lambda op: not isinstance(op, prog.StoreOp) and not op.regions, block.ops):
        if isinstance(op, prog.LoadOp) and isinstance(element := op.place.owner, prog.ElementOp):
            is_plain = isinstance(op.result.type, AnyFloat | IntegerType) and shapes.private_root(op.place) is None
            if is_plain and shapes.stride(op.place) == 1 and is_dense(element.base):
                row, position = row_and_position(element)
                rows[row][position].append(op)
    found: dict[Operation, Neighbour] = {}
    width = shapes.loop.width.data if shapes.loop.width else 1
    for loads in rows.values():
        middle = sorted(loads)[len(loads) // 2]
        centre = loads[middle][0]
        edge = _REGISTER_BYTES // (prog.size_of(centre.result.type) or 1)
        for position, others in loads.items():
            if 0 < abs(position - middle) < edge < width and width % edge == 0:
                found |= dict.fromkeys(others, Neighbour(centre, position - middle, edge))
    return found
