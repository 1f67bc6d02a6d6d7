"""Gets and puts. A get is a function reference wherever it can be, so that it may stand in any expression."""

from __future__ import annotations

from loopwright.frontends.fortran.semantics.datatypes import Category, Type
from loopwright.frontends.fortran.semantics.typed import Designator, Expression
from loopwright.frontends.fortran.serial import structures
from loopwright.frontends.fortran.serial.places import Part, Place, place_of, settled
from loopwright.frontends.fortran.serial.rewriter import Lines, Rewriter, colons, guarded, listed
from loopwright.frontends.fortran.syntax import nodes

_CONVERSIONS = {Category.INTEGER: "int", Category.REAL: "real", Category.COMPLEX: "cmplx", Category.LOGICAL: "logical"}


def is_coindexed(node: nodes.Node) -> bool:
    while isinstance(node, nodes.Apply | nodes.Component):
        node = node.base
    return isinstance(node, nodes.Coindexed)


def is_complex_part(rewriter: Rewriter, node: nodes.Expression) -> bool:
    base = rewriter.meaning(node.base) if isinstance(node, nodes.Component) else None
    return base is not None and base.type.category is Category.COMPLEX


def _remote(rewriter: Rewriter, node: nodes.Expression) -> Designator | None:
    found = rewriter.known(node) if is_coindexed(node) else None
    return found if isinstance(found, Designator) and found.has("coindexed") else None


def _section_rank(rewriter: Rewriter, node: nodes.Expression, found: Designator) -> int:
    """Zero unless a descriptor can describe it. Compilers copy any other array that they pass, and lose its address."""
    last = node.base if isinstance(node, nodes.Coindexed) else node
    named = rewriter.meaning(last.base if isinstance(last, nodes.Apply) else last)
    is_section = isinstance(named, Designator) and named.has("whole") and not found.has("vector_subscript")
    return found.rank if is_section else 0


def value(rewriter: Rewriter, node: Part) -> str:
    is_parameter = isinstance(node, nodes.Component) and node.name.name in ("len", "kind")
    if is_parameter and not rewriter.known(node.base).type.derived:
        return place_of(rewriter, node).text
    if (found := _remote(rewriter, node)) is None:
        return bound_reference(rewriter, node)
    pair = rewriter.survey.arguments.get(node)
    if pair is not None and pair.intent != "in":
        return variable(rewriter, node, is_certain=pair.dummy is not None and pair.dummy.intent is not None)
    if pair is not None and pair.dummy is not None and pair.dummy.is_box:
        return fetched(rewriter, node, place_of(rewriter, node), may_be_unallocated=True)
    place, definition = place_of(rewriter, node), found.type.derived
    if definition is None:
        text = structures.get(rewriter, place, found.type, rank := _section_rank(rewriter, node, found))
        # The compiler cannot see that a mirror's components may overlap this image's own.
        return f"reshape([{text}], shape({place.text}))" if place.is_indirect and found.rank > rank else text
    if found.rank or definition.has_allocatables or found.type.is_polymorphic:
        return fetched(rewriter, node, place)
    return f"transfer(caf_bits({place.text}, {place.owner}), {place.text})"


def bound_reference(rewriter: Rewriter, node: nodes.Expression) -> str:
    """A procedure of an object on another image is called on a copy."""
    assert isinstance(node, nodes.Apply | nodes.Component)
    if isinstance(node, nodes.Apply):
        return f"{bound_reference(rewriter, node.base)}({listed(*map(rewriter.text, node.arguments))})"
    return f"{variable(rewriter, node.base)}%{node.name.spelling}"


def with_bounds(rewriter: Rewriter, node: nodes.Expression, *, gives_type: bool = True) -> str:
    """For what gives its bounds to an allocatable."""
    found = _remote(rewriter, node)
    if found is not None and gives_type:
        require_declared_type(rewriter, found)
    if found is not None and found.has("whole"):
        return fetched(rewriter, node, place_of(rewriter, node))
    return rewriter.text(node)


def fetched(rewriter: Rewriter, node: nodes.Expression, place: Place, *, may_be_unallocated: bool = False) -> str:
    """A variable that gets a copy before the statement."""
    found = rewriter.known(node)
    assert isinstance(found, Designator)
    pair = rewriter.survey.arguments.get(node)
    if not found.type.derived or (pair and pair.dummy and pair.dummy.type.is_polymorphic):
        require_declared_type(rewriter, found)
    rewriter.block.require_fixed(place.text)
    place = settled(rewriter, place)
    copy = declare_like(rewriter, found, found.type)
    lines = [_allocate_like(copy, place, found)]
    lines += structures.copy(rewriter, copy, place, found, _section_rank(rewriter, node, found))
    rewriter.block.before += guarded(f"allocated({place.text})", lines) if may_be_unallocated else lines
    return copy


def require_declared_type(rewriter: Rewriter, found: Expression) -> None:
    """A copy has only that."""
    if found.type.is_polymorphic:
        rewriter.not_covered(found.node, "the dynamic type of an object on another image")


def declare_like(rewriter: Rewriter, shaped: Expression, kind: Type) -> str:
    return rewriter.declare("value", f"{rewriter.type_text(kind, shaped.node)}, allocatable", colons(shaped.rank))


def _allocate_like(copy: str, place: Place, found: Designator) -> str:
    return structures.allocation(copy, place.text, found.type, found.rank, is_whole=found.has("whole"))


def variable(rewriter: Rewriter, node: nodes.Expression, *, is_certain: bool = False) -> str:
    """What the statement may change. A copy is only put back if it has changed, since others may be reading too."""
    if (found := _remote(rewriter, node)) is None:
        return rewriter.text(node)
    place = settled(rewriter, place_of(rewriter, node, is_held=True))
    copy = fetched(rewriter, node, place)
    if found.type.derived and found.type.derived.has_allocatables:
        pair = rewriter.survey.arguments.get(node)
        if pair is None or pair.intent != "in":
            rewriter.not_covered(node, "an argument on another image that may change, and has allocatable components")
        return copy
    back = [_put(rewriter, node, found, place, copy)]
    if not is_certain:
        original = rewriter.declare("original", "character, allocatable", "(:)")
        rewriter.block.before.append(f"{original} = transfer({copy}, ['.'])")
        back = guarded(f"any({original} /= transfer({copy}, ['.']))", back)
    rewriter.block.after += back
    return copy


def _put(rewriter: Rewriter, node: nodes.Expression, found: Designator, place: Place, text: str) -> str:
    helper = structures.accessor(rewriter, "put", found.type, _section_rank(rewriter, node, found))
    return f"call {helper}({place.text}, {place.owner}, {text})"


def stored(rewriter: Rewriter, target: nodes.Expression, text: str, given: Expression | None = None) -> Lines:
    """An intrinsic assignment. `given` is what the text means, if that is known."""
    if (found := _remote(rewriter, target)) is None:
        return [f"{rewriter.text(target)} = {text}"]
    place, kind = place_of(rewriter, target), found.type
    if kind.category in _CONVERSIONS and (given is None or not given.type.same_as(kind) or rewriter.has_atomic_kinds):
        text = f"{_CONVERSIONS[kind.category]}({text}, kind=kind({place.text}))"
    if _needs_copy(found, given, is_section=_section_rank(rewriter, target, found) > 0):
        copy = declare_like(rewriter, found, kind)
        whole = "(:)" * (kind.category is Category.CHARACTER and not found.rank) + colons(found.rank)
        rewriter.block.before += [_allocate_like(copy, place, found), f"{copy}{whole} = {text}"]
        text = copy
    return [_put(rewriter, target, found, place, text)]


def _needs_copy(target: Designator, given: Expression | None, *, is_section: bool) -> bool:
    """Whether the value must first be assigned to a variable like the target."""
    kind, is_text = target.type, target.type.category is Category.CHARACTER
    if is_section and not kind.derived:  # One transfer takes an array of just the target's shape and length.
        return given is None or not given.rank or (is_text and (kind.length is None or given.type != kind))
    # Element by element, a put to this image could change what is still to be read.
    is_array = target.rank > 0 and (given is None or given.rank > 0)
    return is_array or (is_text and given is not None and given.type.kind != kind.kind)


def assignment(rewriter: Rewriter, node: nodes.Assignment) -> Lines | None:
    if node.target in rewriter.substitutes:
        return None
    target = rewriter.meaning(node.target)
    is_defined = node.target in rewriter.survey.arguments
    if target and target.type.derived and target.type.derived.has_coarrays and not is_defined:
        return structures.assignment(rewriter, rewriter.text(node.target), rewriter.text(node.value), target.type, node)
    if is_coindexed(node.target) and not is_defined:
        return stored(rewriter, node.target, rewriter.text(node.value), rewriter.meaning(node.value))
    if isinstance(target, Designator) and target.has("allocatable") and is_coindexed(node.value) and not is_defined:
        text = with_bounds(rewriter, node.value, gives_type=target.type.is_polymorphic)
        return [f"{rewriter.text(node.target)} = {text}"]
    return None


def masked(rewriter: Rewriter, node: nodes.Assignment, mask: str) -> tuple[str, Lines]:
    """A variable to assign to under a mask, and the statements that then put those elements."""
    found = _remote(rewriter, node.target)
    assert found is not None
    place, copy = place_of(rewriter, node.target), declare_like(rewriter, found, found.type)
    rewriter.block.before.append(_allocate_like(copy, place, found))
    helper = structures.accessor(rewriter, "put", found.type, 0)
    return copy, [f"call {helper}({place.text}, merge({place.owner}, 0, {mask}), {copy})"]
