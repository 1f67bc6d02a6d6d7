"""What differs from column to column in a procedure that is written for one column.

A variable is *varying* if columns may hold different values in it, and a statement is *per column* if it must run once
for each. Everything else is *uniform*, and runs once for any number of columns.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from loopwright.analysis.columns_usage import Usages, bodies_of, target_of
from loopwright.dialects import prog


class Collective(NamedTuple):
    """A call that can serve all columns at once, as long as nothing in `uniform` varies. It makes `varying` vary."""

    uniform: set[SSAValue]
    varying: set[SSAValue]


class Divergence:
    def __init__(
        self, usages: Usages, seeds: Iterable[SSAValue], collectives: Mapping[Operation, Collective] | None = None
    ) -> None:
        self.usages = usages
        self.collectives = collectives or {}
        self.varying: set[SSAValue] = set()
        self.per_column: set[Operation] = set()
        self.leaving: set[Operation] = set()
        """Statements that some columns jump out of. The rest of their block must be in the same column loop."""
        self.add(seeds)

    def add(self, varying: Iterable[SSAValue]) -> None:
        self.varying.update(varying)
        size = -1
        while size != (size := len(self.varying) + len(self.per_column) + len(self.leaving)):
            self._scan(self.usages.procedure.body.block.ops, False)

    def _scan(self, ops: Iterable[Operation], is_guarded: bool) -> None:
        for op in ops:
            if isinstance(op, prog.ProcedureOp | prog.TextOp):
                continue
            if op not in self.per_column and (is_guarded or self._varies(op)):
                self.per_column.add(op)
                self._spread(op)
            if op in self.per_column:
                self.varying |= self.usages.own(op).writes
            elif op in self.collectives:
                self.varying |= self.collectives[op].varying | self.usages.own(op).writes
            for body in bodies_of(op):
                self._scan(body.block.ops, op in self.per_column)
            is_guarded = is_guarded or op in self.leaving

    def _varies(self, op: Operation) -> bool:
        if op in self.collectives:
            return not self.varying.isdisjoint(self.collectives[op].uniform)
        usage = self.usages.own(op)
        if isinstance(op, prog.AssociateOp):
            return any(each in self.varying for inner in prog.walk(op) for each in inner.operands)
        writes = set() if isinstance(op, prog.LoopOp) and not usage.effects else usage.writes
        return bool(usage.effects) or not self.varying.isdisjoint(usage.reads | writes)

    def _spread(self, op: Operation) -> None:
        """Takes along the constructs that cannot be apart from a statement."""
        parent = op.parent_op()
        is_header = isinstance(op, prog.Declaration) or (isinstance(op, prog.StatementOp) and op.has("own_line"))
        if is_header and isinstance(parent, prog.BlockOp | prog.ConstructOp):
            self.per_column.add(parent)
        elif is_header and not isinstance(parent, prog.ProcedureOp):
            self.leaving.add(op)
        if isinstance(op, prog.JumpOp):
            target, left = target_of(op), op
            while left is not target:
                self.per_column.add(left)
                self.leaving.add(left)
                left = left.parent_op()  # type: ignore[assignment]
            if op.kind.data == prog.Jump.EXIT:
                self.per_column.add(target)
