"""WITH-loop folding."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, i1, i32
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from loopwright.dialects import prog, withloop
from loopwright.dialects.withloop import terms
from loopwright.lowering.withloop.facts import erase_unused, substitute
from loopwright.lowering.withloop.dead import remove_dead
from loopwright.lowering.withloop.facts import (
    ancestors,
    copy_statements,
    counters_of,
    is_failure,
    mentioned_in,
    statement_of,
    written_by,
)

_LARGEST_CHEAP_BODY = 60
_LARGEST_BODY = 1500
"""In ops."""


@dataclass(frozen=True)
class FoldPass(ModulePass):
    """Computes an array's elements where they are selected, so that it is never stored.

    That is done if it only rearranges another array, or if one selection reads each element about once.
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
    if not producer.has("whole") or (put := _final_put(producer)) is None:
        return
    users = [use.operation for use in producer.arrays[0].uses if use.operation not in (producer, put)]
    selections = [each for each in users if isinstance(each, withloop.SelectOp)]
    generator, inputs = producer.generators[0], mentioned_in(producer)
    if len(selections) != len(users) or any(_is_obstructed(each, inputs) for each in selections):
        return
    ops = list(prog.walk(generator.body))
    is_read_once = len(selections) == 1 and len(ops) <= _LARGEST_BODY and _reads_once(selections[0], producer)
    if is_read_once or _is_cheap(generator, ops):
        for selection in selections:
            _substitute(generator, put, selection)
        prog.erase(producer)


def _final_put(producer: withloop.WithOp) -> withloop.PutOp | None:
    """The one that sets each element, if the cells are scalars."""
    generator = producer.generators[0]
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


def _substitute(generator: withloop.GeneratorOp, put: withloop.PutOp, selection: withloop.SelectOp) -> None:
    index = dict(zip(counters_of(generator), map(terms.term_of, selection.indices), strict=True))
    statement, copies = statement_of(selection), dict[SSAValue, SSAValue]()
    builder = prog.Builder.before(statement)
    for copy in copy_statements(builder, list(generator.body.block.ops)[:-1], copies):
        substitute(copy, index)
    builder = prog.Builder.before(selection)
    value = builder.copy(put.value, copies)
    term = terms.substituted(terms.term_of(value), index)
    prog.replace_op(selection, terms.emit(builder, term))
    erase_unused(statement)
