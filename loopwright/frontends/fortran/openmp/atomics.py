"""`!$omp atomic`. Most updates compute a value from the old one, and try again until no thread came between."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import IntegerType, i1
from xdsl.ir import SSAValue

from loopwright.dialects import prog
from loopwright.frontends.fortran.openmp import privates
from loopwright.frontends.fortran.openmp.clauses import Clauses
from loopwright.frontends.fortran.semantics import variables
from loopwright.frontends.fortran.semantics.datatypes import NUMERIC, Category
from loopwright.frontends.fortran.semantics.scopes import Kind, Scope
from loopwright.frontends.fortran.semantics.symbols import Alias, made_name
from loopwright.frontends.fortran.semantics.typed import Constant, Designator, Expression
from loopwright.frontends.fortran.syntax import nodes

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter


def lift(lifter: Lifter, node: nodes.OpenMP) -> None:
    clauses, builder = Clauses(lifter, node), lifter.builder
    steps = [each for each in node.body if isinstance(each, nodes.Assignment)]
    lifter.frame.labels.place(lifter, steps[0])
    captures_old = "read" in clauses or (len(steps) > 1 and _is_same(steps[0].value, steps[1].target))
    capture = steps.pop(0) if captures_old else steps.pop() if len(steps) > 1 else None
    shared = steps[0].target if steps else capture.value if capture else None
    assert shared is not None
    if capture and not _is_same(capture.value, shared):
        lifter.refuse(capture, "bad-directive", "one statement must change a variable, and the other copy it")
    with builder.scope(), lifter.within(Scope(Kind.CONSTRUCT, lifter.scope)):
        access = _Access(lifter, shared)
        if steps:
            lifter.definable(access.variable)
            access.update(access.in_terms_of_old(steps[0].value))
        else:
            access.read()
        if capture:
            with lifter.statement(capture):
                lifter.assign(lifter.expression(capture.target), access.old if captures_old else access.new)


def _is_same(one: nodes.Node, other: nodes.Node) -> bool:
    return repr(one).lower() == repr(other).lower()


class _Access:
    def __init__(self, lifter: Lifter, written: nodes.Expression) -> None:
        self.lifter, self.builder, self.written = lifter, lifter.builder, written
        self.variable = lifter.expect(lifter.expression(written), *NUMERIC, Category.LOGICAL, what="an atomic variable")
        if not isinstance(self.variable, Designator):
            lifter.refuse(written, "bad-directive", "expected a variable")
        self.place = self.builder.associate("shared", partial(lifter.place, self.variable))
        self.old, self.new = self._local("old"), self._local("new")
        self.is_locked = self.variable.type.category is Category.COMPLEX or not self.variable.type.is_common
        self.bits = IntegerType(8 * self.variable.type.kind)

    def _local(self, spelling: str) -> Designator:
        variable = variables.temporary(made_name(spelling, self.written), self.variable.type)
        variables.declare(self.lifter, variable)
        return self.lifter.variable(variable, variable.node)

    def in_terms_of_old(self, node: nodes.Expression) -> nodes.Expression:
        """The expression with `old` for the variable, and with its other operands computed now, once."""
        if _is_same(node, self.written):
            return self._name_for(self.old)
        if not any(_is_same(each, self.written) for each in nodes.walk(node)):
            value = self.lifter.expression(node)
            return (
                node if isinstance(value, Constant) else self._name_for(variables.hold(self.lifter, "operand", value))
            )
        part = self.in_terms_of_old
        match node:
            case nodes.Binary():
                return replace(node, left=part(node.left), right=part(node.right))
            case nodes.Unary():
                return replace(node, operand=part(node.operand))
            case nodes.Parenthesised():
                return replace(node, inner=part(node.inner))
            case nodes.Apply(nodes.Name("min" | "max" | "iand" | "ior" | "ieor")):
                return replace(node, arguments=[*map(part, node.arguments)])
        self.lifter.not_covered(node, "this form of an atomic update")

    def _name_for(self, value: Expression) -> nodes.Name:
        name = made_name(f"atomic.{next(self.lifter.serial)}", self.written)
        self.lifter.scope.add(Alias(name, value))
        return name

    def _atomic(self, action: str, *values: SSAValue) -> SSAValue:
        place = self.builder.value(prog.CastOp(self.place, self.bits))
        return self.builder.value(prog.AtomicOp(action, [place, *values]))

    def _bits_of(self, local: Designator) -> SSAValue:
        return self.builder.apply("bitcast", self.builder.load(local.locate()), kind=self.bits)

    def _set_old(self, bits: SSAValue) -> None:
        place = self.old.locate()
        self.builder.store(self.builder.apply("bitcast", bits, kind=prog.content_of(place)), place)

    def read(self) -> None:
        if self.is_locked:
            with privates.locked(self.builder):
                privates.transfer(self.builder, self.place, self.old.locate())
        else:
            with self.builder.statement():
                self._set_old(self._atomic("load"))

    def _addend(self, written: nodes.Expression) -> Callable[[], SSAValue] | None:
        """Builds what is added, if the update is an addition of integers, which the processor does in one step."""
        if not isinstance(written, nodes.Binary) or written.operator not in ("+", "-"):
            return None
        left, right = map(self.lifter.expression, (written.left, written.right))
        left, right = (right, left) if written.operator == "+" and right is self.old else (left, right)
        is_plain = isinstance(right, Constant | Designator) and right is not self.old
        if (
            left is not self.old
            or not is_plain
            or right.type != left.type
            or left.type.category is not Category.INTEGER
        ):
            return None
        return lambda: self.builder.apply("paren" if written.operator == "+" else "neg", self.lifter.value(right))

    def update(self, written: nodes.Expression) -> None:
        builder, value = self.builder, self.lifter.expression(written)

        def compute() -> None:
            with builder.statement():
                self.lifter.assign(self.new, value)

        if self.is_locked:
            with privates.locked(builder):
                privates.transfer(builder, self.place, self.old.locate())
                compute()
                privates.transfer(builder, self.new.locate(), self.place)
            return
        if addend := self._addend(written):
            with builder.statement():
                self._set_old(self._atomic("add", addend()))
            compute()
            return
        self.read()
        is_due = builder.temporary("due", lambda: builder.constant(1, i1))
        with builder.while_(partial(builder.load, is_due)):
            compute()
            with builder.statement():
                expected = self._bits_of(self.old)
                found = self._atomic("compare_exchange", expected, self._bits_of(self.new))
                builder.store(builder.apply("ne", found, expected), is_due)
                self._set_old(found)
