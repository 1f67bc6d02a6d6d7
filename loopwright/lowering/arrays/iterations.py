"""Which accesses in a `forall` may touch what another of its iterations writes."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Sequence

from xdsl.dialects.builtin import i64
from xdsl.ir import SSAValue

from loopwright.analysis.effects import Access, Effects, effects_of, effects_of_value
from loopwright.analysis.linear import linear_form, structure_of
from loopwright.analysis.places import is_pointer_step, path_of
from loopwright.dialects import prog
from loopwright.lowering.arrays import overlap, terms
from loopwright.lowering.arrays.places import initialiser_of, is_array
from loopwright.lowering.arrays.terms import Index, Term, Variable


def data_writes(effects: Effects) -> list[Access]:
    """One for each place, leaving out the counters of `forall` and implied loops, and variables inside expressions."""
    return list(
        {
            structure_of(write.place): write
            for write in effects.writes
            if not isinstance(write.op, prog.ForallOp | prog.LoopOp)
            and not (isinstance(write.place.owner, prog.VariableOp) and initialiser_of(write.place.owner))
        }.values()
    )


def _steps(place: SSAValue) -> Iterator[tuple[Hashable, Sequence[SSAValue | prog.Range]]]:
    """Each step from the variable, or from the last pointer on the way, with its subscripts."""
    root, steps = path_of(place)
    start = max((number for number, step in enumerate(steps, 1) if is_pointer_step(step)), default=0)
    yield structure_of(steps[start - 1].results[0] if start else root), ()
    for step in steps[start:]:
        if isinstance(step, prog.ElementOp | prog.SectionOp):
            yield "subscripts", step.subscripts
        else:
            yield (step.name, step.properties.get("field")) if isinstance(step, prog.PartOp) else step, ()
        if isinstance(step, prog.SectionOp):
            return


class Iterations:
    """Those of some nested `forall` constructs, outermost first."""

    def __init__(self, foralls: Sequence[prog.ForallOp]) -> None:
        effects = effects_of(foralls[0])
        self.writes = data_writes(effects)
        self.all_counters = {each.place for each in effects.writes if isinstance(each.op, prog.ForallOp | prog.LoopOp)}
        self.counters: list[SSAValue] = []
        self.ranges = {key: ends for op in foralls for key, ends in self._ranges(op)}
        self.counters = [counter for op in foralls for counter in op.counters]

    def conflicts(self, writes: Sequence[Access], others: Iterable[Access]) -> list[Access]:
        verdicts: dict[Hashable, bool] = {}

        def conflicts(other: Access) -> bool:
            is_active = isinstance(other.op.parent_op(), prog.StatementOp)
            if (key := (structure_of(other.place), other.descriptor, is_active)) not in verdicts:
                verdicts[key] = any(other.overlaps(each) and self._may_meet(each, other, is_active) for each in writes)
            return verdicts[key]

        return list(filter(conflicts, others))

    def _ranges(self, op: prog.ForallOp) -> Iterator[tuple[Term, tuple[Index, Index]]]:
        bounds = [self._index(bound) for bound in prog.yielded(op)]
        for counter, first, last, step in zip(op.counters, bounds[::3], bounds[1::3], bounds[2::3], strict=True):
            if first is None or last is None or step is None or (step.number or 0) <= 0:
                first, last = (Index(0, {Term(i64, (counter, end)): 1}) for end in ("first", "last"))
            yield terms.load(Variable(counter)), (first, last)

    def _is_changed(self, value: SSAValue) -> bool:
        return any(read.overlaps(write) for read in effects_of_value(value).reads for write in self.writes)

    def _index(self, value: SSAValue | prog.Range) -> Index | None:
        """None unless the value is a sum of `counters` and of terms that stay the same."""
        if isinstance(value, prog.Range) or is_array(value):
            return None
        form = linear_form(value)
        index = Index(form.constant)
        for term, factor in form.terms.items():
            if term.variable is not None and term.variable in self.counters:
                index += terms.index_in(Variable(term.variable)) * factor
            elif self._is_changed(term.value) or any(
                read.place in self.all_counters for read in effects_of_value(term.value).reads
            ):
                return None
            else:
                index += Index(0, {Term(i64, term.key): factor})
        return index

    def _may_meet(self, write: Access, other: Access, is_active: bool) -> bool:
        # No two of the iterations that the mask lets through may write the same place.
        if is_active and structure_of(write.place) == structure_of(other.place) and not self._is_changed(write.place):
            return False
        pairs: overlap.Pairs = []
        for (step, ours), (other_step, theirs) in zip(_steps(write.place), _steps(other.place), strict=False):
            if step != other_step:
                break
            both = zip(map(self._index, ours), map(self._index, theirs), strict=True)
            pairs += [(one, another) for one, another in both if one and another]
        found = overlap.distance(pairs, self.ranges)
        return found is not None and any(found.get(counter) != 0 for counter in self.ranges)
