"""Which calls may leave something on the device, and which reach code that knows nothing of it."""

from __future__ import annotations

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from loopwright.dialects import offload, prog
from loopwright.lowering.gpu.obstacles import BYTE_MOVES

_SEES_OTHER_IMAGES = ("lw_images_", "lw_coarrays_", "lw_halos_", "lw_prif_")
_ONLY_ARGUMENTS = frozenset(["printf", "puts", "putchar", "fflush", "memcmp", "strlen", *BYTE_MOVES])


def host_procedures(module: ModuleOp) -> list[prog.ProcedureOp]:
    procedures = (op for op in prog.statements_in(module) if isinstance(op, prog.ProcedureOp))
    return [op for op in procedures if not op.has("interface") and not _is_on_device(op)]


def _is_on_device(op: Operation | None) -> bool:
    return isinstance(op, prog.Op) and (op.has("kernel") or _is_on_device(op.parent_op()))


def own_ops(root: Operation) -> list[Operation]:
    """All inside it, but for nested procedures."""
    found, pending = [], [op for region in reversed(root.regions) for op in reversed(region.block.ops)]
    while pending:
        if not isinstance(op := pending.pop(), prog.ProcedureOp):
            found.append(op)
            pending += [inner for region in reversed(op.regions) for inner in reversed(region.block.ops)]
    return found


class Reach:
    def __init__(self, module: ModuleOp) -> None:
        self.procedures = {each.symbol.data: each for each in host_procedures(module)}
        self.launching: set[str] = set()
        """The procedures that may launch a kernel, themselves or through a call."""
        callers: dict[str, list[str]] = {}
        pending = []
        for symbol, procedure in self.procedures.items():
            for op in own_ops(procedure):
                if isinstance(op, prog.CallOp) and self.body_of(op):
                    callers.setdefault(op.symbol.data, []).append(symbol)
                elif self.may_launch(op):
                    pending.append(symbol)
        while pending:
            if (symbol := pending.pop()) not in self.launching:
                self.launching.add(symbol)
                pending += callers.get(symbol, [])

    def body_of(self, call: prog.CallOp) -> prog.ProcedureOp | None:
        return None if call.has("indirect") else self.procedures.get(call.symbol.data)

    def sees_other_images(self, call: prog.CallOp) -> bool:
        return call.symbol.data.startswith(_SEES_OTHER_IMAGES)

    def is_library(self, call: prog.CallOp) -> bool:
        """Whether it is the runtime's or the C library's, and touches nothing but what it is handed."""
        if call.has("indirect") or self.body_of(call):
            return False
        symbol, has_numbers_only = call.symbol.data, all(_is_number(each.type) for each in call.values)
        is_known = symbol.startswith("lw_") or (call.has("bind_c") and symbol in _ONLY_ARGUMENTS)
        return is_known or (call.has("const") and has_numbers_only)

    def is_out_of_sight(self, call: prog.CallOp) -> bool:
        return not self.body_of(call) and not self.is_library(call)

    def may_launch(self, op: Operation) -> bool:
        """Of the op itself, without what is inside it."""
        if not isinstance(op, prog.CallOp):
            return isinstance(op, offload.LaunchOp)
        return self.is_out_of_sight(op) or op.symbol.data in self.launching


def _is_number(kind: object) -> bool:
    return not isinstance(kind, prog.RefType | prog.AddressType | prog.ProcedureType | prog.RecordType)
