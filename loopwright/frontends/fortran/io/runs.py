"""An implied `do` over the elements of one array is a section, which the runtime takes in one piece.

((a(i, j), i = 1, m), j = 1, n)  ->  a(1:m, 1:n)
"""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import replace
from functools import reduce
from typing import TYPE_CHECKING, NamedTuple

from xdsl.ir import SSAValue

from loopwright.frontends.fortran.semantics.concurrent import values_read
from loopwright.frontends.fortran.semantics.datatypes import Category
from loopwright.frontends.fortran.semantics.typed import Constant, Designator
from loopwright.frontends.fortran.syntax import nodes

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter

_HARMLESS = ("size", "lbound", "ubound", "min", "max", "mod")


class Run(NamedTuple):
    section: nodes.Apply
    loops: list[nodes.ImpliedDo]
    """The outermost first."""

    def finish_counters(self, lifter: Lifter) -> None:
        """Gives the counters their final values."""
        with ExitStack() as nest:
            for loop in self.loops:
                nest.enter_context(lifter.implied_do(loop))

    def has_elements(self, lifter: Lifter) -> SSAValue:
        """After `finish_counters`. An array without them need not exist."""
        builder = lifter.builder
        moved = [
            builder.apply("ne", *(lifter.index(lifter.expression(each)) for each in (loop.counter, loop.first)))
            for loop in self.loops
        ]
        return reduce(lambda one, other: builder.apply("and", one, other), moved)


def run_of(lifter: Lifter, outermost: nodes.ImpliedDo, is_input: bool) -> Run | None:
    loops = [outermost]
    while len(loops[-1].items) == 1 and isinstance(inner := loops[-1].items[0], nodes.ImpliedDo):
        loops.append(inner)
    item = loops[-1].items[0]
    element = lifter.expression(item) if len(loops[-1].items) == 1 else None
    if not isinstance(item, nodes.Apply) or not isinstance(element, Designator) or not _is_plain(element):
        return None
    ranges = {each.counter.name: nodes.Range(each.first, each.last, each.step) for each in reversed(loops)}
    names = [each.name if isinstance(each, nodes.Name) else "" for each in item.arguments]
    if [name for name in names if name in ranges] != list(ranges) or len(ranges) < len(loops):
        return None
    bounds = [part for each in loops for part in (each.first, each.last, each.step) if part]
    others = [each for name, each in zip(names, item.arguments, strict=True) if name not in ranges]
    assert element.root is not None
    changed = {*ranges, *[element.root.name] * is_input}
    if (
        any(name.name in changed for each in (*bounds, *others) for name in values_read(each))
        or any(name.name in ranges for name in values_read(item.base))
        or not all(_can_be_repeated(lifter, each) for each in (*bounds, *others, item.base))
        or any(lifter.expression(each).type.category is not Category.INTEGER for each in bounds)
    ):
        return None
    subscripts = [ranges.get(name, each) for name, each in zip(names, item.arguments, strict=True)]
    return Run(replace(item, arguments=subscripts), loops)


def _is_plain(element: Designator) -> bool:
    is_aliased = element.root is None or element.root.has("equivalenced") or element.has("coindexed")
    return element.has("element") and not is_aliased and element.type.derived is None


def _can_be_repeated(lifter: Lifter, expression: nodes.Expression) -> bool:
    """Whether it calls none of the program's procedures."""
    for node in nodes.walk(expression):
        if isinstance(node, nodes.Unary | nodes.Binary) and node.operator not in ("+", "-", "*", "/", "**"):
            return False
        if isinstance(node, nodes.Apply):
            name, found = node.base.name if isinstance(node.base, nodes.Name) else "", lifter.expression(node)
            is_data = isinstance(found, Constant) or (isinstance(found, Designator) and found.root is not None)
            if not is_data and (name not in _HARMLESS or lifter.scope.find(name)):
                return False
    return True
