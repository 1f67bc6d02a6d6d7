"""Whether the iterations of `do concurrent` may use the same storage, one after the other.

The standard lets each iteration fill a variable and then read it, although others fill it too. So the loop promises
that no value passes between iterations, but not that they can run at once.
"""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterator

from xdsl.dialects.builtin import AnyFloat, ComplexType, IntegerType
from xdsl.ir import Operation, SSAValue

from loopwright.analysis.effects import Access, Callees, Effects, effects_of, effects_of_value
from loopwright.analysis.linear import linear_form
from loopwright.analysis.places import is_indirect, is_pointer_step, path_of, root_of, storage_of, variable_of
from loopwright.dialects import prog

_Signs = frozenset[Hashable]
"""The subscripts of a place that no other iteration has."""


class _Interfaces(Callees):
    """A callee may not have been lifted yet."""

    def body_of(self, call: prog.CallOp) -> None:
        return None


def loops_without_scratch(nest: list[prog.LoopOp], shared: Collection[SSAValue]) -> Iterator[prog.LoopOp]:
    """Those of one header's loops whose iterations are independent. `shared` has variables that are promised to be."""
    body = effects_of(nest[-1].body.ops, _Interfaces())
    writes = [
        (index, each._replace(place=place))
        for index, each in enumerate(body.accesses)
        if each.writes and root_of(each.place) not in shared and not _is_local(each.place, nest[0])
        for place in _written_places(each)
        if not _is_plain_scalar(place)
    ]
    read_back = [each for index, each in writes if _is_read_back(each, index, body, nest[-1])]
    for loop in nest:
        effects = body if loop is nest[-1] else effects_of(loop.body.ops, _Interfaces())
        signs = {each: _signs_of(each.place, loop, effects) for _, each in writes}
        if not any(
            root_of(one.place) is root_of(other.place) and signs[one].isdisjoint(signs[other]) and one.overlaps(other)
            for one in read_back
            for other in signs
        ):
            yield loop


def _is_local(place: SSAValue, loop: prog.LoopOp) -> bool:
    path = path_of(place)
    return loop.is_ancestor(path.root.owner) and storage_of(path.root) != prog.Storage.GLOBAL and not is_indirect(path)


def _written_places(write: Access) -> list[SSAValue]:
    """Of an element that is passed on, the element and not all of its array."""
    actuals = write.op.arguments if isinstance(write.op, prog.CallOp) else ()
    if write.place in actuals:
        return [write.place]
    return [each for each in actuals if root_of(each) is root_of(write.place)] or [write.place]


def _is_plain_scalar(place: SSAValue) -> bool:
    """Dependence analysis makes these private, or keeps their order, whatever the loop promises."""
    return variable_of(place) is not None and isinstance(prog.content_of(place), IntegerType | AnyFloat | ComplexType)


def _is_read_back(write: Access, index: int, body: Effects, loop: prog.LoopOp) -> bool:
    may_reallocate = isinstance(prog.element_of(prog.content_of(write.place)), prog.BoxType | prog.RecordType)
    if isinstance(write.op, prog.CallOp) or may_reallocate or body.reads_exposed:
        return True
    later = body.accesses if _may_repeat(write.op, loop) else body.accesses[index:]
    return any(not each.writes and each.overlaps(write) for each in later)


def _may_repeat(op: Operation, loop: prog.LoopOp) -> bool:
    block, parent = op.parent, op.parent_op()
    assert block is not None and parent is not None
    if any(isinstance(each, prog.LabelOp) for each in block.ops):
        return True
    return parent is not loop and (isinstance(parent, prog.LoopOp | prog.WhileOp) or _may_repeat(parent, loop))


def _signs_of(place: SSAValue, loop: prog.LoopOp, effects: Effects) -> _Signs:
    signs: set[Hashable] = set()
    for step in path_of(place).steps:
        if is_pointer_step(step):
            signs.clear()
        elif isinstance(step, prog.ElementOp | prog.SectionOp):
            for dimension, subscript in enumerate(step.subscripts):
                if isinstance(subscript, SSAValue) and (form := linear_form(subscript)).coefficient(loop.counter):
                    others = [term.value for term in form.terms if term.variable is not loop.counter]
                    if all(_is_fixed(each, loop, effects) for each in others):
                        signs.add((dimension, frozenset(form.terms.items()), form.constant))
    return frozenset(signs)


def _is_fixed(value: SSAValue, loop: prog.LoopOp, effects: Effects) -> bool:
    needed = effects_of_value(value, _Interfaces())
    return not needed.may_read(loop.counter) and not effects.may_change(needed)
