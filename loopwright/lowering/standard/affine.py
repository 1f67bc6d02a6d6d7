"""Affine loops, conditions and maps to `scf` and `arith`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

from xdsl.context import Context
from xdsl.dialects import affine, arith, scf
from xdsl.dialects.builtin import IntegerAttr, ModuleOp
from xdsl.ir import Operation, Region, SSAValue
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineConstantExpr,
    AffineConstraintKind,
    AffineDimExpr,
    AffineExpr,
    AffineMap,
    AffineSymExpr,
)
from xdsl.passes import ModulePass

from loopwright.dialects import prog
from loopwright.lowering.standard.code import NO_OVERFLOW
from loopwright.lowering.standard.forms import INDEX

_OPERATORS = {
    AffineBinaryOpKind.Add: arith.AddiOp,
    AffineBinaryOpKind.Mul: arith.MuliOp,
    AffineBinaryOpKind.FloorDiv: arith.FloorDivSIOp,
    AffineBinaryOpKind.CeilDiv: arith.CeilDivSIOp,
}


class _Expander(prog.Builder):
    """Computes affine expressions in front of the op that holds them."""

    def number(self, value: int) -> SSAValue:
        return self.value(arith.ConstantOp(IntegerAttr(value, INDEX)))

    def expression(self, expression: AffineExpr, operands: Sequence[SSAValue], dimensions: int) -> SSAValue:
        match expression:
            case AffineConstantExpr():
                return self.number(expression.value)
            case AffineDimExpr():
                return operands[expression.position]
            case AffineSymExpr():
                return operands[dimensions + expression.position]
        assert isinstance(expression, AffineBinaryOpExpr)
        left, right = (self.expression(side, operands, dimensions) for side in (expression.lhs, expression.rhs))
        if expression.kind is AffineBinaryOpKind.Mod:
            whole = self.value(arith.MuliOp(self.value(arith.FloorDivSIOp(left, right)), right))
            return self.value(arith.SubiOp(left, whole))
        op = _OPERATORS[expression.kind](left, right)
        if isinstance(op, arith.AddiOp | arith.MuliOp):
            op.properties.update(NO_OVERFLOW)
        return self.value(op)

    def extreme(self, results: AffineMap, operands: Sequence[SSAValue], greatest: bool = False) -> SSAValue:
        values = [self.expression(each, operands, results.num_dims) for each in results.results]
        return reduce(lambda one, other: self.value((arith.MaxSIOp if greatest else arith.MinSIOp)(one, other)), values)

    def condition(self, op: affine.IfOp) -> SSAValue:
        domain = op.condition.data
        predicates = {AffineConstraintKind.ge: "sge", AffineConstraintKind.le: "sle", AffineConstraintKind.eq: "eq"}
        holds = self.value(arith.ConstantOp.from_int_and_width(1, 1))
        for each in domain.constraints:
            left, right = (self.expression(side, op.args, domain.num_dims) for side in (each.lhs, each.rhs))
            holds = self.value(arith.AndIOp(holds, self.value(arith.CmpiOp(left, right, predicates[each.kind]))))
        return holds


def _replacement(op: Operation) -> Sequence[SSAValue] | None:
    build = _Expander.before(op)
    match op:
        case affine.ApplyOp() | affine.MinOp():
            return [build.extreme(op.map.data, op.operands)]
        case affine.YieldOp():
            return build.add(scf.YieldOp(*op.operands)).results
        case affine.IfOp():
            then, otherwise = [op.detach_region(region) for region in op.regions]
            return build.add(scf.IfOp(build.condition(op), op.result_types, then, otherwise)).results
        case affine.ForOp():
            lower = build.extreme(op.lowerBoundMap.data, op.lowerBoundOperands, greatest=True)
            upper = build.extreme(op.upperBoundMap.data, op.upperBoundOperands)
            loop = scf.ForOp(lower, upper, build.number(op.step.value.data), op.inits, op.detach_region(op.body))
            loop.attributes.update(op.attributes)
            return build.add(loop).results
    return None


def _convert(region: Region) -> None:
    for block in region.blocks:
        for op in [op for op in block.ops if op.regions or op.name.startswith("affine.")]:
            if isinstance(op, affine.ParallelOp):
                continue
            for inner in op.regions:
                _convert(inner)
            if op.name.startswith("affine.") and (results := _replacement(op)) is not None:
                for old, new in zip(op.results, results, strict=True):
                    old.replace_all_uses_with(new)
                prog.erase(op)


@dataclass(frozen=True)
class ConvertAffineToScf(ModulePass):
    """Lowers `affine.for`, `if`, `apply` and `min`, with symbolic and many-valued bounds, to `scf` and `arith`."""

    name = "convert-affine-to-scf"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        _convert(op.body)
