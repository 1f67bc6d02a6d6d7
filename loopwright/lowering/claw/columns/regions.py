"""Cuts a column routine into the pieces that get loops over columns.

A *region* is a stretch of statements between the calls that serve all columns at once. It gets the loop over blocks of
columns. A *run* is a stretch of statements in a region that are all per column, and gets the loop over a block.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence

from xdsl.ir import Block, Operation, SSAValue

from loopwright.analysis.columns import Divergence
from loopwright.analysis.columns_usage import Usages, bodies_of, nested, target_of
from loopwright.dialects import prog
from loopwright.lowering.claw.editing import is_comment, is_filler
from loopwright.lowering.claw.texts import Texts

Stretch = list[Operation]


def _is_own_line(op: Operation) -> bool:
    return isinstance(op, prog.StatementOp) and op.has("own_line")


def confined(usages: Usages, stretches: Sequence[Stretch], within: Iterable[Operation]) -> set[SSAValue]:
    """The variables whose values never pass into or out of one of the stretches."""
    inside = {op for stretch in stretches for op in nested(stretch)}
    outside = [usages.own(op) for op in nested(within) if op not in inside]
    escaping = {variable for usage in outside for variable in usage.reads}
    totals = [usages.total(stretch) for stretch in stretches]
    users = Counter(variable for usage in (*totals, *outside) for variable in usage.reads | usage.writes)
    for stretch in stretches:
        inputs = usages.inputs(stretch)
        escaping |= {each for each in inputs if users[each] > 1 or _repeats(stretch[0], each)}
    return set(users) - escaping


def _repeats(op: Operation, variable: SSAValue) -> bool:
    """Whether the op may run again within the variable's lifetime."""
    parent = op.parent_op()
    while parent is not None and not parent.is_ancestor(variable.owner):
        if isinstance(parent, prog.LoopOp | prog.WhileOp):
            return True
        parent = parent.parent_op()
    return False


def _with_ancestors(ops: Iterable[Operation]) -> set[Operation]:
    return {each for op in ops for each in (op, *prog.ancestors(op))}


class Partition:
    def __init__(self, divergence: Divergence, texts: Texts, breaks: Collection[Operation]) -> None:
        """Each of the `breaks` begins a run."""
        self.breaks = breaks
        self.divergence, self.usages, self.texts = divergence, divergence.usages, texts
        self.body = self.usages.procedure.body.block
        while True:
            self._mixed = _with_ancestors(divergence.per_column)
            self._outer = self._find_outer()
            self.regions = list(self._regions(self.body))
            self.confined = confined(self.usages, self.regions, self.body.ops)
            # Each thread computes a region's uniform variables for itself, so these cannot outlast the region.
            written = {variable for region in self.regions for variable in self.usages.total(region).writes}
            lasting = written - self.confined - divergence.varying
            if not lasting:
                break
            divergence.add(lasting)
            divergence.per_column.update(self._loops_over(lasting))
            divergence.add(())

    def _loops_over(self, counters: set[SSAValue]) -> list[Operation]:
        loops = [op for region in self.regions for op in nested(region) if isinstance(op, prog.LoopOp)]
        return [loop for loop in loops if not counters.isdisjoint(self.usages.own(loop).writes)]

    def _find_outer(self) -> set[Operation]:
        """The collective calls, the constructs around them, and the jumps that act on those."""
        per_column = self.divergence.per_column
        outer = _with_ancestors(op for op in self.divergence.collectives if op not in per_column)
        jumps = [op for op in nested(self.body.ops) if isinstance(op, prog.JumpOp) and op not in per_column]
        while outer:
            leaving = [op for op in jumps if op not in outer and target_of(op) in (*outer, self.usages.procedure)]
            if not leaving:
                break
            outer |= _with_ancestors(leaving)
        return outer

    def _regions(self, block: Block) -> Iterator[Stretch]:
        stretch: Stretch = []
        for op in block.ops:
            is_fixed = isinstance(op, prog.Declaration) and op not in self.divergence.per_column
            if op in self._outer or _is_own_line(op) or is_fixed:
                yield from self._trimmed(stretch)
                stretch = []
                for body in bodies_of(op):
                    yield from self._regions(body.block)
            else:
                stretch.append(op)
        yield from self._trimmed(stretch)

    def _trimmed(self, stretch: Stretch) -> Iterator[Stretch]:
        """Leaves out the uniform statements at either end, where they have nothing to do with the rest."""
        busy = [index for index, op in enumerate(stretch) if op in self._mixed and not isinstance(op, prog.VariableOp)]
        if not busy:
            return
        start, end = busy[0], busy[-1] + 1
        returns = any(isinstance(op, prog.JumpOp) and op.target is None for op in nested(stretch[start:end]))
        while True:
            written = self.usages.total(stretch[start:end]).writes
            tied = [
                index
                for index, op in enumerate(stretch)
                if not start <= index < end and not is_filler(op) and self._is_tied(op, written, index >= end, returns)
            ]
            if not tied:
                break
            start, end = min(start, tied[0]), max(end, tied[-1] + 1)
        while (line := self.texts.unbalanced(stretch[start:end])) and (start > 0 or end < len(stretch)):
            opens = self.texts.conditional(line) == "if"
            if (opens and end == len(stretch)) or (not opens and start == 0):
                break
            start, end = (start, end + 1) if opens else (start - 1, end)
        yield self._with_own_lines(stretch, start, end)

    def _is_tied(self, op: Operation, written: set[SSAValue], is_later: bool, returns: bool) -> bool:
        usage = self.usages.total([op])
        return (is_later and returns) or not written.isdisjoint(usage.writes | (usage.reads if is_later else set()))

    def _with_own_lines(self, ops: Stretch, start: int, end: int) -> Stretch:
        """Takes along the directives that belong to the first and last statement."""
        while start > 0 and isinstance(ops[start - 1], prog.TextOp) and self._leads(ops[start - 1]):
            start -= 1
        while end < len(ops) and (line := self.texts.directive(ops[end])) and line[1].startswith("end"):
            end += 1
        while is_comment(ops[start]) and "$" not in self.texts.of(ops[start]):
            start += 1
        return ops[start:end]

    def _leads(self, op: Operation) -> bool:
        if line := self.texts.directive(op):
            return not line[1].startswith(("end", "routine", "declare", "threadprivate"))
        return is_comment(op)

    def runs(self, ops: Stretch) -> Iterator[Stretch]:
        """Moves a uniform statement up, where that keeps a run in one piece."""
        ops = list(ops)
        start = end = None
        is_glued = False
        for index, op in enumerate(ops):
            if op in self.breaks and not is_glued and start is not None and end is not None:
                yield self._with_own_lines(ops, start, end)
                start = None
            if op in self.divergence.per_column:
                start, end = index if start is None else start, index + 1
                is_glued = is_glued or op in self.divergence.leaving
                continue
            is_line = isinstance(op, prog.TextOp) and op.kind.data == "preprocessor"
            if isinstance(op, prog.TextOp) and (is_glued or not is_line):
                continue
            if start is not None and end is not None:
                if self._can_pass(op, ops[start:index]):
                    prog.Builder.before(ops[start]).move(op)
                    ops.insert(start, ops.pop(index))
                    start, end = start + 1, end + 1
                    continue
                yield self._with_own_lines(ops, start, end)
                start = end = None
            if op in self._mixed:
                for body in bodies_of(op):
                    yield from self.runs(list(body.block.ops))
        if start is not None and end is not None:
            lines = [index for index, op in enumerate(ops) if index >= end and self.texts.conditional(op)]
            yield self._with_own_lines(ops, start, lines[-1] + 1 if lines and is_glued else end)

    def _can_pass(self, op: Operation, run: Stretch) -> bool:
        if not isinstance(op, prog.StatementOp) or op.has("opaque") or self.texts.directive(op.prev_op):
            return False
        usage = self.usages.total(run)
        return self.usages.own(op).writes.isdisjoint(usage.reads | usage.writes)
