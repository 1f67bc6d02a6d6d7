"""What a run-time test before a nest has shown."""

from __future__ import annotations

from xdsl.ir import Operation

from loopwright.analysis.effects import Access
from loopwright.analysis.places import is_indirect, path_of
from loopwright.dialects import prog


def are_apart(one: Access, other: Access) -> bool:
    """Whether they go to different variables, inside a construct that is flagged `disjoint`."""
    first, second = path_of(one.place), path_of(other.place)
    if first.root is second.root or is_indirect(first) or is_indirect(second):
        return False
    op: Operation | None = one.op
    while op is not None and not (isinstance(op, prog.Op) and op.has("disjoint")):
        op = op.parent_op()
    return op is not None
