"""The conversions of intrinsic assignment."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from xdsl.ir import SSAValue

from loopwright.frontends.fortran.semantics import constants
from loopwright.frontends.fortran.semantics.datatypes import Category, Type
from loopwright.frontends.fortran.semantics.typed import Computed, Constant, Expression

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter


def is_assignable(kind: Type, given: Type) -> bool:
    if kind.is_numeric:
        return given.is_numeric or given.category is Category.BOZ
    return given.category is kind.category if kind.category is Category.LOGICAL else kind.accepts(given)


def is_convertible(kind: Type, given: Type) -> bool:
    """As in gfortran, also between integers and logicals."""
    return is_assignable(kind, given) or {kind.category, given.category} == {Category.INTEGER, Category.LOGICAL}


def convert(lifter: Lifter, given: Expression, kind: Type) -> Expression:
    """Only a constant string changes its length; assignment pads the others."""
    if given.type == kind:
        return given
    if not is_convertible(kind, given.type):
        lifter.refuse(given.node, "type", f"cannot convert {given.type} to {kind}")
    if lifter.is_source and not is_assignable(kind, given.type):
        lifter.not_covered(given.node, f"a conversion of {given.type} to {kind}")
    if kind.derived or kind.is_polymorphic:
        return given
    if isinstance(given, Constant):
        return _convert_constant(lifter, given, kind)
    if kind.category is Category.CHARACTER:
        return given
    lifter.require_covered(given.node, kind)

    def build() -> SSAValue:
        builder, value = lifter.builder, lifter.value(given)
        if (given.type.category, kind.category) == (Category.INTEGER, Category.LOGICAL):
            return builder.apply("ne", value, 0)
        if (given.type.category, kind.category) == (Category.LOGICAL, Category.INTEGER):
            result = lifter.ir_type(kind, given.shape)
            return builder.apply("select", value, builder.constant(1, lifter.ir_type(kind)), 0, kind=result)
        return builder.convert(value, lifter.value_type(kind))

    return Computed(given.node, kind, given.shape, build)


def _convert_constant(lifter: Lifter, given: Constant, kind: Type) -> Constant:
    if given.type.category is Category.BOZ and isinstance(given.scalar, int):
        size = constants.element_size(kind)
        return constants.decode(given.node, kind, (), (given.scalar % (1 << 8 * size)).to_bytes(size, "little"))
    if kind.category is Category.CHARACTER and kind.length is None:
        return given
    return replace(constants.fold(lifter, given.node, kind, lambda value: value, given), lowers=given.lowers)
