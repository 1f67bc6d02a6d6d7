"""The elements of an array place, as elements of the variable that it is a part of."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from xdsl.ir import Operation, SSAValue

from loopwright.analysis.places import has_flag, path_of
from loopwright.dialects import prog
from loopwright.lowering.arrays import overlap, terms
from loopwright.lowering.arrays.elements import Position, Shape, Stored, described, stored
from loopwright.lowering.arrays.terms import ONE, Index, Term

if TYPE_CHECKING:
    from loopwright.lowering.arrays.evaluator import Evaluator


ALSO_OF_SCALARS = ("size", "shape", "lbound", "ubound", "transfer", "resized")
"""The intrinsics that this stage lowers even if they have no array value for an operand."""


class _Axis(NamedTuple):
    """A dimension of a section."""

    extent: Index
    subscript: Callable[[Index], Index]
    start: Index = ONE


def is_array(value: SSAValue) -> bool:
    return isinstance(prog.content_of(value), prog.ArrayType)


def has_vector_subscript(place: SSAValue) -> bool:
    return any(isinstance(value.type, prog.ArrayType) for step in path_of(place).steps for value in step.operands)


def initialiser_of(variable: prog.VariableOp) -> prog.AssignOp | None:
    """The assignment, in the middle of an expression, that gives a value a place for the rest of that expression."""
    block = variable.parent
    if block is None or not (
        isinstance(block.parent_op(), prog.StatementOp) or isinstance(block.last_op, prog.YieldOp)
    ):
        return None
    users = [use.operation for use in variable.place.uses]
    assignments = [op for op in users if isinstance(op, prog.AssignOp) and op.place is variable.place]
    return assignments[0] if len(assignments) == 1 and all(op.parent is block for op in users) else None


def needs_statement(op: Operation) -> bool:
    """Whether an op in a scalar expression may have to be done in a statement of its own, before the rest."""
    is_intrinsic = isinstance(op, prog.IntrinsicOp) and op.function.data in ALSO_OF_SCALARS
    has_array_value = any(isinstance(kind, prog.ArrayType) for kind in op.result_types)
    return isinstance(op, prog.CallOp | prog.VariableOp) or is_intrinsic or has_array_value or is_unsized_choice(op)


def is_unsized_choice(op: Operation) -> bool:
    """Later stages choose only between places, and between values that fit in registers."""
    return isinstance(op, prog.ConditionalOp) and isinstance(op.result.type, prog.CharacterType | prog.ClassType)


def elements_of(evaluator: Evaluator, place: SSAValue) -> Stored:
    op = place.owner
    if isinstance(op, prog.NameOp):
        return evaluator.places(op.base)
    if isinstance(op, prog.SectionOp):
        return _section(evaluator, op)
    if isinstance(op, prog.ComponentOp | prog.SubstringOp | prog.CastOp) and is_array(op.base):
        return _parts(evaluator, op)
    whole = evaluator.settled(evaluator.term(place))
    if isinstance(op, prog.VariableOp) and place not in evaluator.replaced:
        known = evaluator.writer.unit.declared_bounds
        if op not in known:
            known[op] = _declared_bounds(evaluator, op, described(whole))
        return stored(whole, *known[op])
    asked = described(whole)
    if isinstance(op, prog.ComponentOp):
        return stored(
            whole, [Index(lower) for lower in op.numbers_of("lowers")] or [ONE] * len(asked.shape), asked.shape
        )
    if isinstance(op, prog.ViewOp) and op.has("counterpart") and not op.has("assumed_size"):
        # The bounds of the coarray on this image, which no assignment changes.
        lowers = [Index.of(evaluator.term(each)) for each in op.bounds[: 2 * len(asked.shape) : 2]]
        return stored(whole, lowers, asked.shape)
    if isinstance(op, prog.AssociateOp) and isinstance(op.selected.owner, prog.SectionOp) and not op.lowers.block.ops:
        return stored(whole, [ONE] * len(asked.shape), asked.shape)
    return asked


def _declared_bounds(evaluator: Evaluator, variable: prog.VariableOp, asked: Stored) -> tuple[Position, Shape]:
    """Bounds that cannot have changed say more than inquiries: they show that two arrays have the same."""
    given = [
        Index.of(evaluator.term(each)) if _is_constant_here(evaluator, each) else None for each in variable.bound_values
    ]
    lowers, shape = list(asked.lowers), list(asked.shape)
    has_uppers = variable.passing is None or variable.passing.data == prog.Passing.REFERENCE
    for dimension, lower in enumerate((given[::2] if has_uppers else given)[: len(shape)]):
        lowers[dimension] = lower or lowers[dimension]
    closed = len(shape) - variable.has("assumed_size") if has_uppers else 0
    for dimension, (lower, upper) in enumerate(zip(given[::2][:closed], given[1::2], strict=False)):
        if lower and upper and shape[dimension].number is None:
            shape[dimension] = upper - lower + 1
    return lowers, shape


def _is_constant_here(evaluator: Evaluator, value: SSAValue) -> bool:
    op = value.owner
    if isinstance(op, prog.InquireOp):
        return (
            isinstance(op.base.owner, prog.VariableOp)
            and op.dimension is not None
            and not has_flag(op.base, "optional")
        )
    if isinstance(op, prog.LoadOp):
        return isinstance(op.place.owner, prog.VariableOp) and evaluator.writer.unit.is_only_read(op.place.owner)
    return isinstance(op, prog.ConstantOp | prog.ApplyOp) and all(
        _is_constant_here(evaluator, each) for each in op.operands
    )


def _with_origin(place: Term, origin: SSAValue, base: Term) -> Term:
    place.origin = base.origin and origin
    return place


def _section(evaluator: Evaluator, op: prog.SectionOp) -> Stored:
    base = evaluator.places(op.base)
    subscripts: list[Index | _Axis] = []
    for given, lower, extent in zip(op.subscripts, base.lowers, base.shape, strict=True):
        if isinstance(given, prog.Range):
            subscripts.append(_range(evaluator, given, lower, lower + extent - 1))
        else:
            subscripts.append(_vector(evaluator, given) if is_array(given) else evaluator.index(given))
    axes = [each for each in subscripts if isinstance(each, _Axis)]

    def at(position: Position) -> Term:
        indices = iter(position)
        chosen = [each.subscript(next(indices)) if isinstance(each, _Axis) else each for each in subscripts]
        found = base.at([subscript - lower for subscript, lower in zip(chosen, base.lowers, strict=True)])
        return _with_origin(found, op.place, found)

    return Stored([axis.extent for axis in axes], at, [axis.start for axis in axes], lowers=[ONE] * len(axes))


def trip_count(evaluator: Evaluator, first: Index, last: Index, step: Index) -> Index:
    """It is negative, or zero, if there are none."""
    if step.number:
        return (last - first + step) * (1 if step.number > 0 else -1) // abs(step.number)
    return evaluator.writer.fixed("count", Index.of(terms.apply("div", last - first + step, step)))


def _range(evaluator: Evaluator, given: prog.Range, lower: Index, upper: Index) -> _Axis:
    first, last, step = (
        default if value is None else evaluator.index(value)
        for value, default in zip(given, (lower, upper, ONE), strict=True)
    )
    return _Axis(trip_count(evaluator, first, last, step), lambda k: first + k * step, first if step == ONE else ONE)


def _vector(evaluator: Evaluator, given: SSAValue) -> _Axis:
    vector = evaluator.operand(given)
    if any(overlap.reads_from(place, [vector.sample], evaluator.callees) for place in evaluator.written):
        vector = evaluator.writer.materialised(vector)
    return _Axis(vector.shape[0], lambda k: Index.of(vector.at([k])))


def _parts(evaluator: Evaluator, op: prog.ComponentOp | prog.SubstringOp | prog.CastOp) -> Stored:
    """The same part of each element of an array."""
    base = evaluator.places(op.base)
    others = [evaluator.index(operand) for operand in op.operands[1:]]
    kind = prog.ref(prog.element_of(prog.content_of(op.place)))

    def at(position: Position) -> Term:
        whole = base.at(position)
        if not isinstance(op, prog.ComponentOp) or op.field_type is None:
            return _with_origin(terms.like(op, [whole, *others], kind), op.place, whole)
        properties = {name: value for name, value in op.properties.items() if name != "field_type"}
        field = terms.Node(
            prog.ComponentOp, [whole], prog.ref(op.field_type), properties, (op.field.data, op.offset.data)
        )
        return terms.element(_with_origin(field, op.place, whole), others)

    return Stored(
        base.shape, at, base.starts, lowers=base.lowers if isinstance(op, prog.CastOp) else [ONE] * len(base.shape)
    )


def is_contiguous(place: SSAValue) -> bool | None:
    """None if only the running program can tell. False is a guess: such a section may have a single element."""
    op = place.owner
    if isinstance(op, prog.VariableOp):
        return True if op.passing is None or op.passing.data == prog.Passing.REFERENCE or op.has("contiguous") else None
    if isinstance(op, prog.AssociateOp | prog.NameOp):
        return is_contiguous(op.selected if isinstance(op, prog.AssociateOp) else op.base)
    if isinstance(op, prog.DerefOp):
        box = op.base.owner
        is_owned = isinstance(prog.content_of(op.base), prog.AllocatableType)
        return True if is_owned or (isinstance(box, prog.VariableOp) and box.has("contiguous")) else None
    if isinstance(op, prog.SectionOp):
        return _is_contiguous_section(op)
    if isinstance(op, prog.ComponentOp):
        return not is_array(op.base)
    return None if isinstance(op, prog.CastOp | prog.SubstringOp) else True


def _is_contiguous_section(op: prog.SectionOp) -> bool | None:
    if has_vector_subscript(op.place) or any(step not in (1, None) for step in _steps(op)):
        return False
    return True if is_as_dense_as_its_base(op.place) and is_contiguous(op.base) else None


def is_as_dense_as_its_base(place: SSAValue) -> bool:
    """Whether it leaves no gaps of its own."""
    op = place.owner
    if not isinstance(op, prog.SectionOp):
        return True
    ranges = [each for each in op.subscripts if isinstance(each, prog.Range)]
    is_leading = all(isinstance(each, prog.Range) for each in op.subscripts[: len(ranges)])
    return is_leading and set(_steps(op)) <= {1} and all(each.first is each.last is None for each in ranges[:-1])


def _steps(op: prog.SectionOp) -> list[int | None]:
    ranges = (each for each in op.subscripts if isinstance(each, prog.Range))
    return [1 if each.step is None else prog.integer_value(each.step) for each in ranges]
