"""Makes a string, or an array of them, the file of a statement."""

from __future__ import annotations

from loopwright.runtime.descriptors import Descriptor
from loopwright.runtime.io.statement import current


def use_scalar(text: bytes) -> None:
    statement = current()
    statement.is_internal = True
    statement.internal.describe_scalar(text)


def use_array(records: Descriptor) -> None:
    statement = current()
    statement.is_internal = True
    statement.internal.copy(records)
