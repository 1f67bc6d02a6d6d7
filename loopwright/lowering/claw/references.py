"""The mentions of a variable, and declaring it anew with other dimensions."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple, TypeVar

from xdsl.dialects.builtin import i64
from xdsl.ir import Attribute, Operation, SSAValue

from loopwright.analysis.effects import effects_of_value, expression_ops
from loopwright.analysis.linear import difference
from loopwright.dialects import prog
from loopwright.lowering.claw.editing import name_of, procedure_around
from loopwright.lowering.claw.texts import Texts

Item = TypeVar("Item")
Dimensions = Sequence[tuple[SSAValue, SSAValue | None]]
"""Each lower bound, and the upper one unless it is assumed."""


class Mention(NamedTuple):
    """That `operand` of `user` is `place`, which is a variable or a `prog.name` of it."""

    user: Operation
    operand: int
    place: SSAValue

    def discard(self) -> None:
        """To be called once the user is gone."""
        place = self.place
        while isinstance(name := place.owner, prog.NameOp) and place.first_use is None:
            place = name.base
            prog.erase(name)


def mentions_of(variable: SSAValue) -> list[Mention]:
    found = []
    for use in list(variable.uses):
        if not isinstance(name := use.operation, prog.NameOp):
            found.append(Mention(use.operation, use.index, variable))
        elif name.place.first_use is None:
            prog.erase(name)
        else:
            found += mentions_of(name.place)
    return found


def mentions(value: SSAValue, variables: set[SSAValue]) -> bool:
    operands = (each for op in expression_ops(value) for inner in op.walk() for each in inner.operands)
    return value in variables or not variables.isdisjoint(operands)


def changes_with(value: SSAValue, counters: set[SSAValue]) -> bool:
    """Whether an expression may give something else in each iteration, even if the loop changes nothing else."""
    return mentions(value, counters) or not effects_of_value(value).is_pure


def part(
    builder: prog.Builder, base: SSAValue, subscripts: Sequence[SSAValue | prog.Range], kind: Attribute | None = None
) -> SSAValue:
    """An element or a section. `kind` may tell the extents."""
    scalars = [each for each in subscripts if isinstance(each, SSAValue) and not prog.rank_of(each.type)]
    if len(scalars) == len(subscripts):
        return builder.value(prog.ElementOp(base, scalars))
    content = kind.content if isinstance(kind, prog.RefType) else None
    return builder.value(
        prog.SectionOp(base, subscripts, content.shape if isinstance(content, prog.ArrayType) else None)
    )


def replace_place(mention: Mention, new: SSAValue) -> None:
    """`new` is the result of a new op before the user."""
    assert isinstance(mention.place.owner, Operation) and isinstance(new.owner, Operation)
    mention.user.operands[mention.operand] = new
    span = prog.place_in_text(mention.place.owner) if isinstance(mention.place.owner, prog.NameOp) else None
    if span is None:
        prog.forget_spelling(mention.user)
    else:
        prog.set_span(new.owner, span, key="replaces")
    mention.discard()


def declared_bounds(variable: prog.VariableOp, builder: prog.Builder) -> list[tuple[SSAValue, SSAValue | None]]:
    """Copies of the bounds."""
    rank = prog.rank_of(variable.content)
    is_assumed = variable.passing is not None and variable.passing.data == prog.Passing.DESCRIPTOR
    count = rank if is_assumed else 2 * rank - variable.has("assumed_size")
    values: list[SSAValue | None] = [builder.copy(value) for value in variable.bound_values[:count]]
    values += [None] * (2 * rank - len(values))
    lowers, uppers = (values[:rank], [None] * rank) if is_assumed else (values[::2], values[1::2])
    return [(lower or builder.constant(1), upper) for lower, upper in zip(lowers, uppers, strict=True)]


def computed_length(variable: prog.VariableOp) -> SSAValue | None:
    rank = prog.rank_of(variable.content)
    is_assumed = variable.passing is not None and variable.passing.data == prog.Passing.DESCRIPTOR
    count = rank if is_assumed else 2 * rank - variable.has("assumed_size")
    return variable.bound_values[count] if len(variable.bound_values) > count else None


def redeclare(variable: prog.VariableOp, dimensions: Callable[[prog.Builder], Dimensions]) -> prog.VariableOp:
    """A declaration to take the place of `variable`, which the caller erases once its mentions have moved."""
    scratch = prog.Builder.before(variable).add(prog.BlockOp())
    builder = prog.Builder.at_end(scratch.body)
    listed = dimensions(builder)
    values = [builder.convert(bound, i64) for pair in listed for bound in pair if bound is not None]
    if (length := computed_length(variable)) is not None:
        values.append(builder.copy(length))
    gaps = [None if upper is None else difference(upper, lower) for lower, upper in listed]
    shape, element = [None if gap is None else max(gap + 1, 0) for gap in gaps], prog.element_of(variable.content)
    new = prog.VariableOp(variable.spelling.data, prog.array(shape, element) if shape else element)
    new.properties.update(variable.properties)
    new.attributes.update(variable.attributes)
    prog.Builder.before(variable).add(new)
    if values:
        builder.add(prog.YieldOp(*values))
        inside = prog.Builder.at_end(new.bounds)
        for op in list(scratch.body.block.ops):
            inside.move(op)
        prog.erase_unused(new)
    prog.erase(scratch)
    prog.forget_spelling(new)
    return new


def demote(variable: prog.VariableOp, dropped: Collection[int]) -> prog.VariableOp:
    """Takes dimensions away. Every mention must be an element, or a section with single subscripts in them."""

    def kept(items: Sequence[Item]) -> list[Item]:
        return [item for dimension, item in enumerate(items) if dimension not in dropped]

    demoted = redeclare(variable, lambda builder: kept(declared_bounds(variable, builder)))
    if prog.rank_of(variable.content) - 1 in dropped:
        demoted.remove_flags("assumed_size")
    if not prog.rank_of(demoted.content) and demoted.passing is not None:
        demoted.set(passing=prog.Passing.REFERENCE)
        demoted.remove_flags("contiguous")
    for mention in mentions_of(variable.place):
        op, builder = mention.user, prog.Builder.before(mention.user)
        assert isinstance(op, prog.ElementOp | prog.SectionOp)
        holder, subscripts = op.parent_op(), kept(op.subscripts)
        new = (
            part(builder, demoted.place, subscripts, op.place.type)
            if subscripts
            else builder.value(prog.NameOp(demoted.place))
        )
        prog.replace_value(op.place, new)
        assert holder is not None
        prog.erase_unused(holder)
    prog.erase(variable)
    respell_constants(procedure_around(demoted), [name_of(demoted)])
    return demoted


def respell_constants(procedure: prog.ProcedureOp, names: Collection[str]) -> None:
    """Text such as `size(a)` stood for a constant that it no longer gives, once `a` has other dimensions."""
    texts = Texts(procedure)
    for op in prog.walk(procedure):
        if isinstance(op, prog.ConstantOp) and "span" in op.attributes and "(" in texts.of(op):
            if not texts.words(op).isdisjoint(names):
                prog.forget_spelling(op)
