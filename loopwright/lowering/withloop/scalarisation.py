"""WITH-loop scalarisation."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from loopwright.dialects import prog, withloop
from loopwright.dialects.withloop import terms
from loopwright.lowering.withloop.edits import (
    copy_statements,
    erase_unused,
    new_generator,
    set_access,
)
from loopwright.lowering.withloop.facts import (
    counters_of,
    definition_of,
    index_of,
    mentioned_in,
    puts_of,
    ranges_of,
    statement_of,
    users_of,
    with_loops_in,
)


@dataclass(frozen=True)
class ScalarisePass(ModulePass):
    """Writes an array-valued cell straight into its parent, and joins nested generators into one of all their axes.

    { [i] -> { [j] -> e } }  ->  { [i,j] -> e }
    """

    name = "withloop-scalarise"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if not prog.settings_of(op).level:
            return
        for loop in with_loops_in(op):
            if copy := cell_copy_of(loop):
                _write_into_parent(loop, copy)
        for generator in reversed([each for each in prog.statements_in(op) if isinstance(each, withloop.GeneratorOp)]):
            if not generator.has("reassociate") and not generator.has(withloop.ORDERED):
                _join_nested(generator)


def cell_copy_of(cell: withloop.WithOp) -> withloop.PutOp | None:
    """The put that copies this `genarray` to a cell of the WITH-loop around it, if nothing else reads it."""
    if cell.operation.data != "genarray" or any(each.has(withloop.ORDERED) for each in cell.generators):
        return None
    own = {cell, *puts_of(cell)}
    match [op for op in users_of(cell.arrays[0]) if op not in own]:
        case [withloop.SelectOp() as read] if isinstance(
            put := statement_of(read).regions[0].block.last_op, withloop.PutOp
        ):
            copier, parent = statement_of(statement_of(put)), definition_of(put.array)
        case _:
            return None
    if not isinstance(copier, withloop.GeneratorOp) or copier.parent is not cell.parent or parent is None:
        return None
    counters, shape = counters_of(copier), [terms.term_of(each) for each in prog.yielded(cell)]
    is_whole = [terms.Range(terms.ZERO, each) for each in shape] == ranges_of(copier) and len(
        copier.body.block.ops
    ) == 1
    is_copy = put.value is read.result and index_of(read) == counters == index_of(put)[-len(counters) :]
    # The index must be known where the cell begins, and a modarray that reads its source could no longer be in place.
    frame = {each for axis in index_of(put)[: -len(counters)] for each in terms.variables_of(axis)}
    is_ready = not any(cell.parent.is_ancestor(each.owner) for each in frame) if cell.parent else False
    is_free = mentioned_in(cell).keys().isdisjoint(parent.arrays[1:])
    return put if is_whole and is_copy and is_ready and is_free else None


def _write_into_parent(cell: withloop.WithOp, copy: withloop.PutOp) -> None:
    frame = index_of(copy)[: -len(prog.yielded(cell))]
    for put in puts_of(cell):
        set_access(put, copy.array, frame + index_of(put))
    prog.erase(statement_of(statement_of(copy)))
    erase_unused(cell)
    prog.dissolve(cell, cell.body.block)


def _join_nested(outer: withloop.GeneratorOp) -> None:
    statements = [op for op in outer.body.block.ops if not isinstance(op, prog.VariableOp)]
    inners = [op for op in statements if isinstance(op, withloop.GeneratorOp)]
    if not inners or len(inners) != len(statements):
        return
    bounds = [bound for inner in inners for axis in ranges_of(inner) for bound in axis]
    if not all(terms.is_harmless(each) and terms.variables_of(each).isdisjoint(outer.counters) for each in bounds):
        return
    builder = prog.Builder.before(outer)
    for inner in inners:
        joined = new_generator(builder, ranges_of(outer) + ranges_of(inner))
        renamed = dict(zip([*outer.counters, *inner.counters], joined.counters, strict=True))
        copy_statements(prog.Builder.at_end(joined.body), inner.body.block.ops, renamed)
    prog.erase(outer)
