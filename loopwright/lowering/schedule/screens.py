"""Skips, a vector at a time, the iterations of a search in which no test holds.

Such iterations change nothing, so no dependence is at stake. Lanes after the first that passes see stale values, and
so nothing that could fault may depend on what the loop writes.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import IntegerType, ModuleOp, i1, i64
from xdsl.ir import Block, Operation, SSAValue
from xdsl.passes import ModulePass

from loopwright.analysis.cost import NEAR_ELEMENTS, calls_the_maths_library
from loopwright.analysis.effects import Effects, effects_of, effects_of_value
from loopwright.analysis.extents import constant_trips
from loopwright.analysis.linear import linear_form
from loopwright.analysis.liveness import is_temporary_of
from loopwright.analysis.places import has_flag, root_of
from loopwright.dialects import prog
from loopwright.lowering.ranges import HeldRange, set_bounds
from loopwright.lowering.vector.shapes import fits_a_lane

_REGISTERS = 2
_FEWEST_STRIPS = 4
_MOST_OPS = 600
_HARMLESS = (prog.ConstantOp, prog.ApplyOp, prog.LoadOp, prog.StoreOp, prog.ConditionalOp, prog.YieldOp)
_ADDRESSING = (prog.ElementOp, prog.ComponentOp, prog.DerefOp, prog.ViewOp, prog.InquireOp)


@dataclass(frozen=True)
class ScreenBranchesPass(ModulePass):
    """Gives a scalar loop that does all its work under tests a vector loop that finds the strips with any to do.

    for i { if (a(i) < best) { best = a(i); at = i } }
      ->  for strip { hit = any(a(strip) < best); if (hit) for i in strip { if (a(i) < best) { .. } } }
    """

    name = "screen-branches"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        settings = prog.settings_of(op)
        if settings.auto and settings.output == "native" and settings.target != "gpu":
            for procedure in prog.procedures_in(op):
                for loop in list(_scalar_loops(procedure.body.block)):
                    _screen(loop, settings.vector_bytes)


def _scalar_loops(block: Block) -> Iterator[prog.LoopOp]:
    """Those whose body has a branch of its own."""
    for op in block.ops:
        if isinstance(op, prog.LoopOp):
            if op.width is not None or op.has("fallback"):
                continue
            if not op.has("parallel") and any(isinstance(each, prog.IfOp) for each in op.body.block.ops):
                yield op
        if isinstance(op, (prog.LoopOp, prog.WhileOp, prog.IfOp, prog.BlockOp)):
            for region in op.regions:
                yield from _scalar_loops(region.block)


def _screen(loop: prog.LoopOp, vector_bytes: int) -> None:
    ops = list(prog.walk(loop.body))
    if prog.integer_value(loop.range[2]) != 1 or len(ops) > _MOST_OPS:
        return
    if any(isinstance(op, prog.JumpOp | prog.LabelOp) for op in ops) or (effects := effects_of(loop)).others:
        return
    tests = _Tests(loop, effects)
    if not tests.take(loop.body.block, is_steady=True) or not tests.branches or not tests.sizes:
        return
    width = _REGISTERS * vector_bytes // max(*tests.sizes, 2)
    if (constant_trips(loop)[1] or _FEWEST_STRIPS * width) >= _FEWEST_STRIPS * width:
        _in_strips(loop, tests, width)
        prog.remark(loop, "decision", f"its tests are screened {width} iterations at a time")


class _Tests:
    """The part of a loop's body that only decides whether there is work."""

    def __init__(self, loop: prog.LoopOp, effects: Effects) -> None:
        self.loop = loop
        scalars = {each.place for each in effects.writes if fits_a_lane(prog.content_of(each.place))}
        self.temporaries = {each for each in scalars if each is not loop.counter and is_temporary_of(each, loop)}
        own = {*self.temporaries, loop.counter}
        self.changes = Effects([each for each in effects.writes if each.place not in own])
        self.varying = {loop.counter}
        self.stale: set[SSAValue] = set()
        """The temporaries whose lanes differ, and those that depend on what the loop changes."""
        self.branches: list[prog.IfOp] = []
        """Those that hold the work."""
        self.sizes: list[int] = []
        """Of the elements that the lanes load."""

    def take(self, block: Block, is_steady: bool) -> bool:
        """Whether a block works only in branches. It `is_steady` if no stale value decides whether it runs."""
        return all(self._takes(op, is_steady) for op in block.ops)

    def _takes(self, op: Operation, is_steady: bool) -> bool:
        if isinstance(op, prog.VariableOp):
            return fits_a_lane(op.content) and op.storage.data == prog.Storage.LOCAL
        if isinstance(op, prog.StatementOp):
            return self._computes(op.body.block, is_steady)
        if isinstance(op, prog.BlockOp):
            return self.take(op.body.block, is_steady)
        if not isinstance(op, prog.IfOp) or not op.otherwise.block.is_empty:
            return False
        if not self._computes(op.test.block, is_steady):
            return False
        known = len(self.branches)
        if not self.take(op.then.block, is_steady and not self._is_stale(op.condition)):
            self.branches[known:] = [op]
            self.stale.update(each.place for each in effects_of(op).writes if each.place in self.temporaries)
        return True

    def _computes(self, block: Block, is_steady: bool) -> bool:
        for op in block.ops:
            if isinstance(op, prog.StoreOp):
                if op.place not in self.temporaries:
                    return False
                self.varying.add(op.place)
                self.stale.update([op.place] if not is_steady or self._is_stale(op.value) else [])
            elif isinstance(op, prog.ConditionalOp):
                is_sure = is_steady and not self._is_stale(op.condition)
                if not all(self._computes(region.block, is_sure) for region in op.regions):
                    return False
            elif not self._suits_lanes(op) or (_may_fault(op) and self._is_risky(op, is_steady)):
                return False
        return True

    def _is_risky(self, op: Operation, is_steady: bool) -> bool:
        return not is_steady or any(map(self._is_stale, op.operands))

    def _is_stale(self, value: SSAValue) -> bool:
        needed = effects_of_value(value)
        return self.changes.may_change(needed) or any(each.place in self.stale for each in needed.reads)

    def _varies(self, value: SSAValue) -> bool:
        return any(each.place in self.varying for each in effects_of_value(value).reads)

    def _suits_lanes(self, op: Operation) -> bool:
        """The vector routines of the maths library round otherwise than the loop's own."""
        if not isinstance(op, (*_HARMLESS, *_ADDRESSING)) or calls_the_maths_library(op):
            return False
        if isinstance(op, prog.LoadOp):
            is_element = not isinstance(op.place.owner, prog.Declaration) and self._varies(op.place)
            self.sizes += [prog.size_of(op.result.type) or prog.WORD] if is_element else []
            if is_element and not fits_a_lane(op.result.type):
                return False
            return not has_flag(root_of(op.place), "volatile", "optional", "among_threads")
        if isinstance(op, prog.ElementOp):
            return self._walks_along(op)
        return not isinstance(op, prog.ApplyOp) or fits_a_lane(op.result.type) or not self._varies(op.result)

    def _walks_along(self, element: prog.ElementOp) -> bool:
        """Whether the lanes are neighbours, or take short rows that follow each other. Gathers would not pay."""
        moving = [linear_form(each) for each in element.subscripts]
        while moving and moving[0].number is not None:
            moving.pop(0)
        counter = self.loop.counter
        is_near = not moving or abs(moving[0].coefficient(counter)) <= NEAR_ELEMENTS
        terms = [
            term for index, form in enumerate(moving) for term in form.terms if index or term.variable is not counter
        ]
        return is_near and not any(self._varies(term.value) for term in terms)


def _may_fault(op: Operation) -> bool:
    divides = isinstance(op, prog.ApplyOp) and op.function.data in prog.DIVISIONS
    return isinstance(op, _ADDRESSING) or (divides and isinstance(op.results[0].type, IntegerType))


def _in_strips(loop: prog.LoopOp, tests: _Tests, width: int) -> None:
    b, kind = prog.Builder.before(loop), prog.content_of(loop.counter)

    def past_first(distance: SSAValue) -> SSAValue:
        total = b.add(prog.ApplyOp("add", [b.load(first), b.convert(distance, kind)], kind))
        total.add_flags("exact")
        return total.result

    with b.scope():
        held, done = HeldRange.of(loop, b), b.variable("done", i64)
        with b.loop(done, lambda: [0, b.apply("sub", b.load(held.trips), 1), width], flags=["transformed"]) as strips:
            strips.set(width=1)
            left = b.temporary("left", lambda: b.apply("sub", b.load(held.trips), b.load(done)))
            first = b.temporary("first", lambda: b.convert(held.counter_after(b, b.load(done)), kind))
            hit = b.temporary("hit", lambda: b.apply("lt", b.load(left), width))
            with b.if_(lambda: b.apply("not", b.load(hit))):
                lane = b.variable("lane", kind)
                with b.loop(lane, lambda: [b.load(first), past_first(b.constant(width - 1)), 1]) as screen:
                    _copy_tests(b, tests, lane, hit)
                screen.set(width=width)
                screen.share({hit: prog.Sharing.OR})
            with b.if_(lambda: b.load(hit)):
                b.move(loop)
        set_bounds(
            b, loop, lambda: [b.load(first), past_first(b.apply("sub", b.apply("min", b.load(left), width), 1)), 1]
        )
        loop.set(width=1)
        held.finish(b, loop.counter)


def _copy_tests(b: prog.Builder, tests: _Tests, lane: SSAValue, hit: SSAValue) -> None:
    loop = tests.loop
    named = dict.fromkeys(each for op in prog.walk(loop.body) for each in op.operands if each in tests.temporaries)
    copies = {each: b.variable("own", prog.content_of(each)) for each in named if not loop.is_ancestor(each.owner)}
    copies[loop.counter] = lane
    for op in loop.body.block.ops:
        clone = b.move(op.clone(copies))
        pairs = zip((op, *prog.statements_in(op)), [clone, *prog.statements_in(clone)], strict=True)
        for branch in [new for old, new in pairs if old in tests.branches]:
            for work in reversed(list(branch.regions[1].block.ops)):
                prog.erase(work)
            with b.inside(branch.regions[1]):
                b.set(hit, lambda: b.constant(1, i1))
