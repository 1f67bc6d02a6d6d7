"""Takes the values of specifiers, and gives the answers to them."""

from __future__ import annotations

from loopwright.dialects.io.codes import CHOICES, Specifier, Word
from loopwright.frontends.python.native import c_string, start_of, table
from loopwright.runtime import scalars
from loopwright.runtime.io.statement import Error, current

WORDS = len(Word)
WIDTH = max(len(each.name) for each in Word) + 1
SPELLINGS = b"".join(each.spelling.encode().ljust(WIDTH, b"\0") for each in Word)
KEYWORDS = b"".join(each.name.encode().ljust(WIDTH, b"\0") for each in CHOICES)
ALLOWED = table(int, (sum(1 << word for word in words) for words in CHOICES.values()))


def _entry(texts: bytes, index: int) -> bytes:
    return c_string(start_of(texts) + index * WIDTH).encode()


def keyword(specifier: int) -> bytes:
    return _entry(KEYWORDS, specifier)


def give_number(specifier: int, number: int) -> None:
    current().set_number(specifier, number)


def give_word(specifier: int, word: int) -> None:
    current().set_word(specifier, word)


def give_text(specifier: int, text: bytes) -> None:
    statement, text = current(), scalars.trimmed(text)
    if specifier == Specifier.FILE:
        statement.set_number(specifier, 0)
        statement.append(statement.file_name, text)
        return
    for word in range(WORDS):
        if ALLOWED[specifier] >> word & 1 and scalars.same_word(text, _entry(SPELLINGS, word)):
            statement.set_word(specifier, word)
            return
    kind = b"data transfer" if specifier == Specifier.ADVANCE or specifier < Specifier.ACCESS else b"OPEN"
    statement.fail(Error.BAD_OPTION, "Bad $ parameter in % statement", 0, keyword(specifier), kind)


def answer(specifier: int, variable: bytes) -> None:
    """Leaves the variable alone if there is no answer."""
    statement = current()
    if not statement.complete():
        return
    if specifier == Specifier.IOSTAT:
        scalars.set_integer(variable, statement.status)
    elif specifier == Specifier.IOMSG:
        if statement.status:
            scalars.set_text(variable, c_string(statement.message).encode())
    elif specifier == Specifier.ID:
        scalars.set_integer(variable, 0)
    elif not statement.has(specifier):
        return
    elif specifier == Specifier.NAME:
        scalars.set_text(variable, statement.file_name.content)
    elif word := statement.words[specifier]:
        scalars.set_text(variable, _entry(SPELLINGS, word))
    else:
        scalars.set_integer(variable, statement.numbers[specifier])
