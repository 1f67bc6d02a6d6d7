"""Bounds and subscripts as sums, taken from the user's expressions and written back as a person would."""

from __future__ import annotations

from xdsl.dialects.builtin import i64
from xdsl.ir import Attribute, SSAValue

from loopwright.analysis.effects import expression_ops
from loopwright.analysis.linear import Linear, Term, is_exact, linear_form, structure_of
from loopwright.dialects import prog
from loopwright.lowering.claw.texts import Texts

ZERO, ONE = Linear({}, 0), Linear({}, 1)


def spelled_form(value: SSAValue) -> Linear:
    """Like `linear_form`, but a named constant stays a term, since a later build may give it another value."""
    named = [op for op in expression_ops(value) if isinstance(op, prog.ConstantOp) and "span" in op.attributes]
    names = tuple(text for op in named if not (text := Texts(op).of(op)).lstrip("+- ").isdigit())
    if not names:
        return linear_form(value)
    op = value.owner
    if isinstance(op, prog.ApplyOp) and op.function.data in ("convert", "paren", "add", "sub") and is_exact(op):
        first, *others = map(spelled_form, op.operands)
        return first - others[0] if op.function.data == "sub" else sum(others, first)
    return Linear({Term(names if isinstance(op, prog.ConstantOp) else (names, structure_of(value)), value): 1})


def numeric(form: Linear) -> Linear:
    """With the values that named constants have in this build."""
    return sum((linear_form(term.value) * factor for term, factor in form.terms.items()), Linear({}, form.constant))


def scaled(builder: prog.Builder, function: str, form: Linear, by: Linear) -> Linear:
    """`mul` or `div`. What is not a sum is computed at the builder."""
    if by == ONE or (by.number is not None and (function == "mul" or by.number == -1)):
        return form * by.constant
    return spelled_form(builder.apply(function, build_linear(builder, form), build_linear(builder, by)))


def build_linear(builder: prog.Builder, form: Linear, kind: Attribute = i64) -> SSAValue:
    """Copies the terms."""
    terms = sorted(form.terms.items(), key=lambda item: item[1] < 0)
    inner = terms[0][0].value.type if len({term.value.type for term, _ in terms}) == 1 else kind
    total, constant = None, form.constant
    if not terms or terms[0][1] < 0:
        total, constant = builder.constant(constant, inner), 0
    for term, factor in terms:
        value = _converted(builder, builder.copy(term.value), inner)
        value = value if abs(factor) == 1 else builder.apply("mul", abs(factor), value)
        total = value if total is None else builder.apply("add" if factor > 0 else "sub", total, value)
    assert total is not None
    if constant:
        total = builder.apply("add" if constant > 0 else "sub", total, abs(constant))
    return _converted(builder, total, kind)


def _converted(builder: prog.Builder, value: SSAValue, kind: Attribute) -> SSAValue:
    """Every bound fits its counter. A constant is not folded if that would lose its name."""
    if value.type == kind or (isinstance(value.owner, prog.ConstantOp) and "span" not in value.owner.attributes):
        return builder.convert(value, kind)
    conversion = builder.add(prog.ApplyOp("convert", [value], kind))
    conversion.add_flags("exact")
    return conversion.result
