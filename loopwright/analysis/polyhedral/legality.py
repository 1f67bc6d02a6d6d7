"""Whether a schedule keeps the dependences of its nest, and under which assumptions."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import NamedTuple, cast

import islpy as isl
from xdsl.ir import SSAValue

from loopwright.analysis.polyhedral.conflicts import Conflict, all_pairs
from loopwright.analysis.polyhedral.dependences import Dependence, Kind, dependences_of
from loopwright.analysis.polyhedral.expressions import TRUE, Condition, Expr
from loopwright.analysis.polyhedral.model import Array, Reference, Statement
from loopwright.analysis.polyhedral.schedule import Band, Leaf, Schedule
from loopwright.analysis.polyhedral.sets import budget, constant_range, map_of, names, other_side, pairs_of, set_of
from loopwright.dialects import prog


class Violation(NamedTuple):
    dependence: Dependence
    pairs: isl.Map
    """The iterations that are out of order."""
    band: Band | None
    """The parallel or vector loop in which they would run at once; None if they are swapped."""


class _Level(NamedTuple):
    """One common loop of two leaves."""

    source: Expr
    target: Expr
    step: int
    width: int | None
    parallel: bool
    is_ragged: bool
    """It is a vector loop, and some tile inside it is full in one lane and partial in another."""


class _Question(NamedTuple):
    """All that the order of two leaves depends on, so that equal questions are asked once."""

    conflict: int
    source_only: Condition
    target_only: Condition
    levels: tuple[_Level, ...]
    text_is_in_order: bool
    lanes_are_in_order: bool


class _Answer(NamedTuple):
    broken: isl.Map | None = None
    at_once: int | None = None
    """The depth of the loop that runs the broken pairs at the same time."""
    carriers: tuple[int, ...] = ()


class _Pairs:
    """Some pairs of iterations. Schedules that begin with the same loops narrow them alike, which is done once."""

    def __init__(self, pairs: isl.Map, depths: tuple[int, int]) -> None:
        self.map, self._depths = pairs, depths
        self._narrowed: dict[str, _Pairs] = {}

    @cached_property
    def is_empty(self) -> bool:
        return self.map.is_empty()

    def where(self, level: _Level, relation: str, margin: int = 0) -> _Pairs:
        sign = 1 if level.step > 0 else -1
        text = f"{other_side((level.target * sign).text)} {relation} {level.source * sign + margin}"
        if text not in self._narrowed:
            self._narrowed[text] = _Pairs(self.map.intersect(pairs_of(*self._depths, text)), self._depths)
        return self._narrowed[text]


class Order:
    """Compares the iterations of statements under one schedule."""

    def __init__(self, schedule: Schedule) -> None:
        self.schedule = schedule
        self.leaves: dict[Statement, list[Leaf]] = defaultdict(list)
        self.ranks = {leaf: rank for rank, leaf in enumerate(schedule.leaves)}
        for leaf in self.ranks:
            self.leaves[leaf.statement].append(leaf)
        self._ragged: dict[Band, bool] = {}
        self._levels: dict[tuple[Leaf, Leaf], tuple[_Level, ...]] = {}

    def common_bands(self, source: Leaf, target: Leaf) -> list[Band]:
        paths = self.schedule.paths
        return [one for one, other in zip(paths[source], paths[target], strict=False) if one is other]

    def _is_ragged(self, band: Band) -> bool:
        if band not in self._ragged:
            paths, depth = self.schedule.paths, self.schedule.depth(band)
            self._ragged[band] = (band.width or 1) > 1 and any(
                end is None or end.counters & leaf.values[depth].counters
                for leaf in band.leaves
                for inner, coordinate in list(zip(paths[leaf], leaf.coordinates, strict=True))[depth + 1 :]
                if inner.peel or inner.unrolled
                for end in coordinate[1:]
            )
        return self._ragged[band]

    def answers(
        self, source: Statement, target: Statement, conflict: Conflict, lanes_are_in_order: bool = False
    ) -> Iterator[tuple[Leaf, Leaf, _Answer]]:
        memo = self.schedule.nest.memo
        for one, other in product(self.leaves[source], self.leaves[target]):
            if (one, other) not in self._levels:
                bands = zip(self.common_bands(one, other), one.values, other.values, strict=False)
                self._levels[one, other] = tuple(
                    _Level(
                        a,
                        b,
                        band.step,
                        band.width if band.links is None else None,
                        band.parallel,
                        self._is_ragged(band),
                    )
                    for band, a, b in bands
                )
            is_earlier = self.ranks[one] < self.ranks[other]
            question = _Question(
                conflict.key,
                one.only,
                other.only,
                self._levels[one, other],
                is_earlier,
                one is other and lanes_are_in_order,
            )
            if (answer := memo.get(question)) is None:
                if (runs := (conflict.key, one.only, other.only)) not in memo:
                    memo[runs] = _Pairs(restricted(conflict.pairs, one, other), (source.depth, target.depth))
                answer = memo[question] = _answer(question, cast(_Pairs, memo[runs]))
            yield one, other, cast(_Answer, answer)

    def disturbs(self, source: Statement, target: Statement, conflict: Conflict) -> bool:
        """Whether some pair changes places, or meets in a vector loop."""
        return any(
            answer.broken is not None or any(self.schedule.paths[leaf][depth].width for depth in answer.carriers)
            for leaf, _, answer in self.answers(source, target, conflict)
        )

    def keeps(self, dependences: Iterable[Dependence]) -> bool:
        return not any(self.disturbs(each.source, each.target, each.conflict) for each in dependences)

    def reorders(self, one: Array, other: Array) -> bool:
        """Whether it would matter if the two arrays overlapped."""
        pairs = {
            (mine.statement, theirs.statement): None
            for first, second in ((one, other), (other, one))
            for mine, theirs in product(first.references, second.references)
            if mine.writes or theirs.writes
        }
        return any(self.disturbs(*pair, conflict) for pair in pairs for conflict in all_pairs(*pair))


def restricted(pairs: isl.Map, source: Leaf, target: Leaf) -> isl.Map:
    if source.only != TRUE:
        pairs = pairs.intersect_domain(set_of(names("c", source.statement.depth), source.only))
    if target.only != TRUE:
        pairs = pairs.intersect_range(set_of(names("c", target.statement.depth), target.only))
    return pairs


def _answer(question: _Question, pairs: _Pairs) -> _Answer:
    """Follows the pairs down the common loops, as long as both are in one iteration, or in one group of lanes."""
    carriers: list[int] = []
    lanes: list[tuple[int, _Pairs]] = []
    for depth, level in enumerate(question.levels):
        if pairs.is_empty and not lanes:
            break
        for at_once, remaining in [(None, pairs), *lanes]:
            if not (backward := remaining.where(level, "<")).is_empty:
                return _Answer(backward.map, at_once)
        if level.parallel:
            for remaining in (pairs, *(each for _, each in lanes)):
                if not (forward := remaining.where(level, ">")).is_empty:
                    return _Answer(forward.map, depth)
        near = [(depth, each.where(level, ">")) for _, each in lanes] if level.width else []
        lanes = [(at_once, each.where(level, "=")) for at_once, each in lanes]
        if not (forward := pairs.where(level, ">")).is_empty:
            carriers.append(depth)
            near += [(depth, forward.where(level, "<", level.width * abs(level.step)))] if level.width else []
        lanes = [(at_once, each) for at_once, each in lanes + near if not each.is_empty]
        if level.is_ragged and lanes:
            return _Answer(lanes[0][1].map, lanes[0][0])
        pairs = pairs.where(level, "=")
    if not question.text_is_in_order:
        if not pairs.is_empty:
            return _Answer(pairs.map)
        if lanes and not question.lanes_are_in_order:
            return _Answer(lanes[0][1].map, lanes[0][0])
    return _Answer(carriers=tuple(carriers))


@dataclass
class Verdict:
    order: Order
    violations: list[Violation] = field(default_factory=list)
    reductions: dict[Band, dict[SSAValue, prog.Sharing]] = field(default_factory=lambda: defaultdict(dict))
    """The variables that a parallel or vector loop accumulates."""
    carrying: set[Band] = field(default_factory=set)
    """The loops whose iterations depend on each other, reductions apart."""
    reordered: list[Reference] = field(default_factory=list)
    """Updates that change places."""

    @property
    def is_legal(self) -> bool:
        return not self.violations

    @cached_property
    def apart(self) -> list[tuple[Array, Array]]:
        """The arrays that must not overlap."""
        schedule = self.order.schedule
        packed = {packing.array for band in schedule.bands for packing in band.packings}
        if schedule.keeps_order:
            return []
        with budget():
            return [
                pair for pair in dependences_of(schedule.nest).apart if packed & set(pair) or self.order.reorders(*pair)
            ]

    @property
    def linearised(self) -> list[Array]:
        """The arrays whose subscripts must stay inside their rows."""
        schedule = self.order.schedule
        # A private array may move to a buffer, whatever the order.
        arrays = (each for each in schedule.nest.arrays if not schedule.keeps_order or each.references[0].scope)
        return [each for each in arrays if each.rows_hold != TRUE]


def check(schedule: Schedule, thorough: bool = True, among: Container[Statement] | None = None) -> Verdict:
    """Unless `thorough`, stops at the first violation. Raises `TooHard`.

    With `among`, only the dependences that start or end in those statements count.
    """
    verdict = Verdict(Order(schedule))
    with budget():
        for dependence in [] if schedule.keeps_order else dependences_of(schedule.nest).listed:
            if among is None or dependence.source in among or dependence.target in among:
                _check(dependence, verdict)
            if verdict.violations and not thorough:
                break
    return verdict


def _check(dependence: Dependence, verdict: Verdict) -> None:
    order = verdict.order
    if (in_lanes := order.schedule.nest.memo.get(dependence)) is None:
        in_lanes = order.schedule.nest.memo[dependence] = _lanes_keep(dependence)
    for one, other, answer in order.answers(dependence.source, dependence.target, dependence.conflict, bool(in_lanes)):
        path = order.schedule.paths[one]
        if dependence.kind is Kind.REDUCTION and (answer.broken is not None or answer.carriers):
            _check_reduction(dependence, one, other, answer, verdict)
        elif answer.broken is not None:
            band = None if answer.at_once is None else path[answer.at_once]
            verdict.violations.append(Violation(dependence, answer.broken, band))
        else:
            verdict.carrying.update(path[depth] for depth in answer.carriers)


def _lanes_keep(dependence: Dependence) -> bool:
    """Whether, within one statement, all lanes finish the first access before any starts the second."""
    references = dependence.references
    if references is None or not all(_is_straight(each) for each in references):
        return False
    source, target = references
    return source.order < target.order or (source is target and source.is_element)


def _is_straight(reference: Reference) -> bool:
    """Whether the access is a load or a store that runs at most once each time its statement does."""
    op, top = reference.access.op, reference.statement.op.parent
    is_simple = isinstance(op, prog.LoadOp | prog.StoreOp | prog.AssignOp) and reference.is_element
    while is_simple and op.parent is not top and (parent := op.parent_op()) is not None:
        op, is_simple = parent, isinstance(parent, prog.StatementOp | prog.IfOp | prog.BlockOp | prog.ConditionalOp)
    return is_simple


def _check_reduction(dependence: Dependence, one: Leaf, other: Leaf, answer: _Answer, verdict: Verdict) -> None:
    """Updates may change places, but a loop that runs them at once needs a copy of the variable for each lane."""
    assert dependence.references is not None
    reference = dependence.references[0]
    if answer.broken is not None:
        verdict.reordered += dependence.references
    for depth, band in enumerate(verdict.order.common_bands(one, other)):
        if not band.parallel and not band.width:
            continue
        pairs = together(dependence, one, other, depth, next_differs=True)
        if pairs.is_empty():
            continue
        if reference.update and _accumulates(reference, band, one.values[depth:]):
            verdict.reductions[band][reference.array.root] = reference.update.combination
        elif answer.broken is not None or band.parallel:
            verdict.violations.append(Violation(dependence, pairs, band))
        else:
            verdict.carrying.add(band)


def together(dependence: Dependence, one: Leaf, other: Leaf, depth: int, next_differs: bool = False) -> isl.Map:
    """The pairs that are in one iteration of the first `depth` loops."""
    values = zip(one.values[: depth + next_differs], other.values, strict=False)
    tests = [f"{a} {'!=' if index == depth else '='} {other_side(b.text)}" for index, (a, b) in enumerate(values)]
    pairs = pairs_of(one.statement.depth, other.statement.depth, " and ".join(tests) or TRUE.text)
    return restricted(dependence.conflict.pairs, one, other).intersect(pairs)


def _accumulates(reference: Reference, band: Band, inner: Sequence[Expr]) -> bool:
    """Whether a loop does nothing else to one scalar. `inner` are the values of that loop and those inside it."""
    array, scope, statements = reference.array, reference.scope, set(band.statements)
    inside = [each for each in array.references if each.statement in statements]
    ways = {each.update.combination if each.update and each.may_reorder else None for each in inside}
    is_one_copy = scope is None or all(depth > scope.depth for value in inner for depth in value.counters)
    is_variable = array.is_scalar and all(each.access.place.type == array.root.type for each in inside)
    return is_variable and is_one_copy and len(ways) == 1 and None not in ways


def distances(order: Order, dependence: Dependence) -> Iterator[dict[Band, tuple[int | None, int | None]]]:
    """For each pair of leaves, the least and greatest advance of each common loop's counter in its own direction.

    None is no bound.
    """
    for one, other in product(order.leaves[dependence.source], order.leaves[dependence.target]):
        bands = order.common_bands(one, other)
        pairs = restricted(dependence.conflict.pairs, one, other)
        if pairs.is_empty():
            continue
        source, target = (
            map_of(
                leaf.statement.depth,
                tuple(v * (1 if b.step > 0 else -1) for b, v in zip(bands, leaf.values, strict=False)),
            )
            for leaf in (one, other)
        )
        deltas = pairs.apply_domain(source).apply_range(target).deltas()
        yield {band: constant_range(deltas, depth) for depth, band in enumerate(bands)}
