"""`write` with a format."""

from __future__ import annotations

from loopwright.dialects.io.codes import Category
from loopwright.frontends.fortran.io.formats import ABSENT, Code, Edit
from loopwright.frontends.python.native import inline
from loopwright.runtime import scalars
from loopwright.runtime.io import editing, fields, output, reals
from loopwright.runtime.io.statement import Statement, current


def start() -> None:
    statement = current()
    if output.prepare(statement):
        statement.transfer, statement.conclude = _transfer, _conclude
    statement.survives()


@inline
def data_edit(statement: Statement, has_item: bool) -> Edit | None:
    while not statement.status and (edit := editing.next_edit(statement, has_item)) is not None:
        if edit.code <= Code.A:
            return edit
        if edit.code == Code.LITERAL:
            _literal(statement, edit)
        elif edit.code == Code.SLASH or not statement.has_dollar:
            output.next_record(statement)
    return None


def _literal(statement: Statement, edit: Edit) -> None:
    text = statement.format[edit.offset : edit.offset + edit.width]
    if edit.digits == ABSENT:
        output.put(statement, text)
        return
    while text:
        output.put_character(statement, text[0])
        text = text[2:] if text[0] == edit.digits else text[1:]


def _transfer(statement: Statement, category: int, data: bytes) -> None:
    if category == Category.COMPLEX:
        _transfer(statement, Category.REAL, data[: len(data) // 2])
        category, data = Category.REAL, data[len(data) // 2 :]
    if (edit := data_edit(statement, True)) is None or not editing.suits(statement, edit, category):
        return
    code, width, least_digits = edit.code, edit.width, 1 if edit.digits == ABSENT else edit.digits
    if code in (Code.B, Code.O, Code.Z):
        fields.write_bits(statement, data, editing.bits_per_digit(code), width, least_digits)
    elif code == Code.A or category == Category.CHARACTER:
        fields.write_string(statement, data, width if width > 0 else len(data))
    elif category == Category.REAL:
        reals.write(statement, edit, data)
    elif code == Code.L or category == Category.LOGICAL:
        fields.write_logical(statement, scalars.integer_in(data) != 0, max(width, 1))
    else:
        fields.write_stored_integer(statement, data, width, 1 if code == Code.G else least_digits)


def _conclude(statement: Statement) -> None:
    data_edit(statement, False)
    output.conclude(statement)
