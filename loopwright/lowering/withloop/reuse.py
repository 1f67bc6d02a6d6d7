"""Finds the WITH-loops that can work in place."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from loopwright.dialects import prog, withloop
from loopwright.dialects.withloop import terms
from loopwright.dialects.withloop.terms import Term, apply
from loopwright.lowering.withloop.facts import (
    ancestors,
    counters_of,
    extreme,
    ranges_of,
)


@dataclass(frozen=True)
class ReusePass(ModulePass):
    """Makes a `modarray` read its own result instead of its source, where no read can see a new element.

    If nothing else reads the source afterwards, the result then takes over its memory.
    """

    name = "withloop-reuse"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for loop in prog.statements_in(op):
            if isinstance(loop, withloop.WithOp) and loop.operation.data == "modarray":
                _reuse(loop)


def _reuse(loop: withloop.WithOp) -> None:
    result, source = loop.arrays
    readers = [op for op in prog.walk(loop.body) if source in op.operands]
    puts = [op for op in prog.walk(loop.body) if isinstance(op, withloop.PutOp) and op.array is result]
    for read in readers:
        if not isinstance(read, withloop.SelectOp):
            return
        if not all(_comes_first(read, put, loop) or _are_apart(read, put, loop) for put in puts):
            return
    for read in readers:
        read.operands[0] = result


def _comes_first(read: withloop.SelectOp, put: withloop.PutOp, loop: withloop.WithOp) -> bool:
    """Whether the read is of the cell at hand, before this part of it is set."""
    generator = next(each for each in loop.generators if each.is_ancestor(put))
    if not generator.is_ancestor(read):
        return False
    block = generator.body.block
    reading, putting = (block.find_ancestor_op_in_block(each) for each in (read, put))
    assert reading is not None and putting is not None
    is_earlier = isinstance(putting, prog.StatementOp) if reading is putting else reading.is_before_in_block(putting)
    counters = counters_of(generator)
    return is_earlier and all(
        tuple(map(terms.term_of, each.indices[: len(counters)])) == counters for each in (read, put)
    )


def _are_apart(read: withloop.SelectOp, put: withloop.PutOp, loop: withloop.WithOp) -> bool:
    for pair in zip(read.indices, put.indices, strict=True):
        for below, above in (pair, pair[::-1]):
            highest, lowest = _bound(below, loop, True), _bound(above, loop, False)
            if highest and lowest and (apply("sub", lowest, highest).known or 0) > 0:
                return True
    return False


def _bound(index: SSAValue, loop: withloop.WithOp, is_highest: bool) -> Term | None:
    """Over the whole WITH-loop."""
    term = terms.term_of(index)
    assert isinstance(index.owner, Operation)
    for op in ancestors(index.owner):
        if op is loop:
            break
        for counter, axis in (
            zip(counters_of(op), ranges_of(op), strict=True) if isinstance(op, withloop.GeneratorOp) else ()
        ):
            if (found := extreme(term, counter, (axis.first, terms.plus(axis.limit, -1)), is_highest)) is None:
                return None
            term = found[0]
    return None if any(loop.is_ancestor(each.owner) for each in terms.variables_of(term)) else term
