"""Constants in static memory: the text of strings, and long literal arrays."""

from __future__ import annotations

import struct

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue

from loopwright.dialects import prog
from loopwright.dialects.withloop import terms
from loopwright.dialects.withloop.terms import Term
from loopwright.frontends.sac import arrays, nodes
from loopwright.frontends.sac.values import Value, fixed
from loopwright.frontends.sac.writer import Writer

_LONGEST_SPELLED = 81
"""A literal of more elements becomes a table, rather than a statement for each."""
_PACKING = {
    **{"short": "h", "int": "i", "long": "q", "float": "f", "double": "d"},
    **{"ubyte": "B", "ushort": "H", "uint": "I", "ulong": "Q"},
}


class Tables:
    def __init__(self, module: ModuleOp) -> None:
        self._module = module
        self._symbols: dict[bytes, str] = {}

    def _declared(self, writer: Writer, spelling: str, data: bytes, kind: str, count: int) -> SSAValue:
        if data not in self._symbols:
            self._symbols[data] = f"sac_{spelling}_{len(self._symbols)}"
            op = prog.GlobalOp(self._symbols[data], len(data), data.rstrip(b"\0") or None, ["constant", "private"])
            prog.Builder(self._module.body.block, writer.builder.location).add(op)
        top, content = prog.Builder.at_start(writer.procedure.body), prog.array([count], terms.TYPES[kind])
        storage, symbol = prog.Storage.GLOBAL, self._symbols[data]
        return top.variable(spelling, content, lambda: [0, count - 1], storage, ["constant"], symbol=symbol)

    def string(self, writer: Writer, text: bytes) -> Value:
        place = self._declared(writer, "text", text + b"\0", "char", len(text) + 1)
        return Value("string", "address", (), (Term("address", "address", (), place),), text=text)

    def array(self, writer: Writer, literal: nodes.Vector) -> Value | None:
        """None unless the literal is long, regular, and of plain numbers of one type."""
        extents, level = list[int](), list[nodes.Expression]([literal])
        while level and all(isinstance(each, nodes.Vector) for each in level):
            rows = [each.items for each in level if isinstance(each, nodes.Vector)]
            if len({len(each) for each in rows}) > 1:
                return None
            extents.append(len(rows[0]))
            level = [item for row in rows for item in row]
        numbers = [number for each in level if (number := _number(each))] if len(level) > _LONGEST_SPELLED else []
        if len(numbers) != len(level) or len({each.kind for each in numbers}) != 1:
            return None
        kind, shape = numbers[0].kind, fixed(extents)
        data = struct.pack(f"={len(numbers)}{_PACKING[kind]}", *(each.leaf for each in numbers))
        place = self._declared(writer, "table", data, kind, len(numbers))
        return arrays.tabulate(
            writer, Value(kind, kind), shape, lambda at: Term("element", kind, (arrays.linear_index(at, shape),), place)
        )


def _number(node: nodes.Expression) -> Term | None:
    match node:
        case nodes.Literal(value=int(number) | float(number)) if node.base in _PACKING:
            return terms.constant(number, node.base)
        case nodes.Call(name="-", arguments=[nodes.Literal() as operand]) if positive := _number(operand):
            return terms.constant(-positive.leaf, positive.kind)
    return None
