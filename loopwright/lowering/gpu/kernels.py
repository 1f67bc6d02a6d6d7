"""Writes the kernel of a plan, and its launch."""

from __future__ import annotations

from functools import partial

from xdsl.dialects.builtin import IntAttr, i64
from xdsl.ir import SSAValue

from loopwright.dialects import offload, prog
from loopwright.dialects.offload import Role
from loopwright.lowering.gpu import workspace
from loopwright.lowering.gpu.arguments import Arguments
from loopwright.lowering.gpu.captures import Capture, Kind
from loopwright.lowering.gpu.endings import WORK
from loopwright.lowering.gpu.grids import loops_in
from loopwright.lowering.gpu.plans import Plan
from loopwright.lowering.gpu.threads import ThreadBuilder, Trees
from loopwright.lowering.gpu.uses import guarded, name_of, presence_tests, tests_to_name
from loopwright.lowering.ranges import HeldRange
from loopwright.lowering.reductions import accumulate, starting_value


def write_kernel(plan: Plan) -> offload.LaunchOp:
    """Leaves the loop itself behind the launch, for when the runtime declines."""
    original, layout = plan.original, plan.layout
    kernel = prog.ProcedureOp(plan.draft.name, flags=["kernel", "bind_c"])
    prog.Builder(prog.module_of(original).body.block, original.location).add(kernel)
    bounds = {"threads": layout.threads, "resident": layout.resident}
    kernel.attributes.update({key: IntAttr(value) for key, value in bounds.items() if value})
    writer = _KernelWriter(plan, kernel)
    launch = offload.LaunchOp(
        plan.draft.name, plan.work, plan.extents, writer.arguments.listed, layout.threads, layout.shape
    )
    plan.launcher.store(plan.launcher.add(launch).result, plan.blocks)
    _finish_on_host(plan)
    writer.write()
    prog.erase_unused(kernel)
    return launch


class _KernelWriter:
    """Gathers the arguments at once. `write` comes after the host has copied what it needs from the draft."""

    def __init__(self, plan: Plan, kernel: prog.ProcedureOp) -> None:
        self.plan, self.device = plan, ThreadBuilder.at_end(kernel.body)
        self.arguments = arguments = Arguments(plan.launcher, self.device)
        for capture, place in [(each, self._pass(each)) for each in plan.captures.listed]:
            capture.replace_by(place)
        for array, size in plan.work_arrays.items():
            workspace.move_to_workspace(array, size, arguments, plan.draft.dummies)
        self.starts = {
            each: arguments.variable("start", starting_value(plan.launcher, each, way))
            for each, way in plan.reductions.items()
        }
        self.partials = {
            each: arguments.whole(name_of(each), Role.PARTIALS, plan.partials[each]) for each in self.starts
        }
        self.finals = {each: arguments.whole(name_of(each), Role.COPY, each) for each in plan.finals}
        self.note = plan.endings.note and arguments.whole("ending", Role.COPY, plan.endings.note)
        # A reduction keeps its grid small, so as to have few partial results.
        covered = {} if plan.reductions else dict(enumerate(plan.layout.coverable))
        self.offsets = {loop: arguments.offset(axis) for axis, loop in covered.items() if loop not in plan.unbounded}

    def _pass(self, capture: Capture) -> SSAValue:
        arguments, host, value = self.arguments, self.plan.launcher, capture.value
        name, kind = name_of(value), prog.content_of(value)
        match capture.kind:
            case Kind.ANSWER:
                assert isinstance(value.owner, prog.InquireOp)
                tests = tests_to_name(host, value.owner.base)
                return arguments.variable(name, guarded(host, tests, kind, lambda: [host.copy(value)]))
            case Kind.NUMBER:
                tests = presence_tests(host, value)
                return arguments.variable(name, guarded(host, tests, kind, lambda: [host.load(host.copy(value))]))
            case Kind.SCALAR:
                return arguments.whole(name, Role.COPY if capture.is_written else Role.COPY_IN, host.copy(value))
        whole, part, role, may_overlap = self.plan.arrays[capture]
        return arguments.array(name, role, whole, part, may_overlap, has_extents=capture.elements is None)

    def write(self) -> None:
        plan, device = self.plan, self.device
        with device.scope():
            for variable, start in self.starts.items():
                device.move(plan.own[variable].owner)  # type: ignore[type-var]
                device.set(plan.own[variable], partial(device.load, start))
            device.move(plan.draft.block).set(label=WORK)
            trees = Trees(plan.layout.threads)
            for variable, way in plan.reductions.items():
                parts = trees.combine(device, plan.own[variable], way)
                with device.if_(lambda: device.apply("eq", device.thread_in_block(), 0)), device.statement():
                    result = device.load(device.element(parts, 0))
                    device.store(result, device.element(self.partials[variable], device.block_in_grid()))
        if self.note is not None:
            plan.endings.note_on_device(self.note)
        _make_plain(plan.draft.block)
        plan.layout.write(self.offsets, self._hand_back if self.finals else None)

    def _hand_back(self, builder: ThreadBuilder) -> None:
        for variable, final in self.finals.items():
            builder.set(final, partial(builder.load, self.plan.own[variable]))


def _finish_on_host(plan: Plan) -> None:
    host, original = plan.host, plan.original
    with host.if_(lambda: host.apply("gt", host.load(plan.blocks), 0)) as choice:
        plan.endings.act_on_host(host)
        for variable, way in plan.reductions.items():
            index = host.variable("block", i64)
            with host.loop(index, lambda: [0, host.apply("sub", host.load(plan.blocks), 1), 1]), host.statement():
                accumulate(host, variable, way, host.load(host.element(plan.partials[variable], host.load(index))))
        HeldRange.of(original, host).finish(host, original.counter)
    with host.inside(choice.otherwise):
        host.move(original)
    _make_plain(original)
    original.add_flags("fallback", "declined")


def _make_plain(root: prog.Op) -> None:
    for loop in loops_in(root):
        loop.remove_flags("parallel", "grid", "fallback")
        loop.set(width=None)
        loop.share({})
