"""Image control statements and collectives, as calls of the runtime."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from xdsl.dialects.builtin import i64
from xdsl.ir import Attribute, SSAValue

from loopwright.dialects import coarray, prog
from loopwright.lowering.coarray.cobounds import given_to
from loopwright.lowering.coarray.images import runtime
from loopwright.lowering.io.descriptions import category_of
from loopwright.lowering.io.runtime_call import RuntimeCall, is_array

_COMBINATIONS = ("co_sum", "co_min", "co_max")


@dataclass(frozen=True)
class _Request:
    builder: prog.Builder
    op: coarray.ControlOp
    named: Mapping[str, SSAValue]

    def call(self, function: str) -> RuntimeCall:
        return runtime(self.builder, function)

    def at(self, function: str, key: str) -> RuntimeCall:
        """A call whose first argument is the address of a place."""
        return self.call(function).add(self.named[key], prog.Passing.REFERENCE, "inout")

    def reported(self, call: RuntimeCall) -> RuntimeCall:
        return call.storage(self.named.get("stat"), "inout").storage(self.named.get("errmsg"), "inout").where()

    def run(self, call: RuntimeCall) -> None:
        self.reported(call).build()

    def result(self, call: RuntimeCall, kind: Attribute) -> SSAValue:
        return self.reported(call).build(kind).results[0]


def lower(builder: prog.Builder, op: coarray.ControlOp) -> None:
    _ACTIONS[op.action.data](_Request(builder, op, op.named))


def atomic(builder: prog.Builder, op: coarray.AtomicOp) -> SSAValue:
    call = runtime(builder, "atomics_apply").number(coarray.ATOMIC_ACTIONS.index(op.action.data))
    call.storage(op.atom, "inout")
    operands: list[prog.Operand] = [*op.values, 0, 0]
    for operand in operands[:2]:
        call.number(operand)
    return call.build(i64).results[0]


def _sync_images(request: _Request) -> None:
    images = request.named.get("images")
    if images is None:
        request.run(request.call("sync_everyone"))
    elif is_array(images):
        request.run(request.call("sync_images").descriptor(images))
    else:
        request.run(request.call("sync_image").number(images))


def _form_team(request: _Request) -> None:
    named = request.named
    call = request.call("teams_form").number(named["number"]).number(named.get("new_index", 0))
    request.builder.store(request.result(call, prog.content_of(named["team"])), named["team"])


def _collective(request: _Request) -> None:
    action, data = request.op.action.data, request.named["a"]
    family = "combine" if action in _COMBINATIONS else action.removeprefix("co_")
    call = request.call(f"collectives_{family}_{'array' if is_array(data) else 'scalar'}")
    if action in _COMBINATIONS:
        call.number(_COMBINATIONS.index(action)).number(int(category_of(prog.content_of(data))))
    (call.descriptor if is_array(data) else call.storage)(data, "inout")
    request.reported(call.number(request.named.get("image", 0)))
    if "operation" in request.named:
        call.add(request.named["operation"], prog.Passing.VALUE)
    call.build()


def _size(request: _Request) -> SSAValue:
    builder = request.builder
    data = builder.target(request.named["box"])
    size = builder.inquire(prog.Inquiry.ELEMENT_SIZE, data)
    for dimension in range(prog.rank_of(prog.content_of(data))):
        size = builder.apply("mul", size, builder.inquire(prog.Inquiry.EXTENT, data, dimension))
    return size


def _on_box(request: _Request, function: str) -> RuntimeCall:
    return RuntimeCall(request.builder, f"coarrays_{function}").add(
        request.named["box"], prog.Passing.REFERENCE, "inout"
    )


def _share(request: _Request) -> None:
    size = _size(request)
    allocation = request.call("heap_allocate").number(request.builder.apply("add", size, coarray.HEADER_BYTES))
    block = request.result(allocation.add(request.named["box"], prog.Passing.REFERENCE, "inout"), prog.ADDRESS)
    _on_box(request, "share").add(block, prog.Passing.VALUE).number(0 if request.op.has("undefined") else size).build()
    for position, cobound in enumerate(given_to(request.op)):
        _on_box(request, "set_cobound").number(position).number(cobound).build()


def _unshare(request: _Request) -> None:
    if not request.op.has("undefined"):
        request.run(request.call("sync_all"))
    block = _on_box(request, "unshare").number(0 if request.op.has("undefined") else _size(request)).build(prog.ADDRESS)
    request.run(request.call("heap_release").add(block.results[0], prog.Passing.VALUE))


def _moved(request: _Request) -> None:
    builder, box = request.builder, request.named["box"]
    data = builder.inquire(prog.Inquiry.ADDRESS, builder.target(box))
    block = builder.apply("offset", data, builder.constant(-coarray.HEADER_BYTES))
    request.call("heap_moved").add(block, prog.Passing.VALUE).add(box, prog.Passing.REFERENCE, "inout").build()


def _lock(request: _Request) -> None:
    request.run(request.at("locks_lock", "lock").storage(request.named.get("acquired_lock"), "inout"))


_ACTIONS: dict[str, Callable[[_Request], object]] = {
    "sync_all": lambda it: it.run(it.call("sync_all")),
    "sync_memory": lambda it: it.run(it.call("sync_memory")),
    "sync_images": _sync_images,
    "sync_team": lambda it: it.run(it.call("sync_team").number(it.named["team"])),
    "form_team": _form_team,
    "change_team": lambda it: it.run(it.call("teams_change").number(it.named["team"])),
    "end_team": lambda it: it.run(it.call("teams_end")),
    "fail_image": lambda it: it.call("launch_fail_image").build(),
    "event_post": lambda it: it.run(it.at("events_post", "event").number(it.named.get("window", 0))),
    "event_wait": lambda it: it.run(it.at("events_wait", "event").number(it.named.get("until_count", 1))),
    "lock": _lock,
    "unlock": lambda it: it.run(it.at("locks_unlock", "lock")),
    "critical": lambda it: it.run(it.at("locks_enter_critical", "lock")),
    "end_critical": lambda it: it.at("locks_leave_critical", "lock").build(),
    **dict.fromkeys((*_COMBINATIONS, "co_broadcast", "co_reduce"), _collective),
    "share": _share,
    "unshare": _unshare,
    "moved": _moved,
}
