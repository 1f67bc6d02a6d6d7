"""List-directed output, in gfortran's widths."""

from __future__ import annotations

from loopwright.dialects.io.codes import Category, Specifier, Word
from loopwright.frontends.python.native import U8, buffer, table
from loopwright.runtime import scalars
from loopwright.runtime.io import digits, fields, output, reals
from loopwright.runtime.io.channel import WINDOW
from loopwright.runtime.io.statement import Statement, current
from loopwright.runtime.scalars import BLANK

INTEGER_WIDTHS = table(U8, (len(str(-(256**size) // 2)) for size in range(17)))


def start() -> None:
    statement = current()
    if output.prepare(statement):
        statement.transfer, statement.conclude = _transfer, output.conclude
    statement.survives()


def _transfer(statement: Statement, category: int, data: bytes) -> None:
    is_bare = category == Category.CHARACTER and statement.words[Specifier.DELIM] not in (Word.APOSTROPHE, Word.QUOTE)
    if not (is_bare and statement.is_after_string):
        output.put_character(statement, BLANK)
    statement.is_after_string = is_bare
    match category:
        case Category.INTEGER:
            fields.write_stored_integer(statement, data, INTEGER_WIDTHS[len(data)], 1)
        case Category.REAL:
            write_real(statement, data, reals.listed_width(len(data)))
        case Category.COMPLEX:
            write_complex(statement, data, 2 * reals.listed_width(len(data) // 2) + 3)
        case Category.LOGICAL:
            fields.write_logical(statement, scalars.integer_in(data) != 0, 1)
        case _:
            write_string(statement, data, statement.words[Specifier.DELIM])
    if statement.length >= WINDOW and (unit := statement.unit) is not None:
        output.send(statement, unit)


def write_real(statement: Statement, data: bytes, width: int) -> None:
    figure = reals.Figure()
    figure.digits = buffer(U8, digits.ROOM)
    reals.lay_out_listed(statement, figure, data)
    if target := output.field(statement, width, figure.length):
        figure.emit(statement, target)


def write_complex(statement: Statement, data: bytes, width: int) -> None:
    size, real, imaginary = len(data) // 2, reals.Figure(), reals.Figure()
    real.digits, imaginary.digits = buffer(U8, digits.ROOM), buffer(U8, digits.ROOM)
    reals.lay_out_listed(statement, real, data[:size], is_part=True)
    reals.lay_out_listed(statement, imaginary, data[size:], is_part=True)
    real.blanks = imaginary.blanks = 0
    length = real.length + imaginary.length + 3
    if target := output.field(statement, width, length):
        target[0], target[real.length + 1], target[length - 1] = ord("("), statement.separator, ord(")")
        real.emit(statement, target + 1)
        imaginary.emit(statement, target + real.length + 2)


def write_string(statement: Statement, text: bytes, delimiter: int) -> None:
    if delimiter not in (Word.APOSTROPHE, Word.QUOTE):
        output.put(statement, text)
        return
    quote = ord('"') if delimiter == Word.QUOTE else ord("'")
    output.put_character(statement, quote)
    for character in text:
        output.fill(statement, character, 2 if character == quote else 1)
    output.put_character(statement, quote)
