"""Turns what was taken for granted while a nest was modelled into facts that can be tested at run time."""

from __future__ import annotations

from loopwright.analysis.linear import integer_range
from loopwright.analysis.places import may_overlap
from loopwright.analysis.polyhedral.dependences import is_testable
from loopwright.analysis.polyhedral.expressions import TRUE, at_least, at_most
from loopwright.analysis.polyhedral.model import Hopes, Nest
from loopwright.dialects import prog

_LARGEST = 1 << 62


def hopes_of(nest: Nest) -> Hopes | None:
    """None if one of them cannot be tested."""
    no_wrap = TRUE
    for variable in nest.symbolic.variables.rising:
        final, kind = nest.symbolic.values[variable], prog.content_of(variable)
        if final is None or variable not in nest.computed:
            return None
        no_wrap &= at_most(final, min(integer_range(kind)[1], _LARGEST))
        if prog.size_of(kind) == prog.WORD:
            start = nest.invariants.snapshot(variable)
            no_wrap &= at_least(start, 0) & at_most(start, _LARGEST)
    unwritten = [
        (place, array)
        for place in nest.invariants.hoped
        for array in nest.arrays
        if any(each.writes and may_overlap(place, each.access.place) for each in array.references)
    ]
    is_known = all(
        is_testable(array) and not array.rows and nest.invariants.is_invariant(array.root) for _, array in unwritten
    )
    return Hopes(no_wrap, unwritten) if is_known else None
