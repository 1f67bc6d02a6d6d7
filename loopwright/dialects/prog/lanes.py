"""Ops on explicit vectors. Arithmetic on them is `prog.apply`; a variable may hold one, or an array of them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import ClassVar

from xdsl.dialects.builtin import StringAttr, VectorType
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import irdl_op_definition, operand_def, opt_prop_def, prop_def, result_def, var_operand_def

from loopwright.dialects.base import NumbersAttr, Op, WordsAttr, numbers, words
from loopwright.dialects.prog.types import RefType, content_of, vector


class _LaneAccess(Op):
    """`options` names the operands that follow the place."""

    options = opt_prop_def(WordsAttr)

    def option(self, key: str) -> SSAValue | None:
        keys = self.words_of("options")
        return self.operands[keys.index(key) - len(keys)] if key in keys else None

    def build_access(self, operands: Sequence[SSAValue], result: Attribute | None, **options: SSAValue | None) -> None:
        given = {key: value for key, value in options.items() if value is not None}
        self.build_from((*operands, *given.values()), result, options=words(given))


@irdl_op_definition
class LoadLanesOp(_LaneAccess):
    """Reads neighbouring elements from `place` on; with `offsets`, the elements that many bytes from it.

    `shift` moves the place by some bytes first, within its array. Lanes that are false in `mask` touch nothing, and
    read as zero.
    """

    name = "prog.load_lanes"
    place = operand_def(RefType)
    values = var_operand_def()
    result = result_def(VectorType)

    def __init__(
        self,
        place: SSAValue,
        width: int,
        mask: SSAValue | None = None,
        offsets: SSAValue | None = None,
        shift: SSAValue | None = None,
    ) -> None:
        self.build_access((place,), vector(content_of(place), width), mask=mask, offsets=offsets, shift=shift)


@irdl_op_definition
class StoreLanesOp(_LaneAccess):
    """Writes the elements that `prog.load_lanes` would read. Of lanes that store to one element the last wins.

    The flag `blend` says that some lanes store what is there already, since that is quicker than a mask.
    Under `owned` that may be done to the lanes that are off, provided that some lane is on.
    Under `leading` the lanes that are on come before all others.
    """

    name = "prog.store_lanes"
    flags = opt_prop_def(WordsAttr)
    value = operand_def(VectorType)
    place = operand_def(RefType)
    values = var_operand_def()

    def __init__(
        self,
        value: SSAValue,
        place: SSAValue,
        mask: SSAValue | None = None,
        offsets: SSAValue | None = None,
        shift: SSAValue | None = None,
    ) -> None:
        self.build_access((value, place), None, mask=mask, offsets=offsets, shift=shift)


@irdl_op_definition
class LanesOp(Op):
    """Moves values between lanes.

    `broadcast(x)` fills every lane, `iota()` numbers them from 0, `extract(v, lane)` and `insert(v, x, lane)` touch
    one, and `shuffle(a, b)` takes the lanes that `order` lists from both. `reduce_add`, `_mul`, `_min`, `_max`, `_and`,
    `_or` and `_xor` combine all lanes, in an order that depends only on the width.
    """

    name = "prog.lanes"
    HEADLINE: ClassVar = "function"
    function = prop_def(StringAttr)
    order = opt_prop_def(NumbersAttr)
    values = var_operand_def()
    result = result_def()

    def __init__(self, function: str, values: Sequence[SSAValue], kind: Attribute, order: Iterable[int] = ()) -> None:
        self.build_from(values, kind, function=function, order=numbers(order))


@irdl_op_definition
class PrefetchOp(Op):
    """Asks for a place to be brought into the cache. The place need not exist."""

    name = "prog.prefetch"
    place = operand_def(RefType)

    def __init__(self, place: SSAValue) -> None:
        self.build_from((place,))
