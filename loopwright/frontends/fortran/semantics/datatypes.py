"""Fortran's types, without rank or attributes."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.symbols import DerivedType


class Category(StrEnum):
    INTEGER = "integer"
    REAL = "real"
    COMPLEX = "complex"
    LOGICAL = "logical"
    CHARACTER = "character"
    DERIVED = "derived"
    UNLIMITED = "class(*)"
    ASSUMED = "type(*)"
    BOZ = "a BOZ constant"
    PROCEDURE = "a procedure"
    NULL = "null()"
    UNKNOWN = "an unknown type"
    """For source output: declared in a file that is missing."""


KINDS = {
    Category.INTEGER: (1, 2, 4, 8, 16),
    Category.REAL: (4, 8, 10, 16),
    Category.COMPLEX: (4, 8, 10, 16),
    Category.LOGICAL: (1, 2, 4, 8, 16),
    Category.CHARACTER: (1, 4),
}
"""Those of gfortran, so that kind inquiries agree with it."""
NUMERIC = (Category.INTEGER, Category.REAL, Category.COMPLEX)
"""Each converts to those after it."""


@dataclass(frozen=True)
class Type:
    category: Category
    kind: int = 0
    """In bytes; for a complex number, of one part."""
    length: int | None = None
    """Of a string, if it is a constant."""
    derived: DerivedType | None = None
    is_polymorphic: bool = False

    @property
    def is_numeric(self) -> bool:
        return self.category in NUMERIC

    @property
    def is_common(self) -> bool:
        """Whether every output has this kind."""
        return self.kind <= (1 if self.category is Category.CHARACTER else 8)

    @property
    def is_wide(self) -> bool:
        """Whether it is of quadruple precision, which only native code for the CPU has."""
        return self.kind == 16 and self.category in (Category.REAL, Category.COMPLEX)

    @property
    def is_long(self) -> bool:
        """Whether it is an integer of 16 bytes, which likewise only that has."""
        return self.kind == 16 and self.category is Category.INTEGER

    @property
    def declared(self) -> Type:
        """`type(t)` for `class(t)`."""
        return replace(self, is_polymorphic=False) if self.derived and self.is_polymorphic else self

    def same_as(self, other: Type) -> bool:
        """Whether the declared types and kinds agree, whatever the lengths."""
        if self.derived and other.derived:
            return self.derived.same_as(other.derived)
        return self.category is other.category and self.kind == other.kind

    def accepts(self, other: Type) -> bool:
        """The standard's "type compatible", with equal kinds."""
        if self.category in (Category.UNLIMITED, Category.ASSUMED):
            return other.category not in (Category.PROCEDURE, Category.BOZ)
        if self.is_polymorphic and self.derived and other.derived:
            return other.derived.extends(self.derived)
        return self.same_as(other)

    def __str__(self) -> str:
        if self.derived:
            return f"{'class' if self.is_polymorphic else 'type'}({self.derived.name})"
        if self.category is Category.CHARACTER:
            return "character" if self.kind == 1 else f"character(kind={self.kind})"
        return f"{self.category}({self.kind})" if self.category in KINDS else str(self.category)


def integer(kind: int = 4) -> Type:
    return Type(Category.INTEGER, kind)


def real(kind: int = 4) -> Type:
    return Type(Category.REAL, kind)


def complex_(kind: int = 4) -> Type:
    return Type(Category.COMPLEX, kind)


def logical(kind: int = 4) -> Type:
    return Type(Category.LOGICAL, kind)


def character(length: int | None) -> Type:
    return Type(Category.CHARACTER, 1, length)


def derived(definition: DerivedType, is_polymorphic: bool = False) -> Type:
    return Type(Category.DERIVED, derived=definition, is_polymorphic=is_polymorphic)


def common_type(left: Type, right: Type) -> Type:
    """The type of an arithmetic operation on two numbers."""
    if (left.category is Category.INTEGER) != (right.category is Category.INTEGER):
        return right if left.category is Category.INTEGER else left
    return Type(max(left.category, right.category, key=NUMERIC.index), max(left.kind, right.kind))


INTEGER = integer()
INDEX = integer(8)
REAL = real()
DOUBLE = real(8)
LOGICAL = logical()
UNLIMITED = Type(Category.UNLIMITED, is_polymorphic=True)
ASSUMED = Type(Category.ASSUMED)
BOZ = Type(Category.BOZ)
PROCEDURE = Type(Category.PROCEDURE)
NULL = Type(Category.NULL)
UNKNOWN = Type(Category.UNKNOWN)
