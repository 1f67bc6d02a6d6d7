"""What all `read` and `write` statements share: checking the unit, positioning the file, and handing over items."""

from __future__ import annotations

from loopwright.dialects.io.codes import Specifier, Word
from loopwright.frontends.python.native import U8, Address, Pointer, address_of, external_variable, inline, size_of
from loopwright.runtime import control, libc
from loopwright.runtime.descriptors import Descriptor
from loopwright.runtime.io import files, units
from loopwright.runtime.io.statement import Cursor, Error, Statement, current
from loopwright.runtime.io.units import Progress, Unit

MODES = Specifier.SIGN + 1


def prepare(statement: Statement, is_reading: bool, form: int) -> bool:
    statement.is_reading, statement.is_advancing = is_reading, statement.words[Specifier.ADVANCE] != Word.NO
    settings = units.DEFAULT_SETTINGS
    if (parent := statement.outer) is not None and parent.is_parent and _shares_unit(statement, parent):
        _continue_parent(statement, parent, form)
        settings = parent.words
    elif not statement.is_internal and not statement.status:
        if (unit := connected_unit(statement)) is None or not _permits(statement, unit, form):
            return False
        _position(statement, unit)
        settings = unit.settings
    for mode in range(MODES):
        statement.words[mode] = statement.words[mode] or settings[mode]
    return not statement.status


def _shares_unit(statement: Statement, parent: Statement) -> bool:
    return not statement.is_internal and statement.numbers[Specifier.UNIT] == parent.numbers[Specifier.UNIT]


def _continue_parent(statement: Statement, parent: Statement, form: int) -> None:
    libc.memcpy(address_of(statement), address_of(parent), size_of(Cursor))
    statement.is_child, statement.is_advancing, statement.tab_limit = True, False, parent.position
    if statement.is_internal:
        statement.internal.copy(parent.internal)
    if statement.is_reading != parent.is_reading or (form == Word.UNFORMATTED) != (parent.transfer_run is not None):
        statement.fail(Error.BAD_ACTION, "A child statement must transfer data in the same way as its parent")


def connected_unit(statement: Statement) -> Unit | None:
    """Connects the statement's unit to `fort.N` if need be. Then the first transfer decides its form."""
    if (unit := statement.lock(statement.numbers[Specifier.UNIT])) is None or unit.is_open:
        return unit
    if unit.number < 0:
        statement.fail(
            Error.BAD_OPTION, "Unit number is negative and unit was not already opened with OPEN(NEWUNIT=...)"
        )
        return None
    files.connect(statement, unit, Word.UNKNOWN, Word.ABSENT)
    unit.settings[Specifier.FORM] = Word.ABSENT
    return None if statement.status else unit


def _permits(statement: Statement, unit: Unit, form: int) -> bool:
    unit.settings[Specifier.FORM] = unit.settings[Specifier.FORM] or form
    access, has_record = unit.settings[Specifier.ACCESS], statement.has(Specifier.REC)
    if unit.has(Specifier.ACTION, Word.WRITE if statement.is_reading else Word.READ):
        message = (
            "Cannot read from file opened for WRITE" if statement.is_reading else "Cannot write to file opened for READ"
        )
        statement.fail(Error.BAD_ACTION, message)
    elif not unit.has(Specifier.FORM, form):
        message = "Format present for UNFORMATTED" if form == Word.FORMATTED else "Missing format for FORMATTED"
        statement.fail(Error.OPTION_CONFLICT, "$ data transfer", text=message.encode())
    elif access == Word.DIRECT and not has_record:
        statement.fail(Error.MISSING_OPTION, "Direct access data transfer requires record number")
    elif access != Word.DIRECT and has_record:
        name = b"stream" if access == Word.STREAM else b"sequential"
        statement.fail(Error.OPTION_CONFLICT, "Record number not allowed for $ access data transfer", text=name)
    elif access == Word.DIRECT and statement.has(Specifier.ADVANCE):
        statement.fail(Error.OPTION_CONFLICT, "ADVANCE specification conflicts with sequential access")
    elif access == Word.SEQUENTIAL and unit.progress == Progress.AFTER_END:
        message = "Sequential READ or WRITE not allowed after EOF marker, possibly use REWIND or BACKSPACE"
        statement.fail(Error.OPTION_CONFLICT, message)
    elif access != Word.STREAM and statement.has(Specifier.POS):
        message = "POS=specifier not allowed, Try OPEN with ACCESS='stream'"
        statement.fail(Error.BAD_OPTION, message)
    return not statement.status


def _position(statement: Statement, unit: Unit) -> None:
    channel, unit.settings[Specifier.POSITION] = unit.channel, Word.UNSPECIFIED
    if statement.has(Specifier.REC):
        record = unit.next_record = statement.numbers[Specifier.REC]
        if record <= 0:
            statement.fail(Error.BAD_OPTION, "Record number must be positive")
        elif record > (1 << 62) // unit.record_length:
            statement.fail(Error.BAD_OPTION, "Record number too large")
        else:
            channel.seek((record - 1) * unit.record_length)
    elif statement.has(Specifier.POS):
        if statement.numbers[Specifier.POS] <= 0:
            statement.fail(Error.BAD_OPTION, "POS=specifier must be positive")
        else:
            channel.seek(statement.numbers[Specifier.POS] - 1)
            unit.leave_record()
    if statement.is_reading:
        if unit.progress == Progress.WRITING_RECORD:
            unit.finish_record(ends_line=not unit.has(Specifier.ACCESS, Word.STREAM))
    elif channel.descriptor == 1:
        # What C has printed comes first.
        libc.fflush(external_variable("stdout", Address)[0])
    if not statement.is_reading and unit.has(Specifier.ACCESS, Word.SEQUENTIAL):
        channel.truncate()


def deliver(statement: Statement) -> None:
    """After a `write`: somebody may be watching anything but a file, and images share their standard output."""
    if (unit := statement.unit) is None:
        return
    channel = unit.channel
    if not channel.is_regular or channel.descriptor == 2 or (channel.descriptor == 1 and control.image):
        channel.flush()


@inline
def item(statement: Statement, category: int, data: bytes) -> None:
    if not statement.status and (transfer := statement.transfer) is not None:
        statement.item_count += 1
        transfer(statement, category, data)


def scalar(category: int, data: bytes) -> None:
    statement = current()
    item(statement, category, data)
    statement.survives()


def array(category: int, items: Descriptor) -> None:
    statement = current()
    elements(statement, category, items, items.address)
    statement.survives()


def elements(statement: Statement, category: int, items: Descriptor, address: Pointer[U8]) -> None:
    count, size, first = items.count(), items.element_size, 0
    length, stride = items.run()
    while first < count and not statement.status and (transfer := statement.transfer) is not None:
        start = address + items.offset_of(first)
        first += length
        if stride == size and (transfer_run := statement.transfer_run) is not None:
            transfer_run(statement, category, start.view(length * size), size)
            continue
        for _ in range(length):
            statement.item_count += 1
            transfer(statement, category, start.view(size))
            if statement.status:
                return
            start += stride
