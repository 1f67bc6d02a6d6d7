"""The statement that a thread is running, and how it fails. Error numbers and messages are gfortran's."""

from __future__ import annotations

from collections.abc import Callable
from enum import IntEnum

from loopwright.dialects.io.codes import Handled, Specifier, Word
from loopwright.frontends.fortran.io.formats import DEEPEST_GROUP, Edit
from loopwright.frontends.python.native import (
    I32,
    NULL,
    U8,
    Address,
    Pointer,
    Record,
    address_of,
    buffer,
    c_string,
    inline,
    size_of,
    start_of,
    thread_local,
)
from loopwright.runtime import control, libc
from loopwright.runtime.descriptors import Descriptor
from loopwright.runtime.io import units
from loopwright.runtime.io.units import Unit

LONGEST_MESSAGE = 600
SPECIFIERS = len(Specifier)


class Error(IntEnum):
    END_OF_RECORD, END_OF_FILE = -2, -1
    OPTION_CONFLICT, BAD_OPTION, MISSING_OPTION = range(5001, 5004)
    BAD_UNIT, FORMAT, BAD_ACTION = range(5005, 5008)
    BAD_MARKER, READ_VALUE, READ_OVERFLOW = range(5009, 5012)
    DIRECT_END_OF_RECORD, SHORT_RECORD, CORRUPT_FILE, INQUIRE_INTERNAL_UNIT = range(5015, 5019)


class Scratch(Record):
    """Bytes that a statement gathers."""

    start: Pointer[U8]
    length: int
    capacity: int

    @property
    @inline
    def content(self) -> bytes:
        return self.start.view(self.length)


class Cursor(Record):
    """Where a transfer stands in its file. A child statement borrows its parent's."""

    unit: Unit | None
    """Locked."""
    is_internal: bool

    # The current record, without what earlier statements have passed.
    has_record: bool
    line: Pointer[U8]
    length: int
    position: int
    room: int
    record_index: int

    # Unformatted records.
    marker_position: int
    bytes_left: int
    is_continued: bool


class State(Cursor):
    """The part of a statement that starts zeroed."""

    status: int
    given: int
    """A bit for each specifier that has a value."""
    words: Pointer[U8] = buffer(U8, SPECIFIERS)
    is_parent: bool
    is_child: bool
    is_reading: bool
    is_advancing: bool
    transfer: Callable[[Statement, int, bytes], None] | None
    """Is given each item's category and bytes."""
    transfer_run: Callable[[Statement, int, bytes, int], None] | None
    """If there is one, it is given adjacent items at once, and the size of each."""
    conclude: Callable[[Statement], None] | None
    item_count: int
    file_name: Scratch = Scratch()
    format_storage: Scratch = Scratch()
    token: Scratch = Scratch()

    # Where the format stands.
    edits: Pointer[Edit]
    tab_limit: int
    has_dollar: bool
    edit_index: int
    repeats_left: int
    depth: int
    scale: int

    # List-directed transfers.
    has_value: bool
    is_after_string: bool
    is_stopped: bool
    is_namelist: bool
    has_name: bool
    """The `value` that was read last is the name of a namelist's next variable."""


class Statement(State):
    outer: Statement | None
    where: bytes
    handled: int
    numbers: Pointer[int] = buffer(int, SPECIFIERS)
    format: bytes
    group_counts: Pointer[int] = buffer(int, DEEPEST_GROUP)
    value: bytes
    is_quoted: bool
    internal: Descriptor = Descriptor()
    message: Pointer[U8] = buffer(U8, LONGEST_MESSAGE)

    @inline
    def has(self, specifier: int) -> bool:
        return self.given >> specifier & 1 == 1

    @property
    @inline
    def separator(self) -> int:
        return ord(";") if self.words[Specifier.DECIMAL] == Word.COMMA else ord(",")

    @inline
    def set_number(self, specifier: int, number: int) -> None:
        self.given |= 1 << specifier
        self.numbers[specifier] = number

    @inline
    def set_word(self, specifier: int, word: int) -> None:
        self.given |= 1 << specifier
        self.words[specifier] = word

    def fail(self, status: int, message: str, number: int = 0, text: bytes = b"", more: bytes = b"") -> None:
        """Only the first failure counts. In the message `#` shows the number, `$` the text and `%` the one more."""
        if self.status:
            return
        self.status, length = status, 0
        for character in message.encode():
            target, room = self.message + length, LONGEST_MESSAGE - length
            if character == ord("#"):
                length += libc.snprintf(target, room, "%ld", number)
            elif character in b"$%":
                shown = text if character == ord("$") else more
                length += libc.snprintf(target, room, "%.*s", len(shown), start_of(shown))
            else:
                length += libc.snprintf(target, room, "%c", character)
            length = min(length, LONGEST_MESSAGE - 1)

    def fail_system(self, error: int) -> None:
        self.fail(error, "$", text=libc.strerror(error).encode())

    def check_channel(self) -> None:
        if (unit := self.unit) is not None and unit.channel.error:
            self.fail_system(unit.channel.error)
            unit.channel.error = 0

    def reach_end_of_file(self) -> None:
        self.check_channel()
        if not self.status and (unit := self.unit) is not None:
            unit.progress = units.Progress.AFTER_END
        self.fail(Error.END_OF_FILE, "End of file")

    def extend(self, scratch: Scratch, length: int) -> Pointer[U8]:
        """Room for more bytes, and for a zero after them. Null on failure."""
        if scratch.length + length >= scratch.capacity:
            capacity = 2 * (scratch.length + length) + 64
            if not (start := libc.realloc(scratch.start, capacity)):
                self.fail_system(libc.ENOMEM)
                return NULL
            scratch.start, scratch.capacity = start, capacity
        scratch.length += length
        scratch.start[scratch.length] = 0
        return scratch.start + (scratch.length - length)

    def append(self, scratch: Scratch, text: bytes) -> None:
        if target := self.extend(scratch, len(text)):
            libc.memcpy(target, start_of(text), len(text))

    def is_within(self, number: int) -> bool:
        """Whether an unfinished statement of this thread has the unit."""
        outer = self.outer
        while outer is not None and (outer.unit is None or outer.unit.number != number):
            outer = outer.outer
        return outer is not None

    def lock(self, number: int) -> Unit | None:
        """Takes a unit, connected or not, until the statement ends."""
        if abs(number) > units.LARGEST_UNIT:
            self.fail(Error.BAD_UNIT, "Unit number in I/O statement too $", text=b"large" if number > 0 else b"small")
            return None
        if self.is_within(number):
            self.fail(Error.BAD_UNIT, "Recursive I/O not allowed on unit #", number)
            return None
        if (unit := units.obtain(number)) is None:
            self.fail_system(libc.ENOMEM)
        else:
            libc.pthread_mutex_lock(unit.lock)
        self.unit = unit
        return unit

    def unlock(self) -> None:
        if self.unit is not None:
            libc.pthread_mutex_unlock(self.unit.lock)
            self.unit = None

    def complete(self) -> bool:
        """Ends the transfer, and tells whether the program goes on."""
        if (conclude := self.conclude) is not None:
            self.conclude = None
            conclude(self)
        self.check_channel()
        return self.survives()

    @inline
    def survives(self) -> bool:
        """Ends the program if the statement has failed in a way that it does not handle. Then the record is gone."""
        return not self.status or self.handles_failure()

    def handles_failure(self) -> bool:
        needed = Handled.END if self.status == Error.END_OF_FILE else Handled.ERR
        needed = Handled.EOR if self.status == Error.END_OF_RECORD else needed
        if self.handled & needed:
            return True
        text = buffer(U8, control.LONGEST_MESSAGE)
        message, unit = c_string(self.message), self.unit
        if unit is not None and unit.is_open and not libc.strstr(message, "\n"):
            libc.snprintf(text, control.LONGEST_MESSAGE, "%s (unit %ld, file '%s')", message, unit.number, unit.name)
        else:
            libc.snprintf(text, control.LONGEST_MESSAGE, "%s", message)
        control.error(self.where, c_string(text).encode())
        return False


outermost = thread_local(Statement())
innermost: Statement | None = thread_local(None)


@inline
def current() -> Statement:
    return innermost or outermost


def begin(handled: int, where: bytes) -> None:
    global innermost
    statement = outermost
    if innermost is not None:
        if not (address := libc.malloc(size_of(Statement))):
            libc.dprintf(2, "%.*s: error: out of memory\n", len(where), start_of(where))
            libc.exit(control.ERROR_EXIT)
        statement = address.cast(Statement)[0]
    if control.abandon_statements is None:
        control.abandon_statements = _abandon
    libc.memset(address_of(statement), 0, size_of(State))
    statement.outer, statement.handled, statement.where = innermost, handled, where
    innermost = statement


def begin_on(unit: int, handled: int, where: bytes) -> None:
    begin(handled, where)
    current().set_number(Specifier.UNIT, unit)


def status() -> I32:
    return current().status


def end() -> I32:
    statement = current()
    if not statement.complete():
        return 0
    outcome = statement.status
    _discard(statement)
    return outcome


def _discard(statement: Statement) -> None:
    global innermost
    if statement.is_child and statement.outer is not None:
        libc.memcpy(address_of(statement.outer), address_of(statement), size_of(Cursor))
    else:
        statement.unlock()
    _free(statement.file_name.start)
    _free(statement.format_storage.start)
    _free(statement.token.start)
    innermost = statement.outer
    if innermost is not None:
        libc.free(address_of(statement))


@inline
def _free(address: Address) -> None:
    if address:
        libc.free(address)


def _abandon() -> None:
    while innermost is not None:
        _discard(innermost)
