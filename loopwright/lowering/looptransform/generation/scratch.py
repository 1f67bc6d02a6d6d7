"""Local arrays that only carry values from one statement of a nest to another, and so may shrink to a row or less."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from xdsl.ir import Operation, SSAValue

from loopwright.analysis.places import is_exposed, storage_of
from loopwright.analysis.polyhedral.conflicts import conflicts
from loopwright.analysis.polyhedral.expressions import counter
from loopwright.analysis.polyhedral.model import Array, Reference
from loopwright.analysis.polyhedral.privates import is_subscripted
from loopwright.analysis.polyhedral.sets import map_of, names, set_of
from loopwright.dialects import prog
from loopwright.lowering.looptransform.generation.plan import Run


def is_scratch(array: Array) -> bool:
    """Whether nothing outside the nest uses the elements, and the nest reads only those that it has written."""
    is_plain = (
        all(isinstance(step, prog.DerefOp | int) for step in array.steps) and not array.rows and not array.is_scalar
    )
    is_own = storage_of(array.root) == prog.Storage.LOCAL and not is_exposed(array.root)
    references = array.references
    if not is_plain or not is_own or isinstance(prog.content_of(array.root), prog.PointerType) or array.is_packed:
        return False
    if not references[0].writes or not all(each.is_element and is_subscripted(each) for each in references):
        return False
    return _is_used_only_by(array.root, {each.access.op for each in references}) and all(
        each.writes or _is_covered(each) for each in references
    )


def _is_used_only_by(place: SSAValue, accesses: set[Operation]) -> bool:
    for use in place.uses:
        op = use.operation
        if isinstance(op, prog.DerefOp | prog.ElementOp):
            if not _is_used_only_by(op.place, accesses):
                return False
        elif isinstance(op, prog.InquireOp):
            if op.what.data == prog.Inquiry.ADDRESS:
                return False
        elif op not in accesses and not (isinstance(op, prog.AllocateOp | prog.DeallocateOp) and use.index == 0):
            return False
    return True


def _is_covered(read: Reference) -> bool:
    exposed = set_of(names("c", read.depth), read.domain)
    for write in (each for each in read.array.references if each.writes and each.is_certain):
        for conflict in conflicts(write, read, read.scope.depth + 1 if read.scope else 0):
            exposed = exposed.subtract(conflict.pairs.range())
    return bool(exposed.is_empty())


def stays_in_one_iteration(references: Sequence[Reference], copies: int, runs: Iterable[Run], depth: int) -> bool:
    """Whether the loop at `depth` uses each element in one iteration. `copies` counters tell elements apart too."""
    uses = None
    for run in runs:
        for reference in (each for each in references if each.statement in run.statements):
            points = run.points_of(reference)
            element = map_of(reference.depth, (*map(counter, range(copies)), *filter(None, reference.subscripts)))
            own = (
                element.intersect_domain(points).reverse().apply_range(map_of(reference.depth, run.values[: depth + 1]))
            )
            uses = own if uses is None else uses.union(own)
    return uses is not None and bool(uses.coalesce().is_single_valued())
