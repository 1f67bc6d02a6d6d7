"""Integers as strings of bits. The formulas work on unsigned types, and allow a shift by the whole width."""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import replace

from xdsl.dialects.builtin import IntegerType, Signedness
from xdsl.ir import SSAValue

from loopwright.dialects import prog
from loopwright.frontends.fortran.intrinsics.calls import Call
from loopwright.frontends.fortran.intrinsics.signatures import function, subroutine
from loopwright.frontends.fortran.semantics import constants
from loopwright.frontends.fortran.semantics.datatypes import INTEGER, LOGICAL, Category, Type, integer
from loopwright.frontends.fortran.semantics.typed import Constant, Expression

Number = SSAValue | int


def from_boz(given: Expression, kind: Type) -> Expression:
    """The number of this type with a BOZ constant's bits; any other expression itself."""
    if given.type.category is not Category.BOZ:
        return given
    assert isinstance(given, Constant) and isinstance(given.scalar, int)
    bits = given.scalar % (1 << 8 * kind.kind)
    return constants.decode(given.node, kind, (), bits.to_bytes(kind.kind, "little"))


class Bits:
    """Arithmetic on unsigned words that is done now on Python's integers, and built as ops on values.

    Each function is thus written once, for constants and for code.
    """

    def __init__(self, builder: prog.Builder, width: int) -> None:
        self.builder = builder
        self.width = width
        self.ones = (1 << width) - 1
        self.type = IntegerType(width, Signedness.UNSIGNED)

    def word(self, value: Number) -> Number:
        if isinstance(value, int):
            return value & self.ones
        known = prog.integer_value(value)
        return self.builder.convert(value, self.type) if known is None else known & self.ones

    def apply(self, function: str, left: Number, right: Number) -> Number:
        if not isinstance(left, int) or not isinstance(right, int):
            return self.builder.apply(function, left, right)
        name = {"shl": "lshift", "shr": "rshift", "and": "and_", "or": "or_"}.get(function, function)
        result: int = getattr(operator, name)(left, right) & self.ones
        return result

    def choose(self, condition: Number, one: Number, other: Number) -> Number:
        if isinstance(condition, int):
            return one if condition else other
        return self.builder.apply("select", condition, self.builder.operand(one, self.type), other)

    def shift(self, direction: str, value: Number, count: Number) -> Number:
        moved = self.apply(direction, value, self.apply("and", count, self.width - 1))
        return self.choose(self.apply("lt", count, self.width), moved, 0)

    def left(self, value: Number, count: Number) -> Number:
        return self.shift("shl", value, count)

    def right(self, value: Number, count: Number) -> Number:
        return self.shift("shr", value, count)

    def inverted(self, value: Number) -> Number:
        return self.apply("xor", value, self.ones)

    def is_negative(self, value: Number) -> Number:
        return self.apply("gt", value, self.ones >> 1)

    def maskr(self, count: Number) -> Number:
        return self.inverted(self.left(self.ones, count))

    def maskl(self, count: Number) -> Number:
        return self.inverted(self.right(self.ones, count))

    def merge_bits(self, one: Number, other: Number, mask: Number) -> Number:
        return self.apply("or", self.apply("and", one, mask), self.apply("and", other, self.inverted(mask)))

    def ishft(self, value: Number, count: Number) -> Number:
        # A negative count, or the negation of a positive one, is a large word and so shifts everything out.
        return self.apply("or", self.left(value, count), self.right(value, self.apply("sub", 0, count)))

    def shifta(self, value: Number, count: Number) -> Number:
        return self.apply("or", self.right(value, count), self.choose(self.is_negative(value), self.maskl(count), 0))

    def ishftc(self, value: Number, count: Number, size: Number | None = None) -> Number:
        size = self.width if size is None else size
        count = self.choose(self.is_negative(count), self.apply("add", count, size), count)
        mask = self.maskr(size)
        field = self.apply("and", value, mask)
        turned = self.apply("or", self.left(field, count), self.right(field, self.apply("sub", size, count)))
        return self.merge_bits(turned, value, mask)

    def dshiftl(self, high: Number, low: Number, count: Number) -> Number:
        return self.apply("or", self.left(high, count), self.right(low, self.apply("sub", self.width, count)))

    def dshiftr(self, high: Number, low: Number, count: Number) -> Number:
        return self.dshiftl(high, low, self.apply("sub", self.width, count))

    def ibits(self, value: Number, position: Number, length: Number) -> Number:
        return self.apply("and", self.right(value, position), self.maskr(length))

    def ibset(self, value: Number, position: Number) -> Number:
        return self.apply("or", value, self.left(1, position))

    def ibclr(self, value: Number, position: Number) -> Number:
        return self.apply("and", value, self.inverted(self.left(1, position)))

    def btest(self, value: Number, position: Number) -> Number:
        return self.apply("ne", self.ibits(value, position, 1), 0)

    def mvbits(self, source: Number, start: Number, length: Number, target: Number, position: Number) -> Number:
        moved = self.left(self.right(source, start), position)
        return self.merge_bits(moved, target, self.left(self.maskr(length), position))


def _on_words(call: Call, word: Type, rule: Callable[..., Number], kind: Type | None = None) -> Expression:
    """`rule` takes a `Bits` and each argument as a word."""
    bits = Bits(call.builder, 8 * word.kind)

    def fold(*values: int) -> int | bool:
        result = rule(bits, *map(bits.word, values))
        assert isinstance(result, int)
        return bool(result) if kind else result - (result >> bits.width - 1 << bits.width)

    def formula(builder: prog.Builder, *values: SSAValue) -> SSAValue:
        result = rule(bits, *map(bits.word, values))
        shape = max((value.type for value in values), key=prog.rank_of)
        built = builder.operand(result, call.lifter.value_type(kind) if kind else bits.type)
        if prog.rank_of(built.type) == prog.rank_of(shape):
            return built
        # The result is the same for every element, but keeps the arguments' shape.
        array = next(value for value in values if value.type == shape)
        return builder.apply("select", builder.apply("eq", array, 0), built, built)

    return call.elemental(kind or word, fold, formula)


def _same_kind(call: Call, *names: str) -> tuple[Call, Type]:
    """A BOZ constant takes the kind of the integers beside it."""
    kinds = [call[name].type for name in names if call[name].type.category is not Category.BOZ]
    if not kinds:
        call.refuse(names[0], "be an integer, since the others are BOZ constants")
    for name in names:
        if call[name].type.category is not Category.BOZ and not call[name].type.same_as(kinds[0]):
            call.refuse(name, f"be {kinds[0]}, not {call[name].type}")
    changed = {name: from_boz(call[name], kinds[0]) for name in names}
    return replace(call, arguments=call.arguments | changed), kinds[0]


@function("iand ior ieor", "i:ib j:ib")
@function("and or xor", "i:ilb j:ilb")
def _bitwise(call: Call) -> Expression:
    name = {"iand": "and", "ior": "or", "ieor": "xor"}.get(call.name, call.name)
    call, kind = _same_kind(call, "i", "j")
    return call.apply(name, kind, {"and": operator.and_, "or": operator.or_, "xor": operator.xor}[name])


@function("not", "i:i")
def _not(call: Call) -> Expression:
    return call.apply("not", call.first.type, operator.invert)


@function("ishft shiftl shiftr shifta", "i:i shift:i")
@function("ishftc", "i:i shift:i size?:i")
@function("ibits", "i:i pos:i len:i")
@function("ibset ibclr btest", "i:i pos:i")
def _moved(call: Call) -> Expression:
    width = 8 * call.first.type.kind
    reach = call.known("size") or width
    call.check_range("size", 1, width)
    call.check_range("shift", -reach if call.name.startswith("ishft") else 0, reach)
    call.check_range("pos", 0, width - (call.name != "ibits"))
    call.check_range("len", 0, width - (call.known("pos") or 0))
    rule = getattr(Bits, {"shiftl": "left", "shiftr": "right"}.get(call.name, call.name))
    return _on_words(call, call.first.type, rule, LOGICAL if call.name == "btest" else None)


@function("dshiftl dshiftr", "i:ib j:ib shift:i")
@function("merge_bits", "i:ib j:ib mask:ib")
def _joined(call: Call) -> Expression:
    call, kind = _same_kind(call, *(name for name in call.arguments if name != "shift"))
    call.check_range("shift", 0, 8 * kind.kind)
    return _on_words(call, kind, getattr(Bits, call.name))


@function("maskl maskr", "i:i kind?:i")
def _mask(call: Call) -> Expression:
    kind = call.kind(Category.INTEGER)
    call.check_range("i", 0, 8 * kind.kind)
    return _on_words(call, kind, getattr(Bits, call.name))


@function("bge bgt ble blt", "i:ib j:ib")
def _compared(call: Call) -> Expression:
    widths = [8 * (argument.type.kind or 8) for argument in call.data]
    call = replace(call, arguments={name: from_boz(each, integer(8)) for name, each in call.arguments.items()})

    def rule(bits: Bits, *words: Number) -> Number:
        one, other = (bits.apply("and", word, (1 << width) - 1) for word, width in zip(words, widths, strict=True))
        return bits.apply(call.name[1:], one, other)

    return _on_words(call, integer(max(widths) // 8), rule, LOGICAL)


@function("popcnt poppar leadz trailz", "i:i")
def _counted(call: Call) -> Expression:
    width = 8 * call.first.type.kind

    def fold(value: int) -> int:
        word = value % (1 << width)
        trailing = (word & -word).bit_length() - 1 if word else width
        counts = {"leadz": width - word.bit_length(), "trailz": trailing, "poppar": word.bit_count() % 2}
        return counts.get(call.name, word.bit_count())

    def formula(builder: prog.Builder, value: SSAValue) -> SSAValue:
        count = builder.apply({"leadz": "leading_zeros", "trailz": "trailing_zeros"}.get(call.name, "popcount"), value)
        return builder.apply("and", count, 1) if call.name == "poppar" else count

    return call.elemental(INTEGER, fold, formula)


@subroutine("mvbits", "from:i frompos:i len:i to:=from topos:i")
def _mvbits(call: Call) -> None:
    target = call.lifter.definable(call["to"])
    room = 8 * target.type.kind - (call.known("len") or 0)
    call.check_range("len", 0, 8 * target.type.kind)
    call.check_range("frompos", 0, room)
    call.check_range("topos", 0, room)
    call.lifter.assign(target, _on_words(call, target.type, Bits.mvbits))
