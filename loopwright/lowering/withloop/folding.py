"""WITH-loop folding."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, i1, i32
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from loopwright.dialects import prog, withloop
from loopwright.dialects.withloop import terms
from loopwright.dialects.withloop.terms import Term
from loopwright.lowering.withloop.dead import remove_dead
from loopwright.lowering.withloop.facts import (
    ancestors,
    copy_statements,
    counters_of,
    erase_unused,
    is_failure,
    membership,
    mentioned_in,
    ranges_of,
    statement_of,
    substitute,
    written_by,
)

_MOST_GENERATORS = 3
_LARGEST_CHEAP_BODY = 60
_LARGEST_BODY = 1500
"""In ops."""


@dataclass(frozen=True)
class FoldPass(ModulePass):
    """Computes an array's elements where they are selected, so that it is never stored.

    That is done if it only rearranges another array, or if one selection reads each element about once. An array
    of several generators, such as a `shift` or a catenation, must be both.
    """

    name = "withloop-fold"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for procedure in prog.procedures_in(op) if prog.settings_of(op).level else ():
            loops = [each for each in prog.statements_in(procedure) if isinstance(each, withloop.WithOp)]
            # A loop comes after those inside it, which are then not copied unfolded.
            order = {each: position for position, each in enumerate(procedure.walk(region_first=True))}
            for loop in sorted(loops, key=order.__getitem__):
                _try_to_fold(loop)
            remove_dead(procedure)


def _try_to_fold(producer: withloop.WithOp) -> None:
    generators = producer.generators
    if producer.operation.data != "genarray" or len(generators) > _MOST_GENERATORS:
        return
    puts = [put for each in generators if (put := _final_put(each))]
    users = [use.operation for use in producer.arrays[0].uses if use.operation not in (producer, *puts)]
    selections = [each for each in users if isinstance(each, withloop.SelectOp)]
    if len(puts) != len(generators) or len(selections) != len(users):
        return
    inputs, bodies = mentioned_in(producer), [list(prog.walk(each.body)) for each in generators]
    is_cheap = all(map(_is_cheap, generators, bodies))
    is_read_once = len(selections) == 1 and len(bodies[0]) <= _LARGEST_BODY and _reads_once(selections[0], producer)
    if len(generators) == 1:
        pays = is_cheap or is_read_once
    else:
        # A check behind a test of the index could no longer leave its loop.
        pays = is_cheap and is_read_once and not any(is_failure(op) for body in bodies for op in body)
    if pays and not any(_is_obstructed(each, inputs) for each in selections):
        for selection in selections:
            statement, index = statement_of(selection), tuple(map(terms.term_of, selection.indices))
            value = _computed(prog.Builder.before(statement), list(zip(generators, puts, strict=True)), index)
            prog.replace_op(selection, terms.emit(prog.Builder.before(selection), value))
            erase_unused(statement)
        prog.erase(producer)


def _final_put(generator: withloop.GeneratorOp) -> withloop.PutOp | None:
    """The one that sets each element, if the cells are scalars."""
    last = generator.body.block.last_op
    put = last.body.block.last_op if isinstance(last, prog.StatementOp) else None
    is_scalar = isinstance(put, withloop.PutOp) and tuple(map(terms.term_of, put.indices)) == counters_of(generator)
    return put if is_scalar and isinstance(put, withloop.PutOp) else None


def _is_cheap(generator: withloop.GeneratorOp, ops: list[Operation]) -> bool:
    statements = [op for op in generator.body.block.ops if not is_failure(op)]
    is_index_work = all(op.result.type in (i32, i1) for op in ops if isinstance(op, prog.ApplyOp))
    reads = sum(isinstance(op, withloop.SelectOp) for op in ops)
    is_straight = all(isinstance(op, prog.StatementOp | prog.VariableOp) for op in statements)
    has_call = any(isinstance(op, prog.CallOp) for op in ops)
    return is_straight and is_index_work and reads <= 1 and not has_call and len(ops) <= _LARGEST_CHEAP_BODY


def _reads_once(selection: withloop.SelectOp, producer: withloop.WithOp) -> bool:
    """Whether the index depends on every loop that the selection is in and the producer is not."""
    used = {each for index in selection.indices for each in terms.variables_of(terms.term_of(index))}
    for op in ancestors(selection):
        if op.is_ancestor(producer):
            break
        is_loop = isinstance(op, prog.LoopOp | withloop.GeneratorOp)
        if isinstance(op, prog.WhileOp) or (is_loop and not used.issuperset(op.operands)):
            return False
    return True


def _is_obstructed(selection: withloop.SelectOp, inputs: Mapping[SSAValue, None]) -> bool:
    for op in ancestors(selection):
        # Reading its source would keep a modarray from working in place.
        if isinstance(op, withloop.WithOp) and any(each in inputs for each in op.arrays[1:]):
            return True
    # The statements that end a loop's body give new values to the variables that it carries.
    earlier = statement_of(selection).prev_op
    while isinstance(earlier, prog.StatementOp):
        last = earlier.body.block.last_op
        if last and any(each in inputs and _is_set_again(each) for each in written_by(last)):
            return True
        earlier = earlier.prev_op
    return False


def _is_set_again(variable: SSAValue) -> bool:
    return sum(variable in written_by(use.operation) for use in variable.uses) > 1


def _computed(
    builder: prog.Builder, parts: list[tuple[withloop.GeneratorOp, withloop.PutOp]], index: tuple[Term, ...]
) -> Term:
    """Writes the statements for one element, and gives its value. The first generator spans the array."""
    generator, put = parts[-1]
    if len(parts) > 1:
        cell = builder.variable("cell", put.value.type)
        with builder.if_(lambda: terms.emit(builder, membership(index, ranges_of(generator)), is_index=True)) as test:
            pass
        for region, rest in ((test.then, parts[-1:]), (test.otherwise, parts[:-1])):
            with builder.inside(region):
                builder.set(cell, partial(terms.emit, builder, _computed(builder, rest, index)))
        return terms.load(cell)
    replacements = dict(zip(counters_of(generator), index, strict=True))
    *statements, last = copy_statements(builder, generator.body.block.ops, {})
    for statement in statements:
        substitute(statement, replacements)
    copied = last.regions[0].block.last_op
    assert isinstance(copied, withloop.PutOp)
    value = terms.substituted(terms.term_of(copied.value), replacements)
    prog.erase(last)
    return value
