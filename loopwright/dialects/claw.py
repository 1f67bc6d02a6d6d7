"""CLAW's directives, as requests among the statements of `prog`.

A request without a body is about the next statement, or about the block or procedure that it is in. `ignore`, `remove`,
`verbatim` and the conditional directives decide what the program is, so they never reach the IR.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import ClassVar, NamedTuple

from xdsl.dialects.builtin import IntAttr, StringAttr
from xdsl.ir import SSAValue
from xdsl.irdl import (
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    region_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import NoTerminator

from loopwright.dialects.base import NumbersAttr, Op, Property, WordsAttr, dialect_of, numbers, words
from loopwright.dialects.prog.types import RefType

OWN = ":"
"""In a layout, a dimension that the variable has for one column."""


class Dimension(NamedTuple):
    """Arrays span `lower:upper`, and the columns are `first:last`. Each is an integer or an argument's name."""

    name: str
    lower: str
    upper: str
    first: str
    last: str

    @property
    def bounds(self) -> tuple[str, ...]:
        return self[1:]


def joined(items: Iterable[Iterable[object]]) -> WordsAttr | None:
    """A list of lists, as a property."""
    return words(",".join(map(str, item)) for item in items)


def split(op: Op, key: str) -> list[tuple[str, ...]]:
    return [tuple(item.split(",")) if item else () for item in op.words_of(key)]


class Request(Op):
    """Any directive."""

    def declared_effects(self) -> Iterator[tuple[str, SSAValue | None]]:
        yield from ()


class _Enclosing(Request):
    body = region_def("single_block")
    traits = traits_def(NoTerminator())

    def __init__(self, **properties: Property) -> None:
        self.build_from((), None, 1, **properties)


class Accelerated(Op):
    """Asks for directives around the generated code.

    `flags` are `parallel`, `create`, `copy_in`, `copy_out`, `update_in` and `update_out`. `acc` is OpenACC text.
    """

    flags = opt_prop_def(WordsAttr)
    acc = opt_prop_def(StringAttr)


@irdl_op_definition
class ColumnsOp(Request, Accelerated):
    """The procedure computes one column, and is to compute all columns of `dimensions`.

    `variables[k]` gets `layouts[k]`: a list of dimensions and colons, or `none` to stay as it is. Any other that is
    promoted gets `default_layout`. Under the flag `listed`, no other argument is promoted unless columns write it.
    """

    name = "claw.columns"
    HEADLINE: ClassVar = "dimensions"
    dimensions = prop_def(WordsAttr)
    default_layout = prop_def(WordsAttr)
    layouts = opt_prop_def(WordsAttr)
    variables = var_operand_def(RefType)

    def __init__(
        self, dimensions: Iterable[Dimension], default: Iterable[str], layouts: dict[SSAValue, Sequence[str]]
    ) -> None:
        self.build_from(
            list(layouts),
            dimensions=joined(dimensions),
            default_layout=words(default),
            layouts=joined(layouts.values()),
        )


@irdl_op_definition
class ForwardOp(_Enclosing, Accelerated):
    """The call in `body` is to compute all columns at once. Loops around it there are the loops over the columns."""

    name = "claw.forward"


@irdl_op_definition
class RoutineOp(Request):
    """The procedure is called for one column at a time, also on an accelerator."""

    name = "claw.routine"

    def __init__(self) -> None:
        self.build_from()


@irdl_op_definition
class ImportedOp(Request):
    """The promoted signatures of a module in another file, as its summary holds them."""

    name = "claw.imported"
    HEADLINE: ClassVar = "signatures"
    signatures = prop_def(StringAttr)

    def __init__(self, signatures: str) -> None:
        self.build_from(signatures=signatures)


@irdl_op_definition
class ExpandOp(_Enclosing):
    """The array assignments in `body` are to be loops over `counters`."""

    name = "claw.expand"
    counters = opt_prop_def(WordsAttr)


@irdl_op_definition
class ExtractOp(_Enclosing):
    """The callee's loop over `counter` is to surround the call in `body`.

    `range` has the names or numbers that its bounds should have. Each of `mapped` is an actual argument, its dummy, and
    for each dimension that goes, the subscript in the caller and that in the callee.
    """

    name = "claw.extract"
    counter = prop_def(StringAttr)
    range = opt_prop_def(WordsAttr)
    mapped = opt_prop_def(WordsAttr)


@irdl_op_definition
class HoistOp(_Enclosing):
    """The nests over `counters` in `body` are to be one around all of it. Directives of the `cleanup` languages go."""

    name = "claw.hoist"
    counters = prop_def(WordsAttr)
    cleanup = opt_prop_def(WordsAttr)


@irdl_op_definition
class FusionOp(Request):
    """The next nest is to join those of the same `group` in this block, down to `depth`.

    Under the flag `direct`, no statement may stand between it and the one before.
    """

    name = "claw.fusion"
    HEADLINE: ClassVar = "group"
    group = prop_def(StringAttr)
    depth = prop_def(IntAttr)
    flags = opt_prop_def(WordsAttr)

    def __init__(self, group: str, depth: int, flags: Iterable[str] = ()) -> None:
        self.build_from(group=group, depth=depth, flags=words(flags))


@irdl_op_definition
class InterchangeOp(Request):
    """The loops of the next nest are to have the counters in `order`. Without one, the outer two swap."""

    name = "claw.interchange"
    order = opt_prop_def(WordsAttr)

    def __init__(self, order: Iterable[str]) -> None:
        self.build_from(order=words(order))


@irdl_op_definition
class ReshapeOp(Request):
    """Once the next nest has its final order, `array` is to keep only the dimensions `kept`, counted from 1."""

    name = "claw.reshape"
    array = operand_def(RefType)
    kept = opt_prop_def(NumbersAttr)

    def __init__(self, array: SSAValue, kept: Iterable[int]) -> None:
        self.build_from((array,), kept=numbers(kept))


@irdl_op_definition
class RecheckOp(Request):
    """The next nest has changed, so the program's own directives on its loops must be checked against it."""

    name = "claw.recheck"

    def __init__(self) -> None:
        self.build_from()


@irdl_op_definition
class AccelerateOp(Request, Accelerated):
    """The directives are for the next nest, once it has its final form."""

    name = "claw.accelerate"

    def __init__(self) -> None:
        self.build_from()


@irdl_op_definition
class OnTheFlyOp(Request):
    """In the rest of this block, what `value` yields is to be used for each element of `array` that is read."""

    name = "claw.on_the_fly"
    array = operand_def(RefType)
    value = region_def("single_block")

    def __init__(self, array: SSAValue) -> None:
        self.build_from((array,), None, 1)


@irdl_op_definition
class CacheOp(Request):
    """In this loop, a scalar is to hold the element of each array that is `offsets` from the current one."""

    name = "claw.cache"
    arrays = var_operand_def(RefType)
    offsets = opt_prop_def(NumbersAttr)
    flags = opt_prop_def(WordsAttr)

    def __init__(self, arrays: Sequence[SSAValue], offsets: Iterable[int], flags: Iterable[str] = ()) -> None:
        self.build_from(arrays, offsets=numbers(offsets), flags=words(flags))


@irdl_op_definition
class IfExtractOp(Request):
    """The `if` that is all of the next loop is to be outside it."""

    name = "claw.if_extract"

    def __init__(self) -> None:
        self.build_from()


DIALECT = dialect_of("claw", globals())
