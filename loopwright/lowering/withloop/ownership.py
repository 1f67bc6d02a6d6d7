"""Decides when compiling what reference counts would decide at run time, as far as that can be done."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.passes import ModulePass

from loopwright.dialects import prog, withloop
from loopwright.lowering.withloop.facts import (
    is_failure,
    is_local,
    mentioned_in,
    statement_of,
    written_by,
)

Arrays = set[SSAValue]


@dataclass(frozen=True)
class OwnMemoryPass(ModulePass):
    """Gives each array one owner: a copy from a dead array shares its variable or moves it, and a last use frees it.

    A procedure borrows an array argument, unless it would copy it: then the caller hands over an array of its own.
    """

    name = "withloop-own-memory"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        _hand_over_arguments(op)
        for procedure in prog.procedures_in(op):
            _coalesce(procedure)
            _declare_at_first_use(procedure)
            _move_and_free(procedure)


def _hand_over_arguments(module: ModuleOp) -> None:
    calls = [op for op in prog.walk(module) if isinstance(op, prog.CallOp)]
    borrowed = [
        (procedure, position, argument)
        for procedure in prog.procedures_in(module)
        for position, argument in enumerate(procedure.arguments)
        if procedure.has("private") and argument.has("intent_in") and withloop.is_array(argument.place)
    ]
    while taken := [
        each for each in borrowed if any(isinstance(u.operation, withloop.CopyOp) for u in each[2].place.uses)
    ]:
        borrowed = [each for each in borrowed if each not in taken]
        for procedure, position, argument in taken:
            argument.remove_flags("intent_in")
            for call in (each for each in calls if each.symbol == procedure.symbol):
                builder, intents = prog.Builder.before(statement_of(call)), list(call.words_of("intents"))
                own = builder.variable("argument", argument.content)
                with builder.statement():
                    builder.add(withloop.CopyOp(own, call.operands[position]))
                call.operands[position], intents[position] = own, "inout"
                call.set(intents=prog.words(intents))


def _arrays_in(op: Operation) -> list[SSAValue]:
    return [each for each in mentioned_in(op) if withloop.is_array(each)]


def _defined_by(statement: Operation) -> list[SSAValue]:
    last = statement.regions[0].block.last_op if isinstance(statement, prog.StatementOp) else None
    is_definition = isinstance(last, withloop.CopyOp | prog.AllocateOp | prog.CallOp)
    return [each for each in written_by(last) if withloop.is_array(each)] if last and is_definition else []


class _Liveness:
    def __init__(self, procedure: prog.ProcedureOp) -> None:
        self.after: dict[Operation, Arrays] = {}
        """Of each simple statement."""
        self.lost_at_start: dict[Region, Arrays] = {}
        self.lost_after: dict[Operation, Arrays] = {}
        """The arrays that only another path needs: at the start of a branch or a loop's body, and after a loop."""
        self._exposed: dict[Operation, Arrays] = {}
        kept = [each for each in procedure.arguments if each.has("intent_in") or each.has("intent_out")]
        self._before_block(procedure.body.block, {each.place for each in kept})

    def _before_block(self, block: Block, live: Arrays) -> Arrays:
        for op in reversed(block.ops):
            if isinstance(op, prog.VariableOp):
                live = live - {op.place} if op.place in live else live
            elif isinstance(op, prog.StatementOp):
                self.after[op], used = live, _arrays_in(op)
                live = live.union(used).difference(_defined_by(op)) if used else live
            else:
                live = self._before_construct(op, live)
        return live

    def _before_construct(self, op: Operation, after: Arrays) -> Arrays:
        tested = {each.array for each in op.regions[0].block.ops if isinstance(each, withloop.SelectOp)}
        if isinstance(op, prog.IfOp):
            starts = {region: self._before_block(region.block, after) for region in (op.then, op.otherwise)}
            live = tested.union(*starts.values())
        else:
            assert isinstance(op, prog.LoopOp | prog.WhileOp)
            if op not in self._exposed:
                self._exposed[op] = self._before_block(op.body.block, set())
            live = after | tested | self._exposed[op]
            starts = {op.body: self._before_block(op.body.block, live)}
            self.lost_after[op] = live - after
        self.lost_at_start |= {region: live - own for region, own in starts.items()}
        return live


def _coalesce(procedure: prog.ProcedureOp) -> None:
    clashes: dict[SSAValue, Arrays] = defaultdict(set)
    for statement, live in _Liveness(procedure).after.items():
        for defined in _defined_by(statement):
            is_call = isinstance(statement.regions[0].block.last_op, prog.CallOp)
            for other in live.union(_arrays_in(statement) if is_call else ()):
                clashes[defined].add(other)
                clashes[other].add(defined)
    for copy in [op for op in prog.walk(procedure) if isinstance(op, withloop.CopyOp)]:
        target, source = copy.operands
        if target is not source and target not in clashes[source] and target.type == source.type:
            if is_local(target) and is_local(source):
                target.replace_all_uses_with(source)
                for other in clashes.pop(target, set()):
                    clashes[other].add(source)
                    clashes[source].add(other)
        if copy.target is copy.source:
            prog.erase(statement_of(copy))


def _declare_at_first_use(procedure: prog.ProcedureOp) -> None:
    """In the innermost block that holds all uses."""
    order = {op: position for position, op in enumerate(prog.walk(procedure))}
    for variable in order:
        if not (
            isinstance(variable, prog.VariableOp) and withloop.is_array(variable.place) and is_local(variable.place)
        ):
            continue
        users = sorted((use.operation for use in variable.place.uses), key=order.__getitem__)
        if not users:
            prog.erase(variable)
            continue
        place = statement_of(users[0])
        while place.parent is not None and not place.parent.is_ancestor(users[-1]):
            place = statement_of(place)
        prog.Builder.before(place).move(variable)


def _move_and_free(procedure: prog.ProcedureOp) -> None:
    liveness, borrowed = _Liveness(procedure), {each.place for each in procedure.arguments if each.has("intent_in")}
    declared = [op.place for op in prog.statements_in(procedure) if isinstance(op, prog.VariableOp)]
    owned = [each for each in declared if withloop.is_array(each) and each not in borrowed]
    for statement, live in liveness.after.items():
        last = statement.regions[0].block.last_op
        dying = [each for each in _arrays_in(statement) if each not in live and each not in borrowed]
        if isinstance(last, withloop.CopyOp) and last.source in dying:
            last.add_flags("move")
            dying.remove(last.source)
        _free(prog.Builder.after(statement), dying)
    for region, lost in liveness.lost_at_start.items():
        if lost and region.parent is not None and not is_failure(region.parent):
            _free(prog.Builder.at_start(region), [each for each in owned if each in lost])
        elif lost and region.parent is not None and region is region.parent.regions[-1]:
            _free(prog.Builder.after(region.parent), [each for each in owned if each in lost])
    for loop, lost in liveness.lost_after.items():
        _free(prog.Builder.after(loop), [each for each in owned if each in lost] if lost else [])


def _free(builder: prog.Builder, arrays: list[SSAValue]) -> None:
    for array in arrays:
        with builder.statement():
            builder.add(prog.DeallocateOp(array, flags=["if_allocated", "prompt"]))
