"""Works out a declared name: its type, shape, storage and initial value."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from loopwright.dialects import prog
from loopwright.frontends.fortran.semantics import (
    assignment,
    constants,
    datatypes,
    message_passing,
    procedures,
    representation,
    statements,
    type_specs,
    variables,
)
from loopwright.frontends.fortran.semantics.datatypes import Category
from loopwright.frontends.fortran.semantics.declared import Declared
from loopwright.frontends.fortran.semantics.scopes import Kind
from loopwright.frontends.fortran.semantics.symbols import (
    UNSEEN,
    Component,
    Form,
    Generic,
    Interface,
    IntrinsicName,
    Procedure,
    Static,
    Symbol,
    Variable,
    made_name,
)
from loopwright.frontends.fortran.semantics.typed import Constant, Designator, Expression, Null, ProcedureDesignator
from loopwright.frontends.fortran.syntax import nodes
from loopwright.support.diagnostics import NotCovered, Refusal

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter

Work = Callable[[], None]
LARGEST_VARIABLE = 1 << 46
"""In bytes, which is about what a process can address."""

_EXCLUDES = {
    "parameter": "dummy result allocatable pointer target save common external volatile equivalenced bind",
    "pointer": "allocatable target value",
    "value": "allocatable external volatile",
    "dummy": "save common equivalenced initialised intrinsic threadprivate",
    "result": "save common initialised",
    "allocatable": "common equivalenced initialised external",
}
_DUMMY_ONLY = ("optional", "value")


def root_of(node: nodes.Expression) -> nodes.Name | None:
    """The name that a designator, or an argument that is one, begins with."""
    while isinstance(node, nodes.Apply | nodes.Component | nodes.Coindexed | nodes.Keyword):
        node = node.value if isinstance(node, nodes.Keyword) else node.base
    return node if isinstance(node, nodes.Name) else None


def postpone(lifter: Lifter, symbol: Symbol, work: Work) -> None:
    """Has the work done in this scope when the symbol is first needed."""
    scope = lifter.scope

    def settle() -> None:
        outside = lifter.wants_constant, lifter.accepts_unknown
        lifter.wants_constant = lifter.accepts_unknown = False
        try:
            with lifter.within(scope):
                work()
        except Refusal as refusal:
            if not isinstance(refusal, NotCovered) and not lifter.tolerates(refusal):
                raise
            symbol.obstacle = refusal
            symbol.uncovered = refusal.construct if isinstance(refusal, NotCovered) else UNSEEN
        finally:
            lifter.wants_constant, lifter.accepts_unknown = outside

    symbol.pending = settle


# Names that no statement declares


def unknown(name: nodes.Name, symbol: str | None = None) -> Variable:
    """For source output: a name from a file that is missing, which may be anything."""
    variable = Variable(name)
    variable.uncovered, variable.static = UNSEEN, Static(symbol or f"unknown.{name.name}")
    return variable


def may_be_unseen(lifter: Lifter, name: nodes.Name) -> bool:
    is_incomplete = any(scope.is_incomplete for scope in lifter.scope.chain())
    return is_incomplete or (lifter.has_gaps and lifter.scope.implicit_rule(name.name) is None)


def imply(lifter: Lifter, name: nodes.Name) -> Variable:
    """Declares a variable by its first letter."""
    unit = lifter.scope.unit
    if may_be_unseen(lifter, name):
        unit.names[name.name] = variable = unknown(name)
        return variable
    lifter.modules.require_known(name)
    variable = Variable(name)
    type_specs.implicit_spec(lifter, name)
    with lifter.within(unit):
        describe(lifter, variable, Declared(name))
    unit.add(variable)
    if variable.static is not None:
        lifter.statics.reserve(
            variable.static, constants.element_size(variable.type), lifter.location(name), ("private",)
        )
    return variable


def external(lifter: Lifter, name: nodes.Name, typed: Symbol | None, is_subroutine: bool) -> Procedure:
    """A procedure that is called without being declared as one."""
    if typed is None and not is_subroutine and may_be_unseen(lifter, name):
        lifter.not_covered(name, UNSEEN)
    if lifter.scope.forbids_implicit_externals and not message_passing.is_own(name.name):
        lifter.refuse(name, "undeclared", f"the procedure '{name.spelling}' is not declared")
    procedure = Procedure(name)
    procedure.symbol = f"{name.name}_"
    procedure.interface.is_subroutine = is_subroutine
    procedure.interface.result = typed if isinstance(typed, Variable) else None
    return procedure


def implicit_result(lifter: Lifter, name: nodes.Expression) -> Variable | None:
    if not isinstance(name, nodes.Name):
        return None
    result = Variable(name)
    result.type = type_specs.implicit_type(lifter, name)
    return result


# Declared names


def symbol_for(lifter: Lifter, declared: Declared) -> Symbol | None:
    attributes = declared.attributes
    symbol: Symbol
    if "intrinsic" in attributes:
        if isinstance(lifter.scope.names.get(declared.name.name), Generic):
            return None
        symbol = IntrinsicName(declared.name)
    elif "external" in attributes and not {"dummy", "pointer", "result"} & set(attributes):
        symbol = declared.body or Procedure(declared.name)
        if declared.body is None:
            postpone(lifter, symbol, partial(_describe_external, lifter, symbol, declared))
    else:
        symbol = Variable(declared.name)
        symbol.attributes = tuple(attributes)
        postpone(lifter, symbol, partial(describe, lifter, symbol, declared))
    return symbol


def _describe_external(lifter: Lifter, procedure: Procedure, declared: Declared) -> None:
    vars(procedure.interface).update(vars(_interface_of(lifter, declared)))
    binding = declared.binding or (nodes.Attribute("bind") if procedure.interface.has("bind_c") else None)
    procedure.symbol = procedures.binding_label(lifter, binding, declared.name) or f"{procedure.name}_"


def _interface_of(lifter: Lifter, declared: Declared, settles: bool = True) -> Interface:
    if declared.body:
        return declared.body.settle().interface
    if declared.interface:
        return procedures.named(lifter, declared.interface, settles).interface
    interface = Interface()
    if declared.type:
        interface.result = Variable(declared.name)
        interface.result.type = type_specs.specified_type(lifter, declared.type, declared.length)[0]
    return interface


def describe(lifter: Lifter, variable: Variable, declared: Declared) -> None:
    variable.attributes, variable.intent = tuple(declared.attributes), declared.intent
    _check_attributes(lifter, variable)
    if variable.has("external"):
        variable.type = datatypes.PROCEDURE
        variable.interface = _interface_of(lifter, declared, settles=not isinstance(variable, Component))
    try:
        if variable.interface is None:
            _set_type(lifter, variable, declared)
    finally:  # A variable of a type that is not known can still be named in text that is kept.
        type_specs.set_shape(lifter, variable, declared.dimensions or [])
        if not isinstance(variable, Component):
            _set_storage(lifter, variable, declared)
        if declared.codimensions:
            statements.hook("coarrays.declarations:describe")(lifter, variable, declared.codimensions)
    for computed in (*variable.bounds, variable.length):
        if computed is not None and not isinstance(computed, Constant):
            check_specification(lifter, computed.node)
    if not variable.corank and (definition := variable.type.derived) and definition.is_parallel:
        statements.hook("coarrays.declarations:check_holder")(lifter, variable)
    if variable.has("parameter"):
        _set_value(lifter, variable, declared)
        return
    _check_size(lifter, variable)
    if declared.initial:
        variable.initial = _initial(lifter, variable, declared.initial, declared.points)


def check_specification(lifter: Lifter, node: nodes.Node) -> None:
    """Refuses a bound or length that reads a variable which has no value on entry."""
    if isinstance(node, nodes.ImpliedDo | nodes.Component):
        return
    if isinstance(node, nodes.Apply) and isinstance(node.base, nodes.Name):
        function = lifter.scope.find(node.base.name)
        if isinstance(function, Procedure) and not function.interface.has("pure"):
            lifter.refuse(node, "purity", f"'{function.spelling}' is not pure, and cannot be used in a declaration")
        if function is None or isinstance(function, IntrinsicName):
            return  # It may be an inquiry, which reads no value.
    if isinstance(node, nodes.Name) and lifter.scope.kind is Kind.PROCEDURE:
        found = lifter.scope.names.get(node.name)
        if isinstance(found, Variable) and found.module is None and not found.uncovered:
            is_local = not any(map(found.has, ("dummy", "common", "parameter", "equivalenced", "external")))
            if is_local or found.intent == "out" or found.has("optional"):
                what = "local" if is_local else "optional" if found.has("optional") else "intent(out)"
                lifter.refuse(node, "declaration", f"'{found.spelling}' is {what}, and cannot give a bound or length")
    for child in nodes.children(node):
        check_specification(lifter, child)


def _check_attributes(lifter: Lifter, variable: Variable) -> None:
    def named(attribute: str) -> str:
        return {"dummy": "an argument", "result": "a result", "common": "in common"}.get(attribute, attribute)

    for attribute in variable.attributes:
        for other in _EXCLUDES.get(attribute, "").split():
            if variable.has(other) and not (other == "external" and attribute == "result"):
                text = f"'{variable.spelling}' cannot be both {named(attribute)} and {named(other)}"
                lifter.refuse(variable.node, "declaration", text)
    special = "intent" if variable.intent else next(filter(variable.has, _DUMMY_ONLY), None)
    if special and not variable.has("dummy"):
        lifter.refuse(
            variable.node, "declaration", f"'{variable.spelling}' is not an argument, and cannot have {special}"
        )
    if variable.has("value") and variable.intent in ("out", "inout"):
        lifter.refuse(variable.node, "declaration", f"'{variable.spelling}' is passed by value, and returns nothing")


def _set_type(lifter: Lifter, variable: Variable, declared: Declared) -> None:
    if declared.is_contradictory or (declared.type is None and may_be_unseen(lifter, declared.name)):
        lifter.not_covered(variable.node, UNSEEN)
    spec = declared.type or type_specs.implicit_spec(lifter, declared.name)
    if lifter.is_source and spec.end > spec.start and declared.length is None:
        variable.type_spelling = lifter.text(spec)
    variable.type, variable.length = type_specs.specified_type(lifter, spec, declared.length)
    kind, length = variable.type, declared.length or spec.length
    lifter.require_covered(spec, kind)
    if spec.parameters:
        lifter.not_covered(spec, "derived types with parameters")
    if isinstance(length, nodes.Range):
        variable.attributes += ("deferred_length",)
        type_specs.require(
            lifter, variable, variable.is_box, "has a deferred length, and must be allocatable or a pointer"
        )
    elif isinstance(length, nodes.Star):
        variable.attributes += ("assumed_length",)
        is_result = variable.has("result") or variable.has("other_result")
        is_external = lifter.scope.kind is Kind.PROCEDURE and lifter.scope.host and lifter.scope.host.kind is Kind.FILE
        if is_result and (lifter.is_source or not is_external or declared.dimensions or variable.is_box):
            lifter.not_covered(length, "this function whose length is assumed")
        is_allowed = is_result or variable.has("dummy") or variable.has("parameter")
        type_specs.require(lifter, variable, is_allowed, "has an assumed length, and must be an argument or a constant")
    if variable.is_box and (variable.length or variable.has("assumed_length")):
        if lifter.is_source:
            lifter.not_covered(variable.node, "an allocatable or pointer whose length is computed")
        variable.held_length = variables.temporary(made_name("length", variable.node), datatypes.INDEX)
    if kind.is_polymorphic or kind.category is Category.ASSUMED:
        is_allowed = variable.has("dummy") or (variable.is_box and kind.is_polymorphic)
        type_specs.require(
            lifter, variable, is_allowed, f"is {kind}, and must be an argument, an allocatable or a pointer"
        )
    elif kind.derived and not variable.is_box and not variable.has("dummy") and not variable.has("result"):
        type_specs.require(lifter, variable, "abstract" not in kind.derived.attributes, "cannot have an abstract type")
        type_specs.require(lifter, variable, kind.derived.settle().is_defined, f"has {kind}, which is not yet defined")
        if kind.derived.uncovered:
            lifter.not_covered(spec, kind.derived.uncovered)


def _is_automatic(variable: Variable) -> bool:
    return variable.length is not None or (variable.form is Form.EXPLICIT and None in variable.shape)


def _set_storage(lifter: Lifter, variable: Variable, declared: Declared) -> None:
    scope = lifter.scope
    if any(map(variable.has, ("dummy", "result", "other_result", "parameter", "common"))):
        return
    is_saved = variable.has("initialised") or (
        variable.has("save") and (scope.kind is not Kind.PROGRAM or variable.has("target"))
    )
    is_saved |= variable.has("threadprivate")
    is_saved |= scope.saves_all and scope.kind is not Kind.PROGRAM and not _is_automatic(variable)
    # Other images may outlive this one's main program.
    is_saved |= scope.kind is Kind.PROGRAM and bool(declared.codimensions or variable.has_coarrays)
    if is_saved or scope.kind is Kind.MODULE:
        label = procedures.binding_label(lifter, declared.binding, declared.name)
        variable.static = Static(label or scope.prefix + variable.name)


def _check_size(lifter: Lifter, variable: Variable) -> None:
    if _is_automatic(variable) and not lifter.has_gaps:
        if variable.static and lifter.scope.saves_all and not variable.has("save") and not variable.has("initialised"):
            variable.static = None
        is_fixed = (
            variable.static or variable.has("common") or variable.has("equivalenced") or isinstance(variable, Component)
        )
        type_specs.require(
            lifter, variable, not is_fixed and lifter.scope.kind is not Kind.PROGRAM, "must have a constant size"
        )
    if constants.element_count(variable.shape) * max(1, constants.element_size(variable.type)) > LARGEST_VARIABLE:
        lifter.refuse(variable.node, "limit", f"'{variable.spelling}' is larger than any machine's memory")


def _set_value(lifter: Lifter, variable: Variable, declared: Declared) -> None:
    if declared.initial is None:
        lifter.refuse(variable.node, "declaration", f"the constant '{variable.spelling}' needs a value")
    value = _initial_constant(lifter, variable, declared.initial)
    variable.type, variable.shape = value.type, value.shape or variable.shape
    type_specs.require(lifter, variable, None not in (*variable.shape, *variable.lowers), "must have a constant size")
    if constants.element_count(variable.shape) > constants.LARGEST_CONSTANT:
        lifter.refuse(variable.node, "limit", f"a constant may have at most {constants.LARGEST_CONSTANT} elements")
    lowers = tuple(lower or 0 for lower in variable.lowers)
    variable.constant = replace(constants.spread(value, variable.shape), lowers=lowers)


def _initial_constant(lifter: Lifter, variable: Variable, node: nodes.Expression) -> Constant:
    value = lifter.constant(node, f"the value of '{variable.spelling}'")
    if value.shape:
        lifter.expect(value, rank=variable.rank, what=f"the value of '{variable.spelling}'")
        lifter.conform(node, value, Expression(node, variable.type, variable.shape))
    converted = lifter.convert(value, variable.type)
    assert isinstance(converted, Constant)
    return converted


def _initial(lifter: Lifter, variable: Variable, node: nodes.Expression, points: bool) -> Constant:
    problem = "is a pointer, and needs `=>`" if variable.has("pointer") else "is not a pointer, and needs `=`"
    type_specs.require(lifter, variable, points == variable.has("pointer"), problem)
    if not points:
        return _initial_constant(lifter, variable, node)
    return constants.constant(node, datatypes.NULL, _initial_target(lifter, variable, node))


def _initial_target(lifter: Lifter, pointer: Variable, node: nodes.Expression) -> str:
    target = assignment.pointed_at(lifter, node, is_procedure=pointer.interface is not None)
    if isinstance(target, Null):
        return ""
    if pointer.interface:
        procedure = target.procedure if isinstance(target, ProcedureDesignator) else None
        if procedure is None or procedure.is_internal:
            lifter.refuse(node, "constant", "a pointer can start out only at an external or module procedure")
        return procedure.symbol
    assignment.check_target(lifter, pointer.type, pointer.rank, target)
    root = target.root if isinstance(target, Designator) and isinstance(node, nodes.Name) else None
    is_one_word = representation.size_of(pointer) == prog.WORD
    if root is None or root.static is None or root.has("equivalenced") or root.is_box or not is_one_word:
        lifter.not_covered(node, "an initial target that is not a whole saved scalar")
    return root.static.symbol
