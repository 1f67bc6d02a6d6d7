"""`-fcheck=bounds`: tests each subscript before it is used."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, i64
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass

from loopwright.dialects import prog
from loopwright.dialects.prog import Inquiry


def _name_of(place: SSAValue) -> str:
    op = place.owner
    if isinstance(op, prog.ComponentOp):
        return f"{_name_of(op.base)}%{op.field.data}"
    if isinstance(op, prog.PartOp):
        return _name_of(op.base)
    return op.spelling.data if isinstance(op, prog.Declaration) else "this array"


def _require(b: prog.Builder, is_wrong: SSAValue, message: str, *values: SSAValue) -> None:
    with b.if_(lambda: is_wrong, ["unlikely"]):
        b.add(prog.FailOp(message, values))


def _check_subscript(b: prog.Builder, array: SSAValue, dimension: int, given: SSAValue, used: SSAValue | None) -> None:
    """An assumed size has a negative extent, and so no upper bound."""
    subscript = b.convert(given, i64)
    lower, upper, extent = (
        b.inquire(what, array, dimension) for what in (Inquiry.LOWER, Inquiry.UPPER, Inquiry.EXTENT)
    )
    is_above = b.apply("and", b.apply("gt", subscript, upper), b.apply("ge", extent, 0))
    where = f"subscript {{}} in dimension {dimension + 1} of '{_name_of(array)}'"
    for is_wrong, side, bound in (
        (b.apply("lt", subscript, lower), "below the lower", lower),
        (is_above, "above the upper", upper),
    ):
        _require(
            b, b.apply("and", used, is_wrong) if used else is_wrong, f"{where} is {side} bound {{}}", subscript, bound
        )


def _check_range(b: prog.Builder, array: SSAValue, dimension: int, span: prog.Range) -> None:
    first = b.convert(span.first, i64) if span.first else b.inquire(Inquiry.LOWER, array, dimension)
    last = b.convert(span.last, i64) if span.last else b.inquire(Inquiry.UPPER, array, dimension)
    step = b.convert(span.step, i64) if span.step else b.constant(1)
    if span.step:
        _require(b, b.apply("eq", step, 0), f"a section of '{_name_of(array)}' has a step of zero")
    steps = b.apply("floordiv", b.apply("sub", last, first), step)
    for end in (first, b.apply("add", first, b.apply("mul", steps, step))):
        _check_subscript(b, array, dimension, end, b.apply("ge", steps, 0))


def _check_substring(b: prog.Builder, op: prog.SubstringOp) -> None:
    first, last, length = b.convert(op.first, i64), b.convert(op.last, i64), b.inquire(Inquiry.ELEMENT_SIZE, op.base)
    is_outside = b.apply("or", b.apply("lt", first, 1), b.apply("gt", last, length))
    message = f"characters {{}} to {{}} are not all in '{_name_of(op.base)}', which has {{}}"
    _require(b, b.apply("and", b.apply("le", first, last), is_outside), message, first, last, length)


def _check_parts(b: prog.Builder, op: prog.ElementOp | prog.SectionOp) -> None:
    box = op.base.owner
    if isinstance(box, prog.DerefOp):
        is_empty = b.apply("not", b.inquire(Inquiry.ALLOCATED, box.base))
        _require(b, is_empty, f"'{_name_of(op.base)}' is not allocated or associated")
    for dimension, subscript in enumerate(op.subscripts):
        if not isinstance(subscript, prog.Range):
            _check_subscript(b, op.base, dimension, subscript, None)
        elif subscript != prog.Range():
            _check_range(b, op.base, dimension, subscript)


@dataclass(frozen=True)
class CheckBounds(ModulePass):
    """Under the setting `check_bounds`, ends the program at a subscript or substring that is out of range."""

    name = "check-bounds"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if not prog.settings_of(op).check_bounds:
            return
        for each in list(prog.walk(op)):
            if isinstance(each, prog.SubstringOp):
                _check_substring(prog.Builder.before(each), each)
            elif isinstance(each, prog.ElementOp | prog.SectionOp):
                _check_parts(prog.Builder.before(each), each)
