"""Hands a loop transformation to the loop core, which checks and applies it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from xdsl.ir import Operation

from loopwright.dialects import claw, looptransform, prog
from loopwright.lowering.claw import editing

_PREFIX = "claw."


def named(loops: Iterable[prog.LoopOp]) -> list[str]:
    """Names that last until the next transformation is over."""
    names = []
    for number, loop in enumerate(loops):
        names.append(f"{_PREFIX}{number}")
        loop.set(names=prog.words([*loop.words_of("names"), names[-1]]))
    return names


def transform(request: looptransform.RequestOp, loops: Sequence[prog.LoopOp], origin: Operation) -> prog.LoopOp:
    """Gives the outermost loop of the result, which gets the requests that waited at any of the `loops`."""
    from loopwright.lowering.looptransform.apply import apply_request  # It brings isl, which is slow to import.

    waiting = [each for loop in loops for each in editing.markers_of(loop) if isinstance(each, claw.Request)]
    scope = loops[0].parent_op()
    assert scope is not None
    for each in waiting:
        editing.set_aside(each)
    prog.Builder.before(loops[0]).add(request).location = origin.location
    try:
        apply_request(request)
    finally:
        results = _take_names(scope)
        if results:
            editing.move_all(prog.Builder.before(results[0]), _without_repeats(waiting))
    if not results:
        raise editing.refusal("no-loop", origin, "no loop is left after this directive")
    return results[0]


def _take_names(scope: Operation) -> list[prog.LoopOp]:
    loops = [op for op in prog.statements_in(scope) if isinstance(op, prog.LoopOp)]
    loops = [op for op in loops if any(name.startswith(_PREFIX) for name in op.words_of("names"))]
    for op in loops:
        op.set(names=prog.words(name for name in op.words_of("names") if not name.startswith(_PREFIX)))
    return loops


def _without_repeats(requests: Sequence[Operation]) -> list[Operation]:
    """Of loops that were joined, the first one's order and directives count."""
    first: dict[object, Operation] = {}
    for each in requests:
        first.setdefault(each if isinstance(each, claw.ReshapeOp | claw.FusionOp) else each.name, each)
    return list(first.values())
