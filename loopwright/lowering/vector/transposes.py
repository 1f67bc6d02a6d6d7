"""Moves a window between memory, where each lane has a row, and variables, where each element has a vector."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from xdsl.dialects.builtin import VectorType, i64
from xdsl.ir import SSAValue

from loopwright.dialects import prog
from loopwright.lowering.vector.accesses import Access
from loopwright.lowering.vector.context import Lockstep
from loopwright.lowering.vector.expressions import Expressions
from loopwright.lowering.vector.windows import Window

_LONGEST_ROW = 8
_BYTES_AHEAD = 384
_QUICK_SHUFFLE_BYTES = 16
"""Before AVX-512, shuffles of two registers stay within pieces of this size."""


class HeldWindow:
    """The vector's width must be a power of two, and all its lanes active. It is transposed a block at a time."""

    def __init__(self, window: Window, context: Lockstep) -> None:
        self.window, self.context, self.builder = window, context, context.builder
        self.kind = prog.content_of(window.place)
        vector = context.vector_of(self.kind)
        self.variables = {
            each: self.builder.variable("column", vector) for each in sorted(set(window.accesses.values()))
        }
        context.held.update({op: self.variables[distance] for op, distance in window.accesses.items()})
        quick = min(context.width, _QUICK_SHUFFLE_BYTES // (prog.size_of(self.kind) or 1))
        self.block = context.width if context.has_cheap_masks else quick
        self.longest = _LONGEST_ROW if context.has_cheap_masks else quick

    def load(self) -> None:
        builder, block = self.builder, self.block
        for start, count in _pieces(self.window.loaded, _LONGEST_ROW, with_gaps=True):
            if count == _LONGEST_ROW:
                with builder.statement():
                    self._prefetch(start)
        for start, count in _pieces(self.window.loaded, self.longest, with_gaps=True):
            with builder.statement():
                padded = 1 << (count - 1).bit_length()
                rows = [
                    builder.value(prog.LoadLanesOp(place, count, shift=shift)) for place, shift in self._rows(start)
                ]
                rows = [
                    self.context.shuffle(row, row, [min(lane, count - 1) for lane in range(padded)]) for row in rows
                ]
                blocks = [self._regrouped(rows[at : at + block], block) for at in range(0, len(rows), block)]
                vectors = [self._regrouped(list(each), len(rows))[0] for each in zip(*blocks, strict=True)]
                for index, column in enumerate(self._unzipped(vectors)):
                    if index < count and start + index in self.variables:
                        builder.store(column, self.variables[start + index])

    def store(self) -> None:
        builder = self.builder
        for start, count in _pieces(self.window.stored, self.longest, with_gaps=False):
            with builder.statement():
                padded = 1 << (count - 1).bit_length()
                columns = [builder.load(self.variables[start + min(index, count - 1)]) for index in range(padded)]
                blocks = zip(*(self._regrouped([each], self.block) for each in self._zipped(columns)), strict=True)
                rows = [row for block in blocks for row in self._regrouped(list(block), padded)]
                for row, (place, shift) in zip(rows, self._rows(start), strict=True):
                    builder.add(prog.StoreLanesOp(self.context.shuffle(row, row, range(count)), place, shift=shift))

    def _prefetch(self, start: int) -> None:
        """The hardware is slow to follow so many rows at once."""
        builder = self.builder
        for place, shift in self._rows(start):
            ahead = builder.apply("add", shift, _BYTES_AHEAD)
            address = builder.apply("offset", builder.inquire(prog.Inquiry.ADDRESS, place), ahead)
            builder.add(prog.PrefetchOp(builder.value(prog.ViewOp(address, self.kind))))

    def _rows(self, start: int) -> list[tuple[SSAValue, SSAValue]]:
        """For each lane a place, and the bytes from there to its row."""
        builder = self.builder
        expressions = Expressions(self.context, None, False)
        first, offsets = expressions.first_place(self.window.place), Access(expressions, self.window.place).offsets()
        size = prog.size_of(self.kind) or 0
        moved = builder.apply("add", offsets, start * size)
        return [
            (first, self.context.lanes("extract", moved, builder.constant(lane), kind=i64))
            for lane in range(self.context.width)
        ]

    def _regrouped(self, vectors: list[SSAValue], length: int) -> list[SSAValue]:
        """The same elements in the same order, in vectors of another length."""
        while (now := _length(vectors[0])) < length:
            vectors = [
                self.context.shuffle(*pair, range(2 * now)) for pair in zip(vectors[::2], vectors[1::2], strict=True)
            ]
        return [
            self.context.shuffle(each, each, range(at, at + length)) for each in vectors for at in range(0, now, length)
        ]

    def _in_blocks(self, pair: tuple[SSAValue, SSAValue], order: Sequence[int]) -> SSAValue:
        """The same shuffle in each block of the two vectors."""
        width, block = self.context.width, self.block
        lanes = [start + lane % block + lane // block * width for start in range(0, width, block) for lane in order]
        return self.context.shuffle(*pair, lanes)

    def _unzipped(self, vectors: list[SSAValue]) -> list[SSAValue]:
        """Of n blocks, the k-th result has every n-th element from the k-th on."""
        for _ in range(len(vectors).bit_length() - 1):
            pairs = list(zip(vectors[::2], vectors[1::2], strict=True))
            vectors = [self._in_blocks(pair, range(parity, 2 * self.block, 2)) for parity in (0, 1) for pair in pairs]
        return vectors

    def _zipped(self, vectors: list[SSAValue]) -> list[SSAValue]:
        block, half = self.block, len(vectors) // 2
        order = [lane // 2 + lane % 2 * block for lane in range(2 * block)]
        for _ in range(len(vectors).bit_length() - 1):
            pairs = zip(vectors[:half], vectors[half:], strict=True)
            vectors = [self._in_blocks(pair, part) for pair in pairs for part in (order[:block], order[block:])]
        return vectors


class WovenWindow(HeldWindow):
    """Its lanes lie end to end. What leaves no gaps between them moves in whole vectors."""

    def load(self) -> None:
        loaded, width = self.window.loaded, self.context.width
        if not self.window.fills_its_step(loaded):
            super().load()
            return
        with self.builder.statement():
            first, shift = self._start(loaded)
            woven = self.builder.value(prog.LoadLanesOp(first, width * len(loaded), shift=shift))
            for index, distance in enumerate(loaded):
                column = self.context.shuffle(woven, woven, range(index, width * len(loaded), len(loaded)))
                self.builder.store(column, self.variables[distance])

    def store(self) -> None:
        builder, width, stored = self.builder, self.context.width, self.window.stored
        if not self.window.fills_its_step(stored):
            super().store()
            return
        with builder.statement():
            padded = 1 << (len(stored) - 1).bit_length()
            columns = [builder.load(self.variables[stored[min(index, len(stored) - 1)]]) for index in range(padded)]
            (joined,) = self._regrouped(columns, padded * width)
            order = [column * width + lane for lane in range(width) for column in range(len(stored))]
            first, shift = self._start(stored)
            builder.add(prog.StoreLanesOp(self.context.shuffle(joined, joined, order), first, shift=shift))

    def _start(self, distances: list[int]) -> tuple[SSAValue, SSAValue]:
        first = Expressions(self.context, None, False).first_place(self.window.place)
        return first, self.builder.constant(distances[0] * (prog.size_of(self.kind) or 0))


def hold(window: Window, context: Lockstep) -> HeldWindow:
    return (WovenWindow if window.step else HeldWindow)(window, context)


def _length(vector: SSAValue) -> int:
    assert isinstance(vector.type, VectorType)
    return vector.type.element_count()


def _pieces(distances: list[int], longest: int, with_gaps: bool) -> Iterator[tuple[int, int]]:
    """Starts and lengths that cover the distances. What lies between two elements of a row may be read."""
    while distances:
        start = distances[0]
        near = [
            each
            for index, each in enumerate(distances)
            if each - start < longest and (with_gaps or each - start == index)
        ]
        yield start, near[-1] - start + 1
        distances = distances[len(near) :]
