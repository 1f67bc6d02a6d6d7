"""Statements and control flow.

A procedure's body is a list of these and of declarations. Each holds its own expressions in its regions and uses no
outside value but variables, so a pass can move or clone one freely.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from enum import StrEnum
from typing import ClassVar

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
    var_region_def,
)
from xdsl.traits import NoTerminator
from xdsl.utils.exceptions import VerifyException

from loopwright.dialects.base import Op, WordsAttr, words
from loopwright.dialects.prog.structure import yielded
from loopwright.dialects.prog.types import RefType


@irdl_op_definition
class StatementOp(Op):
    """One step of the program: the expressions in `body`, in order, with their stores and calls.

    Under the flag `opaque` the body only tells what the text may read, write and do; it cannot be compiled.
    """

    name = "prog.statement"
    flags = opt_prop_def(WordsAttr)
    body = region_def("single_block")
    traits = traits_def(NoTerminator())

    def __init__(self, flags: Iterable[str] = ()) -> None:
        self.build_from((), None, 1, flags=words(flags))


class Sharing(StrEnum):
    """How the iterations of a `parallel` or vector loop share a variable that they all write."""

    PRIVATE = "private"
    """Each has its own, and nothing reads it after the loop."""
    LAST = "last"
    """Each has its own and sets it; the final iteration's remains."""
    ADD = "add"
    MUL = "mul"
    MIN = "min"
    MAX = "max"
    AND = "and"
    OR = "or"
    XOR = "xor"


@irdl_op_definition
class LoopOp(Op):
    """`do counter = first, last, step`. `bounds` runs once and yields those three, in the counter's type.

    The body never writes the counter, which is left one step past the final iteration.

    `names` are what directives call the loop, and `label` what jumps call it. Three flags state facts: `independent`
    (the user asserts that no iteration depends on another), `reassociate` (its sums and products may be reordered), and
    `disjoint` (in it, different variables do not overlap where one is written). A fourth, `columns`, says that
    wherever the counter is a subscript, each iteration has such an element, and no other iteration touches it.

    The rest orders code generation, and is checked by whoever sets it. `parallel` runs iterations on threads, `grid` on
    a GPU, and `sequential` forbids both. In source output, `block` within a `grid` shares them among the threads of one
    block. Under `openmp` the threads are the program's own wish. `width` runs that many iterations in lockstep,
    statement by statement. Then variables declared in the body and counters of inner loops are private, and `shared[k]`
    is as `sharing[k]` says. A width of 1 keeps LLVM from vectorising or unrolling. `unroll` asks for that many copies
    of the body. With `links`, each lane takes variables, and elements along a row, from the lane before it; that many
    loads meet an element that the loop stores.
    """

    name = "prog.loop"
    counter = operand_def(RefType)
    shared = var_operand_def(RefType)
    label = opt_prop_def(StringAttr)
    names = opt_prop_def(WordsAttr)
    flags = opt_prop_def(WordsAttr)
    width = opt_prop_def(IntAttr)
    links = opt_prop_def(IntAttr)
    unroll = opt_prop_def(IntAttr)
    sharing = opt_prop_def(WordsAttr)
    bounds = region_def("single_block")
    body = region_def("single_block")
    traits = traits_def(NoTerminator())

    def __init__(self, counter: SSAValue, label: str | None = None, flags: Iterable[str] = ()) -> None:
        self.build_from((counter,), None, 2, label=label, flags=words(flags))

    @property
    def range(self) -> tuple[SSAValue, SSAValue, SSAValue]:
        first, last, step = yielded(self)
        return first, last, step

    @property
    def sharings(self) -> dict[SSAValue, Sharing]:
        return dict(zip(self.shared, map(Sharing, self.words_of("sharing")), strict=True))

    def share(self, sharings: Mapping[SSAValue, Sharing]) -> None:
        self.operands = (self.counter, *sharings)
        self.set(sharing=words(sharings.values()))

    def verify_(self) -> None:
        if len(yielded(self)) != 3:
            raise VerifyException("the bounds must yield first, last and step")
        if len(self.shared) != len(self.words_of("sharing")):
            raise VerifyException("each shared variable needs its way of sharing")


class _Conditional(Op):
    label = opt_prop_def(StringAttr)
    flags = opt_prop_def(WordsAttr)
    traits = traits_def(NoTerminator())

    @property
    def condition(self) -> SSAValue:
        return yielded(self)[0]

    def verify_(self) -> None:
        if len(yielded(self)) != 1:
            raise VerifyException("the test must yield one condition")


@irdl_op_definition
class WhileOp(_Conditional):
    """Runs `body` as long as `test` yields true. After the body and after `cycle`, `advance` runs."""

    name = "prog.while"
    test = region_def("single_block")
    body = region_def("single_block")
    advance = region_def("single_block")

    def __init__(self, label: str | None = None) -> None:
        self.build_from((), None, 3, label=label)


@irdl_op_definition
class IfOp(_Conditional):
    """`else if` is an `if` alone in `otherwise`, with the flag `chained`. The flag `unlikely` marks a rare `then`.

    Under `masking`, as in `where`, the elements that either branch stores to exist whichever way the test goes,
    and no other thread uses them.
    """

    name = "prog.if"
    test = region_def("single_block")
    then = region_def("single_block")
    otherwise = region_def("single_block")

    def __init__(self, label: str | None = None, flags: Iterable[str] = ()) -> None:
        self.build_from((), None, 3, label=label, flags=words(flags))


@irdl_op_definition
class BlockOp(Op):
    """A scope for declarations, which `exit` can leave.

    Under the flag `team`, all threads of a region run it. Under `workshare` one does, and the others may help it.
    """

    name = "prog.block"
    label = opt_prop_def(StringAttr)
    flags = opt_prop_def(WordsAttr)
    body = region_def("single_block")
    traits = traits_def(NoTerminator())

    def __init__(self, label: str | None = None) -> None:
        self.build_from((), None, 1, label=label)


@irdl_op_definition
class ConstructOp(Op):
    """For source output: a construct that is kept as written. Each region may run any number of times.

    Its own lines (`select case (k)`, `case (1)`, `end select`) are opaque statements among the others.
    """

    name = "prog.construct"
    HEADLINE: ClassVar = "kind"
    kind = prop_def(StringAttr)
    label = opt_prop_def(StringAttr)
    parts = var_region_def("single_block")
    traits = traits_def(NoTerminator())

    def __init__(self, kind: str, parts: int = 1, label: str | None = None) -> None:
        self.build_from((), None, parts, kind=kind, label=label)


@irdl_op_definition
class DeferOp(Op):
    """Runs `body` when the enclosing block is left in any way, after those deferred later."""

    name = "prog.defer"
    body = region_def("single_block")
    traits = traits_def(NoTerminator())

    def __init__(self) -> None:
        self.build_from((), None, 1)


class Jump(StrEnum):
    EXIT = "exit"
    CYCLE = "cycle"
    RETURN = "return"
    GOTO = "goto"


@irdl_op_definition
class JumpOp(Op):
    """`exit` and `cycle` act on the nearest enclosing construct labelled `target`; `goto` goes to a `prog.label`."""

    name = "prog.jump"
    HEADLINE: ClassVar = "kind"
    kind = prop_def(StringAttr)
    target = opt_prop_def(StringAttr)

    def __init__(self, kind: Jump, target: str | None = None) -> None:
        self.build_from(kind=kind, target=target)

    def verify_(self) -> None:
        if (self.kind.data == Jump.RETURN) != (self.target is None):
            raise VerifyException("every jump but return names its target")


@irdl_op_definition
class LabelOp(Op):
    """Where a `goto` from this block, or from one nested in it, arrives."""

    name = "prog.label"
    HEADLINE: ClassVar = "label"
    label = prop_def(StringAttr)

    def __init__(self, label: str) -> None:
        self.build_from(label=label)


@irdl_op_definition
class TextOp(Op):
    """For source output: lines that do not run. They are the op's span, or `text` if a pass wrote them.

    `kind` is `comment`, `preprocessor`, `directive`, `declaration`, or `unit` for a procedure that was not lifted.
    A pass that moves statements keeps a comment with the statement after it.
    """

    name = "prog.text"
    HEADLINE: ClassVar = "kind"
    kind = prop_def(StringAttr)
    text = opt_prop_def(StringAttr)

    def __init__(self, kind: str, text: str | None = None) -> None:
        self.build_from(kind=kind, text=text)
