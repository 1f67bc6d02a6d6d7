"""The conversions of intrinsic assignment."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from loopwright.frontends.fortran.semantics import constants
from loopwright.frontends.fortran.semantics.datatypes import Category, Type
from loopwright.frontends.fortran.semantics.typed import Computed, Constant, Expression

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter


def is_assignable(kind: Type, given: Type) -> bool:
    if kind.is_numeric:
        return given.is_numeric or given.category is Category.BOZ
    return given.category is kind.category if kind.category is Category.LOGICAL else kind.accepts(given)


def convert(lifter: Lifter, given: Expression, kind: Type) -> Expression:
    """Only a constant string changes its length; assignment pads the others."""
    if given.type == kind:
        return given
    if not is_assignable(kind, given.type):
        lifter.refuse(given.node, "type", f"cannot convert {given.type} to {kind}")
    if kind.derived or kind.is_polymorphic:
        return given
    if isinstance(given, Constant):
        return _convert_constant(lifter, given, kind)
    if kind.category is Category.CHARACTER:
        return given
    lifter.require_covered(given.node, kind)
    return Computed(
        given.node, kind, given.shape, lambda: lifter.builder.convert(lifter.value(given), lifter.value_type(kind))
    )


def _convert_constant(lifter: Lifter, given: Constant, kind: Type) -> Constant:
    if given.type.category is Category.BOZ and isinstance(given.scalar, int):
        size = constants.element_size(kind)
        return constants.decode(given.node, kind, (), (given.scalar % (1 << 8 * size)).to_bytes(size, "little"))
    if kind.category is Category.CHARACTER and kind.length is None:
        return given
    return replace(constants.fold(lifter, given.node, kind, lambda value: value, given), lowers=given.lowers)
