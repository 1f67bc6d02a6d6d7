"""Array assignment, with the allocation that it may bring, and `allocate` with a source."""

from __future__ import annotations

from typing import TYPE_CHECKING

from xdsl.ir import SSAValue

from loopwright.analysis.effects import effects_of_value
from loopwright.analysis.linear import structure_of
from loopwright.analysis.places import has_flag, is_indirect, may_overlap, path_of
from loopwright.dialects import prog
from loopwright.lowering.arrays import overlap, terms
from loopwright.lowering.arrays.elements import (
    Elements,
    Filled,
    Guard,
    Position,
    Shape,
    Source,
    broadcast,
    common_shape,
    described,
    has_computed_length,
    length_of,
    stored,
    unguarded,
)
from loopwright.lowering.arrays.places import has_vector_subscript, is_array
from loopwright.lowering.arrays.terms import ONE, Index, Term
from loopwright.lowering.arrays.writer import bounds_of, is_copied_by_bits

if TYPE_CHECKING:
    from loopwright.lowering.arrays.evaluator import Evaluator


def holds_array(place: SSAValue) -> bool:
    content = prog.content_of(place)
    return isinstance(content.target if isinstance(content, prog.BoxType) else content, prog.ArrayType)


def lower_assignment(evaluator: Evaluator, op: prog.AssignOp, guard: Guard = unguarded) -> None:
    evaluator.prepare_to_write([op.place])
    if is_array(op.place):
        _assign(evaluator, evaluator.places(op.place), op, guard)
        return
    box = evaluator.settled(evaluator.term(op.place))
    held = described(terms.target(box))
    has_own_length = has_computed_length(held.element) and not _has_declared_length(op.place)
    if isinstance(held.element, prog.ClassType):
        source = whole_source(evaluator, op.value)
        evaluator.writer.assign(box, terms.load(source) if source.is_place else source)
    elif guard is not unguarded or (not has_own_length and keeps_shape(op.value, op.place)):
        _assign(evaluator, held, op, guard)
    else:
        _assign_reallocating(evaluator, box, op, has_own_length)


def _has_declared_length(box: SSAValue) -> bool:
    return isinstance(box.owner, prog.VariableOp) and bool(box.owner.bound_values)


def keeps_shape(value: SSAValue, box: SSAValue) -> bool:
    """Whether a value is a scalar, or conforms to the allocatable because it is computed from it by element."""
    op = value.owner
    if isinstance(op, prog.DerefOp) and structure_of(op.base) == structure_of(box):
        return True
    if isinstance(op, prog.IntrinsicOp) and op.function.data in ("cshift", "eoshift"):
        return keeps_shape(op.operands[0], box)
    if isinstance(op, prog.ApplyOp | prog.LoadOp) or (
        isinstance(op, prog.CallOp | prog.IntrinsicOp) and op.has("elemental")
    ):
        return not is_array(value) or any(keeps_shape(each, box) for each in op.operands if is_array(each))
    return not is_array(value)


def _right_side(evaluator: Evaluator, value: SSAValue, destination: Elements) -> Source:
    return evaluator.source(value) if is_array(value) else broadcast(evaluator.scalar(value), destination.shape)


def _assign(evaluator: Evaluator, destination: Elements, op: prog.AssignOp, guard: Guard) -> None:
    writer, source = evaluator.writer, _right_side(evaluator, op.value, destination)
    writer.check_conformance(destination.shape, source.shape)
    if isinstance(source, Filled):
        is_apart = not effects_of_value(op.value, evaluator.callees).may_read(op.place)
        if is_apart and guard is unguarded and _is_plain_copy(source, destination):
            source.fill(destination)
            return
        source = writer.materialised(source)
    nest = writer.nest(common_shape([destination.shape, source.shape]), destination.starts)
    place, value, guards = destination.at(nest.position), source.at(nest.position), guard(nest.position)
    nest.follow_edges_of(value, source)
    upwards = overlap.directions(place, [value, *guards], nest.ranges, evaluator.callees)
    if prog.settings_of(op).target == "gpu" and overlap.needs_order(place, [value, *guards], nest.ranges):
        upwards = None
    if upwards is None:
        source = Elements(nest.shape, source.at)
        value = writer.materialised(source, nest.starts, guard).at(nest.position)
    nest.up = upwards or nest.up
    writer.store_each(nest, place, value, guards)


def _is_plain_copy(source: Filled, destination: Elements) -> bool:
    """A string that is cut or padded on its way cannot be worked on in its final place."""
    return not isinstance(source.element, prog.CharacterType) or (
        source.element == destination.element and not has_computed_length(source.element)
    )


def bounded_place(value: SSAValue) -> SSAValue | None:
    """The place whose bounds a value has. The conversion that an assignment implies keeps them."""
    op = value.owner
    if isinstance(op, prog.ApplyOp) and op.function.data == "convert":
        return bounded_place(op.operands[0])
    return op.place if isinstance(op, prog.LoadOp) and not _is_result(op.place) else None


def lowers_of(evaluator: Evaluator, value: SSAValue) -> Position:
    place = bounded_place(value)
    return [ONE] * prog.rank_of(value.type) if place is None else evaluator.places(place).lowers


def _is_result(place: SSAValue) -> bool:
    """Whether the place is all of a function's allocatable result."""
    op = place.owner
    is_owned = isinstance(op, prog.DerefOp) and isinstance(prog.content_of(op.base), prog.AllocatableType)
    return is_owned and isinstance(op, prog.DerefOp) and isinstance(op.base.owner, prog.CallOp)


def _assign_reallocating(evaluator: Evaluator, box: Term, op: prog.AssignOp, has_own_length: bool) -> None:
    writer, held = evaluator.writer, described(terms.target(box))
    source = _right_side(evaluator, op.value, held)
    if isinstance(source, Filled) and not _is_plain_copy(source, held):
        source = evaluator.keep(op.value)
    lowers = lowers_of(evaluator, op.value) if is_array(op.value) else held.lowers
    length = (source.length or _static_length(source)) if has_own_length else None
    fits = _fits(box, source.shape, length)
    fresh = _spare_allocation(evaluator, op.value, box)
    if fresh is None and not _mentions(evaluator, op, source, [*source.shape, *lowers, length or ONE]):
        with writer.when(terms.negation(fits), ["unlikely"]):
            writer.act(prog.DeallocateOp, box, flags=["if_allocated"])
            writer.allocate(box, lowers, source.shape, length)
        writer.check_conformance(held.shape, source.shape)
        writer.copy(stored(terms.target(box), held.lowers, source.shape), source)
        return
    if fresh is None:
        fresh = writer.variable("fresh", box.content)
        writer.copy(writer.allocate(fresh, [ONE] * len(lowers), source.shape, length or held.length), source)
    _take_over(evaluator, fresh, box, op.place, fits, lowers)


def _fits(box: Term, shape: Shape, length: Index | None) -> Term:
    """Whether an allocatable already has a shape, and a length if one is given."""
    held = described(terms.target(box))
    pairs = [*zip(held.shape, (extent.at_least(0) for extent in shape), strict=True)]
    pairs += [(length_of(held.sample), length)] if length else []
    return terms.all_of([terms.inquire(prog.Inquiry.ALLOCATED, box), *(terms.compare("eq", *pair) for pair in pairs)])


def _static_length(source: Source) -> Index | None:
    element = source.element
    return Index(element.length) if isinstance(element, prog.CharacterType) and element.length is not None else None


def _spare_allocation(evaluator: Evaluator, value: SSAValue, box: Term) -> Term | None:
    """The allocatable that holds a function's result or the like, if it can be handed over instead of copied."""
    op = value.owner
    source = evaluator.evaluate(value)
    home = source.home if isinstance(source, Elements) else None
    if isinstance(op, prog.LoadOp) and _is_result(op.place):
        home = evaluator.term(op.place)
    if home is None or not home.is_a(prog.DerefOp) or has_computed_length(prog.element_of(home.content)):
        return None
    return home.operands[0] if prog.element_of(home.content) == prog.element_of(terms.target(box).content) else None


def _mentions(evaluator: Evaluator, op: prog.AssignOp, source: Source, facts: list[Index]) -> bool:
    """Whether the allocatable must stay as it is until the right side is complete."""
    if isinstance(source, Filled):
        effects = effects_of_value(op.value, evaluator.callees)
        return effects.may_read(op.place) or any(may_overlap(each.place, op.place) for each in effects.accesses)
    used = [source.sample, *facts]
    return overlap.reads_from(op.place, used, evaluator.callees) or any(
        overlap.overlaps(term.operands[0], op.place) for term in terms.subterms(*used) if term.is_a(prog.InquireOp)
    )


def _take_over(evaluator: Evaluator, fresh: Term, box: Term, variable: SSAValue, fits: Term, lowers: Position) -> None:
    """An allocatable that has the right shape keeps its bounds, and also its address if a pointer may know that."""
    writer, held, path = evaluator.writer, described(terms.target(box)), path_of(variable)
    bounds = [
        writer.fixed("lower", Index.of(terms.select(fits, old, new)))
        for old, new in zip(held.lowers, lowers, strict=True)
    ]
    if not is_indirect(path) and not has_flag(path.root, "target"):
        writer.move(fresh, box, bounds)
        return
    with writer.when(fits) as choice:
        writer.copy(held, described(terms.target(fresh)).loaded())
    with writer.builder.inside(choice.otherwise):
        writer.move(fresh, box, bounds)


def whole_source(evaluator: Evaluator, value: SSAValue) -> Term:
    """A scalar, or an array as one place."""
    op = value.owner
    place = op.place if isinstance(op, prog.LoadOp) else value
    if isinstance(place.type, prog.RefType) and not has_vector_subscript(place):
        return evaluator.term(place)
    if isinstance(value.type, prog.RefType):
        home = evaluator.writer.materialised(evaluator.places(value).loaded()).home
        assert home is not None
        return home
    return evaluator.home(value) if is_array(value) else evaluator.term(value)


def assign_to_temporary(evaluator: Evaluator, variable: Term, value: SSAValue) -> None:
    """Sets a scalar, or an allocatable that holds nothing yet."""
    writer = evaluator.writer
    if is_array(value):
        source = evaluator.source(value)
        writer.copy(writer.allocate_like(variable, source), source)
    else:
        writer.assign(variable, evaluator.term(value))


def takes_elements(op: prog.AllocateOp) -> bool:
    """Whether `allocate` needs bounds from its source or mold, or loops to copy the source."""
    model = op.named.get("source") or op.named.get("mold")
    return model is not None and holds_array(op.box)


def lower_allocation(evaluator: Evaluator, op: prog.AllocateOp) -> None:
    writer, box = evaluator.writer, evaluator.settled(evaluator.term(op.box))
    key = "source" if "source" in op.named else "mold"
    model, held = op.named[key], described(terms.target(box))
    options = {name: evaluator.term(value) for name, value in op.named.items() if name != key}
    bounds: list[Term] = [evaluator.index(bound) for bound in op.bounds]
    is_place = isinstance(model.type, prog.RefType)
    values: Source | None = None
    if not is_copied_by_bits(held.element):
        options[key] = whole_source(evaluator, model)
        values = described(options[key]) if is_array(model) else None
    elif is_array(model):
        values = evaluator.places(model).loaded() if is_place else evaluator.source(model)
    if not bounds:
        assert values is not None
        bounds += bounds_of(evaluator.places(model).lowers if is_place else lowers_of(evaluator, model), values.shape)
    if key in options or key == "mold":
        writer.act(prog.AllocateOp, box, bounds, options, op.words_of("flags"))
        return
    lowers = [Index.of(bound) for bound in bounds[::2]]
    shape = [Index.of(upper) - lower + 1 for lower, upper in zip(lowers, bounds[1::2], strict=True)]
    if values is None:
        scalar = evaluator.term(model)
        values = broadcast(evaluator.settled(terms.load(scalar) if is_place else scalar), shape)
    writer.act(prog.AllocateOp, box, bounds, options, op.words_of("flags"))
    status = options.get("stat")
    with writer.guarded([terms.compare("eq", terms.index_in(status), 0)] if status else []):
        writer.check_conformance(shape, values.shape)
        writer.copy(stored(terms.target(box), lowers, shape), values)
