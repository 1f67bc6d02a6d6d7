"""Writes reals under F, E, EN, ES, EX, D and G."""

from __future__ import annotations

from loopwright.dialects.io.codes import Specifier, Word
from loopwright.frontends.fortran.io.formats import ABSENT, Code, Edit
from loopwright.frontends.python.native import NULL, U8, Pointer, buffer, inline, reinterpret, start_of
from loopwright.runtime import libc, scalars
from loopwright.runtime.io import digits, output
from loopwright.runtime.io.statement import Error, Statement
from loopwright.runtime.scalars import BLANK, INFINITY

TOO_LONG = 1 << 40


class Figure(digits.Decimal):
    """A real as it will appear."""

    sign: int
    word: bytes
    """What stands in place of the digits of a number that is not finite."""
    before: int
    """Digits before the point."""
    first: int
    """The index among the digits of the first that is shown; negative if zeros come before them."""
    after: int
    letter: int
    exponent: int
    exponent_digits: int
    blanks: int
    """After the number."""

    @property
    @inline
    def length(self) -> int:
        exponent = (self.letter != 0) + 1 + self.exponent_digits if self.exponent_digits else 0
        return (self.sign != 0) + (len(self.word) or self.before + 1 + self.after + exponent) + self.blanks

    def show_leading_zero(self) -> None:
        if not self.before and not self.word:
            self.before, self.first = 1, self.first - 1

    def emit(self, statement: Statement, target: Pointer[U8]) -> None:
        if self.sign:
            target[0] = self.sign
            target += 1
        if self.word:
            libc.memcpy(target, start_of(self.word), len(self.word))
            return
        self.put(target, self.first, self.before)
        target[self.before] = ord(",") if statement.words[Specifier.DECIMAL] == Word.COMMA else ord(".")
        self.put(target + self.before + 1, self.first + self.before, self.after)
        target += self.before + 1 + self.after
        if self.exponent_digits:
            if self.letter:
                target[0] = self.letter
                target += 1
            target[0] = ord("-") if self.exponent < 0 else ord("+")
            digits.put_digits(target + 1, self.exponent_digits, abs(self.exponent))
        elif self.blanks:
            libc.memset(target, BLANK, self.blanks)

    @inline
    def begin(self, statement: Statement, data: bytes, width: int) -> bool:
        """Tells whether the number is finite; if not, the figure is complete."""
        value = scalars.real_in(data)
        if len(data) == scalars.QUADRUPLE:
            self.quadruple = start_of(data)
        plus = ord("+") if statement.words[Specifier.SIGN] == Word.PLUS else 0
        self.sign = ord("-") if reinterpret(value, int) < 0 else plus
        if abs(value) < INFINITY:
            return True
        self.spell_out(value, width)
        return False

    def spell_out(self, value: float, width: int) -> None:
        if value != value:
            self.sign, self.word = 0, b"NaN"
            return
        self.word = b"Infinity" if width >= len(b"Infinity") + (self.sign != 0) else b"Inf"
        if self.sign == ord("+") and width == len(self.word):
            self.sign = 0

    @inline
    def lay_out_fixed(self, places: int) -> None:
        self.before, self.first, self.after = max(self.point, 0), min(self.point, 0), places

    def lay_out_exponent(self, before: int, places: int, wanted_digits: int, is_minimal: bool) -> None:
        """A negative `before` asks for zeros after the point."""
        self.before, self.first, self.after = max(before, 0), min(before, 0), places
        self.exponent = self.point - before if self.count else 0
        self.letter = self.letter or ord("E")
        needed = max(digits.count_digits(abs(self.exponent)), 1)
        if wanted_digits > 0:
            self.exponent_digits = wanted_digits if needed <= wanted_digits else TOO_LONG
        elif wanted_digits == 0 or is_minimal:
            self.exponent_digits = needed if self.exponent or not is_minimal else 0
        else:
            self.exponent_digits = max(needed, 2) if needed <= 3 else TOO_LONG
            self.letter = self.letter if needed <= 2 else 0


def write(statement: Statement, edit: Edit, data: bytes) -> None:
    value, size = scalars.real_in(data), len(data)
    figure = Figure()
    figure.digits = buffer(U8, digits.ROOM)
    if figure.begin(statement, data, edit.width):
        if edit.code == Code.F:
            _fixed(statement, figure, value, edit.digits)
        elif edit.code == Code.G:
            _general(statement, figure, value, edit, size)
        elif edit.code == Code.EX:
            _hexadecimal(statement, figure, value, edit)
        else:
            _exponential(statement, figure, value, edit.code, edit.digits, edit)
    room = edit.width or (0 if edit.code == Code.F else listed_width(size))
    if figure.length < room or not figure.after:
        figure.show_leading_zero()
    length = figure.length
    if figure.blanks and length > edit.width:
        output.fill(statement, ord("*"), edit.width)
    elif not statement.status and (target := output.field(statement, edit.width or (length >= TOO_LONG), length)):
        figure.emit(statement, target)


def _fixed(statement: Statement, figure: Figure, value: float, places: int) -> None:
    figure.round_to_places(value, places + statement.scale, statement.words[Specifier.ROUND])
    if figure.count:
        figure.point += statement.scale
    figure.lay_out_fixed(places)


def _exponential(statement: Statement, figure: Figure, value: float, code: int, places: int, edit: Edit) -> None:
    mode, before = statement.words[Specifier.ROUND], statement.scale
    if code == Code.ES:
        before = 1
        figure.round_to_significant(value, places + 1, mode)
    elif code == Code.EN:
        figure.round_to_significant(value, digits.QUICK_DIGITS, mode=Word.PROCESSOR_DEFINED)
        if figure.count and figure.digits[0] == ord("1"):
            figure.round_to_significant(value, 1, Word.ZERO)
        figure.round_to_significant(value, places + (figure.point - 1) % 3 + 1, mode)
        before = (figure.point - 1) % 3 + 1 if figure.count else 1
    elif places == 0 and before == 0:
        statement.fail(Error.FORMAT, "Precision not greater than zero in format specifier 'E' or 'D'")
    elif not -places < before < places + 2:
        statement.fail(Error.FORMAT, "Scale factor out of range in format specifier 'E' or 'D'")
    else:
        figure.round_to_significant(value, places + min(before, 1), mode)
        places -= max(before - 1, 0)
        before = before if figure.count or not edit.width else min(before, 1)
        figure.letter = ord("D") if code == Code.D else ord("E")
    figure.lay_out_exponent(before, places, edit.exponent, edit.width == 0)


@inline
def listed_width(size: int) -> int:
    return 25 if size == 8 else 16 if size == 4 else 45


@inline
def significant_digits(size: int) -> int:
    """Enough to read the same value back."""
    return 17 if size == 8 else 9 if size == 4 else 36


def _general(statement: Statement, figure: Figure, value: float, edit: Edit, size: int) -> None:
    wanted = significant_digits(size) if edit.digits == ABSENT else edit.digits
    if wanted:
        figure.round_to_significant(value, wanted, statement.words[Specifier.ROUND])
    if not wanted or not 0 <= figure.point <= wanted:
        _exponential(statement, figure, value, Code.E, wanted, edit)
        return
    figure.lay_out_fixed(wanted - (figure.point if figure.count else 1))
    if edit.width:
        figure.blanks = 4 if edit.exponent == ABSENT else edit.exponent + 2


def _hexadecimal(statement: Statement, figure: Figure, value: float, edit: Edit) -> None:
    places = min(edit.digits, digits.MOST_DIGITS - 20) or ABSENT
    if figure.quadruple:
        length = digits.print_quadruple(figure.digits, figure.quadruple, "%%.%ldA", places if places > 0 else 28)
    else:
        length = libc.snprintf(figure.digits, digits.ROOM, "%#.*A", places, abs(value))
    sign = length - 1
    while figure.digits[sign - 1] != ord("P"):
        sign -= 1
    figure.digits[len(b"0X1")] = ord(",") if statement.words[Specifier.DECIMAL] == Word.COMMA else ord(".")
    exponent, wanted = abs(int(libc.strtod(figure.digits + sign, NULL))), min(max(edit.exponent, 1), 20)
    length = sign + 1 + libc.snprintf(figure.digits + sign + 1, 21, "%0*ld", wanted, exponent)
    is_too_long = 0 < edit.exponent < length - sign - 1
    figure.word = figure.digits.view(TOO_LONG if is_too_long else length)


def lay_out_listed(statement: Statement, figure: Figure, data: bytes, is_part: bool = False) -> None:
    """As list-directed output has it, with blanks in place of an exponent that is not needed.

    The parts of a complex number differ a little.
    """
    if not figure.begin(statement, data, 0 if is_part else len(b"+Infinity")):
        return
    value, size = scalars.real_in(data), len(data)
    wanted, mode = significant_digits(size), statement.words[Specifier.ROUND]
    exponent_digits = 3 if size == 8 else 2 if size == 4 else 4
    figure.round_to_significant(value, wanted, mode)
    if 0 <= figure.point <= wanted:
        figure.lay_out_fixed(wanted - (figure.point if figure.count else 1))
        figure.show_leading_zero()
        figure.blanks = exponent_digits + 2
        return
    if is_part:
        figure.round_to_significant(value, wanted + is_part, mode)
    figure.lay_out_exponent(1, wanted + is_part - 1, exponent_digits, False)
