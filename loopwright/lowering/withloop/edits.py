"""The changes that several passes make."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence

from xdsl.dialects.builtin import i32
from xdsl.ir import Block, Operation, SSAValue

from loopwright.dialects import prog, withloop
from loopwright.dialects.withloop import terms
from loopwright.dialects.withloop.terms import Range, Term


def move_statements(builder: prog.Builder, block: Block) -> None:
    for op in list(block.ops):
        builder.move(op)


def copy_statements(
    builder: prog.Builder, ops: Iterable[Operation], copies: dict[SSAValue, SSAValue]
) -> list[Operation]:
    return [builder.move(op.clone(copies)) for op in ops]


def new_generator(builder: prog.Builder, ranges: Sequence[Range], flags: Iterable[str] = ()) -> withloop.GeneratorOp:
    counters = [builder.variable("ijklmn"[axis % 6], i32) for axis in range(len(ranges))]
    generator = builder.add(withloop.GeneratorOp(counters, flags))
    set_ranges(generator, ranges)
    return generator


def set_ranges(generator: withloop.GeneratorOp, ranges: Sequence[Range]) -> None:
    set_terms(generator, [bound for each in ranges for bound in each])


def set_terms(op: Operation, values: Sequence[Term]) -> None:
    """Replaces the bounds or the shape that an op's first region yields."""
    for old in reversed(list(op.regions[0].block.ops)):
        prog.erase(old)
    builder = prog.Builder.before(op)
    builder.fill(op.regions[0], lambda: terms.emit_indices(builder, values))


def set_access(access: withloop.SelectOp | withloop.PutOp, array: SSAValue, index: Iterable[Term]) -> None:
    """Leaves the old index behind, unused."""
    kept = access.operands[:1] if isinstance(access, withloop.PutOp) else ()
    access.operands = [*kept, array, *terms.emit_indices(prog.Builder.before(access), index)]


def rewrite_terms(statement: Operation, change: Callable[[Term, bool], Term]) -> None:
    """Changes the expressions of one statement, or of a construct's head. `change` is told whether each is an index."""
    is_changed = False
    ops = list(statement.regions[0].block.ops) if statement.regions else []
    for user in (op for op in ops if not op.results or isinstance(op, prog.CallOp)):
        for position, operand in enumerate(user.operands):
            if isinstance(operand.type, prog.RefType) or isinstance(operand.owner, prog.CallOp):
                continue
            old, is_index = _term_of(operand), _is_index(user, position, statement)
            if old is not None and (new := change(old, is_index)) is not old:
                user.operands[position] = terms.emit(prog.Builder.before(user), new, is_index=is_index)
                is_changed = True
    if is_changed:
        _erase_unused(statement.regions[0].block.ops)


def _term_of(value: SSAValue) -> Term | None:
    return terms.term_of(value) if value.type in terms.TYPES.values() else None


def _is_index(user: Operation, position: int, statement: Operation) -> bool:
    if isinstance(user, withloop.PutOp):
        return position > 0
    return not isinstance(user, prog.StoreOp | prog.CallOp) and not isinstance(statement, prog.IfOp | prog.WhileOp)


def substitute(root: Operation, replacements: Mapping[Term, Term]) -> None:
    """Replaces variables by terms, and simplifies the expressions that held them."""
    for statement in [root] if isinstance(root, prog.StatementOp) else [root, *prog.statements_in(root)]:
        rewrite_terms(statement, lambda term, _: terms.substituted(term, replacements))


def erase_unused(root: Operation) -> None:
    _erase_unused(prog.walk(root))


def _erase_unused(ops: Iterable[Operation]) -> None:
    for op in reversed(list(ops)):
        if op.results and op.results[0].first_use is None and not isinstance(op, prog.CallOp | prog.VariableOp):
            prog.erase(op)
