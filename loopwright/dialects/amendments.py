"""What MLIR's standard dialects have and xDSL's lack: ops on vectors and addresses, and atomic access."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from xdsl.dialects import arith, llvm
from xdsl.dialects.builtin import IntegerAttr, VectorType
from xdsl.ir import Dialect, Operation
from xdsl.irdl import IRDLOperation, irdl_op_definition, operand_def, prop_def, result_def
from xdsl.utils.exceptions import VerifyException


def _on_vectors(scalar: type[Operation]) -> type[Operation]:
    """The op, lane by lane. It prints in the generic form, since its own has no room for a vector of conditions."""

    def verify(op: Operation) -> None:
        kinds = (*op.operand_types, *op.result_types)
        shapes = {kind.get_shape() for kind in kinds if isinstance(kind, VectorType)}
        if not shapes:
            scalar.verify_(op)
        elif len(shapes) > 1:
            raise VerifyException("expected vectors of one shape")

    return type(scalar.__name__, (scalar,), {"verify_": verify, "print": Operation.print})


_SCALAR_ONLY = (
    *(arith.CmpiOp, arith.CmpfOp, arith.SelectOp, arith.ExtSIOp, arith.ExtUIOp, arith.TruncIOp),
    *(arith.SIToFPOp, arith.UIToFPOp, arith.FPToSIOp, arith.FPToUIOp, llvm.GEPOp),
)
ON_VECTORS = {op.name: _on_vectors(op) for op in _SCALAR_ONLY}

ATOMIC_ORDERINGS = {"unordered": 1, "monotonic": 2, "acquire": 4, "release": 5, "acq_rel": 6, "seq_cst": 7}
ATOMIC_ACTIONS = {"xchg": 0, "add": 1, "and": 3, "or": 5, "xor": 6, "fadd": 11}


@irdl_op_definition
class AtomicUpdateOp(IRDLOperation):
    """Combines `value` with what is at `address`, and gives what was there."""

    name = "llvm.atomicrmw"
    bin_op = prop_def(IntegerAttr)
    ordering = prop_def(IntegerAttr)
    address = operand_def(llvm.LLVMPointerType)
    value = operand_def()
    result = result_def()


@irdl_op_definition
class CompareExchangeOp(IRDLOperation):
    """Stores `value` if `expected` is at `address`. Gives what was there, and whether it stored."""

    name = "llvm.cmpxchg"
    success_ordering = prop_def(IntegerAttr)
    failure_ordering = prop_def(IntegerAttr)
    address = operand_def(llvm.LLVMPointerType)
    expected = operand_def()
    value = operand_def()
    result = result_def(llvm.LLVMStructType)


@irdl_op_definition
class FenceOp(IRDLOperation):
    """Orders the accesses before it with those after it."""

    name = "llvm.fence"
    ordering = prop_def(IntegerAttr)


@irdl_op_definition
class CompareOp(IRDLOperation):
    """Compares integers or addresses."""

    name = "llvm.icmp"
    predicate = prop_def(IntegerAttr)
    left = operand_def()
    right = operand_def()
    result = result_def()


ADDED: tuple[type[Operation], ...] = (AtomicUpdateOp, CompareExchangeOp, FenceOp, CompareOp)


def _amended(dialect: Dialect) -> Dialect:
    own = [op for op in (*ON_VECTORS.values(), *ADDED) if op.name.startswith(f"{dialect.name}.")]
    operations = {op.name: op for op in (*dialect.operations, *own)}
    return Dialect(dialect.name, list(operations.values()), list(dialect.attributes))


DIALECTS: dict[str, Callable[[], Dialect]] = {each.name: partial(_amended, each) for each in (arith.Arith, llvm.LLVM)}
"""What a context loads in place of xDSL's own."""
