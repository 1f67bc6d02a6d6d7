"""How LLVM IR spells names, types and constants."""

from __future__ import annotations

import os
import re
import struct

from xdsl.dialects import llvm
from xdsl.dialects.builtin import (
    DenseIntOrFPElementsAttr,
    DictionaryAttr,
    FloatAttr,
    IndexType,
    IntegerAttr,
    IntegerType,
    UnitAttr,
    VectorType,
)
from xdsl.ir import Attribute

_PLAIN_TYPES = {
    "f16": "half",
    "f32": "float",
    "f64": "double",
    "f128": "fp128",
    "llvm.void": "void",
    "llvm.ptr": "ptr",
    "index": "i64",
}
_ESCAPES = [chr(code) if 32 <= code < 127 and chr(code) not in '"\\' else f"\\{code:02X}" for code in range(256)]
_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_.]*")


def quoted(content: bytes | str) -> str:
    return f'"{(os.fsencode(content) if isinstance(content, str) else content).decode("latin-1").translate(_ESCAPES)}"'


def symbol(name: str) -> str:
    return f"@{name if _IDENTIFIER.fullmatch(name) else quoted(name)}"


class TypeNames(dict[int, str]):
    """Remembers types by identity, since comparing them is slow. They must outlive this."""

    def __call__(self, kind: Attribute) -> str:
        name = self.get(id(kind))
        if name is None:
            name = self[id(kind)] = type_name(kind)
        return name


def type_name(kind: Attribute) -> str:
    match kind:
        case IntegerType():
            return f"i{kind.bitwidth}"
        case VectorType():
            return f"<{kind.element_count()} x {type_name(kind.element_type)}>"
        case llvm.LLVMArrayType():
            return f"[{kind.size.data} x {type_name(kind.type)}]"
        case llvm.LLVMStructType():
            return f"{{{', '.join(map(type_name, kind.types))}}}"
        case llvm.LLVMFunctionType():
            return (
                f"{type_name(kind.output)} ({', '.join([*map(type_name, kind.inputs), *['...'] * kind.is_variadic])})"
            )
    return _PLAIN_TYPES[kind.name]


def _number(value: int | float, kind: Attribute) -> str:
    if isinstance(kind, IntegerType | IndexType):
        return str(bool(value)).lower() if isinstance(kind, IntegerType) and kind.bitwidth == 1 else str(value)
    return f"0x{struct.pack('>d', value).hex()}"


def constant(value: Attribute) -> str:
    if isinstance(value, IntegerAttr | FloatAttr):
        return _number(value.value.data, value.type)
    assert isinstance(value, DenseIntOrFPElementsAttr), value
    if not isinstance(value.type, VectorType):
        return f"c{quoted(value.data.data)}"
    lane = value.get_element_type()
    return f"<{', '.join(f'{type_name(lane)} {_number(each, lane)}' for each in value.get_values())}>"


def zero(kind: Attribute) -> str:
    return "null" if isinstance(kind, llvm.LLVMPointerType) else "zeroinitializer"


def notes(attributes: Attribute) -> str:
    """The attributes of a parameter or result, each after a space."""
    assert isinstance(attributes, DictionaryAttr)
    text = ""
    for key, value in attributes.data.items():
        name = key.removeprefix("llvm.")
        if isinstance(value, UnitAttr):
            text += f" {name}"
        else:
            text += f" {name}({value.value.data if isinstance(value, IntegerAttr) else type_name(value)})"
    return text
