"""The items of an input or output list, among them those that a user's procedure transfers."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import i32, i64
from xdsl.ir import SSAValue

from loopwright.dialects import io, prog
from loopwright.frontends.fortran.io import runs
from loopwright.frontends.fortran.semantics import calls, datatypes, designators
from loopwright.frontends.fortran.semantics.datatypes import KINDS, Type
from loopwright.frontends.fortran.semantics.typed import Designator, Expression
from loopwright.frontends.fortran.syntax import nodes

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter


@dataclass
class Items:
    lifter: Lifter
    statement: nodes.InputOutput
    is_input: bool
    is_formatted: bool
    survives_failure: bool

    def build(self, items: Sequence[nodes.Expression]) -> None:
        # Old programs read numbers until the file ends, and then look at the counter.
        lifter, tells_where_it_failed = self.lifter, self.is_input and self.is_formatted and self.survives_failure
        for node in items:
            if not isinstance(node, nodes.ImpliedDo):
                self._transfer(self._checked(lifter.expression(node)))
            elif run := None if tells_where_it_failed else runs.run_of(lifter, node, self.is_input):
                run.finish_counters(lifter)
                with lifter.builder.if_(partial(run.has_elements, lifter)):
                    self.build([run.section])
            else:
                with lifter.implied_do(node) as loop:
                    self.build(node.items)
                    if self.survives_failure:
                        self._leave_on_failure(loop)

    def member(self, variable: Designator) -> Designator:
        """Checks a variable of a namelist group."""
        if self._needs_procedure(variable.type):
            self.lifter.not_covered(self.statement, "defined input and output in a namelist")
        self._require_plain(self._checked(variable))
        return variable

    def _leave_on_failure(self, loop: prog.LoopOp) -> None:
        """The bounds and subscripts that follow may depend on values that were never read."""
        builder, label = self.lifter.builder, f"items.{next(self.lifter.serial)}"
        loop.set(label=label)
        with builder.if_(lambda: builder.apply("ne", builder.value(io.StatusOp()), 0)):
            builder.add(prog.JumpOp(prog.Jump.EXIT, label))

    def _checked(self, item: Expression) -> Expression:
        if isinstance(item, Designator) and (item.has("assumed_size") or item.has("assumed_rank")):
            self.lifter.refuse(item.node, "io-item", "an array of assumed size or rank cannot be transferred whole")
        return self.lifter.definable(item) if self.is_input else item

    def _obstacle(self, kind: Type) -> str | None:
        """Why the type cannot be transferred without a procedure."""
        if kind.derived is None:
            return None if kind.category in KINDS else f"{kind} cannot be transferred"
        if kind.is_polymorphic:
            return "a polymorphic item needs a procedure for defined input or output"
        for component in kind.derived.flat_components:
            if component.is_box or component.interface:
                return f"{kind} cannot be transferred: its component '{component.spelling}' is allocatable or a pointer"
            if obstacle := None if self._procedure(component.type) else self._obstacle(component.type):
                return obstacle
        return None

    def _require_plain(self, item: Expression) -> None:
        if obstacle := self._obstacle(item.type):
            self.lifter.refuse(item.node, "io-item", obstacle)
        self.lifter.ir_type(item.type)

    def _transfer(self, item: Expression) -> None:
        lifter, builder = self.lifter, self.lifter.builder
        if not self._needs_procedure(item.type):
            self._require_plain(item)
            with lifter.statement(self.statement):
                builder.add(io.ItemOp("input" if self.is_input else "output", lifter.operand(item)))
            return
        if self.is_input and isinstance(item, Designator) and item.has("vector_subscript"):
            lifter.not_covered(item.node, "defined input to an array with a vector subscript")
        with builder.scope(), ExitStack() as loops:
            whole = builder.associate("item", lambda: lifter.operand(item))
            counters = [builder.variable("index", i64) for _ in item.shape]
            for dimension in reversed(range(item.rank)):
                loops.enter_context(builder.loop(counters[dimension], partial(self._bounds, whole, dimension)))

            def locate() -> SSAValue:
                return builder.element(whole, *map(builder.load, counters)) if counters else whole

            element = Designator(item.node, item.type, (), locate, None)
            if self._procedure(item.type):
                self._by_procedure(element)
            else:
                self._by_components(element)

    def _bounds(self, array: SSAValue, dimension: int) -> list[prog.Operand]:
        inquire = self.lifter.builder.inquire
        return [inquire(prog.Inquiry.LOWER, array, dimension), inquire(prog.Inquiry.UPPER, array, dimension), 1]

    def _by_components(self, record: Designator) -> None:
        self._require_plain(record)
        for component in record.type.derived.flat_components if record.type.derived else ():
            self._transfer(designators.component(self.lifter, record, component, record.node))

    def _needs_procedure(self, kind: Type) -> bool:
        if kind.derived is None:
            return False
        parts = (each.type for each in kind.derived.settle().flat_components if not each.is_box)
        return self._procedure(kind) is not None or any(map(self._needs_procedure, parts))

    def _procedure(self, kind: Type) -> calls.Reference | None:
        """Only to ask whether there is one."""
        if kind.derived is None or self.statement.kind == "inquire":
            return None
        return self._reference(Designator(self.statement, kind, (), _nowhere, None), _Child(self.lifter))

    def _reference(self, record: Designator, child: _Child) -> calls.Reference | None:
        generic = f"{'read' if self.is_input else 'write'}({'formatted' if self.is_formatted else 'unformatted'})"
        return calls.defined(
            self.lifter, record.node, generic, record, *child.arguments(record.node, self.is_formatted)
        )

    def _by_procedure(self, record: Designator) -> None:
        """Under any edit descriptor but DT, the type is transferred like another."""
        builder, child = self.lifter.builder, _Child(self.lifter)
        child.declare()
        reference = self._reference(record, child)
        assert reference is not None
        has_other_way = self.is_formatted and self._obstacle(record.type) is None
        enter = io.EnterChildOp(child.numbers, child.iotype, child.iomsg, ["optional"] if has_other_way else [])
        with builder.if_(lambda: builder.apply("ne", builder.value(enter), 0)) as choice:
            with builder.statement():
                calls.call(self.lifter, reference, record.node)
            with builder.statement():
                builder.add(io.LeaveChildOp(child.numbers, child.iomsg))
        if has_other_way:
            with builder.inside(choice.otherwise):
                self._by_components(record)


def _nowhere() -> SSAValue:
    raise AssertionError("only the type of this is known")


class _Child:
    """The variables through which the runtime and the user's procedure talk."""

    def __init__(self, lifter: Lifter) -> None:
        self.builder = lifter.builder

    def declare(self) -> None:
        self.numbers = self.builder.variable("child", prog.array([io.Child.VALUES + io.MOST_CHILD_VALUES], i32))
        self.iotype = self.builder.variable("iotype", prog.character(io.CHILD_TEXT))
        self.iomsg = self.builder.variable("iomsg", prog.character(io.CHILD_TEXT))

    def _number(self, which: io.Child) -> SSAValue:
        return self.builder.element(self.numbers, which + 1)

    def _size(self, which: io.Child) -> SSAValue:
        return self.builder.convert(self.builder.load(self._number(which)), i64)

    def _given_iotype(self) -> SSAValue:
        first, last = self.builder.constant(1), self._size(io.Child.IOTYPE_LENGTH)
        return self.builder.value(prog.SubstringOp(self.iotype, first, last))

    def _given_values(self) -> SSAValue:
        first = self.builder.constant(io.Child.VALUES + 1)
        last = self.builder.apply("add", self._size(io.Child.VALUE_COUNT), io.Child.VALUES)
        return self.builder.value(prog.SectionOp(self.numbers, [prog.Range(first, last)]))

    def arguments(self, node: nodes.Node, is_formatted: bool) -> list[Designator]:
        editing = [
            Designator(node, datatypes.character(None), (), self._given_iotype, None),
            Designator(node, datatypes.INTEGER, (None,), self._given_values, None),
        ]
        return [
            Designator(node, datatypes.INTEGER, (), partial(self._number, io.Child.UNIT), None),
            *(editing if is_formatted else ()),
            Designator(node, datatypes.INTEGER, (), partial(self._number, io.Child.IOSTAT), None),
            Designator(node, datatypes.character(io.CHILD_TEXT), (), lambda: self.iomsg, None),
        ]
