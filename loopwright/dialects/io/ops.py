"""An input or output statement is one `prog.statement`, whose inner statements and loops hold these ops in order:

    begin, specify*, format?, member*, perform, item*, query*, end

Each acts on the statement that its thread began last. After a failure, the rest of the items are left alone.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from typing import ClassVar

from xdsl.dialects.builtin import StringAttr, i32
from xdsl.ir import SSAValue
from xdsl.irdl import irdl_op_definition, operand_def, opt_operand_def, opt_prop_def, prop_def, result_def

from loopwright.dialects.base import NumbersAttr, Op, WordsAttr, numbers, words
from loopwright.dialects.prog.types import RefType

Effects = Iterator[tuple[str, SSAValue | None]]


class _StepOp(Op):
    """Stays in order with all other input and output."""

    def declared_effects(self) -> Effects:
        yield "output", None
        mode = "update" if self.changes_places else "read"
        yield from ((mode, each) for each in self.operands if isinstance(each.type, RefType))

    @property
    def changes_places(self) -> bool:
        return False


@irdl_op_definition
class BeginOp(_StepOp):
    """Begins a statement on a unit, which is a number or the place of an internal file.

    The flags `err`, `end` and `eor` say which conditions the program survives.
    """

    name = "io.begin"
    flags = opt_prop_def(WordsAttr)
    unit = opt_operand_def()

    def __init__(self, unit: SSAValue | None, flags: Iterable[str] = ()) -> None:
        self.build_from([unit] if unit else [], flags=words(flags))

    @property
    def changes_places(self) -> bool:
        return True


@irdl_op_definition
class SpecifyOp(_StepOp):
    """Gives the number or the text of a specifier such as `advance`."""

    name = "io.specify"
    HEADLINE: ClassVar = "keyword"
    keyword = prop_def(StringAttr)
    value = operand_def()

    def __init__(self, keyword: str, value: SSAValue) -> None:
        self.build_from((value,), keyword=keyword)


@irdl_op_definition
class FormatOp(_StepOp):
    """Gives the format's text. If that is a constant, `edits` are the fields of its parsed edit descriptors."""

    name = "io.format"
    edits = opt_prop_def(NumbersAttr)
    text = operand_def()

    def __init__(self, text: SSAValue, edits: Sequence[int] = ()) -> None:
        self.build_from((text,), edits=numbers(edits))


@irdl_op_definition
class MemberOp(_StepOp):
    """Adds a variable to the namelist group."""

    name = "io.member"
    HEADLINE: ClassVar = "spelling"
    spelling = prop_def(StringAttr)
    place = operand_def(RefType)

    def __init__(self, spelling: str, place: SSAValue) -> None:
        self.build_from((place,), spelling=spelling)

    @property
    def changes_places(self) -> bool:
        return True


class Action(StrEnum):
    FORMATTED_READ = "formatted_read"
    FORMATTED_WRITE = "formatted_write"
    LIST_READ = "list_read"
    LIST_WRITE = "list_write"
    NAMELIST_READ = "namelist_read"
    NAMELIST_WRITE = "namelist_write"
    UNFORMATTED_READ = "unformatted_read"
    UNFORMATTED_WRITE = "unformatted_write"
    MEASURE = "measure"
    """`inquire (iolength=...)`."""
    OPEN = "open"
    CLOSE = "close"
    INQUIRE = "inquire"
    REWIND = "rewind"
    BACKSPACE = "backspace"
    ENDFILE = "endfile"
    FLUSH = "flush"
    WAIT = "wait"


@irdl_op_definition
class PerformOp(_StepOp):
    """Does what the statement is for, or starts its transfer. `group` names a namelist."""

    name = "io.perform"
    HEADLINE: ClassVar = "action"
    action = prop_def(StringAttr)
    group = opt_prop_def(StringAttr)

    def __init__(self, action: Action, group: str | None = None) -> None:
        self.build_from(action=action, group=group)


@irdl_op_definition
class ItemOp(_StepOp):
    """Transfers a place or a value: any scalar or array, of an intrinsic type or of records that hold only those.

    `direction` is `input` or `output`.
    """

    name = "io.item"
    HEADLINE: ClassVar = "direction"
    direction = prop_def(StringAttr)
    value = operand_def()

    def __init__(self, direction: str, value: SSAValue) -> None:
        self.build_from((value,), direction=direction)

    @property
    def changes_places(self) -> bool:
        return self.direction.data == "input"


@irdl_op_definition
class EnterChildOp(_StepOp):
    """Takes the place of an item that has a procedure for defined input or output, and sets that one's arguments.

    `numbers` is an array laid out as `Child`. Unless the result is zero, the procedure is called, and then comes
    `io.leave_child`. Under the flag `optional` an edit descriptor other than DT is left for ordinary items.
    """

    name = "io.enter_child"
    flags = opt_prop_def(WordsAttr)
    numbers = operand_def(RefType)
    iotype = operand_def(RefType)
    iomsg = operand_def(RefType)
    result = result_def(i32)

    def __init__(self, numbers: SSAValue, iotype: SSAValue, iomsg: SSAValue, flags: Iterable[str] = ()) -> None:
        self.build_from((numbers, iotype, iomsg), i32, flags=words(flags))

    @property
    def changes_places(self) -> bool:
        return True


@irdl_op_definition
class LeaveChildOp(_StepOp):
    """Makes the procedure's `iostat` and `iomsg` those of the statement."""

    name = "io.leave_child"
    numbers = operand_def(RefType)
    iomsg = operand_def(RefType)

    def __init__(self, numbers: SSAValue, iomsg: SSAValue) -> None:
        self.build_from((numbers, iomsg))


@irdl_op_definition
class QueryOp(_StepOp):
    """Completes the transfer, and stores the answer to a specifier such as `iostat`, if there is one."""

    name = "io.query"
    HEADLINE: ClassVar = "keyword"
    keyword = prop_def(StringAttr)
    place = operand_def(RefType)

    def __init__(self, keyword: str, place: SSAValue) -> None:
        self.build_from((place,), keyword=keyword)

    @property
    def changes_places(self) -> bool:
        return True


@irdl_op_definition
class StatusOp(_StepOp):
    """What `iostat` would be so far."""

    name = "io.status"
    result = result_def(i32)

    def __init__(self) -> None:
        self.build_from((), i32)


@irdl_op_definition
class EndOp(_StepOp):
    """Completes the statement, and gives what `iostat` is."""

    name = "io.end"
    result = result_def(i32)

    def __init__(self) -> None:
        self.build_from((), i32)


@irdl_op_definition
class StopOp(Op):
    """Ends the program, with a number or a string if there is a `code`. Flags: `error`, and `quiet`."""

    name = "io.stop"
    flags = opt_prop_def(WordsAttr)
    code = opt_operand_def()

    def __init__(self, code: SSAValue | None, flags: Iterable[str] = ()) -> None:
        self.build_from([code] if code else [], flags=words(flags))

    def declared_effects(self) -> Effects:
        yield "stop", None
