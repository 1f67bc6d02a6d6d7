"""How long one iteration of a loop must wait for the one before. This guesses; the legality check knows."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence

from xdsl.dialects.builtin import IntegerType
from xdsl.ir import Operation, SSAValue

from loopwright.analysis.cost import calls_the_maths_library
from loopwright.analysis.polyhedral.model import Array, Reference
from loopwright.analysis.polyhedral.schedule import Leaf
from loopwright.analysis.speed.movement import Direction, changes_of
from loopwright.dialects import prog

_LATENCIES = {"div": 20.0, "rem": 20.0, "sqrt": 25.0, "paren": 0.0, "neg": 0.0}


def _latency_of(op: Operation) -> float:
    if not isinstance(op, prog.ApplyOp):
        return 0.0
    if op.function.data in ("min", "max") and isinstance(op.result.type, IntegerType):
        return 2.0  # A comparison and a move.
    usual = 50.0 if calls_the_maths_library(op) else 1.0 if isinstance(op.result.type, IntegerType) else 4.0
    return _LATENCIES.get(op.function.data, usual)


def carried_reads(leaves: Sequence[tuple[Leaf, Direction]]) -> list[Reference]:
    """Those that read what an iteration shortly before has written."""
    writes: dict[Array, dict[Hashable, Reference]] = defaultdict(dict)
    for write in (each for leaf, _ in leaves for each in leaf.statement.references if each.writes):
        writes[write.array][write.subscripts] = write
    return [
        read
        for leaf, direction in leaves
        for read in leaf.statement.references
        if not read.writes and any(_trails(read, write, direction) for write in writes[read.array].values())
    ]


def _trails(read: Reference, write: Reference, direction: Direction) -> bool:
    if read.scope is not None and any(direction[: read.scope.depth + 1]):
        return False
    distances = set()
    for behind, ahead, change in zip(read.subscripts, write.subscripts, changes_of(read, direction), strict=False):
        gap = None if behind is None or ahead is None else (ahead - behind).number
        if gap is None or change is None or (gap and not change):
            return False
        distances.update([gap / change] if change else [])
    return not distances or distances in ({1}, {2})


def recurrence_cycles(leaves: Sequence[Leaf], carried: Sequence[Reference]) -> float:
    """The longest chain of ops from a carried read to a write of its array."""
    starts = {each.access.op for each in carried}
    written: dict[Array, float] = {}
    ready: dict[SSAValue, float] = {}
    for leaf in leaves if carried else ():
        arrays = {each.access.op: each.array for each in leaf.statement.references}
        for op in (inner for top in leaf.statement.core for inner in prog.walk(top)):
            waits = [ready[each] for each in op.operands if each in ready]
            if isinstance(op, prog.LoadOp) and op in arrays:
                waits += [written[arrays[op]]] if arrays[op] in written and arrays[op].is_scalar else []
                waits += [0.0] if op in starts else []
            if waits and op.results:
                ready[op.results[0]] = max(waits) + _latency_of(op)
            elif waits and isinstance(op, prog.StoreOp) and op in arrays:
                written[arrays[op]] = max(waits)
    return max((written.get(each.array, 4.0) for each in carried), default=0.0)
