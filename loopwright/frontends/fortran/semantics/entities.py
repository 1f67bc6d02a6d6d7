"""Works out a declared name: its type, shape, storage and initial value."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING

from loopwright.frontends.fortran.semantics import assignment, constants, datatypes, designators, procedures
from loopwright.frontends.fortran.semantics.datatypes import Category, Type
from loopwright.frontends.fortran.semantics.scopes import Kind
from loopwright.frontends.fortran.semantics.symbols import (
    Component,
    DerivedType,
    Form,
    Generic,
    Interface,
    IntrinsicName,
    Procedure,
    Static,
    Symbol,
    Variable,
    is_unknown,
)
from loopwright.frontends.fortran.semantics.typed import Constant, Designator, Expression, Null
from loopwright.frontends.fortran.syntax import nodes
from loopwright.support.diagnostics import NotCovered, Refusal

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter

Work = Callable[[], None]
UNSEEN = "a name whose declaration is not known"
LARGEST_VARIABLE = 1 << 46
"""In bytes, which is about what a process can address."""

_EXCLUDES = {
    "parameter": "dummy result allocatable pointer target save common external volatile equivalenced bind",
    "pointer": "allocatable target value",
    "value": "allocatable external volatile",
    "dummy": "save common equivalenced initialised intrinsic",
    "result": "save common initialised",
    "allocatable": "common equivalenced initialised external",
}
_DUMMY_ONLY = ("optional", "value")


@dataclass
class Declared:
    """All that the statements of a specification part say about one name."""

    name: nodes.Name
    attributes: list[str] = field(default_factory=list)
    type: nodes.TypeSpec | None = None
    intent: str | None = None
    dimensions: list[nodes.Bounds] | None = None
    length: nodes.Expression | None = None
    initial: nodes.Expression | None = None
    points: bool = False
    binding: nodes.Attribute | None = None
    passed: str | None = None
    interface: nodes.Name | None = None
    body: Procedure | None = None
    is_contradictory: bool = False
    """Branches of the preprocessor declare it in different ways."""

    @property
    def is_plain(self) -> bool:
        return not (self.dimensions or self.intent or self.body)

    def imply(self, *attributes: str) -> None:
        self.attributes += [each for each in attributes if each not in self.attributes]

    def declare(
        self, lifter: Lifter, item: nodes.TypeDeclaration | nodes.ProcedureDeclaration, entity: nodes.Entity
    ) -> None:
        if self.type or self.interface or self.body:
            self._repeated(lifter, entity.name, "is already declared")
        self.name = entity.name
        kind = item.type if isinstance(item, nodes.TypeDeclaration) else item.interface
        if isinstance(kind, nodes.Name):
            self.interface = kind
        else:
            self.type = kind
        if isinstance(item, nodes.ProcedureDeclaration):
            self.imply("external")
        self.add(lifter, item.attributes, entity)

    def give_body(self, lifter: Lifter, procedure: Procedure) -> None:
        if self.type or self.interface or self.body:
            self._repeated(lifter, procedure.node, "is already declared")
        self.body = procedure
        self.imply("external")

    def add(self, lifter: Lifter, attributes: Sequence[nodes.Attribute], entity: nodes.Entity) -> None:
        dimensions = entity.dimensions
        for attribute in attributes:
            if attribute.name == "intent":
                self.intent = attribute.word
            elif attribute.name == "pass":
                self.passed = attribute.word
            elif attribute.name == "dimension":
                dimensions = dimensions or attribute.dimensions
            else:
                self.imply(attribute.name)
                self.binding = attribute if attribute.name == "bind" else self.binding
        if dimensions and self.dimensions:
            self._repeated(lifter, entity.name, "already has dimensions")
        if entity.initial and self.initial:
            self._repeated(lifter, entity.name, "already has a value")
        self.dimensions, self.length = dimensions or self.dimensions, entity.length or self.length
        self.initial, self.points = entity.initial or self.initial, entity.points or self.points
        self.imply(*["codimension"] * bool(entity.codimensions))
        self.imply(*["initialised"] * bool((entity.initial or entity.values) and "parameter" not in self.attributes))

    def _repeated(self, lifter: Lifter, mention: nodes.Node, problem: str) -> None:
        if not lifter.has_gaps:
            lifter.refuse(mention, "declaration", f"'{self.name.spelling}' {problem}")
        self.is_contradictory = True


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
            symbol.uncovered = refusal.construct if isinstance(refusal, NotCovered) else UNSEEN
        finally:
            lifter.wants_constant, lifter.accepts_unknown = outside

    symbol.pending = settle


# Types


def kind_of(lifter: Lifter, category: Category, node: nodes.Expression) -> int:
    try:
        kind = lifter.integer_constant(node, "a kind")
    except Refusal as refusal:
        if not lifter.tolerates(refusal):
            raise
        # The kind is copied as it is written, and only has to be the same wherever it is named.
        return {Category.REAL: 8, Category.COMPLEX: 8, Category.CHARACTER: 1}.get(category, 4)
    if kind not in datatypes.KINDS[category]:
        lifter.refuse(node, "type", f"there is no {category} of kind {kind}")
    return kind


def specified_type(
    lifter: Lifter, spec: nodes.TypeSpec, length: nodes.Expression | None = None
) -> tuple[Type, Expression | None]:
    """The type; and the length of a string, if it is computed. An entity's own `length` overrides the type's."""
    if spec.name in ("type", "class"):
        return _derived_type(lifter, spec), None
    if spec.name.startswith("double"):
        return Type(Category.COMPLEX if "complex" in spec.name else Category.REAL, 8), None
    category = Category(spec.name)
    kind = kind_of(lifter, category, spec.kind) if spec.kind else 1 if category is Category.CHARACTER else 4
    if category is not Category.CHARACTER:
        size = lifter.integer_constant(length) if length else spec.size
        kind = kind if size is None else size // 2 if category is Category.COMPLEX else size
        if kind not in datatypes.KINDS[category]:
            lifter.refuse(spec, "type", f"there is no {category} of {size} bytes")
        return Type(category, kind), None
    length = length or spec.length
    if length is None:
        return Type(category, kind, 1 if spec.size is None else spec.size), None
    if isinstance(length, nodes.Star | nodes.Range):
        return Type(category, kind), None
    computed = lifter.scalar(length, Category.INTEGER, "a length")
    known = designators.known_integer(computed)
    return (Type(category, kind), computed) if known is None else (Type(category, kind, max(known, 0)), None)


def _derived_type(lifter: Lifter, spec: nodes.TypeSpec) -> Type:
    if spec.derived is None:
        return datatypes.UNLIMITED if spec.name == "class" else datatypes.ASSUMED
    return datatypes.derived(find_type(lifter, spec.derived), spec.name == "class")


def find_type(lifter: Lifter, name: nodes.Name) -> DerivedType:
    """Perhaps not yet settled, since a pointer component may name a type that is defined later."""
    for scope in lifter.scope.chain():
        found = scope.find(name.name)
        if isinstance(found, Generic) and found.hidden is None:
            continue
        found = found.hidden if isinstance(found, Generic) else found
        if not isinstance(found, DerivedType):
            break
        if found.uncovered:
            lifter.not_covered(name, found.uncovered)
        return found
    if is_unknown(lifter.scope.find(name.name)):
        lifter.not_covered(name, UNSEEN)
    lifter.refuse(name, "undeclared", f"there is no type '{name.spelling}'")


def _implicit_spec(lifter: Lifter, name: nodes.Name) -> nodes.TypeSpec:
    spec = lifter.scope.implicit_rule(name.name)
    if spec is None:
        from difflib import get_close_matches

        known = [each for scope in lifter.scope.chain() for each in scope.names if each != name.name]
        alike = get_close_matches(name.name, known, 1, 0.8)
        advice = f"did you mean '{alike[0]}'?" if alike else None
        lifter.refuse(name, "undeclared", f"'{name.spelling}' is not declared", advice)
    return spec


def implicit_type(lifter: Lifter, name: nodes.Name) -> Type:
    return specified_type(lifter, _implicit_spec(lifter, name))[0]


# Names that no statement declares


def unknown(name: nodes.Name, symbol: str | None = None) -> Variable:
    """For source output: a name from a file that is missing, which may be anything."""
    variable = Variable(name)
    variable.uncovered, variable.static = UNSEEN, Static(symbol or f"unknown.{name.name}")
    return variable


def _may_be_unseen(lifter: Lifter, name: nodes.Name) -> bool:
    is_incomplete = any(scope.is_incomplete for scope in lifter.scope.chain())
    return is_incomplete or (lifter.has_gaps and lifter.scope.implicit_rule(name.name) is None)


def imply(lifter: Lifter, name: nodes.Name) -> Variable:
    """Declares a variable by its first letter."""
    unit = lifter.scope.unit
    if _may_be_unseen(lifter, name):
        unit.names[name.name] = variable = unknown(name)
        return variable
    variable = Variable(name)
    _implicit_spec(lifter, name)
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
    if typed is None and not is_subroutine and _may_be_unseen(lifter, name):
        lifter.not_covered(name, UNSEEN)
    if lifter.scope.forbids_implicit_externals:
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
    result.type = implicit_type(lifter, name)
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
        interface.result.type = specified_type(lifter, declared.type, declared.length)[0]
    return interface


def describe(lifter: Lifter, variable: Variable, declared: Declared) -> None:
    variable.attributes, variable.intent = tuple(declared.attributes), declared.intent
    _check_attributes(lifter, variable)
    if variable.has("external"):
        variable.type = datatypes.PROCEDURE
        variable.interface = _interface_of(lifter, declared, settles=not isinstance(variable, Component))
    else:
        _set_shape(lifter, variable, declared.dimensions or [])
    if not isinstance(variable, Component):
        _set_storage(lifter, variable, declared)
    if variable.interface is None:
        _set_type(lifter, variable, declared)
    if variable.has("codimension"):
        lifter.not_covered(variable.node, "coarrays")
    if variable.has("parameter"):
        _set_value(lifter, variable, declared)
        return
    _check_size(lifter, variable)
    if declared.initial:
        variable.initial = _initial(lifter, variable, declared.initial, declared.points)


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
    if declared.is_contradictory or (declared.type is None and _may_be_unseen(lifter, declared.name)):
        lifter.not_covered(variable.node, UNSEEN)
    spec = declared.type or _implicit_spec(lifter, declared.name)
    if lifter.is_source and spec.end > spec.start and declared.length is None:
        variable.type_spelling = lifter.text(spec)
    variable.type, variable.length = specified_type(lifter, spec, declared.length)
    kind, length = variable.type, declared.length or spec.length
    if not kind.is_covered:
        lifter.not_covered(spec, f"values of type {kind}")
    if spec.parameters:
        lifter.not_covered(spec, "derived types with parameters")
    if isinstance(length, nodes.Range):
        variable.attributes += ("deferred_length",)
        _require(lifter, variable, variable.is_box, "has a deferred length, and must be allocatable or a pointer")
    elif isinstance(length, nodes.Star):
        if variable.has("result"):
            lifter.not_covered(length, "functions whose length is assumed")
        is_allowed = variable.has("dummy") or variable.has("parameter")
        _require(lifter, variable, is_allowed, "has an assumed length, and must be an argument or a constant")
    if (
        variable.is_box
        and kind.category is Category.CHARACTER
        and kind.length is None
        and not isinstance(length, nodes.Range)
    ):
        lifter.not_covered(variable.node, "an allocatable or pointer whose length is neither constant nor deferred")
    if kind.is_polymorphic or kind.category is Category.ASSUMED:
        is_allowed = variable.has("dummy") or (variable.is_box and kind.is_polymorphic)
        _require(lifter, variable, is_allowed, f"is {kind}, and must be an argument, an allocatable or a pointer")
    elif kind.derived and not variable.is_box and not variable.has("dummy"):
        _require(lifter, variable, "abstract" not in kind.derived.attributes, "cannot have an abstract type")
        _require(lifter, variable, kind.derived.settle().is_defined, f"has {kind}, which is not yet defined")
        if kind.derived.uncovered:
            lifter.not_covered(spec, kind.derived.uncovered)


def _require(lifter: Lifter, variable: Variable, condition: object, problem: str) -> None:
    if not condition:
        lifter.refuse(variable.node, "declaration", f"'{variable.spelling}' {problem}")


def _form_of(lifter: Lifter, variable: Variable, dimensions: list[nodes.Bounds]) -> Form:
    if len(dimensions) > 15:
        lifter.refuse(variable.node, "rank", "an array has at most 15 dimensions")
    if isinstance(dimensions[0].upper, nodes.AssumedRank):
        _require(
            lifter,
            variable,
            variable.has("dummy") and len(dimensions) == 1,
            "has an assumed rank, and must be an argument",
        )
        return Form.ASSUMED_RANK
    if variable.is_box:
        is_deferred = not any(each.lower or each.upper for each in dimensions)
        _require(
            lifter, variable, is_deferred, "is allocatable or a pointer, and must have a deferred shape such as (:)"
        )
        return Form.DEFERRED
    if all(each.upper is None for each in dimensions):
        _require(
            lifter, variable, variable.has("dummy"), "has no bounds, and must be an argument, allocatable or a pointer"
        )
        return Form.ASSUMED_SHAPE
    _require(lifter, variable, all(each.upper for each in dimensions), "has bounds in some dimensions only")
    starred = [each for each in dimensions if isinstance(each.upper, nodes.Star)]
    if not starred or (variable.has("parameter") and starred == dimensions):
        return Form.EXPLICIT
    is_allowed = variable.has("dummy") and starred == dimensions[-1:]
    _require(lifter, variable, is_allowed, "can have `*` only as the last bound of an argument")
    return Form.ASSUMED_SIZE


def _set_shape(lifter: Lifter, variable: Variable, dimensions: list[nodes.Bounds]) -> None:
    if not dimensions:
        return
    variable.form = _form_of(lifter, variable, dimensions)
    if variable.form is Form.ASSUMED_RANK:
        return
    variable.shape = variable.lowers = (None,) * len(dimensions)
    if variable.form is Form.DEFERRED:
        return
    one = constants.constant(nodes.Node(), datatypes.INDEX, 1)
    bounds: list[Expression] = []
    lowers, shape = [], []
    for written in dimensions:
        lower = lifter.scalar(written.lower, Category.INTEGER, "a bound") if written.lower else one
        is_given = written.upper is not None and not isinstance(written.upper, nodes.Star)
        upper = lifter.scalar(written.upper, Category.INTEGER, "a bound") if written.upper and is_given else None
        bounds += [lower, upper] if upper else [lower]
        low, high = designators.known_integer(lower), designators.known_integer(upper)
        lowers.append(low)
        shape.append(None if low is None or high is None else max(0, high - low + 1))
    variable.bounds, variable.lowers, variable.shape = tuple(bounds), tuple(lowers), tuple(shape)


def _is_automatic(variable: Variable) -> bool:
    return variable.length is not None or (variable.form is Form.EXPLICIT and None in variable.shape)


def _set_storage(lifter: Lifter, variable: Variable, declared: Declared) -> None:
    scope = lifter.scope
    if any(map(variable.has, ("dummy", "result", "parameter", "common"))):
        return
    is_saved = variable.has("initialised") or (variable.has("save") and scope.kind is not Kind.PROGRAM)
    is_saved |= scope.saves_all and scope.kind is not Kind.PROGRAM and not _is_automatic(variable)
    if is_saved or scope.kind is Kind.MODULE:
        label = procedures.binding_label(lifter, declared.binding, declared.name)
        variable.static = Static(label or scope.prefix + variable.name)


def _check_size(lifter: Lifter, variable: Variable) -> None:
    if _is_automatic(variable) and not lifter.has_gaps:
        if variable.static and lifter.scope.saves_all and not variable.has("save") and not variable.has("initialised"):
            variable.static = None
        is_fixed = variable.static or variable.has("common") or isinstance(variable, Component)
        _require(lifter, variable, not is_fixed and lifter.scope.kind is not Kind.PROGRAM, "must have a constant size")
    if constants.element_count(variable.shape) * max(1, constants.element_size(variable.type)) > LARGEST_VARIABLE:
        lifter.refuse(variable.node, "limit", f"'{variable.spelling}' is larger than any machine's memory")


def _set_value(lifter: Lifter, variable: Variable, declared: Declared) -> None:
    if declared.initial is None:
        lifter.refuse(variable.node, "declaration", f"the constant '{variable.spelling}' needs a value")
    value = _initial_constant(lifter, variable, declared.initial)
    variable.type, variable.shape = value.type, value.shape or variable.shape
    _require(lifter, variable, None not in (*variable.shape, *variable.lowers), "must have a constant size")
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


def _initial(lifter: Lifter, variable: Variable, node: nodes.Expression, points: bool) -> Expression:
    problem = "is a pointer, and needs `=>`" if variable.has("pointer") else "is not a pointer, and needs `=`"
    _require(lifter, variable, points == variable.has("pointer"), problem)
    if not points:
        return _initial_constant(lifter, variable, node)
    target = lifter.expression(node)
    if variable.interface:
        assignment.check_procedure_target(lifter, None, target)
    elif not isinstance(target, Null):
        assignment.check_target(lifter, variable.type, variable.rank, target)
    if isinstance(target, Designator) or (isinstance(variable, Component) and not isinstance(target, Null)):
        lifter.not_covered(node, "an initial target")
    return target
