"""Reference counts, for the few arrays that have no single owner."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from math import prod

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, i32
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from loopwright.dialects import prog, withloop
from loopwright.dialects.withloop import is_loop
from loopwright.lowering.withloop.facts import is_local, statement_of, top_statement, users_of

_LARGEST_COPIED = 256
"""Elements. Counting would cost more than copying so few."""


@dataclass(frozen=True)
class CountReferencesPass(ModulePass):
    """Lets a copy share its source's memory, where the copy may never be needed and could dominate the time.

    The arrays that can hold such memory each get a count, which is null for a sole owner. They are copied before an
    update only if they are shared then, and freed by their last owner. No count is used by two threads.
    """

    name = "withloop-count-references"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        statements = (each for each in prog.statements_in(op) if isinstance(each, prog.StatementOp))
        ops = [last for each in statements if (last := each.body.block.last_op)]
        shares = [each for each in ops if isinstance(each, withloop.CopyOp) and _is_worth_sharing(each)]
        if not shares or prog.settings_of(op).target == "gpu":
            return
        procedures = {each.symbol: each for each in prog.procedures_in(op)}
        calls = [each for each in ops if isinstance(each, prog.CallOp) and each.symbol in procedures]
        ties = _ties(ops, shares, [(call, procedures[call.symbol]) for call in calls])
        groups = {each: _reached(each.source, ties) for each in shares}
        shares = [each for each in shares if not any(map(_is_a_hosts, groups[each]))]
        counted = dict.fromkeys(array for each in shares for array in groups[each])
        updates = {array: _first_updates(array, shares) for array in counted}
        counter = _Counter(list(counted))
        for call in calls:
            counter.pass_counts(call, procedures[call.symbol])
        for each in ops:
            counter.follow(each, each in shares)
        for array, firsts in updates.items():
            for statement in firsts:
                counter.make_sole_owner(prog.Builder.before(statement), array)


def _is_worth_sharing(copy: withloop.CopyOp) -> bool:
    target, source = copy.operands
    size = prod(each or _LARGEST_COPIED + 1 for each in withloop.storage_type(source).shape)
    if copy.has("move") or target.type != source.type or size <= _LARGEST_COPIED:
        return False
    if any(
        isinstance(op, prog.LoopOp) and op.has(withloop.AXIS) and not op.is_ancestor(source.owner)
        for op in prog.ancestors(copy)
    ):
        return False
    block = statement_of(copy).parent
    assert block is not None
    for op in users_of(source) + users_of(target):
        # A copy costs no more than making the array has, and an update would make one anyway.
        is_amortised = isinstance(op, prog.AllocateOp) and op.box is source and _nearest_loop(op) is _nearest_loop(copy)
        is_beside = isinstance(top := top_statement(op, block), prog.StatementOp) or (top is not None and is_loop(top))
        if is_amortised or (isinstance(op, withloop.PutOp) and is_beside and _is_unconditional(op, top)):
            return False
    return True


def _nearest_loop(op: Operation) -> Operation | None:
    return next(filter(is_loop, prog.ancestors(op)), None)


def _is_unconditional(op: Operation, top: Operation | None) -> bool:
    return not any(
        isinstance(each, prog.IfOp) and top is not None and top.is_ancestor(each) for each in prog.ancestors(op)
    )


def _ties(
    ops: list[Operation], shares: list[withloop.CopyOp], calls: list[tuple[prog.CallOp, prog.ProcedureOp]]
) -> dict[SSAValue, list[SSAValue]]:
    """For each array, those that its memory may come from or go to."""
    pairs = [
        (op.target, op.source) for op in ops if isinstance(op, withloop.CopyOp) and (op.has("move") or op in shares)
    ]
    for call, callee in calls:
        given = zip(call.operands, callee.arguments, strict=True)
        pairs += [(one, own.place) for one, own in given if withloop.is_array(one) and not own.has("intent_in")]
    ties: dict[SSAValue, list[SSAValue]] = defaultdict(list)
    for one, other in pairs:
        ties[one].append(other)
        ties[other].append(one)
    return ties


def _reached(start: SSAValue, ties: dict[SSAValue, list[SSAValue]]) -> list[SSAValue]:
    reached = [start]
    for array in reached:
        reached += [each for each in dict.fromkeys(ties[array]) if each not in reached]
    return reached


def _is_a_hosts(array: SSAValue) -> bool:
    """Whether it is lent by, or given to, a caller that knows nothing of counts."""
    assert isinstance(array.owner, prog.VariableOp)
    procedure = prog.procedure_of(array.owner)
    return not is_local(array) and (array.owner.has("intent_in") or procedure is None or not procedure.has("private"))


def _first_updates(array: SSAValue, shares: list[withloop.CopyOp]) -> list[Operation]:
    """The statements that put into the array while it may be shared, with the loops around that cannot share it."""
    users = users_of(array)
    changes = [op for op in users if isinstance(op, withloop.CopyOp | prog.AllocateOp) or _hands_over(op, array)]
    found: dict[Operation, None] = {}
    for put in (op for op in users if isinstance(op, withloop.PutOp)):
        loops = [op for op in prog.ancestors(put) if is_loop(op) and not any(map(op.is_ancestor, changes))]
        found[loops[-1] if loops else statement_of(put)] = None
    owning = {statement_of(op): _makes_own(op, array, shares) for op in changes}

    def is_own_before(statement: Operation) -> bool:
        while (earlier := statement.prev_op) is not None:
            if earlier in found or any(map(earlier.is_ancestor, changes)):
                return earlier in found or owning.get(earlier, False)
            statement = earlier
        return False

    return [each for each in found if not is_own_before(each)]


def _hands_over(op: Operation, array: SSAValue) -> bool:
    return isinstance(op, prog.CallOp) and (array, "in") not in zip(op.operands, op.words_of("intents"), strict=False)


def _makes_own(op: Operation, array: SSAValue, shares: list[withloop.CopyOp]) -> bool:
    is_copy = isinstance(op, withloop.CopyOp) and op.target is array and not op.has("move") and op not in shares
    return is_copy or isinstance(op, prog.AllocateOp)


class _Counter:
    def __init__(self, arrays: list[SSAValue]) -> None:
        self._counts: dict[SSAValue, SSAValue] = {}
        self._arguments: dict[prog.ProcedureOp | None, list[int]] = defaultdict(list)
        for array in arrays:
            declaration = array.owner
            assert isinstance(declaration, prog.VariableOp)
            builder, procedure = prog.Builder.after(declaration), prog.procedure_of(declaration)
            count = self._counts[array] = builder.variable("references", prog.ADDRESS)
            if declaration.position is None:
                builder.set(count, partial(builder.constant, 0, prog.ADDRESS))
                # For a run-time error that returns to a host, and frees what is in scope.
                with builder.inside(builder.add(prog.DeferOp()).body):
                    self._let_go(builder, array)
            elif procedure is not None and isinstance(count.owner, prog.VariableOp):
                position = len(procedure.arguments)
                count.owner.set(storage=prog.Storage.ARGUMENT, position=position, passing=prog.Passing.REFERENCE)
                self._arguments[procedure].append(declaration.position.data)

    def pass_counts(self, call: prog.CallOp, callee: prog.ProcedureOp) -> None:
        counts = [self._counts[call.operands[position]] for position in self._arguments[callee]]
        call.operands = [*call.operands, *counts]
        call.set(intents=prog.words([*call.words_of("intents"), *["inout"] * len(counts)]))
        call.set(passing=prog.words([*call.words_of("passing"), *[prog.Passing.REFERENCE] * len(counts)]))

    def follow(self, op: Operation, is_shared: bool) -> None:
        builder = prog.Builder.before(statement_of(op))
        if isinstance(op, prog.DeallocateOp) and op.box in self._counts:
            self._let_go(builder, op.box)
        elif isinstance(op, withloop.CopyOp) and is_shared:
            with builder.statement():
                count = builder.call("lw_sac_share", self._counts[op.source], result=prog.ADDRESS)
                builder.store(count.results[0], self._counts[op.target])
            with builder.statement():
                builder.add(prog.PointOp(op.target, options={"target": builder.target(op.source)}))
            prog.erase(statement_of(op))
        elif isinstance(op, withloop.CopyOp) and op.has("move") and op.source in self._counts:
            builder.set(self._counts[op.target], lambda: builder.load(self._counts[op.source]))
            builder.set(self._counts[op.source], lambda: builder.constant(0, prog.ADDRESS))

    def _if_others_remain(self, builder: prog.Builder, array: SSAValue) -> prog.IfOp:
        """Gives up the array's place in its count, if it has one."""
        count = self._counts[array]
        with builder.if_(lambda: builder.apply("ne", builder.load(count), builder.constant(0, prog.ADDRESS))):
            others = builder.temporary("others", lambda: builder.call("lw_sac_let_go", count, result=i32).results[0])
            with builder.if_(lambda: builder.apply("ne", builder.load(others), 0)) as test:
                return test

    def _let_go(self, builder: prog.Builder, array: SSAValue) -> None:
        """Leaves the array allocated only if it is now the one to free its memory."""
        with builder.inside(self._if_others_remain(builder, array).then), builder.statement():
            builder.add(prog.PointOp(array))

    def make_sole_owner(self, builder: prog.Builder, array: SSAValue) -> None:
        with builder.inside(self._if_others_remain(builder, array).then):
            own = builder.variable("own", prog.content_of(array))
            with builder.statement():
                builder.add(withloop.CopyOp(own, array))
            with builder.statement():
                builder.add(withloop.CopyOp(array, own)).add_flags("move")
