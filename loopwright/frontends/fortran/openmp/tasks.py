"""`!$omp task` and `!$omp taskloop`: a nested procedure that any thread may run later.

Its `firstprivate` values travel in a row of words, which the library copies. It reaches all else through its hosts'
frames, so a procedure waits for the tasks that it has made before it returns.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import i64
from xdsl.ir import Operation, SSAValue

from loopwright.analysis.places import has_flag, storage_of
from loopwright.dialects import prog
from loopwright.frontends.fortran.openmp import privates, ranges, regions, sharing
from loopwright.frontends.fortran.openmp.clauses import Clauses
from loopwright.frontends.fortran.semantics import statements
from loopwright.frontends.fortran.semantics.datatypes import Category
from loopwright.frontends.fortran.syntax import nodes
from loopwright.support.diagnostics import NotCovered

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter

_HEADER = 2
"""Words at the start of the row, in which the runtime keeps the procedure."""
_ALIGNMENT = 2 * prog.WORD
_LARGEST_ROW = 1 << 12
"""In words."""
_TASKS_FOR_A_THREAD = 4


def task(lifter: Lifter, node: nodes.OpenMP) -> None:
    clauses = Clauses(lifter, node)
    with lifter.builder.scope():
        _spawn(lifter, clauses, partial(statements.lift_all, lifter, node.body))


def taskloop(lifter: Lifter, node: nodes.OpenMP) -> None:
    """Each task has a range of the iterations, which are numbered from 0. All are done when the construct ends."""
    builder, clauses = lifter.builder, Clauses(lifter, node)
    if set(clauses.lists["firstprivate"]) & set(clauses.lists["lastprivate"]):
        lifter.not_covered(node, "a variable that a `taskloop` copies both in and out")
    with builder.scope():
        share, tasks, number = ranges.Range(builder), builder.variable("tasks", i64), builder.variable("task", i64)
        with builder.statement() as counting:
            builder.store(_count_tasks(lifter, clauses, builder.load(share.count)), tasks)

        def boundary(ahead: int) -> SSAValue:
            before = builder.apply("mul", builder.apply("add", builder.load(number), ahead), builder.load(share.count))
            return builder.apply("div", before, builder.load(tasks))

        def body() -> None:
            with builder.scope() as block:
                counter = share.lift_loops(lifter, node, prog.Builder.before(counting), 1)[0].counter
            last = clauses.lists["lastprivate"]
            copies = privates.Privates(block, [*last, *clauses.operators, counter])
            copies.begin((), clauses.operators)
            copies.end(builder, last, share.is_last, clauses.operators)

        privates.call_team(builder, "GOMP_taskgroup_start")
        with builder.loop(number, lambda: [0, builder.apply("sub", builder.load(tasks), 1), 1]):
            builder.set(share.begin, partial(boundary, 0))
            builder.set(share.end, partial(boundary, 1))
            _spawn(lifter, clauses, body, share.variables)
        privates.call_team(builder, "GOMP_taskgroup_end")


def _count_tasks(lifter: Lifter, clauses: Clauses, iterations: SSAValue) -> SSAValue:
    builder = lifter.builder
    if grain := clauses.scalar("grainsize", Category.INTEGER):
        wanted = builder.apply("div", iterations, builder.apply("max", lifter.index(grain), 1))
    elif number := clauses.scalar("num_tasks", Category.INTEGER):
        wanted = lifter.index(number)
    else:
        threads = builder.convert(privates.ask_team(builder, "omp_get_num_threads"), i64)
        wanted = builder.apply("mul", threads, _TASKS_FOR_A_THREAD)
    return builder.apply("min", builder.apply("max", wanted, 1), iterations)


def _spawn(lifter: Lifter, clauses: Clauses, body: Callable[[], None], own: Sequence[SSAValue] = ()) -> None:
    builder, symbol = lifter.builder, f"{lifter.frame.op.symbol.data}.task.{next(lifter.serial)}"
    dependences = _dependences(lifter, clauses)

    def truth(name: str, default: bool) -> SSAValue:
        given = clauses.scalar(name, Category.LOGICAL)
        return builder.apply("select", lifter.value(given), 1, 0, kind=i64) if given else builder.constant(default)

    with builder.statement():
        code = builder.value(prog.ProcedureValueOp(symbol))
        row_and_size = builder.constant(0, prog.ADDRESS), 0  # `_Task.capture` puts them in.
        choices = truth("if", True), truth("final", False), dependences or builder.constant(0, prog.ADDRESS)
        call = builder.call("lw_openmp_task", code, *row_and_size, *choices, flags=["infallible"])
    procedure = builder.add(prog.ProcedureOp(symbol, flags=["private", "team", "task"]))
    ways = {_name(each): way for way in ("private", "firstprivate", "shared") for each in clauses.lists[way]}
    ways |= {_name(each): "shared" for each in (*clauses.lists["lastprivate"], *clauses.operators)}
    lifter.frame.regions.append(procedure)
    lifter.frame.captures.append(_Task(lifter, procedure, call, ways, regions.default_of(clauses), own).capture)
    with builder.inside(procedure.body), builder.scope():
        body()


def _dependences(lifter: Lifter, clauses: Clauses) -> SSAValue | None:
    """As libgomp takes them: how many there are, how many of them write, and their addresses, with those first."""
    builder, listed = lifter.builder, sorted(clauses.dependences, key=lambda each: not each[0])
    if not listed:
        return None
    table = builder.variable("depend", prog.array([len(listed) + 2], i64), lambda: (0, len(listed) + 1))
    with builder.statement():
        addresses = [builder.inquire(prog.Inquiry.ADDRESS, lifter.place(each)) for _, each in listed]
        counts = map(builder.constant, (len(listed), sum(writes for writes, _ in listed)))
        for index, word in enumerate((*counts, *addresses)):
            builder.store(builder.convert(word, i64), builder.element(table, index))
    return table


def _name(variable: SSAValue) -> str:
    """It outlasts the copies that the constructs around a task put in place of a variable."""
    assert isinstance(variable.owner, prog.Declaration)
    return variable.owner.spelling.data.lower()


@dataclass
class _Task:
    lifter: Lifter
    procedure: prog.ProcedureOp
    call: prog.CallOp
    ways: dict[str, str]
    """What its clauses say of each name."""
    default: str | None
    own: Sequence[SSAValue]
    """The compiler's variables that are `firstprivate`."""

    def capture(self) -> None:
        """Makes the private copies, once the constructs around the task have made theirs."""
        block = self.procedure.body.block.last_op
        assert isinstance(block, prog.BlockOp)
        ways = {each: self._way_of(each, block) for each in sharing.from_outside(block)}
        copied = [each for each, way in ways.items() if way != "shared"]
        if not all(map(sharing.can_be_copied, copied)):
            raise NotCovered(prog.position_of(self.procedure), "a private copy of some variable in this task")
        valued = [each for each in copied if ways[each] == "firstprivate"]
        # What the row cannot carry is read where it is, so the task must run before that changes.
        is_movable = all(map(self._is_plain, copied)) and all(map(_keeps_its_place, ways))
        offsets = _offsets(valued) if is_movable else [_HEADER]
        if not is_movable or offsets[-1] > _LARGEST_ROW:
            offsets, self.call.operands[3] = [_HEADER], prog.Builder.before(self.call).constant(0)
            prog.remark(self.call, "decision", "this task runs at once: its own variables cannot be set aside")
        copies = privates.Privates(block, copied)
        carried = dict(zip(valued, offsets[:-1], strict=False))
        copies.begin([each for each in valued if each not in carried], {})
        self._carry(carried, offsets[-1], copies)

    def _way_of(self, variable: SSAValue, block: prog.BlockOp) -> str:
        if variable in self.own:
            return "firstprivate"
        if sharing.is_always_shared(variable) or not sharing.follows_default(variable):
            return "shared"
        way = self.ways.get(_name(variable)) or ("private" if sharing.counts_in(block, variable) else self.default)
        if way in (None, "none"):
            way = "shared" if self._belongs_to_all(variable) else "firstprivate"
        is_fixed = has_flag(variable, "intent_in") and not isinstance(prog.content_of(variable), prog.PointerType)
        return "shared" if way == "firstprivate" and is_fixed and not self._is_plain(variable) else way

    def _belongs_to_all(self, variable: SSAValue) -> bool:
        """Whether the threads of the team share it."""
        host = prog.procedure_of(self.procedure)
        while host is not None and host.has("task"):
            host = prog.procedure_of(host)
        assert host is not None
        return storage_of(variable) == prog.Storage.GLOBAL or not host.is_ancestor(variable.owner)

    def _is_plain(self, variable: SSAValue) -> bool:
        """Whether it is a fixed number of bytes that own nothing."""
        content = prog.content_of(variable)
        owns = isinstance(content, prog.AllocatableType) or sharing.has_allocatables(self.lifter, content)
        return sharing.can_be_copied(variable) and prog.size_of(content) is not None and not owns

    def _carry(self, offsets: dict[SSAValue, int], words: int, copies: privates.Privates) -> None:
        statement, host = self.call.parent_op(), prog.procedure_of(self.procedure)
        assert statement is not None and host is not None
        kind, outside, inside = prog.array([words], i64), prog.Builder.before(statement), copies.before
        row = outside.variable("row", kind, lambda: (0, words - 1), flags=["target"])
        given = prog.Builder.at_start(self.procedure.body).variable("row", kind, lambda: (0, words - 1))
        assert isinstance(given.owner, prog.VariableOp)
        given.owner.set(storage=prog.Storage.ARGUMENT, position=0, passing=prog.Passing.REFERENCE)
        for variable, offset in offsets.items():
            copy = copies.copies[variable]
            privates.transfer(outside, variable, _slot(outside, row, offset, variable))
            privates.transfer(inside, _slot(inside, given, offset, copy), copy)
        before = prog.Builder.before(self.call)
        self.call.operands[1], self.call.operands[2] = before.inquire(prog.Inquiry.ADDRESS, row), before.constant(words)
        _wait_on_return(host)


def _keeps_its_place(variable: SSAValue) -> bool:
    """An associate name may stand for something else by the time that a task runs, if its construct is repeated."""
    if not isinstance(variable.owner, prog.AssociateOp):
        return True
    op: Operation = variable.owner
    while (around := op.parent_op()) is not None and not isinstance(op, prog.ProcedureOp):
        has_labels = any(isinstance(each, prog.LabelOp) for region in around.regions for each in region.block.ops)
        if has_labels or isinstance(around, prog.LoopOp | prog.WhileOp):
            return False
        op = around
    return True


def _offsets(variables: Sequence[SSAValue]) -> list[int]:
    """Of each in the row, and of its end, in words."""
    offsets = [_HEADER]
    for variable in variables:
        size = prog.aligned(prog.size_of(prog.content_of(variable)) or 1, _ALIGNMENT)
        offsets.append(offsets[-1] + size // prog.WORD)
    return offsets


def _slot(builder: prog.Builder, row: SSAValue, offset: int, model: SSAValue) -> SSAValue:
    def view() -> SSAValue:
        address = builder.inquire(prog.Inquiry.ADDRESS, builder.element(row, offset))
        return builder.value(prog.ViewOp(address, prog.content_of(model), privates.bounds_of(builder, model)))

    return builder.associate("slot", view)


def _wait_on_return(host: prog.ProcedureOp) -> None:
    if not host.has("makes_tasks"):
        host.add_flags("makes_tasks")
        builder = prog.Builder.before(next(op for op in host.body.block.ops if not isinstance(op, prog.Declaration)))
        with builder.inside(builder.add(prog.DeferOp()).body):
            privates.call_team(builder, "GOMP_taskwait")
