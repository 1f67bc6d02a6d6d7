"""Fuses neighbouring loops that pass over the same arrays.

Outer loops are fused with whatever delays their dependences need, so that rows are used again while they are in the
cache. If that leaves iterations that depend on each other, the loop gets seams, which let threads share it. Inner loops
are fused only where each iteration stays on its own, so that elements are used again while they are in registers.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby, pairwise

from loopwright.analysis.polyhedral.dependences import Dependence, Kind, dependences_of
from loopwright.analysis.polyhedral.expressions import TRUE, Expr
from loopwright.analysis.polyhedral.model import Array, Loop, Statement
from loopwright.analysis.polyhedral.schedule import Band, Leaf, Node, Schedule
from loopwright.analysis.speed.movement import Movement, movements
from loopwright.analysis.speed.trips import is_short, trips_of
from loopwright.dialects import prog
from loopwright.dialects.looptransform import FuseOp, SeamOp
from loopwright.lowering.schedule.delays import depends_on, gaps_between, gaps_within, least_delays, margins_of
from loopwright.lowering.schedule.moves import vectorised
from loopwright.lowering.schedule.overwritten import without_overwritten_stores
from loopwright.lowering.schedule.trials import bands_in, inner_bands, legal

_LONGEST_DELAY = 6
_MOST_STREAMS = 16
"""Rows that one innermost loop walks. With more, their addresses no longer fit in registers."""
_MOST_STATEMENTS = 32
_MOST_UNEVEN = 2
"""Iterations at either end of an innermost loop that only some of its statements have."""
_ROWS_OF_A_BLOCK, _PLANES_OF_A_BLOCK = 32, 8


def fuse_loops(schedule: Schedule) -> Schedule:
    if not any(len(_bands(nodes)) > 1 for nodes in (schedule.body, *(band.body for band in schedule.bands))):
        return schedule
    return _Fuser(schedule).fuse_within(without_overwritten_stores(schedule), None)


def _bands(nodes: Sequence[Node]) -> list[Band]:
    return [node for node in nodes if isinstance(node, Band)]


def _body(schedule: Schedule, key: str | None) -> Sequence[Node]:
    return schedule.body if key is None else schedule.band(key).body


class _Fuser:
    def __init__(self, schedule: Schedule) -> None:
        self.carriers: set[Loop] = set()
        """The loops whose iterations depend on each other, sums that may be reordered apart."""
        self.dependences: dict[Statement, list[Dependence]] = defaultdict(list)
        for dependence in dependences_of(schedule.nest).listed:
            self.dependences[dependence.source].append(dependence)
            if dependence.level is not None and dependence.kind is not Kind.REDUCTION:
                self.carriers.add(dependence.source.loops[dependence.level])

    def fuse_within(self, schedule: Schedule, parent: str | None) -> Schedule:
        """Fuses the loops of one body, and then those inside each."""
        for _, run in groupby(_body(schedule, parent), partial(self._class_of, schedule)):
            keys = [node.key for node in run if isinstance(node, Band)]
            while keys:
                schedule, count = self._fuse_outer(schedule, keys)
                keys = keys[count:]
        return self._fuse_inner(schedule, parent, is_below_fusion=False)

    def _class_of(self, schedule: Schedule, node: Node) -> Hashable:
        """Only loops that threads could share are fused with such loops; and likewise for a constant length."""
        if not isinstance(node, Band) or not self._is_sweep(schedule, node):
            return node
        return node.origin in self.carriers, trips_of(schedule, node) is None

    def _is_sweep(self, schedule: Schedule, band: Band) -> bool:
        """Whether a nest is best run as it stands: along rows, in vectors, and with no row used over and over."""
        bands = bands_in(band)
        if any(each.width or each.unrolled or each.directives for each in bands):
            return False
        if any(each.origin is None or each.size for each in (*schedule.paths[band], *bands)):
            return False
        if any(len(leaf.values) != leaf.statement.depth for leaf in band.leaves):
            return False
        if band.step != 1 or is_short(schedule, band) or any(leaf.statement.effects.others for leaf in band.leaves):
            return False
        innermost = [each for each in bands if not inner_bands(each)]
        if any(each.origin in self.carriers for each in innermost):
            return False
        for each in innermost if inner_bands(band) else ():
            strides = [way for reference, way in movements(schedule, each) if reference.is_element]
            if Movement.FAR in strides and not is_short(schedule, each):
                return False
        depth = max(schedule.depth(each) for each in innermost) - schedule.depth(band) + 1
        return any(
            len({c for subscript in reference.subscripts if subscript for c in subscript.counters}) >= depth
            and movement is not Movement.STILL
            for reference, movement in movements(schedule, band)
        )

    # Outer loops

    def _fuse_outer(self, schedule: Schedule, keys: Sequence[str]) -> tuple[Schedule, int]:
        """Fuses the first loop with as many as can follow it, and gives their number."""
        bands = self._outer_group(schedule, [schedule.band(key) for key in keys])
        gaps = gaps_between(schedule, bands, self.dependences) if len(bands) > 1 else {}
        while len(bands) > 1:
            delays = least_delays(len(bands), gaps)
            if delays is not None and max(delays) <= _LONGEST_DELAY and (fused := self._outer(schedule, bands, delays)):
                return fused, len(bands)
            bands = self._outer_group(schedule, bands[:-1])
        return self.fuse_within(schedule, keys[0]) if inner_bands(bands[0]) else schedule, 1

    def _outer_group(self, schedule: Schedule, bands: Sequence[Band]) -> Sequence[Band]:
        """The first loops, as far as rows of one array tie them together."""
        rows = [_rows_of(schedule, band) for band in bands]
        end = 1
        for index, own in enumerate(rows):
            if index >= end or not own:
                break
            for other in range(index + 1, len(rows)):
                if not rows[other]:
                    break
                end = max(end, other + 1) if own & rows[other] else end
        return bands[:end] if any(map(inner_bands, bands[:end])) else bands[:1]

    def _outer(self, schedule: Schedule, bands: Sequence[Band], delays: Sequence[int]) -> Schedule | None:
        key = bands[0].key
        fused = legal(schedule, FuseOp([band.key for band in bands], offsets=delays if any(delays) else None))
        if fused is None:
            return None
        # Or isl would write the body again for each stretch of iterations that only some statements have.
        fused = fused.replaced([fused.band(key)], [replace(fused.band(key), atomic=True)])
        fused = self._fuse_inner(fused, key, is_below_fusion=True)
        return fused if bands[0].origin in self.carriers else self._with_seams(fused, fused.band(key))

    def _with_seams(self, schedule: Schedule, band: Band) -> Schedule | None:
        margins = margins_of(len(band.body), gaps_within(schedule, band, self.dependences))
        if margins is None:
            return None
        is_deep = any(inner_bands(each) for each in inner_bands(band))
        size = max(_PLANES_OF_A_BLOCK if is_deep else _ROWS_OF_A_BLOCK, 4 * max(margins))
        if (trips := trips_of(schedule, band)) is not None:
            size = max(min(size, trips // 8), 4 * max(margins))
        if any(margins) and schedule.nest.settings.target == "gpu":
            return None
        if not any(margins) or schedule.nest.settings.target != "cpu":
            return schedule
        return legal(schedule, SeamOp([band.key], size=size, margins=margins))

    # Inner loops

    def _fuse_inner(self, schedule: Schedule, parent: str | None, is_below_fusion: bool) -> Schedule:
        done: set[str] = set()
        while band := next((each for each in _bands(_body(schedule, parent)) if each.key not in done), None):
            done.add(key := band.key)
            if inner_bands(band) and not is_below_fusion:
                continue
            siblings, before = _bands(_body(schedule, parent)), schedule
            index = siblings.index(band)
            for other in siblings[index + 1 :] if self._is_sweep(schedule, band) else ():
                schedule = self._joined(schedule, schedule.band(key), schedule.band(other.key)) or schedule
            if schedule is not before and index:
                # The loop before may share elements with those that have just joined.
                done.discard(siblings[index - 1].key)
            if inner_bands(band):
                schedule = self._fuse_inner(schedule, key, is_below_fusion)
        return schedule

    def _joined(self, schedule: Schedule, first: Band, second: Band) -> Schedule | None:
        if not self._is_sweep(schedule, second) or not _go_together(schedule, first, second):
            return None
        siblings = schedule.siblings(first)
        passed = siblings[siblings.index(first) + 1 : siblings.index(second)]
        if any(depends_on(schedule, second, node, self.dependences) for node in passed):
            return None
        gaps = gaps_between(schedule, [first, second], self.dependences)
        least, greatest = gaps.get((0, 1), (0, 0))
        ends = [_ends(band.leaves[0], schedule.depth(band)) for band in (first, second)]
        surplus = ((ends[1][1] - ends[1][0]) - (ends[0][1] - ends[0][0])).number
        if (
            least is None
            or least != greatest
            or surplus is None
            or max(abs(least), abs(surplus - least)) > _MOST_UNEVEN
        ):
            return None
        offsets = [max(least, 0), max(-least, 0)] if least else None
        return legal(schedule, FuseOp([first.key, second.key], flags=["across"] * bool(passed), offsets=offsets))


def _rows_of(schedule: Schedule, band: Band) -> set[tuple[Array, int]]:
    """The arrays that the loop steps through a row at a time, each with the subscript that it steps."""
    counter = schedule.depth(band)
    return {
        (reference.array, index)
        for reference, movement in movements(schedule, band)
        if movement is Movement.FAR
        for index, subscript in enumerate(reference.subscripts)
        if subscript and subscript.coefficient(f"c{counter}").number == 1
    }


def _ends(leaf: Leaf, depth: int) -> tuple[Expr, Expr]:
    """The values of a loop at which a statement first and last runs."""
    loop = leaf.statement.loops[depth]
    first, last = (leaf.values[depth].substitute({f"c{depth}": end}) for end in (loop.first, loop.last))
    return first, last


def _occasions(leaf: Leaf, depth: int) -> Hashable:
    """Equal for statements that run in the same iterations of the outer loops."""
    lineage = (*leaf.statement.ancestors, leaf.statement)
    branches = [
        inner.op.parent
        for outer, inner in pairwise(lineage)
        if isinstance(outer.op, prog.IfOp) and outer.depth <= depth
    ]
    return (*(_ends(leaf, each) for each in range(depth)), *branches)


def _go_together(schedule: Schedule, first: Band, second: Band) -> bool:
    """Whether two inner loops share elements, run on the same occasions, and would still make a good vector loop."""
    depth, leaves = schedule.depth(first), [*first.leaves, *second.leaves]
    if any(leaf.only != TRUE for leaf in leaves) or len({_occasions(leaf, depth) for leaf in leaves}) > 1:
        return False
    used = [
        [reference for reference, way in movements(schedule, band) if way is not Movement.STILL]
        for band in (first, second)
    ]
    if {each.array for each in used[0]}.isdisjoint(each.array for each in used[1]):
        return False
    if inner_bands(first) or inner_bands(second):
        return bool(inner_bands(first) and inner_bands(second))
    streams = {(each.array, each.subscripts[1:]) for references in used for each in references}
    has_vectors = {next(vectorised(schedule, band.key), None) is not None for band in (first, second)}
    return len(streams) <= _MOST_STREAMS and len(leaves) <= _MOST_STATEMENTS and len(has_vectors) == 1
