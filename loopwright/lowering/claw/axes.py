"""The subscripts through which an array, a section, or an array of components runs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from xdsl.ir import SSAValue

from loopwright.analysis.effects import effects_of_value
from loopwright.analysis.linear import Linear
from loopwright.analysis.places import has_flag, root_of
from loopwright.dialects import prog
from loopwright.lowering.claw.references import declared_bounds, part
from loopwright.lowering.claw.sums import ONE, build_linear, scaled, spelled_form


class Axis(NamedTuple):
    first: Linear
    last: Linear
    step: Linear = ONE

    def trips(self, scratch: prog.Builder) -> Linear:
        """Negative if there are none."""
        return scaled(scratch, "div", self.last - self.first + self.step, self.step)


def carrier_of(place: SSAValue) -> SSAValue | None:
    """The section or whole array whose subscripts select the place's elements. None if no range does."""
    op = place.owner
    if isinstance(op, prog.NameOp):
        return carrier_of(op.base)
    if isinstance(op, prog.ComponentOp | prog.SubstringOp | prog.CastOp) and prog.rank_of(prog.content_of(op.base)):
        return carrier_of(op.base) if isinstance(op, prog.ComponentOp) and not op.subscripts else None
    if isinstance(op, prog.SectionOp) and any(prog.rank_of(each.type) for each in op.values):
        return None
    return place if isinstance(root_of(place).owner, prog.Declaration) else None


def axes_of(place: SSAValue, scratch: prog.Builder) -> list[Axis]:
    """What the bounds need is computed at `scratch`, which must last as long as they are used."""
    carrier = carrier_of(place)
    assert carrier is not None
    op = carrier.owner
    if not isinstance(op, prog.SectionOp):
        return [_whole_axis(carrier, each, scratch) for each in range(prog.rank_of(prog.content_of(carrier)))]
    axes = []
    for dimension, given in enumerate(op.subscripts):
        if isinstance(given, prog.Range):
            own = _whole_axis(op.base, dimension, scratch)
            axes.append(Axis(*(spelled_form(value) if value else form for value, form in zip(given, own, strict=True))))
    return axes


def _whole_axis(array: SSAValue, dimension: int, scratch: prog.Builder) -> Axis:
    while isinstance(array.owner, prog.NameOp):
        array = array.owner.base
    lower = upper = None
    if isinstance(variable := array.owner, prog.VariableOp) and _keeps_bounds(variable):
        lower, upper = declared_bounds(variable, scratch)[dimension]

    def asked(what: prog.Inquiry) -> Linear:
        return spelled_form(scratch.inquire(what, scratch.copy(array), dimension))

    if lower is None:
        return Axis(asked(prog.Inquiry.LOWER), asked(prog.Inquiry.UPPER))
    first = spelled_form(lower)
    return Axis(first, spelled_form(upper) if upper else first + asked(prog.Inquiry.EXTENT) - ONE)


def _keeps_bounds(variable: prog.VariableOp) -> bool:
    """Whether the bounds, as they are written, give the same values anywhere in the procedure."""
    if variable.storage.data == prog.Storage.GLOBAL and prog.settings_of(variable).output == "source":
        return False
    effects = [effects_of_value(value) for value in variable.bound_values]
    reads = [root_of(access.place) for each in effects for access in each.reads]
    return all(each.is_pure for each in effects) and all(has_flag(each, "intent_in", "constant") for each in reads)


def subscripted(builder: prog.Builder, place: SSAValue, indices: Sequence[Linear | None]) -> SSAValue:
    """The part of the place at these values of its axes. An axis with None stays."""
    op = place.owner
    if isinstance(op, prog.NameOp):
        return subscripted(builder, op.base, indices)
    if isinstance(op, prog.ComponentOp) and carrier_of(place) is not place:
        base = subscripted(builder, op.base, indices)
        content = prog.shaped_like(prog.content_of(base), prog.element_of(prog.content_of(place)))
        return builder.value(prog.ComponentOp(base, op.field.data, op.offset.data, content))
    base, given = (op.base, op.subscripts) if isinstance(op, prog.SectionOp) else (place, [prog.Range()] * len(indices))
    remaining = iter(indices)
    subscripts: list[SSAValue | prog.Range] = []
    for each in given:
        if not isinstance(each, prog.Range):
            subscripts.append(builder.copy(each))
        elif (index := next(remaining)) is None:
            subscripts.append(prog.Range(*(value and builder.copy(value) for value in each)))
        else:
            subscripts.append(build_linear(builder, index))
    return part(builder, builder.copy(base), subscripts)
