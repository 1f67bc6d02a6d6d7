"""Tells the runtime what an item is. `runtime/io/structures.py` reads these tables."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from functools import cached_property

from xdsl.dialects.builtin import AnyFloat, ComplexType
from xdsl.ir import Attribute, Operation

from loopwright.dialects import io, prog

_CATEGORIES = (
    (prog.CharacterType, io.Category.CHARACTER),
    (AnyFloat, io.Category.REAL),
    (ComplexType, io.Category.COMPLEX),
    (prog.LogicalType, io.Category.LOGICAL),
    (prog.RecordType, io.Category.DERIVED),
)
_HEAD = struct.Struct(f"<4q{io.LONGEST_NAME + 1}s")


def category_of(content: Attribute) -> io.Category:
    element = prog.element_of(content)
    return next((category for kind, category in _CATEGORIES if isinstance(element, kind)), io.Category.INTEGER)


class Descriptions:
    def __init__(self, module: Operation) -> None:
        self.module = module

    @cached_property
    def _records(self) -> dict[Attribute, prog.RecordOp]:
        return {op.kind: op for op in prog.statements_in(self.module) if isinstance(op, prog.RecordOp)}

    def of_item(self, name: str, content: Attribute) -> bytes:
        """The item's own shape and length come with it at run time."""
        return self._field(name, 0, prog.element_of(content), (), False)

    def _field(self, name: str, offset: int, content: Attribute, lowers: Sequence[int], is_parent: bool) -> bytes:
        """A head, a descriptor without an address, and then the fields within."""
        element = prog.element_of(content)
        stride = prog.size_of(element) or 0
        shape = content.shape if isinstance(content, prog.ArrayType) else ()
        descriptor = [0, stride, 0, len(shape)]
        for lower, extent in zip(lowers or [1] * len(shape), shape, strict=True):
            descriptor += [lower, extent or 0, stride]
            stride *= extent or 0
        rest = struct.pack(f"<{len(descriptor)}q", *descriptor)
        if record := self._records[element] if isinstance(element, prog.RecordType) else None:
            for index, field in enumerate(record.fields):
                inherits = index == 0 and record.parent_symbol is not None
                place = field.spelling.data, field.offset.data
                rest += self._field(*place, field.content, field.numbers_of("lowers"), inherits)
        spelled = name.upper().encode()[: io.LONGEST_NAME]
        return _HEAD.pack(category_of(content), offset, _HEAD.size + len(rest), is_parent, spelled) + rest
