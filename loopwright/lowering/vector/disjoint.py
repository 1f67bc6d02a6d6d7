"""Tells accesses apart by their rows, or by what a run-time test before the nest has shown."""

from __future__ import annotations

from collections.abc import Hashable

from xdsl.ir import Operation, SSAValue

from loopwright.analysis.effects import Access
from loopwright.analysis.linear import difference, structure_of
from loopwright.analysis.places import Path, is_indirect, is_pointer_step, path_of
from loopwright.dialects import prog


def _name_of_array(path: Path) -> Hashable:
    """Of an element of what a variable, or one of its components, is or points at. None for any other place."""
    if (
        not isinstance(path.root.owner, prog.VariableOp)
        or not path.steps
        or not isinstance(path.steps[-1], prog.ElementOp)
    ):
        return None
    if not all(
        isinstance(step, prog.ComponentOp | prog.DerefOp) and len(step.operands) == 1 for step in path.steps[:-1]
    ):
        return None
    return path.root, *(step.offset for step in path.steps if isinstance(step, prog.ComponentOp))


def _as_tested(place: SSAValue) -> Path:
    """A view that gives a flat array its rows stands for that array."""
    path = path_of(place)
    start = path.root.owner.address.owner if isinstance(path.root.owner, prog.ViewOp) else None
    if not isinstance(start, prog.InquireOp) or start.what.data != prog.Inquiry.ADDRESS:
        return path
    seen = path_of(start.base)
    return path if is_indirect(seen) or any(map(is_pointer_step, path.steps)) else seen


def are_apart(one: Access, other: Access) -> bool:
    """Whether they go to different variables or pointers, inside a construct that is flagged `disjoint`."""
    first, second = _as_tested(one.place), _as_tested(other.place)
    if is_indirect(first) or is_indirect(second):
        names = {_name_of_array(first), _name_of_array(second)}
        if None in names or len(names) == 1:
            return False
    elif first.root is second.root:
        return False
    op: Operation | None = one.op
    while op is not None and not (isinstance(op, prog.Op) and op.has("disjoint")):
        op = op.parent_op()
    return op is not None


def in_other_rows(write: Access, other: Access) -> bool:
    """The subscripts of the write must not change in an iteration. Then neither do any that differ by a constant."""
    one, another = write.place.owner, other.place.owner
    if not isinstance(one, prog.ElementOp) or not isinstance(another, prog.ElementOp):
        return False
    is_same_array = structure_of(one.base) == structure_of(another.base)
    return is_same_array and any(map(difference, one.subscripts[1:], another.subscripts[1:]))
