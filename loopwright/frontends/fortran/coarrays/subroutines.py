"""The collective and atomic subroutines, and `event_query`."""

from __future__ import annotations

from contextlib import ExitStack

from xdsl.dialects.builtin import i1, i64
from xdsl.ir import SSAValue

from loopwright.dialects import coarray, prog
from loopwright.frontends.fortran.coarrays import access
from loopwright.frontends.fortran.coarrays.control import (
    check_allowed,
    control,
    reports,
    shared_variable,
    unless_failed,
    value_or_zero,
)
from loopwright.frontends.fortran.intrinsics.calls import Call
from loopwright.frontends.fortran.intrinsics.signatures import subroutine
from loopwright.frontends.fortran.semantics import calls, own_variables, units
from loopwright.frontends.fortran.semantics.datatypes import Category, Type
from loopwright.frontends.fortran.semantics.scopes import Kind, Scope
from loopwright.frontends.fortran.semantics.symbols import Interface, Static, Variable, made_name
from loopwright.frontends.fortran.semantics.typed import Argument, ProcedureDesignator

_REPORTS = "stat?:i0 errmsg?:s0"


def _operands(call: Call, image: str) -> dict[str, SSAValue]:
    lifter = call.lifter
    check_allowed(lifter, call.node, "a collective subroutine")
    data = lifter.definable(call["a"])
    if any(map(data.has, ("coindexed", "vector_subscript", "assumed_size"))) or data.type.is_polymorphic:
        call.refuse("a", "be a variable of this image, of known shape and type, without a vector subscript")
    call.check_range(image, 1)
    chosen = {"image": value_or_zero(lifter, call[image])} if call.get(image) else {}
    return {"a": lifter.place(data), **chosen, **reports(lifter, call.arguments)}


@subroutine("co_sum", f"a:irz. result_image?:i0 {_REPORTS}", is_pure=False)
@subroutine("co_min co_max", f"a:irs. result_image?:i0 {_REPORTS}", is_pure=False)
def _combine(call: Call) -> None:
    control(call.lifter, call.name, _operands(call, "result_image"))


def _has_allocatables(kind: Type) -> bool:
    return kind.derived is not None and kind.derived.has_allocatables


@subroutine("co_broadcast", f"a:*. source_image:i0 {_REPORTS}", is_pure=False)
def _broadcast(call: Call) -> None:
    if _has_allocatables(call["a"].type):
        _broadcast_deeply(call)
    else:
        control(call.lifter, call.name, _operands(call, "source_image"))


def _broadcast_deeply(call: Call) -> None:
    """offered => a; sync all; if (this_image() /= source) a = offered[source]; sync all"""
    lifter, builder, data = call.lifter, call.builder, call["a"]
    if data.has("assumed_rank"):
        lifter.not_covered(data.node, "a broadcast of allocatable components, in an array whose rank is not known")
    pointer = prog.PointerType(lifter.ir_type(data.type, (None,) * data.rank))
    with builder.scope():
        offered = shared_variable(lifter, "offered", pointer)
        source = builder.temporary("source", lambda: lifter.index(call["source_image"]))
        token = builder.temporary("token", lambda: builder.constant(0))
        with builder.statement():
            builder.add(prog.PointOp(offered, options={"target": _operands(call, "source_image")["a"]}))
        with builder.statement():
            # Unlike a plain barrier, this finds a source that does not exist, or that the images do not agree on.
            control(lifter, call.name, {"a": token, "image": builder.load(source), **reports(lifter, call.arguments)})

        def is_receiver() -> SSAValue:
            return builder.apply("ne", builder.value(coarray.QueryOp("this_image")), builder.load(source))

        with unless_failed(lifter, call.arguments):
            with builder.if_(is_receiver), builder.statement():
                window = builder.value(coarray.WindowOp({"image": builder.load(source)}))
                theirs = builder.target(builder.value(coarray.RemoteOp(offered, window)))
                builder.add(prog.AssignOp(builder.load(theirs), lifter.place(data)))
            with builder.statement():
                control(lifter, "sync_all", reports(lifter, call.arguments))


@subroutine("co_reduce", f"a:*. operation:p result_image?:i0 {_REPORTS}", is_pure=False)
def _reduce(call: Call) -> None:
    lifter, kind, operation = call.lifter, call["a"].type, call["operation"]
    assert isinstance(operation, ProcedureDesignator)
    interface = operation.interface
    variables = [*(interface.dummies or ()), *filter(None, [interface.result])]
    fits = all(each.type.same_as(kind) and each.is_scalar and not each.is_box for each in variables)
    if not interface.has("pure") or len(variables) != 3 or interface.result is None or not fits:
        call.refuse("operation", f"be a pure function of two scalars, with a result, of type {kind}")
    if _has_allocatables(kind):
        lifter.not_covered(call["a"].node, "a reduction of allocatable components")
    if lifter.is_source:
        _operands(call, "result_image")
        return
    symbol = f"{lifter.scope.prefix}reduce{next(lifter.serial)}"
    held = Variable(made_name("operation", call.node))
    held.type, held.interface, held.static = operation.type, interface, Static(f"{symbol}.operation")
    lifter.statics.reserve(held.static, 2 * prog.WORD, call.builder.location, ("private",))
    _define_step(call, symbol, held)
    call.builder.store(lifter.value(operation), lifter.variable(held, held.node).locate())
    step = call.builder.value(prog.ProcedureValueOp(symbol))
    control(lifter, call.name, _operands(call, "result_image") | {"operation": step})


def _define_step(call: Call, symbol: str, operation: Variable) -> None:
    """left = operation(left, right), however the operation takes its arguments."""
    lifter, interface = call.lifter, Interface()
    interface.dummies = [Variable(made_name(name, call.node)) for name in ("left", "right")]
    kind = call["a"].type
    has_any_length = kind.category is Category.CHARACTER and kind.length is None
    for dummy in interface.dummies:
        dummy.type, dummy.attributes = kind, ("dummy", *["assumed_length"] * has_any_length)
    op = prog.ProcedureOp(symbol, "reduce", ["private"])
    lifter.define(op)
    with units.frame_of(lifter, op, Scope(Kind.PROCEDURE, None)):
        own_variables.declare_arguments(lifter, interface)
        left, right = (lifter.variable(dummy, dummy.node) for dummy in interface.dummies)
        name = made_name(operation.name, call.node)
        reference = calls.direct(lifter, operation, name, [Argument(None, left), Argument(None, right)])
        with lifter.statement(call.node):
            lifter.assign(left, calls.result_of(lifter, reference, call.node))


def _atom(call: Call, is_changed: bool = True) -> SSAValue:
    atom = call["atom"]
    if not atom.has("coindexed") and not atom.has("in_coarray"):
        call.refuse("atom", "be a coarray, or a part of one")
    if atom.type.kind != 4:
        call.refuse("atom", "be of kind atomic_int_kind or atomic_logical_kind")
    return call.lifter.place(call.lifter.definable(atom) if is_changed else atom)


def _as_atom(call: Call, name: str) -> SSAValue:
    value = call.lifter.value(call.lifter.convert(call[name], call["atom"].type))
    return call.builder.apply("select", value, 1, 0, kind=i64) if value.type == i1 else call.builder.convert(value, i64)


def _perform(call: Call, action: str, atom: SSAValue, *values: SSAValue, into: str = "old") -> None:
    builder, lifter = call.builder, call.lifter
    result = builder.value(coarray.AtomicOp(action, atom, *values))
    if call.get(into):
        place = lifter.place(lifter.definable(call[into]))
        value = builder.apply("ne", result, 0) if call[into].type.category is Category.LOGICAL else result
        builder.store(builder.convert(value, prog.content_of(place)), place)
    if stat := call.get("stat"):
        window = access.window_of(atom)
        outcome = access.failure_of(builder, window) if window else builder.constant(0)
        with ExitStack() as guards:
            if stat.has("optional"):
                guards.enter_context(builder.if_(lambda: builder.inquire(prog.Inquiry.PRESENT, lifter.box(stat))))
                guards.enter_context(builder.statement())
            builder.store(builder.convert(outcome, lifter.ir_type(stat.type)), reports(lifter, {"stat": stat})["stat"])


@subroutine("atomic_define", "atom:i0 value:i0 stat?:i0|atom:l0 value:l0 stat?:i0", is_pure=False)
def _define(call: Call) -> None:
    _perform(call, "define", _atom(call), _as_atom(call, "value"))


@subroutine("atomic_ref", "value:i0 atom:i0 stat?:i0|value:l0 atom:l0 stat?:i0", is_pure=False)
def _reference(call: Call) -> None:
    _perform(call, "ref", _atom(call, is_changed=False), into="value")


@subroutine("atomic_add atomic_and atomic_or atomic_xor", "atom:i0 value:i0 stat?:i0", is_pure=False)
@subroutine(
    "atomic_fetch_add atomic_fetch_and atomic_fetch_or atomic_fetch_xor",
    "atom:i0 value:i0 old:=atom0 stat?:i0",
    is_pure=False,
)
def _update(call: Call) -> None:
    _perform(call, call.name.rpartition("_")[2], _atom(call), _as_atom(call, "value"))


@subroutine("atomic_cas", "atom:il0 old:=atom0 compare:=atom0 new:il0 stat?:i0", is_pure=False)
def _compare_and_swap(call: Call) -> None:
    _perform(call, "cas", _atom(call), _as_atom(call, "new"), _as_atom(call, "compare"))


@subroutine("event_query", "event:d0 count:i0 stat?:i0", is_pure=False)
def _event_query(call: Call) -> None:
    event = access.require_type(call.lifter, call["event"], "event_type", "the event")
    if event.has("coindexed"):
        call.refuse("event", "be this image's own")
    _perform(call, "ref", access.word_of(call.lifter, event), into="count")
