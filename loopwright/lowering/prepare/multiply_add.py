"""Forms fused multiply-adds, once, so that every later copy of a statement rounds alike."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import AnyFloat, ComplexType, ModuleOp, VectorType, f128
from xdsl.ir import Attribute, SSAValue
from xdsl.passes import ModulePass

from loopwright.analysis.effects import effects_of_value
from loopwright.analysis.linear import structure_of
from loopwright.analysis.places import root_of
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


def _carries_a_recurrence(product: prog.ApplyOp) -> bool:
    """Whether it reads the scalar that its statement sets, or another element of that array. It then arrives last."""
    store = product.parent.last_op if product.parent else None
    if not isinstance(store, prog.StoreOp):
        return False
    reads = [
        each.place for each in effects_of_value(product.result).reads if root_of(each.place) is root_of(store.place)
    ]
    return any(each is store.place or structure_of(each) != structure_of(store.place) for each in reads)


def _fuse(total: prog.ApplyOp) -> None:
    left, right = total.operands
    products = [each for each in map(_product, (right, left)) if each is not None]
    if not products:
        return
    product = max(products, key=_carries_a_recurrence) if len(products) > 1 else products[0]
    builder = prog.Builder.before(total)
    factor, other = product.operands
    addend = left if product.result is right else right
    if total.function.data == "sub" and product.result is right:
        factor = builder.apply("neg", factor)
    elif total.function.data == "sub":
        addend = builder.apply("neg", addend)
    prog.replace_op(total, builder.apply("fma", factor, other, addend))
    prog.erase(product)
