"""Branches, and structured control flow as branches."""

from __future__ import annotations

from xdsl.dialects import cf, scf
from xdsl.ir import Operation

from loopwright.targets.llvm.writer import Writer, writes


def _weights(out: Writer, op: Operation) -> str:
    return out.metadata.unlikely() if "unlikely" in op.attributes else ""


@writes("llvm.return")
def _return(out: Writer, op: Operation) -> None:
    out.write(f"ret {out.typed(op.operands[0]) if op.operands else 'void'}")


@writes("cf.br")
def _jump(out: Writer, op: cf.BranchOp) -> None:
    edge = out.edge(out.names[op.successor], [out.names[value] for value in op.operands])
    out.write(f"br {edge}{out.metadata.loop(op.attributes) if 'loop' in op.attributes else ''}")


@writes("cf.cond_br")
def _fork(out: Writer, op: cf.ConditionalBranchOp) -> None:
    arguments = (op.then_arguments, op.else_arguments) if len(op.operands) > 1 else ((), ())
    then, otherwise = (
        out.edge(out.names[block], [out.names[value] for value in values])
        for block, values in zip(op.successors, arguments, strict=True)
    )
    out.write(f"br {out.typed(op.operands[0])}, {then}, {otherwise}{_weights(out, op)}")


@writes("scf.if")
def _if(out: Writer, op: scf.IfOp) -> None:
    join = out.fresh()
    then, otherwise = (out.fresh() if region.blocks else join for region in op.regions)
    out.write(f"br {out.typed(op.cond)}, label {then}, label {otherwise}{_weights(out, op)}")
    for label, region in zip((then, otherwise), op.regions, strict=True):
        if region.blocks:
            out.begin(label)
            out.write(f"br {out.edge(join, out.write_ops(region.block))}")
    out.begin(join, op.results)


@writes("scf.for")
def _for(out: Writer, op: scf.ForOp) -> None:
    """Tests at the bottom, behind a guard, which is the form that LLVM's loop passes want."""
    body, done = out.fresh(), out.fresh()
    first, end, step, *initial = (out.names[value] for value in op.operands)
    counter = op.body.block.args[0]
    kind = out.type(counter.type)

    def enter(position: str, carried: list[str], note: str = "") -> None:
        more = out.compute(f"icmp slt {kind} {position}, {end}")
        out.write(f"br i1 {more}, {out.edge(body, [position, *carried])}, {out.edge(done, carried)}{note}")

    enter(first, initial)
    out.begin(body, op.body.block.args)
    carried = list(out.write_ops(op.body.block))
    enter(out.compute(f"add nsw {out.typed(counter)}, {step}"), carried, out.metadata.loop(op.attributes))
    out.begin(done, op.results)
