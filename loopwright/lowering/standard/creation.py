"""Makes ops of the standard dialects by name, several times faster than their constructors do."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache, lru_cache

from xdsl.dialects import affine, arith, cf, llvm, math, scf, vector
from xdsl.dialects.builtin import DenseArrayBase, IntegerAttr, IntegerType, LocationAttr, UnitAttr, i32, i64
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.irdl import IRDLOperation

from loopwright.dialects import amendments
from loopwright.dialects.base import connect

Properties = Mapping[str, Attribute]
UNIT = UnitAttr()

_DIALECTS = (affine.Affine, arith.Arith, cf.Cf, llvm.LLVM, math.Math, scf.Scf, vector.Vector)
CLASSES = {op.name: op for op in (*(op for dialect in _DIALECTS for op in dialect.operations), *amendments.ADDED)}


@lru_cache(maxsize=4096)
def number(value: int, kind: IntegerType = i64) -> Attribute:
    return IntegerAttr(value, kind, truncate_bits=True)


@lru_cache(maxsize=4096)
def number_list(*values: int, kind: IntegerType = i32) -> Attribute:
    return DenseArrayBase.from_list(kind, values)


@cache
def _defaults(kind: type[Operation]) -> Properties:
    assert issubclass(kind, IRDLOperation)
    definitions = kind.get_irdl_definition().properties
    return {key: each.default_value for key, each in definitions.items() if each.default_value is not None}


def append(
    block: Block,
    kind: type[Operation],
    operands: Sequence[SSAValue],
    results: Sequence[Attribute],
    properties: Properties | None,
    location: LocationAttr,
) -> Operation:
    """`Operation.create` and `Block.add_op`, without the checks that take most of their time."""
    op = object.__new__(kind)
    connect(op, operands, results)
    op.properties = {**_defaults(kind), **properties} if properties else {**_defaults(kind)}
    op.location = location
    op.parent = block
    op._prev_op = last = block._last_op
    if last is None:
        block._first_op = op
    else:
        last._next_op = op
    block._last_op = op
    return op
