"""For native code: constant arrays whose numbers the source lists, which later passes can then look up."""

from __future__ import annotations

import struct
from math import prod

from xdsl.dialects.builtin import f32, f64
from xdsl.ir import SSAValue

from loopwright.dialects import prog
from loopwright.frontends.cxx.lifting.interface import Interface
from loopwright.frontends.cxx.lifting.objects import Row
from loopwright.frontends.cxx.syntax.kinds import CType, is_integer
from loopwright.frontends.cxx.syntax.tree import Kind, Node
from loopwright.support.cache import digest

_MOST_ELEMENTS = 256


class Tables:
    def __init__(self, interface: Interface) -> None:
        self._interface = interface
        self.rows: dict[Node, Row] = {}
        self.contents: dict[str, bytes] = {}
        """By their symbols."""

    def row_of(self, declaration: Node) -> Row | None:
        if declaration in self.rows or declaration in self._interface.lessons.in_memory:
            return self.rows.get(declaration)
        array = _array_in(declaration)
        if not array.is_array or (content := numbers_in(declaration)) is None:
            return None
        symbol, name = f"table_{digest(content)[:16]}", prog.ascii_text(declaration.spelling)
        variable = prog.VariableOp(name, array.content, prog.Storage.GLOBAL, ["constant"], symbol=symbol)
        self._interface.declare(variable)
        bounds = [bound for row in reversed(array.levels[:-1]) for bound in (0, (row.count or 0) - 1)]
        prog.Builder.at_end(variable.bounds).fill(variable.bounds, lambda: bounds)
        self.rows[declaration], self.contents[symbol] = Row(variable.place, (), declaration.type), content
        return self.rows[declaration]

    def number_at(self, place: SSAValue) -> int | None:
        """Of an element of a table of integers, whose subscripts are constants."""
        element, kind = place.owner, prog.content_of(place)
        table = element.base.owner if isinstance(element, prog.ElementOp) else None
        if not isinstance(element, prog.ElementOp) or not isinstance(table, prog.VariableOp) or table.symbol is None:
            return None
        assert isinstance(table.content, prog.ArrayType)
        position = 0
        for subscript, extent in reversed(list(zip(element.subscripts, table.content.shape, strict=True))):
            if (index := prog.integer_value(subscript)) not in range(extent or 0) or not is_integer(kind):
                return None
            position = position * (extent or 0) + (index or 0)
        size = prog.size_of(kind) or 0
        content = self.contents[table.symbol.data][position * size :][:size]
        return int.from_bytes(content, "little", signed=not prog.is_unsigned(kind))


def numbers_in(variable: Node) -> bytes | None:
    """The bytes of a constant number, or of a small array of them, if clang can tell what they are."""
    kind, initial = _array_in(variable), variable.initializer if variable.kind == Kind.VARIABLE else None
    counts = [each.count or 0 for each in kind.levels[:-1]]
    if initial is None or not variable.type.is_const or variable.type.is_volatile or variable.has_attributes:
        return None
    if not 0 < prod(counts) <= _MOST_ELEMENTS or not kind.levels[-1].is_number:
        return None
    while kind is not variable.type and [each.kind for each in initial.bare.children] == [Kind.LIST]:
        if len(counts) > 1:
            return None
        initial = initial.bare.children[0]
    return _listed(initial, kind)


def _array_in(variable: Node) -> CType:
    kind = variable.type
    is_wrapped = kind.is_record and variable.unit.record_of(kind).qualified_name == "std::array"
    return variable.unit.fields_of(kind)[0].type if is_wrapped else kind


def _listed(initial: Node, kind: CType) -> bytes | None:
    if not kind.is_array:
        return _encoded(initial, kind)
    items = initial.bare.children
    if initial.bare.kind != Kind.LIST or len(items) > (kind.count or 0):
        return None
    parts = [_listed(each, kind.inner) for each in items]
    return None if None in parts else b"".join(filter(None, parts)).ljust(kind.size or 0, b"\0")


def _encoded(initial: Node, kind: CType) -> bytes | None:
    """libclang shows what is in braces without its conversion, so only the harmless ones are made here."""
    has_effects = any(each.is_binary(",", "=") or each.kind == Kind.UPDATE for each in initial.walk())
    number = None if has_effects or initial.type.scalar is None else initial.constant
    if isinstance(number, int) and is_integer(kind.content):
        return (number % (1 << 8 * (kind.size or 0))).to_bytes(kind.size or 0, "little")
    if (
        number is None
        or kind.content not in (f32, f64)
        or not abs(number) < (1 << 53 if isinstance(number, int) else 1e38)
    ):
        return None
    return struct.pack("<d" if kind.content == f64 else "<f", number)
