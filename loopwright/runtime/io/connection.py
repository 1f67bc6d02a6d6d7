"""`open` and `close`."""

from __future__ import annotations

from loopwright.dialects.io.codes import Specifier, Word
from loopwright.frontends.python.native import c_string
from loopwright.runtime import libc
from loopwright.runtime.io import files, units
from loopwright.runtime.io.specifiers import keyword
from loopwright.runtime.io.statement import Error, Statement, current
from loopwright.runtime.io.transfer import MODES
from loopwright.runtime.io.units import Progress, Unit


def open_unit() -> None:
    statement = current()
    if not statement.status and (unit := _unit_to_open(statement)) is not None:
        if statement.words[Specifier.ACCESS] == Word.APPEND:
            if statement.words[Specifier.POSITION] not in (Word.ABSENT, Word.APPEND):
                statement.fail(Error.BAD_OPTION, "Conflicting ACCESS and POSITION flags in OPEN statement")
            statement.words[Specifier.ACCESS], statement.words[Specifier.POSITION] = Word.SEQUENTIAL, Word.APPEND
        if unit.is_open and _names_own_file(statement, unit):
            _change(statement, unit)
        elif _is_consistent(statement):
            _connect(statement, unit)
    statement.survives()


def _unit_to_open(statement: Statement) -> Unit | None:
    if statement.has(Specifier.UNIT):
        unit = statement.lock(statement.numbers[Specifier.UNIT])
        if unit is not None and unit.number < 0 and not unit.is_open:
            statement.fail(Error.BAD_OPTION, "Bad unit number in OPEN statement")
        return None if statement.status else unit
    if not statement.has(Specifier.FILE) and statement.words[Specifier.STATUS] != Word.SCRATCH:
        statement.fail(Error.MISSING_OPTION, "NEWUNIT requires FILE or STATUS='scratch'")
    number = units.FIRST_NEW_UNIT
    while not statement.status:
        if (unit := units.find(number)) is None or not unit.is_open:
            # Another thread may have taken it meanwhile.
            if (unit := statement.lock(number)) is not None and not unit.is_open:
                return unit
            statement.unlock()
        number -= 1
    return None


def _names_own_file(statement: Statement, unit: Unit) -> bool:
    facts = libc.Statx()
    if not statement.has(Specifier.FILE):
        return statement.words[Specifier.STATUS] != Word.SCRATCH or unit.has(Specifier.STATUS, Word.SCRATCH)
    return files.look_up(c_string(statement.file_name.start), facts) and unit.is_file(facts)


def _form(statement: Statement) -> int:
    is_sequential = statement.words[Specifier.ACCESS] in (Word.ABSENT, Word.SEQUENTIAL)
    return statement.words[Specifier.FORM] or (Word.FORMATTED if is_sequential else Word.UNFORMATTED)


def _check_modes(statement: Statement, form: int) -> None:
    for mode in range(MODES):
        if form == Word.UNFORMATTED and statement.has(mode):
            message = "$ parameter conflicts with UNFORMATTED form in OPEN statement"
            statement.fail(Error.OPTION_CONFLICT, message, text=keyword(mode))


def _is_consistent(statement: Statement) -> bool:
    is_direct, status = statement.words[Specifier.ACCESS] == Word.DIRECT, statement.words[Specifier.STATUS]
    _check_modes(statement, _form(statement))
    if status in (Word.KEEP, Word.DELETE):
        statement.fail(Error.BAD_OPTION, "Bad STATUS parameter in OPEN statement")
    elif is_direct and statement.words[Specifier.POSITION] not in (Word.ABSENT, Word.ASIS):
        statement.fail(Error.BAD_OPTION, "Cannot use POSITION with direct access files")
    elif is_direct and not statement.has(Specifier.RECL):
        statement.fail(Error.MISSING_OPTION, "Missing RECL parameter in OPEN statement")
    elif statement.has(Specifier.RECL) and statement.numbers[Specifier.RECL] <= 0:
        statement.fail(Error.BAD_OPTION, "RECL parameter is non-positive in OPEN statement")
    elif status == Word.SCRATCH and statement.has(Specifier.FILE):
        statement.fail(Error.BAD_OPTION, "FILE parameter must not be present in OPEN statement")
    return not statement.status


def _connect(statement: Statement, unit: Unit) -> None:
    if unit.is_open:
        unit.detach()
        statement.check_channel()
    if not statement.status:
        files.connect(
            statement, unit, statement.words[Specifier.STATUS] or Word.UNKNOWN, statement.words[Specifier.ACTION]
        )
    if statement.status:
        return
    unit.settings[Specifier.FORM] = _form(statement)
    _apply(statement, unit, units.SETTINGS)
    if statement.has(Specifier.RECL):
        unit.record_length = statement.numbers[Specifier.RECL]
    statement.set_number(Specifier.NEWUNIT, unit.number)


def _change(statement: Statement, unit: Unit) -> None:
    """Only the modes and the position of a connection may change."""
    for fixed in range(Specifier.ACCESS, Specifier.FORM + 1):
        is_checked = fixed in (Specifier.ACCESS, Specifier.ACTION, Specifier.FORM)
        if is_checked and statement.words[fixed] and not unit.has(fixed, statement.words[fixed]):
            statement.fail(Error.BAD_OPTION, "Cannot change $ parameter in OPEN statement", text=keyword(fixed))
    if statement.has(Specifier.RECL) and statement.numbers[Specifier.RECL] != unit.record_length:
        if unit.channel.descriptor > 2:
            statement.fail(Error.BAD_OPTION, "Cannot change RECL parameter in OPEN statement")
        unit.record_length = unit.record_length if statement.status else max(statement.numbers[Specifier.RECL], 1)
    if statement.words[Specifier.STATUS] in (Word.NEW, Word.REPLACE):
        statement.fail(Error.BAD_OPTION, "OPEN statement must have a STATUS of OLD or UNKNOWN")
    _check_modes(statement, unit.settings[Specifier.FORM])
    if not statement.status:
        _apply(statement, unit, MODES)


def _apply(statement: Statement, unit: Unit, count: int) -> None:
    """Takes the first settings, and the position."""
    for setting in range(count):
        unit.settings[setting] = statement.words[setting] or unit.settings[setting]
    unit.settings[Specifier.ENCODING] = statement.words[Specifier.ENCODING] or unit.settings[Specifier.ENCODING]
    if (position := statement.words[Specifier.POSITION]) in (Word.REWIND, Word.APPEND):
        unit.finish_record()
        unit.channel.seek(unit.channel.end if position == Word.APPEND else 0)
        unit.progress, unit.settings[Specifier.POSITION] = Progress.BETWEEN_RECORDS, position


def close_unit() -> None:
    statement = current()
    status = statement.words[Specifier.STATUS]
    if status not in (Word.ABSENT, Word.KEEP, Word.DELETE):
        statement.fail(Error.BAD_OPTION, "Bad STATUS parameter in CLOSE statement")
    if (
        not statement.status
        and (unit := statement.lock(statement.numbers[Specifier.UNIT])) is not None
        and unit.is_open
    ):
        is_scratch = unit.has(Specifier.STATUS, Word.SCRATCH)
        if is_scratch and status == Word.KEEP:
            statement.fail(Error.BAD_OPTION, "Can't KEEP a scratch file on CLOSE")
        elif (
            status == Word.DELETE
            and not is_scratch
            and unit.channel.descriptor > 2
            and libc.unlink(c_string(unit.name))
        ):
            statement.fail(libc.errno(), "File cannot be deleted")
        unit.detach()
        statement.check_channel()
    statement.survives()
