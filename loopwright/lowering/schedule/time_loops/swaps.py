"""Unrolls a loop whose buffers change places, until each is back where it began.

for t { S(a, b); swap(a, b) }  ->  for t by 2 { S(a, b); if (t < last) S(b, a) }; for t { swap(a, b) }

A handle is a variable that says where a buffer is: a C pointer, or a Fortran pointer or allocatable.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import partial

from xdsl.dialects.builtin import AnyFloat, ComplexType, IntegerType
from xdsl.ir import Operation, SSAValue

from loopwright.analysis.effects import Access, effects_of
from loopwright.analysis.places import has_flag
from loopwright.dialects import prog
from loopwright.lowering.ranges import HeldRange, set_bounds

_LONGEST_PERIOD = 3
_Holdings = dict[SSAValue, SSAValue | None]
"""For each handle that has changed, the one that held its buffer at the start; None if it is empty."""


def copy_of_body(b: prog.Builder, ops: Iterable[Operation], renamed: Mapping[SSAValue, SSAValue]) -> None:
    copies = dict(renamed)
    for op in ops:
        b.move(op.clone(copies))


def last_of(b: prog.Builder, held: HeldRange) -> SSAValue:
    return held.counter_after(b, b.apply("sub", b.load(held.trips), 1))


def _is_handle(place: SSAValue) -> bool:
    content = prog.content_of(place)
    is_kind = isinstance(content, prog.BoxType) or (content == prog.ADDRESS and not has_flag(place, "target"))
    return is_kind and isinstance(place.owner, prog.VariableOp) and not has_flag(place, "may_overlap", "volatile")


def _leaves_handles_alone(write: Access, loop: prog.LoopOp) -> bool:
    is_own = isinstance(write.place.owner, prog.VariableOp) and loop.is_ancestor(write.place.owner)
    return is_own or isinstance(prog.content_of(write.place), IntegerType | AnyFloat | ComplexType | prog.LogicalType)


def _source_of(value: SSAValue | None) -> SSAValue | None:
    op = value.owner if value else None
    return op.operands[0] if isinstance(op, prog.LoadOp | prog.DerefOp) and _is_handle(op.operands[0]) else None


def _moves_handles(op: Operation) -> bool:
    """Whether an op does nothing but declare handles and pass buffers among them."""
    match op:
        case prog.StatementOp() | prog.BlockOp():
            return not op.body.block.is_empty and all(map(_moves_handles, op.body.block.ops))
        case prog.VariableOp():
            return _is_handle(op.place) and op.storage.data == prog.Storage.LOCAL
        case prog.LoadOp() | prog.DerefOp():
            return _is_handle(op.operands[0])
        case prog.StoreOp():
            return _is_handle(op.place) and _source_of(op.value) is not None
        case prog.DeallocateOp():
            return _is_handle(op.box) and op.has("if_allocated") and not op.values
        case prog.PointOp():
            source = _source_of(op.named.get("target"))
            is_whole = not op.values or (source is not None and source.type == op.box.type and not op.bounds)
            return _is_handle(op.box) and is_whole
    return False


def _follow(statement: Operation, holdings: _Holdings, freed: set[SSAValue | None]) -> None:
    read: dict[SSAValue | None, SSAValue | None] = {None: None}
    for op in (statement, *prog.walk(statement)):
        match op:
            case prog.VariableOp():
                holdings[op.place] = None
            case prog.LoadOp() | prog.DerefOp():
                read[op.results[0]] = holdings.get(op.operands[0], op.operands[0])
            case prog.StoreOp():
                holdings[op.place] = read[op.value]
            case prog.PointOp():
                holdings[op.box] = read[op.named.get("target")]
            case prog.DeallocateOp():
                freed.add(holdings.get(op.box, op.box))
                holdings[op.box] = None


def _uses_in(op: Operation, handles: set[SSAValue]) -> Iterator[tuple[Operation, SSAValue]]:
    return ((user, each) for user in (op, *prog.walk(op)) for each in user.operands if each in handles)


def _period(body: Sequence[Operation], moves: set[Operation], handles: set[SSAValue]) -> list[list[_Holdings]] | None:
    """For each step of one period and each op that works, the handles that it names and whose buffers they have."""
    holdings: _Holdings = {}
    freed: set[SSAValue | None] = set()
    steps, ends = [], []
    for _ in range(2 * _LONGEST_PERIOD):
        named: list[_Holdings] = []
        for op in body:
            if op in moves:
                _follow(op, holdings, freed)
            else:
                named.append({each: holdings.get(each, each) for _, each in _uses_in(op, handles)})
        steps.append(named)
        ends.append(dict(holdings))
    if any(buffer is None or buffer in freed for step in steps for named in step for buffer in named.values()):
        return None
    for length in range(1, _LONGEST_PERIOD + 1):
        if steps[:length] == steps[length : 2 * length] and ends[length - 1] == ends[2 * length - 1]:
            return steps[:length]
    return None


def unroll_swaps(loop: prog.LoopOp) -> None:
    """A new loop does the work. The original is left with only the swaps, and so still sets all that it did."""
    body = list(loop.body.block.ops)
    moves = set(filter(_moves_handles, body))
    work, step = [op for op in body if op not in moves], prog.integer_value(loop.range[2])
    handles = {each.place for each in effects_of(op for op in body if op in moves).writes}
    handles |= {op.results[0] for op in moves if op.results}
    uses, effects = [user for op in work for user, _ in _uses_in(op, handles)], effects_of(work)
    counted = [user for op in work for user, _ in _uses_in(op, {loop.counter})]
    is_only_read = all(isinstance(user, prog.LoadOp) for user in counted) and all(
        isinstance(user, prog.LoadOp | prog.DerefOp | prog.InquireOp) for user in uses
    )
    is_apart = not effects.others and all(_leaves_handles_alone(each, loop) for each in effects.writes)
    if not uses or not step or not is_only_read or not is_apart:
        return
    period = _period(body, moves, handles)
    if period is None:
        return
    b, kind = prog.Builder.before(loop), prog.content_of(loop.counter)
    held = HeldRange.of(loop, b)
    first = b.temporary("first", lambda: b.convert(b.load(held.first), kind))
    last = b.temporary("last", lambda: b.convert(last_of(b, held), kind))
    counter = b.variable("step", kind)

    def has_step(ahead: int) -> SSAValue:
        return b.apply("le" if step > 0 else "ge", b.apply("add", b.load(counter), ahead * step), b.load(last))

    with b.loop(counter, lambda: [b.load(first), b.load(last), step * len(period)]):
        for ahead, named in enumerate(period):
            with ExitStack() as guards:
                if ahead:
                    guards.enter_context(b.if_(partial(has_step, ahead)))
                _copy_step(b, zip(work, named, strict=True), loop.counter, counter, ahead * step)
    for op in reversed(work):
        prog.erase(op)
    set_bounds(b, loop, lambda: [b.load(first), b.load(last), step])


def _copy_step(
    b: prog.Builder, work: Iterable[tuple[Operation, _Holdings]], old: SSAValue, counter: SSAValue, ahead: int
) -> None:
    copies = {old: counter}
    for op, named in work:
        copies |= {handle: buffer for handle, buffer in named.items() if buffer is not None}
        for each in list(prog.walk(b.move(op.clone(copies)))):
            if ahead and isinstance(each, prog.LoadOp) and each.place is counter:
                here = prog.Builder.before(each)
                each.result.replace_all_uses_with(here.apply("add", here.load(counter), ahead))
                prog.erase(each)
