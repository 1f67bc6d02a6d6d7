"""Judges whether a scheduled nest of C or C++ is better than what the system's compiler makes of its text."""

from __future__ import annotations

from loopwright.analysis.extents import constant_trips
from loopwright.dialects import cxx, prog

_FEWEST_TRIPS = 16
"""Of a loop that counts towards the depth of a nest."""


def gains(nest: prog.ProcedureOp) -> bool:
    """Only its deepest loops matter, since those take the time."""
    chains = [prog.loops_around(op) for op in prog.statements_in(nest) if isinstance(op, prog.StatementOp)]
    chains = [chain for chain in chains if not any(loop.has("fallback") or loop.has("guard") for loop in chain)]
    depths = [sum(map(_may_be_long, chain)) for chain in chains]
    least = 0 if prog.settings_of(nest).target == "gpu" else max(depths, default=0)
    deepest = (chain for chain, depth in zip(chains, depths, strict=True) if depth >= least)
    return nest.has(cxx.DIRECTED) or any(_is_improved(loop) for chain in deepest for loop in chain)


def _may_be_long(loop: prog.LoopOp) -> bool:
    most = constant_trips(loop)[1]
    return loop.width is not None or most is None or most >= _FEWEST_TRIPS


def _is_improved(loop: prog.LoopOp) -> bool:
    if loop.width is not None:
        return True
    # An innermost loop that only got threads, behind a test that is repeated, loses more by the test.
    is_innermost = not any(isinstance(op, prog.LoopOp | prog.WhileOp) for op in prog.statements_in(loop))
    is_retested = isinstance(loop.parent_op(), prog.IfOp) and bool(prog.loops_around(loop))
    return not (is_innermost and is_retested) if loop.has("parallel") else loop.has("transformed")
