"""A string value as a list of pieces that are not yet joined, so that most expressions need no temporary."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from operator import add, mul, sub
from typing import NamedTuple

from xdsl.dialects.builtin import IntegerType, Signedness, i64
from xdsl.ir import Attribute, SSAValue

from loopwright.analysis.linear import difference
from loopwright.analysis.places import may_overlap
from loopwright.dialects import prog

BYTE = IntegerType(8, Signedness.UNSIGNED)
BLANK = ord(" ")
_FOLDS: dict[str, Callable[[int, int], int]] = {"add": add, "sub": sub, "mul": mul, "min": min, "max": max}


class Stored(NamedTuple):
    """The first characters of a place or of a literal."""

    source: SSAValue
    length: prog.Operand

    @property
    def is_literal(self) -> bool:
        return not isinstance(self.source.type, prog.RefType)


class Fill(NamedTuple):
    """One character, repeated."""

    byte: prog.Operand
    length: prog.Operand


Text = Sequence[Stored | Fill]


def is_string(kind: Attribute) -> bool:
    return isinstance(kind, prog.CharacterType)


def known_length(place: SSAValue) -> int | None:
    op, size = place.owner, prog.size_of(prog.content_of(place))
    if size is None and isinstance(op, prog.SubstringOp) and (gap := difference(op.last, op.first)) is not None:
        return max(gap + 1, 0)
    return size


def reads(text: Text, place: SSAValue) -> bool:
    return any(isinstance(each, Stored) and not each.is_literal and may_overlap(each.source, place) for each in text)


class TextBuilder(prog.Builder):
    def fold(self, function: str, left: prog.Operand, right: prog.Operand) -> prog.Operand:
        """Arithmetic on lengths, which stay Python numbers while they are known."""
        if isinstance(left, int) and isinstance(right, int):
            return _FOLDS[function](left, right)
        if function == "sub" and left is right:
            return 0
        if function in ("add", "sub") and right == 0:
            return left
        return right if function == "add" and left == 0 else self.apply(function, left, right)

    def whole(self, source: SSAValue) -> Stored:
        length = known_length(source)
        return Stored(source, self.inquire(prog.Inquiry.ELEMENT_SIZE, source) if length is None else length)

    def length(self, text: Text) -> prog.Operand:
        total: prog.Operand = 0
        for piece in text:
            total = self.fold("add", total, piece.length)
        return total

    def part(self, place: SSAValue, skipped: prog.Operand, length: prog.Operand) -> SSAValue:
        if skipped == 0 and length == prog.size_of(prog.content_of(place)):
            return place
        first, last = (self.operand(self.fold("add", skipped, count), i64) for count in (1, length))
        return self.value(prog.SubstringOp(place, first, last, length if isinstance(length, int) else None))

    def byte(self, text: Text) -> SSAValue:
        """The first character."""
        piece = text[0] if len(text) == 1 else self.joined(text)
        if isinstance(piece, Fill):
            return self.operand(piece.byte, BYTE)
        op = piece.source.owner
        if isinstance(op, prog.ConstantOp):
            return self.constant((op.content or b" ")[0], BYTE)
        return self.load(self.value(prog.CastOp(piece.source, BYTE)))

    def ask(self, function: str, *operands: Stored | SSAValue, result: Attribute | None = i64) -> prog.CallOp:
        """Calls the runtime. A function that gives nothing writes its first operand."""
        listed = [value for each in operands for value in (each if isinstance(each, Stored) else [each])]
        return self.call_on_bytes(f"lw_strings_{function}", listed, result)

    def call_on_bytes(
        self, symbol: str, operands: Sequence[prog.Operand], result: Attribute | None = None
    ) -> prog.CallOp:
        call = self.call(symbol, *operands, result=result, flags=("pure", "const", "infallible"))
        in_memory = [is_string(prog.content_of(value)) for value in call.values]
        call.set(
            passing=prog.words(prog.Passing.REFERENCE if each else prog.Passing.VALUE for each in in_memory),
            intents=prog.words(["in" if result else "inout", *["in"] * (len(operands) - 1)]),
        )
        return call

    def room(self, length: prog.Operand) -> SSAValue:
        if isinstance(length, int):
            return self.variable("text", prog.character(length), flags=["temporary"])
        return self.variable("text", prog.character(None), lambda: [length], flags=["temporary"])

    def copied(self, text: Text) -> Stored:
        length = self.length(text)
        place = self.room(length)
        self.write(text, Stored(place, length), fits=True)
        return Stored(place, length)

    def joined(self, text: Text) -> Stored:
        return text[0] if len(text) == 1 and isinstance(text[0], Stored) else self.copied(text)

    def in_place(self, text: Text) -> Stored:
        """As `joined`, but never a literal."""
        piece = self.joined(text)
        return self.copied(text) if piece.is_literal else piece

    def exactly(self, piece: Stored) -> SSAValue:
        """A place or literal whose own length is the piece's."""
        if piece.is_literal and piece.length == known_length(piece.source):
            return piece.source
        return self.part(self.in_place([piece]).source, 0, piece.length)

    def write(self, text: Text, target: Stored, fits: bool = False) -> None:
        """Cuts or pads the text, unless it `fits`. Only its first piece may overlap the target."""
        done: prog.Operand = 0
        for piece in text:
            count = piece.length if fits else self.fold("min", piece.length, self.fold("sub", target.length, done))
            self._put(piece, target.source, done, count)
            done = self.fold("add", done, count)
        if not fits:
            self._put(Fill(BLANK, 0), target.source, done, self.fold("sub", target.length, done))

    def _put(self, piece: Stored | Fill, target: SSAValue, skipped: prog.Operand, count: prog.Operand) -> None:
        if count == 0:
            return
        start = target if skipped == 0 else self.part(target, skipped, count)
        if count == 1:
            self.store(self.byte([piece]), self.value(prog.CastOp(start, BYTE)))
        elif isinstance(piece, Fill):
            self.call_on_bytes("memset", [start, self.operand(piece.byte, BYTE), count])
        else:
            self.call_on_bytes("memmove", [start, piece.source, count])
