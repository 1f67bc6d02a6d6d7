"""Formats that are known only at run time."""

from __future__ import annotations

from loopwright.frontends.fortran.io.formats import Edit, Parser
from loopwright.frontends.python.native import size_of
from loopwright.runtime import scalars
from loopwright.runtime.descriptors import Descriptor
from loopwright.runtime.io import editing
from loopwright.runtime.io.statement import Statement, current


def use_scalar(text: bytes) -> None:
    statement = current()
    statement.append(statement.format_storage, scalars.trimmed(text))
    _parse(statement)


def use_array(pieces: Descriptor) -> None:
    statement = current()
    for index in range(pieces.count()):
        statement.append(statement.format_storage, pieces.element(index))
    _parse(statement)


def _parse(statement: Statement) -> None:
    """The edits are stored after the text."""
    storage = statement.format_storage
    length = storage.length
    padding = -length % size_of(int)
    if statement.status or not (room := statement.extend(storage, padding + (length + 1) * size_of(Edit))):
        return
    statement.format, statement.edits = storage.content[:length], (room + padding).cast(Edit)
    parser = Parser()
    parser.parse(statement.format, statement.edits)
    if parser.problem:
        editing.object_at(statement, parser.problem, parser.position)
