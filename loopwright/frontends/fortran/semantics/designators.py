"""Variables and their parts: elements, sections, substrings and components."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

from xdsl.ir import SSAValue

from loopwright.dialects import prog
from loopwright.frontends.fortran.semantics import calls, constants, datatypes, representation, variables
from loopwright.frontends.fortran.semantics.datatypes import Category, Type
from loopwright.frontends.fortran.semantics.symbols import Component, Form, Variable
from loopwright.frontends.fortran.semantics.typed import (
    Coarray,
    Computed,
    Constant,
    Designator,
    Expression,
    Scalar,
    Shape,
)
from loopwright.frontends.fortran.syntax import nodes

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter

_OWN = frozenset(["allocatable", "pointer", "optional", "target", "contiguous", "deferred_length"])
_INHERITED = frozenset(["target", "through_pointer", "read_only", "vector_subscript", "coindexed", "in_coarray"])
_FORMS = {
    Form.EXPLICIT: ("contiguous",),
    Form.ASSUMED_SIZE: ("contiguous", "assumed_size"),
    Form.ASSUMED_RANK: ("assumed_rank",),
}


class Triplet(NamedTuple):
    first: Expression | None
    last: Expression | None
    step: Expression | None


Subscript = Expression | Triplet


def _attributes_of(variable: Variable) -> frozenset[str]:
    found = [*_OWN.intersection(variable.attributes), *_FORMS.get(variable.form, ())]
    found += ["in_coarray"] if variable.corank else []
    found += ["whole"] if variable.shape else []
    found += ["contiguous"] if variable.has("allocatable") else []
    return frozenset(found)


def whole(lifter: Lifter, variable: Variable, node: nodes.Node) -> Designator:
    def locate() -> SSAValue:
        return variables.place_of(lifter, variable, node)

    found = Designator(node, variable.type, variable.shape, locate, variable, _attributes_of(variable), variable.lowers)
    if variable.corank:
        found.coarray = Coarray(variable, locate)
    elif isinstance(selector := variable.selector, Designator) and selector.coarray:
        found.coarray, found.attributes = selector.coarray, found.attributes | {"in_coarray"}
    if variable.held_length:
        found.length = whole(lifter, variable.held_length, nodes.Node())
    return found


def _part(
    base: Designator,
    node: nodes.Node,
    kind: Type,
    shape: Shape,
    locate: Callable[[], SSAValue],
    own: Iterable[str] = (),
) -> Designator:
    attributes = (base.attributes & _INHERITED).union(own)
    if base.has("pointer"):
        attributes = (attributes - {"read_only"}) | {"through_pointer", "target"}
    return Designator(node, kind, shape, locate, base.root, attributes, coarray=base.coarray)


def in_memory(lifter: Lifter, base: Expression) -> Designator:
    """A variable as it is, or a read-only place that holds a value."""
    if isinstance(base, Designator):
        return base
    if isinstance(base, Computed):
        return variables.evaluated(lifter, base)
    if not isinstance(base, Constant):
        lifter.refuse(base.node, "type", f"{base.type} has no parts")
    attributes = frozenset(["read_only", "contiguous", *(["whole"] if base.lowers else [])])
    return Designator(base.node, base.type, base.shape, lambda: lifter.place(base), None, attributes, base.lowers)


def declared_place(lifter: Lifter, given: Expression) -> SSAValue:
    """The place of a variable, as its declared type if it is polymorphic."""
    place = lifter.place(given)
    if not (given.type.is_polymorphic and given.type.derived):
        return place
    content = prog.shaped_like(prog.content_of(place), lifter.ir_type(given.type.declared))
    return lifter.mark(lifter.builder.value(prog.CastOp(place, content)), given.node)


def declared_value(lifter: Lifter, given: Expression) -> SSAValue:
    if not given.type.is_polymorphic:
        return lifter.stored(given)
    return lifter.mark(lifter.builder.load(declared_place(lifter, in_memory(lifter, given))), given.node)


# Subscripts


def subscripted(lifter: Lifter, base: Expression, node: nodes.Apply) -> Expression:
    is_array = bool(base.lowers) if isinstance(base, Constant) else isinstance(base, Designator) and base.has("whole")
    if not is_array:
        return _substring(lifter, base, node)
    subscripts = subscripts_of(lifter, node, base.rank)
    if isinstance(base, Constant) and (chosen := chosen_elements(base.lowers, base.shape, subscripts)) is not None:
        shape = _section_shape(base.lowers, base.shape, subscripts)
        return Constant(node, base.type, shape, tuple(base.elements[index] for index in chosen))
    return indexed(lifter, in_memory(lifter, base), subscripts, node)


def subscripts_of(lifter: Lifter, node: nodes.Apply, rank: int) -> list[Subscript]:
    if len(node.arguments) != rank:
        lifter.refuse(node, "rank", f"this array has rank {rank}, but is given {len(node.arguments)} subscripts")
    return [_subscript(lifter, argument) for argument in node.arguments]


def _subscript(lifter: Lifter, node: nodes.Expression) -> Subscript:
    if isinstance(node, nodes.Range):
        parts = (node.lower, node.upper, node.stride)
        triplet = Triplet(*(whole_number(lifter, part, "a subscript") if part else None for part in parts))
        if triplet.step and known_integer(triplet.step) == 0:
            lifter.refuse(triplet.step.node, "constant", "a stride cannot be zero")
        return triplet
    return whole_number(lifter, node, "a subscript", highest_rank=1)


def whole_number(lifter: Lifter, node: nodes.Expression, what: str, highest_rank: int = 0) -> Expression:
    """As in gfortran, a real is truncated."""
    found = lifter.expression_or_unknown(node, datatypes.INTEGER)
    if found.type.category is Category.REAL:
        found = lifter.convert(found, datatypes.INDEX)
    return lifter.expect(found, Category.INTEGER, rank=min(found.rank, highest_rank), what=what)


def indexed(lifter: Lifter, base: Designator, subscripts: Sequence[Subscript], node: nodes.Node) -> Designator:
    shape = _section_shape(base.lowers, base.shape, subscripts)
    if base.has("assumed_size") and isinstance(final := subscripts[-1], Triplet) and final.last is None:
        lifter.refuse(node, "rank", "the last dimension of an assumed-size array needs its upper bound")

    def locate() -> SSAValue:
        place = lifter.place(base)
        built = [_built(lifter, subscript) for subscript in subscripts]
        if shape:
            return lifter.builder.value(prog.SectionOp(place, built, shape))
        return lifter.builder.value(prog.ElementOp(place, [each for each in built if isinstance(each, SSAValue)]))

    own = ["vector_subscript"] if any(isinstance(each, Expression) and each.shape for each in subscripts) else []
    own += ["contiguous"] if base.has("contiguous") and _keeps_contiguity(subscripts) else []
    steps = [known_integer(each.step, 1) for each in subscripts if isinstance(each, Triplet)]
    own += ["strided"] if any(step not in (None, 1) for step in steps) and 1 not in shape else []
    return _part(base, node, base.type, shape, locate, own if shape else ["element", *own])


def _built(lifter: Lifter, subscript: Subscript) -> SSAValue | prog.Range:
    if isinstance(subscript, Triplet):
        return prog.Range(*(lifter.value(part) if part else None for part in subscript))
    return lifter.value(subscript)


def _keeps_contiguity(subscripts: Sequence[Subscript]) -> bool:
    partial = [each for each in subscripts if each != Triplet(None, None, None)]
    rest = subscripts[len(subscripts) - len(partial) :]
    if list(rest) != partial:
        return False
    if partial and isinstance(partial[0], Triplet) and partial[0].step is None:
        partial = partial[1:]
    return all(isinstance(each, Expression) and not each.shape for each in partial)


def known_integer(given: Expression | None, default: int | None = None) -> int | None:
    if given is None:
        return default
    return given.scalar if isinstance(given, Constant) and not given.shape and isinstance(given.scalar, int) else None


def _known_range(lower: int | None, extent: int | None, triplet: Triplet) -> range | None:
    upper = None if lower is None or extent is None else lower + extent - 1
    first, last = known_integer(triplet.first, lower), known_integer(triplet.last, upper)
    step = known_integer(triplet.step, 1)
    if first is None or last is None or step is None:
        return None
    return range(first, last + (1 if step > 0 else -1), step)


def _section_shape(lowers: Shape, shape: Shape, subscripts: Sequence[Subscript]) -> Shape:
    extents: list[int | None] = []
    for lower, extent, subscript in zip(lowers, shape, subscripts, strict=True):
        if isinstance(subscript, Triplet):
            known = _known_range(lower, extent, subscript)
            extents.append(None if known is None else max(0, -((known.start - known.stop) // known.step)))
        else:
            extents += subscript.shape
    return tuple(extents)


def chosen_elements(lowers: Shape, shape: Shape, subscripts: Sequence[Subscript]) -> list[int] | None:
    """The positions, from 0, that the subscripts select; None unless they are constants within the bounds."""
    steps: list[list[int]] = []
    stride = 1
    for lower, extent, subscript in zip(lowers, shape, subscripts, strict=True):
        indices: Iterable[object] | None
        if isinstance(subscript, Triplet):
            indices = _known_range(lower, extent, subscript)
        else:
            indices = subscript.elements if isinstance(subscript, Constant) else None
        if indices is None or lower is None or extent is None:
            return None
        steps.append([])
        for index in indices:
            if not isinstance(index, int) or not lower <= index < lower + extent:
                return None
            steps[-1].append((index - lower) * stride)
        stride *= extent
    return [sum(parts) for parts in product(*reversed(steps))]


def _substring(lifter: Lifter, base: Expression, node: nodes.Apply) -> Expression:
    if isinstance(base, Designator) and base.has("assumed_rank"):
        lifter.refuse(node, "rank", "an assumed-rank array has no elements outside `select rank`")
    bounds = node.arguments[0] if len(node.arguments) == 1 else None
    if base.type.category is not Category.CHARACTER or not isinstance(bounds, nodes.Range) or bounds.stride:
        lifter.refuse(node, "rank", f"'{lifter.text(node.base)}' is not an array")
    first, last = (
        lifter.scalar(part, Category.INTEGER, "a position") if part else None for part in (bounds.lower, bounds.upper)
    )
    start, end = known_integer(first, 1), known_integer(last, base.type.length)
    length = None if start is None or end is None else max(0, end - start + 1)
    if length and start is not None and (start < 1 or start + length - 1 > (base.type.length or start + length)):
        lifter.refuse(node, "constant", "this substring lies outside its string")
    if isinstance(base, Constant) and length is not None and start is not None:
        return constants.fold(lifter, node, datatypes.character(length), lambda text: text[start - 1 :], base)
    if length is None and _is_same_name(bounds.lower, bounds.upper):
        length = 1
    string = in_memory(lifter, base)

    def locate() -> SSAValue:
        place = lifter.place(string)
        low = lifter.index(first) if first else lifter.builder.constant(1)
        high = lifter.index(last) if last else lifter.builder.inquire(prog.Inquiry.ELEMENT_SIZE, place)
        return lifter.builder.value(prog.SubstringOp(place, low, high, length))

    return _part(string, node, datatypes.character(length), base.shape, locate)


def _is_same_name(one: nodes.Node | None, other: nodes.Node | None) -> bool:
    return isinstance(one, nodes.Name) and isinstance(other, nodes.Name) and one.name == other.name


# Components


def selection(lifter: Lifter, node: nodes.Component, applied: nodes.Apply | None) -> Expression:
    """`base%name`, with the parenthesised list that follows it."""
    base = lifter.expression(node.base)
    definition = base.type.derived
    found = definition.settle().component(node.name.name) if definition else None
    if applied and definition and (found is None or found.interface):
        return calls.bound_function_reference(lifter, base, node, applied)
    if found is None:
        selected = _inquiry_or_part(lifter, base, node)
        return subscripted(lifter, selected, applied) if applied else selected
    check_access(lifter, found, node.name)
    if found.interface:
        return calls.procedure_component(lifter, in_memory(lifter, base), found, node)
    if base.shape and found.shape and applied and not found.is_box:
        return _element_of_each(lifter, in_memory(lifter, base), found, applied)
    if base.shape and (found.shape or found.is_box):
        lifter.refuse(node, "rank", "a component of an array cannot be an array, an allocatable or a pointer")
    selected = _constant_component(base, found, node) or component(lifter, in_memory(lifter, base), found, node)
    return subscripted(lifter, selected, applied) if applied else selected


def check_access(lifter: Lifter, found: Component, node: nodes.Node) -> None:
    if found.has("private") and found.module != lifter.scope.module:
        lifter.refuse(node, "private", f"the component '{found.spelling}' is private to the module {found.module}")
    if found.uncovered:
        lifter.not_covered(node, found.uncovered)


def component(lifter: Lifter, base: Designator, found: Component, node: nodes.Node) -> Designator:
    def locate() -> SSAValue:
        place = declared_place(lifter, base)
        content = prog.shaped_like(prog.content_of(place), representation.content_type(found))
        lowers = () if found.is_box else [lower or 0 for lower in found.lowers]
        return lifter.builder.value(prog.ComponentOp(place, found.name, found.offset, content, lowers))

    own = () if base.shape else _attributes_of(found)
    part = _part(base, node, found.type, base.shape or found.shape, locate, own)
    part.lowers = found.lowers
    if found.is_box:
        part.coarray = Coarray(found, locate) if found.corank else None
    return part


def _element_of_each(lifter: Lifter, base: Designator, found: Component, node: nodes.Apply) -> Designator:
    subscripts = [lifter.scalar(argument, Category.INTEGER, "a subscript") for argument in node.arguments]
    subscripts_of(lifter, node, found.rank)

    def locate() -> SSAValue:
        place = declared_place(lifter, base)
        content = prog.shaped_like(prog.content_of(place), lifter.ir_type(found.type))
        op = prog.ComponentOp(place, found.name, found.offset, content, [lower or 0 for lower in found.lowers])
        op.operands = (place, *map(lifter.value, subscripts))
        op.set(field_type=representation.content_type(found))
        return lifter.builder.value(op)

    return _part(base, node, found.type, base.shape, locate)


def _constant_component(base: Expression, found: Component, node: nodes.Node) -> Constant | None:
    if not isinstance(base, Constant) or base.type.derived is None or found.is_box:
        return None
    if constants.element_count(found.shape) > constants.LARGEST_CONSTANT:
        return None
    elements: list[Scalar] = []
    for structure in base.elements:
        for ancestor in base.type.derived.lineage():
            if found in ancestor.components or not isinstance(structure, dict) or ancestor.parent is None:
                break
            parent = structure.get(ancestor.components[0].name)
            structure = parent.scalar if parent else {}
        if not isinstance(structure, dict) or found.name not in structure:
            return None
        elements += constants.spread(structure[found.name], found.shape).elements
    lowers = tuple(lower or 0 for lower in found.lowers)
    return Constant(node, found.type, base.shape or found.shape, tuple(elements), lowers)


def _inquiry_or_part(lifter: Lifter, base: Expression, node: nodes.Component) -> Expression:
    name, category = node.name.name, base.type.category
    if name == "kind" and category in datatypes.KINDS:
        return constants.constant(node, datatypes.INTEGER, base.type.kind)
    if name == "len" and category is Category.CHARACTER:
        if base.type.length is not None:
            return constants.constant(node, datatypes.INTEGER, base.type.length)

        def length() -> SSAValue:
            size = lifter.builder.inquire(prog.Inquiry.ELEMENT_SIZE, lifter.place(base))
            return lifter.builder.convert(size, lifter.ir_type(datatypes.INTEGER))

        return Computed(node, datatypes.INTEGER, (), length)
    if name not in ("re", "im") or category is not Category.COMPLEX:
        lifter.refuse(node.name, "undeclared", f"{base.type} has no component '{node.name.spelling}'")
    kind = datatypes.real(base.type.kind)
    if isinstance(base, Constant):
        return constants.fold(lifter, node, kind, lambda number: number.real if name == "re" else number.imag, base)
    part = Component(node.name)
    part.type, part.offset = kind, 0 if name == "re" else kind.kind
    return component(lifter, in_memory(lifter, base), part, node)
