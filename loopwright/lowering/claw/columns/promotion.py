"""Gives a variable other dimensions, and each of its mentions the subscripts of the column at hand."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from xdsl.ir import Operation, SSAValue

from loopwright.dialects import prog
from loopwright.lowering.claw.columns.signatures import Layout, merged
from loopwright.lowering.claw.references import Mention, declared_bounds, mentions_of, part, redeclare, replace_place

Subscripts = Callable[[prog.Builder, Operation], Sequence[SSAValue]]
"""Builds the column's subscripts for a mention."""
Bounds = Callable[[prog.Builder], Sequence[tuple[SSAValue, SSAValue]]]
_PER_DIMENSION = (prog.Inquiry.LOWER, prog.Inquiry.UPPER, prog.Inquiry.EXTENT, prog.Inquiry.STRIDE)
_OF_ALL = (prog.Inquiry.PRESENT, prog.Inquiry.ELEMENT_SIZE)


def promote(
    variable: prog.VariableOp, layout: Layout, bounds: Bounds, subscripts: Subscripts, is_described: bool = False
) -> prog.VariableOp:
    """An argument that `is_described` is to be passed by descriptor."""
    passing = variable.passing.data if variable.passing else None
    if passing == prog.Passing.REFERENCE and is_described:
        # The caller's array may be longer than the dummy, which would put each column but the first in the wrong place.
        _spell_out_bounds(variable)
        passing = prog.Passing.DESCRIPTOR
    elif passing == prog.Passing.VALUE:
        passing = prog.Passing.REFERENCE
        variable.add_flags("intent_in")
    shape = variable.content.shape if isinstance(variable.content, prog.ArrayType) else ()

    def dimensions(builder: prog.Builder) -> list[tuple[SSAValue, SSAValue | None]]:
        own = declared_bounds(variable, builder)
        listed = merged(layout, bounds(builder), own)
        return [(lower, None) for lower, _ in listed] if passing == prog.Passing.DESCRIPTOR else listed

    promoted = redeclare(variable, dimensions)
    promoted.set(passing=passing)
    for mention in mentions_of(variable.place):
        _subscript(mention, promoted.place, layout, subscripts, shape)
    prog.erase(variable)
    return promoted


def asks_presence(op: Operation) -> bool:
    if isinstance(op, prog.InquireOp):
        return op.what.data == prog.Inquiry.PRESENT
    return isinstance(op, prog.IntrinsicOp) and op.function.data == "present"


def _subscript(
    mention: Mention, promoted: SSAValue, layout: Layout, subscripts: Subscripts, shape: Sequence[int | None]
) -> None:
    op = mention.user
    builder = prog.Builder.before(op)
    if isinstance(op, prog.InquireOp) and op.what.data in (*_PER_DIMENSION, *_OF_ALL):
        positions = [each for each in range(len(shape) + len(layout)) if each not in layout]
        dimension = None if op.dimension is None else positions[op.dimension.data]
        prog.replace_value(op.result, builder.inquire(prog.Inquiry(op.what.data), promoted, dimension))
        mention.discard()
        return
    if asks_presence(op):
        op.operands[mention.operand] = promoted
        mention.discard()
        return
    column = subscripts(builder, op)
    if isinstance(op, prog.ElementOp | prog.SectionOp) and mention.operand == 0:
        prog.replace_value(op.place, part(builder, promoted, merged(layout, column, op.subscripts), op.place.type))
        mention.discard()
    else:
        whole: list[SSAValue | prog.Range] = merged(layout, column, [prog.Range() for _ in shape])
        replace_place(mention, part(builder, promoted, whole, mention.place.type))


def _spell_out_bounds(variable: prog.VariableOp) -> None:
    """Makes every mention independent of the upper bounds."""
    for mention in mentions_of(variable.place):
        op = mention.user
        builder = prog.Builder.before(op)
        if isinstance(op, prog.ElementOp) or not prog.rank_of(variable.content) or asks_presence(op):
            continue
        if isinstance(op, prog.InquireOp):
            if op.dimension is not None and op.what.data in (prog.Inquiry.UPPER, prog.Inquiry.EXTENT):
                prog.replace_value(
                    op.result, _answer(builder, op, *declared_bounds(variable, builder)[op.dimension.data])
                )
                mention.discard()
            continue
        is_section = isinstance(op, prog.SectionOp) and mention.operand == 0
        given = (
            op.subscripts
            if isinstance(op, prog.SectionOp) and is_section
            else [prog.Range()] * prog.rank_of(variable.content)
        )
        closed = [
            each._replace(first=each.first or lower, last=each.last or upper) if isinstance(each, prog.Range) else each
            for each, (lower, upper) in zip(given, declared_bounds(variable, builder), strict=True)
        ]
        if is_section:
            prog.replace_value(op.results[0], part(builder, variable.place, closed, op.results[0].type))
            mention.discard()
        else:
            replace_place(mention, part(builder, variable.place, closed, variable.place.type))


def _answer(builder: prog.Builder, inquiry: prog.InquireOp, lower: SSAValue, upper: SSAValue | None) -> SSAValue:
    assert upper is not None
    if inquiry.what.data == prog.Inquiry.UPPER:
        return builder.apply("paren", upper)
    extent = upper if prog.integer_value(lower) == 1 else builder.apply("add", builder.apply("sub", upper, lower), 1)
    return builder.apply("max", extent, 0)


def loses_bounds(variable: prog.VariableOp) -> bool:
    """Whether some mention needs lower bounds that the section for one column would not have."""
    values = variable.bound_values[: None if prog.rank_of(variable.content) else 0]
    is_assumed = variable.passing is not None and variable.passing.data == prog.Passing.DESCRIPTOR
    if all(
        prog.integer_value(lower) == 1 for lower in values[:: 1 if is_assumed else 2][: prog.rank_of(variable.content)]
    ):
        return False
    for mention in mentions_of(variable.place):
        users = [mention.user]
        if isinstance(mention.user, prog.LoadOp):
            users = [use.operation for use in mention.user.result.uses]
        for user in users:
            if isinstance(user, prog.AssignOp | prog.PointOp | prog.AllocateOp):
                if any(isinstance(prog.content_of(each), prog.BoxType) for each in user.operands):
                    return True
            elif isinstance(user, prog.YieldOp) or getattr(getattr(user, "function", None), "data", "").endswith(
                "bound"
            ):
                return True
    return False
