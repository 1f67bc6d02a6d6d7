"""The symbols of the module being made: its functions, its static memory, and what it takes from other objects."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from xdsl.dialects import llvm
from xdsl.dialects.builtin import (
    ArrayAttr,
    BytesAttr,
    DenseIntOrFPElementsAttr,
    DictionaryAttr,
    LocationAttr,
    ModuleOp,
    StringAttr,
    SymbolRefAttr,
    TensorType,
    i8,
    i32,
    i64,
)
from xdsl.ir import Attribute, Block, Region, SSAValue

from loopwright.dialects import prog
from loopwright.lowering.standard.creation import CLASSES, UNIT, Properties, append, number, number_list
from loopwright.lowering.standard.forms import POINTER, bytes_type, struct_type
from loopwright.lowering.standard.survey import Survey

CACHE_LINE = 64


def _bytes(content: bytes) -> Attribute:
    return DenseIntOrFPElementsAttr(TensorType(i8, [len(content)]), BytesAttr(content))


@dataclass
class Signature:
    parameters: list[Attribute] = field(default_factory=list)
    result: Attribute | None = None
    is_variadic: bool = False
    notes: dict[int, Properties] = field(default_factory=dict, compare=False)
    """LLVM's attributes of some parameters."""

    @property
    def type(self) -> Attribute:
        return llvm.LLVMFunctionType(self.parameters, self.result, self.is_variadic)

    def listed_notes(self, count: int) -> Attribute:
        return ArrayAttr([DictionaryAttr(self.notes.get(index, {})) for index in range(count)])


class Unit:
    def __init__(self, module: ModuleOp) -> None:
        self.settings = prog.settings_of(module)
        self.survey = Survey(module)
        self.is_fortran = any(source.language.data == "fortran" for source in prog.sources_of(module))
        self.block = Block()
        self.signatures: dict[str, Signature] = {}
        self.defined = {op.symbol.data for op in self.survey.globals}
        self.serial = 0
        self._constants: dict[bytes, str] = {}
        self._wanted: dict[str, tuple[LocationAttr, bool]] = {}
        self._least_sizes: dict[str, int] = {}

    def fresh(self, prefix: str) -> str:
        self.serial += 1
        return f"{prefix}.{self.serial}"

    def want(self, symbol: str, location: LocationAttr, thread_local: bool = False, size: int = 0) -> str:
        """Notes a symbol whose address is taken, which another object may define."""
        self._wanted.setdefault(symbol, (location, thread_local))
        self._least_sizes[symbol] = max(size, self._least_sizes.get(symbol, 0))
        return symbol

    def finish(self) -> Block:
        for symbol, (location, thread_local) in self._wanted.items():
            if symbol not in self.defined and symbol not in self.signatures:
                flags = {"thread_local_": UNIT} if thread_local else {}
                self._global(symbol, bytes_type(self._least_sizes[symbol]), "external", location, Region(), flags)
        return self.block

    def function(
        self,
        symbol: str,
        location: LocationAttr,
        body: Region | None = None,
        linkage: str = "external",
        traits: Sequence[str] = (),
        result_notes: Properties | None = None,
    ) -> None:
        """Defines or declares a function whose signature is known. `traits` are LLVM's function attributes."""
        signature = self.signatures[symbol]
        properties = {
            "sym_name": StringAttr(symbol),
            "function_type": signature.type,
            "CConv": llvm.CallingConventionAttr("ccc"),
            "linkage": llvm.LinkageAttr(linkage),
        }
        if signature.notes:
            properties["arg_attrs"] = signature.listed_notes(len(signature.parameters))
        if result_notes:
            properties["res_attrs"] = ArrayAttr([DictionaryAttr(result_notes)])
        if traits:
            properties["passthrough"] = ArrayAttr([StringAttr(trait) for trait in traits])
        append(self.block, llvm.FuncOp, (), (), properties, location).add_region(body or Region())

    def constant(self, content: bytes, location: LocationAttr) -> str:
        symbol = self._constants.get(content)
        if symbol is None:
            symbol = self._constants[content] = self.fresh("lw.constant")
            self.data(symbol, len(content), location, ("constant", "private"), content)
        return symbol

    def table(self, kind: Attribute, location: LocationAttr) -> str:
        """A type that was given no table has nothing in it but its size."""
        symbol = prog.table_symbol(kind)
        if symbol not in self.defined:
            record = self.survey.records.get(kind.symbol.data) if isinstance(kind, prog.ClassType) else None
            size = 1 if isinstance(kind, prog.CharacterType) else prog.size_of(record.kind if record else kind) or 0
            content = size.to_bytes(prog.WORD, "little")
            self.data(symbol, prog.WORD * len(prog.TABLE_HEAD), location, ("constant", "merged"), content)
        return symbol

    def data(
        self,
        symbol: str,
        size: int,
        location: LocationAttr,
        flags: Sequence[str],
        initial: bytes = b"",
        targets: Mapping[int, str] | None = None,
    ) -> None:
        """Defines static memory, as `prog.global` does."""
        self.defined.add(symbol)
        size = max(size, len(initial), 1)
        least = prog.QUADRUPLE_BYTES if size >= prog.QUADRUPLE_BYTES and "startup" not in flags else prog.WORD
        properties: dict[str, Attribute] = {"alignment": number(CACHE_LINE if size >= 4 * CACHE_LINE else least)}
        properties |= {key: UNIT for flag, key in _GLOBAL_FLAGS.items() if flag in flags}
        if "startup" in flags:
            properties["section"] = StringAttr(".init_array")
        linkage = "internal" if "private" in flags else "external"
        if "merged" in flags:
            is_blank = not targets and not any(initial) and "thread_local" not in flags
            linkage = "linkonce_odr" if "constant" in flags else "common" if is_blank else "weak"
        if len(initial) == size and not targets and any(initial):
            properties["value"] = _bytes(initial)
            self._global(symbol, bytes_type(size), linkage, location, Region(), properties)
            return
        block = Block()
        value = self._initial_value(block, size, initial, targets or {}, location)
        append(block, llvm.ReturnOp, (value,), (), None, location)
        self._global(symbol, value.type, linkage, location, Region(block), properties)

    def _initial_value(
        self, block: Block, size: int, initial: bytes, targets: Mapping[int, str], location: LocationAttr
    ) -> SSAValue:
        def make(name: str, kind: Attribute, *operands: SSAValue, **properties: Attribute) -> SSAValue:
            return append(block, CLASSES[name], operands, (kind,), properties, location).results[0]

        fields = []
        start = 0
        for end in (*sorted(targets), size):
            content = initial[start:end].rstrip(b"\0")
            if content:
                fields.append(make("llvm.mlir.constant", bytes_type(len(content)), value=_bytes(content)))
            if start + len(content) < end:
                fields.append(make("llvm.mlir.zero", bytes_type(end - start - len(content))))
            if end in targets:
                name = SymbolRefAttr(self.want(targets[end], location))
                fields.append(make("llvm.mlir.addressof", POINTER, global_name=name))
            start = end + prog.WORD
        if len(fields) == 1:
            return fields[0]
        whole = make("llvm.mlir.undef", struct_type(*(each.type for each in fields)))
        for index, each in enumerate(fields):
            whole = make("llvm.insertvalue", whole.type, whole, each, position=number_list(index, kind=i64))
        return whole

    def _global(
        self, symbol: str, kind: Attribute, linkage: str, location: LocationAttr, body: Region, more: Properties
    ) -> None:
        properties = {
            "sym_name": StringAttr(symbol),
            "global_type": kind,
            "linkage": llvm.LinkageAttr(linkage),
            "addr_space": number(0, i32),
            **more,
        }
        append(self.block, llvm.GlobalOp, (), (), properties, location).add_region(body)


_GLOBAL_FLAGS = {"constant": "constant", "thread_local": "thread_local_"}
