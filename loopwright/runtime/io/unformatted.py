"""Unformatted transfers, in gfortran's layout.

A sequential record is one or more pieces, each with its length in four bytes before and after it. The length before is
negative if another piece follows, and the length after if another came first.
"""

from __future__ import annotations

from loopwright.dialects.io.codes import Category, Specifier, Word
from loopwright.frontends.python.native import I32, U8, Pointer, address_of, buffer, inline, size_of, start_of
from loopwright.runtime import libc
from loopwright.runtime.io import transfer
from loopwright.runtime.io.statement import Error, Statement, current
from loopwright.runtime.io.units import UNLIMITED_RECORD, Unit

MARKER = 4
LONGEST_PIECE = (1 << 31) - 1 - 2 * MARKER
STAGING = 4096
ZEROS = bytes(512)


@inline
def _is_swapped(unit: Unit) -> bool:
    return unit.settings[Specifier.CONVERT] in (Word.SWAP, Word.BIG_ENDIAN)


@inline
def _is_sequential(unit: Unit) -> bool:
    return unit.has(Specifier.ACCESS, Word.SEQUENTIAL)


def _reverse_each(data: bytes, size: int) -> None:
    start = start_of(data)
    while start < start_of(data) + len(data):
        for index in range(size // 2):
            start[index], start[size - 1 - index] = start[size - 1 - index], start[index]
        start += size


def _prepare(statement: Statement, is_reading: bool) -> Unit | None:
    """Gives the unit if a record is to be begun."""
    if not transfer.prepare(statement, is_reading, Word.UNFORMATTED) or (unit := statement.unit) is None:
        return None
    statement.transfer = _read_item if is_reading else _write_item
    statement.transfer_run = _read_run if is_reading else _write_run
    if statement.is_child:
        return None
    statement.conclude = _finish_reading if is_reading else _finish_writing
    # Old programs use a length of one to address bytes.
    is_limited = unit.has(Specifier.ACCESS, Word.DIRECT) and unit.record_length > 1
    statement.bytes_left = unit.record_length if is_limited else UNLIMITED_RECORD
    return unit


def _swap_size(category: int, size: int) -> int:
    return size // 2 if category == Category.COMPLEX else 1 if category == Category.CHARACTER else size


def start_writing() -> None:
    statement = current()
    if (unit := _prepare(statement, False)) is not None and _is_sequential(unit):
        statement.room, unit.channel.is_held = unit.record_length, not unit.channel.is_regular
        _begin_piece(statement, unit)
    statement.survives()


def _write_marker(unit: Unit, length: I32) -> None:
    marker = address_of(length).cast(U8).view(MARKER)
    if _is_swapped(unit):
        _reverse_each(marker, MARKER)
    unit.channel.write(marker)


def _begin_piece(statement: Statement, unit: Unit) -> None:
    statement.marker_position, statement.bytes_left = unit.channel.position, min(LONGEST_PIECE, statement.room)
    _write_marker(unit, 0)


def _end_piece(statement: Statement, unit: Unit, is_last: bool) -> None:
    channel = unit.channel
    length = channel.position - statement.marker_position - MARKER
    _write_marker(unit, -length if statement.is_continued else length)
    end = channel.position
    channel.seek(statement.marker_position)
    _write_marker(unit, length if is_last else -length)
    channel.seek(end)
    statement.is_continued = True
    statement.room -= length


@inline
def _write(statement: Statement, unit: Unit, data: bytes) -> None:
    if len(data) <= statement.bytes_left:
        statement.bytes_left -= len(data)
        unit.channel.write(data)
    else:
        _write_pieces(statement, unit, data)


def _write_pieces(statement: Statement, unit: Unit, data: bytes) -> None:
    if not _is_sequential(unit):
        statement.fail(Error.DIRECT_END_OF_RECORD, "Write exceeds length of DIRECT access record")
        return
    while True:
        count = min(len(data), statement.bytes_left)
        unit.channel.write(data[:count])
        statement.bytes_left -= count
        if not (data := data[count:]):
            return
        if statement.room <= LONGEST_PIECE:
            statement.fail(Error.SHORT_RECORD, "I/O past end of record on unformatted file")
            return
        _end_piece(statement, unit, False)
        _begin_piece(statement, unit)


def _write_item(statement: Statement, category: int, data: bytes) -> None:
    _write_run(statement, category, data, len(data))


@inline
def _write_run(statement: Statement, category: int, data: bytes, size: int) -> None:
    if (unit := statement.unit) is not None and _is_swapped(unit):
        _write_swapped(statement, unit, data, _swap_size(category, size))
    elif unit is not None:
        _write(statement, unit, data)


def _write_swapped(statement: Statement, unit: Unit, data: bytes, size: int) -> None:
    staged: Pointer[U8] = buffer(U8, STAGING)
    while data:
        count = min(len(data), STAGING)
        libc.memcpy(staged, start_of(data), count)
        _reverse_each(staged.view(count), size)
        _write(statement, unit, staged.view(count))
        data = data[count:]


def _finish_writing(statement: Statement) -> None:
    if (unit := statement.unit) is None:
        return
    if _is_sequential(unit):
        _end_piece(statement, unit, True)
        unit.channel.is_held = False
    elif unit.has(Specifier.ACCESS, Word.DIRECT) and not statement.status:
        while statement.bytes_left and unit.record_length > 1:
            _write(statement, unit, ZEROS[: min(statement.bytes_left, len(ZEROS))])
        unit.next_record += 1
    transfer.deliver(statement)


def start_reading() -> None:
    statement = current()
    if (unit := _prepare(statement, True)) is not None:
        if _is_sequential(unit):
            _enter_piece(statement, unit)
        elif unit.has(Specifier.ACCESS, Word.DIRECT) and not unit.channel.unread and not unit.channel.fill():
            statement.fail(Error.BAD_OPTION, "Non-existing record number")
    statement.survives()


def read_marker(unit: Unit) -> tuple[int, int]:
    """Its value, and how many of its bytes there were."""
    length = buffer(I32, 1)
    marker = length.cast(U8).view(size_of(I32))
    count = unit.channel.read(marker)
    if _is_swapped(unit):
        _reverse_each(marker, MARKER)
    return length[0], count


def _enter_piece(statement: Statement, unit: Unit) -> None:
    length, count = read_marker(unit)
    statement.has_record = count == MARKER
    if statement.has_record:
        statement.bytes_left, statement.is_continued = abs(length), length < 0
    elif count:
        statement.fail(Error.BAD_MARKER, "Corrupt unformatted sequential file")
    else:
        statement.reach_end_of_file()


def _read_item(statement: Statement, category: int, data: bytes) -> None:
    _read_run(statement, category, data, len(data))


@inline
def _read_run(statement: Statement, category: int, data: bytes, size: int) -> None:
    if (unit := statement.unit) is None:
        return
    channel = unit.channel
    if len(data) <= min(statement.bytes_left, len(channel.unread)):
        libc.memcpy(start_of(data), start_of(channel.unread), len(data))
        channel.cursor += len(data)
        statement.bytes_left -= len(data)
    else:
        _read_pieces(statement, unit, data)
    if _is_swapped(unit):
        _reverse_each(data, _swap_size(category, size))


def _read_pieces(statement: Statement, unit: Unit, data: bytes) -> None:
    while not statement.status:
        wanted = min(len(data), statement.bytes_left)
        count = unit.channel.read(data[:wanted])
        statement.bytes_left -= count
        if not (data := data[count:]):
            return
        statement.check_channel()
        if count < wanted and _is_sequential(unit):
            statement.fail(Error.CORRUPT_FILE, "Unformatted file structure has been corrupted")
        elif count < wanted:
            statement.reach_end_of_file()
        elif not statement.is_continued:
            statement.fail(Error.SHORT_RECORD, "I/O past end of record on unformatted file")
        else:
            unit.channel.skip(MARKER)
            _enter_piece(statement, unit)


def _finish_reading(statement: Statement) -> None:
    if (unit := statement.unit) is None:
        return
    unit.next_record += not statement.status
    while statement.has_record:
        unit.channel.skip(statement.bytes_left + MARKER)
        statement.has_record = False
        if statement.is_continued:
            _enter_piece(statement, unit)
