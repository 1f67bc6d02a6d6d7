"""Finds updates of the form `x = x op e`, which may be done in any order if `op` allows it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from xdsl.dialects.builtin import IntegerType
from xdsl.ir import Operation, SSAValue

from loopwright.analysis.linear import structure_of
from loopwright.dialects import prog

_COMBINATIONS = {
    **{each.value: each for each in prog.Sharing if each not in (prog.Sharing.PRIVATE, prog.Sharing.LAST)},
    "sub": prog.Sharing.ADD,
    "fma": prog.Sharing.ADD,
}


class Update(NamedTuple):
    load: prog.LoadOp
    store: Operation
    combination: prog.Sharing

    @property
    def links(self) -> list[prog.ApplyOp]:
        """The operations between the load and the store."""
        found, user = [], self.load.result.get_user_of_unique_use()
        while isinstance(user, prog.ApplyOp):
            found.append(user)
            user = user.result.get_user_of_unique_use()
        return found

    @property
    def rounds(self) -> bool:
        """Whether the order can show in the last bits."""
        is_exact = isinstance(self.load.result.type, IntegerType | prog.LogicalType)
        return not is_exact and self.combination not in (prog.Sharing.MIN, prog.Sharing.MAX)


def update_of(store: Operation) -> Update | None:
    """`e` may read `x` too; whoever reorders updates must look at its accesses."""
    if not isinstance(store, prog.StoreOp | prog.AssignOp):
        return None
    value, place = store.operands
    top = _unconverted(value).owner
    combination = _COMBINATIONS.get(top.function.data) if isinstance(top, prog.ApplyOp) else None
    if combination is None or prog.rank_of(value.type):
        return None
    target = structure_of(place)
    for operand in _operands(value, combination):
        if isinstance(load := operand.owner, prog.LoadOp) and structure_of(load.place) == target:
            return Update(load, store, combination)
    return None


def _unconverted(value: SSAValue) -> SSAValue:
    """Logicals are converted to compute with them."""
    op = value.owner
    if isinstance(op, prog.ApplyOp) and op.function.data == "convert" and value.has_one_use():
        if any(isinstance(each.type, prog.LogicalType) for each in (value, op.operands[0])):
            return op.operands[0]
    return value


def _operands(value: SSAValue, combination: prog.Sharing) -> Iterator[SSAValue]:
    """What a chain of one operation combines, less what is subtracted, and less values that are used elsewhere."""
    value = _unconverted(value)
    op = value.owner
    if not value.has_one_use():
        return
    if not isinstance(op, prog.ApplyOp) or _COMBINATIONS.get(op.function.data) is not combination:
        yield value
        return
    function = op.function.data
    for operand in op.operands[:1] if function == "sub" else op.operands[2:] if function == "fma" else op.operands:
        yield from _operands(operand, combination)
