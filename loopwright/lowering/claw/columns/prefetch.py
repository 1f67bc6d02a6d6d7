"""Asks for the next block's part of each field while this block is computed.

A block touches a short piece of each level, far from the piece before it, so the processor does not see it coming.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable

from xdsl.ir import Operation, SSAValue

from loopwright.analysis.linear import linear_form
from loopwright.analysis.places import has_flag, root_of
from loopwright.dialects import prog

_LINE_BYTES = 64


def add_prefetches(loops: Iterable[prog.LoopOp], fields: Collection[SSAValue], block_size: int) -> None:
    """`loops` are over a block's columns, in the order of the text. Each field is fetched where it is first swept."""
    fetched = set()
    for loop in loops:
        for op in list(prog.walk(loop.body)):
            if not isinstance(op, prog.ElementOp) or op.base not in fields:
                continue
            first, *others = map(linear_form, op.subscripts)
            counters = {root_of(each.counter) for each in prog.loops_around(op)}
            variables = [term.variable for form in others for term in form.terms]
            is_known = all(each in counters or (each and has_flag(each, "intent_in")) for each in variables)
            key = (op.base, *(None if form.terms else form.constant for form in others))
            if first.coefficient(loop.counter) and is_known and not counters.isdisjoint(variables):
                if key not in fetched and (statement := _statement_of(op)) is not None:
                    fetched.add(key)
                    _fetch(prog.Builder.before(statement), op, loop.width.data if loop.width else 1, block_size)


def _statement_of(op: Operation) -> Operation | None:
    parent = op.parent_op()
    return parent if isinstance(parent, prog.StatementOp | prog.IfOp) and not parent.has("chained") else None


def _fetch(builder: prog.Builder, element: prog.ElementOp, lanes: int, distance: int) -> None:
    in_a_line = max(1, _LINE_BYTES // (prog.size_of(prog.content_of(element.place)) or _LINE_BYTES))
    with builder.statement():
        column, *others = map(builder.copy, element.subscripts)
        for lane in range(0, lanes, in_a_line):
            ahead = builder.apply("add", column, distance + lane)
            builder.add(prog.PrefetchOp(builder.element(element.base, ahead, *others)))
