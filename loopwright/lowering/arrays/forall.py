"""`forall`: plain loops where no iteration reads what another writes, and otherwise loops for each statement.

A statement that does read such elements has its scalar right side computed for all iterations first, or reads them
from a copy. The same goes for a mask that the construct changes, and a bound reads a copy.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property

from xdsl.ir import Operation, Region, SSAValue

from loopwright.analysis.effects import Access, effects_of, effects_of_value
from loopwright.analysis.linear import structure_of
from loopwright.analysis.places import has_flag, is_exposed, is_pointer_step
from loopwright.dialects import prog
from loopwright.lowering.arrays import terms
from loopwright.lowering.arrays.elements import Guard, has_computed_length, length_of, unguarded
from loopwright.lowering.arrays.evaluator import Evaluator
from loopwright.lowering.arrays.iterations import Iterations, data_writes
from loopwright.lowering.arrays.places import is_array, trip_count
from loopwright.lowering.arrays.terms import ONE, Index, Term, Variable
from loopwright.lowering.arrays.where import lower_masked, mask_of, narrowed
from loopwright.lowering.arrays.writer import Writer
from loopwright.support.diagnostics import NotCovered

Lower = Callable[[Evaluator, Operation], None]
"""Lowers any statement."""


@dataclass
class _Forall:
    """The constructs around a statement, outermost first: each a `forall`, or a `where` with the branch taken."""

    writer: Writer
    lower: Lower
    replaced: dict[SSAValue, Term]
    levels: list[tuple[prog.ForallOp | prog.WhereOp, bool]] = field(default_factory=list)

    def evaluator(self) -> Evaluator:
        return Evaluator(self.writer, self.replaced)

    def within(self, op: prog.ForallOp | prog.WhereOp, holds: bool = True) -> _Forall:
        return replace(self, levels=[*self.levels, (op, holds)])

    @property
    def foralls(self) -> list[prog.ForallOp]:
        return [op for op, _ in self.levels if isinstance(op, prog.ForallOp)]

    @cached_property
    def dependences(self) -> Iterations:
        return Iterations(self.foralls)

    @contextmanager
    def iterations(self) -> Iterator[Guard]:
        writer = self.writer
        guard: Guard = unguarded
        with ExitStack() as stack:
            for op, holds in self.levels:
                if isinstance(op, prog.WhereOp):
                    guard = narrowed(guard, writer.materialised(mask_of(self.evaluator(), op), guard=guard), holds)
                    continue
                evaluator = self.evaluator()
                bounds = [evaluator.scalar(bound) for bound in prog.yielded(op)]
                for number, counter in reversed(list(enumerate(op.counters))):
                    first, last, step = bounds[3 * number : 3 * number + 3]
                    stack.enter_context(writer.loop(Variable(counter), first, last, step))
                stack.enter_context(writer.guarded([self.evaluator().term(mask) for mask in prog.yielded(op, 1)]))
            yield guard

    def run(self, ops: Iterable[Operation]) -> None:
        with self.iterations() as guard:
            for op in ops:
                self.writer.builder.location = op.location
                last = op.body.block.last_op if isinstance(op, prog.StatementOp) else None
                if guard is not unguarded and isinstance(last, prog.AssignOp | prog.CallOp):
                    lower_masked(self.evaluator(), last, guard)
                else:
                    self.lower(self.evaluator(), op)

    def distribute(self, region: Region) -> None:
        for op in region.block.ops:
            self.writer.builder.location = op.location
            if isinstance(op, prog.ForallOp | prog.WhereOp):
                self.construct(op)
            elif isinstance(op, prog.BlockOp):
                self.distribute(op.body)
            elif isinstance(op, prog.StatementOp):
                self.statement(op)

    def construct(self, op: prog.ForallOp | prog.WhereOp) -> None:
        heads = op.regions[:1] if isinstance(op, prog.WhereOp) else op.regions[:2]
        writes = data_writes(effects_of(op, self.writer.unit.callees))
        effects = [effects_of(head.block.ops, self.writer.unit.callees) for head in heads]
        changed = [[read for read in each.reads if any(map(read.overlaps, writes))] for each in effects]
        masks = prog.yielded(op, 1) if isinstance(op, prog.ForallOp) and not self.levels else ()
        is_kept = bool(masks) and (bool(changed[1]) or effects[1].reads_exposed)
        self.read_from_copies(changed[0] if is_kept else [read for reads in changed for read in reads], op)
        for region, holds in zip(op.regions[len(heads) :], (True, False), strict=False):
            scope = self.within(op, holds)
            (scope.buffering(masks[0]) if is_kept else scope).distribute(region)

    def statement(self, op: prog.StatementOp) -> None:
        last, effects = op.body.block.last_op, effects_of(op, self.writer.unit.callees)
        conflicts = self.dependences.conflicts(data_writes(effects), effects.reads)
        if effects.reads_exposed and any(is_exposed(write.place) for write in effects.writes):
            conflicts += effects.writes
        scope = self
        if conflicts and isinstance(last, prog.StoreOp | prog.AssignOp) and self.can_buffer(last):
            scope = self.buffering(last.value)
            in_place = {each.op for each in effects_of_value(last.place).accesses}
            conflicts = [each for each in conflicts if each.op in in_place]
        self.read_from_copies(conflicts, op)
        scope.run([op])

    def can_buffer(self, op: prog.StoreOp | prog.AssignOp) -> bool:
        is_scalar = not is_array(op.value) and prog.size_of(op.value.type) is not None
        return is_scalar and len(self.levels) == 1

    def buffering(self, value: SSAValue) -> _Forall:
        """Evaluates a scalar for every iteration."""
        (op,), evaluator = self.foralls, self.evaluator()
        bounds = [evaluator.index(bound) for bound in prog.yielded(op)]
        shape, position = [], []
        for counter, first, last, step in zip(op.counters, bounds[::3], bounds[1::3], bounds[2::3], strict=True):
            distance = terms.index_in(Variable(counter)) - first
            shape.append(trip_count(evaluator, first, last, step))
            position.append(distance * step if step in (ONE, -ONE) else Index.of(terms.apply("div", distance, step)))
        slot = self.writer.array("values", shape, value.type).at(position)
        # If the value is the mask itself, it leaves no iteration out.
        with replace(self, replaced=self.replaced | {value: terms.TRUE}).iterations():
            self.writer.assign(slot, self.evaluator().term(value))
        return replace(self, replaced=self.replaced | {value: terms.convert(terms.load(slot), value.type)})

    def read_from_copies(self, reads: Sequence[Access], owner: Operation) -> None:
        """Copies the arrays that these reads are parts of, and changes the reads to use the copies."""
        inner = [op for op in (owner, *prog.walk(owner)) if isinstance(op, prog.ForallOp)]
        counters = {counter for op in (*self.foralls, *inner) for counter in op.counters}
        copies: dict[Hashable, SSAValue] = {}
        for user, array in {self.enclosing_array(read, counters): None for read in reads}:
            if (key := structure_of(array)) not in copies:
                copies[key] = self.copy_of(array)
            user.operands = [copies[key] if operand is array else operand for operand in user.operands]

    def copy_of(self, place: SSAValue) -> SSAValue:
        writer, evaluator = self.writer, self.evaluator()
        if is_array(place):
            places = evaluator.places(place)
            copy = writer.materialised(places.loaded(), places.lowers).home
        else:
            string = evaluator.term(place)
            copy = writer.variable("copy", string.content, [length_of(string)] * has_computed_length(string.content))
            writer.assign(copy, terms.load(string))
        if not isinstance(copy, Variable):
            raise NotCovered(prog.position_of(writer.replaced), "a `forall` that rearranges a polymorphic array")
        return copy.place

    def enclosing_array(self, read: Access, counters: set[SSAValue]) -> tuple[Operation, SSAValue]:
        """The smallest whole array or string around a place that is the same in all iterations, and its user."""
        user, place = read.op, read.place
        while place in user.operands and not read.writes and not has_flag(place, "assumed_size"):
            op = place.owner
            is_fixed = not any(each.place in counters for each in effects_of_value(place).accesses)
            is_whole = is_array(place) or isinstance(user, prog.SubstringOp)
            if is_whole and is_fixed and not isinstance(op, prog.SectionOp):
                return user, place
            if not isinstance(op, prog.PartOp) or is_pointer_step(op):
                break
            user, place = op, op.operands[0]
        raise NotCovered(prog.position_of(read.op), "a `forall` that reads what it writes in this way")


def lower_forall(evaluator: Evaluator, op: prog.ForallOp, lower: Lower) -> None:
    scope, effects = _Forall(evaluator.writer, lower, evaluator.replaced), effects_of(op, evaluator.callees)
    writes = data_writes(effects)
    bounds = {each.op for each in effects_of(op.bounds.block.ops, evaluator.callees).reads}
    is_seen_by_calls = effects.reads_exposed and any(is_exposed(write.place) for write in writes)
    others = [each for each in effects.accesses if each.op not in bounds]
    rereads_bounds = len(op.counters) > 1 and any(
        each.overlaps(write) for each in effects.reads if each.op in bounds for write in writes
    )
    if is_seen_by_calls or rereads_bounds or scope.within(op).dependences.conflicts(writes, others):
        scope.construct(op)
    else:
        scope.within(op).run(op.body.block.ops)
