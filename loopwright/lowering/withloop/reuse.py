"""Finds the WITH-loops that can work in place."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from loopwright.dialects import prog, withloop
from loopwright.dialects.withloop import terms
from loopwright.dialects.withloop.terms import apply
from loopwright.lowering.withloop.facts import (
    counters_of,
    index_of,
    is_local,
    mentioned_in,
    puts_of,
    shape_of,
    top_statement,
    users_of,
    with_loops_in,
)
from loopwright.lowering.withloop.proofs import Facts, meeting

_BY_CHOICE = "by_choice"
"""The flag of a `modarray` that needs only its source's memory."""
_MOST_PAIRS = 2000
"""Of a read and a put."""


@dataclass(frozen=True)
class ReusePass(ModulePass):
    """Makes a `modarray` read its own result instead of its source, where no read can see a new element.

    If nothing else reads the source afterwards, the result then takes over its memory. A `genarray` becomes such
    a `modarray` of an input that has its shape and is not needed again.
    """

    name = "withloop-reuse"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for loop in with_loops_in(op):
            if loop.operation.data == "modarray":
                source = loop.arrays[1] if can_overwrite(loop, loop.arrays[1]) else None
            elif loop.operation.data == "genarray" and prog.settings_of(op).level:
                source = next((each for each in _spare_inputs(loop) if can_overwrite(loop, each)), None)
            else:
                continue
            if source is not None:
                work_in(loop, source)


def work_in(loop: withloop.WithOp, source: SSAValue) -> None:
    loop.add_flags(*[_BY_CHOICE] * (loop.operation.data == "genarray"))
    loop.operands = [loop.arrays[0], source]
    loop.set(operation="modarray")
    for read in _readers(loop, source):
        read.operands[0] = loop.arrays[0]


def give_back(loop: withloop.WithOp) -> SSAValue | None:
    """Undoes `work_in` for what was a `genarray`, and gives the input."""
    if not loop.has(_BY_CHOICE):
        return None
    result, source = loop.arrays
    for read in _readers(loop, result):
        if isinstance(read, withloop.SelectOp):
            read.operands[0] = source
    loop.operands = [result]
    loop.set(operation="genarray")
    loop.remove_flags(_BY_CHOICE)
    return source


def _readers(loop: withloop.WithOp, array: SSAValue) -> list[Operation]:
    return [op for op in users_of(array) if loop.body.is_ancestor(op)]


def _later_users(array: SSAValue, loop: withloop.WithOp) -> Iterator[tuple[Operation, Operation]]:
    """In the rest of the loop's block, each with the statement that holds it."""
    assert loop.parent is not None
    for op in users_of(array):
        statement = top_statement(op, loop.parent)
        if statement is not None and statement is not loop and loop.is_before_in_block(statement):
            yield op, statement


def is_read_later(array: SSAValue, loop: withloop.WithOp) -> bool:
    """False if that is in doubt."""
    return any(
        isinstance(op, withloop.SelectOp) and isinstance(statement, withloop.WithOp)
        for op, statement in _later_users(array, loop)
    )


def _spare_inputs(loop: withloop.WithOp) -> Iterator[SSAValue]:
    result, shape = loop.arrays[0], tuple(map(terms.term_of, prog.yielded(loop)))
    for array in mentioned_in(loop):
        if array is result or array.type != result.type or not is_local(array) or loop.is_ancestor(array.owner):
            continue
        later = list(_later_users(array, loop))
        is_replaced = all(
            isinstance(op, withloop.CopyOp) and op.target is array and isinstance(statement, prog.StatementOp)
            for op, statement in later
        )
        assert isinstance(array.owner, Operation)
        if is_replaced and (later or array.owner.parent is loop.parent) and shape_of(array) == shape:
            yield array


def can_overwrite(loop: withloop.WithOp, source: SSAValue) -> bool:
    """Whether the loop would give the same in the source's memory, in any order of its iterations."""
    readers, puts = _readers(loop, source), puts_of(loop)
    reads = [each for each in readers if isinstance(each, withloop.SelectOp)]
    if len(reads) != len(readers) or len(reads) * len(puts) > _MOST_PAIRS:
        return False
    changes = [put for put in puts if not restores(put, source)]
    facts_at = cache(Facts.at)
    return not any(_may_see(read, put, loop, facts_at) for read in reads for put in changes)


def restores(put: withloop.PutOp, source: SSAValue) -> bool:
    """Whether it gives an element the value that it has in the source."""
    read = put.value.owner
    return isinstance(read, withloop.SelectOp) and read.array is source and index_of(read) == index_of(put)


def _may_see(
    read: withloop.SelectOp, put: withloop.PutOp, loop: withloop.WithOp, facts_at: Callable[[Operation], Facts]
) -> bool:
    reading, putting = index_of(read), index_of(put)
    if any(
        one.known is not None and other.known not in (None, one.known)
        for one, other in zip(reading, putting, strict=True)
    ):
        return False
    around = [op for op in prog.ancestors(put) if loop.is_ancestor(op) and op.is_ancestor(read)]
    counters = [each for op in around if isinstance(op, withloop.GeneratorOp) for each in counters_of(op)]
    is_earlier = _comes_first(read, put, around[0])
    if is_earlier and all((each, each) in zip(reading, putting, strict=True) for each in counters):
        return False
    facts, others = meeting(read, put, loop, facts_at)
    differ = terms.any_of(apply("ne", each, terms.renamed(each, others)) for each in counters)
    return facts is not None and (not is_earlier or facts.allow(differ))


def _comes_first(read: Operation, put: Operation, around: Operation) -> bool:
    """`around` is the innermost statement that holds both."""
    if not isinstance(around, withloop.GeneratorOp | prog.IfOp):
        return isinstance(around, prog.StatementOp)
    pairs = ([top_statement(each, region.block) for each in (read, put)] for region in around.regions[1:])
    return any(one is not None and other is not None and one.is_before_in_block(other) for one, other in pairs)
