"""What the passes ask about statements and indices."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import takewhile
from math import prod

from xdsl.ir import Block, Operation, SSAValue

from loopwright.dialects import prog, withloop
from loopwright.dialects.withloop import terms
from loopwright.dialects.withloop.terms import ZERO, Range, Term, apply

SHORT_AXIS = 9
"""An axis of a constant extent up to this holds the components of a cell, rather than more cells."""
LARGEST_CELL = 32
"""Short axes that together have more elements are a small grid."""


def ends_in_cells(extents: Iterable[int | None]) -> bool:
    """The extents are given from the last axis on."""
    short = list(
        takewhile(lambda each: each is not None and (each <= SHORT_AXIS or each in withloop.LATTICES), extents)
    )
    return bool(short) and prod(each or 0 for each in short) <= LARGEST_CELL


def statement_of(op: Operation) -> Operation:
    """The statement or construct whose expression this is."""
    parent = op.parent_op()
    assert parent is not None
    return parent


def written_by(op: Operation) -> Sequence[SSAValue]:
    if isinstance(op, (prog.StoreOp, withloop.PutOp)):
        return op.operands[1:2]
    if isinstance(op, (withloop.WithOp, withloop.CopyOp, prog.LoopOp, prog.AllocateOp)):
        return op.operands[:1]
    if isinstance(op, prog.CallOp):
        intents = op.words_of("intents") or ["out"] * len(op.operands)
        listed = zip(op.operands, intents, strict=True)
        return [each for each, intent in listed if intent == "out" and isinstance(each.type, prog.RefType)]
    return op.operands if isinstance(op, withloop.GeneratorOp) else ()


def written_in(root: Operation) -> set[SSAValue]:
    return {each for op in (root, *prog.walk(root)) for each in written_by(op)}


def mentioned_in(root: Operation) -> dict[SSAValue, None]:
    ops = (root, *prog.walk(root))
    return {each: None for op in ops for each in op.operands if isinstance(each.owner, prog.VariableOp)}


def has_effect(op: Operation) -> bool:
    return isinstance(op, withloop.StartOp) or (isinstance(op, prog.CallOp) and not op.has("pure"))


def is_failure(op: Operation) -> bool:
    """Whether a statement only checks something."""
    if isinstance(op, prog.IfOp):
        return op.has("unlikely")
    return isinstance(op, prog.StatementOp) and isinstance(op.body.block.last_op, withloop.CheckOp)


def ranges_of(generator: withloop.GeneratorOp) -> list[Range]:
    bounds = [terms.term_of(each) for each in prog.yielded(generator)]
    return [Range(*bounds[start : start + 4]) for start in range(0, len(bounds), 4)]


def counters_of(generator: withloop.GeneratorOp) -> tuple[Term, ...]:
    return tuple(map(terms.load, generator.counters))


def top_statement(op: Operation, block: Block) -> Operation | None:
    """The statement of the block that holds the op."""
    return block.find_ancestor_op_in_block(op)


def users_of(variable: SSAValue) -> list[Operation]:
    return list(dict.fromkeys(use.operation for use in variable.uses))


def writers_of(variable: SSAValue) -> list[Operation]:
    return [op for op in users_of(variable) if variable in written_by(op)]


def is_local(variable: SSAValue) -> bool:
    return isinstance(variable.owner, prog.VariableOp) and variable.owner.storage.data == prog.Storage.LOCAL


def is_steady(variable: SSAValue) -> bool:
    """Whether a scalar has the same value wherever it is in sight, within one iteration of the loops around it."""
    assert isinstance(variable.owner, prog.VariableOp)
    return variable.owner.storage.data != prog.Storage.GLOBAL and len(writers_of(variable)) <= 1


def index_of(access: withloop.SelectOp | withloop.PutOp) -> tuple[Term, ...]:
    return tuple(map(terms.term_of, access.indices))


def runs_at_all(loop: prog.LoopOp) -> Term:
    """Only a generator's step can be a variable, and that is positive."""
    first, last, step = map(terms.term_of, loop.range)
    return apply("ge" if (step.known or 0) < 0 else "le", first, last)


def with_loops_in(root: Operation) -> list[withloop.WithOp]:
    return [op for op in prog.statements_in(root) if isinstance(op, withloop.WithOp)]


def definition_of(array: SSAValue) -> withloop.WithOp | None:
    return next((op for op in writers_of(array) if isinstance(op, withloop.WithOp)), None)


def puts_of(loop: withloop.WithOp) -> list[withloop.PutOp]:
    return [op for op in prog.walk(loop.body) if isinstance(op, withloop.PutOp) and op.array is loop.arrays[0]]


def copied_together(procedure: prog.ProcedureOp) -> list[list[SSAValue]]:
    """The procedure's arrays, in groups that copies and `modarray`s tie to one layout."""
    variables = [op.place for op in prog.statements_in(procedure) if isinstance(op, prog.VariableOp)]
    groups, seen = list[list[SSAValue]](), set[SSAValue]()
    for array in filter(withloop.is_array, variables):
        if array not in seen:
            groups.append(group := list[SSAValue]([array]))
            seen.add(array)
            for member in group:
                ties = [op for op in users_of(member) if isinstance(op, withloop.CopyOp | withloop.WithOp)]
                group += (new := dict.fromkeys(each for op in ties for each in op.operands if each not in seen))
                seen.update(new)
    return groups


def shape_of(array: SSAValue) -> tuple[Term, ...] | None:
    """The extents that every value of the variable has, if its type or its definitions tell them."""
    fixed = withloop.storage_type(array).shape[::-1]
    if None not in fixed:
        return tuple(terms.constant(each or 0) for each in fixed)
    shapes, sources = set[tuple[Term, ...]](), [array]
    for source in sources:
        definitions = [op for op in writers_of(source) if not isinstance(op, withloop.PutOp)]
        if not is_local(source) or not all(isinstance(op, withloop.WithOp | withloop.CopyOp) for op in definitions):
            return None
        for op in definitions:
            if isinstance(op, withloop.WithOp):
                shapes.add(tuple(map(terms.term_of, prog.yielded(op))))
            elif op.operands[1] not in sources:
                sources.append(op.operands[1])
    variables = {variable for shape in shapes for extent in shape for variable in terms.variables_of(extent)}
    return shapes.pop() if len(shapes) == 1 and all(map(is_steady, variables)) else None


def extreme(term: Term, counter: Term, ends: tuple[Term, Term], is_highest: bool) -> tuple[Term, bool] | None:
    """A bound of an index while a counter goes from one end to the other, and whether the index reaches it."""
    if term == counter:
        return ends[is_highest], True
    factors, offset = terms.linear(term)
    varying = [part for part in factors if counter.leaf in terms.variables_of(part)]
    total = terms.from_linear({part: factor for part, factor in factors.items() if part not in varying}, offset)
    is_reached = len(varying) <= 1
    for part in varying:
        if (found := _extreme_of_part(part, counter, ends, is_highest == (factors[part] > 0))) is None:
            return None
        total = apply("add", total, apply("mul", terms.constant(factors[part]), found[0]))
        is_reached &= found[1]
    return total, is_reached


def _extreme_of_part(part: Term, counter: Term, ends: tuple[Term, Term], is_highest: bool) -> tuple[Term, bool] | None:
    if part == counter:
        return ends[is_highest], True
    if len(part.arguments) != 2 or part.function == "element":
        return None
    left, right = part.arguments
    if part.function in ("min", "max") and counter.leaf in terms.variables_of(right):
        left, right = right, left
    if counter.leaf in terms.variables_of(right):
        return None
    is_positive = (right.known or 0) > 0
    if part.function == "wrap" or (part.function == "mod" and is_positive):
        return terms.plus(right, -1) if is_highest else ZERO, False
    if part.function in ("min", "max") or (part.function == "div" and is_positive):
        found = extreme(left, counter, ends, is_highest)
        return found and (apply(part.function, found[0], right), found[1])
    return None
