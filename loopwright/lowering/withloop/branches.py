"""Moves the copying of a cell into the branches that choose it."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, Region, SSAValue
from xdsl.passes import ModulePass

from loopwright.dialects import prog, withloop
from loopwright.lowering.withloop.facts import is_local, mentioned_in, statement_of, users_of, written_in


@dataclass(frozen=True)
class SinkCellsPass(ModulePass):
    """Lets each branch of a conditional cell write into the parent, so that folding leaves no array for the cell.

    if c { t = x } else { t = y }; a[i] = t  ->  if c { a[i] = x } else { a[i] = y }
    """

    name = "withloop-sink-cells"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        pending = [each for each in prog.statements_in(op) if isinstance(each, withloop.GeneratorOp)]
        for copier in pending if prog.settings_of(op).level else ():
            branch, cell = _branch_before(copier), _copied_by(copier)
            if (
                branch is None
                or cell is None
                or not written_in(branch).isdisjoint(mentioned_in(copier).keys() - {cell})
            ):
                continue
            copies = [copy for region in (branch.then, branch.otherwise) if (copy := _last_copy(region, cell))]
            if len(copies) == 2 and all(each in copies or copier.is_ancestor(each) for each in users_of(cell)):
                pending += [_in_place_of(copy, copier) for copy in copies]
                prog.erase(copier)


def _branch_before(op: Operation) -> prog.IfOp | None:
    earlier = op.prev_op
    while isinstance(earlier, prog.VariableOp):
        earlier = earlier.prev_op
    return earlier if isinstance(earlier, prog.IfOp) else None


def _copied_by(generator: withloop.GeneratorOp) -> SSAValue | None:
    """The local array whose elements are all that the generator puts."""
    match list(generator.body.block.ops):
        case [prog.StatementOp() as statement] if isinstance(put := statement.body.block.last_op, withloop.PutOp):
            if isinstance(read := put.value.owner, withloop.SelectOp) and is_local(read.array):
                return read.array
    return None


def _last_copy(region: Region, target: SSAValue) -> withloop.CopyOp | None:
    statement = region.block.last_op
    last = statement.body.block.last_op if isinstance(statement, prog.StatementOp) else None
    return last if isinstance(last, withloop.CopyOp) and last.target is target else None


def _in_place_of(copy: withloop.CopyOp, copier: withloop.GeneratorOp) -> withloop.GeneratorOp:
    builder, names = prog.Builder.before(statement_of(copy)), {copy.target: copy.source}
    names |= {each: builder.variable("i", prog.content_of(each)) for each in copier.counters}
    moved = builder.move(copier.clone(names))
    prog.erase(statement_of(copy))
    return moved
