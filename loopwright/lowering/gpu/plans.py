"""All that must be known of a parallel nest before its kernel is written, and what the host computes for the launch."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

from xdsl.dialects.builtin import f64, i1, i64
from xdsl.ir import Operation, SSAValue

from loopwright.analysis.cost import USUAL_TRIPS
from loopwright.analysis.places import may_overlap, root_of
from loopwright.dialects import offload, prog
from loopwright.dialects.offload import Role
from loopwright.lowering.gpu import workspace
from loopwright.lowering.gpu.captures import Capture, Captures, Kind
from loopwright.lowering.gpu.drafts import Draft
from loopwright.lowering.gpu.endings import Endings
from loopwright.lowering.gpu.grids import Grid, is_disjoint, loops_in
from loopwright.lowering.gpu.intervals import Intervals, Unbounded
from loopwright.lowering.gpu.last_words import take_last_words
from loopwright.lowering.gpu.layouts import layout_of
from loopwright.lowering.gpu.obstacles import Obstacle, check_ops
from loopwright.lowering.gpu.uses import guarded, has_no_size, name_of, tests_to_name
from loopwright.lowering.privates import bounds_like
from loopwright.lowering.reductions import reductions_of

_ALWAYS = 1 << 40
"""The work of a loop that the user has put on the device."""


class Array(NamedTuple):
    whole: SSAValue
    part: SSAValue
    """What of it is to be on the device."""
    role: Role
    may_overlap: bool


class Plan:
    """Raises `Obstacle`. It writes only into the draft, and at `host`."""

    def __init__(self, original: prog.LoopOp, draft: Draft, host: prog.Builder) -> None:
        self.original, self.draft, self.host = original, draft, host
        self.grid = Grid.of(draft.loop)
        privates = self.grid.privates
        draft.complete()
        self.reductions = reductions_of(original)
        self.finals = [each for each, way in original.sharings.items() if way is prog.Sharing.LAST]
        for variable in (*self.reductions, *self.finals):
            if prog.rank_of(prog.content_of(variable)) or prog.size_of(prog.content_of(variable)) is None:
                raise Obstacle(f"its threads would share the array `{name_of(variable)}`")
        self.own = {each: self._own_copy(each) for each in dict.fromkeys([*privates, *self.reductions, *self.finals])}
        last_words = take_last_words(draft.loop, draft.block, host)
        check_ops(draft.block, draft.loop, prog.settings_of(original).fp_model != "strict" or original.has("grid"))
        self.captures = Captures(draft)
        self.endings = Endings(draft.block, host, last_words)
        self.partials = {each: self._partials_for(each) for each in self.reductions}
        self.blocks = host.temporary("blocks", partial(host.constant, 0))
        self.launcher = self._launching_statement()
        self.intervals = Intervals(self.launcher, draft.block, self.captures.may_change)
        self.work_arrays = {
            each: workspace.bytes_of(each, self.intervals) for each in workspace.work_arrays(draft.block)
        }
        self.arrays = {each: self._array(each) for each in self.captures.listed if each.kind is Kind.ARRAY}
        self._check_length()
        is_alone = (
            not self.reductions and not self.finals and not any(each.may_overlap for each in self.arrays.values())
        )
        self.layout = layout_of(self.grid, draft.block, self.captures, is_alone)
        self.unbounded: set[prog.LoopOp] = set()
        """The loops whose lengths are a guess."""
        extents = self.layout.extents(self.launcher, self._trips)
        self.extents = [*extents, *[self.launcher.constant(1)] * (offload.AXES - len(extents))]
        self.work = self._work()

    def _own_copy(self, variable: SSAValue) -> SSAValue:
        builder = prog.Builder.at_start(self.draft.block.body)
        uses = [use for use in variable.uses if self.draft.block.is_ancestor(use.operation)]
        copy = builder.variable(name_of(variable), prog.content_of(variable), bounds_like(builder, variable))
        for use in uses:
            use.operation.operands[use.index] = copy
        return copy

    def _partials_for(self, variable: SSAValue) -> SSAValue:
        count = offload.MOST_PARTIAL_RESULTS
        content = prog.array([count], prog.content_of(variable))
        return self.host.variable(name_of(variable), content, lambda: [0, count - 1], flags=["host"])

    def _launching_statement(self) -> prog.Builder:
        """If the way to some array is barred, the host runs the loop, which may never go that way."""
        host, places = (
            self.host,
            (each.value for each in self.captures.listed if each.kind in (Kind.ARRAY, Kind.SCALAR)),
        )
        tests = [test for place in places for test in tests_to_name(host, place)]
        with host.if_(lambda: guarded(host, tests, i1, lambda: [1])) if tests else host.scope():
            return prog.Builder.at_end(host.add(prog.StatementOp()).body)

    def _array(self, capture: Capture) -> Array:
        part = whole = self.launcher.copy(capture.value)
        try:
            part = self.intervals.section(whole, capture.elements or []) if has_no_size(whole) else whole
        except Unbounded:
            raise Obstacle(f"neither the size of `{name_of(whole)}` nor the range of its subscripts is known") from None
        if part is not whole or self._may_dangle(capture):
            role = Role.LOOSE_WRITE if capture.is_written else Role.LOOSE_READ
        else:
            role = Role.WRITE if capture.is_written else Role.READ
        return Array(whole, part, role, any(self._may_clash(capture, other) for other in self.captures.listed))

    def _may_dangle(self, capture: Capture) -> bool:
        """Whether it is a pointer that the loop may never follow."""
        op = capture.value.owner
        is_pointer = isinstance(op, prog.DerefOp) and isinstance(prog.content_of(op.base), prog.PointerType)
        return is_pointer and not any(map(self._always_runs, capture.users))

    def _always_runs(self, op: Operation | None) -> bool:
        while op not in (None, self.draft.loop) and not isinstance(op, prog.IfOp | prog.ConditionalOp):
            op = op and op.parent_op()
        return op is self.draft.loop

    def _may_clash(self, one: Capture, other: Capture) -> bool:
        if other is one or other.kind is not Kind.ARRAY or not (one.is_written or other.is_written):
            return False
        is_tested = is_disjoint(self.original) and root_of(one.value) is not root_of(other.value)
        return not is_tested and may_overlap(one.value, other.value)

    def _check_length(self) -> None:
        words = sum(2 + 3 * prog.rank_of(prog.content_of(each.value)) for each in self.captures.listed)
        if words + 2 * (len(self.work_arrays) + len(self.own) + offload.AXES) > offload.MOST_ARGUMENTS:
            raise Obstacle("it uses more arrays than a kernel can be given")

    def _trips(self, loop: prog.LoopOp) -> SSAValue:
        try:
            return self.intervals.trips(loop)
        except Unbounded:
            self.unbounded.add(loop)
            return self.launcher.constant(USUAL_TRIPS)

    def _work(self) -> SSAValue:
        builder = self.launcher

        def statements(loop: prog.LoopOp) -> SSAValue:
            most = builder.constant(1, f64)
            for inner in (each for each in loops_in(loop)[1:] if prog.loops_around(each)[0] is loop):
                most = builder.apply("max", most, statements(inner))
            return builder.apply("mul", most, builder.convert(self._trips(loop), f64))

        hides_work = any(isinstance(op, prog.WhileOp | prog.ProcedureOp) for op in prog.walk(self.draft.block))
        factor = _ALWAYS if self.original.has("grid") else USUAL_TRIPS if hides_work else 1
        total = builder.apply("mul", statements(self.draft.loop), factor)
        return builder.convert(builder.apply("min", total, _ALWAYS), i64)
