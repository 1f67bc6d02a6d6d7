"""`array-transform`, or `expand`."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from loopwright.analysis.effects import Callees
from loopwright.dialects import claw, prog
from loopwright.lowering.claw import editing
from loopwright.lowering.claw.editing import refusal
from loopwright.lowering.claw.expansion import Expansion, array_assignment
from loopwright.lowering.claw.fusion import join_where_possible
from loopwright.lowering.claw.texts import Texts


@dataclass(frozen=True)
class ExpandPass(ModulePass):
    """Turns array assignments into loops that keep their text and every value.

    a(2:n) = a(1:n-1) + b(:)  ->  do i = n, 2, -1; a(i) = a(i - 1) + b(i - 1); end do
    """

    name = "claw-expand"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        callees = Callees()
        for request in editing.requests(op, claw.ExpandOp):
            _expand(request, callees)


def _expand(request: claw.ExpandOp, callees: Callees) -> None:
    statements = [op for op in request.body.block.ops if array_assignment(op)]
    if not statements:
        raise refusal("bad-expand", request, "there is no array assignment to expand")
    markers = editing.markers_of(request)
    final = [each for each in markers if isinstance(each, claw.AccelerateOp)]
    is_parallel = bool(final) or any(map(Texts(request).loop_directive, markers))
    names, at = request.words_of("counters"), request.location
    editing.unwrap(request)
    loops: list[prog.LoopOp] = []
    apart: set[prog.LoopOp] = set()
    for statement in statements:
        statement.location, own = at, statement.location
        expansion = Expansion(statement, callees, names, is_parallel)
        expansion.check()
        statement.location = own
        loops += (made := expansion.apply())
        apart.update(made[1:])
    editing.move_all(prog.Builder.before(loops[0]), markers)
    for loop in join_where_possible(loops, apart)[1:]:
        editing.move_all(prog.Builder.before(loop), (each.clone() for each in final))
