"""What the passes ask about statements and indices, and the edits that they share."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence

from xdsl.ir import Block, Operation, SSAValue

from loopwright.dialects import prog, withloop
from loopwright.dialects.withloop import terms
from loopwright.dialects.withloop.terms import ZERO, Range, Term, apply

SHORT_AXIS = 8
"""An axis of a constant extent up to this holds the components of a cell, rather than more cells."""


def ancestors(op: Operation) -> Iterator[Operation]:
    """From the innermost, up to the procedure."""
    while (parent := op.parent_op()) is not None and not isinstance(parent, prog.ProcedureOp):
        yield (op := parent)


def statement_of(op: Operation) -> Operation:
    """The statement or construct whose expression this is."""
    parent = op.parent_op()
    assert parent is not None
    return parent


def written_by(op: Operation) -> Sequence[SSAValue]:
    if isinstance(op, prog.StoreOp | withloop.PutOp):
        return op.operands[1:2]
    if isinstance(op, withloop.WithOp | withloop.CopyOp | prog.LoopOp | prog.AllocateOp):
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


def membership(index: Sequence[Term], ranges: Sequence[Range]) -> Term:
    conditions = []
    for position, axis in zip(index, ranges, strict=True):
        conditions += [apply("ge", position, axis.first), apply("lt", position, axis.limit)]
        if axis.step != axis.width:
            conditions.append(apply("lt", apply("rem", apply("sub", position, axis.first), axis.step), axis.width))
    return terms.all_of(conditions)


def dissolve(op: Operation, block: Block) -> None:
    """Replaces a construct by the statements of one of its blocks."""
    builder = prog.Builder.before(op)
    for inner in list(block.ops):
        builder.move(inner)
    prog.erase(op)


def copy_statements(
    builder: prog.Builder, ops: Iterable[Operation], copies: dict[SSAValue, SSAValue]
) -> list[Operation]:
    return [builder.move(op.clone(copies)) for op in ops]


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


def substitute(root: Operation, replacements: Mapping[Term, Term]) -> None:
    """Replaces variables by terms, and simplifies the expressions that held them."""
    variables = {each.leaf for each in replacements}
    users = [op for op in prog.walk(root) if not op.regions and (not op.results or isinstance(op, prog.CallOp))]
    for user in users:
        for position, operand in enumerate(user.operands):
            term = (
                None
                if isinstance(operand.type, prog.RefType) or isinstance(operand.owner, prog.CallOp)
                else terms.term_of(operand)
            )
            if term and not variables.isdisjoint(terms.variables_of(term)):
                is_value = isinstance(user, prog.StoreOp | prog.CallOp) or (
                    isinstance(user, withloop.PutOp) and not position
                )
                is_value |= isinstance(user.parent_op(), prog.IfOp | prog.WhileOp)
                term = terms.substituted(term, replacements)
                user.operands[position] = terms.emit(prog.Builder.before(user), term, is_index=not is_value)
    erase_unused(root)


def erase_unused(root: Operation) -> None:
    for op in reversed(list(prog.walk(root))):
        if op.results and op.results[0].first_use is None and not isinstance(op, prog.CallOp | prog.VariableOp):
            prog.erase(op)
