"""Chooses the layout of arrays of short cells."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from loopwright.dialects import prog, withloop
from loopwright.lowering.withloop.facts import SHORT_AXIS, ends_in_cells


@dataclass(frozen=True)
class PlanesPass(ModulePass):
    """Stores an array with a short last axis as one plane for each component, so that loops read neighbours.

    All arrays of one type get the same layout, and so can still be moved and passed.
    """

    name = "withloop-planes"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        ops = list(prog.walk(op))
        procedures = {each.symbol: each for each in prog.procedures_in(op)}
        pairs = [(each.target, each.source) for each in ops if isinstance(each, withloop.CopyOp)]
        for call in (each for each in ops if isinstance(each, prog.CallOp) and each.symbol in procedures):
            pairs += zip(call.operands, (each.place for each in procedures[call.symbol].arguments), strict=True)
        mixed = {each.type for one, other in pairs if one.type != other.type for each in (one, other)}
        mixed |= {
            given.type
            for call in ops
            if isinstance(call, prog.CallOp) and call.has("bind_c")
            for given in call.operands
        }
        for each in ops:
            if isinstance(each, prog.VariableOp) and _has_short_cells(each.place) and each.place.type not in mixed:
                _turn(each.place)


def _has_short_cells(variable: SSAValue) -> bool:
    shape = withloop.storage_type(variable).shape if withloop.is_array(variable) else ()
    return ends_in_cells(shape) and any(each is None or each > SHORT_AXIS for each in shape)


def _turn(array: SSAValue) -> None:
    users: set[Operation] = {use.operation for use in array.uses}
    for user in users:
        if isinstance(user, withloop.SelectOp | withloop.PutOp):
            *others, last = user.indices
            user.operands = [*user.operands[: -len(user.indices)], last, *others]
        elif isinstance(user, prog.AllocateOp):
            user.operands = [array, *user.bounds[2:], *user.bounds[:2]]
    old = withloop.storage_type(array)
    new = prog.array((*old.shape[1:], old.shape[0]), old.element)
    Rewriter.replace_value_with_new_type(array, prog.ref(prog.AllocatableType(new)))
