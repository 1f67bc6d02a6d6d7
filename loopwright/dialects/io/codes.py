"""The numbers by which compiled code and the runtime name things."""

from __future__ import annotations

from enum import IntEnum, IntFlag


class Category(IntEnum):
    INTEGER, REAL, COMPLEX, LOGICAL, CHARACTER, DERIVED = range(6)


class Handled(IntFlag):
    """The conditions that a statement survives."""

    ERR = 1
    END = 2
    EOR = 4


class Specifier(IntEnum):
    # Modes, which a transfer may override.
    BLANK, DECIMAL, DELIM, PAD, ROUND, SIGN = range(6)
    # Others that are one of a few words.
    ACCESS, ACTION, ADVANCE, ASYNCHRONOUS, CONVERT, ENCODING, FORM, POSITION, STATUS = range(6, 15)
    # Numbers.
    UNIT, REC, RECL, POS, ID, NEWUNIT, SIZE, IOSTAT, IOLENGTH = range(15, 24)
    # Text.
    FILE, IOMSG = range(24, 26)
    # What only `inquire` has.
    EXIST, OPENED, NAMED, PENDING, NUMBER, NEXTREC, NAME = range(26, 33)
    SEQUENTIAL, DIRECT, STREAM, FORMATTED, UNFORMATTED, READ, WRITE, READWRITE = range(33, 41)


class Word(IntEnum):
    """The value of a specifier."""

    ABSENT, UNKNOWN, UNDEFINED, YES, NO, NULL, ZERO, COMMA, POINT, APOSTROPHE, QUOTE, NONE = range(12)
    UP, DOWN, NEAREST, COMPATIBLE, PROCESSOR_DEFINED, UNSPECIFIED, PLUS, SUPPRESS = range(12, 20)
    SEQUENTIAL, DIRECT, STREAM, APPEND, READ, WRITE, READWRITE, FORMATTED, UNFORMATTED = range(20, 29)
    NATIVE, SWAP, BIG_ENDIAN, LITTLE_ENDIAN, DEFAULT, UTF_8, ASIS, REWIND = range(29, 37)
    OLD, NEW, SCRATCH, REPLACE, KEEP, DELETE = range(37, 43)

    @property
    def spelling(self) -> str:
        return self.name.replace("UTF_", "UTF-")


def _words(names: str) -> tuple[Word, ...]:
    return tuple(Word[name] for name in names.split())


CHOICES = {
    Specifier.BLANK: _words("NULL ZERO"),
    Specifier.DECIMAL: _words("COMMA POINT"),
    Specifier.DELIM: _words("APOSTROPHE QUOTE NONE"),
    Specifier.PAD: _words("YES NO"),
    Specifier.ROUND: _words("UP DOWN ZERO NEAREST COMPATIBLE PROCESSOR_DEFINED"),
    Specifier.SIGN: _words("PLUS SUPPRESS PROCESSOR_DEFINED"),
    Specifier.ACCESS: _words("SEQUENTIAL DIRECT STREAM APPEND"),
    Specifier.ACTION: _words("READ WRITE READWRITE"),
    Specifier.ADVANCE: _words("YES NO"),
    Specifier.ASYNCHRONOUS: _words("YES NO"),
    Specifier.CONVERT: _words("NATIVE SWAP BIG_ENDIAN LITTLE_ENDIAN"),
    Specifier.ENCODING: _words("DEFAULT UTF_8"),
    Specifier.FORM: _words("FORMATTED UNFORMATTED"),
    Specifier.POSITION: _words("ASIS REWIND APPEND"),
    Specifier.STATUS: _words("OLD NEW SCRATCH REPLACE UNKNOWN KEEP DELETE"),
}

LONGEST_NAME = 63


class Child(IntEnum):
    """The integers that the runtime shares with a procedure for defined input or output. Its `v_list` comes last."""

    UNIT, IOSTAT, IOTYPE_LENGTH, VALUE_COUNT, VALUES = range(5)


MOST_CHILD_VALUES = 64
CHILD_TEXT = 256
"""The room for `iotype`, and for `iomsg`."""
