"""Brings neighbouring nests together, and chooses those that are modelled, and so scheduled, as one."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.passes import ModulePass

from loopwright.analysis.cost import SHORT_LOOP
from loopwright.analysis.effects import Callees, Effects, effects_of
from loopwright.analysis.extents import constant_trips, depth_of
from loopwright.analysis.places import root_of
from loopwright.dialects import prog

_MOST_NESTS = 10
_MOST_ACCESSES = 100
"""To elements. The analysis of a region grows with the square of these."""
_MOST_IN_BETWEEN = 40


@dataclass(frozen=True)
class _Sweep:
    """A nest that passes over its arrays once, so that its speed depends on where they are."""

    op: Operation
    arrays: frozenset[SSAValue]
    accesses: int

    @classmethod
    def of(cls, op: Operation) -> _Sweep | None:
        loops = [op] if isinstance(op, prog.LoopOp) else _loops_in_plain_block(op)
        if not loops or all((constant_trips(loop)[1] or 2 * SHORT_LOOP) <= SHORT_LOOP for loop in loops):
            return None
        elements = []
        for inner in (op, *prog.walk(op)):
            if isinstance(inner, (prog.CallOp, prog.WhileOp, prog.JumpOp, prog.AllocateOp)) or _is_spoken_for(inner):
                return None
            elements += [inner] if isinstance(inner, prog.ElementOp) else []
        if not elements or depth_of(op) > max(2, *(len(each.subscripts) for each in elements)):
            return None
        return cls(op, frozenset(root_of(each.place) for each in elements), len(elements))


def _is_spoken_for(op: Operation) -> bool:
    marks = ("parallel", "grid", "fallback", "transformed", "sequential")
    return isinstance(op, prog.LoopOp) and (op.width is not None or any(map(op.has, marks)))


def _loops_in_plain_block(op: Operation) -> list[prog.LoopOp]:
    """Of a block that only gives its loops a scope for their variables."""
    if not isinstance(op, prog.BlockOp) or op.label is not None:
        return []
    inside = list(op.body.block.ops)
    loops = [each for each in inside if isinstance(each, prog.LoopOp)]
    before = inside[: inside.index(loops[0])] if loops else []
    is_plain = all(isinstance(each, prog.VariableOp | prog.StatementOp) for each in before) and all(
        isinstance(each, prog.LoopOp) or _is_scalar_declaration(each) for each in inside[len(before) :]
    )
    return loops if is_plain else []


def _is_scalar_declaration(op: Operation) -> bool:
    return isinstance(op, prog.VariableOp) and not op.bound_values and not isinstance(op.content, prog.BoxType)


def _groups(run: Sequence[_Sweep]) -> Iterator[Sequence[_Sweep]]:
    """Cuts a run of nests wherever no array is used on both sides, and where a group would grow too large."""
    start = 0
    for end in range(1, len(run) + 1):
        group, ahead = run[start:end], run[end : start + _MOST_NESTS]
        used = {array for each in group for array in each.arrays}
        has_room = bool(ahead) and sum(each.accesses for each in run[start : end + 1]) <= _MOST_ACCESSES
        if not has_room or all(used.isdisjoint(each.arrays) for each in ahead):
            yield group
            start = end


def regions_in(block: Block, is_nest: Callable[[Operation], bool], callees: Callees) -> Iterator[list[Operation]]:
    """Runs of consecutive ops, which together hold each op of the block that `is_nest`."""
    regions: list[list[Operation]] = []
    run: list[_Sweep] = []
    for op in (*block.ops, None):
        if op is not None and (
            _is_scalar_declaration(op) or (isinstance(op, prog.TextOp) and op.kind.data == "comment")
        ):
            continue
        if op is not None and is_nest(op) and (sweep := _Sweep.of(op)):
            run.append(sweep)
            continue
        regions += [_between(group[0].op, group[-1].op) for group in _groups(run)]
        regions += [[op]] if op is not None and is_nest(op) else []
        run = []
    return iter(regions)


def _between(first: Operation, last: Operation) -> list[Operation]:
    ops = [first]
    while ops[-1] is not last and (following := ops[-1].next_op) is not None:
        ops.append(following)
    return ops


@dataclass(frozen=True)
class GatherNestsPass(ModulePass):
    """Moves what stands between nests that share arrays to before or after them, so that they can be fused.

    for i { t(i) = a(i) }; c = 1 / dx; for i { b(i) = c * t(i) }  ->  c = 1 / dx; for i { .. }; for i { .. }
    """

    name = "gather-nests"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        settings, callees = prog.settings_of(op), Callees()
        if settings.auto and settings.output == "native":
            for procedure in prog.procedures_in(op):
                _gather_in(procedure.body.block, callees)


def _gather_in(block: Block, callees: Callees) -> None:
    ops = list(block.ops)
    holders = [op for op in ops if isinstance(op, prog.LoopOp | prog.BlockOp | prog.IfOp | prog.WhileOp)]
    sweeps: dict[Operation, _Sweep] = (
        {op: sweep for op in holders if (sweep := _Sweep.of(op))} if len(holders) > 1 else {}
    )
    for holder in holders:
        for region in () if holder in sweeps else holder.regions:
            _gather_in(region.block, callees)
    runs: list[list[_Sweep]] = [[]]
    for op in ops if len(sweeps) > 1 else ():
        if op in sweeps:
            runs[-1].append(sweeps[op])
        elif not _can_move(op) and runs[-1]:
            runs.append([])
    for group in (group for run in runs for group in _groups(run)):
        while len(group) > 1:
            group = group[_Gathering(callees).gather(group) :]


def _can_move(op: Operation) -> bool:
    inside = [op, *prog.statements_in(op)]
    if isinstance(op, prog.StatementOp) and isinstance(last := op.body.block.last_op, prog.DeallocateOp):
        return not last.has("prompt")
    return isinstance(op, prog.VariableOp | prog.StatementOp | prog.IfOp) and not any(
        isinstance(each, prog.JumpOp | prog.LabelOp) for each in inside
    )


@dataclass
class _Gathering:
    callees: Callees
    nests: Effects = field(default_factory=Effects)
    sunk: Effects = field(default_factory=Effects)
    """Of the nests so far, and of what must follow them."""
    before: list[Operation] = field(default_factory=list)
    loops: list[Operation] = field(default_factory=list)
    after: list[Operation] = field(default_factory=list)

    def gather(self, group: Sequence[_Sweep]) -> int:
        """Brings together as many of the first nests as can be, and gives their number."""
        count = 0
        for sweep in group:
            between = _between(group[count - 1].op, sweep.op)[1:-1] if count else []
            if len(between) > _MOST_IN_BETWEEN or not self._take(between, sweep.op):
                break
            count += 1
        if count > 1:
            self._arrange([each.op for each in group[:count]])
        return max(count, 1)

    def _take(self, between: list[Operation], nest: Operation) -> bool:
        inside = list(nest.body.block.ops) if isinstance(nest, prog.BlockOp) else [nest]
        loops = [op for op in inside if isinstance(op, prog.LoopOp)]
        before, after, sunk = [], [], self.sunk
        for op in (*between, *(op for op in inside if op not in loops)):
            effects = effects_of(op, self.callees)
            if not self.loops or (
                effects.commutes_with(self.nests) and effects.commutes_with(sunk) and not effects.others
            ):
                before.append(op)
            elif isinstance(op, prog.VariableOp) or op in inside or effects.others:
                return False
            else:
                after.append(op)
                sunk = Effects(sunk.accesses + effects.accesses, [], sunk.reads_exposed or effects.reads_exposed)
        effects = effects_of(loops, self.callees)
        if not effects.commutes_with(sunk):
            return False
        self.nests, self.sunk = (
            Effects(self.nests.accesses + effects.accesses, self.nests.others + effects.others),
            sunk,
        )
        self.before += before
        self.loops += loops
        self.after += after
        return True

    def _can_be_declared_last(self, op: Operation) -> bool:
        if not isinstance(op, prog.VariableOp) or not op.bound_values:
            return False
        later = effects_of(self.before[self.before.index(op) + 1 :], self.callees)
        is_ours = all(any(loop.is_ancestor(use.operation) for loop in self.loops) for use in op.place.uses)
        return is_ours and not later.may_change(effects_of(op, self.callees))

    def _arrange(self, nests: Sequence[Operation]) -> None:
        """The arrays of blocks that are opened get one new block, so that they last no longer than the loops."""
        blocks = [op for op in nests if isinstance(op, prog.BlockOp)]
        builder = prog.Builder.after(nests[-1])
        arrays = [op for op in self.before if op.parent_op() in blocks and self._can_be_declared_last(op)]
        for op in self.before:
            if op not in arrays:
                builder.move(op)
        with builder.scope() if arrays else nullcontext():
            for op in (*arrays, *self.loops):
                builder.move(op)
        for op in self.after:
            builder.move(op)
        for block in blocks:
            prog.erase(block)
