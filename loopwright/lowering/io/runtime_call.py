"""Builds one call of the runtime, argument by argument."""

from __future__ import annotations

import os
from typing import Self

from xdsl.dialects.builtin import FileLineColLoc, i1, i64
from xdsl.ir import Attribute, SSAValue

from loopwright.dialects import prog


def is_string(value: SSAValue) -> bool:
    return isinstance(prog.content_of(value), prog.CharacterType)


def is_array(value: SSAValue) -> bool:
    return isinstance(prog.content_of(value), prog.ArrayType | prog.AssumedRankType)


class RuntimeCall:
    def __init__(self, builder: prog.Builder, function: str) -> None:
        self.builder = builder
        self.symbol = f"lw_{function}"
        self.arguments: list[tuple[SSAValue, prog.Passing, str]] = []

    def add(self, value: SSAValue, passing: prog.Passing, intent: str = "in") -> Self:
        self.arguments.append((value, passing, intent))
        return self

    def number(self, value: prog.Operand) -> Self:
        """An integer or a truth value, as an `int`."""
        builder = self.builder
        value = builder.operand(value, i64)
        value = builder.load(value) if isinstance(value.type, prog.RefType) else value
        if value.type == i1 or isinstance(value.type, prog.LogicalType):
            value = builder.apply("select", builder.convert(value, i1), 1, 0, kind=i64)
        return self.add(builder.convert(value, i64), prog.Passing.VALUE)

    def storage(self, value: SSAValue | None, intent: str = "in") -> Self:
        """A scalar as `bytes`, which are null if it is absent."""
        if value is None:
            return self.number(0).number(0)
        size: prog.Operand | None = prog.size_of(prog.content_of(value))
        if size is None and isinstance(value.type, prog.RefType):
            size = self.builder.inquire(prog.Inquiry.ELEMENT_SIZE, value)
        elif size is None:
            size = self.builder.value(prog.IntrinsicOp("len", {"string": value}, i64))
        return self.add(value, prog.Passing.REFERENCE, intent).number(size)

    def descriptor(self, array: SSAValue | None, intent: str = "in") -> Self:
        return self.number(0) if array is None else self.add(array, prog.Passing.DESCRIPTOR, intent)

    def table(self, content: bytes) -> Self:
        """The address of constant data, aligned to a word."""
        padded = content.ljust(prog.aligned(len(content), prog.WORD), b"\0")
        words = self.builder.literal(padded, prog.array([len(padded) // prog.WORD], i64))
        return self.add(words, prog.Passing.REFERENCE)

    def where(self) -> Self:
        """The source position, as `bytes`."""
        at = self.builder.location
        assert isinstance(at, FileLineColLoc)
        return self.storage(
            self.builder.literal(os.fsencode(f"{prog.plain_text(at.filename.data)}:{at.line.data}:{at.column.data}"))
        )

    def build(self, result: Attribute | None = None, *flags: str) -> prog.CallOp:
        values, passing, intents = zip(*self.arguments, strict=True) if self.arguments else ((), (), ())
        op = self.builder.add(prog.CallOp(self.symbol, values, result, passing, flags))
        op.set(intents=prog.words(intents))
        return op
