"""The constructs that share work among the threads of a team, by calls of the system's OpenMP library."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import i1, i8
from xdsl.ir import SSAValue

from loopwright.dialects import prog
from loopwright.frontends.fortran.openmp import privates
from loopwright.frontends.fortran.openmp.clauses import Clauses
from loopwright.frontends.fortran.openmp.ranges import Range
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


class _Share(Range):
    """The ranges that this thread is given."""

    def __init__(self, lifter: Lifter, clauses: Clauses) -> None:
        super().__init__(lifter.builder)
        self.clauses, self.location = clauses, self.builder.location
        self.also_private: list[SSAValue] = []

    @contextmanager
    def ranges(self, schedule: str, chunk: Callable[[], prog.Operand] | None, waits: bool) -> Iterator[prog.BlockOp]:
        """Builds what is done with each range. `count` must be set before the block that this gives.

        Without a `chunk`, each thread works out its one range for itself.
        """
        builder = self.builder
        did_last = builder.temporary("final", lambda: builder.constant(0, i1))
        with builder.scope() as block, self._asking(schedule, chunk) if chunk else self._even():
            block.add_flags("team")
            builder.set(did_last, self.is_last)
            with builder.scope():
                yield block
            builder.location = self.location
        self._privatise(block, did_last)
        if chunk:
            privates.call_team(builder, "GOMP_loop_end_nowait")
        if waits:
            privates.barrier(builder)

    @contextmanager
    def _even(self) -> Iterator[None]:
        builder = self.builder
        with builder.statement():
            builder.call("lw_openmp_share", builder.load(self.count), self.begin, self.end, flags=["infallible"])
        with builder.if_(lambda: builder.apply("lt", builder.load(self.begin), builder.load(self.end))):
            yield

    @contextmanager
    def _asking(self, schedule: str, chunk: Callable[[], prog.Operand]) -> Iterator[None]:
        builder, prefix = self.builder, "GOMP_loop_ordered" if "ordered" in self.clauses else "GOMP_loop"

        def start() -> SSAValue:
            null, how = builder.constant(0, prog.ADDRESS), (_SCHEDULES[schedule], chunk())
            count = builder.load(self.count)
            return asked(builder, f"{prefix}_start", 0, count, 1, *how, self.begin, self.end, null, null)

        has_more = builder.temporary("more", start)
        with builder.while_(partial(builder.load, has_more)):
            yield
            builder.set(has_more, lambda: asked(builder, f"{prefix}_runtime_next", self.begin, self.end))

    def _privatise(self, block: prog.BlockOp, did_last: SSAValue) -> None:
        builder, lists, operators = self.builder, self.clauses.lists, self.clauses.operators
        first, last = lists["firstprivate"], lists["lastprivate"]
        copies = privates.Privates(block, [*lists["private"], *first, *last, *operators, *self.also_private])
        copies.begin(first, operators)
        if set(first) & set(last):
            privates.barrier(copies.before)
        copies.end(builder, last, partial(builder.load, did_last), operators)


def loop(lifter: Lifter, node: nodes.OpenMP, clauses: Clauses, waits: bool) -> None:
    """Under any schedule but the even one, the pieces are iterations of the outermost loop alone."""
    builder, schedule = lifter.builder, clauses.word("schedule") or "static"
    for name, is_covered in (
        ("schedule", schedule in _SCHEDULES),
        ("linear", False),
        ("ordered", not clauses.word("ordered")),
    ):
        if name in clauses and not is_covered:
            clauses.not_covered(name)
    chunk = clauses.scalar("schedule", Category.INTEGER, 1)
    is_even = schedule in ("static", "auto") and chunk is None and "ordered" not in clauses
    with builder.scope():
        share = _Share(lifter, clauses)
        usual = int(schedule in ("dynamic", "guided"))
        size = builder.temporary(
            "chunk", lambda: builder.apply("max", lifter.index(chunk), 1) if chunk else builder.constant(usual)
        )
        with share.ranges(schedule, None if is_even else partial(builder.load, size), waits) as block:
            nest = share.lift_loops(lifter, node, prog.Builder.before(block), clauses.depth if is_even else 1)
            nest[0].add_flags(*["reassociate"] * bool(clauses.operators))
            share.also_private += [each.counter for each in nest]


def sections(lifter: Lifter, node: nodes.OpenMP, clauses: Clauses, waits: bool) -> None:
    builder = lifter.builder

    def is_turn_of(number: int) -> SSAValue:
        from_begin = builder.apply("le", builder.load(share.begin), number)
        return builder.apply("and", from_begin, builder.apply("gt", builder.load(share.end), number))

    with builder.scope():
        share = _Share(lifter, clauses)
        builder.set(share.count, lambda: len(node.body))
        with share.ranges("dynamic", lambda: 1, waits):
            for number, section in enumerate(node.body):
                assert isinstance(section, nodes.OpenMP)
                with builder.if_(partial(is_turn_of, number)):
                    statements.lift_all(lifter, section.body)


def single(lifter: Lifter, node: nodes.OpenMP, clauses: Clauses, waits: bool) -> None:
    """Also `workshare`. The thread that takes it hands out parts of its loops as tasks, for those that wait."""
    builder, lists, location = lifter.builder, clauses.lists, lifter.builder.location
    copied = lists["copyprivate"]
    with _broadcasting(builder, copied) if copied else builder.if_(partial(asked, builder, "GOMP_single_start")):
        with builder.scope() as block:
            if node.kind == "single":
                statements.lift_all(lifter, node.body)
            else:
                with_helpers(lifter, node)
        builder.location = location
        privates.Privates(block, [*lists["private"], *lists["firstprivate"]]).begin(lists["firstprivate"], {})
    if waits or copied:
        privates.barrier(builder)


def with_helpers(lifter: Lifter, node: nodes.OpenMP) -> None:
    builder = lifter.builder
    privates.call_team(builder, "lw_openmp_start_workshare")
    with builder.scope() as block:
        block.add_flags("workshare")
        statements.lift_all(lifter, node.body)
    privates.call_team(builder, "lw_openmp_end_workshare")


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
