"""Finds the nests that are worth a look, and hands each to the strategies in turn."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation
from xdsl.passes import ModulePass

from loopwright.analysis.cost import CYCLES_FOR_A_THREAD, SHORT_LOOP, cycles_of
from loopwright.analysis.effects import Callees, Effects, effects_of, expression_ops
from loopwright.analysis.extents import constant_trips, depth_of, is_dense
from loopwright.analysis.linear import linear_form
from loopwright.analysis.places import root_of
from loopwright.dialects import prog

_LEAST_ITERATIONS = 4 * SHORT_LOOP
"""LLVM unrolls and vectorises a nest of fewer as well as we could."""
_MOST_PAIRS = 1500
"""Of a write and another access to its array. Each is a question to isl."""
_MANY_LOOPS = 100
"""In a file with more, a lone loop with a cheap body is left to LLVM, which compiles it in a fraction of the time."""
_CHEAP = 8
"""Cycles."""
_DEEPEST_NEST = 12
_LARGEST_NEST = 20_000
"""Ops. The loops inside a larger one are taken one by one."""


@dataclass(frozen=True)
class ScheduleLoopsPass(ModulePass):
    """Reorders, tiles, vectorises and threads plain loops, where that is proved safe and expected to pay."""

    name = "schedule-loops"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if prog.settings_of(op).auto:
            loops = sum(isinstance(each, prog.LoopOp) for each in prog.statements_in(op))
            is_long = loops + prog.settings_of(op).other_loops > _MANY_LOOPS
            finder = _Finder(is_long, prog.settings_of(op).target == "gpu")
            for procedure in prog.procedures_in(op):
                finder.visit(procedure.body.block, has_threads=procedure.has("team"))


class _Finder:
    def __init__(self, is_long: bool, is_for_gpu: bool) -> None:
        self.is_thrifty, self.is_for_gpu = is_long and not is_for_gpu, is_for_gpu
        self.callees = Callees()

    def visit(self, block: Block, has_threads: bool) -> None:
        nests = {op for op in block.ops if isinstance(op, prog.LoopOp) and self._is_nest(op)}
        others = [op for op in block.ops if op not in nests]
        if nests:
            # These import isl, which a program without such loops need not wait for.
            from loopwright.lowering.schedule.nests import schedule_nest
            from loopwright.lowering.schedule.regions import regions_in

            pending = [(region, has_threads) for region in regions_in(block, nests.__contains__, self.callees)]
            for region, is_under_threads in pending:
                depth = len(prog.loops_around(region[0]))
                for hidden, is_threaded in schedule_nest(region, self.callees, is_under_threads):
                    # Its bounds changed in the nest around it, but it may still be a grid or a vector loop by itself.
                    is_inner = isinstance(hidden, prog.LoopOp) and len(prog.loops_around(hidden)) > depth
                    if is_inner and not (is_threaded and self.is_for_gpu) and self._may_stand_alone(hidden):
                        pending.append(([hidden], is_threaded))
                    else:
                        self._descend(hidden, is_threaded)
        for op in others:
            if op.parent is not None:
                self._descend(op, has_threads)

    def _may_stand_alone(self, loop: Operation) -> bool:
        """On a CPU, only if it keeps one end, and so is likely to be long. A sparse row keeps neither."""
        assert isinstance(loop, prog.LoopOp)
        if self.is_for_gpu:
            return self._is_nest(loop)
        around = loop.parent_op()
        if not isinstance(around, prog.LoopOp) or depth_of(loop) > 1:
            return False
        written = {around.counter, *(root_of(each.place) for each in effects_of(around, self.callees).writes)}
        ends = ([value for op in expression_ops(end) for value in op.operands] for end in loop.range[:2])
        return sum(written.isdisjoint(end) for end in ends) == 1 and self._is_nest(loop)

    def _descend(self, op: Operation, has_threads: bool) -> None:
        if isinstance(op, prog.LoopOp):
            if op.width is not None or op.has("fallback") or op.has("grid"):
                return
            has_threads |= op.has("parallel")
        if has_threads and self.is_for_gpu:
            return
        if isinstance(op, (prog.LoopOp, prog.WhileOp, prog.IfOp, prog.BlockOp, prog.ConstructOp)):
            has_threads = op.has("team") or (has_threads and not op.has("workshare"))
            for region in op.regions:
                self.visit(region.block, has_threads)

    def _is_nest(self, loop: prog.LoopOp) -> bool:
        loops = [loop, *(op for op in prog.statements_in(loop) if isinstance(op, prog.LoopOp))]
        if any(each.width or each.has("parallel") or each.has("grid") or each.has("fallback") for each in loops):
            return False
        ops = list(prog.walk(loop))
        if len(ops) > _LARGEST_NEST:
            return _decline(loop, "taken loop by loop, because it is too large to analyse as a whole")
        if len(loops) > _DEEPEST_NEST and depth_of(loop) > _DEEPEST_NEST:
            return _decline(loop, "taken loop by loop, because it is too deep to analyse as a whole")
        if not any(isinstance(op, prog.ElementOp | prog.CallOp) for op in ops) and len(ops) < 30:
            return _decline(loop, "left to LLVM, because it is small and touches no array")
        if len(loops) > 1 and (any(isinstance(op, prog.PointOp) for op in ops) or _only_repeats(loop, ops)):
            return _decline(loop, "taken loop by loop, because it moves a pointer or an allocation")
        has_calls = any(isinstance(op, (prog.CallOp, prog.WhileOp)) for op in ops)
        if not has_calls and _iterations_of(loop) < _LEAST_ITERATIONS:
            return _decline(loop, "left to LLVM, because it has few iterations")
        if self.is_thrifty and len(loops) == 1 and _is_plain_and_cheap(loop):
            return _decline(loop, "left to LLVM to save compile time, because it is cheap and its file has many loops")
        effects = effects_of(loop, self.callees)
        others = effects.others
        if _pairs_of_accesses(effects) > _MOST_PAIRS:
            return _decline(loop, "this loop has too many accesses to one array to be analysed as a whole")
        if others and not (loop.has("independent") and all(each.kind in ("unknown", "stop") for each in others)):
            outcome = "left as it is" if len(loops) == 1 else "taken loop by loop"
            return _decline(loop, f"{outcome}, because of {others[0].reason}")
        return True


def _decline(loop: prog.LoopOp, reason: str) -> bool:
    if prog.settings_of(loop).explain:
        prog.remark(loop, "decision", reason)
    return False


def _only_repeats(loop: prog.LoopOp, ops: list[Operation]) -> bool:
    """Whether it is a loop over time that makes its work arrays anew, which would hide its inner loops from threads."""
    makes_arrays = any(isinstance(op, prog.AllocateOp) and op.has("fresh") for op in ops)
    subscripts = (each for op in ops if isinstance(op, prog.ElementOp) for each in op.subscripts)
    return (
        makes_arrays
        and not loop.has("independent")
        and not any(linear_form(each).coefficient(loop.counter) for each in subscripts)
    )


def _pairs_of_accesses(effects: Effects) -> int:
    """Those with different constant subscripts are told apart without isl."""
    elements = [(each, op) for each in effects.accesses if isinstance(op := each.place.owner, prog.ElementOp)]
    keys = [(root_of(each.place), tuple(map(prog.integer_value, op.subscripts))) for each, op in elements]
    counts, roots = Counter(keys), Counter(root for root, _ in keys)
    written = (key for key, (each, _) in zip(keys, elements, strict=True) if each.writes)
    return sum(roots[key[0]] if None in key[1] else counts[key] for key in written)


def _is_plain_and_cheap(loop: prog.LoopOp) -> bool:
    is_known_to_be_long = constant_trips(loop)[0] * cycles_of(loop.body) > 2 * CYCLES_FOR_A_THREAD
    # LLVM does not vectorise along a stride that it cannot see.
    arrays = (op.base for op in prog.walk(loop.body) if isinstance(op, prog.ElementOp) and _walks(loop, op))
    return (
        cycles_of(loop.body) < _CHEAP
        and all(map(is_dense, arrays))
        and not is_known_to_be_long
        and not loop.has("reassociate")
        and not loop.has("independent")
    )


def _walks(loop: prog.LoopOp, element: prog.ElementOp) -> bool:
    return linear_form(element.subscripts[0]).coefficient(loop.counter) != 0


def _iterations_of(op: Operation) -> float:
    """The most that the innermost loops can run."""
    inner = sum(_iterations_of(each) for region in op.regions for each in region.block.ops if not each.results)
    if not isinstance(op, prog.LoopOp):
        return inner
    most = constant_trips(op)[1]
    return float("inf") if most is None else most * max(inner, 1)
