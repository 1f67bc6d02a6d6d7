"""What is left of the dialect, to core IR."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from math import prod

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, i64
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass

from loopwright.dialects import prog, withloop
from loopwright.dialects.withloop import terms
from loopwright.dialects.withloop.terms import apply
from loopwright.lowering.withloop.facts import statement_of, users_of

_MOST_ELEMENTS = 4096
_MOST_ELEMENTS_IN_RECURSION = 128


@dataclass(frozen=True)
class ToProgPass(ModulePass):
    """Lowers selections, copies and checks. A modest array of fixed shape that is never handed on leaves the heap."""

    name = "withloop-to-prog"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        is_program = any(each.has("program") for each in prog.procedures_in(op))
        for procedure in prog.procedures_in(op):
            most = _MOST_ELEMENTS_IN_RECURSION if procedure.has("recursive") else _MOST_ELEMENTS
            for each in prog.statements_in(procedure):
                if isinstance(each, prog.VariableOp) and _fits_in_frame(each, most):
                    _put_in_frame(each)
                elif isinstance(each, prog.VariableOp) and withloop.is_array(each.place):
                    # Every path frees what it owns, so only an error that returns to a host needs the scope's help.
                    each.add_flags("zero_based", *["raw"] * is_program)
        # A check is rewritten from its terms, so it goes before the selections in it.
        for each in [each for each in prog.walk(op) if isinstance(each, withloop.CheckOp)]:
            _check(prog.Builder.before(statement_of(each)), each)
            prog.erase(statement_of(each))
        for each in list(prog.walk(op)):
            match each:
                case withloop.SelectOp():
                    builder = prog.Builder.before(each)
                    loaded = builder.load(_element(builder, each.array, each.indices))
                    prog.replace_op(each, builder.convert(loaded, each.result.type))
                case withloop.PutOp():
                    builder = prog.Builder.before(each)
                    place = _element(builder, each.array, each.indices)
                    builder.store(builder.convert(each.value, prog.content_of(place)), place)
                    prog.erase(each)
                case prog.CallOp() if each.has("bind_c"):
                    builder = prog.Builder.before(each)
                    each.operands = [builder.target(given) for given in each.operands]
                case prog.AllocateOp():
                    each.add_flags("fresh")
                case withloop.StartOp():
                    prog.Builder.before(each).call("lw_sac_start", int(prog.settings_of(op).output == "source"))
                    prog.erase(each)
                case withloop.WrapOp():
                    _wrap(each)
                case withloop.CopyOp():
                    _copy(prog.Builder.before(statement_of(each)), each)
                    prog.erase(statement_of(each))
        if (settings := prog.settings_of(op)).auto and (settings.target, settings.output) == ("cpu", "native"):
            for each in [each for each in prog.statements_in(op) if isinstance(each, prog.VariableOp)]:
                if allocation := _allocation_for_a_cell(each):
                    _make_automatic(each, allocation)


def _fits_in_frame(variable: prog.VariableOp, most: int) -> bool:
    if not withloop.is_array(variable.place) or variable.storage.data != prog.Storage.LOCAL:
        return False
    users = [use.operation for use in variable.place.uses]
    is_handed_on = any(
        isinstance(op, prog.CallOp | prog.PointOp | prog.DerefOp)
        or (isinstance(op, withloop.CopyOp) and op.has("move"))
        for op in users
    )
    return not is_handed_on and prod(each or most + 1 for each in withloop.storage_type(variable.place).shape) <= most


def _put_in_frame(variable: prog.VariableOp) -> None:
    content = withloop.storage_type(variable.place)
    for user in [use.operation for use in variable.place.uses]:
        if isinstance(user, prog.AllocateOp | prog.DeallocateOp):
            prog.erase(statement_of(user))
    bounds = [bound for extent in content.shape for bound in (0, (extent or 0) - 1)]
    prog.replace_op(variable, prog.Builder.before(variable).variable(variable.spelling.data, content, lambda: bounds))


def _allocation_for_a_cell(variable: prog.VariableOp) -> prog.AllocateOp | None:
    """Of a work array that each index of a generator makes once."""
    loop = variable.parent_op()
    if not withloop.is_array(variable.place) or not isinstance(loop, prog.LoopOp) or not loop.has(withloop.AXIS):
        return None
    match [op for op in users_of(variable.place) if not isinstance(op, prog.DerefOp | prog.DeallocateOp)]:
        case [prog.AllocateOp() as allocation] if statement_of(allocation).parent is variable.parent:
            return allocation
    return None


def _make_automatic(variable: prog.VariableOp, allocation: prog.AllocateOp) -> None:
    """Threads and lanes can then each have one for all their iterations."""
    builder, content = prog.Builder.before(statement_of(allocation)), withloop.storage_type(variable.place)
    array = builder.variable(
        variable.spelling.data,
        content,
        lambda: [builder.convert(builder.copy(each), i64) for each in allocation.bounds],
    )
    for user in users_of(variable.place):
        if isinstance(user, prog.DerefOp):
            prog.replace_op(user, array)
        else:
            prog.erase(statement_of(user))
    prog.erase(variable)


def _element(builder: prog.Builder, array: SSAValue, indices: Sequence[SSAValue]) -> SSAValue:
    return builder.element(builder.target(array), *reversed(indices))


def _wrap(op: withloop.WrapOp) -> None:
    builder, extent = prog.Builder.before(op), prog.integer_value(op.extent)
    prog.replace_op(op, builder.apply("mod", op.index, op.extent if extent else builder.apply("max", op.extent, 1)))


def _check(builder: prog.Builder, op: withloop.CheckOp) -> None:
    applies, lowest, highest, extent = map(terms.term_of, op.operands)
    is_below = apply("lt", lowest, terms.ZERO)
    fails = apply("and", applies, apply("or", is_below, apply("ge", highest, extent)))
    with builder.if_(lambda: terms.emit(builder, fails, is_index=True), ["unlikely"]), builder.statement():
        index = lowest if lowest == highest else apply("select", is_below, lowest, highest)
        shown = [builder.convert(each, i64) for each in terms.emit_indices(builder, (index, extent))]
        builder.add(prog.FailOp("the index {} is outside an axis of extent {}", shown))


def _copy(builder: prog.Builder, op: withloop.CopyOp) -> None:
    target, source = op.operands
    if op.has("move"):
        with builder.statement():
            builder.add(prog.PointOp(target, options={"target": builder.target(source)}))
            builder.add(prog.PointOp(source))
        return
    content = prog.content_of(source)
    content = content.target if isinstance(content, prog.AllocatableType) else content
    assert isinstance(content, prog.ArrayType)
    # The source may have room to spare, so a fixed extent of either counts.
    own = withloop.storage_type(target) if withloop.is_array(target) else prog.content_of(target)
    assert isinstance(own, prog.ArrayType)
    shape = [other if one is None else one for one, other in zip(content.shape, own.shape, strict=True)]

    def bounds(axis: int) -> list[SSAValue]:
        extent = shape[axis]
        last = builder.inquire(prog.Inquiry.UPPER, builder.target(source), axis) if extent is None else extent - 1
        return [builder.constant(0), builder.operand(last, i64)]

    def steps(axis: int) -> list[SSAValue]:
        return [*bounds(axis), builder.constant(1)]

    if withloop.is_array(target):
        with builder.statement():
            limits = [each for axis in range(len(shape)) for each in bounds(axis)]
            builder.add(prog.AllocateOp(target, limits, flags=["fresh"]))
    counters = [builder.variable("i", i64) for _ in shape]
    with ExitStack() as loops:
        for counter, axis in zip(counters, reversed(range(len(shape))), strict=True):
            loops.enter_context(builder.loop(counter, partial(steps, axis)))
        with builder.statement():
            value = builder.load(_element(builder, source, [builder.load(each) for each in counters]))
            builder.store(value, _element(builder, target, [builder.load(each) for each in counters]))
