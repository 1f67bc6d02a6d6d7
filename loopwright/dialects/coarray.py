"""Parallel Fortran: images, access to their data, and how they wait for each other.

A coarray is an ordinary variable with the flag `target`: a global, an argument or an allocatable. An image is named by
its *window*, which `coarray.window` gives. Operands that are named by `keywords` have the standard's names.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from enum import IntEnum
from typing import ClassVar

from xdsl.dialects.builtin import IntAttr, StringAttr, i64
from xdsl.ir import SSAValue
from xdsl.irdl import irdl_op_definition, operand_def, opt_prop_def, prop_def, result_def, var_operand_def

from loopwright.dialects.base import Op, WordsAttr, dialect_of, words
from loopwright.dialects.prog.types import RefType

STOPPED, FAILED = 6000, 6001
"""What `image_status` gives."""
LISTED_WINDOWS = 4096
"""The runtime keeps the windows of this many of the team's images in a table, and is asked for the rest."""
HEADER_BYTES = 256
"""Before the data of an allocatable coarray lie its cobounds, as words."""
NO_FIELDS = 1 << 62


class Holding(IntEnum):
    """How a field holds memory: through the fields of its own records, or by an address or a descriptor."""

    INLINE, THIN, DESCRIBED, POLYMORPHIC = range(4)


class _KeywordOp(Op):
    keywords = opt_prop_def(WordsAttr)
    flags = opt_prop_def(WordsAttr)
    values = var_operand_def()

    @property
    def named(self) -> dict[str, SSAValue]:
        return dict(zip(self.words_of("keywords"), self.values, strict=True))


@irdl_op_definition
class WindowOp(_KeywordOp):
    """The window of an `image`, counted from 1 in the current team, a `team`, or the sibling with a `team_number`.

    The program fails if there is no such image.
    """

    name = "coarray.window"
    result = result_def()

    def __init__(self, named: Mapping[str, SSAValue]) -> None:
        self.build_from(list(named.values()), i64, keywords=words(named))


@irdl_op_definition
class RemoteOp(Op):
    """What corresponds, in another image's window, to a place in a coarray. Its components lead to that image.

    Under the flag `elsewhere`, the window is not this image's own.
    """

    name = "coarray.remote"
    flags = opt_prop_def(WordsAttr)
    base = operand_def(RefType)
    window = operand_def()
    place = result_def(RefType)

    def __init__(self, base: SSAValue, window: SSAValue) -> None:
        self.build_from((base, window), base.type)


@irdl_op_definition
class CoboundOp(Op):
    """A cobound of an allocatable coarray. They count from 0: lower and upper in turn, without the last upper."""

    name = "coarray.cobound"
    HEADLINE: ClassVar = "position"
    position = prop_def(IntAttr)
    box = operand_def(RefType)
    result = result_def()

    def __init__(self, box: SSAValue, position: int) -> None:
        self.build_from((box,), i64, position=position)


@irdl_op_definition
class QueryOp(_KeywordOp):
    """`this_image`, `num_images`, `team_number`, `get_team`, or the `image_status` of a `window`, as `i64`."""

    name = "coarray.query"
    HEADLINE: ClassVar = "question"
    question = prop_def(StringAttr)
    result = result_def()

    def __init__(self, question: str, named: Mapping[str, SSAValue] | None = None) -> None:
        self.build_from(list((named or {}).values()), i64, question=question, keywords=words(named or ()))


@irdl_op_definition
class ControlOp(_KeywordOp):
    """An image control statement or a collective subroutine. Each may have the places `stat` and `errmsg`.

    | Action | Operands |
    |---|---|
    | `sync_all`, `sync_memory`, `end_team`, `fail_image` | |
    | `sync_images` | `images`, or none for all |
    | `sync_team`, `change_team` | `team` |
    | `form_team` | `number`, the place `team`, `new_index` |
    | `event_post`, `event_wait` | the place `event`; the `window` that it lies in, `until_count` |
    | `lock`, `unlock`, `critical`, `end_critical` | the place `lock`; the place `acquired_lock` |
    | `co_sum`, `co_min`, `co_max`, `co_broadcast`, `co_reduce` | the place `a`, `image`; `operation` |
    | `share` | `box`, which is allocated, and `cobound0`, `cobound1`, ... It becomes a coarray, or unallocated |
    | `unshare` | `box`. All images wait, and then it is an ordinary allocatable again |
    | `moved` | `box`, which now holds another's coarray |

    An `operation` takes two elements by reference, and leaves its result in the first. Under the flag `undefined`,
    `share` and `unshare` need not keep the elements' values.
    """

    name = "coarray.control"
    HEADLINE: ClassVar = "action"
    action = prop_def(StringAttr)

    def __init__(self, action: str, named: Mapping[str, SSAValue], flags: Iterable[str] = ()) -> None:
        self.build_from(list(named.values()), action=action, keywords=words(named), flags=words(flags))


ATOMIC_ACTIONS = ("ref", "define", "add", "and", "or", "xor", "cas")


@irdl_op_definition
class AtomicOp(Op):
    """One of `ATOMIC_ACTIONS`, on an integer or logical of any image. It gives what that held, as `i64`.

    The operands after the place are `i64` too: the new value or the operand, and for `cas` what is compared.
    """

    name = "coarray.atomic"
    HEADLINE: ClassVar = "action"
    action = prop_def(StringAttr)
    atom = operand_def(RefType)
    values = var_operand_def()
    result = result_def()

    def __init__(self, action: str, atom: SSAValue, *values: SSAValue) -> None:
        self.build_from((atom, *values), i64, action=action)


DIALECT = dialect_of("coarray", globals())
