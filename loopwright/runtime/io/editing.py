"""Steps through a parsed format."""

from __future__ import annotations

from loopwright.dialects.io.codes import Category, Specifier, Word
from loopwright.frontends.fortran.io.formats import Code, Edit
from loopwright.frontends.python.native import U8, Pointer, buffer, c_string, inline, start_of, table
from loopwright.runtime import libc, scalars
from loopwright.runtime.io.statement import LONGEST_MESSAGE, Error, Statement, current

_MODES = {
    Code.S: (Specifier.SIGN, Word.PROCESSOR_DEFINED),
    Code.SP: (Specifier.SIGN, Word.PLUS),
    Code.SS: (Specifier.SIGN, Word.SUPPRESS),
    Code.BN: (Specifier.BLANK, Word.NULL),
    Code.BZ: (Specifier.BLANK, Word.ZERO),
    Code.DC: (Specifier.DECIMAL, Word.COMMA),
    Code.DP: (Specifier.DECIMAL, Word.POINT),
    Code.RU: (Specifier.ROUND, Word.UP),
    Code.RD: (Specifier.ROUND, Word.DOWN),
    Code.RZ: (Specifier.ROUND, Word.ZERO),
    Code.RN: (Specifier.ROUND, Word.NEAREST),
    Code.RC: (Specifier.ROUND, Word.COMPATIBLE),
    Code.RP: (Specifier.ROUND, Word.PROCESSOR_DEFINED),
}
MODE_OF_CODE = table(U8, (specifier for specifier, _ in _MODES.values()))
WORD_OF_CODE = table(U8, (word for _, word in _MODES.values()))
NAME_WIDTH = 10
CATEGORY_NAMES = b"".join(each.name.encode().ljust(NAME_WIDTH) for each in Category)
WIDEST_EXCERPT = 80


def use(edits: Pointer[Edit], text: bytes) -> None:
    statement = current()
    statement.edits, statement.format = edits, text


@inline
def next_edit(statement: Statement, has_item: bool) -> Edit | None:
    """The next that transfers an item or a literal, or ends a record. None where the format stops."""
    edit = statement.edits[statement.edit_index]
    if edit.code > Code.LITERAL:
        return follow_controls(statement, has_item)
    _count_use(statement, edit)
    return edit if has_item or edit.code == Code.LITERAL else None


@inline
def _count_use(statement: Statement, edit: Edit) -> None:
    statement.repeats_left = (statement.repeats_left or edit.repeat) - 1
    if not statement.repeats_left:
        statement.edit_index += 1


def put_back(statement: Statement) -> None:
    """Undoes the last use of an edit."""
    statement.edit_index -= statement.repeats_left == 0
    statement.repeats_left += 1


def follow_controls(statement: Statement, has_item: bool) -> Edit | None:
    while True:
        edit = statement.edits[statement.edit_index]
        if edit.code <= Code.LITERAL or edit.code == Code.SLASH:
            _count_use(statement, edit)
            return edit if has_item or edit.code > Code.A else None
        if not has_item and edit.code in (Code.COLON, Code.END):
            return None
        statement.edit_index += 1
        if edit.code == Code.END:
            return _revert(statement, edit)
        _control(statement, edit)


def _revert(statement: Statement, end: Edit) -> Edit | None:
    has_data = False
    for index in range(end.width, statement.edit_index):
        if has_data := statement.edits[index].code <= Code.A:
            break
    if not has_data:
        statement.fail(Error.FORMAT, "Insufficient data descriptors in format after reversion")
        return None
    statement.edit_index = end.width
    return end


def _control(statement: Statement, edit: Edit) -> None:
    match edit.code:
        case Code.OPEN:
            statement.group_counts[statement.depth] = edit.repeat
            statement.depth += 1
        case Code.CLOSE:
            statement.group_counts[statement.depth - 1] -= 1
            if statement.group_counts[statement.depth - 1]:
                statement.edit_index = edit.width + 1
            else:
                statement.depth -= 1
        case Code.X:
            statement.position += edit.width
        case Code.T:
            statement.position = statement.tab_limit + edit.width - 1
        case Code.TL:
            statement.position = max(statement.position - edit.width, statement.tab_limit)
        case Code.P:
            statement.scale = edit.width
        case Code.DOLLAR:
            statement.has_dollar = True
            statement.is_advancing = statement.is_advancing and statement.is_reading
        case Code.COLON:
            pass
        case _:
            statement.words[MODE_OF_CODE[edit.code - Code.S]] = WORD_OF_CODE[edit.code - Code.S]


@inline
def bits_per_digit(code: int) -> int:
    return 1 if code == Code.B else 3 if code == Code.O else 4


@inline
def suits(statement: Statement, edit: Edit, category: int) -> bool:
    if edit.code == Code.I:
        return category == Category.INTEGER or mismatch(statement, edit, Category.INTEGER, category)
    if Code.F <= edit.code <= Code.D:
        return category == Category.REAL or mismatch(statement, edit, Category.REAL, category)
    if edit.code == Code.L and category != Category.INTEGER:
        return category == Category.LOGICAL or mismatch(statement, edit, Category.LOGICAL, category)
    return edit.code != Code.DT or mismatch(statement, edit, Category.DERIVED, category)


def mismatch(statement: Statement, edit: Edit, wanted: int, category: int) -> bool:
    problem = buffer(U8, LONGEST_MESSAGE)
    template = "Expected %.*s for item %ld in formatted transfer, got %.*s"
    libc.snprintf(problem, LONGEST_MESSAGE, template, _name(wanted), statement.item_count, _name(category))
    object_at(statement, c_string(problem).encode(), edit.offset)
    return False


def _name(category: int) -> tuple[int, Pointer[U8]]:
    name = scalars.trimmed(CATEGORY_NAMES[category * NAME_WIDTH : (category + 1) * NAME_WIDTH])
    return len(name), start_of(name)


def object_at(statement: Statement, problem: bytes, offset: int) -> None:
    """Fails with the format and a caret under it."""
    first = max(offset - WIDEST_EXCERPT + 1, 0)
    excerpt = scalars.trimmed(statement.format[first : min(first + WIDEST_EXCERPT, len(statement.format))])
    picture = buffer(U8, LONGEST_MESSAGE)
    libc.snprintf(picture, LONGEST_MESSAGE, "%.*s\n%*s^", len(excerpt), start_of(excerpt), offset - first, "")
    statement.fail(Error.FORMAT, "$\n%", 0, problem, c_string(picture).encode())
