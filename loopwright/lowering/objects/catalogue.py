"""The module's records, and what each needs when a value of it is made, copied or ended."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute

from loopwright.dialects import prog

ELEMENTAL = -1


def held_by(kind: Attribute) -> Attribute:
    """The type of the elements of a place, or of an allocatable."""
    return prog.element_of(kind.target if isinstance(kind, prog.AllocatableType) else kind)


def finalizers_of(record: prog.RecordOp) -> dict[int, str]:
    return dict(zip(record.numbers_of("finalizer_ranks"), record.words_of("finalizers"), strict=True))


def own_fields(record: prog.RecordOp) -> list[prog.FieldOp]:
    return record.fields[record.parent_symbol is not None :]


def helper_symbol(action: str, record: prog.RecordOp) -> str:
    return f"lw.{action}.{record.kind.symbol.data}"


class Catalogue:
    """Each question takes the type of a place, which may be an array."""

    def __init__(self, module: ModuleOp) -> None:
        self.records = {op.kind.symbol.data: op for op in module.body.block.ops if isinstance(op, prog.RecordOp)}
        self.has_any_finalizer = any(map(finalizers_of, self.records.values()))
        self.has_bindings = any(record.bindings for record in self.records.values())
        self.is_complete = prog.settings_of(module).whole_program
        """No other object extends a type."""
        self._procedures_in = cache(self._bound_in_slot)
        self.owns_memory = cache(self._owns_memory)
        self.has_default = cache(self._has_default)
        self.has_finalizer = cache(self._has_finalizer)

    def record_of(self, kind: Attribute) -> prog.RecordOp | None:
        element = prog.element_of(kind)
        return self.records.get(element.symbol.data) if isinstance(element, prog.RecordType) else None

    def lineage(self, record: prog.RecordOp) -> Iterator[prog.RecordOp]:
        """The record, its parent, and so on."""
        yield record
        if record.parent_symbol is not None:
            yield from self.lineage(self.records[record.parent_symbol.data])

    def only_known_procedure(self, op: prog.BindingOp) -> str | None:
        """What a binding is called for, if that is the same in every type of this module that the object can have."""
        declared = prog.element_of(prog.content_of(op.instance))
        is_only_called = all(isinstance(use.operation, prog.CallOp) for use in op.result.uses)
        if not is_only_called or not isinstance(declared, prog.ClassType):
            return None
        found = self._procedures_in(declared.symbol.data, op.slot.data)
        return found[0] if len(found) == 1 else None

    def _bound_in_slot(self, ancestor: str, slot: int) -> list[str]:
        family = (
            record
            for record in self.records.values()
            if any(each.kind.symbol.data == ancestor for each in self.lineage(record))
        )
        return list({record.words_of("bindings")[slot] for record in family} - {""})

    def needs_ending(self, kind: Attribute) -> bool:
        return self.owns_memory(kind) or self.has_finalizer(kind)

    def needs_beginning(self, kind: Attribute) -> bool:
        return self.owns_memory(kind) or self.has_default(kind)

    def _parts(self, kind: Attribute) -> list[Attribute]:
        record = self.record_of(kind)
        return [field.content for field in record.fields] if record else []

    def _owns_memory(self, kind: Attribute) -> bool:
        if isinstance(prog.element_of(kind), prog.AllocatableType | prog.ClassType):
            return True
        return any(map(self.owns_memory, self._parts(kind)))

    def _has_default(self, kind: Attribute) -> bool:
        record = self.record_of(kind)
        return record is not None and record.initial is not None

    def _has_finalizer(self, kind: Attribute) -> bool:
        """Of its own, or in a field that is not allocatable."""
        record = self.record_of(kind)
        return record is not None and (bool(finalizers_of(record)) or any(map(self.has_finalizer, self._parts(kind))))
