"""Functions of strings."""

from __future__ import annotations

import operator

from xdsl.dialects.builtin import i64
from xdsl.ir import SSAValue

from loopwright.dialects import prog
from loopwright.frontends.fortran.intrinsics.calls import Call
from loopwright.frontends.fortran.intrinsics.signatures import function
from loopwright.frontends.fortran.semantics.constants import LARGEST_CONSTANT
from loopwright.frontends.fortran.semantics.datatypes import LOGICAL, Category, character
from loopwright.frontends.fortran.semantics.typed import Designator, Expression
from loopwright.frontends.fortran.syntax.nodes import Name


def length_of(call: Call, string: Expression) -> SSAValue:
    if isinstance(string, Designator) and string.length:
        return call.lifter.index(string.length)
    if isinstance(string, Designator):
        return call.builder.inquire(prog.Inquiry.ELEMENT_SIZE, call.lifter.place(string))
    return call.builder.value(prog.IntrinsicOp("len", {"string": call.lifter.value(string)}, i64))


@function("len", "string:s. kind?:i")
def _len(call: Call) -> Expression:
    kind, length = call.kind(Category.INTEGER), call.first.type.length
    if length is not None:
        return call.constant(kind, length)
    asked = call.inquiry(kind, lambda: length_of(call, call.first))
    root = call.first.root if isinstance(call.first, Designator) and isinstance(call.first.node, Name) else None

    def build() -> SSAValue:
        if root and root.length and root in call.lifter.frame.declaring:  # Its own bounds ask.
            return call.builder.apply("max", call.lifter.index(root.length), 0)
        return asked.build()

    return call.computed(kind, build)


@function("len_trim", "string:s kind?:i")
def _len_trim(call: Call) -> Expression:
    return call.elemental(call.kind(Category.INTEGER), lambda text: len(text.rstrip(b" ")))


@function("trim", "string:s0")
def _trim(call: Call) -> Expression:
    if (text := call.known("string")) is None:
        return call.as_written(character(None), ())
    return call.constant(character(len(text.rstrip(b" "))), text.rstrip(b" "))


@function("adjustl", "string:s")
def _adjustl(call: Call) -> Expression:
    return call.elemental(call.first.type, lambda text: text.lstrip(b" ").ljust(len(text)))


@function("adjustr", "string:s")
def _adjustr(call: Call) -> Expression:
    return call.elemental(call.first.type, lambda text: text.rstrip(b" ").rjust(len(text)))


@function("repeat", "string:s0 ncopies:i0")
def _repeat(call: Call) -> Expression:
    call.check_range("ncopies", 0)
    length, copies = call.first.type.length, call.known("ncopies")
    kind = character(None if length is None or copies is None else length * copies)
    if call.can_fold() and (kind.length or 0) <= LARGEST_CONSTANT:
        return call.constant(kind, call.known("string") * copies)
    return call.as_written(kind, ())


@function("index", "string:s substring:=string back?:l kind?:i")
def _index(call: Call) -> Expression:
    def fold(text: bytes, part: bytes, back: bool = False) -> int:
        return (text.rfind(part) if back else text.find(part)) + 1

    return call.elemental(call.kind(Category.INTEGER), fold)


@function("scan verify", "string:s set:=string back?:l kind?:i")
def _scan(call: Call) -> Expression:
    def fold(text: bytes, members: bytes, back: bool = False) -> int:
        found = [position for position, code in enumerate(text, 1) if (code in members) == (call.name == "scan")]
        return (max if back else min)(found, default=0)

    return call.elemental(call.kind(Category.INTEGER), fold)


@function("ichar iachar", "c:s kind?:i")
def _ichar(call: Call) -> Expression:
    if call.first.type.length not in (1, None):
        call.refuse("c", f"have length 1, not {call.first.type.length}")
    return call.named("ichar").elemental(call.kind(Category.INTEGER), lambda text: text[0])


@function("char achar", "i:i kind?:i")
def _char(call: Call) -> Expression:
    if call.kind(Category.CHARACTER, 1).kind != 1 and not call.lifter.is_source:
        call.lifter.not_covered(call.node, "wide characters")
    call.check_range("i", 0, 255)
    return call.named("char").elemental(character(1), lambda code: bytes([code]))


@function("new_line", "a:s.")
def _new_line(call: Call) -> Expression:
    return call.constant(character(1), b"\n")


@function("lge lgt lle llt", "string_a:s string_b:=string_a")
def _lexical(call: Call) -> Expression:
    compare = getattr(operator, call.name[1:])
    return call.apply(call.name[1:], LOGICAL, lambda one, other: compare(one.ljust(len(other)), other.ljust(len(one))))
