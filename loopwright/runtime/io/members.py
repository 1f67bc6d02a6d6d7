"""The variables of a namelist group, which a statement keeps in place of a format."""

from __future__ import annotations

from loopwright.frontends.python.native import Record, inline, size_of
from loopwright.runtime.descriptors import Descriptor
from loopwright.runtime.io.statement import Statement, current
from loopwright.runtime.io.structures import Field


class Member(Record):
    field: Field
    data: Descriptor = Descriptor()


@inline
def count(statement: Statement) -> int:
    return statement.format_storage.length // size_of(Member)


@inline
def at(statement: Statement, index: int) -> Member:
    return statement.format_storage.start.cast(Member)[index]


def add_scalar(field: Field, data: bytes) -> None:
    described = Descriptor()
    described.describe_scalar(data)
    add_array(field, described)


def add_array(field: Field, data: Descriptor) -> None:
    statement = current()
    if room := statement.extend(statement.format_storage, size_of(Member)):
        member = room.cast(Member)[0]
        member.field = field
        member.data.copy(data)


def set_lower(dimension: int, lower: int) -> None:
    """Of the member that was added last."""
    statement = current()
    if not statement.status:
        at(statement, count(statement) - 1).data.dimensions[dimension].lower = lower
