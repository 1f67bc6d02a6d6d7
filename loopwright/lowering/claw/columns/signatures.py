"""How a promoted procedure is called, in a form that module summaries carry to other files."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass
from typing import NamedTuple, TypeVar

from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.ir import SSAValue

from loopwright.dialects import claw, prog

Layout = tuple[int, ...]
"""Where each column dimension stands among the dimensions of a promoted variable."""
Item = TypeVar("Item")


def merged(layout: Layout, columns: Sequence[Item], own: Iterable[Item]) -> list[Item]:
    """One list of what belongs to the column dimensions and to the variable's own."""
    items = list(own)
    for position, item in sorted(zip(layout, columns, strict=True), key=lambda pair: pair[0]):
        items.insert(position, item)
    return items


def resolved(over: Sequence[str], names: Sequence[str], rank: int) -> Layout:
    """Each colon stands for one of the variable's dimensions, and the last for all that remain."""
    spelled, colons = [], over.count(claw.OWN)
    for item in over:
        if item != claw.OWN:
            spelled.append(item)
            continue
        colons -= 1
        taken = min(rank, 1) if colons else rank
        spelled += [claw.OWN] * taken
        rank -= taken
    return tuple(map(spelled.index, names))


def leads(layout: Layout) -> bool:
    return max(layout) < len(layout)


class Argument(NamedTuple):
    """`rank` is that for one column. One that is not promoted has no `layout`."""

    name: str
    rank: int
    layout: Layout
    passing: str
    is_used: bool
    is_written: bool
    is_output: bool


@dataclass(frozen=True)
class Signature:
    name: str
    dimensions: tuple[claw.Dimension, ...]
    arguments: tuple[Argument, ...]
    """Those that it has for one column."""
    result: Argument | None
    shared_reads: tuple[str, ...]
    """The `shared_key` of each variable that it reads without being handed it."""
    is_ordered: bool
    """It does input or output, so columns must keep their order."""

    @property
    def bound_names(self) -> list[str]:
        bounds = (bound for dimension in self.dimensions for bound in dimension.bounds)
        return list(dict.fromkeys(bound for bound in bounds if bound[0].isalpha()))

    @property
    def added_names(self) -> list[str]:
        return [name for name in self.bound_names if all(each.name != name for each in self.arguments)]


def shared_key(variable: SSAValue) -> str:
    op = variable.owner
    assert isinstance(op, prog.VariableOp)
    return f"{op.symbol.data}+{op.offset.data if op.offset else 0}" if op.symbol else op.spelling.data.lower()


def callee_of(call: prog.CallOp) -> str:
    """For a call through an object, the procedure of its declared type."""
    declared = call.attributes.get("declared")
    return declared.data if isinstance(declared, StringAttr) else call.symbol.data


def take_imported(module: ModuleOp) -> dict[str, Signature]:
    signatures = {}
    for op in list(module.body.block.ops):
        if isinstance(op, claw.ImportedOp):
            for symbol, (name, dimensions, arguments, result, reads, is_ordered) in json.loads(
                op.signatures.data
            ).items():
                signatures[symbol] = Signature(
                    name,
                    tuple(claw.Dimension(*each) for each in dimensions),
                    tuple(map(_argument, arguments)),
                    result and _argument(result),
                    tuple(reads),
                    is_ordered,
                )
            prog.erase(op)
    return signatures


def _argument(fields: list[object]) -> Argument:
    argument = Argument._make(fields)
    return argument._replace(layout=tuple(argument.layout))


def export(module: ModuleOp, signatures: dict[str, Signature]) -> None:
    """Every summary of the file gets all signatures, since one module may pass on another's procedures."""
    if signatures:
        content = json.dumps({symbol: astuple(signature) for symbol, signature in sorted(signatures.items())}).encode()
        builder = prog.Builder.at_end(module.body)
        for op in list(module.body.block.ops):
            if isinstance(op, prog.SummaryOp):
                builder.add(prog.SummaryOp(f"{op.module.data}:claw", content))
