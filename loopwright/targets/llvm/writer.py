"""The text of one function as it is written: names, blocks and the values that flow between them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from xdsl.dialects import llvm
from xdsl.ir import Block, Operation, SSAValue

from loopwright.dialects import prog
from loopwright.support.diagnostics import NotCovered
from loopwright.targets.llvm import spelling
from loopwright.targets.llvm.metadata import Metadata

Rule = TypeVar("Rule", bound=Callable[..., None])
_RULES: dict[str, Callable[[Writer, Any], None]] = {}
_SPELLED_IN_PLACE = frozenset(
    ["arith.constant", "llvm.mlir.constant", "llvm.mlir.zero", "llvm.mlir.undef", "llvm.mlir.addressof"]
)


def writes(*names: str) -> Callable[[Rule], Rule]:
    """Registers the function that writes the ops of these names."""

    def register(rule: Rule) -> Rule:
        _RULES.update(dict.fromkeys(names, rule))
        return rule

    return register


def literal(op: Operation) -> str:
    """What an op that needs no instruction stands for."""
    if isinstance(op, llvm.AddressOfOp):
        return spelling.symbol(op.global_name.root_reference.data)
    if isinstance(op, llvm.ZeroOp):
        return spelling.zero(op.results[0].type)
    return "undef" if isinstance(op, llvm.UndefOp) else spelling.constant(op.properties["value"])


class _Names(dict[SSAValue | Block, str]):
    def __missing__(self, key: SSAValue | Block) -> str:
        op = key.owner if isinstance(key, SSAValue) else None
        name = literal(op) if isinstance(op, Operation) and op.name in _SPELLED_IN_PLACE else f"%v{len(self)}"
        self[key] = name
        return name


class Writer:
    def __init__(self, metadata: Metadata, declarations: dict[str, str], subprogram: str | None) -> None:
        self.metadata = metadata
        self.declarations = declarations
        """Of the functions that the module calls without declaring them, by symbol."""
        self.subprogram = subprogram
        self.type = spelling.TypeNames()
        self.names = _Names()
        self.lines: list[str] = []
        self.label = ""
        self.line_note = ""
        self._fresh = 0
        self._merges: list[tuple[int, str, Sequence[SSAValue]]] = []
        self._arrivals: dict[str, list[tuple[str, Sequence[str]]]] = {}

    def typed(self, value: SSAValue) -> str:
        return f"{self.type(value.type)} {self.names[value]}"

    def fresh(self) -> str:
        self._fresh += 1
        return f"%t{self._fresh}"

    def write(self, text: str) -> None:
        self.lines.append(f"  {text}{self.line_note}")

    def define(self, op: Operation, text: str) -> None:
        """Writes the instruction that gives the op's result, if it has one."""
        self.write(f"{self.names[op.results[0]]} = {text}" if op.results else text)

    def compute(self, text: str) -> str:
        name = self.fresh()
        self.write(f"{name} = {text}")
        return name

    def write_ops(self, block: Block) -> Sequence[str]:
        """Gives what the block yields."""
        outer_note = self.line_note
        for op in block.ops:
            name = op.name
            if name in _SPELLED_IN_PLACE:
                continue
            if name == "scf.yield":
                self.line_note = outer_note
                return [self.names[value] for value in op.operands]
            rule = _RULES.get(name)
            if rule is None:
                raise NotCovered(prog.position_of(op), f"`{name}` in LLVM IR")
            if self.subprogram:
                self.line_note = self.metadata.line(op.location, self.subprogram)
            rule(self, op)
        return ()

    def begin(self, label: str, arguments: Sequence[SSAValue] = ()) -> None:
        self.label = label
        self.lines.append(f"{label[1:]}:")
        if arguments:
            self._merges.append((len(self.lines) - 1, label, arguments))

    def edge(self, label: str, values: Sequence[str] = ()) -> str:
        """Notes the values that go with a branch from here."""
        if values:
            self._arrivals.setdefault(label, []).append((self.label, values))
        return f"label {label}"

    def finish(self) -> list[str]:
        for line, label, arguments in self._merges:
            for index, argument in enumerate(arguments):
                arrivals = ", ".join(f"[{values[index]}, {source}]" for source, values in self._arrivals.get(label, ()))
                self.lines[line] += f"\n  {self.names[argument]} = phi {self.type(argument.type)} {arrivals}"
        return self.lines
