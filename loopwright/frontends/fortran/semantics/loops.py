"""`do` loops, and the counters of all loops."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from xdsl.ir import SSAValue

from loopwright.dialects import prog
from loopwright.frontends.fortran.semantics import (
    constants,
    datatypes,
    designators,
    expressions,
    operators,
    statements,
    type_specs,
    variables,
)
from loopwright.frontends.fortran.semantics.datatypes import Category, Type
from loopwright.frontends.fortran.semantics.symbols import Variable, is_unknown
from loopwright.frontends.fortran.semantics.typed import Designator, Expression
from loopwright.frontends.fortran.syntax import nodes

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter

_Counted = nodes.Do | nodes.ImpliedDo | nodes.IndexRange


def counter(lifter: Lifter, name: nodes.Name) -> Designator:
    found = lifter.definable(lifter.expression(name))
    if found.type.category is Category.REAL or found.is_box:
        lifter.not_covered(name, "this counter, which is real, allocatable or a pointer")
    lifter.expect(found, Category.INTEGER, what="a loop's counter")
    return found


def fresh_counter(lifter: Lifter, name: nodes.Name, kind: Type | None = None) -> Variable:
    """A counter that exists only in its statement or construct. It takes the type of the variable that it hides."""
    variable = Variable(name)
    hidden = None if kind else lifter.scope.lookup(name.name)
    if is_unknown(hidden) or (hidden is None and kind is None and lifter.has_gaps):
        kind = datatypes.INTEGER
    elif hidden is not None:
        expressions.resolve(lifter, name)
        kind = hidden.type if isinstance(hidden, Variable) else lifter.expression(name).type
    variable.type = kind or type_specs.implicit_type(lifter, name)
    if variable.type.category is not Category.INTEGER:
        lifter.refuse(name, "type", f"a counter must be integer, not {variable.type}")
    return variable


def bounds_of(lifter: Lifter, node: _Counted, kind: Type) -> list[Expression]:
    """First, last and step, in the counter's type."""
    if kind.is_long:
        lifter.not_covered(node, f"a counter of type {kind}")
    bounds = [lifter.convert(_bound(lifter, each), kind) for each in (node.first, node.last, node.step) if each]
    if node.step and designators.known_integer(bounds[2]) == 0:
        lifter.refuse(node.step, "constant", "the step cannot be zero")
    return bounds if node.step else [*bounds, constants.constant(nodes.Node(), kind, 1)]


def _bound(lifter: Lifter, node: nodes.Expression) -> Expression:
    """Old programs count between real limits."""
    found = lifter.expression_or_unknown(node, datatypes.INTEGER)
    is_real = found.type.category is Category.REAL
    return lifter.expect(found, Category.REAL if is_real else Category.INTEGER, what="a loop's bound")


@contextmanager
def counting(lifter: Lifter, place: SSAValue, bounds: Sequence[Expression]) -> Iterator[prog.LoopOp]:
    with lifter.builder.loop(place, lambda: [lifter.value(bound) for bound in bounds]) as op:
        yield op


@contextmanager
def protecting(lifter: Lifter, counters: Sequence[Variable]) -> Iterator[None]:
    """Forbids assignments to these counters for a while."""
    outside = lifter.frame.counters
    lifter.frame.counters = [*outside, *counters]
    try:
        yield
    finally:
        lifter.frame.counters = outside


@contextmanager
def counted(lifter: Lifter, node: nodes.Do | nodes.ImpliedDo) -> Iterator[prog.LoopOp]:
    variable = counter(lifter, node.counter)
    bounds = bounds_of(lifter, node, variable.type)
    with (
        counting(lifter, variable.locate(), bounds) as op,
        protecting(lifter, [variable.root] if variable.root else []),
    ):
        yield op


def body(lifter: Lifter, node: nodes.Loop, outer: prog.Op, inner: prog.Op | None = None) -> None:
    with statements.inside(lifter, node, outer, inner):
        statements.lift_all(lifter, node.body)
        lifter.frame.labels.place(lifter, node.closing)


def _do_real(lifter: Lifter, node: nodes.Do, variable: Designator) -> None:
    """The number of iterations is fixed at the start, whatever rounding does to the counter."""
    builder = lifter.builder

    def computed(left: Expression, symbol: str, right: Expression) -> Expression:
        return operators.operation(lifter, node, symbol, left, right)

    with builder.scope():
        first, last, step = (variables.hold(lifter, "bound", each) for each in bounds_of(lifter, node, variable.type))
        length = computed(computed(computed(last, "-", first), "+", step), "/", step)
        remaining = variables.hold(lifter, "remaining", lifter.convert(length, datatypes.INDEX)).locate()
        with builder.statement():
            lifter.assign(variable, first)
        with builder.while_(lambda: builder.apply("gt", builder.load(remaining), 0)) as op:
            with builder.inside(op.advance):
                builder.set(remaining, lambda: builder.apply("sub", builder.load(remaining), 1))
                with builder.statement():
                    lifter.assign(variable, computed(variable, "+", step))
            body(lifter, node, op)


def do(lifter: Lifter, node: nodes.Do) -> None:
    variable = lifter.expression(node.counter)
    if variable.type.category is Category.REAL and not variable.shape and not lifter.is_source:
        if any(isinstance(around.node, nodes.OpenMP) for around in lifter.frame.constructs):
            lifter.not_covered(node.counter, "a real counter in an OpenMP construct")
        _do_real(lifter, node, lifter.definable(variable))
        return
    with counted(lifter, node) as op:
        statements.mark(lifter, op, node)
        body(lifter, node, op)


def do_while(lifter: Lifter, node: nodes.DoWhile) -> None:
    test = node.condition and lifter.scalar(node.condition, Category.LOGICAL, "the condition")
    with lifter.builder.while_(lambda: lifter.value(test) if test else 1) as op:
        statements.mark(lifter, op, node)
        body(lifter, node, op)
