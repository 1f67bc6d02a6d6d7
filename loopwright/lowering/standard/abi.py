"""How the C conventions of x86-64 and AArch64 pass and return values."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, auto

from xdsl.dialects import llvm
from xdsl.dialects.builtin import IntAttr, f32, f64, f128, i8, i32, i64
from xdsl.ir import Attribute

from loopwright.dialects import prog
from loopwright.lowering.standard.forms import POINTER, Form, Nature, form_of, struct_type, vector_type

_IN_REGISTERS = 16
"""Bytes of a record."""
_MOST_ALIKE = 4
"""AArch64 passes this many reals of one type in vector registers."""


class Route(Enum):
    DIRECT = auto()
    """As its own parts, widened if they are narrow integers."""
    PACKED = auto()
    """Its bytes, read as one machine value."""
    STACK = auto()
    """The address of its bytes, which LLVM copies to the stack."""
    COPY = auto()
    """The address of a copy that the caller makes; for a result, of room that the caller gives."""


@dataclass(frozen=True)
class Transfer:
    route: Route
    machine: tuple[Attribute, ...]
    form: Form


class Convention:
    """Plans the transfers of one call, in order."""

    def __init__(self, triple: str, records: Mapping[str, prog.RecordOp]) -> None:
        self.is_x86 = triple.startswith("x86_64")
        self.records = records
        self.free = {False: 6, True: 8}
        """Registers left on x86-64, by whether they hold reals."""

    def result(self, kind: Attribute) -> Transfer:
        form = form_of(kind)
        if form.nature not in (Nature.BYTES, Nature.COMPLEX):
            if form.count > 1:
                return Transfer(Route.PACKED, (struct_type(*[form.part] * form.count),), form)
            return Transfer(Route.DIRECT, (i8 if form.bits == 1 and not form.lanes else form.part,), form)
        pieces = self._pieces(kind)
        if pieces is None:
            self.address()
            return Transfer(Route.COPY, (POINTER,), form)
        return Transfer(Route.PACKED, (self._joined(pieces),), form)

    def address(self) -> None:
        self.free[False] -= 1

    def argument(self, kind: Attribute) -> Transfer:
        form = form_of(kind)
        if form.nature not in (Nature.BYTES, Nature.COMPLEX):
            self.free[form.nature is Nature.REAL] -= form.count
            return Transfer(Route.DIRECT, (i32 if form.bits < 32 and not form.lanes else form.part,) * form.count, form)
        pieces = self._pieces(kind)
        if pieces is not None and self.is_x86:
            reals = sum(piece is not i64 for piece in pieces)
            needed = {True: reals, False: len(pieces) - reals}
            if any(count > max(self.free[real], 0) for real, count in needed.items()):
                pieces = None
            else:
                self.free = {real: self.free[real] - count for real, count in needed.items()}
        if pieces is None:
            return Transfer(Route.STACK if self.is_x86 else Route.COPY, (POINTER,), form)
        return Transfer(Route.PACKED, (self._joined(pieces),), form)

    def _joined(self, pieces: list[Attribute]) -> Attribute:
        if len(pieces) == 1:
            return pieces[0]
        return struct_type(*pieces) if self.is_x86 else llvm.LLVMArrayType(IntAttr(len(pieces)), pieces[0])

    def _pieces(self, kind: Attribute) -> list[Attribute] | None:
        """What goes in each register; None if the value goes in memory."""
        size = prog.size_of(kind) or 1
        if size > (_IN_REGISTERS if self.is_x86 else _MOST_ALIKE * prog.QUADRUPLE_BYTES):
            return None
        leaves = list(self._leaves(kind, 0))
        words = range(0, size, prog.WORD)
        if self.is_x86 and leaves != [(0, f128)]:
            return [_word_class([leaf for at, leaf in leaves if word <= at < word + prog.WORD]) for word in words]
        if 0 < len(leaves) <= _MOST_ALIKE and {leaf for _, leaf in leaves} in ({f32}, {f64}, {f128}):
            return [leaf for _, leaf in leaves]
        return [i64 for _ in words] if size <= _IN_REGISTERS else None

    def _leaves(self, kind: Attribute, offset: int) -> Iterator[tuple[int, Attribute]]:
        form = form_of(kind)
        if isinstance(kind, prog.RecordType) and kind.symbol.data in self.records:
            for field in self.records[kind.symbol.data].fields:
                yield from self._leaves(field.content, offset + field.offset.data)
        elif isinstance(kind, prog.ArrayType):
            for at in range(0, form.size or 0, prog.size_of(kind.element) or 1):
                yield from self._leaves(kind.element, offset + at)
        elif form.nature in (Nature.REAL, Nature.COMPLEX):
            yield from ((offset + index * form.bits // 8, form.part) for index in range(form.count))
        else:
            yield from ((offset + at, i8) for at in range(form.size or 0))


def _word_class(leaves: list[Attribute]) -> Attribute:
    if leaves == [f32, f32]:
        return vector_type(f32, 2)
    return leaves[0] if leaves in ([f32], [f64]) else i64
