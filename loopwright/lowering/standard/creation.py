"""Makes ops of the standard dialects by name, several times faster than their constructors do."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from typing import Any

from xdsl.dialects import affine, arith, cf, llvm, math, scf, vector
from xdsl.dialects.builtin import DenseArrayBase, IntegerAttr, IntegerType, LocationAttr, UnitAttr, i32, i64
from xdsl.ir import Attribute, Block, Operation, SSAValue, SSAValues
from xdsl.irdl import IRDLOperation, VariadicDef

from loopwright.dialects import amendments
from loopwright.dialects.shortcuts import Values, link, results_for, use_all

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
def _makings(kind: type[Operation]) -> tuple[Properties, type[SSAValues[Any]]]:
    """Its default properties, and the class of its rows of values, which xDSL must be able to slice if they vary."""
    assert issubclass(kind, IRDLOperation)
    definition = kind.get_irdl_definition()
    properties = definition.properties.items()
    defaults = {key: each.default_value for key, each in properties if each.default_value is not None}
    varies = any(isinstance(each, VariadicDef) for _, each in (*definition.operands, *definition.results))
    return defaults, SSAValues if varies else Values


def append(
    block: Block,
    kind: type[Operation],
    operands: Sequence[SSAValue],
    results: Sequence[Attribute],
    properties: Properties | None,
    location: LocationAttr,
) -> Operation:
    """`Operation.create` and `Block.add_op`, without the checks that take most of their time."""
    op, (defaults, row) = object.__new__(kind), _makings(kind)
    use_all(op, row(operands))
    op.results = results_for(op, results, row)
    op.properties = {**defaults, **properties} if properties else {**defaults}
    op.attributes, op.location = {}, location
    link(block, op)
    return op
