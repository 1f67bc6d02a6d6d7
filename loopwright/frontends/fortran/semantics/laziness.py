"""Scalar operands that need not be evaluated: those of `merge`, and the right one of `.and.` and `.or.`.

The standard lets all be evaluated, which suits vectors. But programs rely on a test to keep them from dividing by zero,
from reading what is not there, or from a long computation. So only what is cheap and harmless is evaluated regardless.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import islice

from xdsl.dialects.builtin import IntegerType, i1
from xdsl.ir import Attribute, Operation, SSAValue

from loopwright.dialects import prog
from loopwright.frontends.fortran.syntax import nodes

_MOST_EAGER_OPS = 400
_LONGEST_GUARD = 64

Operand = Callable[[], SSAValue]


def chosen(builder: prog.Builder, condition: SSAValue, one: Operand, other: Operand, kind: Attribute) -> SSAValue:
    choice = _choice(builder, condition, one, other, kind)
    if _must_wait(choice):
        return choice.result
    return builder.apply("select", condition, *_dissolved(builder, choice), kind=kind)


def connected(builder: prog.Builder, node: nodes.Binary, left: SSAValue, right: Operand) -> SSAValue:
    def known() -> SSAValue:
        return builder.constant(not is_and, i1)

    is_and = node.operator == ".and."
    choice = _choice(builder, left, right if is_and else known, known if is_and else right, i1)
    if _must_wait(choice) or _guards(node.left, choice):
        return choice.result
    values = _dissolved(builder, choice)
    unused = values.pop(is_and).owner
    assert isinstance(unused, Operation)
    prog.erase(unused)
    return builder.apply("and" if is_and else "or", left, *values)


def _choice(
    builder: prog.Builder, condition: SSAValue, one: Operand, other: Operand, kind: Attribute
) -> prog.ConditionalOp:
    choice = builder.add(prog.ConditionalOp(condition, kind))
    builder.fill(choice.then, lambda: [one()])
    builder.fill(choice.otherwise, lambda: [other()])
    return choice


def _dissolved(builder: prog.Builder, choice: prog.ConditionalOp) -> list[SSAValue]:
    """Has both values computed in place of the op."""
    values = [prog.yielded(choice, region)[0] for region in (0, 1)]
    for region in choice.regions:
        for op in list(region.block.ops)[:-1]:
            builder.move(op)
    prog.erase(choice)
    return values


def _must_wait(choice: prog.ConditionalOp) -> bool:
    ops = list(islice(prog.walk(choice), _MOST_EAGER_OPS))
    return len(ops) == _MOST_EAGER_OPS or any(_may_trap(op) or _is_costly(op) for op in ops)


def _may_trap(op: Operation) -> bool:
    if isinstance(op, prog.ApplyOp) and op.function.data in ("div", "rem", "mod"):
        return isinstance(op.result.type, IntegerType) and prog.integer_value(op.operands[1]) is None
    is_optional = any(isinstance(each.owner, prog.VariableOp) and each.owner.has("optional") for each in op.operands)
    return is_optional or (isinstance(op, prog.DerefOp) and not prog.rank_of(prog.content_of(op.place)))


def _is_costly(op: Operation) -> bool:
    """A pure function of scalars is left where a loop can take it in."""
    if isinstance(op, prog.CallOp):
        return not op.has("pure") or op.has("indirect") or any(prog.rank_of(prog.content_of(x)) for x in op.operands)
    return isinstance(op, prog.IntrinsicOp) and (op.has("impure") or any(prog.rank_of(x.type) for x in op.operands))


def _guards(condition: nodes.Expression, choice: prog.ConditionalOp) -> bool:
    """Whether a condition asks if something exists, or tests an integer that may be a subscript after it."""
    tested = set()
    for term in islice(_terms(condition), _LONGEST_GUARD):  # Only the last few, which keeps long conditions linear.
        match term:
            case nodes.Apply(nodes.Name("present" | "allocated" | "associated")):
                return True
            case nodes.Name(name):
                tested.add(name)
    ops = list(prog.walk(choice))
    loaded = (op.place.owner for op in ops if isinstance(op, prog.LoadOp) and isinstance(op.result.type, IntegerType))
    is_tested = any(isinstance(each, prog.Declaration) and each.spelling.data.lower() in tested for each in loaded)
    return is_tested and any(isinstance(op, prog.ElementOp | prog.SubstringOp) for op in ops)


def _terms(condition: nodes.Expression) -> Iterator[nodes.Node]:
    """Its operations and their operands, from the right."""
    pending: list[nodes.Node] = [condition]
    while pending:
        yield (term := pending.pop())
        if isinstance(term, nodes.Unary | nodes.Binary | nodes.Parenthesised):
            pending += nodes.children(term)
