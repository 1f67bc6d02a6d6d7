"""`inquire`. It works out every answer, and compiled code picks those that the statement asks for."""

from __future__ import annotations

from loopwright.dialects.io.codes import Specifier, Word
from loopwright.frontends.python.native import c_string, inline
from loopwright.runtime import libc
from loopwright.runtime.io import files, units
from loopwright.runtime.io.statement import Error, Statement, current
from loopwright.runtime.io.units import Progress, Unit


def measure() -> None:
    statement = current()
    statement.set_number(Specifier.IOLENGTH, 0)
    statement.transfer, statement.transfer_run = _count_item, _count_run


def _count_item(statement: Statement, category: int, data: bytes) -> None:
    _count_run(statement, category, data, len(data))


def _count_run(statement: Statement, category: int, data: bytes, size: int) -> None:
    statement.numbers[Specifier.IOLENGTH] += len(data)


def inquire() -> None:
    statement = current()
    _describe_no_connection(statement)
    if statement.has(Specifier.FILE):
        unit = _describe_file(statement)
    else:
        number = statement.numbers[Specifier.UNIT]
        if number == units.INTERNAL_UNIT:
            statement.fail(Error.INQUIRE_INTERNAL_UNIT, "Inquire statement identifies an internal file")
        unit = units.obtain(number) if number in (0, units.INPUT_UNIT, units.OUTPUT_UNIT) else units.find(number)
        statement.set_number(Specifier.EXIST, 0 <= number <= units.LARGEST_UNIT)
    if unit is not None and (statement.is_within(unit.number) or statement.lock(unit.number)) and unit.is_open:
        _describe_connection(statement, unit)
    statement.survives()


@inline
def _yes_if(condition: bool) -> int:
    return Word.YES if condition else Word.NO


def _describe_no_connection(statement: Statement) -> None:
    for specifier in range(units.SETTINGS):
        statement.set_word(specifier, Word.UNDEFINED)
    for specifier in range(Specifier.SEQUENTIAL, Specifier.READWRITE + 1):
        statement.set_word(specifier, Word.UNKNOWN if specifier < Specifier.READ else Word.NO)
    statement.set_word(Specifier.CONVERT, Word.UNKNOWN)
    statement.set_number(Specifier.OPENED, False)
    statement.set_number(Specifier.NAMED, False)
    statement.set_number(Specifier.PENDING, False)
    statement.set_number(Specifier.NUMBER, -1)
    statement.set_number(Specifier.RECL, -1)
    statement.set_number(Specifier.SIZE, -1)
    statement.set_number(Specifier.NEXTREC, 0)


def _describe_file(statement: Statement) -> Unit | None:
    facts, path = libc.Statx(), c_string(statement.file_name.start)
    exists = not statement.status and files.look_up(path, facts)
    statement.set_number(Specifier.EXIST, exists)
    statement.set_number(Specifier.NAMED, True)
    statement.set_number(Specifier.NAME, 0)
    statement.set_number(Specifier.SIZE, facts.size if exists else -1)
    statement.set_word(Specifier.READ, _yes_if(exists and not libc.access(path, libc.R_OK)))
    statement.set_word(Specifier.WRITE, _yes_if(exists and not libc.access(path, libc.W_OK)))
    statement.set_word(Specifier.READWRITE, _yes_if(exists and not libc.access(path, libc.R_OK | libc.W_OK)))
    return units.connected_to(facts) if exists else None


def _describe_connection(statement: Statement, unit: Unit) -> None:
    access, action, channel = unit.settings[Specifier.ACCESS], unit.settings[Specifier.ACTION], unit.channel
    is_formatted, is_named = unit.has(Specifier.FORM, Word.FORMATTED), not unit.has(Specifier.STATUS, Word.SCRATCH)
    for specifier in range(0 if is_formatted else Specifier.ROUND, units.SETTINGS):
        statement.set_word(specifier, unit.settings[specifier])
    if is_formatted and unit.has(Specifier.DELIM, Word.UNSPECIFIED):
        statement.set_word(Specifier.DELIM, Word.NONE)
    if not is_formatted:
        statement.set_word(Specifier.ENCODING, Word.UNDEFINED)
    is_swapped = unit.settings[Specifier.CONVERT] in (Word.SWAP, Word.BIG_ENDIAN)
    statement.set_word(Specifier.CONVERT, Word.BIG_ENDIAN if is_swapped else Word.LITTLE_ENDIAN)
    statement.set_word(Specifier.POSITION, _position(unit))
    statement.set_word(Specifier.SEQUENTIAL, _yes_if(access == Word.SEQUENTIAL))
    statement.set_word(Specifier.DIRECT, _yes_if(access == Word.DIRECT))
    statement.set_word(Specifier.STREAM, _yes_if(access == Word.STREAM))
    statement.set_word(Specifier.FORMATTED, _yes_if(is_formatted))
    statement.set_word(Specifier.UNFORMATTED, _yes_if(not is_formatted))
    statement.set_word(Specifier.READ, _yes_if(action != Word.WRITE))
    statement.set_word(Specifier.WRITE, _yes_if(action != Word.READ))
    statement.set_word(Specifier.READWRITE, _yes_if(action == Word.READWRITE))
    statement.set_number(Specifier.EXIST, True)
    statement.set_number(Specifier.OPENED, True)
    statement.set_number(Specifier.NAMED, is_named)
    statement.set_number(Specifier.NUMBER, unit.number)
    statement.set_number(Specifier.RECL, -2 if access == Word.STREAM else unit.record_length)
    statement.set_number(Specifier.NEXTREC, unit.next_record if access == Word.DIRECT else 0)
    statement.set_number(Specifier.POS, channel.position + 1)
    statement.set_number(Specifier.SIZE, max(channel.end, _size_on_disk(unit)) if channel.is_regular else 0)
    if is_named:
        terminal = libc.ttyname(channel.descriptor) if channel.descriptor <= 2 else unit.name
        statement.file_name.length = 0
        statement.append(statement.file_name, c_string(terminal or unit.name).encode())
        statement.set_number(Specifier.NAME, 0)


def _size_on_disk(unit: Unit) -> int:
    if unit.channel.has_tail:
        return 0
    facts = libc.Statx()
    libc.statx(unit.channel.descriptor, "", libc.AT_EMPTY_PATH, libc.STATX_BASIC_STATS, facts)
    return facts.size


def _position(unit: Unit) -> int:
    if unit.has(Specifier.ACCESS, Word.DIRECT):
        return Word.UNDEFINED
    if not unit.has(Specifier.POSITION, Word.UNSPECIFIED):
        return unit.settings[Specifier.POSITION]
    if unit.channel.position == 0:
        return Word.REWIND
    is_at_end = unit.progress == Progress.AFTER_END or unit.channel.position == unit.channel.end
    return Word.APPEND if is_at_end else Word.UNSPECIFIED
