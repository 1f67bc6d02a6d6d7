"""The symbols and interfaces of subroutines and functions."""

from __future__ import annotations

from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from loopwright.dialects import prog
from loopwright.frontends.fortran.semantics import (
    arguments,
    declarations,
    entities,
    representation,
    specific_intrinsics,
)
from loopwright.frontends.fortran.semantics.datatypes import Category
from loopwright.frontends.fortran.semantics.scopes import Kind, Scope
from loopwright.frontends.fortran.semantics.symbols import (
    UNSEEN,
    DerivedType,
    Generic,
    Interface,
    IntrinsicName,
    Procedure,
    Variable,
    is_unknown,
)
from loopwright.frontends.fortran.syntax import nodes

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter


def is_separate(node: nodes.Subprogram) -> bool:
    return node.kind == "procedure" or "module" in node.prefixes


def declare(lifter: Lifter, node: nodes.Subprogram, is_interface: bool = False, is_abstract: bool = False) -> Procedure:
    host, procedure = lifter.scope, Procedure(node.name)
    if is_separate(node):
        procedure.symbol = f"__{host.module}_MOD_{procedure.name}"
        procedure.heading = node if is_interface else None
    elif is_interface or host.kind is Kind.FILE:
        procedure.symbol = "" if is_abstract else f"{procedure.name}_"
    else:
        procedure.symbol = host.prefix + procedure.name
        procedure.is_internal = host.kind is not Kind.MODULE
    entities.postpone(lifter, procedure, partial(_describe, lifter, procedure, node, is_interface))
    return procedure


def _describe(lifter: Lifter, procedure: Procedure, node: nodes.Subprogram, is_interface: bool) -> None:
    written = node
    if node.kind == "procedure":
        node = _with_heading(lifter, node)
    prefix = f"{lifter.scope.prefix}{lifter.first_entries.get(node, procedure.name)}."
    scope = Scope(Kind.INTERFACE if is_interface else Kind.PROCEDURE, lifter.scope, prefix)
    if is_interface and not is_separate(node):
        scope.imports = set()
    procedure.scope, interface = scope, procedure.interface
    is_pure = "pure" in node.prefixes or ("elemental" in node.prefixes and "impure" not in node.prefixes)
    stated = [each for each in ("elemental", "recursive") if each in node.prefixes]
    interface.attributes = (*stated, *["pure"] * is_pure, *["bind_c"] * bool(node.bind))
    interface.is_subroutine = node.kind == "subroutine"
    with lifter.within(scope):
        lifter.meet_unit(written, is_pure)
        declarations.gather(lifter, node.specification, node.body, node)
        if not is_interface and scope.host and scope.host.kind is Kind.FILE:
            scope.names.setdefault(procedure.name, procedure)  # No host knows it, but it knows itself.
        interface.dummies = [_own(lifter, name) for name in node.arguments if isinstance(name, nodes.Name)]
        interface.result = None if interface.is_subroutine else _own(lifter, node.result or node.name)
        if procedure.symbol and not procedure.is_internal:
            procedure.symbol = binding_label(lifter, node.bind, node.name) or procedure.symbol
        for symbol in scope.declared:
            if isinstance(symbol, DerivedType):
                symbol.settle()
        for variable in (*interface.dummies, interface.result):
            if variable is not None:
                _check_dummy(lifter, interface, variable.settle())
        if is_interface:
            for symbol in scope.declared:
                symbol.settle()
    if any(isinstance(name, nodes.Star) for name in node.arguments):
        lifter.not_covered(node, "alternate returns")


def _own(lifter: Lifter, name: nodes.Name) -> Variable:
    found = lifter.scope.names[name.name]
    if not isinstance(found, Variable):
        lifter.refuse(name, "declaration", f"'{name.spelling}' must be a variable or a dummy procedure")
    return found


def _with_heading(lifter: Lifter, node: nodes.Subprogram) -> nodes.Subprogram:
    """A `module procedure` body, with the declarations of its interface."""
    found = lifter.scope.find(node.name.name)
    found = found.hidden if isinstance(found, Generic) else found
    if not isinstance(found, Procedure) or found.heading is None:
        lifter.refuse(node.name, "undeclared", f"no module declares the separate procedure '{node.name.spelling}'")
    heading = deepcopy(found.heading)
    for each in nodes.walk(heading):  # Its text may be in another file.
        each.start = each.end = node.name.start
    specification = [*heading.specification, *node.specification]
    return replace(heading, specification=specification, body=node.body, procedures=node.procedures)


def _check_dummy(lifter: Lifter, interface: Interface, variable: Variable) -> None:
    name, is_dummy = variable.spelling, variable.has("dummy")
    if variable.uncovered:
        return
    if variable.corank and (interface.has("elemental") or interface.has("bind_c")):
        problem = f"'{name}' cannot be a coarray in a procedure that is elemental, or bound to C"
        lifter.refuse(variable.node, "declaration", problem)
    if interface.has("elemental") and (not variable.is_scalar or variable.is_box or variable.interface):
        lifter.refuse(variable.node, "declaration", f"'{name}' must be a plain scalar in an elemental procedure")
    if (
        interface.has("pure")
        and is_dummy
        and not (variable.interface or variable.has("pointer") or variable.has("value"))
    ):
        if not interface.is_subroutine and variable.intent != "in":
            lifter.refuse(variable.node, "purity", f"the argument '{name}' of a pure function must have intent(in)")
        if variable.intent is None:
            lifter.refuse(variable.node, "purity", f"the argument '{name}' of a pure subroutine must have an intent")
    has_descriptor = variable.is_box or representation.passing_of(variable, True) is prog.Passing.DESCRIPTOR
    is_long = variable.type.category is Category.CHARACTER and variable.type.length is None
    if interface.has("bind_c") and (has_descriptor or is_long):
        variable.uncovered = "C descriptors"


def binding_label(lifter: Lifter, binding: nodes.Attribute | None, name: nodes.Name) -> str | None:
    if binding is None or binding.binding is None:
        return name.name if binding else None
    label = lifter.constant(binding.binding, "the binding name")
    lifter.expect(label, Category.CHARACTER, what="the binding name")
    assert isinstance(label.scalar, bytes)
    text = label.scalar.strip().decode("latin-1")
    if text and not (text.isascii() and text.replace("$", "_").isidentifier()):
        lifter.refuse(label.node, "declaration", "the binding name is not an identifier of C")
    return text or None


def named(lifter: Lifter, name: nodes.Name, settles: bool = True) -> Procedure:
    """The procedure or abstract interface that a declaration names."""
    found = lifter.scope.find(name.name)
    found = found.hidden if isinstance(found, Generic) else found
    if isinstance(found, Variable) and (interface := found.settle().interface):
        found = Procedure(name)
        found.interface = interface
    if is_unknown(found):
        lifter.not_covered(name, UNSEEN)
    if isinstance(found, IntrinsicName) or (found is None and specific_intrinsics.exists(name.name)):
        return specific_intrinsics.signature(lifter, name.name, name)
    if not isinstance(found, Procedure):
        lifter.refuse(name, "undeclared", f"there is no procedure or interface '{name.spelling}'")
    return found.settle() if settles else found


def check_separate(lifter: Lifter, declared: Procedure, defined: Procedure) -> None:
    if difference := arguments.interface_mismatch(declared.settle().interface, defined.settle().interface):
        lifter.refuse(defined.node, "declaration", f"'{defined.spelling}' does not match its interface: {difference}")
