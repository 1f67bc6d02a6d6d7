"""The text of an expression, with what is needed to put it inside another."""

from __future__ import annotations

import math
import re
from enum import IntEnum
from typing import NamedTuple

from xdsl.dialects.builtin import AnyFloat, ComplexType, IntegerType, i1, i32
from xdsl.ir import Attribute, Operation

from loopwright.dialects import prog
from loopwright.support.diagnostics import Refusal
from loopwright.targets.fortran.source_text import STRING


class Level(IntEnum):
    """How tightly an operator binds."""

    DEFINED = 0
    EQUIVALENCE = 1
    OR = 2
    AND = 3
    NOT = 4
    COMPARISON = 5
    CONCATENATION = 6
    SUM = 7
    PRODUCT = 8
    POWER = 9
    PRIMARY = 10


LEVELS = {
    **dict.fromkeys([".eqv.", ".neqv."], Level.EQUIVALENCE),
    **dict.fromkeys(["==", "/=", "<", "<=", ">", ">="], Level.COMPARISON),
    **dict.fromkeys([".eq.", ".ne.", ".lt.", ".le.", ".gt.", ".ge."], Level.COMPARISON),
    **dict.fromkeys([".true.", ".false."], Level.PRIMARY),
    **{".or.": Level.OR, ".and.": Level.AND, ".not.": Level.NOT, "//": Level.CONCATENATION},
    **{"+": Level.SUM, "-": Level.SUM, "*": Level.PRODUCT, "/": Level.PRODUCT, "**": Level.POWER},
}
_TOKEN = re.compile(rf"{STRING}|(\.[a-z]+\.|\*\*|//|[=/<>]=|[-+*/<>()[\]])|\d*\.?\d*(?<=[\d.])[edq][-+]\d+|[\w$]+")
_OPERATOR = r"\.[a-z]+\.|\*\*|//|[=/<>]=|[-+*/<>]"
_NEIGHBOUR_BEFORE = re.compile(rf"(?:({_OPERATOR})|[(,=:[])[ \t]*$")
_NEIGHBOUR_AFTER = re.compile(rf"[ \t]*(?:({_OPERATOR})|[,):\];]|([!\r\n]|$))")


class Phrase(NamedTuple):
    text: str
    level: Level = Level.PRIMARY
    kind: Attribute | None = None
    """For an integer, the type that the text has. It may be narrower than the op's, since a conversion is written only
    where it matters."""

    def at(self, level: int) -> str:
        """As the operand of an operator that binds so tightly."""
        return self.text if self.level >= level else f"({self.text})"


def level_of(text: str) -> Level:
    level, depth = Level.PRIMARY, 0
    for token in filter(None, _TOKEN.findall(text.lower())):
        if token in "([)]":
            depth += 1 if token in "([" else -1
        elif depth == 0:
            level = min(level, LEVELS.get(token, Level.DEFINED))
    return level


def level_between(before: str, after: str, *, fixed_form: bool) -> int:
    """How tightly an expression must bind to stand between these texts without parentheses."""
    left, right = _NEIGHBOUR_BEFORE.search(before.lower()), _NEIGHBOUR_AFTER.match(after.lower())
    if left is None or right is None or (fixed_form and right[2]):  # In fixed form any line may go on.
        return Level.PRIMARY
    on_left = LEVELS.get(left[1], Level.POWER) + 1 if left[1] else Level.DEFINED
    on_right = LEVELS.get(right[1], Level.PRIMARY) if right[1] else Level.DEFINED
    return min(Level.PRIMARY, max(on_left, on_right + (on_right in (Level.POWER, Level.COMPARISON))))


def unprintable(op: Operation, what: str) -> Refusal:
    return Refusal("unprintable", prog.position_of(op), f"cannot write {what} as Fortran")


def is_integer(kind: Attribute | None) -> bool:
    return isinstance(kind, IntegerType) and kind != i1


def is_logical(kind: Attribute) -> bool:
    return kind == i1 or isinstance(kind, prog.LogicalType)


def kind_of(kind: Attribute) -> int:
    """The kind parameter of a numeric type."""
    number = kind.element_type if isinstance(kind, ComplexType) else kind
    assert isinstance(number, IntegerType | AnyFloat)
    return number.bitwidth // 8


def type_text(kind: Attribute, op: Operation) -> str:
    if is_logical(kind):
        size = kind.size.data if isinstance(kind, prog.LogicalType) else 4
        return "logical" if size == 4 else f"logical({size})"
    if isinstance(kind, IntegerType | AnyFloat | ComplexType):
        word = "integer" if is_integer(kind) else "complex" if isinstance(kind, ComplexType) else "real"
        return word if kind_of(kind) == 4 else f"{word}({kind_of(kind)})"
    if isinstance(kind, prog.CharacterType) and kind.length is not None:
        return f"character(len={kind.length})"
    raise unprintable(op, f"the type {kind}")


def literal(op: prog.ConstantOp) -> Phrase:
    kind, number = op.result.type, op.number
    if is_logical(kind):
        return Phrase(".true." if number or any(op.content or b"") else ".false.")
    if isinstance(kind, prog.CharacterType) and op.content is not None:
        return _string(op.content.decode("latin-1"))
    if isinstance(number, int):
        return _integer(number, kind)
    if number is None or not math.isfinite(number):
        raise unprintable(op, "this constant")
    digits = repr(number) if kind_of(kind) > 4 else f"{number:.9g}"
    mantissa, _, exponent = digits.partition("e")
    mantissa += "" if "." in mantissa else ".0"
    suffix = f"d{int(exponent or 0)}" if kind_of(kind) == 8 else f"e{int(exponent)}" if exponent else ""
    return Phrase(mantissa + suffix, Level.SUM if digits[0] == "-" else Level.PRIMARY)


def _integer(number: int, kind: Attribute) -> Phrase:
    level = Level.SUM if number < 0 else Level.PRIMARY
    if abs(number) < 1 << 31:
        return Phrase(str(number), level, i32)
    if number == -(1 << (8 * kind_of(kind) - 1)):
        return Phrase(f"-huge(0_{kind_of(kind)}) - 1", level, kind)
    return Phrase(f"{number}_{kind_of(kind)}", level, kind)


def _string(text: str) -> Phrase:
    runs = re.findall(r"[\0-\x1f\x7f]|[^\0-\x1f\x7f]+", text) or [""]
    parts = [
        f"achar({ord(run)})" if "" < run < " " or run == "\x7f" else "'" + run.replace("'", "''") + "'" for run in runs
    ]
    return Phrase(" // ".join(parts), Level.PRIMARY if len(parts) == 1 else Level.CONCATENATION)
