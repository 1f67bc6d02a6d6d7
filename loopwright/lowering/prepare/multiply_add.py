"""Forms fused multiply-adds, once, so that every later copy of a statement rounds alike."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import AnyFloat, ComplexType, ModuleOp, VectorType, f128
from xdsl.ir import Attribute, SSAValue
from xdsl.passes import ModulePass

from loopwright.dialects import prog


@dataclass(frozen=True)
class FuseMultiplyAddPass(ModulePass):
    """Fuses a product with the sum that is its only use, where the processor and the floating-point model allow.

    a * b + c  ->  fma(a, b, c);  c - a * b  ->  fma(-a, b, c)
    """

    name = "fuse-multiply-add"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for each in prog.walk(op) if prog.settings_of(op).fuses_products else ():
            if isinstance(each, prog.ApplyOp) and each.function.data in ("add", "sub") and _has_fma(each.result.type):
                _fuse(each)


def _has_fma(kind: Attribute) -> bool:
    part = kind.element_type if isinstance(kind, ComplexType | VectorType) else kind
    return isinstance(part, AnyFloat) and part != f128


def _product(value: SSAValue) -> prog.ApplyOp | None:
    op = value.owner
    return op if isinstance(op, prog.ApplyOp) and op.function.data == "mul" and value.has_one_use() else None


def _fuse(total: prog.ApplyOp) -> None:
    left, right = total.operands
    product = _product(right) or _product(left)
    if product is None:
        return
    builder = prog.Builder.before(total)
    factor, other = product.operands
    addend = left if product.result is right else right
    if total.function.data == "sub" and product.result is right:
        factor = builder.apply("neg", factor)
    elif total.function.data == "sub":
        addend = builder.apply("neg", addend)
    prog.replace_op(total, builder.apply("fma", factor, other, addend))
    prog.erase(product)
