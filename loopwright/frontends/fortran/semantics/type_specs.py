"""The types and shapes that declarations spell."""

from __future__ import annotations

from typing import TYPE_CHECKING

from loopwright.dialects import prog
from loopwright.frontends.fortran.semantics import (
    constants,
    datatypes,
    designators,
)
from loopwright.frontends.fortran.semantics.datatypes import Category, Type
from loopwright.frontends.fortran.semantics.symbols import (
    UNSEEN,
    DerivedType,
    Form,
    Generic,
    Variable,
    is_unknown,
)
from loopwright.frontends.fortran.semantics.typed import Expression
from loopwright.frontends.fortran.syntax import nodes
from loopwright.support.diagnostics import Refusal

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter


LONGEST_STRING = (1 << 31) - 1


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
        return Type(Category.COMPLEX if "complex" in spec.name else Category.REAL, lifter.choices.double_kind), None
    category = Category(spec.name)
    kind = kind_of(lifter, category, spec.kind) if spec.kind else lifter.default_kind(category)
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
    if known is not None and known > LONGEST_STRING:
        lifter.refuse(length, "limit", f"a string may be declared with at most {LONGEST_STRING} characters")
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


def implicit_spec(lifter: Lifter, name: nodes.Name) -> nodes.TypeSpec:
    spec = lifter.scope.implicit_rule(name.name)
    if spec is None:
        from difflib import get_close_matches

        known = [each for scope in lifter.scope.chain() for each in scope.names if each != name.name]
        alike = get_close_matches(name.name, known, 1, 0.8)
        advice = f"did you mean '{alike[0]}'?" if alike else None
        lifter.refuse(name, "undeclared", f"'{name.spelling}' is not declared", advice)
    return spec


def implicit_type(lifter: Lifter, name: nodes.Name) -> Type:
    return specified_type(lifter, implicit_spec(lifter, name))[0]


def require(lifter: Lifter, variable: Variable, condition: object, problem: str) -> None:
    if not condition:
        lifter.refuse(variable.node, "declaration", f"'{variable.spelling}' {problem}")


def _form_of(lifter: Lifter, variable: Variable, dimensions: list[nodes.Bounds]) -> Form:
    if len(dimensions) > prog.HIGHEST_RANK:
        lifter.refuse(variable.node, "rank", f"an array has at most {prog.HIGHEST_RANK} dimensions")
    if isinstance(dimensions[0].upper, nodes.AssumedRank):
        require(
            lifter,
            variable,
            variable.has("dummy") and len(dimensions) == 1,
            "has an assumed rank, and must be an argument",
        )
        return Form.ASSUMED_RANK
    if variable.is_box:
        is_deferred = not any(each.lower or each.upper for each in dimensions)
        require(
            lifter, variable, is_deferred, "is allocatable or a pointer, and must have a deferred shape such as (:)"
        )
        return Form.DEFERRED
    if all(each.upper is None for each in dimensions):
        require(
            lifter, variable, variable.has("dummy"), "has no bounds, and must be an argument, allocatable or a pointer"
        )
        return Form.ASSUMED_SHAPE
    require(lifter, variable, all(each.upper for each in dimensions), "has bounds in some dimensions only")
    starred = [each for each in dimensions if isinstance(each.upper, nodes.Star)]
    if not starred or (variable.has("parameter") and starred == dimensions):
        return Form.EXPLICIT
    is_allowed = variable.has("dummy") and starred == dimensions[-1:]
    require(lifter, variable, is_allowed, "can have `*` only as the last bound of an argument")
    return Form.ASSUMED_SIZE


def set_shape(lifter: Lifter, variable: Variable, dimensions: list[nodes.Bounds]) -> None:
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
