"""Thread distribution."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from loopwright.dialects import prog, svp

Callers = dict[str, list[prog.CallOp | svp.CreateOp]]


class _Share(NamedTuple):
    """The entries of the two tables that one run of a procedure may take."""

    threads: int
    families: int


@dataclass(frozen=True)
class DistributeThreadsPass(ModulePass):
    """Shares the thread and family tables out over the nesting of creates, so that neither can run out.

    A family that has nothing left, being nested too deeply or in a recursion, runs in sequence.
    """

    name = "svp-distribute-threads"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        settings, procedures = prog.settings_of(op), list(prog.procedures_in(op))
        starts: Callers = {
            each.symbol.data: [inner for inner in prog.walk(each) if isinstance(inner, prog.CallOp | svp.CreateOp)]
            for each in procedures
        }
        heights: dict[str, int] = {}
        whole = _Share(settings.max_threads, settings.max_families)
        shares = {each.symbol.data: whole for each in procedures if each.has("program")}
        pending = list(shares)
        while pending:
            for start in starts[caller := pending.pop()]:
                share, callee = shares[caller], _callee(start)
                if isinstance(start, svp.CreateOp):
                    share = _grant(start, share, 1 + _height(callee, starts, heights))
                least = _Share(*map(min, share, shares.get(callee, share)))
                if callee in starts and shares.get(callee) != least:
                    shares[callee] = least
                    pending.append(callee)


def _callee(op: prog.CallOp | svp.CreateOp) -> str:
    return op.symbol.data if isinstance(op, prog.CallOp) else op.thread.data


def _height(symbol: str, starts: Callers, heights: dict[str, int]) -> int:
    """How deeply creates nest in a procedure, not counting recursion."""
    if symbol not in heights:
        heights[symbol] = 0
        below = [isinstance(op, svp.CreateOp) + _height(_callee(op), starts, heights) for op in starts.get(symbol, ())]
        heights[symbol] = max(below, default=0)
    return heights[symbol]


def _grant(create: svp.CreateOp, share: _Share, height: int) -> _Share:
    """Sets the family's block, and gives the share of each of its threads."""
    if min(share) < 1:
        create.set(block=None)
        create.add_flags("sequential")
        return share
    block = share.threads
    if height > 1:
        block = max(1, min(int(block ** (1 / height)), block // height, (share.families - 1) // (height - 1)))
    create.set(block=block)
    return _Share(share.threads // block - 1, (share.families - 1) // block)
