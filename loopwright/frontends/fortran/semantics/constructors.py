"""Array constructors and structure constructors."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from xdsl.ir import SSAValue

from loopwright.dialects import prog
from loopwright.frontends.fortran.semantics import (
    assignment,
    builtin,
    constants,
    datatypes,
    designators,
    loops,
    type_specs,
    variables,
)
from loopwright.frontends.fortran.semantics.datatypes import Category, Type
from loopwright.frontends.fortran.semantics.scopes import Kind, Scope
from loopwright.frontends.fortran.semantics.symbols import Alias, Component, DerivedType, Variable
from loopwright.frontends.fortran.semantics.typed import Argument, Computed, Constant, Designator, Expression, Null
from loopwright.frontends.fortran.syntax import nodes

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter


class _Repetition(NamedTuple):
    counter: Variable
    bounds: list[Expression]
    items: list[Expression | _Repetition]


_Item = Expression | _Repetition


def array(lifter: Lifter, node: nodes.ArrayConstructor) -> Expression:
    items = _items(lifter, node.items)
    leaves = list(_leaves(items))
    kind, length = type_specs.specified_type(lifter, node.type) if node.type else (_type_of(lifter, node, leaves), None)
    items = _converted(lifter, items, kind)
    known = [item for item in items if isinstance(item, Constant)]
    if len(known) == len(items) and length is None:
        elements = tuple(element for item in known for element in item.elements)
        return Constant(node, kind, (len(elements),), elements)
    shape = (_count(items),)

    def build() -> SSAValue:
        op = lifter.builder.add(prog.ConstructorOp(prog.array(shape, lifter.value_type(kind))))
        with lifter.builder.inside(op.items):
            _build_items(lifter, items, length)
        return op.result

    return Computed(node, kind, shape, build)


def _items(lifter: Lifter, written: Sequence[nodes.Expression]) -> list[_Item]:
    items: list[_Item] = []
    for node in written:
        if not isinstance(node, nodes.ImpliedDo):
            items.append(lifter.expression(node))
        elif lifter.wants_constant:
            for _ in iterations(lifter, node):
                items += _items(lifter, node.items)
                if len(items) > constants.LARGEST_CONSTANT:
                    lifter.refuse(node, "limit", f"a constant may have at most {constants.LARGEST_CONSTANT} elements")
        else:
            counter = loops.fresh_counter(lifter, node.counter)
            bounds = loops.bounds_of(lifter, node, counter.type)
            with lifter.within(Scope(Kind.CONSTRUCT, lifter.scope)):
                lifter.scope.add(counter)
                items.append(_Repetition(counter, bounds, _items(lifter, node.items)))
    return items


def iterations(lifter: Lifter, node: nodes.ImpliedDo) -> Iterator[None]:
    """Runs through an implied `do` now, with its counter as a constant in the lifter's scope."""
    kind = loops.fresh_counter(lifter, node.counter).type
    first, last = (lifter.integer_constant(bound, "a bound") for bound in (node.first, node.last))
    step = lifter.integer_constant(node.step, "the step") if node.step else 1
    if step == 0:
        lifter.refuse(node.step or node, "constant", "the step cannot be zero")
    if (last - first) // step >= constants.LARGEST_CONSTANT:
        lifter.refuse(node, "limit", f"a constant may have at most {constants.LARGEST_CONSTANT} elements")
    outside, scope = lifter.scope, Scope(Kind.CONSTRUCT, lifter.scope)
    for value in range(first, last + (1 if step > 0 else -1), step):
        scope.names[node.counter.name] = Alias(node.counter, constants.constant(node.counter, kind, value))
        lifter.scope = scope
        yield
    lifter.scope = outside


def _leaves(items: Sequence[_Item]) -> Iterator[Expression]:
    for item in items:
        yield from _leaves(item.items) if isinstance(item, _Repetition) else (item,)


def _type_of(lifter: Lifter, node: nodes.ArrayConstructor, leaves: list[Expression]) -> Type:
    if not node.items:
        lifter.refuse(node, "type", "an empty array constructor needs a type, as in [integer ::]")
    if not leaves:
        outside, lifter.wants_constant = lifter.wants_constant, False
        leaves = list(_leaves(_items(lifter, node.items)))
        lifter.wants_constant = outside
    kind = leaves[0].type.declared
    if kind.category not in (*datatypes.KINDS, Category.DERIVED):
        lifter.refuse(leaves[0].node, "type", f"an array constructor cannot hold {kind}")
    for leaf in leaves:
        if not leaf.type.same_as(kind):
            lifter.refuse(leaf.node, "type", f"this item is {leaf.type}, but the constructor's first is {kind}")
        if kind.length is None and leaf.type.length is not None:
            kind = leaf.type
        if leaf.type.length not in (None, kind.length):
            text = f"this string has length {leaf.type.length}, but an earlier one has {kind.length}"
            lifter.refuse(leaf.node, "type", text, "give the length, as in [character(8) :: ...]")
    return kind


def _converted(lifter: Lifter, items: Sequence[_Item], kind: Type) -> list[_Item]:
    return [
        item._replace(items=_converted(lifter, item.items, kind))
        if isinstance(item, _Repetition)
        else lifter.convert(item, kind)
        for item in items
    ]


def _count(items: Sequence[_Item]) -> int | None:
    total = 0
    for item in items:
        if isinstance(item, Expression):
            if None in item.shape:
                return None
            total += constants.element_count(item.shape)
            continue
        first, last, step = map(designators.known_integer, item.bounds)
        if first is None or last is None or step is None or (each := _count(item.items)) is None:
            return None
        total += each * max(0, (last - first + step) // step)
    return total


def _build_items(lifter: Lifter, items: Sequence[_Item], length: Expression | None) -> None:
    for item in items:
        if isinstance(item, _Repetition):
            with loops.counting(lifter, variables.declare(lifter, item.counter), item.bounds):
                _build_items(lifter, item.items, length)
            continue
        with lifter.builder.statement():
            value = designators.declared_value(lifter, item) if item.type.is_polymorphic else lifter.value(item)
            lifter.builder.add(prog.ItemOp(assignment.resized(lifter, value, length) if length else value))


def structure(lifter: Lifter, definition: DerivedType, arguments: list[Argument], node: nodes.Node) -> Expression:
    if "abstract" in definition.attributes:
        lifter.refuse(node, "type", f"the type {definition.spelling} is abstract, and has no values")
    if not definition.is_defined:
        lifter.refuse(node, "declaration", f"the type {definition.spelling} is used before its definition")
    names = [each.name for each in definition.flat_components]
    if len(arguments) > len(names) and arguments[-1].keyword is None:
        lifter.refuse(node, "argument", f"the type {definition.spelling} has only {len(names)} components")
    names += [ancestor.components[0].name for ancestor in definition.lineage() if ancestor.parent]
    if arguments and arguments[0].keyword is None and (whole := _ancestor_given(definition, arguments[0].value)):
        names = [whole.name, *(each.name for each in definition.flat_components[len(whole.flat_components) :])]
    given = builtin.match_arguments(names, arguments)
    if isinstance(given, str):
        lifter.refuse(node, "argument", f"the constructor of {definition.spelling} {given}")
    return _assembled(lifter, definition, given, node)


def _ancestor_given(definition: DerivedType, first: Expression) -> DerivedType | None:
    """As gfortran does, takes a first argument of an ancestor's type for all that is inherited from it."""
    given = first.type.derived
    if given is None or any(each.type.accepts(first.type) for each in definition.flat_components[:1]):
        return None
    return next((each for each in definition.lineage() if each is not definition and each.same_as(given)), None)


def _assembled(lifter: Lifter, definition: DerivedType, given: dict[str, Expression], node: nodes.Node) -> Expression:
    fields: dict[Component, Expression] = {}
    for each in definition.components:
        if each.name in given:
            designators.check_access(lifter, each, given[each.name].node)
            fields[each] = _field_value(lifter, each, given[each.name])
        elif definition.parent and each.has("parent"):
            fields[each] = _assembled(lifter, definition.parent, given, nodes.Node(start=node.start, end=node.start))
        elif not each.has("initialised") and not each.has("allocatable"):
            lifter.refuse(node, "argument", f"the component '{each.spelling}' has no default, and needs a value")
    kind = datatypes.derived(definition)
    known = {each.name: value for each, given in fields.items() if (value := _known_field(each, given))}
    if len(known) == len(fields):
        return constants.constant(node, kind, constants.default_value(definition) | known)

    def build() -> SSAValue:
        record = lifter.ir_type(kind)
        assert isinstance(record, prog.RecordType)
        values = {
            each.name: _built_field(lifter, each, value)
            for each, value in fields.items()
            if each.interface or not isinstance(value, Null)
        }
        return lifter.builder.value(prog.StructureOp(record, values))

    return Computed(node, kind, (), build)


def _known_field(component: Component, value: Expression) -> Constant | None:
    if isinstance(value, Null):
        return constants.constant(value.node, datatypes.NULL, "")
    return value if isinstance(value, Constant) and not component.is_box else None


def _field_value(lifter: Lifter, component: Component, value: Expression) -> Expression:
    if isinstance(value, Null):
        if not component.has("pointer") and not component.has("allocatable"):
            lifter.refuse(value.node, "type", f"the component '{component.spelling}' is not a pointer or allocatable")
        if component.is_box and component.constant and component.constant.scalar:
            lifter.not_covered(value.node, "null() for a component that has a default target")
    elif component.interface:
        assignment.check_procedure_target(lifter, component.interface, value)
    elif component.has("pointer"):
        assignment.check_target(lifter, component.type, component.rank, value)
    else:
        if value.shape or component.is_box:
            lifter.expect(value, rank=component.rank, what=f"the value of '{component.spelling}'")
            lifter.conform(value.node, value, Expression(value.node, component.type, component.shape))
        return lifter.convert(value, component.type)
    return value


def _built_field(lifter: Lifter, component: Component, value: Expression) -> SSAValue:
    if component.interface:
        return assignment.procedure_value(lifter, value)
    if component.has("pointer"):
        return assignment.target_place(lifter, component.type, value)
    if component.has("allocatable") and isinstance(value, Designator) and value.has("allocatable"):
        place = lifter.box(value)  # It may be unallocated.
        if prog.content_of(place) == prog.AllocatableType(lifter.ir_type(component.type, component.shape)):
            return place
    return lifter.stored(value) if component.type.is_polymorphic else designators.declared_value(lifter, value)
