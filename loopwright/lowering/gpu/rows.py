"""A block for each row, whose threads share the loops along it. This serves reductions of rows, and what uses them.

for j { s = 0; parallel for i { s += a(i,j) }; b(j) = s }

Every thread runs the statements on scalars, and so has all their values. The first alone runs those on arrays.
"""

from __future__ import annotations

from functools import partial

from xdsl.dialects import gpu
from xdsl.ir import Operation, SSAValue

from loopwright.analysis.effects import effects_of
from loopwright.analysis.places import root_of
from loopwright.dialects import prog
from loopwright.dialects.offload import WIDEST_ROW
from loopwright.lowering.gpu.grids import Grid, is_parallel, loops_in
from loopwright.lowering.gpu.threads import ThreadBuilder, Trees, can_be_coarse, spread
from loopwright.lowering.gpu.uses import is_inside
from loopwright.lowering.reductions import accumulate, reductions_of, starting_value

_NOT_IN_ROWS = (prog.JumpOp, prog.LabelOp, prog.CallOp, prog.AssociateOp, prog.FailOp, prog.DeferOp)
Loops = dict[prog.LoopOp, dict[SSAValue, prog.Sharing]]
"""With their reductions."""


def loops_along_rows(grid: Grid, root: Operation) -> Loops:
    """Nothing unless the body of the grid has such loops, and a form that a block can run."""
    body = list(grid.chain[-1].body.ops)
    loops = {op: reductions_of(op) for op in body if isinstance(op, prog.LoopOp) and is_parallel(op)}
    if not any(loops.values()) or any(prog.Sharing.LAST in loop.sharings.values() for loop in loops):
        return {}
    for op in prog.walk(root):
        if isinstance(op, _NOT_IN_ROWS) or (isinstance(op, prog.VariableOp) and prog.rank_of(op.content)):
            return {}
    is_own = all(is_inside(each, root) for reductions in loops.values() for each in reductions)
    return loops if is_own and all(op in loops or len(_kinds_written(op, root)) < 2 for op in body) else {}


def _kinds_written(op: Operation, root: Operation) -> set[bool]:
    """Whether each place that outlasts the op is a thread's own."""
    places = (root_of(each.place) for each in effects_of(op).writes if not isinstance(each.op, prog.LoopOp))
    return {is_inside(each, root) for each in places if not is_inside(each, op)}


def share_rows(row: prog.LoopOp, loops: Loops, root: Operation) -> None:
    trees = Trees(WIDEST_ROW)
    for op in list(row.body.ops):
        builder, after = ThreadBuilder.before(op), ThreadBuilder.after(op)
        if isinstance(op, prog.LoopOp) and op in loops:
            _share(op, loops[op], trees, builder, after)
        elif False in _kinds_written(op, root):
            builder.barrier()
            with builder.if_(lambda: builder.apply("eq", builder.ask(gpu.ThreadIdOp, 0), 0)):  # noqa: B023
                builder.move(op)
            after.barrier()


def _share(
    loop: prog.LoopOp,
    reductions: dict[SSAValue, prog.Sharing],
    trees: Trees,
    builder: ThreadBuilder,
    after: ThreadBuilder,
) -> None:
    earlier = {each: builder.temporary("earlier", partial(builder.load, each)) for each in reductions}
    for variable, way in reductions.items():
        builder.set(variable, partial(starting_value, builder, variable, way))
    builder.barrier()
    with builder.scope():
        builder.move(loop)
    spread(loop, 0, is_coarse=len(loops_in(loop)) == 1 and can_be_coarse(loop))
    after.barrier()
    for variable, way in reductions.items():
        parts = trees.combine(after, variable, way)
        with after.statement():
            after.store(after.load(earlier[variable]), variable)
            accumulate(after, variable, way, after.load(after.element(parts, 0)))
