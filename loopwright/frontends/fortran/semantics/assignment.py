"""Assignment and pointer assignment."""

from __future__ import annotations

from typing import TYPE_CHECKING

from xdsl.ir import SSAValue

from loopwright.dialects import prog
from loopwright.frontends.fortran.semantics import (
    arguments,
    calls,
    component_assignment,
    conversions,
    datatypes,
    designators,
    representation,
    specific_intrinsics,
    variables,
)
from loopwright.frontends.fortran.semantics.datatypes import Category, Type
from loopwright.frontends.fortran.semantics.symbols import Interface, IntrinsicName, may_be_finalised
from loopwright.frontends.fortran.semantics.typed import Computed, Designator, Expression, Null, ProcedureDesignator
from loopwright.frontends.fortran.syntax import nodes

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter


def assignment_statement(lifter: Lifter, node: nodes.Assignment) -> None:
    target, value = lifter.expression(node.target), lifter.expression(node.value)
    is_masked = bool(lifter.frame.masks)
    if is_masked:
        lifter.expect(target, rank=lifter.frame.masks[-1].rank, what="a variable under `where`")
        lifter.conform(node, target, lifter.frame.masks[-1])
    with lifter.statement(node):
        if found := _defined(lifter, node, target, value):
            if is_masked and not found.interface.has("elemental"):
                lifter.refuse(node, "type", "a defined assignment under `where` must be elemental")
            calls.call(lifter, found, node)
        elif target.type.derived and component_assignment.is_needed(target.type.derived):
            _check(lifter, lifter.definable(target), value)
            component_assignment.assign(lifter, lifter.definable(target), _apart(lifter, target, value), node)
        else:
            assign(lifter, lifter.definable(target), value, reallocates=not is_masked)


def _defined(lifter: Lifter, node: nodes.Node, target: Expression, value: Expression) -> calls.Reference | None:
    is_intrinsic = conversions.is_assignable(target.type, value.type) and value.rank in (0, target.rank)
    if is_intrinsic and target.type.category in datatypes.KINDS:
        return None
    return calls.defined(lifter, node, calls.ASSIGNMENT, target, _apart(lifter, target, value))


def _apart(lifter: Lifter, target: Expression, value: Expression) -> Expression:
    """A procedure that assigns is given `(value)`, which matters only if that may be part of the variable."""
    if lifter.is_source or not isinstance(value, Designator) or not isinstance(target, Designator):
        return value
    is_aliased = any(
        each.has("pointer") or each.has("through_pointer") or (each.root and each.root.selector)
        for each in (target, value)
    )
    if (value.root is not target.root and not is_aliased) or (value.type.derived and value.type.derived.has_coarrays):
        return value
    return variables.evaluated(lifter, Computed(value.node, value.type, value.shape, lambda: lifter.value(value)))


def _check(lifter: Lifter, target: Designator, value: Expression) -> None:
    kind = target.type
    if not conversions.is_convertible(kind, value.type):
        lifter.refuse(value.node, "type", f"cannot assign {value.type} to {kind}")
    if value.rank not in (0, target.rank):
        lifter.refuse(value.node, "rank", f"cannot assign an array of rank {value.rank} to one of rank {target.rank}")
    if target.has("assumed_size") or target.has("assumed_rank"):
        lifter.refuse(target.node, "rank", "an array whose shape is not known cannot be assigned whole")
    if kind.is_polymorphic and not target.has("allocatable"):
        lifter.refuse(target.node, "type", "only an allocatable may be polymorphic on the left of an assignment")
    if kind.is_polymorphic and (target.coarray or target.has("coindexed")):
        lifter.refuse(target.node, "coarray", "a polymorphic coarray cannot be assigned whole")
    if kind.derived and kind.derived.has_locks:
        lifter.refuse(target.node, "coarray", "only image control statements may change a lock or an event")
    if kind.derived and kind.derived.has_allocatables and target.has("coindexed"):
        lifter.refuse(target.node, "coarray", "only its own image can assign to a variable with allocatable components")
    lifter.conform(value.node, target, value)


def assign(lifter: Lifter, target: Designator, value: Expression, reallocates: bool = True) -> None:
    _check(lifter, target, value)
    kind = target.type
    if kind.derived and kind.derived.has_coarrays:
        lifter.not_covered(target.node, "a copy of a value that has coarray components")
    if lifter.is_source and may_be_finalised(kind):
        lifter.builder.add(prog.EffectOp("unknown", "a final subroutine"))
    reallocates = reallocates and not target.has("coindexed") and target.coarray is None
    value = lifter.convert(value, kind)
    built = lifter.stored(value) if kind.is_polymorphic else designators.declared_value(lifter, value)
    if target.length and target.has("allocatable"):
        built = resized(lifter, built, target.length)
    is_plain = not target.shape and not kind.is_polymorphic and kind.category is not Category.CHARACTER
    if reallocates and target.has("allocatable") and (value.shape or not target.shape or not _has_fixed_type(kind)):
        lifter.builder.add(prog.AssignOp(built, lifter.box(target)))
    elif is_plain and not representation.is_record(kind):
        lifter.builder.add(prog.StoreOp(built, lifter.place(target)))
    else:
        lifter.builder.add(prog.AssignOp(built, lifter.place(target)))


def _has_fixed_type(kind: Type) -> bool:
    return not kind.is_polymorphic and (kind.category is not Category.CHARACTER or kind.length is not None)


def resized(lifter: Lifter, strings: SSAValue, length: Expression) -> SSAValue:
    """Pads or cuts a string, or each of an array, to a length that the running program computes."""
    kind = prog.shaped_like(strings.type, prog.character(None))
    return lifter.builder.value(prog.IntrinsicOp("resized", {"string": strings, "length": lifter.index(length)}, kind))


def pointer_assignment(lifter: Lifter, node: nodes.PointerAssignment) -> None:
    written = node.target
    ranges = written.arguments if isinstance(written, nodes.Apply) else []
    pointer = lifter.expression(written.base if isinstance(written, nodes.Apply) else written)
    value = pointed_at(lifter, node.value, isinstance(pointer, ProcedureDesignator))
    if isinstance(pointer, ProcedureDesignator) and not ranges:
        check_procedure_target(lifter, pointer.interface, value)
        with lifter.statement(node):
            _point_procedure(lifter, pointer, value)
        return
    pointer = _pointer(lifter, pointer)
    bounds = _new_bounds(lifter, pointer, ranges) if ranges else []
    remaps = len(bounds) > pointer.rank
    if not isinstance(value, Null):
        check_target(lifter, pointer.type, None if remaps else pointer.rank, value)
    if pointer.has("contiguous") and isinstance(value, Designator) and value.has("strided"):
        lifter.refuse(value.node, "type", "a contiguous pointer cannot point at a section with a stride")
    with lifter.statement(node):
        options = {} if isinstance(value, Null) else {"target": target_place(lifter, pointer.type, value)}
        built = [lifter.index(bound) for bound in bounds]
        lifter.builder.add(prog.PointOp(lifter.box(pointer), built, options, ["remap"] * remaps))


def pointed_at(lifter: Lifter, node: nodes.Expression, is_procedure: bool) -> Expression:
    """As in gfortran, a procedure pointer's target may be an intrinsic that is not declared as one."""
    if (
        is_procedure
        and isinstance(node, nodes.Name)
        and not lifter.scope.find(node.name)
        and specific_intrinsics.exists(node.name)
    ):
        return calls.procedure_designator(lifter, IntrinsicName(node), node)
    return lifter.expression(node)


def nullify(lifter: Lifter, node: nodes.Nullify) -> None:
    with lifter.statement(node):
        for pointer in map(lifter.expression, node.objects):
            if isinstance(pointer, ProcedureDesignator):
                _point_procedure(lifter, pointer, None)
            else:
                lifter.builder.add(prog.PointOp(lifter.box(_pointer(lifter, pointer))))


def _pointer(lifter: Lifter, given: Expression) -> Designator:
    if not isinstance(given, Designator) or not given.has("pointer"):
        lifter.refuse(given.node, "type", "this is not a pointer")
    if given.has("coindexed"):
        lifter.refuse(given.node, "coarray", "only its own image can associate a pointer")
    return lifter.definable(given, association=True)


def _new_bounds(lifter: Lifter, pointer: Designator, written: list[nodes.Expression]) -> list[Expression]:
    ranges = [each for each in written if isinstance(each, nodes.Range) and each.lower and not each.stride]
    if len(ranges) != len(written) or len({each.upper is None for each in ranges}) > 1:
        lifter.refuse(written[0], "syntax", "give every dimension as `lower:`, or every dimension as `lower:upper`")
    if len(ranges) != pointer.rank:
        lifter.refuse(written[0], "rank", f"the pointer has rank {pointer.rank}, but is given {len(ranges)} bounds")
    return [
        lifter.scalar(bound, Category.INTEGER, "a bound")
        for each in ranges
        for bound in (each.lower, each.upper)
        if bound
    ]


def check_target(lifter: Lifter, kind: Type, rank: int | None, value: Expression) -> None:
    if not isinstance(value, Designator) or not (value.has("target") or value.has("pointer")):
        lifter.refuse(value.node, "type", "a pointer can only point at a variable that is a target or a pointer")
    if value.has("coindexed"):
        lifter.refuse(value.node, "coarray", "a pointer cannot point at another image")
    if value.has("vector_subscript") or value.has("assumed_size"):
        lifter.refuse(value.node, "rank", "a pointer cannot point at this array, whose elements have no regular places")
    takes_anything = value.type.category is Category.UNLIMITED and kind.derived and kind.derived.attributes
    if not kind.accepts(value.type) and not takes_anything:
        lifter.refuse(value.node, "type", f"a pointer to {kind} cannot point at {value.type}")
    if None not in (kind.length, value.type.length) and kind.length != value.type.length:
        lifter.refuse(value.node, "type", f"the pointer has length {kind.length}, but its target {value.type.length}")
    lifter.expect(value, rank=max(value.rank, 1) if rank is None else rank, what="the target")


def target_place(lifter: Lifter, kind: Type, value: Expression) -> SSAValue:
    return lifter.place(value) if kind.is_polymorphic else designators.declared_place(lifter, value)


def check_procedure_target(lifter: Lifter, interface: Interface | None, value: Expression) -> None:
    if isinstance(value, Null):
        return
    if not isinstance(value, ProcedureDesignator):
        lifter.refuse(value.node, "type", "a procedure pointer can only point at a procedure")
    if interface and (difference := arguments.interface_mismatch(interface, value.interface)):
        lifter.refuse(value.node, "type", f"the pointer cannot point at this procedure: {difference}")


def procedure_value(lifter: Lifter, value: Expression | None) -> SSAValue:
    if value is None or isinstance(value, Null):
        return lifter.builder.literal(bytes(2 * prog.WORD), prog.PROCEDURE)
    return lifter.value(value)


def _point_procedure(lifter: Lifter, pointer: ProcedureDesignator, value: Expression | None) -> None:
    if not pointer.is_pointer or pointer.locate is None:
        lifter.refuse(pointer.node, "type", "this is not a pointer")
    lifter.builder.store(procedure_value(lifter, value), lifter.mark(pointer.locate(), pointer.node))
