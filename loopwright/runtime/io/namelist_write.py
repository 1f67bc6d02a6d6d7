"""Namelist output, in gfortran's layout."""

from __future__ import annotations

from loopwright.dialects.io.codes import Category, Specifier, Word
from loopwright.frontends.python.native import U8, Pointer, buffer
from loopwright.runtime import control, libc, scalars
from loopwright.runtime.descriptors import Descriptor
from loopwright.runtime.io import fields, list_write, members, output, reals
from loopwright.runtime.io.statement import Statement, current
from loopwright.runtime.io.structures import Field
from loopwright.runtime.scalars import BLANK

VALUES_IN_A_LINE = 6
"""The name counts as one, and a complex number as two."""


def start(group: bytes) -> None:
    statement = current()
    if output.prepare(statement):
        statement.conclude = output.conclude
        output.put(statement, b"&")
        output.put(statement, group)
        for index in range(members.count(statement)):
            member = members.at(statement, index)
            _write(statement, member.field, member.data, member.data.address)
        _new_line(statement)
        output.put(statement, b"/")
    statement.survives()


def _new_line(statement: Statement) -> None:
    if statement.is_internal and not statement.internal.rank:
        output.put(statement, b" ")
    else:
        output.next_record(statement)
    output.put(statement, b" ")


def _write(statement: Statement, field: Field, shape: Descriptor, address: Pointer[U8]) -> None:
    """The statement's token holds the designator so far."""
    path = statement.token
    outer_length = path.length
    statement.append(path, field.name)
    if field.category != Category.DERIVED:
        if statement.is_after_string:
            output.put_character(statement, statement.separator)
        _new_line(statement)
        output.put(statement, path.content)
        output.put(statement, b"=")
        _values(statement, field.category, shape, address)
    named_length = path.length
    for index in range(shape.count() if field.category == Category.DERIVED else 0):
        path.length = named_length
        _append_subscripts(statement, shape, index)
        statement.append(path, b"%")
        child = field.child_after(None)
        while child is not None:
            _write(statement, child, child.shape, address + shape.offset_of(index) + child.offset)
            child = field.child_after(child)
    path.length = outer_length


def _append_subscripts(statement: Statement, shape: Descriptor, index: int) -> None:
    text = buffer(U8, control.NUMBER_ROOM)
    for each in range(shape.rank):
        dimension = shape.dimensions[each]
        subscript, closing = dimension.lower + index % dimension.extent, ")" if each == shape.rank - 1 else ""
        length = libc.snprintf(text, control.NUMBER_ROOM, "%s%ld%s", "," if each else "(", subscript, closing)
        statement.append(statement.token, text.view(length))
        index //= dimension.extent


def _values(statement: Statement, category: int, shape: Descriptor, address: Pointer[U8]) -> None:
    count, size, index, in_line = shape.count(), shape.element_size, 0, 1
    while index < count and not statement.status:
        data, repeats = (address + shape.offset_of(index)).view(size), 1
        while index + repeats < count and (address + shape.offset_of(index + repeats)).view(size) == data:
            repeats += 1
        if repeats > 1:
            output.put(statement, b" ")
            fields.write_integer(statement, repeats, 0, 1)
            output.put(statement, b"*")
        _value(statement, category, data, repeats > 1)
        index += repeats
        in_line += 2 if category == Category.COMPLEX else 1
        statement.is_after_string = category == Category.CHARACTER and statement.words[Specifier.DELIM] == Word.NONE
        if not statement.is_after_string or in_line >= VALUES_IN_A_LINE:
            output.put_character(statement, statement.separator)
        if in_line >= VALUES_IN_A_LINE:
            in_line = 0
            _new_line(statement)


def _value(statement: Statement, category: int, data: bytes, is_repeated: bool) -> None:
    start, width = statement.position, 0
    match category:
        case Category.INTEGER:
            width = list_write.INTEGER_WIDTHS[len(data)]
            fields.write_stored_integer(statement, data, 0, 1)
        case Category.REAL:
            width = reals.listed_width(len(data))
            list_write.write_real(statement, data, 0 if is_repeated else width)
        case Category.COMPLEX:
            list_write.write_complex(statement, data, 0)
        case Category.LOGICAL:
            fields.write_logical(statement, scalars.integer_in(data) != 0, 1)
        case _:
            delimiter = statement.words[Specifier.DELIM]
            list_write.write_string(statement, data, Word.QUOTE if delimiter == Word.UNSPECIFIED else delimiter)
    output.fill(statement, BLANK, start + width - statement.position)
