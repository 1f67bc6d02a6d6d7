"""Finds another image's window once before a loop, which then sees an array at a fixed address."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, i64
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from loopwright.analysis.effects import expression_ops
from loopwright.analysis.places import has_flag, is_indirect, may_overlap, path_of
from loopwright.dialects import coarray, prog

_COMPUTATIONS = (prog.ConstantOp, prog.ApplyOp, prog.LoadOp, prog.PartOp, prog.InquireOp, coarray.CoboundOp)
_STRUCTURE = (prog.StatementOp, prog.LoopOp, prog.IfOp, prog.BlockOp, prog.ConditionalOp, prog.YieldOp, prog.VariableOp)
_QUIET = (*_COMPUTATIONS, *_STRUCTURE, prog.StoreOp, prog.AssignOp, coarray.WindowOp, coarray.RemoteOp, coarray.QueryOp)


@dataclass(frozen=True)
class HoistWindows(ModulePass):
    """Takes the window of an image that every iteration names out of a loop nest.

    do i = 1, n; x(i) = a(i)[k]; end do  ->  if (n >= 1) w = window(k); do i = 1, n; x(i) = a(i)[w]; end do

    Only loops that do nothing but compute are left, so nobody can tell that a bad image index is reported sooner.
    """

    name = "hoist-windows"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if prog.settings_of(op).level < 2:
            return
        written: dict[prog.LoopOp, list[SSAValue] | None] = {}
        for window in [each for each in prog.walk(op) if isinstance(each, coarray.WindowOp)]:
            loops: list[prog.LoopOp] = []
            while (loop := _loop_that_always_runs(loops[-1] if loops else window)) is not None:
                if loop not in written:
                    written[loop] = _places_written_by(loop)
                needed = [*window.values, *(bound for inner in loops for bound in inner.range)]
                places = written[loop]
                if places is None or not _can_precede(needed, loop, places) or not _can_precede(loop.range, loop, ()):
                    break
                loops.append(loop)
            if loops:
                _hoist(window, loops)


def _loop_that_always_runs(op: Operation) -> prog.LoopOp | None:
    """In each of its iterations, this op."""
    parent = op.parent_op()
    if isinstance(parent, prog.StatementOp | prog.BlockOp) or (
        isinstance(parent, prog.IfOp) and op.parent is parent.test.block
    ):
        return _loop_that_always_runs(parent)
    if not isinstance(parent, prog.LoopOp) or op.parent is not parent.body.block:
        return None
    is_a_statement = not isinstance(parent.parent_op(), prog.ConstructorOp | prog.StatementOp)
    return parent if is_a_statement and prog.integer_value(parent.range[2]) else None


def _places_written_by(loop: prog.LoopOp) -> list[SSAValue] | None:
    """None if it does more than compute."""
    places = [loop.counter]
    for op in prog.walk(loop):
        is_function = isinstance(op, prog.CallOp) and op.has("pure") and bool(op.results)
        is_intrinsic = isinstance(op, prog.IntrinsicOp) and not op.has("impure") and bool(op.results)
        if not (isinstance(op, _QUIET) or is_function or is_intrinsic):
            return None
        if isinstance(op, prog.StoreOp | prog.AssignOp | prog.VariableOp):
            places.append(op.place)
        elif isinstance(op, prog.LoopOp):
            places.append(op.counter)
    return places


def _can_precede(values: Iterable[SSAValue], loop: prog.LoopOp, written: Sequence[SSAValue]) -> bool:
    for op in (op for value in values for op in expression_ops(value)):
        is_own_image = isinstance(op, coarray.QueryOp) and not op.values
        if not (isinstance(op, _COMPUTATIONS) or is_own_image) or any(
            _is_declared_in(loop, each) for each in op.operands
        ):
            return False
        is_read = isinstance(op, prog.LoadOp | prog.DerefOp)
        if is_read and any(_may_change(place, op.operands[0]) for place in written):
            return False
    return True


def _is_declared_in(loop: prog.LoopOp, value: SSAValue) -> bool:
    return isinstance(value.owner, prog.Declaration) and loop.is_ancestor(value.owner)


def _may_change(written: SSAValue, read: SSAValue) -> bool:
    path = path_of(read)
    if isinstance(path_of(written).root.owner, coarray.RemoteOp):
        return is_indirect(path) or has_flag(path.root, "target", "volatile")
    return has_flag(path.root, "volatile") or may_overlap(written, read)


def _hoist(window: coarray.WindowOp, loops: Sequence[prog.LoopOp]) -> None:
    """The loops are given from the inside out."""
    builder = prog.Builder.before(loops[-1])

    def iterates(loop: prog.LoopOp) -> SSAValue:
        first, last, step = loop.range
        return builder.apply(
            "le" if (prog.integer_value(step) or 0) > 0 else "ge", builder.copy(first), builder.copy(last)
        )

    found = builder.variable("window", i64)
    builder.set(found, lambda: 0)
    with ExitStack() as guards:
        for loop in reversed(loops):
            guards.enter_context(builder.if_(partial(iterates, loop)))
        builder.set(found, lambda: builder.copy(window.result))
    unused = expression_ops(window.result)
    window.result.replace_all_uses_with(prog.Builder.before(window).load(found))
    while erased := [op for op in unused if op.parent is not None and op.results[0].first_use is None]:
        for op in erased:
            prog.erase(op)
