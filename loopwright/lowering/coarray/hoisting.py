"""Finds another image's window, or the target of its pointer, once before a loop."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial

from xdsl.context import Context
from xdsl.dialects.builtin import AnyFloat, ComplexType, IntegerType, ModuleOp, i64
from xdsl.ir import Operation, Region, SSAValue
from xdsl.passes import ModulePass

from loopwright.analysis.effects import expression_ops
from loopwright.analysis.places import has_flag, is_indirect, may_overlap, path_of
from loopwright.dialects import coarray, prog
from loopwright.dialects.prog.builder import AnyOp
from loopwright.lowering.coarray.access import pointer_targets
from loopwright.lowering.coarray.cobounds import Cobounds

_COMPUTATIONS = (
    *(prog.ConstantOp, prog.ApplyOp, prog.LoadOp, prog.PartOp, prog.InquireOp),
    *(coarray.CoboundOp, coarray.RemoteOp),
)
NUMBERS = (IntegerType, AnyFloat, ComplexType, prog.LogicalType)
_SINGLE = (prog.StatementOp, prog.ConstructorOp, prog.ForallOp, prog.WhereOp)
_QUIET = (
    *(prog.StatementOp, prog.LoopOp, prog.IfOp, prog.BlockOp, prog.ConditionalOp, prog.YieldOp, prog.VariableOp),
    *(prog.StoreOp, prog.AssignOp, prog.StructureOp, prog.ConstructorOp, prog.ItemOp),
    *(coarray.WindowOp, coarray.QueryOp, *_COMPUTATIONS),
)


@dataclass(frozen=True)
class HoistWindows(ModulePass):
    """Takes the window of an image that all iterations name alike out of a loop nest or an array statement.

    do i = 1, n; x(i) = a(i)[k]; end do  ->  if (n >= 1) w = window(k); do i = 1, n; x(i) = a(i)[w]; end do

    Only loops that do nothing but compute are left, so nobody can tell that a bad image index is reported sooner.
    """

    name = "hoist-windows"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        nests, windows = _Nests(), found_in(op, coarray.WindowOp)
        cobounds = Cobounds(found_in(op, coarray.ControlOp))
        variables: dict[Hashable, SSAValue] = {}
        done: set[Hashable] = set()
        for window in windows:
            way = nests.left_by(window, window.values)
            if (unit := _holder(way[-1]) if way else _array_statement_around(window)) is None:
                continue
            builder, key = prog.Builder.before(unit), (unit, _structure(window.result, cobounds))
            if key not in variables:
                variables[key] = builder.variable("window", i64)
                builder.set(variables[key], lambda: 0)
            if (key, *way) not in done:
                done.add((key, *way))
                with _if_all_run(builder, way):
                    builder.set(variables[key], partial(builder.copy, window.result))
            _replace(window.result, prog.Builder.before(window).load(variables[key]))


@dataclass(frozen=True)
class HoistRemotePointers(ModulePass):
    """Follows another image's pointer component once, so that a loop nest sees an ordinary pointer.

    do i = 1, n; x(i) = b[w]%p(i); end do  ->  if (n >= 1) q => b[w]%p; do i = 1, n; x(i) = q(i); end do

    That works only in shared memory, so the versions for spread images must have been made.
    """

    name = "hoist-remote-pointers"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        nests = _Nests()
        for target in [each for remote in found_in(op, coarray.RemoteOp) for each in pointer_targets(remote.place)]:
            is_last = target.parent is not None and not any(pointer_targets(target.place))
            if is_last and (way := nests.left_by(target, [target.place])):
                builder = prog.Builder.before(_holder(way[-1]))
                pointer = builder.variable("pointer", prog.content_of(target.base))
                with builder.statement():
                    builder.add(prog.PointOp(pointer))
                with _if_all_run(builder, way), builder.statement():
                    builder.add(prog.PointOp(pointer, options={"target": builder.copy(target.place)}))
                _replace(target.place, prog.Builder.before(target).target(pointer))


def found_in(module: ModuleOp, kind: type[AnyOp]) -> list[AnyOp]:
    return [op for op in prog.walk(module) if isinstance(op, kind)] if prog.settings_of(module).level >= 2 else []


def stands_alone(op: Operation) -> bool:
    """Whether it is a statement that others may be put around, unlike one in a constructor or a `forall`."""
    parent = op.parent_op()
    if parent is None or op.parent is None or isinstance(parent, prog.ProcedureOp):
        return True
    return not isinstance(parent, _SINGLE) and not isinstance(op.parent.last_op, prog.YieldOp) and stands_alone(parent)


def is_array_statement(op: Operation) -> bool:
    """One that only computes."""
    if not isinstance(op, prog.StatementOp):
        return False
    has_arrays = any(isinstance(each, prog.LoadOp) and prog.rank_of(each.result.type) for each in op.body.ops)
    return (has_arrays or isinstance(op.body.block.last_op, prog.AssignOp)) and _places_written_by(op) is not None


def _array_statement_around(window: coarray.WindowOp) -> Operation | None:
    statement = window.parent_op()
    assert statement is not None
    is_free = stands_alone(statement) and is_array_statement(statement) and _can_precede(window.values, statement, ())
    return statement if is_free else None


def _structure(value: SSAValue, cobounds: Cobounds) -> Hashable:
    """Equal for the windows of one image, also if different coarrays name it."""
    op = value.owner
    if isinstance(op, coarray.CoboundOp) and (known := cobounds.constant(op)) is not None:
        return known
    if not isinstance(op, Operation) or op.regions:
        return value
    return op.name, value.type, *op.properties.items(), *(_structure(each, cobounds) for each in op.operands)


class _Nests:
    def __init__(self) -> None:
        self._written: dict[prog.LoopOp, list[SSAValue] | None] = {}

    def left_by(self, op: Operation, values: Sequence[SSAValue]) -> list[Region]:
        """The bodies and branches around the op, from the inside out to a loop's body.

        In that loop, these values never change, and nor does whether each of those regions runs.
        """
        found: list[Region] = []
        way: list[Region] = []
        while (region := _region_that_always_runs(_holder(way[-1]) if way else op)) is not None:
            if isinstance(loop := _holder(region), prog.LoopOp):
                if loop not in self._written:
                    self._written[loop] = _places_written_by(loop)
                needed, places = [*values, *(each for inner in way for each in _deciders(inner))], self._written[loop]
                if places is None or not _can_precede(needed, loop, places) or not _can_precede(loop.range, loop, ()):
                    break
                found = [*way, region]
            way.append(region)
        return found


def _holder(region: Region) -> prog.Op:
    assert isinstance(region.parent, prog.Op)
    return region.parent


def _deciders(region: Region) -> Sequence[SSAValue]:
    """The range of its loop, or the condition of its branch."""
    return prog.yielded(_holder(region))


def _region_that_always_runs(op: Operation) -> Region | None:
    """The body or branch in each run of which this op runs."""
    parent, region = op.parent_op(), op.parent_region()
    if isinstance(parent, prog.StatementOp | prog.BlockOp):
        return _region_that_always_runs(parent)
    if not isinstance(parent, prog.IfOp | prog.LoopOp) or not stands_alone(parent):
        return None
    if region is parent.regions[0]:
        return _region_that_always_runs(parent)
    return region if isinstance(parent, prog.IfOp) or prog.integer_value(parent.range[2]) else None


def _places_written_by(unit: Operation) -> list[SSAValue] | None:
    """None if it does more than compute."""
    places = [unit.counter] if isinstance(unit, prog.LoopOp) else []
    for op in prog.walk(unit):
        is_function = isinstance(op, prog.CallOp) and op.has("pure") and bool(op.results)
        is_intrinsic = isinstance(op, prog.IntrinsicOp) and not op.has("impure") and bool(op.results)
        if not (isinstance(op, _QUIET) or is_function or is_intrinsic):
            return None
        if isinstance(op, prog.StoreOp | prog.AssignOp | prog.VariableOp):
            places.append(op.place)
        elif isinstance(op, prog.LoopOp):
            places.append(op.counter)
    return places


def _can_precede(values: Iterable[SSAValue], loop: Operation, written: Sequence[SSAValue]) -> bool:
    for op in (op for value in values for op in expression_ops(value)):
        is_own_image = isinstance(op, coarray.QueryOp) and not op.values
        if not (isinstance(op, _COMPUTATIONS) or is_own_image) or any(
            _is_declared_in(loop, each) for each in op.operands
        ):
            return False
        if isinstance(op, prog.LoadOp | prog.DerefOp) and any(_may_change(place, op) for place in written):
            return False
    return True


def _is_declared_in(loop: Operation, value: SSAValue) -> bool:
    return isinstance(value.owner, prog.Declaration) and loop.is_ancestor(value.owner)


def _may_change(written: SSAValue, read: prog.LoadOp | prog.DerefOp) -> bool:
    path = path_of(read.operands[0])
    if isinstance(read, prog.DerefOp) and isinstance(prog.element_of(prog.content_of(written)), NUMBERS):
        return False
    if has_flag(path.root, "volatile") or isinstance(path.root.owner, coarray.RemoteOp):
        return True
    if isinstance(path_of(written).root.owner, coarray.RemoteOp):
        return is_indirect(path) or has_flag(path.root, "target")
    return may_overlap(written, read.operands[0])


@contextmanager
def _if_all_run(builder: prog.Builder, way: Sequence[Region]) -> Iterator[None]:
    def runs(region: Region) -> SSAValue:
        if isinstance(branch := _holder(region), prog.IfOp):
            condition = builder.copy(_deciders(region)[0])
            return condition if region is branch.then else builder.apply("not", condition)
        first, last, step = _deciders(region)
        comparison = "le" if (prog.integer_value(step) or 0) > 0 else "ge"
        return builder.apply(comparison, builder.copy(first), builder.copy(last))

    with ExitStack() as guards:
        for region in reversed(way):
            guards.enter_context(builder.if_(partial(runs, region)))
        yield


def _replace(value: SSAValue, other: SSAValue) -> None:
    unused = expression_ops(value)
    value.replace_all_uses_with(other)
    while erased := [op for op in unused if op.parent is not None and op.results[0].first_use is None]:
        for op in erased:
            prog.erase(op)
