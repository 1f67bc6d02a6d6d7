"""Assembles formatted records, and sends them to their file."""

from __future__ import annotations

from loopwright.dialects.io.codes import Specifier, Word
from loopwright.frontends.python.native import NULL, U8, Pointer, inline, start_of
from loopwright.runtime import libc
from loopwright.runtime.io import transfer
from loopwright.runtime.io.statement import Error, Statement
from loopwright.runtime.io.units import Progress, Unit
from loopwright.runtime.scalars import BLANK


def prepare(statement: Statement) -> bool:
    if not transfer.prepare(statement, False, Word.FORMATTED):
        return False
    if not statement.is_child:
        _open_record(statement)
    return True


def _limit(unit: Unit) -> int:
    """How much more the record may hold, after what has been sent."""
    return unit.record_length - unit.column


def _open_record(statement: Statement) -> None:
    statement.length = statement.position = statement.tab_limit = 0
    if (unit := statement.unit) is not None:
        statement.length = unit.line_length
        statement.line, statement.room = unit.line, min(unit.line_capacity, _limit(unit))
    elif statement.record_index < statement.internal.count():
        record = statement.internal.element(statement.record_index)
        statement.line, statement.room = start_of(record), len(record)
    else:
        statement.reach_end_of_file()


@inline
def reserve(statement: Statement, width: int) -> Pointer[U8]:
    """Where the next characters go. Null if the record cannot hold them."""
    position = statement.position
    if (position > statement.length or position + width > statement.room) and not make_room(statement, width):
        return NULL
    statement.position = position + width
    statement.length = max(statement.length, position + width)
    return statement.line + position


def make_room(statement: Statement, width: int) -> bool:
    needed, unit = statement.position + width, statement.unit
    if needed > statement.room:
        if unit is None and statement.record_index == 0 and statement.room == 0:
            statement.reach_end_of_file()
        elif unit is None or needed > _limit(unit):
            statement.fail(Error.END_OF_RECORD, "End of record")
        elif line := libc.realloc(unit.line, 2 * needed + 256):
            unit.line, unit.line_capacity = line, 2 * needed + 256
            statement.line, statement.room = line, min(unit.line_capacity, _limit(unit))
        else:
            statement.fail_system(libc.ENOMEM)
    if not statement.status and statement.position > statement.length:
        libc.memset(statement.line + statement.length, BLANK, statement.position - statement.length)
    return not statement.status


def put(statement: Statement, text: bytes) -> None:
    if target := reserve(statement, len(text)):
        libc.memmove(target, start_of(text), len(text))


@inline
def put_character(statement: Statement, character: int) -> None:
    if target := reserve(statement, 1):
        target[0] = character


def fill(statement: Statement, character: int, count: int) -> None:
    if count > 0 and (target := reserve(statement, count)):
        libc.memset(target, character, count)


@inline
def field(statement: Statement, width: int, length: int) -> Pointer[U8]:
    """Where `length` characters go, at the right of a field that fits them if its width is zero.

    Null if there is nothing to do, as when the field is too narrow and has been filled with stars.
    """
    width = width or length
    if not (target := reserve(statement, width)):
        return NULL
    if length > width:
        libc.memset(target, ord("*"), width)
        return NULL
    libc.memset(target, BLANK, width - length)
    return target + (width - length)


def send(statement: Statement, unit: Unit) -> None:
    """Hands over the record up to the position, which becomes the left tab limit."""
    unit.channel.write(statement.line.view(statement.position))
    unit.column += statement.position
    unit.line_length = statement.length - statement.position
    libc.memmove(unit.line, unit.line + statement.position, unit.line_length)
    unit.progress = Progress.WRITING_RECORD
    _open_record(statement)


def end_record(statement: Statement) -> None:
    if (unit := statement.unit) is None:
        libc.memset(statement.line + statement.length, BLANK, statement.room - statement.length)
        statement.record_index += 1
        return
    is_direct = unit.has(Specifier.ACCESS, Word.DIRECT)
    if is_direct:
        statement.position = statement.length
        fill(statement, BLANK, unit.record_length - statement.length)
        unit.next_record += 1
    unit.channel.write(statement.line.view(statement.length))
    if not is_direct:
        unit.channel.write(b"\n")
    unit.leave_record()


def next_record(statement: Statement) -> None:
    if not statement.status:
        end_record(statement)
        _open_record(statement)


def conclude(statement: Statement) -> None:
    unit = statement.unit
    if statement.status or statement.is_child:
        return
    if statement.is_advancing or unit is None:
        end_record(statement)
        if unit is not None and unit.has(Specifier.ACCESS, Word.STREAM):
            unit.channel.truncate()
    else:
        reserve(statement, 0)
        send(statement, unit)
    transfer.deliver(statement)
