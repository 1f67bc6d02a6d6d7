"""The IR's types for Fortran's, and the `prog.record` of each derived type that the file uses."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import AnyFloat, ComplexType, IntegerType, StringAttr, f32, f64, f128, i8
from xdsl.ir import Attribute

from loopwright.dialects import prog
from loopwright.frontends.fortran.semantics import constants, datatypes
from loopwright.frontends.fortran.semantics.datatypes import Category, Type
from loopwright.frontends.fortran.semantics.symbols import DerivedType, Form, Variable
from loopwright.frontends.fortran.semantics.typed import Shape

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter

_REALS: dict[int, AnyFloat] = {4: f32, 8: f64, 16: f128}


@cache
def _intrinsic_type(category: Category, kind: int, length: int | None) -> Attribute:
    match category:
        case Category.INTEGER:
            return IntegerType(8 * kind)
        case Category.REAL:
            return _REALS.get(kind, f64)
        case Category.COMPLEX:
            return ComplexType(_REALS.get(kind, f64))
        case Category.LOGICAL:
            return prog.logical(kind)
        case Category.CHARACTER:
            return prog.character(length)
        case Category.UNLIMITED:
            return prog.ClassType(StringAttr(""))
        case Category.PROCEDURE:
            return prog.PROCEDURE
        case Category.UNKNOWN:
            return prog.OpaqueType(StringAttr(""))
    return i8


@cache
def shaped(element: Attribute, shape: Shape) -> Attribute:
    return prog.array(shape, element) if shape else element


_record = cache(prog.record)


def element_type(kind: Type) -> Attribute:
    definition = kind.derived
    if definition is None:
        return _intrinsic_type(kind.category, kind.kind, kind.length)
    if "address" in definition.attributes:
        return prog.ADDRESS
    if kind.is_polymorphic:
        return prog.ClassType(StringAttr(definition.symbol))
    return _record(definition.symbol, definition.size, definition.alignment)


def content_type(variable: Variable) -> Attribute:
    element = element_type(variable.type)
    if variable.type.category is Category.ASSUMED and variable.form in (Form.ASSUMED_SHAPE, Form.ASSUMED_RANK):
        element = prog.character(None)  # Some bytes, as many as the descriptor says.
    content = prog.AssumedRankType(element) if variable.form is Form.ASSUMED_RANK else shaped(element, variable.shape)
    if not variable.is_box:
        return content
    return prog.AllocatableType(content) if variable.has("allocatable") else prog.PointerType(content)


def passing_of(dummy: Variable, is_bound_to_c: bool) -> prog.Passing:
    if dummy.is_box or (dummy.interface and dummy.has("pointer")):
        return prog.Passing.REFERENCE
    if dummy.form in (Form.ASSUMED_SHAPE, Form.ASSUMED_RANK) or dummy.type.is_polymorphic:
        return prog.Passing.DESCRIPTOR
    fits_registers = is_bound_to_c or not (dummy.type.category is Category.CHARACTER or is_record(dummy.type))
    if dummy.interface or (dummy.has("value") and fits_registers and dummy.is_scalar and not dummy.has("optional")):
        return prog.Passing.VALUE
    return prog.Passing.REFERENCE


def is_record(kind: Type) -> bool:
    return kind.derived is not None and "address" not in kind.derived.attributes


def define_record(lifter: Lifter, definition: DerivedType) -> None:
    """Adds the record to the module, unless it is there, after those that it refers to."""
    if definition.symbol in lifter.defined or "address" in definition.attributes:
        return
    lifter.defined.add(definition.symbol)
    default = constants.default_of(datatypes.derived(definition))
    addresses = constants.addresses(default) if default else {}
    op = prog.RecordOp(prog.record(definition.symbol, definition.size, definition.alignment))
    for component in definition.components:
        if component.type.derived:
            define_record(lifter, component.type.derived)
        lowers = () if component.is_box else [lower or 0 for lower in component.lowers]
        field = prog.FieldOp(component.name, component.offset, content_type(component), lowers)
        field.location = lifter.builder.location
        op.body.block.add_op(field)
    bindings = definition.bindings.values()
    finalizers = [(each.symbol, each.interface) for each in definition.finalizers]
    op.set(
        parent_symbol=definition.parent.symbol if definition.parent else None,
        initial=constants.encode(default) if default else None,
        targets=prog.words(addresses.values()),
        target_offsets=prog.numbers(addresses),
        bindings=prog.words("" if "deferred" in each.attributes else each.procedure.symbol for each in bindings),
        finalizers=prog.words(symbol for symbol, _ in finalizers),
        finalizer_ranks=prog.numbers(
            -1 if interface.has("elemental") else dummy.rank
            for _, interface in finalizers
            for dummy in interface.dummies or ()
        ),
    )
    lifter.define(op)


def size_of(variable: Variable) -> int | None:
    return prog.size_of(content_type(variable))


def alignment_of(variable: Variable) -> int:
    return prog.alignment_of(content_type(variable))


def is_copied_on_entry(dummy: Variable) -> bool:
    """Whether the procedure makes the copy that `value` asks for. Its caller could not, of what may be absent."""
    is_plain = dummy.is_scalar and size_of(dummy) is not None and not dummy.type.is_polymorphic
    return dummy.has("value") and dummy.has("optional") and is_plain
