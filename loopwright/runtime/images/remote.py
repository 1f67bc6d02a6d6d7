"""What `lowering/coarray/transfers.py` calls in place of loads and stores, where another image may be far."""

from __future__ import annotations

from loopwright.dialects.coarray import NO_FIELDS, Holding
from loopwright.dialects.prog.layout import TABLE_HEAD
from loopwright.frontends.python.native import (
    NULL,
    Address,
    Pointer,
    Record,
    address_of,
    buffer,
    size_of,
    start_of,
    thread_local,
)
from loopwright.runtime import control, memory, packing, scalars
from loopwright.runtime.descriptors import Descriptor
from loopwright.runtime.images import reports, state, transfers

DUPLICATE = TABLE_HEAD.index("duplicate")
TOO_DYNAMIC = b"a value whose dynamic type is an extension with allocatable components cannot be copied over MPI"


class Field(Record):
    """One that holds memory. The fields of a record follow each other, and end with one whose count is zero."""

    count: int
    offset: int
    holding: int
    size: int
    """Of an element of the declared type."""
    fields: int
    """Where those of its elements begin, counted from this one; or `NO_FIELDS`."""

    def inner(self) -> Pointer[Field]:
        return address_of(self) + self.fields


class Postponed(Record):
    """Its bytes follow it."""

    next: Postponed | None
    target: Address
    size: int


class Queue(Record):
    first: Postponed | None
    last: Postponed | None


postponed = thread_local(Queue())


def word(source: Address, size: int) -> int:
    """A value of up to eight bytes."""
    copy: Address = buffer(int, 1)
    transfers.get(copy, source, size)
    return scalars.integer_in(copy.view(size))


def assign(target: bytes, value: bytes) -> None:
    """A string is cut or padded."""
    if len(value) >= len(target):
        transfers.put(start_of(target), start_of(value), len(target))
        return
    padded = reports.vital(memory.allocate(len(target)))
    scalars.set_text(padded.view(len(target)), value)
    transfers.put(start_of(target), padded, len(target))
    memory.release(padded)


def assign_later(target: bytes, value: bytes) -> None:
    """As `forall` does, once every value is known."""
    entry = reports.vital(memory.allocate(size_of(Postponed) + len(target))).cast(Postponed)
    entry[0].next, entry[0].target, entry[0].size = None, start_of(target), len(target)
    scalars.set_text((entry + 1).view(len(target)), value)
    if postponed.last is None:
        postponed.first = entry[0]
    else:
        postponed.last.next = entry[0]
    postponed.last = entry[0]


def catch_up() -> None:
    while (entry := postponed.first) is not None:
        transfers.put(entry.target, address_of(entry) + 1, entry.size)
        postponed.first = entry.next
        memory.release(address_of(entry))
    postponed.last = None


def put_back(passed: int, target: Descriptor, copy: Descriptor) -> int:
    """For an argument of a function in a condition or a bound, which is passed through."""
    transfers.put_strided(target, copy)
    return passed


def follow(pointer: Pointer[Address], box: Address, size: int, window: int, where: bytes) -> None:
    """Makes a pointer to what another image's allocatable or pointer holds."""
    transfers.get(pointer, box, size)
    pointer[0] += state.displacement(window, pointer[0], where)


def fetch(copy: Descriptor, source: Descriptor, field: Field, window: int, where: bytes) -> None:
    """Allocates a deep copy. A thin one has only the first word of a descriptor."""
    if not source.address:
        copy.address = NULL
        return
    packed = packing.packed_like(Descriptor(), source)
    copy.address = packed.address = _allocate(source.count() * source.element_size, where)
    transfers.get_strided(packed, source)
    _own_elements(packed, packed.count(), packed.element_size, field, window, where)
    if field.holding != Holding.THIN:
        copy.copy(packed)


def _allocate(size: int, where: bytes) -> Address:
    if not (block := memory.allocate(size)):
        control.error(where, b"out of memory for a copy of another image's data")
    return block


def _own_parts(records: Address, count: int, size: int, fields: Pointer[Field], window: int, where: bytes) -> None:
    """Replaces the addresses in records that were just copied by those of copies."""
    while (field := fields[0]).count:
        for index in range(count):
            part = records + (index * size + field.offset)
            if field.holding == Holding.INLINE:
                _own_parts(part, field.count, field.size, field.inner(), window, where)
            elif part.cast(Address)[0]:
                _own_target(part.cast(Descriptor)[0], field, window, where)
        fields += 1


def _own_target(box: Descriptor, field: Field, window: int, where: bytes) -> None:
    count, size = (1, field.size) if field.holding == Holding.THIN else (box.count(), box.element_size)
    theirs = box.address + state.displacement(window, box.address, where)
    box.address = _allocate(count * size, where)
    transfers.get(box.address, theirs, count * size)
    _own_elements(box, count, size, field, window, where)


def _own_elements(box: Descriptor, count: int, size: int, field: Field, window: int, where: bytes) -> None:
    if field.holding == Holding.POLYMORPHIC and size != field.size and box.type_table.cast(Address)[DUPLICATE]:
        control.error(where, TOO_DYNAMIC)
    if field.fields != NO_FIELDS:
        _own_parts(box.address, count, size, field.inner(), window, where)
