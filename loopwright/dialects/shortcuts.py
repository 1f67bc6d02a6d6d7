"""Quicker ways to do what xDSL does for every op. Each means just what it stands in for in the pinned version."""

from __future__ import annotations

from abc import ABCMeta
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from operator import attrgetter
from typing import Any

from xdsl import irdl
from xdsl.dialects import builtin
from xdsl.ir import Attribute, Block, BlockOps, Operation, OpResult, Region, SSAValue, SSAValues, Use
from xdsl.irdl import IRDLOperation
from xdsl.irdl.declarative_assembly_format import FormatProgram

from loopwright.support import process

_new = object.__new__
_define = irdl.irdl_op_definition
_format_from = FormatProgram.from_str


class Concrete(ABCMeta):
    """For classes with no virtual subclasses, which makes `isinstance` several times quicker."""

    __instancecheck__ = type.__instancecheck__
    __subclasscheck__ = type.__subclasscheck__


class Values(SSAValues[Any]):
    """Indexed as quickly as any tuple. A slice is a plain one."""

    __getitem__ = tuple.__getitem__  # type: ignore[assignment]


class Operands(Values):
    """What an op's operands are now. Setting an item gives the op a new row of them."""

    op: Operation

    def __setitem__(self, index: int, value: SSAValue) -> None:
        op = self.op
        values, use = list(op._operands), op._operand_uses[index]
        values[index].remove_use(use)
        value.add_use(use)
        values[index] = value
        op._operands = operands = Operands(values)
        operands.op = op


def use_all(op: Operation, operands: SSAValues) -> None:
    """Gives operands to an op that has none."""
    uses: list[Use] = []
    for operand in operands:
        following = operand.first_use
        operand.first_use = use = Use(op, len(uses), None, following)
        if following is not None:
            following._prev_use = use
        uses.append(use)
    op._operands, op._operand_uses = operands, tuple(uses)


def results_for(op: Operation, kinds: Sequence[Attribute], row: type[SSAValues[Any]] = Values) -> SSAValues[OpResult]:
    if len(kinds) == 1:
        return row((OpResult(kinds[0], op, 0),))
    return row([OpResult(kind, op, index) for index, kind in enumerate(kinds)])


def link(block: Block, op: Operation, before: Operation | None = None) -> None:
    """Inserts an op that is in no block, without searching for a cycle through all that holds the block."""
    op.parent, op._next_op = block, before
    op._prev_op = previous = block._last_op if before is None else before._prev_op
    if previous is None:
        block._first_op = op
    else:
        previous._next_op = op
    if before is None:
        block._last_op = op
    else:
        before._prev_op = op


def empty_region(op: Operation) -> Region:
    """With one block."""
    region, block = _new(Region), _new(Block)
    region._first_block = region._last_block = block
    region.parent, block.parent = op, region
    block._args, block._first_op, block._last_op = (), None, None
    return region


def _ops_in(ops: BlockOps) -> Iterator[Operation]:
    op = ops.block._first_op
    while op is not None:
        following = op._next_op
        yield op
        op = following


def _is_ancestor(node: Operation | Block | Region, inner: Any) -> bool:
    while inner is not None and inner is not node:
        inner = inner.parent
    return inner is not None


def _parent_op(op: Operation) -> Operation | None:
    region = None if op.parent is None else op.parent.parent
    return None if region is None else region.parent


class _LateFormat:
    """An op's textual form, which is worked out only if it is printed or parsed."""

    def __init__(self, *definition: Any) -> None:
        self._program = cache(partial(_format_from, *definition))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._program(), name)


class _LateMember:
    """Stands for a member of a class until that is first read."""

    def __init__(self, name: str, define: Callable[[], None]) -> None:
        self._name, self._define = name, define

    def __get__(self, op: object, kind: type) -> object:
        self._define()
        return getattr(kind if op is None else op, self._name)


def _defined_late(kind: type[IRDLOperation]) -> type[IRDLOperation]:
    """Most of xDSL's ops are never used. One cannot be made, parsed or asked about without one of these members."""
    if not kind.__module__.startswith("xdsl."):
        return _define(kind)
    names = ("get_irdl_definition", "parse", "traits")
    own = {name: vars(kind)[name] for name in names if name in vars(kind)}

    def define() -> None:
        for name in names:
            delattr(kind, name)
        _replace(kind, **own)
        _define(kind)

    _replace(kind, **{name: _LateMember(name, define) for name in names})
    return kind


def _replace(kind: object, **members: object) -> None:
    for name, member in members.items():
        setattr(kind, name, member)


def _reading(**fields: str) -> dict[str, property]:
    return {name: property(attrgetter(field)) for name, field in fields.items()}


def _install() -> None:
    """Changes xDSL's own classes, so a compiler that embeds ours does without."""
    for node in (SSAValue, Operation, IRDLOperation, Block, Region, Use):
        _replace(node, __hash__=object.__hash__, __eq__=object.__eq__)
    for node in (Operation, Block, Region):
        _replace(node, is_ancestor=_is_ancestor, **_reading(parent_node="parent"))
    _replace(SSAValue, **_reading(type="_type"))
    _replace(OpResult, **_reading(owner="op"))
    _replace(Use, **_reading(operation="_operation", index="_index"))
    _replace(Operation, parent_op=_parent_op, **_reading(next_op="_next_op", prev_op="_prev_op"))
    _replace(Block, **_reading(first_op="_first_op", last_op="_last_op", args="_args"))
    _replace(FormatProgram, from_str=_LateFormat)
    _replace(irdl, irdl_op_definition=_defined_late)
    _replace(BlockOps, __iter__=_ops_in)
    _replace(builtin.IntegerType, __hash__=lambda kind: hash(kind.width.data), **_reading(bitwidth="width.data"))
    pending: list[type] = [SSAValue, Operation, Block, Region, Attribute, irdl.AttrConstraint]
    for kind in pending:
        if type(kind) is ABCMeta:
            _replace(kind, __class__=Concrete)
            pending += kind.__subclasses__()


if process.is_ours:
    _install()
