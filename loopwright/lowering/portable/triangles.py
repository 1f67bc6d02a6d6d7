"""Unrolls the small triangular nests that walk packed storage."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass

from loopwright.analysis.linear import linear_form
from loopwright.dialects import cxx, looptransform, prog

_MOST_ITERATIONS = 55
"""A 10 x 10 triangle. Beyond that the loops' own cost no longer matters, and the size of the code does."""


@dataclass(frozen=True)
class UnrollPackedTrianglesPass(ModulePass):
    """Makes straight-line code of a small triangular nest with a running index, whose loops cost more than its body.

    for i in 0..1, j in 0..i { m(i, j) = p[k++] }  ->  m(0, 0) = p[k++]; m(1, 0) = p[k++]; m(1, 1) = p[k++]
    """

    name = "unroll-packed-triangles"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if not prog.settings_of(op).auto:
            return
        for procedure in prog.procedures_in(op):
            if not procedure.has(cxx.DIRECTED):
                for outer, inner in _triangles_in(procedure):
                    _unroll(outer, inner)


def _triangles_in(procedure: prog.ProcedureOp) -> list[tuple[prog.LoopOp, prog.LoopOp]]:
    found = []
    for outer in (each for each in prog.statements_in(procedure) if isinstance(each, prog.LoopOp)):
        loops = [each for each in prog.statements_in(outer.body) if isinstance(each, prog.LoopOp | prog.WhileOp)]
        inner = loops[0] if len(loops) == 1 and loops[0].parent_op() is outer else None
        if isinstance(inner, prog.LoopOp) and _steps_an_index(inner) and _is_small_triangle(outer, inner):
            found.append((outer, inner))
    return found


def _steps_an_index(loop: prog.LoopOp) -> bool:
    writes = (op for op in prog.walk(loop.body) if isinstance(op, prog.StoreOp | prog.AccessOp))
    places = (op.place for op in writes if isinstance(op, prog.StoreOp) or op.mode.data != "read")
    return any(_is_outer_integer(place, loop) for place in places)


def _is_outer_integer(place: SSAValue, loop: prog.LoopOp) -> bool:
    is_variable = isinstance(place.owner, prog.VariableOp) and not loop.is_ancestor(place.owner)
    return is_variable and hasattr(prog.content_of(place), "signedness")


def _is_small_triangle(outer: prog.LoopOp, inner: prog.LoopOp) -> bool:
    rows = _values(outer, {})
    if rows is None or len(rows) > _MOST_ITERATIONS:
        return False
    columns = [_values(inner, {outer.counter: row}) for row in rows]
    lengths = [len(each) for each in columns if each is not None]
    return len(lengths) == len(rows) and len(set(lengths)) > 1 and sum(lengths) <= _MOST_ITERATIONS


def _values(loop: prog.LoopOp, counters: Mapping[SSAValue, int]) -> range | None:
    """Those of its counter, if they follow from these."""
    numbers = []
    for form in map(linear_form, loop.range):
        loads = {term.value.owner: factor for term, factor in form.terms.items()}
        known = [
            factor * counters[op.place]
            for op, factor in loads.items()
            if isinstance(op, prog.LoadOp) and op.place in counters
        ]
        if len(known) != len(loads):
            return None
        numbers.append(form.constant + sum(known))
    first, last, step = numbers
    return range(first, last + (1 if step > 0 else -1), step)


def _unroll(outer: prog.LoopOp, inner: prog.LoopOp) -> None:
    from loopwright.lowering.looptransform.apply import apply_requests

    prog.remark(outer, "decision", "unrolled fully: it walks a small packed triangle")
    requests = [prog.Builder.before(loop).add(looptransform.UnrollOp(flags=["hint"])) for loop in (outer, inner)]
    apply_requests(requests)
