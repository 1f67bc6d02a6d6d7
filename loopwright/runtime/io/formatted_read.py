"""`read` with a format."""

from __future__ import annotations

from loopwright.dialects.io.codes import Category, Specifier, Word
from loopwright.frontends.fortran.io.formats import Code, Edit
from loopwright.frontends.python.native import inline
from loopwright.runtime import scalars
from loopwright.runtime.io import editing, input, numerals, transfer
from loopwright.runtime.io.statement import Error, Statement, current

LOGICAL_WIDTH = 2


def start() -> None:
    statement = current()
    if transfer.prepare(statement, True, Word.FORMATTED):
        statement.transfer, statement.conclude = _transfer, _conclude
        statement.set_number(Specifier.SIZE, 0)
    statement.survives()


@inline
def data_edit(statement: Statement, has_item: bool) -> Edit | None:
    while not statement.status and (edit := editing.next_edit(statement, has_item)) is not None:
        if edit.code <= Code.A:
            return edit
        if edit.code == Code.LITERAL:
            editing.object_at(statement, b"Constant string in input format", edit.offset)
        else:
            input.leave_record(statement)
    return None


def _field(statement: Statement, width: int, ends_at_separator: bool) -> bytes:
    """Shorter than the width if the record ends first."""
    first = min(statement.position, statement.length)
    text = (statement.line + first).view(min(width, statement.length - first))
    if ends_at_separator:
        separator = statement.separator
        for index in range(len(text)):
            if text[index] == separator:
                statement.position += index + 1
                statement.numbers[Specifier.SIZE] += index
                return text[:index]
    statement.position += width
    statement.numbers[Specifier.SIZE] += len(text)
    if len(text) < width and (not statement.is_advancing or statement.words[Specifier.PAD] == Word.NO):
        if statement.is_internal and not statement.length:
            statement.reach_end_of_file()
        statement.fail(Error.END_OF_RECORD, "End of record")
    return text


def _transfer(statement: Statement, category: int, data: bytes) -> None:
    if category == Category.COMPLEX:
        _transfer(statement, Category.REAL, data[: len(data) // 2])
        category, data = Category.REAL, data[len(data) // 2 :]
    if (edit := data_edit(statement, True)) is None or not editing.suits(statement, edit, category):
        return
    if not edit.width:
        editing.object_at(statement, b"Positive width required in format", edit.offset)
    elif input.require_record(statement):
        is_text = edit.code == Code.A or (edit.code == Code.G and category == Category.CHARACTER)
        width = edit.width if edit.width > 0 else len(data) if is_text else LOGICAL_WIDTH
        text = _field(statement, width, not is_text)
        if statement.status and statement.words[Specifier.PAD] == Word.NO:
            return
        if is_text:
            # Like gfortran, this takes the right of what is there, and not of a field that is padded first.
            scalars.set_text(data, text[max(len(text) - len(data), 0) :])
        else:
            _convert(statement, edit, category, scalars.unindented(text), data)


def _convert(statement: Statement, edit: Edit, category: int, text: bytes, data: bytes) -> None:
    code, blanks_are_zeros, error = edit.code, statement.words[Specifier.BLANK] == Word.ZERO, 0
    if code in (Code.B, Code.O, Code.Z):
        error = numerals.read_in_base(text, data, 1 << editing.bits_per_digit(code), blanks_are_zeros)
    elif category == Category.REAL:
        if not numerals.read_real(statement, text, data, edit.digits, False):
            statement.fail(Error.READ_VALUE, "Bad value during floating point read")
    elif code == Code.L or category == Category.LOGICAL:
        if not numerals.read_logical(text, data):
            statement.fail(Error.READ_VALUE, "Bad logical value")
    else:
        error = numerals.read_integer(text, data, blanks_are_zeros)
    if error:
        statement.fail(
            error, "$ during integer read", text=b"Bad value" if error == Error.READ_VALUE else b"Value overflowed"
        )


def _conclude(statement: Statement) -> None:
    data_edit(statement, False)
    input.conclude(statement)
    if statement.is_child and statement.outer is not None:
        statement.outer.numbers[Specifier.SIZE] += statement.numbers[Specifier.SIZE]
