"""Lets a vector that a loop lengthens or shortens at its end stay where it is."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, i64
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from loopwright.dialects import prog, withloop
from loopwright.dialects.withloop import terms
from loopwright.dialects.withloop.terms import ONE, ZERO, Term
from loopwright.lowering.withloop.facts import (
    index_of,
    mentioned_in,
    statement_of,
    top_statement,
    users_of,
    written_in,
)

_LEAST_SPARE = 64
"""A new vector has room for twice as many elements as its own and these together."""


@dataclass(frozen=True)
class GrowInPlacePass(ModulePass):
    """Gives `a = a ++ [x]` in a loop the memory of the old vector, which is allocated with room to spare.

    A program keeps each extent in a scalar, so the bounds of an array are free to tell its capacity. A host would
    take them for its shape.
    """

    name = "withloop-grow-in-place"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        settings, is_program = prog.settings_of(op), any(each.has("program") for each in prog.procedures_in(op))
        if not settings.level or settings.target == "gpu" or not is_program:
            return
        for loop in [each for each in prog.statements_in(op) if isinstance(each, prog.LoopOp)]:
            if (growth := _growth_at(loop)) and growth.can_stay():
                growth.stay()


def _action(statement: Operation | None) -> Operation | None:
    return statement.body.block.last_op if isinstance(statement, prog.StatementOp) else None


def _growth_at(loop: prog.LoopOp) -> _Growth | None:
    """If the loop copies the front of a vector into its successor, in the block that makes one and frees the other."""
    put, block = _action(loop.body.block.first_op), loop.parent
    if len(loop.body.block.ops) != 1 or not isinstance(put, withloop.PutOp) or block is None:
        return None
    read, (first, _, step) = put.value.owner, map(terms.term_of, loop.range)
    if not isinstance(read, withloop.SelectOp) or (first, step) != (ZERO, ONE):
        return None
    old, new = read.array, put.array
    if not index_of(put) == index_of(read) == (terms.load(loop.counter),) or old is new or old.type != new.type:
        return None
    if withloop.storage_type(new).shape[0] is not None or not _becomes(new, old):
        return None
    before, after = (
        [op for op in users_of(array) if isinstance(op, kind) and statement_of(op).parent is block]
        for array, kind in ((new, prog.AllocateOp), (old, prog.DeallocateOp))
    )
    ops = list(block.ops)
    starts = [at for op in before if (at := ops.index(statement_of(op))) < ops.index(loop)]
    ends = [at for op in after if (at := ops.index(statement_of(op))) > ops.index(loop)]
    return _Growth(old, new, loop, ops[max(starts) : min(ends) + 1]) if starts and ends else None


def _becomes(new: SSAValue, old: SSAValue) -> bool:
    reached = [new]
    for array in reached:
        moves = [op for op in users_of(array) if isinstance(op, withloop.CopyOp) and op.has("move")]
        reached += dict.fromkeys(op.target for op in moves if op.target not in reached)
    return old in reached


@dataclass
class _Growth:
    old: SSAValue
    new: SSAValue
    copy: prog.LoopOp
    statements: list[Operation]
    """From the allocation of the new vector to the freeing of the old."""

    def can_stay(self) -> bool:
        """Whether the copy can come first, and nothing else needs the old vector."""
        others = [op for op in self.statements[1:-1] if op is not self.copy]
        declared = {op.place for op in others if isinstance(op, prog.VariableOp)}
        unready = declared.union([self.new], *map(written_in, others))
        return (
            not any(self.old in mentioned_in(op) for op in others)
            and unready.isdisjoint(terms.variables_of(self._last_copied))
            and all(map(self._is_behind_copy, self._earlier_users()))
        )

    @property
    def _last_copied(self) -> Term:
        return terms.term_of(self.copy.range[1])

    def _earlier_users(self) -> list[Operation]:
        assert self.copy.parent is not None
        earlier = set(self.statements[1 : self.statements.index(self.copy)])
        return [op for op in users_of(self.new) if top_statement(op, self.copy.parent) in earlier]

    def _is_behind_copy(self, user: Operation) -> bool:
        if not isinstance(user, withloop.PutOp):
            return False
        (lowest,), around = index_of(user), statement_of(user).parent_op()
        if isinstance(around, prog.LoopOp) and around in self.statements and lowest == terms.load(around.counter):
            lowest, _, step = map(terms.term_of, around.range)
            if step != ONE:
                return False
        factors, distance = terms.linear(terms.apply("sub", lowest, self._last_copied))
        return not any(factors.values()) and distance > 0

    def stay(self) -> None:
        start, end = self.statements[0], self.statements[-1]
        builder, allocation = prog.Builder.before(start), _action(start)
        assert isinstance(allocation, prog.AllocateOp)
        for op in self.statements:
            if isinstance(op, prog.VariableOp):
                builder.move(op)
        last = terms.term_of(allocation.bounds[1])

        def needed() -> SSAValue:
            return builder.convert(terms.emit(builder, last, is_index=True), i64)

        def roomy(times: int) -> SSAValue:
            return builder.apply("mul", builder.apply("add", needed(), _LEAST_SPARE), times)

        def fits() -> SSAValue:
            # Far too much room would be wasted, also by each copy of the vector.
            capacity = builder.inquire(prog.Inquiry.UPPER, builder.target(self.old), 0)
            is_modest = builder.apply("le", capacity, roomy(4))
            return builder.apply("and", builder.apply("le", needed(), capacity), is_modest)

        with builder.if_(fits) as test, builder.statement():
            builder.add(withloop.CopyOp(self.new, self.old)).add_flags("move")
        with builder.inside(test.otherwise):
            with builder.statement():
                builder.add(prog.AllocateOp(self.new, [builder.constant(0), roomy(2)]))
            builder.move(self.copy)
            builder.move(end)
        prog.erase(start)
