"""Gives private variables the storage that a schedule needs: none, a new variable, or one element an iteration."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import islpy as isl
from xdsl.dialects.builtin import AnyFloat, ComplexType, IntegerType
from xdsl.ir import Operation, SSAValue

from loopwright.analysis.effects import expression_ops
from loopwright.analysis.places import has_flag
from loopwright.analysis.polyhedral.boxes import extent_of
from loopwright.analysis.polyhedral.dependences import storage_dependences
from loopwright.analysis.polyhedral.expressions import Expr, counter
from loopwright.analysis.polyhedral.legality import Order
from loopwright.analysis.polyhedral.model import Array, Loop, Reference, Statement, spelling_of
from loopwright.analysis.polyhedral.privates import is_subscripted, outlives
from loopwright.analysis.polyhedral.schedule import Band
from loopwright.analysis.polyhedral.sets import map_of, union
from loopwright.dialects import prog
from loopwright.lowering.looptransform.generation.buffers import Buffer
from loopwright.lowering.looptransform.generation.cloning import is_opaque
from loopwright.lowering.looptransform.generation.finals import last_writes
from loopwright.lowering.looptransform.generation.plan import Item, Level, Run, Scope, runs_in
from loopwright.lowering.looptransform.generation.scratch import is_scratch, stays_in_one_iteration


class CannotPrivatise(Exception):
    def __init__(self, reference: Reference) -> None:
        super().__init__(reference)
        self.reference = reference


@dataclass(eq=False)
class Web:
    """The references to a variable that pass values only within one iteration of `scope`, or of the whole nest."""

    variable: SSAValue
    scope: Loop | None
    references: list[Reference]

    @property
    def depth(self) -> int:
        """How many counters tell its copies apart."""
        return self.scope.depth + 1 if self.scope else 0

    @property
    def statements(self) -> set[Statement]:
        return {each.statement for each in self.references}

    def is_within(self, run: Run) -> bool:
        """Whether each copy lives and dies in one execution of the run."""
        return run.depth <= self.depth and self.statements.issubset(run.statements)


class Privatiser:
    def __init__(self, order: Order) -> None:
        self.order, self.nest = order, order.schedule.nest
        self.private: dict[SSAValue, list[Web]] = {}
        """The variables that cannot stay shared."""
        self.finished: set[Array] = set()
        """Those of them that are read after the nest."""
        arrays: dict[SSAValue, list[Array]] = defaultdict(list)
        for array in self.nest.arrays:
            arrays[array.root] += [] if array.is_opaque else [array]
        for variable, own in arrays.items():
            self._consider(variable, own)

    def _consider(self, variable: SSAValue, arrays: list[Array]) -> None:
        references = defaultdict(list)
        for reference in (each for array in arrays for each in array.references):
            references[reference.scope].append(reference)
        if not self._is_local(variable):
            if self.order.schedule.keeps_order or not any(references):
                return
            is_read = outlives(self.nest, arrays[0])
            if (is_read or not arrays[0].is_scalar or None in references) and self.order.keeps(
                storage_dependences(arrays[0])
            ):
                return
            self.finished.update(arrays if is_read else ())
        self.private[variable] = [
            Web(variable, scope, each) for scope, each in references.items() if scope or self._is_local(variable)
        ]

    def _is_local(self, variable: SSAValue) -> bool:
        """Whether the nest declares it, and for its own use."""
        op = variable.owner
        is_inner = op in self.nest.invariants.inner and op.parent is not self.nest.ops[0].parent
        return is_inner and isinstance(op, prog.VariableOp) and op.storage.data == prog.Storage.LOCAL

    def needs_open(self, band: Band) -> bool:
        """Whether the loop must be written anew, since some of its iterations hand a final value back."""
        scopes = {each.scope for array in self.finished for each in array.references}
        return any(scope is band.origin or band.origin in scope.loops for scope in scopes if scope)

    def place(self, items: list[Item]) -> list[Item]:
        shrunk = {web.variable for web in self._scratch_webs() if _shrink(web, items, 0)}
        for variable, webs in list(self.private.items()):
            if variable in shrunk or self._can_stay(variable, webs, items):
                continue
            for web in webs:
                items = self._housed(web, items, 0)
        return items

    def _scratch_webs(self) -> Iterator[Web]:
        if self.order.schedule.keeps_order or self.nest.settings.output != "native":
            return
        roots = Counter(array.root for array in self.nest.arrays)
        for array in self.nest.arrays:
            scopes = {each.scope for each in array.references}
            if roots[array.root] == len(scopes) == 1 and is_scratch(array):
                yield Web(array.root, scopes.pop(), array.references)

    def _can_stay(self, variable: SSAValue, webs: list[Web], items: list[Item]) -> bool:
        """Whether one variable still serves, given that loops which run iterations at once make it private."""
        touching = [(web, run) for run in runs_in(items) for web in webs if web.statements & set(run.statements)]
        if not all(web.is_within(run) for web, run in touching):
            return False
        if self._is_local(variable):
            return all(
                any(op.is_ancestor(variable.owner) for part in run.parts for op in part.ops) for _, run in touching
            )
        array = webs[0].references[0].array
        is_whole = len(array.steps) < 2 and not has_flag(variable, "assumed_size")
        return is_whole and array not in self.finished and all(each.scope for each in array.references)

    def _housed(self, web: Web, items: list[Item], depth: int) -> list[Item]:
        """Declares the web's buffer as deep as each of its copies stays within one iteration."""
        users = [index for index, item in enumerate(items) if _runs_of(web, [item])]
        groups = [[index] for index in users] if _are_apart(web, [items[index] for index in users]) else [users]
        for group in reversed(groups):
            item = items[group[0]]
            if len(group) == 1 and isinstance(item, Scope):
                item.body = self._housed(web, item.body, depth)
            elif len(group) == 1 and isinstance(item, Level) and _keeps_copies_whole(web, item, depth):
                item.body = self._housed(web, item.body, depth + 1)
            else:
                inside = items[group[0] : group[-1] + 1]
                buffer = _buffer(web, inside, depth)
                writes = [each for each in web.references if each.writes and each.array in self.finished]
                handing_back = [each for write in writes for each in last_writes(write, buffer, inside, depth)]
                items[group[0] : group[-1] + 1] = [Scope(buffer, inside + handing_back)]
        return items


def _runs_of(web: Web, items: Sequence[Item]) -> list[Run]:
    return [run for run in runs_in(items) if web.statements.intersection(run.statements)]


def _shrink(web: Web, items: list[Item], depth: int) -> bool:
    """Declares an array inside the loops that use each element in one iteration, if any besides its scope do."""
    users = [index for index, item in enumerate(items) if _runs_of(web, [item])]
    item = items[users[0]] if len(users) == 1 else None
    if isinstance(item, Scope):
        return _shrink(web, item.body, depth)
    if isinstance(item, Level) and not item.band.unrolled and not item.band.packings:
        has_room = not item.band.width or all(isinstance(each, Run | Scope) for each in item.body)
        if has_room and stays_in_one_iteration(web.references, web.depth, _runs_of(web, [item]), depth):
            return _shrink(web, item.body, depth + 1)
    if depth <= web.depth or not users:
        return False
    inside = items[users[0] : users[-1] + 1]
    items[users[0] : users[-1] + 1] = [Scope(_buffer(web, inside, depth), inside)]
    return True


def _are_apart(web: Web, items: Sequence[Item]) -> bool:
    """Whether no copy of the variable is used in two of the items, as after a split."""
    if len(items) < 2:
        return True
    runs = [_runs_of(web, [item]) for item in items]
    depth = min(web.depth, *(run.depth for each in runs for run in each))
    copies = [
        union(run.points.project_out(isl.dim_type.set, depth, run.depth - depth) for run in each) for each in runs
    ]
    return all(one.is_disjoint(other) for one, other in combinations(copies, 2))


def _keeps_copies_whole(web: Web, level: Level, depth: int) -> bool:
    values = {run.values[depth] for run in _runs_of(web, [level])}
    return len(values) == 1 and all(each < web.depth for each in values.pop().counters)


def _buffer(web: Web, items: list[Item], depth: int) -> Buffer:
    runs = _runs_of(web, items)
    content = prog.content_of(web.variable)
    is_single = len(runs) == 1 and isinstance(items[0], Run) and web.is_within(runs[0])
    copies = [] if is_single else _live_counters(web, runs, depth, _along_vectors(web, items, depth))
    buffer = Buffer(
        spelling_of(web.variable), content, web.variable, replaces_declaration=True, is_expanded=bool(copies)
    )
    if all(map(_is_subscripted, web.references)):
        buffer.element = prog.content_of(web.references[0].access.place)
        buffer.elements = {each: [*filter(None, each.subscripts), *copies] for each in web.references}
    elif (not copies or _is_expandable(web)) and all(map(_is_spelled, web.references)):
        buffer.statements = dict.fromkeys(web.statements, copies)
    else:
        raise CannotPrivatise(web.references[0])
    indexed = buffer.elements or dict.fromkeys(web.references, copies)
    if count := len(indexed[web.references[0]]):
        points = union(
            run.points_of(reference).apply(map_of(reference.depth, (*run.values[:depth], *indices)))
            for run in runs
            for reference, indices in indexed.items()
            if reference.statement in run.statements
        )
        buffer.extents = [extent_of(points, depth, depth + index) for index in range(count)]
    return buffer


_EXPANDABLE = (IntegerType, AnyFloat, ComplexType, prog.LogicalType, prog.AddressType, prog.RecordType)


def _is_expandable(web: Web) -> bool:
    """A loop cannot count with an element."""
    counts = any(isinstance(each.access.op, prog.LoopOp) for each in web.references)
    return isinstance(prog.content_of(web.variable), _EXPANDABLE) and not counts


def _is_subscripted(reference: Reference) -> bool:
    is_plain = not any(isinstance(step, prog.ComponentOp | prog.ViewOp) for step in reference.array.steps)
    return is_plain and is_subscripted(reference) and not reference.array.is_packed


def _is_spelled(reference: Reference) -> bool:
    """Text that was not lifted can only be changed where the mention has a span."""
    op = reference.access.op
    return not is_opaque(op) or any(
        isinstance(each, Operation) and prog.place_in_text(each) and not isinstance(each, prog.Declaration)
        for each in (op, *expression_ops(reference.access.place))
    )


def _along_vectors(web: Web, items: Sequence[Item], depth: int) -> Counter[int]:
    """The counters that vector loops move; those of register tiles weigh most."""
    weights = Counter[int]()
    for item in (each for each in items if not isinstance(each, Run)):
        if isinstance(item, Level) and item.band.width:
            moved = set[int]().union(*(run.values[depth].counters for run in _runs_of(web, [item])))
            weights |= Counter(dict.fromkeys(moved, 1 + (item.band.width == item.band.size)))
        weights |= _along_vectors(web, item.body, depth + isinstance(item, Level))
    return weights


def _live_counters(web: Web, runs: list[Run], depth: int, lanes: Counter[int]) -> list[Expr]:
    """The counters that may differ between the copies that live together; that of a vector or inner loop first."""
    fixed = set.intersection(*(set(run.values[:depth]) for run in runs))
    inner = max(runs, key=lambda run: len(run.values)).values

    def rank(number: int) -> tuple[int, int]:
        moved = (index for index, value in enumerate(inner) if number in value.counters)
        return lanes[number], max(moved, default=len(inner) + number)

    return [
        counter(number) for number in sorted(range(web.depth), key=rank, reverse=True) if counter(number) not in fixed
    ]
