"""The cobounds in a coarray's declaration, and the rules for where one may be declared."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from loopwright.dialects import prog
from loopwright.frontends.fortran.semantics import constants, datatypes, designators, entities, type_specs
from loopwright.frontends.fortran.semantics.datatypes import Category
from loopwright.frontends.fortran.semantics.scopes import Kind
from loopwright.frontends.fortran.semantics.symbols import Component, DerivedType, Form, Variable
from loopwright.frontends.fortran.semantics.typed import Expression
from loopwright.frontends.fortran.syntax import nodes

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter

_Pair = tuple[nodes.Expression | None, nodes.Expression | None]
_FORBIDDEN = {
    "pointer": "a pointer",
    "parameter": "a constant",
    "result": "a function's result",
    "value": "passed by value",
    "common": "in common",
    "equivalenced": "in an equivalence",
    "bind": "bound to C",
}


def cobounds_of(lifter: Lifter, written: Sequence[_Pair], node: nodes.Node) -> list[Expression]:
    """Lower and upper in turn. The last upper is `*`, and is left out."""
    cobounds = []
    for position, (lower, upper) in enumerate(written, 1):
        if upper is None or isinstance(upper, nodes.Star) != (position == len(written)):
            lifter.refuse(node, "declaration", "each codimension needs an upper bound, and only the last is `*`")
        one = constants.constant(nodes.Node(), datatypes.INDEX, 1)
        cobounds.append(lifter.scalar(lower, Category.INTEGER, "a cobound") if lower else one)
        if position < len(written):
            cobounds.append(lifter.scalar(upper, Category.INTEGER, "a cobound"))
            low, high = map(designators.known_integer, cobounds[-2:])
            if low is not None and high is not None and high < low:
                lifter.refuse(upper, "declaration", "a codimension cannot be empty")
    return cobounds


def pairs_of(written: Sequence[nodes.Expression]) -> list[_Pair]:
    """Cobounds as they stand in an executable statement."""
    return [(each.lower, each.upper) if isinstance(each, nodes.Range) else (None, each) for each in written]


def describe(lifter: Lifter, variable: Variable, codimensions: list[nodes.Bounds]) -> None:
    def require(condition: object, problem: str) -> None:
        type_specs.require(lifter, variable, condition, f"is a coarray, and {problem}")

    for attribute, what in _FORBIDDEN.items():
        require(not variable.has(attribute), f"cannot be {what}")
    definition = variable.type.derived
    is_team = definition is not None and (definition.module, definition.name) == ("iso_fortran_env", "team_type")
    require(
        not is_team and not (definition and "address" in definition.attributes), "cannot hold teams or C's pointers"
    )
    is_assumed = variable.form is Form.ASSUMED_RANK or variable.type.category is Category.ASSUMED
    require(not is_assumed, "cannot have an assumed rank or type")
    _check_locks(lifter, variable)
    require(not (definition and definition.has_coarrays), "cannot have components that are coarrays")
    require(variable.rank + len(codimensions) <= prog.HIGHEST_RANK, "may have at most 15 dimensions in all")
    variable.corank = len(codimensions)
    if variable.has("allocatable"):
        require(not any(each.lower or each.upper for each in codimensions), "must have cobounds such as [:]")
        require(variable.intent != "out", "cannot be both allocatable and intent(out)")
        return
    require(not isinstance(variable, Component), "must be allocatable as a component")
    require(variable.static or variable.has("dummy"), "must be saved, allocatable or an argument")
    cobounds = cobounds_of(lifter, [(each.lower, each.upper) for each in codimensions], variable.node)
    for each in cobounds:
        entities.check_specification(lifter, each.node)
    variable.known_cobounds = tuple(map(designators.known_integer, cobounds))
    variable.cobounds = tuple(cobounds)
    require(variable.has("dummy") or None not in variable.known_cobounds, "must have constant cobounds")


def _check_locks(lifter: Lifter, variable: Variable) -> None:
    if variable.type.derived and variable.type.derived.has_locks:
        problem = "has a lock or an event, and cannot be intent(out)"
        type_specs.require(lifter, variable, variable.intent != "out", problem)


def check_extension(lifter: Lifter, parent: DerivedType, component: Component) -> None:
    """A polymorphic variable of the parent type could otherwise hide these."""
    problem = "brings {} to a type whose parent has none"
    type_specs.require(
        lifter, component, parent.has_coarrays or not component.has_coarrays, problem.format("a coarray")
    )
    inner = None if component.corank or component.has("pointer") else component.type.derived
    is_allowed = parent.has_locks or not (inner and inner.has_locks)
    type_specs.require(lifter, component, is_allowed, problem.format("a lock or an event"))


def check_holder(lifter: Lifter, variable: Variable) -> None:
    """For a variable or component that is no coarray, but whose type has a coarray, a lock or an event in it."""
    definition = variable.type.derived
    assert definition is not None
    _check_locks(lifter, variable)
    if definition.has_locks and not isinstance(variable, Component):
        problem = f"is {variable.type}, and must be a coarray, as every lock and event must"
        type_specs.require(lifter, variable, variable.has("dummy") or variable.has("pointer"), problem)
    if not definition.has_coarrays:
        return
    is_plain = variable.is_scalar and not variable.is_box and not variable.has("result") and variable.intent != "out"
    problem = "has a coarray component, and so must be a plain scalar that is not a result or intent(out)"
    type_specs.require(lifter, variable, is_plain, problem)
    if lifter.scope.kind is Kind.PROCEDURE and variable.has("value"):
        lifter.refuse(variable.node, "declaration", f"'{variable.spelling}' has a coarray, and cannot be copied")
