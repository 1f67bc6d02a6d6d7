"""List-directed input."""

from __future__ import annotations

from loopwright.dialects.io.codes import Category, Word
from loopwright.runtime import scalars
from loopwright.runtime.io import input, numerals, scanning, transfer
from loopwright.runtime.io.statement import Error, Statement, current


def start() -> None:
    statement = current()
    prepare(statement)
    statement.survives()


def prepare(statement: Statement) -> bool:
    if not transfer.prepare(statement, True, Word.FORMATTED):
        return False
    statement.transfer, statement.conclude = _transfer, input.conclude
    return True


def _transfer(statement: Statement, category: int, data: bytes) -> None:
    if not scanning.next_value(statement, category):
        return
    # Quotes are no part of any number.
    text, item = b"'" if statement.is_quoted else statement.value, statement.item_count
    match category:
        case Category.INTEGER:
            if (error := numerals.read_integer(text, data, False)) == Error.READ_OVERFLOW:
                statement.fail(Error.READ_VALUE, "Integer overflow while reading item #", item)
            elif error:
                statement.fail(error, "Bad integer for item # in list input", item)
        case Category.REAL:
            if not numerals.read_real(statement, text, data, 0, True):
                statement.fail(Error.READ_VALUE, "Bad real number in item # of list input", item)
        case Category.COMPLEX:
            if not _read_complex(statement, text, data):
                statement.fail(Error.READ_VALUE, "Bad complex value in item # of list input", item)
        case Category.LOGICAL:
            if not numerals.read_logical(text, data):
                statement.fail(Error.READ_VALUE, "Bad logical value while reading item #", item)
        case _:
            scalars.set_text(data, statement.value)


def _read_complex(statement: Statement, text: bytes, data: bytes) -> bool:
    middle, size = 0, len(data) // 2
    while middle < len(text) and text[middle] != statement.separator:
        middle += 1
    if text[0] != ord("(") or middle >= len(text) - 1 or not _read_part(statement, text[1:middle], data[:size]):
        return False
    return _read_part(statement, text[middle + 1 : len(text) - 1], data[size:])


def _read_part(statement: Statement, text: bytes, data: bytes) -> bool:
    while text and scanning.is_space(text[0]):
        text = text[1:]
    while text and scanning.is_space(text[len(text) - 1]):
        text = text[: len(text) - 1]
    for character in text:
        if scanning.is_space(character):
            return False
    return numerals.read_real(statement, text, data, 0, True)
