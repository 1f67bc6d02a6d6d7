"""Turns each outermost parallel loop into a kernel, or says why it stays on the host."""

from __future__ import annotations

import re
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import FileLineColLoc, ModuleOp
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass

from loopwright.analysis.effects import Callees
from loopwright.dialects import prog
from loopwright.lowering.gpu.drafts import Draft
from loopwright.lowering.gpu.grids import is_outermost, is_parallel, loops_in
from loopwright.lowering.gpu.kernels import write_kernel
from loopwright.lowering.gpu.obstacles import Obstacle
from loopwright.lowering.gpu.plans import Plan
from loopwright.lowering.gpu.report import describe_kernel
from loopwright.lowering.gpu.uses import discard


@dataclass(frozen=True)
class OutlineKernelsPass(ModulePass):
    """parallel for i in 1..n { S(i) }  ->  if (!launch(kernel, n, what S uses)) for i in 1..n { S(i) }

    The runtime declines a launch that is too small to pay. A loop that cannot be a kernel takes the host's threads.
    """

    name = "gpu-outline-kernels"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        callees, names = _Originals(op), set[str]()
        for loop in [each for each in prog.statements_in(op) if isinstance(each, prog.LoopOp) and is_outermost(each)]:
            _hold_bounds(loop)
            _outline(loop, _name_for(loop, names), callees)
        for copy in callees.copies.values():
            copy.drop_all_references()


def _outline(loop: prog.LoopOp, name: str, callees: Callees) -> None:
    draft, host = Draft(loop, name, callees), prog.Builder.before(loop).add(prog.BlockOp())
    try:
        plan = Plan(loop, draft, prog.Builder.at_end(host.body))
    except Obstacle as obstacle:
        discard(draft.block)
        discard(host)
        prog.remark(
            loop, "note" if loop.has("grid") else "decision", f"this loop stays on the host, because {obstacle}"
        )
        for each in loops_in(loop):
            each.remove_flags("grid", "parallel")
        loop.add_flags("parallel")
    else:
        prog.remark(loop, "decision", describe_kernel(plan, write_kernel(plan)))
        prog.erase_unused(host)


class _Originals(Callees):
    """The procedures as they were before any had launches in it, since a kernel's callees run in one thread."""

    def __init__(self, module: ModuleOp) -> None:
        super().__init__()
        loops = (op for op in prog.statements_in(module) if is_parallel(op))
        pending = [call for loop in loops for call in prog.walk(loop) if isinstance(call, prog.CallOp)]
        self.copies: dict[str, prog.ProcedureOp] = {}
        while pending:
            call = pending.pop()
            if call.symbol.data not in self.copies and (body := super().body_of(call)):
                self.copies[call.symbol.data] = body.clone()
                pending += [op for op in prog.walk(body) if isinstance(op, prog.CallOp)]

    def body_of(self, call: prog.CallOp) -> prog.ProcedureOp | None:
        return None if call.has("indirect") else self.copies.get(call.symbol.data)


def _name_for(loop: prog.LoopOp, taken: set[str]) -> str:
    """After its procedure and line, in the letters that PTX allows."""
    procedure = prog.procedure_of(loop)
    assert procedure is not None
    line = loop.location.line.data if isinstance(loop.location, FileLineColLoc) else 0
    spelling = re.sub(r"[^A-Za-z0-9]+", "_", (procedure.spelling or procedure.symbol).data).strip("_0123456789")
    stem = f"{spelling or 'kernel'}_line_{line}"
    name = next(
        each for number in range(len(taken) + 1) if (each := f"{stem}_{number + 1}" if number else stem) not in taken
    )
    taken.add(name)
    return name


def _hold_bounds(loop: prog.LoopOp) -> None:
    """They are computed once, whatever they read."""
    builder, ends = prog.Builder.before(loop), loop.range
    held = {each: builder.variable("bound", each.type) for each in ends if prog.integer_value(each) is None}
    if not held:
        return
    *ops, final = loop.bounds.ops
    final.detach()
    with builder.statement():
        for op in ops:
            builder.move(op)
        for value, variable in held.items():
            builder.store(value, variable)

    def read(value: SSAValue) -> SSAValue:
        return builder.load(held[value]) if value in held else builder.copy(value)

    builder.fill(loop.bounds, lambda: [read(each) for each in ends])
    final.erase()
