"""Statement functions, which are expanded where they are used."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from xdsl.ir import SSAValue

from loopwright.dialects import prog
from loopwright.frontends.fortran.semantics import assignment, constants, datatypes, type_specs
from loopwright.frontends.fortran.semantics.datatypes import Type
from loopwright.frontends.fortran.semantics.scopes import Kind, Scope
from loopwright.frontends.fortran.semantics.symbols import Alias, StatementFunction, Variable, is_unknown
from loopwright.frontends.fortran.semantics.typed import Computed, Expression
from loopwright.frontends.fortran.syntax import nodes

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter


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


def expand(lifter: Lifter, function: StatementFunction, node: nodes.Apply) -> Expression:
    if len(node.arguments) != len(function.dummies):
        lifter.refuse(node, "argument", f"'{function.spelling}' takes {len(function.dummies)} arguments")
    if function.is_expanding:
        lifter.refuse(node, "declaration", f"the statement function '{function.spelling}' refers to itself")
    arguments = [lifter.expect(lifter.expression(each), what="this argument") for each in node.arguments]
    values: dict[Variable, SSAValue] = {}
    scope = Scope(Kind.CONSTRUCT, function.scope)
    for index, dummy in enumerate(function.dummies):
        argument = arguments[index]
        if not dummy.type.accepts(argument.type):
            lifter.refuse(
                argument.node, "argument", f"'{dummy.spelling}' is {dummy.type}, but is given {argument.type}"
            )
        name = nodes.Name(dummy.name, dummy.spelling, start=argument.node.start, end=argument.node.start)
        arguments[index] = _fitted(lifter, argument, dummy.type)
        scope.add(Alias(name, Computed(name, arguments[index].type, (), partial(values.__getitem__, dummy))))
    function.is_expanding = True
    try:
        with lifter.within(scope):
            body = lifter.expect(lifter.expression(function.body), what="the value of a statement function")
    finally:
        function.is_expanding = False
    body = _fitted(lifter, body, function.result)

    def build() -> SSAValue:
        values.update(zip(function.dummies, map(lifter.value, arguments), strict=True))
        # The body's text is elsewhere, so only the whole reference and its arguments have spans.
        outside, lifter.marks_spans = lifter.marks_spans, False
        try:
            value = lifter.value(body)
        finally:
            lifter.marks_spans = outside
        return lifter.builder.value(prog.ApplyOp("paren", [value], value.type))

    return Computed(node, body.type, (), build)


def _fitted(lifter: Lifter, given: Expression, kind: Type) -> Expression:
    given = lifter.convert(given, kind)
    if kind.length is None or given.type.length == kind.length:
        return given
    length = constants.constant(nodes.Node(), datatypes.INDEX, kind.length)
    return Computed(
        given.node, datatypes.character(None), (), lambda: assignment.resized(lifter, lifter.value(given), length)
    )
