"""Hands a loop transformation to the loop core, which checks and applies it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile

from xdsl.ir import Operation

from loopwright.analysis.extents import constant_trips
from loopwright.dialects import claw, looptransform, prog
from loopwright.lowering.claw import editing
from loopwright.lowering.claw.recheck import shared_loops

_PREFIX = "claw."
_VEIL = "{0} "


def named(loops: Iterable[prog.LoopOp]) -> list[str]:
    """Names that last until the next transformation is over."""
    names = []
    for number, loop in enumerate(loops):
        names.append(f"{_PREFIX}{number}")
        loop.set(names=prog.words([*loop.words_of("names"), names[-1]]))
    return names


def transform(request: looptransform.RequestOp, loops: Sequence[prog.LoopOp], origin: Operation) -> prog.LoopOp:
    """Gives the outermost loop of the result, which gets the requests that waited at any of the `loops`."""
    from loopwright.lowering.looptransform.apply import apply_requests  # It brings isl, which is slow to import.

    waiting = [each for loop in loops for each in editing.markers_of(loop) if isinstance(each, claw.Request)]
    scope = loops[0].parent_op()
    assert scope is not None
    for each in waiting:
        editing.set_aside(each)
    stretch = _Stretch(loops, scope)
    prog.Builder.before(loops[0]).add(request).location = origin.location
    has_veils = sum(_veil(each) for loop in loops for each in editing.nest_of(loop))
    try:
        apply_requests([request], among=list(stretch.statements()))
    finally:
        if has_veils:
            _unveil(stretch)
        results = _take_names(stretch)
        if results:
            editing.move_all(prog.Builder.before(results[0]), _without_repeats(waiting))
    if not results:
        raise editing.refusal("no-loop", origin, "no loop is left after this directive")
    if not isinstance(request, looptransform.ParallelizeOp):
        ask_to_recheck(results[0], origin)
    return results[0]


class _Stretch:
    """What lies between the statements on either side of some loops, so that no directive searches its procedure."""

    def __init__(self, loops: Sequence[prog.LoopOp], scope: Operation) -> None:
        self.scope, self.block = scope, loops[0].parent
        self.before, self.after = editing.previous_statement(loops[0]), editing.next_statement(loops[-1])

    def ops(self) -> list[Operation]:
        if self.before is None or any(each and each.parent is not self.block for each in (self.before, self.after)):
            return [op for region in self.scope.regions for op in region.block.ops]
        return list(takewhile(lambda op: op is not self.after, editing.following(self.before)))

    def statements(self) -> Iterator[Operation]:
        return (inner for op in self.ops() for inner in (op, *prog.statements_in(op)))


def ask_to_recheck(nest: prog.LoopOp, origin: Operation) -> None:
    """The last directive that changed the nest is the one to name."""
    for earlier in editing.markers_of(nest):
        if isinstance(earlier, claw.RecheckOp):
            prog.erase(earlier)
    if any(shared_loops(nest)):
        prog.Builder.before(nest).add(claw.RecheckOp()).location = origin.location


def _veil(loop: prog.LoopOp) -> bool:
    """The loop core would drop a loop that never repeats, and refuse an empty one. Later directives may need both."""
    end = loop.bounds.block.last_op
    assert end is not None
    is_short, is_empty = constant_trips(loop)[1] in (0, 1), not editing.executable(loop.body.block.ops)
    if is_short:
        last = end.operands[1]
        end.operands[1] = prog.Builder.before(end).value(prog.UnknownOp([last], last.type, _VEIL))
    if is_empty:
        prog.Builder.at_end(loop.body).add(prog.StatementOp([_PREFIX]))
    return is_short or is_empty


def _unveil(stretch: _Stretch) -> None:
    for op in [inner for each in stretch.ops() for inner in (each, *prog.walk(each))]:
        if isinstance(op, prog.UnknownOp) and op.text is not None and op.text.data == _VEIL:
            op.result.replace_all_uses_with(op.operands[0])
            prog.erase(op)
        elif isinstance(op, prog.StatementOp) and op.has(_PREFIX):
            prog.erase(op)


def _take_names(stretch: _Stretch) -> list[prog.LoopOp]:
    loops = [op for op in stretch.statements() if isinstance(op, prog.LoopOp)]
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
