"""A layer of the lifter, for native code: small records and complex numbers, taken apart into their scalars."""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise

from xdsl.ir import SSAValue

from loopwright.analysis.effects import expression_ops
from loopwright.dialects import prog
from loopwright.frontends.cxx.lifting.memory import MemoryLifter
from loopwright.frontends.cxx.lifting.objects import (
    Bundle,
    Cell,
    Meaning,
    Outside,
    Place,
    Pointer,
    Register,
    Row,
    Unliftable,
    Value,
)
from loopwright.frontends.cxx.lifting.ranges import counting_loop, values_of
from loopwright.frontends.cxx.syntax.kinds import CType
from loopwright.frontends.cxx.syntax.libclang import clang
from loopwright.frontends.cxx.syntax.tree import Kind, Node
from loopwright.frontends.cxx.syntax.unit import Unit

_MOST_BYTES = 32 * prog.WORD
_MOST_ELEMENTS = 32


class BundleLifter(MemoryLifter):
    def is_bundle(self, kind: CType) -> bool:
        """Whether an object of this type is no more than its parts, however it is copied or ends."""
        if self.rules.keeps_text or kind.is_volatile or not (kind.is_record or kind.is_complex):
            return False
        return self.unit.remembered(_is_divisible, kind)

    def part_kinds(self, kind: CType) -> list[CType]:
        if kind.is_record:
            return [field.type for field in self.unit.fields_of(kind)]
        return [kind.inner] * (2 if kind.is_complex else kind.count or 0)

    def new_bundle(self, kind: CType, scalar: Callable[[CType], Register | Cell], variable: Node | None) -> Bundle:
        parts = (self.new_bundle(k, scalar, variable) if k.scalar is None else scalar(k) for k in self.part_kinds(kind))
        return Bundle(kind, tuple(parts), variable)

    def zeroed(self, kind: CType) -> Bundle:
        """Zero also stands for a value that is not set."""

        def zero(scalar: CType) -> Register:
            value = self.builder.constant(0, scalar.content)
            return Register(scalar, Pointer(value, scalar.inner) if scalar.is_pointer else value, self.builder.block)

        return self.new_bundle(kind, zero, None)

    def parts_of(self, whole: Meaning, node: Node) -> list[Place]:
        if isinstance(whole, Bundle):
            return list(whole.parts)
        if not isinstance(whole, Outside | Cell | Row) or whole.kind.is_volatile:
            raise Unliftable(node, "a part of this value")
        kind = whole.kind
        if kind.is_record:
            return [self.member(whole, field, node) for field in self.unit.fields_of(kind)]
        if kind.is_complex and isinstance(whole, Cell):
            return [self.component(whole, "", offset, kind.inner) for offset in (0, kind.inner.size or 0)]
        if kind.is_complex and isinstance(whole, Outside):
            return [Outside(whole.root, None, kind.inner, whole.offset + more) for more in (0, kind.inner.size or 0)]
        first = self.read(whole, node)
        steps = (self.advanced(first, self.builder.constant(index), node) for index in range(kind.count or 0))
        return [self.dereference(each, node) for each in steps]

    def copy_of(self, whole: Meaning, kind: CType, node: Node) -> Bundle:
        parts = (
            self.copy_of(part, part.kind, node)
            if part.kind.scalar is None
            else Register(part.kind, self.read(part, node), self.builder.block)
            for part in self.parts_of(whole, node)
        )
        return Bundle(kind, tuple(parts))

    def needing_memory(self, bundle: Bundle, node: Node) -> Unliftable:
        """The next attempt leaves the variable whole."""
        if bundle.variable is not None:
            self.lessons.in_memory.add(bundle.variable)
        return Unliftable(node, f"this use of a `{bundle.kind.spelling}`")

    def _would_unroll(self, subscript: SSAValue) -> bool:
        """Has the next attempt write out the short loops that the subscript depends on, if it has only those."""
        loads = [op for op in expression_ops(subscript) if isinstance(op, prog.LoadOp)]
        loops = [loop for loop in map(counting_loop, loads) if loop is not None and loop in self.loops]
        if len(loops) < len(loads) or not loops or any(self.loops[each] in self.lessons.unrolled for each in loops):
            return False
        bounds = [each for loop in loops for each in loop.range if prog.integer_value(each) is None]
        if bounds:
            return self._would_unroll(bounds[0])
        if not all(len(values_of(loop) or ()) in range(1, _MOST_ELEMENTS + 1) for loop in loops):
            return False
        self.lessons.unrolled.update(self.loops[loop] for loop in loops)
        return True

    # What the layer below does with memory

    def place_of(self, meaning: Meaning, node: Node) -> SSAValue:
        if isinstance(meaning, Bundle):
            raise self.needing_memory(meaning, node)
        return super().place_of(meaning, node)

    def read(self, meaning: Meaning, node: Node) -> Value:
        if isinstance(meaning, Bundle) and meaning.kind.is_array:
            return Pointer(meaning, meaning.kind.inner)
        if isinstance(meaning, Bundle | Outside | Cell) and self.is_bundle(meaning.kind):
            return self.copy_of(meaning, meaning.kind, node)
        return super().read(meaning, node)

    def write(self, meaning: Meaning, value: Value, node: Node) -> Value:
        if not isinstance(value, Bundle) and not isinstance(meaning, Bundle):
            return super().write(meaning, value, node)
        if not isinstance(value, Bundle) or not isinstance(meaning, Place) or value.kind.key != meaning.kind.key:
            raise Unliftable(node, "this assignment")
        for target, part in zip(self.parts_of(meaning, node), value.parts, strict=True):
            self.write(target, part if isinstance(part, Bundle) else self.read(part, node), node)
        return value

    def as_type(self, value: Value, kind: CType, node: Node) -> Value:
        is_same = isinstance(value, Bundle) and value.kind.key == kind.key
        return value if is_same else super().as_type(value, kind, node)

    def dereference(self, pointer: Value, node: Node) -> Place:
        if not isinstance(pointer, Pointer) or not isinstance(pointer.start, Bundle):
            return super().dereference(pointer, node)
        index = 0 if pointer.offset is None else prog.integer_value(pointer.offset)
        if index is None and pointer.offset is not None and self._would_unroll(pointer.offset):
            raise Unliftable(node, "a subscript that is not constant")
        if index is None or not 0 <= index < len(pointer.start.parts):
            raise self.needing_memory(pointer.start, node)
        return pointer.start.parts[index]

    def address_of(self, meaning: Meaning, node: Node) -> Value:
        if isinstance(meaning, Cell) and (bundle := self.bundled.get(meaning.place)) is not None:
            raise self.needing_memory(bundle, node)
        return super().address_of(meaning, node)

    def member(self, record: Meaning, declaration: Node, node: Node) -> Place:
        if isinstance(record, Bundle) and declaration in (fields := self.unit.fields_of(record.kind)):
            return record.parts[fields.index(declaration)]
        return super().member(record, declaration, node)


def _is_divisible(kind: CType, unit: Unit) -> bool:
    if kind.is_volatile or not 0 < (kind.size or 0) <= _MOST_BYTES:
        return False
    if kind.is_complex:
        return kind.inner.is_real
    if not kind.is_record:
        is_short = kind.is_array and (kind.count or 0) <= _MOST_ELEMENTS
        return _is_divisible(kind.inner, unit) if is_short else kind.scalar is not None
    record, fields = unit.record_of(kind), unit.fields_of(kind)
    if record.kind == Kind.UNION or kind.is_closure or any(map(_has_a_say, unit.methods_of(kind))):
        return False
    if not all(_is_tag(base.type, unit) for base in unit.bases_of(kind)):
        return False
    return all(_is_plain_field(field, kind) and _is_divisible(field.type, unit) for field in fields)


def _is_tag(base: CType, unit: Unit) -> bool:
    """Whether it is an empty class of the library, as the base of `std::pair` is."""
    return base.size == 1 and unit.record_of(base).is_from_system and not unit.fields_of(base)


def _has_a_say(method: Node) -> bool:
    """Whether it decides how an object is copied, destroyed or laid out."""
    cursor = method.cursor
    copies = clang.CXXConstructor_isCopyConstructor(cursor) or clang.CXXConstructor_isMoveConstructor(cursor)
    is_special = copies or method.kind == Kind.DESTRUCTOR
    return bool(clang.CXXMethod_isVirtual(cursor) or (is_special and not is_as_defaulted(method)))


def is_as_defaulted(method: Node) -> bool:
    """Also an empty destructor, and a constructor that only copies each number from its like."""
    if clang.CXXMethod_isDefaulted(method.cursor):
        return True
    function = method.definition
    if function is None or function.body is None or function.scope is None:
        return False
    if function.kind == Kind.DESTRUCTOR:
        return not function.body.children
    if not clang.CXXConstructor_isCopyConstructor(function.cursor) or len(function.arguments) != 1:
        return False
    copies = [(a.referenced, b) for a, b in pairwise(function.all_children) if a.kind == Kind.MEMBER_REFERENCE]
    for statement in function.body.children:
        target = statement.children[0].bare if statement.is_binary("=") else statement
        if target.kind != Kind.MEMBER or any(each.bare.kind != Kind.THIS for each in target.children):
            return False
        copies.append((target.referenced, statement.children[-1]))

    def is_copied(field: Node | None, value: Node) -> bool:
        is_like = value.bare.kind == Kind.MEMBER and value.bare.referenced is field and value.type.scalar is not None
        return is_like and [each.variable for each in value.bare.children] == function.arguments

    fields = method.unit.fields_of(function.scope.type)
    return {field for field, _ in copies} == set(fields) and all(is_copied(*each) for each in copies)


def _is_plain_field(field: Node, record: CType) -> bool:
    alignment = prog.alignment_of(field.type.content)
    is_aligned = field.field_offset % alignment == 0 and prog.alignment_of(record.content) >= alignment
    is_named = field.spelling.isidentifier()
    return is_named and is_aligned and not field.is_bit_field
