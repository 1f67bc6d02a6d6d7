"""The cobounds of allocatable coarrays."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects.builtin import i64
from xdsl.ir import Operation, SSAValue

from loopwright.dialects import coarray, prog


def given_to(op: coarray.ControlOp) -> list[SSAValue]:
    return [value for key, value in op.named.items() if key.startswith("cobound")]


def _identity(box: SSAValue) -> object | None:
    """The same for all names of a variable that no other file or procedure can allocate; else None."""
    variable = box.owner
    if not isinstance(variable, prog.VariableOp) or variable.storage.data == prog.Storage.ARGUMENT:
        return None
    if variable.symbol is None:
        return variable
    is_shared = "_MOD_" in variable.symbol.data and not prog.settings_of(variable).whole_program
    return None if is_shared else variable.symbol.data


class Cobounds:
    """Knows the cobounds that are the same constant in every allocation, as the usual 1 is."""

    def __init__(self, ops: Sequence[Operation]) -> None:
        self._given: dict[tuple[object, int], set[int | None]] = {}
        self._escaped: set[object] = {None}
        for op in ops:
            if isinstance(op, coarray.ControlOp) and op.action.data == "share":
                for position, value in enumerate(given_to(op)):
                    self._given.setdefault((_identity(op.named["box"]), position), set()).add(prog.integer_value(value))
        for op in prog.walk(prog.module_of(ops[0])) if self._given else ():
            if isinstance(op, prog.CallOp | prog.PointOp | prog.YieldOp):
                self._escaped.update(_identity(each) for each in op.operands)

    def constant(self, op: coarray.CoboundOp) -> int | None:
        identity = _identity(op.box)
        given = () if identity in self._escaped else self._given.get((identity, op.position.data), ())
        return next(iter(given)) if len(given) == 1 else None

    def value(self, builder: prog.Builder, op: coarray.CoboundOp) -> SSAValue:
        if (known := self.constant(op)) is not None:
            return builder.constant(known)
        data = builder.inquire(prog.Inquiry.ADDRESS, builder.target(op.box))
        word = builder.apply("offset", data, builder.constant(prog.WORD * op.position.data - coarray.HEADER_BYTES))
        return builder.load(builder.value(prog.ViewOp(word, i64, flags=["typed"])))
