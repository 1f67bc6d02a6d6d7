"""Takes the product out of the wait in a sum that must keep its order."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, SSAValue
from xdsl.passes import ModulePass

from loopwright.analysis.linear import structure_of
from loopwright.analysis.liveness import Fate, fate_of
from loopwright.dialects import prog
from loopwright.lowering.vector.registers import stays_in_place


@dataclass(frozen=True)
class ShortenChainsPass(ModulePass):
    """Parts a multiply-add again where a scalar loop only waits for it: recent cores add in half the time.

    for k { s = fma(a(k), b(k), s) }  ->  for k { s = a(k) * b(k) + s }
    """

    name = "shorten-chains"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for procedure in prog.procedures_in(op):
            _visit(procedure.body.block, None)


def _visit(block: Block, loop: prog.LoopOp | None) -> None:
    for op in block.ops:
        if isinstance(op, prog.LoopOp):
            if op.width is None:
                _visit(op.body.block, op)
        elif isinstance(op, prog.StatementOp):
            if loop is not None and isinstance(store := op.body.block.last_op, prog.StoreOp):
                _shorten(store, loop)
        elif not op.results:
            for region in op.regions:
                _visit(region.block, loop)


def _shorten(store: prog.StoreOp, loop: prog.LoopOp) -> None:
    total = store.value.owner
    if not isinstance(total, prog.ApplyOp) or total.function.data != "fma":
        return
    one, other, addend = total.operands
    is_update = isinstance(addend.owner, prog.LoadOp) and structure_of(addend.owner.place) == structure_of(store.place)
    if is_update and (_is_carried(store.place, loop) or stays_in_place(store.place, loop)):
        builder = prog.Builder.before(total)
        prog.replace_op(total, builder.apply("add", addend, builder.apply("mul", one, other)))


def _is_carried(place: SSAValue, loop: prog.LoopOp) -> bool:
    is_outer_variable = isinstance(place.owner, prog.VariableOp) and not loop.is_ancestor(place.owner)
    return is_outer_variable and fate_of(place, loop.body.block.ops) is Fate.READ
