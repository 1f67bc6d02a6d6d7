"""Cancels the transposes on either side of some WITH-loops."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from loopwright.dialects import prog, withloop
from loopwright.dialects.withloop import is_loop, terms
from loopwright.lowering.withloop.edits import set_ranges, set_terms
from loopwright.lowering.withloop.facts import (
    counters_of,
    definition_of,
    index_of,
    is_local,
    puts_of,
    ranges_of,
    users_of,
    with_loops_in,
)


@dataclass(frozen=True)
class CancelTransposesPass(ModulePass):
    """Turns every matrix on the way from some transposes to another, so that these become copies, which fold.

    transpose(along_rows(transpose(a)))  ->  along_columns(a)
    """

    name = "withloop-cancel-transposes"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for last in with_loops_in(op) if prog.settings_of(op).level else ():
            for loop in _leading_to(last, source) if (source := _transposed_by(last)) else ():
                _turn(loop)


def _is_matrix(array: SSAValue) -> bool:
    return len(withloop.storage_type(array).shape) == 2


def _transposed_by(loop: withloop.WithOp) -> SSAValue | None:
    match puts_of(loop) if loop.operation.data == "genarray" else (), loop.generators:
        case [put], [generator] if isinstance(read := put.value.owner, withloop.SelectOp):
            if len(generator.counters) == 2 and index_of(put) == index_of(read)[::-1] == counters_of(generator):
                return read.array
    return None


def _leading_to(last: withloop.WithOp, source: SSAValue) -> list[withloop.WithOp]:
    """The WITH-loops back to the earlier transposes. There are none unless all can be turned, and nothing else sees."""
    arrays, loops = [source], list[withloop.WithOp]()
    for array in arrays:
        loop = definition_of(array)
        if loop is None or not is_local(array) or not _is_matrix(array) or not _can_turn(loop):
            return []
        loops.append(loop)
        if not _transposed_by(loop):
            reads = (op.array for op in prog.walk(loop) if isinstance(op, withloop.SelectOp))
            inputs = dict.fromkeys([*loop.arrays[1:], *reads])
            arrays += [each for each in inputs if each not in arrays and len(withloop.storage_type(each).shape) > 1]
    users = (op for array in arrays for op in users_of(array))
    is_closed = all(
        op in loops or (isinstance(op, withloop.SelectOp | withloop.PutOp) and _is_in(op, [*loops, last]))
        for op in users
    )
    return loops if is_closed else []


def _is_in(access: withloop.SelectOp | withloop.PutOp, loops: list[withloop.WithOp]) -> bool:
    return any(each.is_ancestor(access) for each in loops)


def _can_turn(loop: withloop.WithOp) -> bool:
    return bool(loop.generators) and all(
        len(each.counters) == 2
        and not each.has(withloop.ORDERED)
        and not any(is_loop(op) or isinstance(op, withloop.WithOp | prog.CallOp) for op in prog.walk(each.body))
        and all(op.array is loop.arrays[0] for op in prog.walk(each.body) if isinstance(op, withloop.PutOp))
        for each in loop.generators
    )


def _turn(loop: withloop.WithOp) -> None:
    array = loop.arrays[0]
    for access in users_of(array):
        if isinstance(access, withloop.SelectOp | withloop.PutOp):
            access.operands = [*access.operands[:-2], *access.indices[::-1]]
    for generator in loop.generators:
        set_ranges(generator, ranges_of(generator)[::-1])
        generator.operands = generator.counters[::-1]
    set_terms(loop, [terms.term_of(each) for each in prog.yielded(loop)[::-1]])
    old = withloop.storage_type(array)
    Rewriter.replace_value_with_new_type(
        array, prog.ref(prog.AllocatableType(prog.array(old.shape[::-1], old.element)))
    )
