"""The definition of a derived type: its components, their layout, and its bindings."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from loopwright.dialects import prog
from loopwright.frontends.fortran.semantics import (
    arguments,
    constants,
    datatypes,
    entities,
    procedures,
    representation,
    statements,
    type_specs,
)
from loopwright.frontends.fortran.semantics.declared import Declared
from loopwright.frontends.fortran.semantics.symbols import (
    UNSEEN,
    Binding,
    Component,
    DerivedType,
    Form,
    Procedure,
    Variable,
)
from loopwright.frontends.fortran.syntax import nodes
from loopwright.support.cache import digest
from loopwright.support.diagnostics import Refusal

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter

_MOST_COMPONENTS = 100_000


def declare(lifter: Lifter, node: nodes.DerivedType) -> DerivedType:
    definition = DerivedType(node.name)
    definition.symbol = lifter.scope.prefix + definition.name
    definition.attributes = tuple(each.name for each in node.attributes if each.name in ("abstract", "bind"))
    entities.postpone(lifter, definition, partial(_define, lifter, definition, node))
    return definition


def _has_statement(items: list[nodes.Item], word: str) -> bool:
    return any(isinstance(each, nodes.AttributeStatement) and each.attribute.name == word for each in items)


def _define(lifter: Lifter, definition: DerivedType, node: nodes.DerivedType) -> None:
    if node.parameters:
        lifter.not_covered(node, "derived types with parameters")
    definition.attributes += ("sequence",) * _has_statement(node.components, "sequence")
    for attribute in node.attributes:
        if attribute.name == "extends" and attribute.word:
            name = nodes.Name(attribute.word, attribute.word, start=attribute.start, end=attribute.end)
            _inherit(lifter, definition, name)
    for item in node.components:
        if isinstance(item, nodes.TypeDeclaration | nodes.ProcedureDeclaration):
            for entity in item.entities:
                _add_component(lifter, definition, item, entity, _has_statement(node.components, "private"))
    if definition.breadth > _MOST_COMPONENTS:
        lifter.refuse(node, "limit", f"a type may have at most {_MOST_COMPONENTS} components, with those inside them")
    if definition.size > entities.LARGEST_VARIABLE:
        lifter.refuse(node, "limit", f"the type {definition.spelling} is larger than any machine's memory")
    definition.size = prog.aligned(definition.size, definition.alignment)
    definition.is_defined = True
    if defaults := constants.default_value(definition):
        if definition.size > constants.LARGEST_IMAGE:
            lifter.refuse(node, "limit", f"a type with defaults may take at most {constants.LARGEST_IMAGE >> 20} MiB")
        definition.default = constants.constant(node, datatypes.derived(definition), defaults)
    if "sequence" in definition.attributes or "bind" in definition.attributes:
        # Such a type is the same wherever it is defined alike.
        layout = [f"{each.name} {each.type} {each.type.length} {each.shape}" for each in definition.components]
        definition.symbol = f"{definition.name}.{digest(*layout)[:8]}"
    for item in node.bindings:
        _add_bindings(lifter, definition, item, _has_statement(node.bindings, "private"))
    lifter.scope.checks.append(partial(_check_bindings, lifter, definition))


def _inherit(lifter: Lifter, definition: DerivedType, name: nodes.Name) -> None:
    parent = type_specs.find_type(lifter, name).settle()
    if parent.uncovered:
        lifter.not_covered(name, parent.uncovered)
    if not parent.is_defined or {"sequence", "bind", "address"} & set(parent.attributes):
        lifter.refuse(name, "declaration", f"the type {parent.spelling} cannot be extended here")
    definition.parent = parent
    definition.named_components, definition.bindings = dict(parent.named_components), dict(parent.bindings)
    definition.generics = {generic: [*names] for generic, names in parent.generics.items()}
    component = Component(name)
    component.type, component.attributes = datatypes.derived(parent), ("parent",)
    _lay_out(definition, component)


def _add_component(
    lifter: Lifter,
    definition: DerivedType,
    item: nodes.TypeDeclaration | nodes.ProcedureDeclaration,
    entity: nodes.Entity,
    is_private: bool,
) -> None:
    if definition.component(entity.name.name) and not lifter.has_gaps:
        lifter.refuse(entity.name, "declaration", f"there is already a component '{entity.name.spelling}'")
    declared = Declared(entity.name)
    declared.declare(lifter, item, entity)
    if is_private and "public" not in declared.attributes:
        declared.imply("private")
    component = Component(entity.name)
    component.module, component.passed = lifter.scope.module, declared.passed
    try:
        entities.describe(lifter, component, declared)
        if entity.values:
            lifter.not_covered(entity, "a component's default between slashes")
    except Refusal as refusal:
        if not lifter.tolerates(refusal):
            raise
        component.uncovered = UNSEEN
    if definition.parent and (component.corank or (component.type.derived and component.type.derived.is_parallel)):
        statements.hook("coarrays.declarations:check_extension")(lifter, definition.parent, component)
    component.constant = component.initial
    _lay_out(definition, component)


def _lay_out(definition: DerivedType, component: Component) -> None:
    if component.constant is None and not component.is_box and (default := constants.default_of(component.type)):
        component.constant = default
    definition.has_coarrays |= component.has_coarrays
    if component.type.derived and not component.corank and not component.has("pointer"):
        definition.holds_locks |= component.type.derived.has_locks
    inner = None if component.is_box else component.type.derived
    definition.breadth += 1 + (inner.breadth if inner else 0)
    definition.has_allocatables |= component.has("allocatable") or bool(inner and inner.has_allocatables)
    definition.has_targets |= component.constant is not None and bool(constants.addresses(component.constant))
    alignment = representation.alignment_of(component)
    component.offset = prog.aligned(definition.size, alignment)
    definition.size = component.offset + (representation.size_of(component) or 0)
    definition.alignment = max(definition.alignment, alignment)
    definition.components.append(component)
    definition.named_components[component.name] = component


def _add_bindings(lifter: Lifter, definition: DerivedType, item: nodes.Item, is_private: bool) -> None:
    match item:
        case nodes.ProcedureDeclaration():
            for entity in item.entities:
                _add_specific(lifter, definition, item, entity, is_private)
        case nodes.Generic():
            listed = definition.generics.setdefault(item.name.name, [])
            listed += [name.name for name in item.specifics if name.name not in listed]
            lifter.scope.checks += [partial(_check_is_bound, lifter, definition, name) for name in item.specifics]
        case nodes.Final():
            definition.finalizers += [procedures.named(lifter, name, settles=False) for name in item.names]


def _add_specific(
    lifter: Lifter, definition: DerivedType, item: nodes.ProcedureDeclaration, entity: nodes.Entity, is_private: bool
) -> None:
    name = item.interface or entity.initial or entity.name
    if not isinstance(name, nodes.Name):
        lifter.refuse(name, "syntax", "expected the name of a procedure")
    attributes = [each.name for each in item.attributes]
    attributes += ["private"] * (is_private and "public" not in attributes)
    passed = next((each.word for each in item.attributes if each.name == "pass"), None)
    procedure, key, module = procedures.named(lifter, name, settles=False), entity.name.name, lifter.scope.module
    overridden = definition.bindings.get(key)
    if (
        overridden
        and "private" in overridden.attributes
        and overridden.module != module
        and "deferred" not in overridden.attributes
    ):
        lifter.not_covered(entity, "a binding with the name of one that is private to another module")
    slot = overridden.slot if overridden else len(definition.bindings)
    definition.bindings[key] = binding = Binding(slot, procedure, tuple(attributes), passed, module)
    lifter.scope.checks.append(partial(_check_binding, lifter, definition, entity.name, binding, overridden))


def _check_is_bound(lifter: Lifter, definition: DerivedType, name: nodes.Name) -> None:
    if name.name not in definition.bindings:
        lifter.refuse(name, "undeclared", f"the type {definition.spelling} has no binding '{name.spelling}'")


def _passed_dummy(binding: Binding) -> Variable | None:
    dummies = [] if "nopass" in binding.attributes else binding.procedure.settle().interface.dummies or []
    return next((each for each in dummies if binding.passed in (None, each.name)), None)


def _check_binding(
    lifter: Lifter, definition: DerivedType, name: nodes.Name, binding: Binding, overridden: Binding | None
) -> None:
    passed = _passed_dummy(binding)
    if definition.uncovered or binding.procedure.uncovered or (passed and passed.uncovered):
        return
    is_plain = passed is not None and passed.is_scalar and not passed.is_box
    if "nopass" not in binding.attributes and not (
        passed and is_plain and passed.type == datatypes.derived(definition, True)
    ):
        text = f"the passed object of '{name.spelling}' must be a plain scalar of class({definition.name})"
        lifter.refuse(name, "declaration", text)
    if overridden is None:
        return
    if "non_overridable" in overridden.attributes:
        lifter.refuse(name, "declaration", f"'{name.spelling}' is not overridable")
    old, new = overridden.procedure.settle().interface, binding.procedure.settle().interface
    ignored = (_passed_dummy(overridden), passed)
    if difference := arguments.interface_mismatch(old, new, ignored):
        lifter.refuse(name, "declaration", f"'{name.spelling}' does not match the binding it overrides: {difference}")


def _check_bindings(lifter: Lifter, definition: DerivedType) -> None:
    for name, binding in definition.bindings.items():
        if "deferred" in binding.attributes and "abstract" not in definition.attributes:
            text = f"the type {definition.spelling} must be abstract, or define the deferred binding '{name}'"
            lifter.refuse(definition.node, "declaration", text)
    for finalizer in definition.finalizers:
        _check_finalizer(lifter, definition, finalizer.settle())


def _check_finalizer(lifter: Lifter, definition: DerivedType, finalizer: Procedure) -> None:
    dummies = finalizer.interface.dummies or []
    if len(dummies) != 1 or dummies[0].type != datatypes.derived(definition) or dummies[0].is_box:
        text = f"the final procedure '{finalizer.spelling}' must take one argument, of type({definition.name})"
        lifter.refuse(definition.node, "declaration", text)
    if not dummies[0].is_scalar and dummies[0].form is not Form.ASSUMED_SHAPE:
        lifter.not_covered(definition.node, "a final procedure whose array is not of assumed shape")
