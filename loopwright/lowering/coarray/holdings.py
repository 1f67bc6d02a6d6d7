"""Tells the runtime where a value holds memory, so that it can copy all of it from another image."""

from __future__ import annotations

import struct
from typing import NamedTuple

from xdsl.ir import Attribute

from loopwright.dialects import prog
from loopwright.dialects.coarray import NO_FIELDS, Holding
from loopwright.lowering.objects.catalogue import Catalogue, held_by


class _Field(NamedTuple):
    """See `Field` in `runtime/images/remote.py`."""

    times: int = 0
    offset: int = 0
    holding: Holding = Holding.INLINE
    size: int = 0
    record: prog.RecordOp | None = None


def holdings_of(box: prog.AllocatableType, catalogue: Catalogue) -> bytes:
    """The box as a field, and then the fields of each record that it leads to."""
    fields = [_field(box, 0, catalogue)]
    starts: dict[prog.RecordOp, int] = {}
    for field in fields:
        if (record := field.record) is not None and record not in starts:
            starts[record] = len(fields)
            owning = [each for each in record.fields if catalogue.owns_memory(each.content)]
            inner = [_field(each.content, each.offset.data, catalogue) for each in owning]
            fields += [*(each for each in inner if each.times), _Field()]
    return b"".join(
        struct.pack("<5q", *numbers, starts[record] - index if record else NO_FIELDS)
        for index, (*numbers, record) in enumerate(fields)
    )


def _field(content: Attribute, offset: int, catalogue: Catalogue) -> _Field:
    held = held_by(content)
    record = catalogue.records.get(held.symbol.data) if isinstance(held, prog.RecordType | prog.ClassType) else None
    size = prog.size_of(record.kind if record else held) or 0
    record = record if record and catalogue.owns_memory(record.kind) else None
    if not isinstance(content, prog.AllocatableType):
        return _Field((prog.size_of(content) or 0) // size, offset, Holding.INLINE, size, record)
    if isinstance(held, prog.ClassType):
        return _Field(1, offset, Holding.POLYMORPHIC, size, record)
    return _Field(1, offset, Holding.THIN if prog.is_thin(content.target) else Holding.DESCRIBED, size, record)
