"""Transfers items of derived type, component by component, by the tables of `lowering/io/descriptions.py`."""

from __future__ import annotations

from loopwright.dialects.io.codes import LONGEST_NAME, Category
from loopwright.frontends.python.native import (
    U8,
    Pointer,
    Record,
    address_of,
    buffer,
    c_string,
    inline,
    size_of,
    start_of,
)
from loopwright.runtime.descriptors import Descriptor
from loopwright.runtime.io import transfer
from loopwright.runtime.io.statement import Statement, current


class Field(Record):
    """A component or a whole item. The fields within it follow it."""

    category: int
    offset: int
    span: int
    """The bytes of this entry and of those within it."""
    is_parent: int
    spelling: Pointer[U8] = buffer(U8, LONGEST_NAME + 1)
    shape: Descriptor = Descriptor()

    @property
    @inline
    def name(self) -> bytes:
        return c_string(self.spelling).encode()

    @inline
    def child_after(self, child: Field | None) -> Field | None:
        """Steps through the components, from None to None."""
        own = address_of(self).cast(U8)
        first = own + (size_of(Field) - size_of(Descriptor) + self.shape.own_size())
        found = first if child is None else address_of(child).cast(U8) + child.span
        return found.cast(Field)[0] if found < own + self.span else None


def scalar(field: Field, data: bytes) -> None:
    statement = current()
    element(statement, field, data)
    statement.survives()


def array(field: Field, items: Descriptor) -> None:
    statement = current()
    _elements(statement, field, items, items.address)
    statement.survives()


def element(statement: Statement, field: Field, data: bytes) -> None:
    if field.category != Category.DERIVED:
        transfer.item(statement, field.category, data)
    child = field.child_after(None)
    while child is not None:
        _elements(statement, child, child.shape, start_of(data) + child.offset)
        child = field.child_after(child)


def _elements(statement: Statement, field: Field, items: Descriptor, address: Pointer[U8]) -> None:
    if field.category != Category.DERIVED:
        transfer.elements(statement, field.category, items, address)
        return
    for index in range(items.count()):
        element(statement, field, (address + items.offset_of(index)).view(items.element_size))
