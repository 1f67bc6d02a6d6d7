"""Splits list-directed and namelist input into values."""

from __future__ import annotations

from loopwright.dialects.io.codes import Category
from loopwright.frontends.python.native import NULL, U8, Pointer, inline, start_of, table
from loopwright.runtime import scalars
from loopwright.runtime.io import input
from loopwright.runtime.io.statement import Error, Statement
from loopwright.runtime.scalars import is_digit, upper

END = -1
MOST_REPEATS = 200_000_000
MAY_END_VALUE = table(bool, (each in b" \t\r\n,;/!" for each in range(256)))


@inline
def rest(statement: Statement) -> bytes:
    return (statement.line + statement.position).view(max(statement.length - statement.position, 0))


@inline
def is_space(character: int) -> bool:
    return character in b" \t\r\n"


@inline
def is_separator(statement: Statement, character: int) -> bool:
    return character == statement.separator or character == ord(";")


@inline
def _is_letter(character: int) -> bool:
    return ord("A") <= upper(character) <= ord("Z")


@inline
def _is_in_name(character: int) -> bool:
    return _is_letter(character) or is_digit(character) or character == ord("_")


@inline
def ends_value(statement: Statement, character: int) -> bool:
    if not MAY_END_VALUE[character]:
        return False
    return statement.is_namelist if character == ord("!") else character != ord(",") or character == statement.separator


def skip_spaces(statement: Statement) -> int:
    """Also ends of records, and a namelist's comments. Gives the character that follows, or `END`."""
    while input.require_record(statement):
        text, index = rest(statement), 0
        while index < len(text) and is_space(text[index]):
            index += 1
        if index < len(text) and not (text[index] == ord("!") and statement.is_namelist):
            statement.position += index
            return text[index]
        input.leave_record(statement)
    return END


@inline
def skip_separator(statement: Statement) -> int:
    """Goes to the start of the next value, and gives the character there."""
    character = skip_spaces(statement)
    # As in gfortran, a comma that follows blank records begins no null value.
    is_due = statement.has_value or (statement.record_index > 0 and not statement.is_namelist)
    if is_due and is_separator(statement, character):
        statement.position += 1
        character = skip_spaces(statement)
    statement.has_value = True
    return character


def name_length(text: bytes) -> int:
    length = 0
    while length < len(text) and _is_in_name(text[length]):
        length += 1
    return length


@inline
def next_value(statement: Statement, category: int) -> bool:
    """Sets the statement's `value`. False if the item stays as it is."""
    if statement.repeats_left:
        statement.repeats_left -= 1
        return bool(start_of(statement.value))
    if statement.is_stopped:
        return False
    character = skip_separator(statement)
    if character in (END, ord("/")) or (statement.is_namelist and _is_at_name(statement, category)):
        statement.is_stopped = True
        return False
    _take_repeat_count(statement)
    text, statement.is_quoted = rest(statement), False
    if not text or ends_value(statement, text[0]):
        nothing: Pointer[U8] = NULL
        statement.value = nothing.view(0)
        return False
    if text[0] in b"'\"" or (text[0] == ord("(") and category == Category.COMPLEX):
        take_enclosed(statement, text[0])
    else:
        length = 1
        while length < len(text) and not ends_value(statement, text[length]):
            length += 1
        statement.value = text[:length]
        statement.position += length
        if statement.is_namelist and _is_letter(text[0]):
            return not _turns_out_a_name(statement)
    return not statement.status


def _turns_out_a_name(statement: Statement) -> bool:
    """A word such as `time` or `inf` is a value, unless a later record goes on with its `=`."""
    statement.token.length = 0
    statement.append(statement.token, statement.value)
    statement.value = statement.token.content
    statement.is_stopped = statement.has_name = skip_spaces(statement) in b"=%("
    return statement.has_name


def _is_at_name(statement: Statement, category: int) -> bool:
    text = rest(statement)
    if not _is_letter(text[0]):
        return text[0] in b"&$"
    word = text[: name_length(text)]
    after = text[len(word) :]
    while after and is_space(after[0]):
        after = after[1:]
    if after and after[0] in b"=%":
        return True
    if category == Category.LOGICAL:
        return upper(word[0]) not in b"TF" or (len(after) > 0 and after[0] == ord("("))
    is_special = scalars.same_word(word, b"nan") or scalars.same_word(word, b"inf")
    return category != Category.REAL or not (is_special or scalars.same_word(word, b"infinity"))


@inline
def _take_repeat_count(statement: Statement) -> None:
    text, length = rest(statement), 0
    while length < len(text) and is_digit(text[length]):
        length += 1
    if not 0 < length < len(text) or text[length] != ord("*"):
        return
    count = 0
    for character in text[:length]:
        count = min(count * 10 + (character & 15), MOST_REPEATS + 1)
    if not count or count > MOST_REPEATS:
        problem = b"Repeat count overflow" if count else b"Zero repeat count"
        statement.fail(Error.READ_VALUE, "$ in item # of list input", statement.item_count, problem)
    statement.repeats_left = count - 1
    statement.position += length + 1


def take_enclosed(statement: Statement, opening: int) -> None:
    """A string without its quotes, or a complex number with its parentheses. Either may go on in further records."""
    token, closing = statement.token, ord(")") if opening == ord("(") else opening
    token.length, statement.is_quoted = 0, opening == closing
    statement.position += statement.is_quoted
    depth = 0  # A part of a complex number may be `NaN(payload)`.
    while not statement.status and input.require_record(statement):
        text, length = rest(statement), 0
        while length < len(text) and (text[length] != closing or depth > 1):
            if not statement.is_quoted:
                depth += (text[length] == opening) - (text[length] == closing)
            length += 1
        if length == len(text):
            statement.append(token, text)
            input.leave_record(statement)
            continue
        is_doubled = statement.is_quoted and length + 1 < len(text) and text[length + 1] == closing
        statement.append(token, text[: length + (is_doubled or not statement.is_quoted)])
        statement.position += length + 1 + is_doubled
        if not is_doubled:
            break
    statement.value = token.content
    if not statement.status and (text := rest(statement)) and not ends_value(statement, text[0]):
        problem = (
            "Invalid string input in item #" if statement.is_quoted else "Bad complex value in item # of list input"
        )
        statement.fail(Error.READ_VALUE, problem, statement.item_count)
