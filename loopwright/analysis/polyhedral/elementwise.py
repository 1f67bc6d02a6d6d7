"""Statements that compute one element from others by plain arithmetic, as in `c[i][j] += a[i][k] * b[k][j]`."""

from __future__ import annotations

from typing import NamedTuple

from xdsl.dialects.builtin import AnyFloat, ComplexType, IntegerType, f128
from xdsl.ir import Attribute, SSAValue

from loopwright.analysis.effects import expression_ops
from loopwright.analysis.polyhedral.model import Nest, Reference, Statement
from loopwright.dialects import prog

_ARITHMETIC = prog.COMPARISONS.union(
    ["add", "sub", "mul", "fma", "neg", "abs", "min", "max", "convert", "paren", "select", "and", "or", "xor"],
    ["conjugate"],
)


class Accumulation(NamedTuple):
    """`target = f(target, operands)`."""

    target: Reference
    own_reads: list[Reference]
    operands: list[Reference]
    """The other elements that it reads; not the scalars that the nest leaves alone."""
    value: SSAValue
    operations: int
    """How many combine values that differ from element to element."""


def counters_of(reference: Reference) -> set[int]:
    """Those that choose the element, or the copy of a private variable."""
    copies = range(reference.scope.depth + 1) if reference.scope else ()
    return set(copies).union(*(each.counters for each in reference.subscripts if each))


def _is_fixed(reference: Reference) -> bool:
    return not reference.array.is_written and not reference.subscripts


def _is_number(nest: Nest, kind: Attribute) -> bool:
    """One that vectors can hold."""
    is_complex = isinstance(kind, ComplexType) and nest.settings.output == "native" and nest.settings.target != "gpu"
    part = kind.element_type if is_complex and isinstance(kind, ComplexType) else kind
    return isinstance(part, IntegerType | AnyFloat) and part != f128


def accumulation_of(nest: Nest, statement: Statement) -> Accumulation | None:
    writes = [each for each in statement.references if each.writes]
    if len(statement.core) > 1 or not isinstance(statement.op, prog.StatementOp) or statement.effects.others:
        return None
    if (
        len(statement.effects.writes) != 1
        or len(writes) != 1
        or not all(each.is_element for each in statement.references)
    ):
        return None
    target, reads = writes[0], [each for each in statement.references if not each.writes and not _is_fixed(each)]
    own = [each for each in reads if each.array is target.array and each.subscripts == target.subscripts]
    value = target.access.op.operands[0]
    varying: set[SSAValue] = {each.access.op.results[0] for each in reads}
    if (
        not own
        or not _is_number(nest, value.type)
        or (operations := _operations(nest, statement, value, varying)) is None
    ):
        return None
    return Accumulation(target, own, [each for each in reads if each not in own], value, operations)


def _operations(nest: Nest, statement: Statement, value: SSAValue, elements: set[SSAValue]) -> int | None:
    """None if it does anything else to them, or uses a counter."""
    op = value.owner
    if value in elements or is_steady(nest, statement, value):
        return 0
    if not isinstance(op, prog.ApplyOp) or op.function.data not in _ARITHMETIC or not _is_number(nest, value.type):
        return None
    counts = [count for each in op.operands if (count := _operations(nest, statement, each, elements)) is not None]
    return sum(counts) + (op.function.data not in ("neg", "paren")) if len(counts) == len(op.operands) else None


def is_steady(nest: Nest, statement: Statement, value: SSAValue) -> bool:
    """Whether a value is the same throughout the nest, given that its arrays do not overlap."""
    references = {each.access.op: each for each in statement.references}
    return all(
        _is_fixed(references[op])
        if op in references
        else isinstance(op, prog.ApplyOp) or nest.invariants.is_invariant(op.results[0])
        for op in expression_ops(value)
    )


def largest_expression(nest: Nest, read: Reference) -> SSAValue:
    """The value of an element, with all that is done to it that needs only steady values, such as `alpha * a[i]`."""
    value = largest = read.access.op.results[0]
    while isinstance(user := value.get_user_of_unique_use(), prog.ApplyOp) and user.function.data in _ARITHMETIC:
        if not isinstance(user.result.type, AnyFloat | ComplexType) or not all(
            each is value or is_steady(nest, read.statement, each) for each in user.operands
        ):
            break
        value = user.result
        # A multiply-add negates for free.
        largest = largest if user.function.data in ("neg", "paren") else value
    return largest
