"""Makes one kernel of a parallel nest, and its launch."""

from __future__ import annotations

from functools import partial

from xdsl.dialects.builtin import IntAttr, f64, i1, i64
from xdsl.ir import Operation, SSAValue

from loopwright.analysis.cost import USUAL_TRIPS
from loopwright.analysis.effects import Callees
from loopwright.analysis.places import may_overlap, root_of
from loopwright.dialects import offload, prog
from loopwright.dialects.offload import Role
from loopwright.lowering.gpu import workspace
from loopwright.lowering.gpu.arguments import Arguments
from loopwright.lowering.gpu.captures import Capture, Captures, Kind
from loopwright.lowering.gpu.drafts import Draft
from loopwright.lowering.gpu.endings import WORK, Endings
from loopwright.lowering.gpu.grids import Grid, is_disjoint, loops_in
from loopwright.lowering.gpu.intervals import Intervals, Unbounded
from loopwright.lowering.gpu.layouts import layout_of
from loopwright.lowering.gpu.obstacles import Obstacle, check_ops
from loopwright.lowering.gpu.threads import ThreadBuilder, combine_in_block
from loopwright.lowering.gpu.uses import guarded, has_no_size, name_of, presence_tests
from loopwright.lowering.privates import bounds_like
from loopwright.lowering.ranges import HeldRange
from loopwright.lowering.reductions import accumulate, reductions_of, starting_value

_ALWAYS = 1 << 40
"""The work of a loop that the user has put on the device."""


class KernelWriter:
    """Leaves the loop itself behind the launch, for when the runtime declines."""

    def __init__(self, original: prog.LoopOp, name: str, callees: Callees) -> None:
        self.original, self.name = original, name
        self.draft = Draft(original, name, callees)
        self.loop = self.draft.loop
        self.reductions = reductions_of(original)
        self.host_part = prog.Builder.before(original).add(prog.BlockOp())
        self.host = prog.Builder.at_end(self.host_part.body)

    def write(self) -> None:
        """Raises `Obstacle`, and has then changed nothing."""
        try:
            self._plan()
        except Obstacle:
            self.draft.discard()
            self.host_part.detach()
            self.host_part.drop_all_references()
            raise
        self._write_kernel()
        self._write_launch()

    # The plan, and what the host computes for it

    def _plan(self) -> None:
        draft, host, original = self.draft, self.host, self.original
        self.grid = Grid.of(self.loop)
        privates = self.grid.privates
        draft.complete()
        check_ops(draft.block, self.loop, prog.settings_of(original).fp_model != "strict" or original.has("grid"))
        self.lasting = {each: way for each, way in original.sharings.items() if way is not prog.Sharing.PRIVATE}
        for variable in self.lasting:
            if prog.rank_of(prog.content_of(variable)) or prog.size_of(prog.content_of(variable)) is None:
                raise Obstacle(f"its threads would share the array `{name_of(variable)}`")
        self.own = {each: self._own_copy(each) for each in dict.fromkeys([*privates, *self.lasting])}
        self.captures = Captures(draft)
        self.endings = Endings(draft.block, host)
        self.partials = {each: self._partials_for(each) for each in self.reductions}
        self.blocks = host.temporary("blocks", partial(host.constant, 0))
        arrays = [each for each in self.captures.listed if each.kind in (Kind.ARRAY, Kind.SCALAR)]
        tests = [test for each in arrays for test in self._tests_before(host, each.value)]
        with host.if_(lambda: guarded(host, tests, i1, lambda: [1])) if tests else host.scope(), host.statement() as at:
            self._measure(prog.Builder.at_end(at.body))

    def _own_copy(self, variable: SSAValue) -> SSAValue:
        builder = prog.Builder.at_start(self.draft.block.body)
        uses = [use for use in variable.uses if self.draft.block.is_ancestor(use.operation)]
        copy = builder.variable(name_of(variable), prog.content_of(variable), bounds_like(builder, variable))
        for use in uses:
            use.operation.operands[use.index] = copy
        return copy

    def _partials_for(self, variable: SSAValue) -> SSAValue:
        content = prog.array([offload.MOST_PARTIAL_RESULTS], prog.content_of(variable))
        return self.host.variable(
            name_of(variable), content, lambda: [0, offload.MOST_PARTIAL_RESULTS - 1], flags=["host"]
        )

    @staticmethod
    def _tests_before(builder: prog.Builder, place: SSAValue) -> list[prog.Values]:
        """An array that is itself absent or unallocated is simply empty."""
        op = place.owner
        named = op.base if isinstance(op, prog.DerefOp) else place
        return [] if isinstance(named.owner, prog.Declaration) else presence_tests(builder, named)

    def _measure(self, builder: prog.Builder) -> None:
        self.launcher = builder
        intervals = Intervals(builder, self.draft.block, self.captures.may_change)
        self.work_arrays = {
            each: workspace.bytes_of(each, intervals) for each in workspace.work_arrays(self.draft.block)
        }
        self.parts: dict[Capture, tuple[SSAValue, SSAValue]] = {}
        for capture in (each for each in self.captures.listed if each.kind is Kind.ARRAY):
            array = builder.copy(capture.value)
            try:
                self.parts[capture] = (
                    array,
                    intervals.section(array, capture.elements or []) if has_no_size(array) else array,
                )
            except Unbounded:
                raise Obstacle(
                    f"neither the size of `{name_of(array)}` nor the range of its subscripts is known"
                ) from None
        words = sum(1 + 3 * prog.rank_of(prog.content_of(each.value)) for each in self.captures.listed)
        if words + 2 * (len(self.work_arrays) + len(self.lasting) + 1) > offload.MOST_ARGUMENTS:
            raise Obstacle("it uses more arrays than a kernel can be given")

        def trips(loop: prog.LoopOp) -> SSAValue:
            try:
                return intervals.trips(loop)
            except Unbounded:
                return builder.constant(USUAL_TRIPS)

        def work(loop: prog.LoopOp) -> SSAValue:
            total = builder.constant(1, f64)
            for inner in (each for each in loops_in(loop)[1:] if _loop_around(each) is loop):
                total = builder.apply("max", total, work(inner))
            return builder.apply("mul", total, builder.convert(trips(loop), f64))

        is_self_contained = not self.lasting and not any(map(self._may_overlap, self.parts))
        self.layout = layout_of(self.grid, self.draft.block, self.captures, is_self_contained)
        self.extents = [*self.layout.extents(builder, trips), *[builder.constant(1)] * offload.AXES][: offload.AXES]
        is_long = any(isinstance(op, prog.WhileOp | prog.ProcedureOp) for op in prog.walk(self.draft.block))
        factor = _ALWAYS if self.original.has("grid") else USUAL_TRIPS if is_long else 1
        self.work = builder.convert(builder.apply("min", builder.apply("mul", work(self.loop), factor), _ALWAYS), i64)

    # The kernel

    def _write_kernel(self) -> None:
        top = prog.Builder(prog.module_of(self.original).body.block, self.original.location)
        self.kernel = top.add(prog.ProcedureOp(self.name, flags=["kernel", "bind_c"]))
        bounds = {"threads": self.layout.threads, "resident": self.layout.resident}
        self.kernel.attributes.update({key: IntAttr(value) for key, value in bounds.items() if value})
        device = ThreadBuilder.at_end(self.kernel.body)
        self.arguments = arguments = Arguments(self.launcher, device)
        places = {capture: self._pass(capture) for capture in self.captures.listed}
        for capture, place in places.items():
            capture.replace_by(place)
        for array, size in self.work_arrays.items():
            workspace.move_to_workspace(array, size, arguments, self.draft.dummies)
        starts = {
            each: arguments.variable("start", starting_value(self.launcher, each, way))
            for each, way in self.reductions.items()
        }
        partials = {each: arguments.whole(name_of(each), Role.PARTIALS, array) for each, array in self.partials.items()}
        finals = {
            each: arguments.whole(name_of(each), Role.COPY, each) for each in self.lasting if each not in partials
        }
        note = self.endings.note and arguments.whole("ending", Role.COPY, self.endings.note)
        with device.scope():
            for variable, start in starts.items():
                device.move(self.own[variable].owner)
                device.set(self.own[variable], partial(device.load, start))
            device.move(self.draft.block).set(label=WORK)
            for variable, way in self.reductions.items():
                parts = combine_in_block(device, self.own[variable], way, self.layout.threads)
                with device.if_(lambda: device.apply("eq", device.thread_in_block(), 0)), device.statement():
                    result = device.load(device.element(parts, 0))
                    device.store(result, device.element(partials[variable], device.block_in_grid()))
        self._finals, self._note = finals, note

    def _pass(self, capture: Capture) -> SSAValue:
        arguments, host, value = self.arguments, self.launcher, capture.value
        name, kind = name_of(value), prog.content_of(value)
        match capture.kind:
            case Kind.ANSWER:
                assert isinstance(value.owner, prog.InquireOp)
                tests = self._tests_before(host, value.owner.base)
                return arguments.variable(name, guarded(host, tests, kind, lambda: [host.copy(value)]))
            case Kind.NUMBER:
                tests = presence_tests(host, value)
                return arguments.variable(name, guarded(host, tests, kind, lambda: [host.load(host.copy(value))]))
            case Kind.SCALAR:
                return arguments.whole(name, Role.COPY if capture.is_written else Role.COPY_IN, host.copy(value))
        array, part = self.parts[capture]
        return arguments.array(
            name, self._role_of(capture), array, part, self._may_overlap(capture), capture.elements is None
        )

    def _role_of(self, capture: Capture) -> Role:
        """A pointer that the loop never follows may dangle."""
        op = capture.value.owner
        is_pointer = isinstance(op, prog.DerefOp) and isinstance(prog.content_of(op.base), prog.PointerType)
        if has_no_size(capture.value) or (is_pointer and not any(map(self._always_runs, capture.users))):
            return Role.LOOSE_WRITE if capture.is_written else Role.LOOSE_READ
        return Role.WRITE if capture.is_written else Role.READ

    def _always_runs(self, op: Operation | None) -> bool:
        while (
            op is not None
            and op is not self.loop
            and not isinstance(op, prog.IfOp | prog.ConditionalOp | prog.ProcedureOp)
        ):
            op = op.parent_op()
        return op is self.loop

    def _may_overlap(self, capture: Capture) -> bool:
        return any(
            other is not capture
            and (capture.is_written or other.is_written)
            and may_overlap(capture.value, other.value)
            and (root_of(capture.value) is root_of(other.value) or not is_disjoint(self.original))
            for other in self.parts
        )

    def _spread(self) -> None:
        def hand_back(builder: ThreadBuilder) -> None:
            for variable, final in self._finals.items():
                builder.set(final, partial(builder.load, self.own[variable]))

        if self._note is not None:
            self.endings.note_on_device(self._note)
        for loop in loops_in(self.draft.block):
            _make_plain(loop)
        self.layout.write(hand_back if self._finals else None)
        prog.erase_unused(self.kernel)

    # The host's part

    def _write_launch(self) -> None:
        host, launcher, original = self.host, self.launcher, self.original
        launch = offload.LaunchOp(
            self.name, self.work, self.extents, self.arguments.listed, self.layout.threads, self.layout.shape
        )
        self.launch = launcher.add(launch)
        launcher.store(launch.result, self.blocks)
        with host.if_(lambda: host.apply("gt", host.load(self.blocks), 0)) as choice:
            self.endings.act_on_host(host)
            for variable, way in self.reductions.items():
                index = host.variable("block", i64)
                with host.loop(index, lambda: [0, host.apply("sub", host.load(self.blocks), 1), 1]), host.statement():
                    accumulate(host, variable, way, host.load(host.element(self.partials[variable], host.load(index))))
            HeldRange.of(original, host).finish(host, original.counter)
        self._spread()
        with host.inside(choice.otherwise):
            host.move(original)
        for loop in loops_in(original):
            _make_plain(loop)
        original.add_flags("fallback", "declined")
        prog.erase_unused(self.host_part)


def _loop_around(op: Operation) -> Operation | None:
    parent = op.parent_op()
    return parent if parent is None or isinstance(parent, prog.LoopOp) else _loop_around(parent)


def _make_plain(loop: prog.LoopOp) -> None:
    loop.remove_flags("parallel", "grid", "fallback")
    loop.set(width=None)
    loop.share({})
