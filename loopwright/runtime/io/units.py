"""The table of units. A unit's record outlives its connections, so finding one takes no lock."""

from __future__ import annotations

from enum import IntEnum

from loopwright.dialects.io.codes import Specifier, Word
from loopwright.frontends.python.native import (
    NULL,
    U8,
    Address,
    Pointer,
    Record,
    address_of,
    atomic_load,
    atomic_store,
    buffer,
    c_string,
    inline,
    size_of,
    start_of,
    table,
)
from loopwright.runtime import control, libc
from loopwright.runtime.io.channel import Channel

ERROR_UNIT, INPUT_UNIT, OUTPUT_UNIT = 0, 5, 6
INTERNAL_UNIT, FIRST_NEW_UNIT, LARGEST_UNIT = -1, -10, (1 << 31) - 1
BUCKETS = 64
UNLIMITED_RECORD = (1 << 63) - 1 - (1 << 31)
"""Its lower half is the largest default integer."""
SETTINGS = Specifier.STATUS + 1
_DEFAULTS = {
    Specifier.BLANK: Word.NULL,
    Specifier.DECIMAL: Word.POINT,
    Specifier.DELIM: Word.UNSPECIFIED,
    Specifier.PAD: Word.YES,
    Specifier.ROUND: Word.PROCESSOR_DEFINED,
    Specifier.SIGN: Word.PROCESSOR_DEFINED,
    Specifier.ACCESS: Word.SEQUENTIAL,
    Specifier.ASYNCHRONOUS: Word.NO,
    Specifier.CONVERT: Word.NATIVE,
    Specifier.ENCODING: Word.UNKNOWN,
    Specifier.FORM: Word.FORMATTED,
    Specifier.POSITION: Word.ASIS,
    Specifier.STATUS: Word.UNKNOWN,
}
DEFAULT_SETTINGS = table(U8, (_DEFAULTS.get(Specifier(each), Word.ABSENT) for each in range(SETTINGS)))
swaps_by_default: bool = False


def swap_by_default() -> None:
    """The main program calls this under `-fconvert`."""
    global swaps_by_default
    swaps_by_default = True


class Progress(IntEnum):
    BETWEEN_RECORDS, READING_RECORD, WRITING_RECORD, AFTER_END = range(4)


class Connection(Record):
    is_open: bool
    settings: Pointer[U8] = buffer(U8, SETTINGS)
    channel: Channel = Channel()
    name: Pointer[U8]
    device: int
    inode: int
    record_length: int
    next_record: int
    progress: Progress
    column: int
    """How much of an unfinished record has been written."""
    text_end: int
    """Where in the file the characters of the record that is being read end."""
    record_end: int
    line: Pointer[U8]
    """Room for the record that is being written."""
    line_capacity: int
    line_length: int
    """Of what lies to the right of the position, after a statement that tabbed left and did not advance."""


class Unit(Connection):
    number: int
    next: Unit | None
    lock: libc.Mutex = libc.Mutex()

    @inline
    def has(self, specifier: int, word: int) -> bool:
        return self.settings[specifier] == word

    def attach(self, descriptor: int, name: bytes) -> None:
        facts = libc.Statx()
        libc.statx(descriptor, "", libc.AT_EMPTY_PATH, libc.STATX_BASIC_STATS, facts)
        libc.memset(address_of(self), 0, size_of(Connection))
        libc.memcpy(self.settings, DEFAULT_SETTINGS, SETTINGS)
        if swaps_by_default:
            self.settings[Specifier.CONVERT] = Word.SWAP
        self.is_open, self.name = True, libc.strndup(start_of(name), len(name))
        self.device, self.inode, self.record_length, self.next_record = facts.device, facts.inode, UNLIMITED_RECORD, 1
        channel = self.channel
        channel.descriptor, channel.is_regular = descriptor, facts.mode & libc.S_IFMT == libc.S_IFREG
        channel.start = channel.system_position = max(libc.lseek(descriptor, 0, libc.SEEK_CUR), 0)
        # What is in a redirected standard output already is not ours to cut off.
        channel.size = facts.size if descriptor not in (1, 2) else channel.start

    def finish_record(self, ends_line: bool = True) -> None:
        """Completes what a non-advancing statement left."""
        if self.progress == Progress.READING_RECORD:
            self.channel.seek(self.record_end)
        elif self.progress != Progress.WRITING_RECORD:
            return
        else:
            self.channel.write(self.line.view(self.line_length))
            self.channel.write(b"\n" if ends_line and self.channel.descriptor > 2 else b"")
        self.leave_record()

    @inline
    def leave_record(self) -> None:
        self.progress, self.column, self.line_length = Progress.BETWEEN_RECORDS, 0, 0

    def detach(self) -> None:
        self.finish_record()
        self.channel.close()
        libc.free(self.name)
        libc.free(self.line)
        self.is_open, self.name, self.line, self.inode = False, NULL, NULL, 0

    def is_file(self, facts: libc.Statx) -> bool:
        return self.is_open and self.inode == facts.inode and self.device == facts.device


buckets: Pointer[Unit | None] = buffer(Unit | None, BUCKETS)
table_lock = libc.Mutex()


def find(number: int) -> Unit | None:
    unit = atomic_load(buckets + number % BUCKETS, "acquire")
    while unit is not None and unit.number != number:
        unit = unit.next
    return unit


def obtain(number: int) -> Unit | None:
    """None if there is no memory."""
    if (unit := find(number)) is not None:
        return unit
    with table_lock:
        return find(number) or _create(number)


def _create(number: int) -> Unit | None:
    address: Address = libc.calloc(1, size_of(Unit))
    if not address:
        return None
    if control.flush_units is None:
        control.flush_units = flush_all
        libc.atexit(_flush_at_exit)
    unit = address.cast(Unit)[0]
    unit.number, unit.next = number, buckets[number % BUCKETS]
    if number == INPUT_UNIT:
        unit.attach(0, b"stdin")
    elif number in (OUTPUT_UNIT, ERROR_UNIT):
        unit.attach(1 if number else 2, b"stdout" if number else b"stderr")
    unit.settings[Specifier.ACTION] = Word.READ if number == INPUT_UNIT else Word.WRITE
    atomic_store(buckets + number % BUCKETS, unit, "release")
    return unit


def following(unit: Unit | None) -> Unit | None:
    """Steps through all units, from None to None."""
    if unit is not None and unit.next is not None:
        return unit.next
    for index in range(0 if unit is None else unit.number % BUCKETS + 1, BUCKETS):
        if (first := atomic_load(buckets + index, "acquire")) is not None:
            return first
    return None


def connected_to(facts: libc.Statx) -> Unit | None:
    unit = following(None)
    while unit is not None and not unit.is_file(facts):
        unit = following(unit)
    return unit


def flush_all(is_ending: bool) -> bool:
    is_written = True
    unit = following(None)
    while unit is not None:
        if _lock_soon(unit):
            if unit.is_open:
                is_written &= _flush(unit, is_ending)
            libc.pthread_mutex_unlock(unit.lock)
        unit = following(unit)
    return is_written


def _lock_soon(unit: Unit) -> bool:
    """A thread that waits for input must not keep the program from ending."""
    for _ in range(1000 if unit.channel.is_dirty or unit.channel.has_tail else 1):
        if not libc.pthread_mutex_trylock(unit.lock):
            return True
        libc.usleep(1000)
    return False


def _flush(unit: Unit, is_ending: bool) -> bool:
    if is_ending:
        unit.finish_record()
    unit.channel.settle()
    if not is_ending or not (error := unit.channel.error):
        return True
    unit.channel.error = 0
    libc.dprintf(2, "error: cannot write '%s': %s\n", c_string(unit.name), libc.strerror(error))
    return False


def _flush_at_exit() -> None:
    """For a main program in another language."""
    flush_all(True)
