"""WITH-loop fusion."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from loopwright.dialects import prog, withloop
from loopwright.dialects.withloop import is_loop, terms
from loopwright.lowering.withloop.edits import erase_unused, move_statements
from loopwright.lowering.withloop.facts import (
    counters_of,
    definition_of,
    index_of,
    is_failure,
    is_local,
    mentioned_in,
    ranges_of,
    users_of,
    with_loops_in,
    written_in,
)
from loopwright.lowering.withloop.reuse import give_back, work_in

_LARGEST_BODY = 300
"""In ops, of the fused generator."""
_MOST_ARRAYS = 8
_MOST_IN_BETWEEN = 24
_REDUCTIONS = ("add", "mul", "min", "max", "and", "or")


@dataclass(frozen=True)
class FusePass(ModulePass):
    """Gives neighbouring WITH-loops one generator, if they have the same indices and share an array.

    The second may read of the first's result only the cell at hand. If nothing else reads that result, it
    is then not stored. The scheduler fuses what needs a delay.
    """

    name = "withloop-fuse"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for loop in with_loops_in(op) if prog.settings_of(op).level else ():
            if _is_light(loop) and (found := _next_loop(loop)) and _is_light(found):
                # An input that the first makes is better never stored than reused.
                source = give_back(found) if written_in(loop).intersection(found.arrays[1:]) else None
                if _go_together(loop, found):
                    _fuse(loop, found)
                    _keep_in_scalars(found.generators[0])
                elif source is not None:
                    work_in(found, source)


def _is_light(loop: withloop.WithOp) -> bool:
    """Whether it is one generator that makes a good vector loop, which it would be a pity to tie to a bad one."""
    if len(loop.generators) != 1 or not loop.generators[0].counters or loop.generators[0].has(withloop.SHORT):
        return False
    for op in prog.walk(loop.generators[0].body):
        if is_loop(op) or is_failure(op) or isinstance(op, prog.CallOp | withloop.WithOp | withloop.CopyOp):
            return False
        if isinstance(op, prog.StoreOp) and not loop.is_ancestor(op.place.owner):
            value = terms.term_of(op.value)
            if value.function not in _REDUCTIONS or terms.load(op.place) not in value.arguments:
                return False
    return True


def _next_loop(loop: withloop.WithOp) -> withloop.WithOp | None:
    """If this one's generator can move down to it."""
    written, mentioned, op = written_in(loop), mentioned_in(loop), loop.next_op
    for _ in range(_MOST_IN_BETWEEN):
        if op is None or isinstance(op, withloop.WithOp):
            return op
        last = op.body.block.last_op if isinstance(op, prog.StatementOp) else None
        is_simple = isinstance(op, prog.VariableOp) or isinstance(last, prog.StoreOp) or is_failure(op)
        if not is_simple or any(isinstance(each, prog.CallOp) for each in prog.walk(op)):
            return None
        if not written.isdisjoint(mentioned_in(op)) or not written_in(op).isdisjoint(mentioned):
            return None
        op = op.next_op
    return None


def _go_together(first: withloop.WithOp, second: withloop.WithOp) -> bool:
    one, other = first.generators[0], second.generators[0]
    arrays = [set(filter(withloop.is_array, mentioned_in(each))) for each in (one, other)]
    ops = [list(prog.walk(each.body)) for each in (one, other)]
    if ranges_of(one) != ranges_of(other) or arrays[0].isdisjoint(arrays[1]):
        return False
    if len(ops[0]) + len(ops[1]) > _LARGEST_BODY or len(arrays[0] | arrays[1]) > _MOST_ARRAYS:
        return False
    written = written_in(one)
    if not arrays[0].isdisjoint(second.arrays[1:]) or not written.isdisjoint(mentioned_in(second).keys() - arrays[1]):
        return False
    names = dict(zip(other.counters, one.counters, strict=True))
    places = {(op.array, index_of(op)) for op in ops[0] if _is_plain_put(op, one) and isinstance(op, withloop.PutOp)}
    reads = [op for op in prog.walk(second) if isinstance(op, withloop.SelectOp) and op.array in written]
    return all((op.array, tuple(terms.renamed(each, names) for each in index_of(op))) in places for op in reads)


def _is_plain_put(op: Operation, generator: withloop.GeneratorOp) -> bool:
    return isinstance(op, withloop.PutOp) and set(counters_of(generator)) <= set(index_of(op))


def _fuse(first: withloop.WithOp, second: withloop.WithOp) -> None:
    """The first is left to begin its array."""
    one, other = first.generators[0], second.generators[0]
    names: dict[SSAValue, SSAValue] = dict(zip(one.counters, other.counters, strict=True))
    one.operands = []
    for old, new in names.items():
        old.replace_all_uses_with(new)
    move_statements(prog.Builder.at_start(other.body), one.body.block)
    other.add_flags(*one.words_of("flags"))
    prog.erase(one)


def _keep_in_scalars(generator: withloop.GeneratorOp) -> None:
    for statement in list(generator.body.block.ops):
        put = statement.body.block.last_op if isinstance(statement, prog.StatementOp) else None
        if not isinstance(put, withloop.PutOp) or not is_local(put.array):
            continue
        start = definition_of(put.array)
        reads = [op for op in users_of(put.array) if op not in (put, start)]
        is_own = start is not None and start.operation.data == "genarray" and not start.generators
        if start and is_own and all(isinstance(op, withloop.SelectOp) and generator.is_ancestor(op) for op in reads):
            cell = prog.Builder.before(statement).variable("cell", put.value.type)
            prog.Builder.before(put).store(put.value, cell)
            for read in reads:
                prog.replace_op(read, prog.Builder.before(read).load(cell))
            prog.erase(put)
            prog.erase(start)
            erase_unused(generator)
