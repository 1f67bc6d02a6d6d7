"""C's types, and their counterparts in the IR."""

from __future__ import annotations

from enum import IntEnum
from functools import cached_property

from xdsl.dialects.builtin import IntegerType, Signedness, StringAttr, f32, f64
from xdsl.ir import Attribute

from loopwright.dialects import prog
from loopwright.frontends.cxx.syntax import libclang
from loopwright.frontends.cxx.syntax.libclang import clang, text_of


class _Form(IntEnum):
    VOID = 2
    BOOL = 3
    FLOAT = 21
    DOUBLE = 22
    NULL_POINTER = 24
    COMPLEX = 100
    POINTER = 101
    REFERENCE = 103
    MOVED_REFERENCE = 104
    RECORD = 105
    ENUM = 106
    OLD_FUNCTION = 110
    FUNCTION = 111
    ARRAY = 112
    UNBOUNDED_ARRAY = 114
    VARIABLE_ARRAY = 115


_UNSIGNED, _SIGNED = range(4, 12), range(13, 20)
_OTHER_NUMBERS = (12, 20, 23, 30, 31, 32, 39, 100, 113, 176)
_QUALIFIER_BITS = 15
_MOST_PARTS_OF_A_NAME = 500


class CType:
    """A canonical type. libclang shows an array parameter as an array; `decayed` makes it the pointer that it is."""

    def __init__(self, written: libclang.Type, decayed: bool = False) -> None:
        self.handle = clang.getCanonicalType(written)
        form = self.handle.kind
        is_array = form in (_Form.ARRAY, _Form.UNBOUNDED_ARRAY, _Form.VARIABLE_ARRAY)
        self.is_array = is_array and not decayed
        self.is_pointer = form == _Form.POINTER or (is_array and decayed)
        self.is_variable_array = self.is_array and form == _Form.VARIABLE_ARRAY
        self.is_reference = form in (_Form.REFERENCE, _Form.MOVED_REFERENCE)
        self.is_moved = form == _Form.MOVED_REFERENCE
        self.is_record = form == _Form.RECORD
        self.is_complex = form == _Form.COMPLEX
        self.is_function = form in (_Form.OLD_FUNCTION, _Form.FUNCTION)
        self.is_void = form == _Form.VOID
        self.is_bool = form == _Form.BOOL
        self.is_null_pointer = form == _Form.NULL_POINTER

    @cached_property
    def key(self) -> int:
        """Equal for types that differ at most in their qualifiers."""
        return int(clang.getUnqualifiedType(self.handle).first or 0) & ~_QUALIFIER_BITS if self.handle.kind else 0

    @cached_property
    def inner(self) -> CType:
        """What it points at, refers to, or is made of."""
        element = (clang.getElementType if self.is_complex else clang.getArrayElementType)(self.handle)
        return CType(element if element.kind else clang.getPointeeType(self.handle))

    @property
    def referent(self) -> CType:
        return self.inner if self.is_reference else self

    @property
    def levels(self) -> list[CType]:
        """An array's type and those of its rows, down to the element's."""
        return [self, *self.inner.levels] if self.is_array else [self]

    @property
    def count(self) -> int | None:
        count = int(clang.getArraySize(self.handle))
        return count if count >= 0 else None

    @cached_property
    def size(self) -> int | None:
        """None if the type is incomplete, dependent or of variable size."""
        if self.is_pointer:
            return prog.WORD
        is_sized = self.is_record or self.is_number or (self.is_array and self.count is not None)
        size = int(clang.Type_getSizeOf(self.handle)) if is_sized else -1
        return size if size >= 0 else None

    @property
    def is_number(self) -> bool:
        form = self.handle.kind
        return _Form.BOOL <= form <= _Form.DOUBLE or form == _Form.ENUM or form in _OTHER_NUMBERS

    @property
    def is_real(self) -> bool:
        return self.handle.kind in (_Form.FLOAT, _Form.DOUBLE)

    @cached_property
    def is_closure(self) -> bool:
        """Whether it is the type of a lambda."""
        return (
            self.is_record and text_of(clang.getCursorSpelling(clang.getTypeDeclaration(self.handle)))[:7] == "(lambda"
        )

    @property
    def is_builtin(self) -> bool:
        return bool(_Form.VOID <= self.handle.kind <= _Form.DOUBLE)

    @property
    def is_const(self) -> bool:
        return bool(clang.isConstQualifiedType(self.handle))

    @property
    def is_volatile(self) -> bool:
        return bool(clang.isVolatileQualifiedType(self.handle))

    @property
    def is_restrict(self) -> bool:
        brackets = self.spelling.partition("[")[2].partition("]")[0]
        return bool(clang.isRestrictQualifiedType(self.handle)) or "restrict" in brackets

    @property
    def is_plain_data(self) -> bool:
        return bool(clang.isPODType(self.handle))

    @cached_property
    def spelling(self) -> str:
        return self._spelled(clang.getUnqualifiedType(self.handle))

    @property
    def qualified_spelling(self) -> str:
        return self._spelled(self.handle)

    def _spelled(self, handle: libclang.Type) -> str:
        """A type's text may double with each template that it is passed through."""
        if self.has_long_name:
            return f"(long type {self.key})"
        return text_of(clang.getTypeSpelling(handle)) if handle.kind else ""

    @cached_property
    def has_long_name(self) -> bool:
        parts: list[CType] = [self]
        for part in parts:
            if len(parts) > _MOST_PARTS_OF_A_NAME:
                return True
            if part.is_pointer or part.is_array or part.is_reference:
                parts.append(part.inner)
            elif part.is_record:
                parts += map(part.template_argument, range(clang.Type_getNumTemplateArguments(part.handle)))
        return False

    def template_argument(self, index: int) -> CType:
        return CType(clang.Type_getTemplateArgumentAsType(self.handle, index))

    @cached_property
    def scalar(self) -> Attribute | None:
        """The IR's type for a number or pointer that it can compute with."""
        form = self.handle.kind
        if self.is_pointer or self.is_null_pointer:
            return prog.ADDRESS
        if form == _Form.ENUM:
            return CType(clang.getEnumDeclIntegerType(clang.getTypeDeclaration(self.handle))).scalar
        if form in _SIGNED or form in _UNSIGNED:
            signedness = Signedness.SIGNLESS if form in _SIGNED else Signedness.UNSIGNED
            return IntegerType(8 * (self.size or 0), signedness)
        return {_Form.BOOL: prog.logical(1), _Form.FLOAT: f32, _Form.DOUBLE: f64}.get(form)

    @cached_property
    def content(self) -> Attribute:
        """What a place of this type holds."""
        if self.scalar is not None:
            return self.scalar
        if self.is_array:
            *rows, element = self.levels
            return prog.array([row.count for row in reversed(rows)], element.content)
        name = prog.ascii_text(self.spelling)
        if (self.is_record or self.is_complex) and self.size is not None:
            return prog.record(name, self.size, int(clang.Type_getAlignOf(self.handle)))
        return prog.OpaqueType(StringAttr(name))


def value_range(kind: Attribute) -> tuple[int, int]:
    """The least and the greatest value of an integer or logical type."""
    if not isinstance(kind, IntegerType) or kind.bitwidth == 1:
        return 0, 1
    bits = kind.bitwidth
    return (0, (1 << bits) - 1) if prog.is_unsigned(kind) else (-(1 << bits - 1), (1 << bits - 1) - 1)


def is_integer(kind: Attribute) -> bool:
    return isinstance(kind, IntegerType) and kind.bitwidth > 1
