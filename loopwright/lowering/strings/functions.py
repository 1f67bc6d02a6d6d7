"""Operators and intrinsic functions of strings."""

from __future__ import annotations

from collections.abc import Mapping

from xdsl.dialects.builtin import i32, i64
from xdsl.ir import SSAValue

from loopwright.dialects import prog
from loopwright.lowering.strings.pieces import BLANK, BYTE, Fill, Stored, Text, TextBuilder

Texts = Mapping[SSAValue, Text]


def _without_final_blanks(text: Text) -> Text:
    while text and isinstance(last := text[-1], Fill) and last.byte == BLANK:
        text = text[:-1]
    return text


def _trimmed(b: TextBuilder, text: Text) -> Stored:
    piece = b.joined(_without_final_blanks(text))
    return Stored(piece.source, b.ask("trimmed_length", piece).results[0])


def _repeated(b: TextBuilder, text: Text, copies: SSAValue) -> Text:
    count = prog.integer_value(copies)
    times = b.convert(copies, i64) if count is None or count < 0 else count
    if isinstance(times, SSAValue):
        with b.if_(lambda: b.apply("lt", times, 0), ["unlikely"]):
            b.add(prog.FailOp("`repeat` was asked for {} copies", [times]))
    length = b.length(text)
    if length == 1:
        return [Fill(b.byte(text), times)]
    total = b.fold("mul", length, times)
    result = Stored(b.room(total), total)
    b.ask("repeat", result, b.joined(text), result=None)
    return [result]


def _adjusted_left(b: TextBuilder, text: Text) -> Text:
    piece = b.in_place(text)
    blanks = b.ask("leading_blanks", piece).results[0]
    rest = b.fold("sub", piece.length, blanks)
    return [Stored(b.part(piece.source, blanks, rest), rest), Fill(BLANK, blanks)]


def text_of_intrinsic(b: TextBuilder, op: prog.IntrinsicOp, texts: Texts) -> Text | None:
    """None for a function that is not known here."""
    first = op.values[0]
    match op.function.data:
        case "char":
            return [Fill(b.convert(first, BYTE), 1)]
        case "trim":
            return [_trimmed(b, texts[first])]
        case "repeat":
            return _repeated(b, texts[op.arguments["string"]], op.arguments["ncopies"])
        case "adjustl":
            return _adjusted_left(b, texts[first])
        case "adjustr":
            piece = _trimmed(b, texts[first])
            return [Fill(BLANK, b.fold("sub", b.length(texts[first]), piece.length)), piece]
    return None


def number_of_intrinsic(b: TextBuilder, op: prog.IntrinsicOp, texts: Texts) -> prog.Operand | None:
    function, arguments = op.function.data, op.arguments
    match function:
        case "ichar":
            return b.byte(texts[op.values[0]])
        case "len":
            return b.length(texts[op.values[0]])
        case "len_trim":
            return _trimmed(b, texts[op.values[0]]).length
        case "index" | "scan" | "verify":
            pieces = [b.joined(texts[arguments[key]]) for key in ("string", "substring", "set") if key in arguments]
            back = b.convert(arguments["back"], i32) if "back" in arguments else b.constant(0, i32)
            return b.ask(function, *pieces, back).results[0]
    return None


def compared(b: TextBuilder, relation: str, left: Text, right: Text) -> SSAValue:
    if all(len(text) == 1 and text[0].length == 1 for text in (left, right)):
        return b.apply(relation, b.byte(left), b.byte(right))
    one, other = (b.joined(_without_final_blanks(text)) for text in (left, right))
    if one.length == other.length and isinstance(one.length, int):
        return b.apply(relation, b.call_on_bytes("memcmp", [one.source, other.source, one.length], i32).results[0], 0)
    return b.apply(relation, b.ask("compare", one, other).results[0], 0)


def chosen(b: TextBuilder, condition: SSAValue, first: Text, second: Text) -> Text:
    """One of two strings, as long as the longer."""
    length = b.fold("max", b.length(first), b.length(second))
    result = Stored(b.room(length), length)
    with b.if_(lambda: condition) as choice:
        b.write(first, result)
    with b.inside(choice.otherwise):
        b.write(second, result)
    return [result]


def text_of_operator(b: TextBuilder, op: prog.ApplyOp, texts: Texts) -> Text | None:
    function, operands = op.function.data, op.operands
    match function:
        case "concat":
            return [*texts[operands[0]], *texts[operands[1]]]
        case "paren":
            return texts[operands[0]]
        case "select":
            return chosen(b, operands[0], texts[operands[1]], texts[operands[2]])
        case "min" | "max":
            left, right = ([b.joined(texts[operand])] for operand in operands)
            return chosen(b, compared(b, "le" if function == "min" else "ge", left, right), left, right)
        case "convert":
            length = prog.size_of(op.result.type)
            if length is None:
                return texts[operands[0]]
            result = Stored(b.room(length), length)
            b.write(texts[operands[0]], result)
            return [result]
    return None
