"""The pass."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, i64
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass

from loopwright.dialects import coarray, prif, prog
from loopwright.lowering.coarray.images import Images, asked, runtime
from loopwright.lowering.io.descriptions import category_of
from loopwright.lowering.io.runtime_call import RuntimeCall, is_array
from loopwright.support.diagnostics import NotCovered


@dataclass(frozen=True)
class LowerPrif(ModulePass):
    """Gives each call of PRIF its source position, and the form of its arguments that the runtime takes.

    prif.call "co_sum"(a)  ->  call images_collectives_combine_array(sum, real, descriptor of a, ..., "heat.f90:7:3")
    """

    name = "lower-prif"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        images = Images()
        for call in [each for each in prog.walk(op) if isinstance(each, prif.CallOp)]:
            request = _Request(prog.Builder.before(call), call, call.named, images)
            if (lowering := _LOWERINGS.get(call.procedure.data)) is None:
                raise NotCovered(prog.position_of(call), f"prif_{call.procedure.data}")
            result = lowering(request)
            if call.result is not None:
                assert isinstance(result, SSAValue)
                call.result.replace_all_uses_with(result)
            prog.erase(call)


@dataclass(frozen=True)
class _Request:
    builder: prog.Builder
    op: prif.CallOp
    named: dict[str, SSAValue]
    images: Images

    def call(self, function: str, *numbers: str) -> RuntimeCall:
        """Its first arguments are these numbers, or zero for those that are absent."""
        call = runtime(self.builder, function)
        for key in numbers:
            call.number(self.named.get(key, 0))
        return call

    def at(self, function: str, key: str) -> RuntimeCall:
        """A call whose first argument is the address of a place."""
        return self.call(function).add(self.named[key], prog.Passing.REFERENCE, "inout")

    def reported(self, call: RuntimeCall) -> RuntimeCall:
        return call.storage(self.named.get("stat"), "inout").storage(self.named.get("errmsg"), "inout").where()

    def run(self, call: RuntimeCall) -> SSAValue | None:
        return self.build(self.reported(call))

    def build(self, call: RuntimeCall) -> SSAValue | None:
        return call.build(self.op.result.type if self.op.result else None).result

    def own_state(self, name: str) -> SSAValue:
        return self.builder.load(self.images.state(self.op, name))


def _sync_images(request: _Request) -> None:
    images = request.named.get("image_set")
    if images is None:
        request.run(request.call("sync_everyone"))
    elif is_array(images):
        request.run(request.call("sync_images").descriptor(images))
    else:
        request.run(request.call("sync_image").number(images))


def _collective(request: _Request) -> None:
    named, action = request.named, request.op.procedure.data.split("_")[1]
    data, family = named["a"], "combine" if action in prif.COMBINATIONS else action
    call = request.call(f"collectives_{family}_{'array' if is_array(data) else 'scalar'}")
    if action in prif.COMBINATIONS:
        call.number(prif.COMBINATIONS.index(action)).number(int(category_of(prog.content_of(data))))
    (call.descriptor if is_array(data) else call.storage)(data, "inout")
    request.reported(call.number(named.get("source_image") or named.get("result_image", 0)))
    if "operation_wrapper" in named:
        call.add(named["operation_wrapper"], prog.Passing.VALUE)
    call.build()


def _atomic(request: _Request) -> SSAValue:
    named, words = request.named, request.op.procedure.data.split("_")
    action = next(index for index, each in enumerate(coarray.ATOMIC_ACTIONS) if each in words)
    call = request.call("atomics_apply").number(action).storage(named["atom_remote_ptr"], "inout")
    return call.number(named.get("new") or named.get("value", 0)).number(named.get("compare", 0)).build(i64).results[0]


def _this_image(request: _Request) -> SSAValue:
    return asked(request.call("teams_index", "team")) if request.named else request.own_state("index")


def _allocate(request: _Request) -> SSAValue | None:
    final = request.named.get("final_proc") or request.builder.constant(0, prog.ADDRESS)
    return request.run(request.call("heap_allocate", "size_in_bytes").add(final, prog.Passing.VALUE))


def _on_handle(request: _Request, function: str) -> RuntimeCall:
    return request.call(function).add(request.named["coarray_handle"], prog.Passing.VALUE)


_LOWERINGS: dict[str, Callable[[_Request], object]] = {
    **{name: _collective for name in prif.PROCEDURES if name.startswith("co_") and "cptr" not in name},
    **{name: _atomic for name in prif.PROCEDURES if name.startswith("atomic_") and name.endswith("_indirect")},
    "sync_all": lambda it: it.run(it.call("sync_all")),
    "sync_memory": lambda it: it.run(it.call("sync_memory")),
    "sync_images": _sync_images,
    "sync_team": lambda it: it.run(it.call("sync_team", "team")),
    "form_team": lambda it: it.run(it.call("teams_form", "team_number", "new_index")),
    "change_team": lambda it: it.run(it.call("teams_change", "team")),
    "end_team": lambda it: it.run(it.call("teams_end")),
    "fail_image": lambda it: it.build(it.call("launch_fail_image")),
    "event_post_indirect": lambda it: it.run(
        it.at("events_post", "event_var_ptr").number(it.named.get("image_num", 0))
    ),
    "event_wait": lambda it: it.run(it.at("events_wait", "event_var_ptr").number(it.named.get("until_count", 1))),
    "lock_indirect": lambda it: it.run(
        it.at("locks_lock", "lock_var_ptr").storage(it.named.get("acquired_lock"), "inout")
    ),
    "unlock_indirect": lambda it: it.run(it.at("locks_unlock", "lock_var_ptr")),
    "critical": lambda it: it.run(it.at("locks_enter_critical", "critical_coarray")),
    "end_critical": lambda it: it.build(it.at("locks_leave_critical", "critical_coarray")),
    "allocate_coarray": _allocate,
    "deallocate_coarray": lambda it: it.run(_on_handle(it, "heap_release")),
    "set_context_data": lambda it: it.build(
        _on_handle(it, "heap_moved").add(it.named["context_data"], prog.Passing.REFERENCE, "inout")
    ),
    "this_image_no_coarray": _this_image,
    "num_images": lambda it: it.own_state("count"),
    "num_images_with_team": lambda it: asked(it.call("teams_count", "team")),
    "num_images_with_team_number": lambda it: asked(it.call("teams_sibling_count", "team_number").where()),
    "team_number": lambda it: asked(it.call("teams_number", "team")),
    "get_team": lambda it: asked(it.call("teams_get", "level")),
    # Another image may change it at any time, so this is not pure.
    "image_status": lambda it: it.build(it.call("teams_status", "image")),
}
"""The procedures that `lower-coarrays` calls."""
