"""Puts short extents that never vary into the types of arrays, such as the 3 of `x(3, n)`.

Loops over them then unroll, and the loops around those can be vectorised.
"""

from __future__ import annotations

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, SSAValue

from loopwright.analysis.callers import all_calls_of
from loopwright.analysis.linear import linear_form
from loopwright.dialects import prog
from loopwright.lowering.arrays.places import is_array, is_contiguous

_LONGEST = 32
Numbers = tuple[int | None, ...]


def shape_of(value: SSAValue) -> Numbers:
    """As far as it is constant, also where only the type of an operand tells."""
    op, content = value.owner, prog.content_of(value)
    assert isinstance(content, prog.ArrayType)
    shapes = [content.shape]
    if isinstance(op, prog.LoadOp | prog.ApplyOp | prog.NameOp):
        shapes += [shape_of(each) for each in op.operands if is_array(each)]
    elif isinstance(op, prog.SectionOp):
        kept = [
            extent if isinstance(each, prog.Range) and each == prog.Range() else None
            for each, extent in zip(op.subscripts, shape_of(op.base), strict=True)
            if isinstance(each, prog.Range) or is_array(each)
        ]
        shapes.append(tuple(kept))
    return tuple(next((each for each in extents if each is not None), None) for extents in zip(*shapes, strict=True))


def shape_between(bounds: list[SSAValue]) -> Numbers:
    lengths = (linear_form(upper) - linear_form(lower) for lower, upper in zip(bounds[::2], bounds[1::2], strict=True))
    return tuple(None if length.number is None else length.number + 1 for length in lengths)


def agreed(candidates: list[Numbers]) -> Numbers:
    return tuple(each[0] if len(set(each)) == 1 else None for each in zip(*candidates, strict=True))


def _with_shape(content: Attribute, shape: Numbers) -> Attribute:
    if isinstance(content, prog.AllocatableType):
        return prog.AllocatableType(_with_shape(content.target, shape))
    assert isinstance(content, prog.ArrayType)
    short = (extent if extent is not None and 0 < extent <= _LONGEST else None for extent in shape)
    return prog.array(
        [old if old is not None else new for old, new in zip(content.shape, short, strict=True)], content.element
    )


def sharpen(place: SSAValue, shape: Numbers) -> bool:
    """Of an array, or of an allocatable. Tells whether that was news."""
    content = _with_shape(prog.content_of(place), shape)
    if content == prog.content_of(place):
        return False
    prog.retype(place, prog.ref(content))
    for op in [use.operation for use in place.uses]:
        if isinstance(op, prog.DerefOp | prog.NameOp):
            sharpen(op.place, shape)
        elif isinstance(op, prog.SectionOp) and op.base is place:
            sharpen(op.place, shape_of(op.place))
        elif isinstance(op, prog.InquireOp) and op.what.data == prog.Inquiry.EXTENT and op.dimension is not None:
            if isinstance(content, prog.ArrayType) and (extent := content.shape[op.dimension.data]) is not None:
                prog.replace_op(op, prog.Builder.before(op).constant(extent))
    return True


def spread_shapes(module: ModuleOp) -> None:
    """From arguments to dummies of assumed shape, and from those to automatic arrays. So does contiguity."""
    if not any(_is_assumed(each) for procedure in prog.procedures_in(module) for each in procedure.variables):
        return
    calls = all_calls_of(module)
    pending = dict.fromkeys(calls)
    callees: dict[prog.ProcedureOp | None, list[prog.ProcedureOp]] = {}
    for procedure, sites in calls.items():
        for call in sites:
            callees.setdefault(prog.procedure_of(call), []).append(procedure)
    while pending:
        del pending[procedure := next(iter(pending))]
        if _learn_from_calls(procedure, calls[procedure]):
            for variable in filter(_is_automatic, procedure.variables):
                sharpen(variable.place, shape_between(list(variable.bound_values)))
            pending |= dict.fromkeys(callees.get(procedure, ()))


def _is_plain_array(variable: prog.VariableOp) -> bool:
    content = variable.content
    return isinstance(content, prog.ArrayType) and not isinstance(content.element, prog.ClassType | prog.CharacterType)


def _is_assumed(variable: prog.VariableOp) -> bool:
    return (
        variable.passing is not None and variable.passing.data == prog.Passing.DESCRIPTOR and _is_plain_array(variable)
    )


def _is_automatic(variable: prog.VariableOp) -> bool:
    return variable.storage.data == prog.Storage.LOCAL and _is_plain_array(variable) and bool(variable.bound_values)


def _learn_from_calls(procedure: prog.ProcedureOp, calls: list[prog.CallOp]) -> bool:
    dummies, has_learnt = procedure.arguments, False
    if any(len(call.arguments) != len(dummies) for call in calls):
        return False
    for position, dummy in enumerate(dummies):
        actuals = [call.arguments[position] for call in calls]
        if not actuals or not _is_assumed(dummy) or not all(_is_like(each, dummy) for each in actuals):
            continue
        has_learnt |= sharpen(dummy.place, agreed([shape_of(each) for each in actuals]))
        places = [each for each in actuals if isinstance(each.type, prog.RefType)]
        if not dummy.has("contiguous") and all(map(is_contiguous, places)):
            dummy.add_flags("contiguous")
            has_learnt = True
    return has_learnt


def _is_like(actual: SSAValue, dummy: prog.VariableOp) -> bool:
    given = prog.content_of(actual)
    return prog.rank_of(given) == prog.rank_of(dummy.content) and prog.element_of(given) == prog.element_of(
        dummy.content
    )
