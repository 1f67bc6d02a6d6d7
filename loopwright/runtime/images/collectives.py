"""Collective subroutines. Images are combined in their order, so all get the same bits in every run.

A few bytes travel with one barrier. Otherwise the images exchange the addresses of their data, each works on its own
share of all the copies in place, and a second barrier ends it.
"""

from __future__ import annotations

from enum import IntEnum
from typing import TypeVar

from loopwright.dialects.io.codes import Category
from loopwright.frontends.python.native import (
    F32,
    I8,
    I16,
    I32,
    U8,
    Address,
    Closure,
    Pointer,
    Record,
    buffer,
    inline,
    pointer_at,
    size_of,
    start_of,
)
from loopwright.runtime import libc, memory
from loopwright.runtime.descriptors import Descriptor
from loopwright.runtime.images import barriers, mapping, world
from loopwright.runtime.images.world import NOBODY, PAYLOAD, Report, Team

Number = TypeVar("Number", int, float)
BLOCK = 8192


class Operation(IntEnum):
    SUM, MIN, MAX, REDUCE, BROADCAST = range(5)


class Collective(Record):
    operation: int
    category: int
    element_size: int
    image: int
    """The source, or who gets the result; zero for all."""
    combine: Closure[[Address, Address], None]

    @inline
    def signature(self, size: int) -> int:
        return (size << 11 | self.image) << 6 | self.operation * 8 + self.category + 1

    def fold(self, left: Pointer[U8], right: Pointer[U8], size: int) -> None:
        """Sets `left` to its combination with `right`."""
        width = self.element_size // 2 if self.category == Category.COMPLEX else self.element_size
        if self.operation == Operation.REDUCE or self.category == Category.CHARACTER:
            self._fold_elements(left, right, size)
        elif self.category != Category.INTEGER and width == 8:
            _fold(float, self.operation, left, right, size)
        elif self.category != Category.INTEGER:
            _fold(F32, self.operation, left, right, size)
        elif width == 8:
            _fold(int, self.operation, left, right, size)
        elif width == 4:
            _fold(I32, self.operation, left, right, size)
        elif width == 2:
            _fold(I16, self.operation, left, right, size)
        else:
            _fold(I8, self.operation, left, right, size)

    def _fold_elements(self, left: Pointer[U8], right: Pointer[U8], size: int) -> None:
        end, width = left + size, self.element_size
        while left < end:
            if self.operation == Operation.REDUCE:
                self.combine(left, right)
            elif (libc.memcmp(left, right, width) < 0) == (self.operation == Operation.MAX):
                libc.memcpy(left, right, width)
            left, right = left + width, right + width


def _fold(kind: type[Number], operation: int, left_start: Address, right_start: Address, size: int) -> None:
    left, right, count = left_start.cast(kind), right_start.cast(kind), size // size_of(kind)
    for index in range(count if operation == Operation.SUM else 0):
        left[index] += right[index]
    for index in range(0 if operation == Operation.SUM else count):
        one, other = left[index], right[index]
        is_better = other > one if operation == Operation.MAX else other < one
        left[index] = other if is_better or one != one else one


def combine_scalar(operation: int, category: int, data: bytes, image: int, report: Report) -> None:
    collective = Collective()
    collective.operation, collective.category, collective.image = operation, category, image
    _on_scalar(collective, data, report)


def combine_array(operation: int, category: int, data: Descriptor, image: int, report: Report) -> None:
    collective = Collective()
    collective.operation, collective.category, collective.image = operation, category, image
    _on_array(collective, data, report)


def broadcast_scalar(data: bytes, image: int, report: Report) -> None:
    combine_scalar(Operation.BROADCAST, 0, data, image, report)


def broadcast_array(data: Descriptor, image: int, report: Report) -> None:
    combine_array(Operation.BROADCAST, 0, data, image, report)


def reduce_scalar(data: bytes, image: int, report: Report, combine: Closure[[Address, Address], None]) -> None:
    collective = Collective()
    collective.operation, collective.image, collective.combine = Operation.REDUCE, image, combine
    _on_scalar(collective, data, report)


def reduce_array(data: Descriptor, image: int, report: Report, combine: Closure[[Address, Address], None]) -> None:
    collective = Collective()
    collective.operation, collective.image, collective.combine = Operation.REDUCE, image, combine
    _on_array(collective, data, report)


def _on_scalar(collective: Collective, data: bytes, report: Report) -> None:
    collective.element_size = len(data)
    _run(collective, data, report)


def _on_array(collective: Collective, data: Descriptor, report: Report) -> None:
    count, size = data.count(), data.element_size
    collective.element_size = size
    length, stride = data.run()
    if not count or (length == count and stride == size):
        _run(collective, data.address.view(count * size), report)
        return
    packed = world.vital(memory.allocate(count * size))
    for index in range(count):
        libc.memcpy(packed + index * size, start_of(data.element(index)), size)
    _run(collective, packed.view(count * size), report)
    for index in range(count):
        libc.memcpy(start_of(data.element(index)), packed + index * size, size)
    memory.release(packed)


def _run(collective: Collective, data: bytes, report: Report) -> None:
    team = world.current_team()
    has_image = collective.image != 0 or collective.operation == Operation.BROADCAST
    if has_image and not world.has_member(team, collective.image, report):
        return
    if len(data) <= PAYLOAD:
        absent = _with_the_barrier(collective, team, data, report[2])
    elif shared := mapping.shared_address(world.me, start_of(data)):
        absent = _in_place(collective, team, shared.view(len(data)), report[2])
    else:
        copy = world.vital(memory.allocate(len(data)))
        libc.memcpy(copy, start_of(data), len(data))
        absent = _in_place(collective, team, copy.view(len(data)), report[2])
        libc.memcpy(start_of(data), copy, len(data))
        memory.release(copy)
    world.conclude(absent, report)


@inline
def _payload(team: Team, index: int) -> Pointer[U8]:
    return barriers.received(team, index).payload.cast(U8)


def _with_the_barrier(collective: Collective, team: Team, data: bytes, where: bytes) -> int:
    libc.memcpy(barriers.received(team, team.index).payload, start_of(data), len(data))
    if (absent := barriers.meet(team, collective.signature(len(data)), where)) != NOBODY:
        return absent
    if collective.operation == Operation.BROADCAST:
        libc.memcpy(start_of(data), _payload(team, collective.image - 1), len(data))
    elif not collective.image or collective.image == team.index + 1:
        libc.memcpy(start_of(data), _payload(team, 0), len(data))
        for index in range(1, team.count):
            collective.fold(start_of(data), _payload(team, index), len(data))
    return NOBODY


@inline
def _copy_of(team: Team, index: int) -> Pointer[U8]:
    return pointer_at(barriers.received(team, index).payload[0])


def _in_place(collective: Collective, team: Team, data: bytes, where: bytes) -> int:
    barriers.received(team, team.index).payload[0] = int(start_of(data))
    if (absent := barriers.meet(team, collective.signature(len(data)), where)) != NOBODY:
        return absent
    if collective.operation != Operation.BROADCAST:
        _reduce_share(collective, team, len(data))
    else:
        _spread_share(team, collective.image - 1, len(data))
    return barriers.meet(team, 0, where)


def _spread_share(team: Team, source: int, size: int) -> None:
    blocks = (size + BLOCK - 1) // BLOCK
    start, end = blocks * team.index // team.count * BLOCK, min(blocks * (team.index + 1) // team.count * BLOCK, size)
    for index in range(team.count if start < end else 0):
        if index != source:
            libc.memcpy(_copy_of(team, index) + start, _copy_of(team, source) + start, end - start)


def _reduce_share(collective: Collective, team: Team, size: int) -> None:
    width = collective.element_size
    step = max(BLOCK // width, 1) * width
    blocks = (size + step - 1) // step
    total: Address = buffer(int, BLOCK // 8) if step <= BLOCK else world.vital(memory.allocate(step))
    for block in range(blocks * team.index // team.count, blocks * (team.index + 1) // team.count):
        start, length = block * step, min(step, size - block * step)
        libc.memcpy(total, _copy_of(team, 0) + start, length)
        for index in range(1, team.count):
            collective.fold(total, _copy_of(team, index) + start, length)
        for index in range(max(collective.image - 1, 0), collective.image or team.count):
            libc.memcpy(_copy_of(team, index) + start, total, length)
    if step > BLOCK:
        memory.release(total)
