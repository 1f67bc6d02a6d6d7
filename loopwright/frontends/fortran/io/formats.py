"""Parses a format into a table of edit descriptors.

This is written in the runtime's subset of Python and runs in two ways: in the compiler for constant formats, and
compiled into the program for the others.
"""

from __future__ import annotations

from enum import IntEnum

from loopwright.frontends.python.native import I32, Pointer, Record

ABSENT = -1
UNLIMITED = -1
DEEPEST_GROUP = 32
LARGEST_NUMBER = (1 << 31) - 1


class Code(IntEnum):
    # Those that transfer an item come first.
    I, B, O, Z, F, E, EN, ES, EX, D, G, L, DT, A = range(14)  # noqa: E741
    LITERAL, X, T, TL, SLASH, COLON, P, DOLLAR = range(14, 22)
    S, SP, SS, BN, BZ, DC, DP, RU, RD, RZ, RN, RC, RP = range(22, 35)
    OPEN, CLOSE, END = range(35, 38)


NAMES = b"".join(code.name.encode().ljust(2) if len(code.name) <= 2 else b"  " for code in Code)
"""Two characters for each code."""


class Edit(Record):
    """A literal is the `width` characters at `offset`, in which the quote `digits` is doubled, unless that is absent.

    DT has its string in the same way, and its list of values at the offset `exponent`.
    The `width` of `CLOSE` is the index of its `OPEN`, and that of `END` is where the format reverts to.
    """

    code: I32
    repeat: I32
    width: I32
    digits: I32
    exponent: I32
    offset: I32


class Parser(Record):
    text: bytes
    position: int
    edits: Pointer[Edit]
    count: int
    problem: bytes
    """What is wrong at `position`, if anything."""

    def parse(self, text: bytes, edits: Pointer[Edit]) -> None:
        """`edits` needs room for one more than the text has characters."""
        self.text, self.position, self.edits, self.count, self.problem = text, 0, edits, 0, b""
        if not self._accept(ord("(")):
            self._object(b"Missing initial left parenthesis in format")
            return
        reversion = self._items(0)
        self._add(Code.END, 1).width = reversion

    def _peek(self) -> int:
        """The next character that is not blank, in upper case; zero at the end or after an error."""
        while not self.problem and self.position < len(self.text):
            character = self.text[self.position]
            if character not in b" \t":
                return character - 32 if ord("a") <= character <= ord("z") else character
            self.position += 1
        return 0

    def _accept(self, character: int) -> bool:
        if self._peek() != character:
            return False
        self.position += 1
        return True

    def _object(self, problem: bytes) -> None:
        self.problem = self.problem or problem

    def _number(self) -> int:
        number = ABSENT
        while ord("0") <= self._peek() <= ord("9"):
            number = max(number, 0) * 10 + self._peek() - ord("0")
            self.position += 1
            if number > LARGEST_NUMBER:
                self._object(b"Number too large in format")
        return number

    def _add(self, code: int, repeat: int) -> Edit:
        edit = self.edits[self.count]
        self.count += 1
        edit.code, edit.repeat, edit.offset = code, repeat, self.position
        edit.width = edit.digits = edit.exponent = ABSENT
        return edit

    def _items(self, depth: int) -> int:
        """Parses up to a right parenthesis, and gives the index of the last group, or else of the start."""
        last_group = 0
        while not self.problem and not self._accept(ord(")")):
            if self._accept(ord(",")):
                continue
            first = self.count
            self._item(depth)
            if self.count > first and self.edits[first].code == Code.OPEN:
                last_group = first
        return last_group

    def _item(self, depth: int) -> None:
        is_negative = self._accept(ord("-"))
        is_signed = is_negative or self._accept(ord("+"))
        is_unlimited = not is_signed and self._accept(ord("*"))
        number = ABSENT if is_unlimited else self._number()
        character = self._peek()
        if character == ord("P") and number != ABSENT:
            self.position += 1
            self._add(Code.P, 1).width = -number if is_negative else number
        elif is_signed:
            self._object(b"Expected P edit descriptor in format")
        elif is_unlimited and character != ord("("):
            self._object(b"Left parenthesis required after '*'")
        elif number == 0:
            self._object(b"Zero is not a valid count in format")
        elif character == 0:
            self._object(b"Unexpected end of format string")
        elif character == ord("("):
            self._group(UNLIMITED if is_unlimited else max(number, 1), depth)
        elif character == ord("H") and number != ABSENT:
            self._hollerith(number)
        elif character in b"'\"" and number == ABSENT:
            self._string(self._add(Code.LITERAL, 1))
        else:
            self._descriptor(number)

    def _group(self, repeat: int, depth: int) -> None:
        if depth == DEEPEST_GROUP:
            self._object(b"Groups are nested too deeply in format")
            return
        self.position += 1
        opening = self.count
        self._add(Code.OPEN, repeat)
        self._items(depth + 1)
        has_data = False
        for index in range(opening, self.count):
            has_data = has_data or self.edits[index].code <= Code.A
        if repeat == UNLIMITED and not has_data:
            self._object(b"'*' requires at least one associated data descriptor")
        if not self.problem:
            self._add(Code.CLOSE, 1).width = opening

    def _hollerith(self, length: int) -> None:
        self.position += 1
        if self.position + length > len(self.text):
            self._object(b"Unterminated Hollerith constant in format")
        else:
            self._add(Code.LITERAL, 1).width = length
            self.position += length

    def _string(self, edit: Edit) -> None:
        quote = self._peek()
        self.position += 1
        edit.offset = self.position
        while self.position < len(self.text):
            self.position += 1
            if self.text[self.position - 1] == quote:
                if self.position == len(self.text) or self.text[self.position] != quote:
                    edit.width = self.position - 1 - edit.offset
                    return
                edit.digits = quote
                self.position += 1
        self._object(b"Unterminated character constant in format")

    def _code(self) -> int:
        """Takes the longest name of a descriptor that stands here."""
        first, start = self._peek(), self.position
        self.position += 1
        second, found = self._peek(), ABSENT
        if first == ord("T") and self._accept(ord("R")):
            return Code.X
        for code in range(Code.OPEN):
            if NAMES[2 * code] == first and NAMES[2 * code + 1] == second:
                self.position += 1
                return code
            if NAMES[2 * code] == first and NAMES[2 * code + 1] == ord(" ") and code != Code.P:
                found = code
        if first in b"/:$":
            return Code.SLASH if first == ord("/") else Code.COLON if first == ord(":") else Code.DOLLAR
        if found == ABSENT:
            self.position = start
        return found

    def _descriptor(self, count: int) -> None:
        start, is_x = self.position, self._peek() == ord("X")
        code = self._code()
        if code == ABSENT or (count != ABSENT and code > Code.A and code != Code.SLASH and not is_x):
            self.position = start
            self._object(b"Unexpected element in format")
            return
        edit = self._add(code, 1 if is_x else max(count, 1))
        edit.offset = start
        if is_x:
            edit.width = max(count, 1)
        elif code == Code.DT:
            self._defined(edit)
        elif code <= Code.A or code in (Code.X, Code.T, Code.TL):
            edit.width = self._number()
            self._check_width(edit)
            if code < Code.L:
                self._precision(edit)

    def _defined(self, edit: Edit) -> None:
        edit.width = 0
        if self._peek() in b"'\"":
            self._string(edit)
        if not self._accept(ord("(")):
            return
        edit.exponent, is_first = self.position, True
        while is_first or self._accept(ord(",")):
            is_first = False
            if self._peek() in b"+-":
                self.position += 1
            if self._number() == ABSENT:
                self._object(b"Expected an integer in the list of a DT descriptor")
        if not self._accept(ord(")")):
            self._object(b"Right parenthesis expected in the list of a DT descriptor")

    def _check_width(self, edit: Edit) -> None:
        if edit.code in (Code.A, Code.L):
            if edit.width == 0 and edit.code == Code.A:
                self._object(b"Positive width required in format")
        elif edit.code > Code.A and edit.width <= 0:
            self._object(b"Positive width required with T descriptor")
        elif edit.width == ABSENT:
            self._object(b"Nonnegative width required in format")

    def _precision(self, edit: Edit) -> None:
        if not self._accept(ord(".")):
            if edit.code >= Code.F and (edit.code != Code.G or edit.width != 0):
                self._object(b"Period required in format")
            return
        edit.digits = self._number()
        if edit.digits == ABSENT:
            self._object(b"Nonnegative width required in format")
        elif edit.code > Code.F and edit.code != Code.D and self._accept(ord("E")):
            edit.exponent = self._number()
            if edit.exponent == ABSENT:
                self._object(b"Positive exponent width required in format")
