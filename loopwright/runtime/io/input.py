"""Fetches formatted records. The current one is a view of the channel's window, or of the internal file."""

from __future__ import annotations

from loopwright.dialects.io.codes import Specifier, Word
from loopwright.frontends.python.native import inline, start_of
from loopwright.runtime import libc
from loopwright.runtime.io.statement import Error, Statement
from loopwright.runtime.io.units import Progress, Unit

NEWLINE, RETURN = ord("\n"), ord("\r")


@inline
def require_record(statement: Statement) -> bool:
    return statement.has_record or fetch(statement)


def fetch(statement: Statement) -> bool:
    if (unit := statement.unit) is not None:
        record = _direct(statement, unit) if unit.has(Specifier.ACCESS, Word.DIRECT) else _line(statement, unit)
    elif statement.record_index < statement.internal.count():
        record = statement.internal.element(statement.record_index)
    else:
        record = b""
        statement.reach_end_of_file()
    statement.line, statement.length, statement.has_record = start_of(record), len(record), not statement.status
    return statement.has_record


def _direct(statement: Statement, unit: Unit) -> bytes:
    channel = unit.channel
    while len(channel.unread) < unit.record_length and channel.fill(unit.record_length):
        pass
    if not channel.unread:
        statement.check_channel()
        statement.fail(Error.BAD_OPTION, "Non-existing record number")
    unit.record_end = channel.position + unit.record_length
    return channel.unread[: min(len(channel.unread), unit.record_length)]


def _line(statement: Statement, unit: Unit) -> bytes:
    channel = unit.channel
    if unit.progress == Progress.READING_RECORD:
        return channel.unread[: unit.text_end - channel.position]
    length = 0
    while not (found := libc.memchr(start_of(channel.unread) + length, NEWLINE, len(channel.unread) - length)):
        length = len(channel.unread)
        if not channel.fill():
            break
    if found:
        length = int(found) - int(start_of(channel.unread))
    elif not length:
        statement.reach_end_of_file()
        return b""
    unit.record_end = channel.position + length + bool(found)
    length -= length > 0 and channel.unread[length - 1] == RETURN
    unit.text_end, unit.progress = channel.position + length, Progress.READING_RECORD
    return channel.unread[:length]


def leave_record(statement: Statement) -> None:
    if (unit := statement.unit) is not None and require_record(statement):
        unit.channel.seek(unit.record_end)
        unit.progress = Progress.BETWEEN_RECORDS
        unit.next_record += 1
    statement.record_index += 1
    statement.has_record, statement.position, statement.length, statement.tab_limit = False, 0, 0, 0


def conclude(statement: Statement) -> None:
    if statement.is_child:
        return
    if (unit := statement.unit) is None:
        if not statement.item_count and not statement.record_index and not statement.status:
            require_record(statement)
    elif statement.status and not statement.has_record:
        return
    elif statement.is_advancing or statement.status == Error.END_OF_RECORD:
        leave_record(statement)
    elif statement.has_record or (statement.position and fetch(statement)):
        unit.channel.cursor += min(statement.position, statement.length)
