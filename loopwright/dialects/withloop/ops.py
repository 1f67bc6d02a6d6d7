"""Arrays as values.

An array is an allocatable variable that nothing allocates or frees yet. It is defined once: by a `with`, by a call, or
by a `copy` and the `put`s right after it. Only the variables that join branches or carry values round a loop are
defined again, at the ends of those regions; the same holds for scalars. Indices count from 0, the slowest first.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import ClassVar

from xdsl.dialects.builtin import StringAttr, i1
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import (
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import NoTerminator

from loopwright.dialects import prog
from loopwright.dialects.base import Op, WordsAttr, words

AXIS = "generator"
"""The flag of a `prog.loop` that was an axis of a generator."""
SHORT = "short"
"""The flag of a generator that is not worth vectors or threads, as over the components of an index."""
ORDERED = "ordered"
"""The flag of a generator whose indices take turns, since it does input or output or changes an object."""
LATTICES = (15, 19, 27)
"""The neighbourhoods of a point in three dimensions. An axis of such an extent holds the components of a cell."""


def array_type(shape: Sequence[int | None], element: Attribute) -> Attribute:
    return prog.AllocatableType(prog.array(shape[::-1], prog.logical(1) if element == i1 else element))


def is_array(value: SSAValue) -> bool:
    return isinstance(prog.content_of(value), prog.AllocatableType)


def storage_type(array: SSAValue) -> prog.ArrayType:
    box = prog.content_of(array)
    assert isinstance(box, prog.AllocatableType) and isinstance(box.target, prog.ArrayType)
    return box.target


def element_type(array: SSAValue) -> Attribute:
    """Of a selection's result."""
    stored = storage_type(array).element
    return i1 if isinstance(stored, prog.LogicalType) else stored


@irdl_op_definition
class WithOp(Op):
    """A WITH-loop, whose `body` is generators. Where they overlap, the last wins. It has no other effect.

    `genarray` defines its one array, with the extents that `shape` yields; only under `partial` does it leave gaps.
    `modarray` defines its first array as the second but for what the generators put. `fold` has no array: its
    generators accumulate in variables. A generator that serves several operations also puts into the arrays that
    the WITH-loops just before it have begun. One that has axes sets the whole cell at each of its indices.
    """

    name = "withloop.with"
    HEADLINE: ClassVar = "operation"
    operation = prop_def(StringAttr)
    flags = opt_prop_def(WordsAttr)
    arrays = var_operand_def()
    shape = region_def("single_block")
    body = region_def("single_block")
    traits = traits_def(NoTerminator())

    def __init__(self, operation: str, arrays: Sequence[SSAValue] = ()) -> None:
        self.build_from(arrays, None, 2, operation=operation)

    @property
    def generators(self) -> list[GeneratorOp]:
        return [op for op in self.body.block.ops if isinstance(op, GeneratorOp)]


@irdl_op_definition
class GeneratorOp(Op):
    """Runs `body` for each index. `bounds` yields, for each axis, the first index, the limit, the step and the width.

    Under the flag `reassociate` its sums and products may be reordered.
    """

    name = "withloop.generator"
    flags = opt_prop_def(WordsAttr)
    counters = var_operand_def()
    bounds = region_def("single_block")
    body = region_def("single_block")
    traits = traits_def(NoTerminator())

    def __init__(self, counters: Sequence[SSAValue], flags: Iterable[str] = ()) -> None:
        self.build_from(counters, None, 2, flags=words(flags))


@irdl_op_definition
class SelectOp(Op):
    """An element. The indices are in range."""

    name = "withloop.select"
    array = operand_def()
    indices = var_operand_def()
    result = result_def()

    def __init__(self, array: SSAValue, indices: Sequence[SSAValue], kind: Attribute) -> None:
        self.build_from((array, *indices), kind)


@irdl_op_definition
class PutOp(Op):
    """Sets an element of the array that is being defined."""

    name = "withloop.put"
    value = operand_def()
    array = operand_def()
    indices = var_operand_def()

    def __init__(self, value: SSAValue, array: SSAValue, indices: Sequence[SSAValue]) -> None:
        self.build_from((value, array, *indices))


@irdl_op_definition
class CopyOp(Op):
    """Defines `target` as the value of `source`. The flag `move` says that nothing reads `source` again."""

    name = "withloop.copy"
    flags = opt_prop_def(WordsAttr)
    target = operand_def()
    source = operand_def()

    def __init__(self, target: SSAValue, source: SSAValue) -> None:
        self.build_from((target, source))


@irdl_op_definition
class WrapOp(Op):
    """`index` modulo `extent`, where most indices need no wrapping."""

    name = "withloop.wrap"
    index = operand_def()
    extent = operand_def()
    result = result_def()

    def __init__(self, index: SSAValue, extent: SSAValue) -> None:
        self.build_from((index, extent), index.type)


@irdl_op_definition
class CheckOp(Op):
    """If `applies`, stops the program unless the indices from `lowest` to `highest` lie within `extent`."""

    name = "withloop.check"
    applies = operand_def()
    lowest = operand_def()
    highest = operand_def()
    extent = operand_def()

    def __init__(self, *operands: SSAValue) -> None:
        self.build_from(operands)


@irdl_op_definition
class StartOp(Op):
    """Readies the runtime for a SaC program: its arguments and its memory."""

    name = "withloop.start"

    def __init__(self) -> None:
        self.build_from()


def is_loop(op: Operation) -> bool:
    return isinstance(op, prog.LoopOp | prog.WhileOp) or (isinstance(op, GeneratorOp) and bool(op.counters))
