"""Tells analyses that another image's data is not this one's, by asking which image it is."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from loopwright.analysis.places import has_flag, may_overlap, root_of
from loopwright.dialects import coarray, prog
from loopwright.lowering.coarray.access import erase_if_unused, is_packed
from loopwright.lowering.coarray.hoisting import NUMBERS, found_in, is_array_statement, stands_alone
from loopwright.lowering.coarray.spread import is_worth_copying


@dataclass(frozen=True)
class SeparateImages(ModulePass):
    """Copies each nest or array statement that uses a coarray on one image, by a window found before it, and here.

    a(1:n) = a(2:n + 1)[w]  ->  if (w == 0) then a(1:n) = a(2:n + 1) else a(1:n) = elsewhere(a, w)(2:n + 1)

    The first copy has exact dependences. In the second, the other image's data overlaps nothing on this one.
    """

    name = "separate-images"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        units = {_unit_around(each): each.window.owner for each in found_in(op, coarray.RemoteOp)}
        for unit, load in units.items():
            if unit is None or not isinstance(load, prog.LoadOp) or not is_worth_copying(unit):
                continue
            if all(_window_of(each) is load.place for each in _remotes_in(unit)) and _gains(unit):
                _separate(unit, load.place)


def _remotes_in(unit: Operation) -> list[coarray.RemoteOp]:
    return [op for op in prog.walk(unit) if isinstance(op, coarray.RemoteOp)]


def _window_of(remote: coarray.RemoteOp) -> SSAValue | None:
    """The variable that holds it."""
    return remote.window.owner.place if isinstance(remote.window.owner, prog.LoadOp) else None


def _unit_around(remote: coarray.RemoteOp) -> Operation | None:
    """The outermost loop or array statement in which the window stays the same."""
    unit, window = None, _window_of(remote)
    for op in prog.ancestors(remote):
        if window is None or op.is_ancestor(window.owner):
            break
        if (isinstance(op, prog.LoopOp) or is_array_statement(op)) and stands_alone(op):
            unit = op
    return unit


def _gains(unit: Operation) -> bool:
    """Whether it writes what it may also reach by a cosubscript, or follows a descriptor's strides."""
    written = [op.place for op in prog.walk(unit) if isinstance(op, prog.StoreOp | prog.AssignOp)]
    remotes = _remotes_in(unit)
    if any(_strided_array_of(each, unit) for each in remotes):
        return True
    read = [op.place for op in prog.walk(unit) if isinstance(op, prog.LoadOp)]
    return any(
        may_overlap(remote.base, other)
        for remote in remotes
        for other in written + read * any(root_of(each) is remote.place for each in written)
        if not isinstance(root_of(other).owner, coarray.RemoteOp)
    )


def _separate(unit: Operation, window: SSAValue) -> None:
    builder = prog.Builder.before(unit)
    with builder.if_(lambda: builder.apply("eq", builder.load(window), 0)) as branch:
        own = builder.move(unit.clone())
    for remote in _remotes_in(own):
        prog.replace_op(remote, remote.base)
    prog.Builder.at_end(branch.otherwise).move(unit)
    pointers: dict[SSAValue, SSAValue] = {}
    for remote in _remotes_in(unit):
        if (array := _strided_array_of(remote, unit)) is None:
            remote.add_flags("elsewhere")
            continue
        if array not in pointers:
            pointers[array] = _pointer_to(prog.Builder.before(unit), array, window)
        here, unused = prog.Builder.before(remote), remote.base
        prog.replace_op(remote, here.copy(remote.base, {array: here.target(pointers[array])}))
        erase_if_unused(unused)


def _strided_array_of(remote: coarray.RemoteOp, unit: Operation) -> SSAValue | None:
    """The argument of assumed shape that it is a part of, which no view can describe."""
    part = remote.base.owner
    array = part.base if isinstance(part, prog.ElementOp | prog.SectionOp) else remote.base
    content = prog.content_of(array)
    is_plain = prog.rank_of(content) and isinstance(prog.element_of(content), NUMBERS)
    is_outside = isinstance(array.owner, prog.VariableOp) and not unit.is_ancestor(array.owner)
    is_there = is_outside and not has_flag(array, "volatile", "optional")
    return array if is_plain and is_there and not is_packed(array) else None


def _pointer_to(builder: prog.Builder, array: SSAValue, window: SSAValue) -> SSAValue:
    pointer = builder.variable("far", prog.PointerType(prog.content_of(array)), flags=["elsewhere"])
    with builder.statement():
        target = builder.value(coarray.RemoteOp(array, builder.load(window)))
        builder.add(prog.PointOp(pointer, options={"target": target}))
    return pointer
