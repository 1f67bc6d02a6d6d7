"""`rewind`, `backspace`, `endfile`, `flush` and `wait`."""

from __future__ import annotations

from loopwright.dialects.io.codes import Specifier, Word
from loopwright.frontends.python.native import U8, buffer
from loopwright.runtime import libc
from loopwright.runtime.io import transfer, unformatted
from loopwright.runtime.io.channel import FIRST_READ, Channel
from loopwright.runtime.io.statement import Error, Statement, current
from loopwright.runtime.io.unformatted import MARKER
from loopwright.runtime.io.units import Progress, Unit


def existing_unit(statement: Statement) -> Unit | None:
    unit = statement.lock(statement.numbers[Specifier.UNIT])
    return unit if unit is not None and unit.is_open else None


def _can_seek(statement: Statement, unit: Unit) -> bool:
    if libc.lseek(unit.channel.descriptor, 0, libc.SEEK_CUR) < 0:
        statement.fail_system(libc.errno())
    return not statement.status


def rewind() -> None:
    statement = current()
    if (unit := existing_unit(statement)) is not None:
        if unit.has(Specifier.ACCESS, Word.DIRECT):
            statement.fail(Error.BAD_OPTION, "Cannot REWIND a file opened for DIRECT access")
        elif _can_seek(statement, unit):
            unit.finish_record()
            unit.channel.settle()
            unit.channel.forget(0)
            unit.progress, unit.settings[Specifier.POSITION] = Progress.BETWEEN_RECORDS, Word.REWIND
    statement.survives()


def backspace() -> None:
    statement = current()
    if (unit := existing_unit(statement)) is None:
        statement.fail(Error.BAD_UNIT, "Unattached unit")
    elif unit.has(Specifier.ACCESS, Word.DIRECT):
        statement.fail(Error.OPTION_CONFLICT, "Cannot BACKSPACE a file opened for DIRECT access")
    elif unit.has(Specifier.ACCESS, Word.STREAM) and unit.has(Specifier.FORM, Word.UNFORMATTED):
        statement.fail(Error.OPTION_CONFLICT, "Cannot BACKSPACE an unformatted stream file")
    elif unit.progress == Progress.AFTER_END:
        unit.progress = Progress.BETWEEN_RECORDS
    else:
        unit.finish_record()
        position, is_formatted = unit.channel.position, unit.has(Specifier.FORM, Word.FORMATTED)
        if position and (unit.channel.is_regular or _can_seek(statement, unit)):
            unit.channel.seek(_line_before(unit.channel) if is_formatted else _record_before(statement, unit))
    statement.survives()


def _line_before(channel: Channel) -> int:
    block, end = buffer(U8, FIRST_READ), channel.position - 1
    while end > 0:
        start = max(end - FIRST_READ, channel.start if channel.start < end else 0)
        channel.seek(start)
        for index in range(channel.read(block.view(end - start)) - 1, -1, -1):
            if block[index] == ord("\n"):
                return start + index + 1
        end = start
    return 0


def _record_before(statement: Statement, unit: Unit) -> int:
    position, length = unit.channel.position, -1
    while length < 0:
        unit.channel.seek(max(position - MARKER, 0))
        length, count = unformatted.read_marker(unit)
        position -= abs(length) + 2 * MARKER
        if count < MARKER or position < 0:
            statement.fail(Error.CORRUPT_FILE, "Unformatted file structure has been corrupted")
            return 0
    return position


def endfile() -> None:
    statement = current()
    if (unit := transfer.connected_unit(statement)) is not None:
        if unit.has(Specifier.ACCESS, Word.DIRECT):
            statement.fail(Error.OPTION_CONFLICT, "Cannot perform ENDFILE on a file opened for DIRECT access")
        elif unit.progress == Progress.AFTER_END and unit.has(Specifier.ACCESS, Word.SEQUENTIAL):
            message = "Cannot perform ENDFILE on a file already positioned after the EOF marker"
            statement.fail(Error.OPTION_CONFLICT, message)
        else:
            unit.finish_record()
            unit.channel.truncate()
            unit.channel.settle()
            unit.progress = Progress.AFTER_END
    statement.survives()


def flush() -> None:
    statement = current()
    if (unit := existing_unit(statement)) is None:
        statement.fail(-Error.BAD_UNIT, "Specified UNIT in FLUSH is not connected")
    else:
        synchronise(unit)
    statement.survives()


def synchronise(unit: Unit) -> None:
    """Also forgets what was read ahead, so that others' changes to the file are seen."""
    unit.channel.settle()
    if unit.channel.is_regular and unit.progress != Progress.READING_RECORD:
        unit.channel.forget(unit.channel.position)


def wait() -> None:
    """Every transfer is complete when its statement ends."""
