"""Statement functions, which are expanded where they are used."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

from xdsl.ir import SSAValue

from loopwright.dialects import prog
from loopwright.frontends.fortran.semantics import assignment, constants, datatypes, type_specs
from loopwright.frontends.fortran.semantics.datatypes import Type
from loopwright.frontends.fortran.semantics.scopes import Kind, Scope
from loopwright.frontends.fortran.semantics.symbols import Alias, StatementFunction, Variable, is_unknown, made_name
from loopwright.frontends.fortran.semantics.typed import Computed, Expression
from loopwright.frontends.fortran.syntax import nodes

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter

_MOST_EXPANSIONS = 20_000


def define(lifter: Lifter, item: nodes.Assignment) -> bool:
    """Defines the statement function that this is, or tells that it is an assignment."""
    target, scope = item.target, lifter.scope
    if not isinstance(target, nodes.Apply) or not isinstance(name := target.base, nodes.Name):
        return False
    names = [each for each in target.arguments if isinstance(each, nodes.Name)]
    symbol = scope.lookup(name.name)
    if len(names) < len(target.arguments) or is_unknown(symbol):
        return False
    if symbol is None:
        if any(each.is_incomplete for each in scope.chain()):
            return False
    elif not isinstance(symbol, Variable) or not symbol.is_scalar or symbol.interface or symbol.has("dummy"):
        return False
    typed = [_typed(lifter, each) for each in (name, *names)]
    if symbol in scope.declared:
        scope.declared.remove(symbol)
    scope.add(StatementFunction(name, typed[0].type, typed[1:], item.value, scope))
    return True


def _typed(lifter: Lifter, name: nodes.Name) -> Variable:
    symbol = lifter.scope.lookup(name.name)
    variable = Variable(name)
    variable.type = symbol.type if isinstance(symbol, Variable) else type_specs.implicit_type(lifter, name)
    return variable


@contextmanager
def expanding(lifter: Lifter, function: StatementFunction, given: dict[Variable, Expression]) -> Iterator[None]:
    """Enters the function's body, whose text is not that of the statement. A dummy that is not given is any value."""
    scope = Scope(Kind.CONSTRUCT, function.scope)
    for dummy in function.dummies:
        name = made_name(dummy.name, dummy.node)
        anything = Computed(name, dummy.type, (), partial(_any_value, lifter, dummy.type))
        scope.add(Alias(name, given.get(dummy, anything)))
    outside, lifter.marks_spans, function.is_expanding = lifter.marks_spans, False, True
    try:
        with lifter.within(scope):
            yield
    finally:
        lifter.marks_spans, function.is_expanding = outside, False


def _any_value(lifter: Lifter, kind: Type) -> SSAValue:
    return lifter.builder.value(prog.UnknownOp([], lifter.value_type(kind)))


def expand(lifter: Lifter, function: StatementFunction, node: nodes.Apply) -> Expression:
    if len(node.arguments) != len(function.dummies):
        lifter.refuse(node, "argument", f"'{function.spelling}' takes {len(function.dummies)} arguments")
    if function.is_expanding:
        lifter.refuse(node, "declaration", f"the statement function '{function.spelling}' refers to itself")
    lifter.frame.expansions += 1
    if lifter.frame.expansions > _MOST_EXPANSIONS:
        lifter.refuse(node, "limit", f"a statement may expand statement functions at most {_MOST_EXPANSIONS} times")
    arguments = {
        dummy: _argument(lifter, dummy, each) for dummy, each in zip(function.dummies, node.arguments, strict=True)
    }
    values: dict[Variable, SSAValue] = {}  # Each argument is evaluated once, however often the body names it.
    shared: dict[Variable, Expression] = {
        dummy: Computed(made_name(dummy.name, given.node), given.type, (), partial(values.__getitem__, dummy))
        for dummy, given in arguments.items()
    }
    with expanding(lifter, function, shared):
        body = lifter.expect(lifter.expression(function.body), what="the value of a statement function")
    body = _fitted(lifter, body, function.result)

    def build() -> SSAValue:
        values.update({dummy: lifter.value(given) for dummy, given in arguments.items()})
        with expanding(lifter, function, shared):
            value = lifter.value(body)
        return lifter.builder.value(prog.ApplyOp("paren", [value], value.type))

    return Computed(node, body.type, (), build)


def _argument(lifter: Lifter, dummy: Variable, node: nodes.Expression) -> Expression:
    given = lifter.expect(lifter.expression(node), what="this argument")
    if not dummy.type.accepts(given.type):
        lifter.refuse(node, "argument", f"'{dummy.spelling}' is {dummy.type}, but is given {given.type}")
    return _fitted(lifter, given, dummy.type)


def _fitted(lifter: Lifter, given: Expression, kind: Type) -> Expression:
    given = lifter.convert(given, kind)
    if kind.length is None or given.type.length == kind.length:
        return given
    length = constants.constant(nodes.Node(), datatypes.INDEX, kind.length)
    return Computed(
        given.node, datatypes.character(None), (), lambda: assignment.resized(lifter, lifter.value(given), length)
    )
