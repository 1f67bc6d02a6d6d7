"""Defined input and output: lets a user's procedure continue the current record."""

from __future__ import annotations

from loopwright.dialects.io.codes import MOST_CHILD_VALUES, Child, Specifier
from loopwright.frontends.fortran.io.formats import ABSENT, Code, Edit
from loopwright.frontends.python.native import I32, Pointer, start_of
from loopwright.runtime import scalars
from loopwright.runtime.io import editing, formatted_read, formatted_write, output, scanning
from loopwright.runtime.io.statement import Error, Statement, current
from loopwright.runtime.io.units import INTERNAL_UNIT


def enter(is_optional: int, numbers: Pointer[I32], iotype: bytes, iomsg: bytes) -> I32:
    """Prepares the procedure's arguments, and tells whether to call it."""
    statement = current()
    if statement.is_internal:
        statement.numbers[Specifier.UNIT] = INTERNAL_UNIT
    numbers[Child.UNIT] = statement.numbers[Specifier.UNIT]
    numbers[Child.IOSTAT] = numbers[Child.VALUE_COUNT] = 0
    scalars.set_text(iomsg, b"")
    if statement.edits:
        is_wanted = _follow_format(statement, is_optional, numbers, iotype)
    else:
        is_wanted, numbers[Child.IOTYPE_LENGTH] = True, len(b"LISTDIRECTED")
        scalars.set_text(iotype, b"LISTDIRECTED")
        if statement.transfer_run is None and not statement.status:
            is_wanted = _separate(statement)
    statement.item_count += is_wanted
    is_wanted = statement.is_parent = is_wanted and not statement.status
    statement.survives()
    return is_wanted


def _separate(statement: Statement) -> bool:
    if statement.is_reading:
        is_first, statement.has_value = not statement.has_value, True
        return is_first or (not statement.is_stopped and scanning.skip_separator(statement) != ord("/"))
    output.put(statement, b" ")
    statement.is_after_string = False
    return True


def _follow_format(statement: Statement, is_optional: int, numbers: Pointer[I32], iotype: bytes) -> bool:
    edit = (
        formatted_read.data_edit(statement, True)
        if statement.is_reading
        else formatted_write.data_edit(statement, True)
    )
    if edit is None:
        return False
    if edit.code == Code.DT:
        _describe(statement, edit, numbers, iotype)
    elif is_optional:
        editing.put_back(statement)
    else:
        editing.object_at(statement, b"Expected DT for an item of derived type", edit.offset)
    return edit.code == Code.DT


def _describe(statement: Statement, edit: Edit, numbers: Pointer[I32], iotype: bytes) -> None:
    scalars.set_text(iotype, b"DT")
    text, length = statement.format[edit.offset : edit.offset + edit.width], len(b"DT")
    while text and length < len(iotype):
        start_of(iotype)[length] = text[0]
        text, length = text[2:] if text[0] == edit.digits else text[1:], length + 1
    count, value, sign = 0, 0, 1
    for character in statement.format[edit.exponent :] if edit.exponent != ABSENT else b"":
        if scalars.is_digit(character):
            value = value * 10 + (character & 15)
        elif character == ord("-"):
            sign = -1
        elif character in b",)":
            numbers[Child.VALUES + min(count, MOST_CHILD_VALUES - 1)] = sign * value
            count, value, sign = count + 1, 0, 1
        if character == ord(")"):
            break
    numbers[Child.IOTYPE_LENGTH], numbers[Child.VALUE_COUNT] = length, count
    if text or count > MOST_CHILD_VALUES:
        statement.fail(Error.FORMAT, "DT descriptor is too long")


def leave(numbers: Pointer[I32], iomsg: bytes) -> None:
    statement = current()
    statement.is_parent = False
    if numbers[Child.IOSTAT]:
        statement.fail(numbers[Child.IOSTAT], "$", text=scalars.trimmed(iomsg))
    statement.survives()
