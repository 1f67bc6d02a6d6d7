"""The constructs that share work among the threads of a team, by calls of the system's OpenMP library."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import i1, i8, i64
from xdsl.ir import SSAValue

from loopwright.dialects import prog
from loopwright.frontends.fortran.openmp import privates
from loopwright.frontends.fortran.openmp.clauses import Clauses, can_be_copied
from loopwright.frontends.fortran.semantics import statements
from loopwright.frontends.fortran.semantics.datatypes import Category
from loopwright.frontends.fortran.syntax import nodes

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter

_SCHEDULES = {"runtime": 0, "static": 1, "auto": 1, "dynamic": 2, "guided": 3}
"""As libgomp numbers them."""


def asked(builder: prog.Builder, symbol: str, *arguments: prog.Operand) -> SSAValue:
    """The answer of a function that gives C's `bool`."""
    answer = builder.call(symbol, *arguments, result=i8, flags=["infallible"]).results[0]
    return builder.apply("ne", builder.apply("and", answer, 1), 0)


def lift_loop(lifter: Lifter, items: Sequence[nodes.Item]) -> prog.LoopOp:
    """Lifts the loop of a directive, and the lines that lead to it."""
    statements.lift_all(lifter, items)
    loop = lifter.builder.block.last_op
    if not isinstance(loop, prog.LoopOp):
        lifter.refuse(items[-1], "bad-directive", "the counter of an OpenMP loop must be an integer")
    return loop


class Range:
    """Of `count` pieces of work, which are numbered from 0, those from `begin` up to `end`."""

    def __init__(self, builder: prog.Builder) -> None:
        self.builder = builder
        self.variables = [builder.variable(name, i64) for name in ("count", "begin", "end", "first", "step")]
        self.count, self.begin, self.end, self.first, self.step = self.variables

    def is_last(self) -> SSAValue:
        return self.builder.apply("eq", self.builder.load(self.end), self.builder.load(self.count))

    def lift_loop(self, lifter: Lifter, node: nodes.OpenMP, earlier: prog.Builder) -> prog.LoopOp:
        """Lifts a construct's loop to run this range of its iterations, and has `earlier` count them all."""
        builder, op = self.builder, lift_loop(lifter, node.body)
        if not can_be_copied(op.counter):
            lifter.not_covered(node.body[-1], "a private copy of this counter")
        self._measure(earlier, op)
        known_step = prog.integer_value(op.range[2])

        def bounds() -> list[SSAValue]:
            first = builder.load(self.first)
            step = builder.load(self.step) if known_step is None else builder.constant(known_step)
            ends = builder.load(self.begin), builder.apply("sub", builder.load(self.end), 1)
            return [*(builder.apply("add", first, builder.apply("mul", each, step)) for each in ends), step]

        for old in reversed(list(op.bounds.ops)):
            prog.erase(old)
        builder.fill(op.bounds, bounds, prog.content_of(op.counter))
        return op

    def _measure(self, builder: prog.Builder, op: prog.LoopOp) -> None:
        with builder.statement():
            copies: dict[SSAValue, SSAValue] = {}
            start, end, step = (builder.convert(builder.copy(each, copies), i64) for each in op.range)
            builder.store(start, self.first)
            builder.store(step, self.step)
            length = builder.apply("add", builder.apply("sub", end, start), step)
            builder.store(builder.apply("max", builder.apply("div", length, step), 0), self.count)


class _Share(Range):
    """The ranges that the library gives this thread."""

    def __init__(self, lifter: Lifter, clauses: Clauses) -> None:
        super().__init__(lifter.builder)
        self.clauses, self.location = clauses, self.builder.location
        self.also_private: list[SSAValue] = []

    @contextmanager
    def ranges(self, schedule: str, chunk: Callable[[], prog.Operand]) -> Iterator[prog.BlockOp]:
        """Builds what is done with each range. `count` must be set before the block that this gives."""
        builder, begin, end = self.builder, self.begin, self.end
        prefix = "GOMP_loop_ordered" if "ordered" in self.clauses else "GOMP_loop"
        has_more, did_last = builder.variable("more", i1), builder.temporary("final", lambda: builder.constant(0, i1))
        size = builder.temporary("chunk", lambda: builder.operand(chunk(), i64))

        def start() -> SSAValue:
            null, count = builder.constant(0, prog.ADDRESS), builder.load(self.count)
            how = _SCHEDULES[schedule], builder.load(size)
            return asked(builder, f"{prefix}_start", 0, count, 1, *how, begin, end, null, null)

        with builder.scope() as block:
            block.add_flags("team")
            builder.set(has_more, start)
            with builder.while_(partial(builder.load, has_more)):
                yield block
                builder.location = self.location
                builder.set(did_last, self.is_last)
                builder.set(has_more, lambda: asked(builder, f"{prefix}_runtime_next", begin, end))
        self._privatise(block, did_last)

    def _privatise(self, block: prog.BlockOp, did_last: SSAValue) -> None:
        builder, lists, operators = self.builder, self.clauses.lists, self.clauses.operators
        first, last = lists["firstprivate"], lists["lastprivate"]
        copies = privates.Privates(block, [*lists["private"], *first, *last, *operators, *self.also_private])
        copies.begin(first, operators)
        if set(first) & set(last):
            privates.call_team(copies.before, "GOMP_barrier")
        copies.end(builder, last, partial(builder.load, did_last), operators)

    def finish(self, waits: bool) -> None:
        privates.call_team(self.builder, "GOMP_loop_end" if waits else "GOMP_loop_end_nowait")


def loop(lifter: Lifter, node: nodes.OpenMP, clauses: Clauses, waits: bool) -> None:
    """Of collapsed loops, only the outermost is shared out."""
    builder, schedule = lifter.builder, clauses.word("schedule") or "static"
    for name, is_covered in (
        ("schedule", schedule in _SCHEDULES),
        ("linear", False),
        ("ordered", not clauses.word("ordered")),
    ):
        if name in clauses and not is_covered:
            clauses.not_covered(name)
    chunk = clauses.scalar("schedule", Category.INTEGER, 1)

    def chunk_size() -> prog.Operand:
        return builder.apply("max", lifter.index(chunk), 1) if chunk else int(schedule in ("dynamic", "guided"))

    with builder.scope():
        share = _Share(lifter, clauses)
        with share.ranges(schedule, chunk_size) as block:
            op = share.lift_loop(lifter, node, prog.Builder.before(block))
            op.add_flags(*["reassociate"] * bool(clauses.operators))
            share.also_private.append(op.counter)
        share.finish(waits)


def sections(lifter: Lifter, node: nodes.OpenMP, clauses: Clauses, waits: bool) -> None:
    builder = lifter.builder

    def is_turn_of(number: int) -> SSAValue:
        from_begin = builder.apply("le", builder.load(share.begin), number)
        return builder.apply("and", from_begin, builder.apply("gt", builder.load(share.end), number))

    with builder.scope():
        share = _Share(lifter, clauses)
        builder.set(share.count, lambda: len(node.body))
        with share.ranges("dynamic", lambda: 1):
            for number, section in enumerate(node.body):
                assert isinstance(section, nodes.OpenMP)
                with builder.if_(partial(is_turn_of, number)):
                    statements.lift_all(lifter, section.body)
        share.finish(waits)


def single(lifter: Lifter, node: nodes.OpenMP, clauses: Clauses, waits: bool) -> None:
    """Also `workshare`, all of whose units of work one thread may take."""
    builder, lists, location = lifter.builder, clauses.lists, lifter.builder.location
    copied = lists["copyprivate"]
    with _broadcasting(builder, copied) if copied else builder.if_(partial(asked, builder, "GOMP_single_start")):
        with builder.scope() as block:
            statements.lift_all(lifter, node.body)
        builder.location = location
        privates.Privates(block, [*lists["private"], *lists["firstprivate"]]).begin(lists["firstprivate"], {})
    if waits or copied:
        privates.call_team(builder, "GOMP_barrier")


@contextmanager
def _broadcasting(builder: prog.Builder, variables: Sequence[SSAValue]) -> Iterator[None]:
    """Builds what one thread does. It then tells the others where its variables are, and they copy them."""
    kind, bounds = prog.array([len(variables)], prog.ADDRESS), (0, len(variables) - 1)

    def start() -> SSAValue:
        return builder.call("GOMP_single_copy_start", result=prog.ADDRESS, flags=["infallible"]).results[0]

    def original(number: int, variable: SSAValue) -> SSAValue:
        table = builder.value(prog.ViewOp(builder.load(told), kind, [*map(builder.constant, bounds)]))
        address = builder.load(builder.element(table, number))
        return builder.value(prog.ViewOp(address, prog.content_of(variable), privates.bounds_of(builder, variable)))

    with builder.scope():
        addresses = builder.variable("addresses", kind, lambda: bounds, flags=["target"])
        told = builder.temporary("told", start)
        with builder.if_(lambda: builder.apply("eq", builder.load(told), 0)) as choice:
            yield
            for number, variable in enumerate(variables):
                assert isinstance(variable.owner, prog.VariableOp)
                variable.owner.add_flags("target")
                with builder.statement():
                    builder.store(builder.inquire(prog.Inquiry.ADDRESS, variable), builder.element(addresses, number))
            privates.call_team(builder, "GOMP_single_copy_end", addresses)
        with builder.inside(choice.otherwise):
            for number, variable in enumerate(variables):
                privates.transfer(builder, builder.associate("original", partial(original, number, variable)), variable)
