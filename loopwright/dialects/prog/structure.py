"""Ops that declare: files, modules, procedures, records, globals and variables."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import ClassVar

from xdsl.dialects.builtin import BytesAttr, IntAttr, StringAttr
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    irdl_op_definition,
    opt_prop_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import IsTerminator, NoTerminator
from xdsl.utils.exceptions import VerifyException

from loopwright.dialects.base import NumbersAttr, Op, Property, WordsAttr, words
from loopwright.dialects.prog.types import RefType, content_of, ref
from loopwright.support.joined import source_file
from loopwright.support.source import SourceFile


@irdl_op_definition
class YieldOp(Op):
    """Ends a region that computes values: bounds, a condition, or a place."""

    name = "prog.yield"
    values = var_operand_def()
    traits = traits_def(IsTerminator())

    def __init__(self, *values: SSAValue) -> None:
        self.build_from(values)


def yielded(op: Op, region: int = 0) -> tuple[SSAValue, ...]:
    last = op.regions[region].block.last_op
    return tuple(last.operands) if isinstance(last, YieldOp) else ()


@irdl_op_definition
class SourceOp(Op):
    """A file that was read. Spans count bytes of the module's first; the others are what it includes."""

    name = "prog.source"
    HEADLINE: ClassVar = "language"
    language = prop_def(StringAttr)
    path = prop_def(BytesAttr)
    content = prop_def(BytesAttr)
    flags = opt_prop_def(WordsAttr)

    def __init__(self, language: str, file: SourceFile, flags: Iterable[str] = ()) -> None:
        self.build_from(language=language, path=os.fsencode(file.path), content=file.content, flags=words(flags))

    @property
    def file(self) -> SourceFile:
        return source_file(os.fsdecode(self.path.data), self.content.data)


@irdl_op_definition
class NamespaceOp(Op):
    """A Fortran module or submodule, around its declarations and procedures."""

    name = "prog.namespace"
    HEADLINE: ClassVar = "spelling"
    spelling = prop_def(StringAttr)
    body = region_def("single_block")
    traits = traits_def(NoTerminator())

    def __init__(self, spelling: str) -> None:
        self.build_from((), None, 1, spelling=spelling)


@irdl_op_definition
class ProcedureOp(Op):
    """A program, subroutine or function. Its arguments and result are variables in its body.

    One that is nested in another's body may use the variables declared before it.
    Flags: `program`, `pure`, `elemental`, `recursive`, `bind_c`, `private` (unseen by other objects), `inline`,
    `exported` (another part of a whole program uses it), `team` (all threads of an OpenMP region run it), `compact`
    (quick to compile rather than to run), `kernel`, `twin` (a copy, which goes once it is not called), and `interface`
    (defined elsewhere: the body has only arguments and result). An OpenMP `task` is nested too, and its host
    `makes_tasks`.
    """

    name = "prog.procedure"
    HEADLINE: ClassVar = "symbol"
    symbol = prop_def(StringAttr)
    spelling = opt_prop_def(StringAttr)
    flags = opt_prop_def(WordsAttr)
    body = region_def("single_block")
    traits = traits_def(NoTerminator())

    def __init__(self, symbol: str, spelling: str | None = None, flags: Iterable[str] = ()) -> None:
        self.build_from((), None, 1, symbol=symbol, spelling=spelling, flags=words(flags))

    @property
    def variables(self) -> list[VariableOp]:
        return [op for op in self.body.block.ops if isinstance(op, VariableOp)]

    @property
    def arguments(self) -> list[VariableOp]:
        placed = {each.position.data: each for each in self.variables if each.position is not None}
        return [placed[position] for position in sorted(placed)]

    @property
    def result_variable(self) -> VariableOp | None:
        return next((each for each in self.variables if each.storage.data == Storage.RESULT), None)


@irdl_op_definition
class GlobalOp(Op):
    """Defines static memory: `initial`, then zeros up to `size`. The address of `targets[k]` is at `target_offsets[k]`.

    Flags: `constant`, `private`, `thread_local`, and `merged` (any number of objects may define it).
    """

    name = "prog.global"
    HEADLINE: ClassVar = "symbol"
    symbol = prop_def(StringAttr)
    size = prop_def(IntAttr)
    initial = opt_prop_def(BytesAttr)
    targets = opt_prop_def(WordsAttr)
    target_offsets = opt_prop_def(NumbersAttr)
    flags = opt_prop_def(WordsAttr)

    def __init__(self, symbol: str, size: int, initial: bytes | None = None, flags: Iterable[str] = ()) -> None:
        self.build_from(symbol=symbol, size=size, initial=initial, flags=words(flags))


class Storage(StrEnum):
    LOCAL = "local"
    """Lives until its block is left. Descriptors start unallocated; all else starts undefined."""
    ARGUMENT = "argument"
    RESULT = "result"
    GLOBAL = "global"
    """The bytes at `offset` in the global `symbol`, which may be in another object."""


class Passing(StrEnum):
    REFERENCE = "reference"
    """The address of contiguous data, or of the descriptor that an allocatable or pointer is. Null if absent.
    The length of a character argument follows all other arguments, unless the procedure is bound to C."""
    VALUE = "value"
    DESCRIPTOR = "descriptor"
    """The address of a descriptor made for the call. Null if absent."""
    CONTIGUOUS = "contiguous"
    """On a call before core IR: as `descriptor`, of data that is contiguous or is copied to be so."""


@irdl_op_definition
class VariableOp(Op):
    """A named place, visible in the rest of its block.

    `bounds` runs once, here, and yields each dimension's lower and upper bound in turn; only lower bounds for an
    argument passed by descriptor; no last upper bound under `assumed_size`. A computed character length comes last.

    Flags: `intent_in`, `intent_out`, `intent_inout`, `optional`, `contiguous`, `assumed_size`, `constant`, `volatile`,
    `thread_local`; `target` (pointers may reach it); `may_overlap` (it may be the same memory as any other variable
    that is `may_overlap` or `target`, as with C's pointers); `live_out` (code that was not lifted may read it);
    `among_threads` (an argument that other threads may use during any call); `finalised` (a final subroutine may run
    on it where it is declared, or where its block ends).
    Variables without those flags never overlap, unless they are the same global. A pointer is `elsewhere` if its
    target lies on another image, and so overlaps no variable.
    An allocatable is `zero_based` if the lower bounds of all that it holds are 0.
    """

    name = "prog.variable"
    HEADLINE: ClassVar = "spelling"
    spelling = prop_def(StringAttr)
    storage = prop_def(StringAttr)
    position = opt_prop_def(IntAttr)
    passing = opt_prop_def(StringAttr)
    symbol = opt_prop_def(StringAttr)
    offset = opt_prop_def(IntAttr)
    flags = opt_prop_def(WordsAttr)
    type_spelling = opt_prop_def(StringAttr)
    """The element type as the source writes it, such as `real(dp)`."""
    place = result_def(RefType)
    bounds = region_def("single_block")
    traits = traits_def(NoTerminator())

    def __init__(
        self,
        spelling: str,
        content: Attribute,
        storage: Storage = Storage.LOCAL,
        flags: Iterable[str] = (),
        **properties: Property,
    ) -> None:
        self.build_from((), ref(content), 1, spelling=spelling, storage=storage, flags=words(flags), **properties)
        name_after(self.place, spelling)

    @property
    def content(self) -> Attribute:
        return content_of(self.place)

    @property
    def bound_values(self) -> Sequence[SSAValue]:
        return yielded(self)

    def verify_(self) -> None:
        storage = self.storage.data
        if storage not in tuple(Storage):
            raise VerifyException(f"unknown storage '{storage}'")
        if storage == Storage.ARGUMENT and (self.position is None or self.passing is None):
            raise VerifyException("an argument needs a position and a way of passing")
        if storage == Storage.GLOBAL and self.symbol is None:
            raise VerifyException("a global needs a symbol")


@irdl_op_definition
class AssociateOp(Op):
    """Another name, in the rest of its block, for the place that `selector` yields here, with that place's bounds.

    `lowers`, if it is not empty, yields other lower bounds.
    """

    name = "prog.associate"
    HEADLINE: ClassVar = "spelling"
    spelling = prop_def(StringAttr)
    flags = opt_prop_def(WordsAttr)
    place = result_def(RefType)
    selector = region_def("single_block")
    lowers = region_def("single_block")
    traits = traits_def(NoTerminator())

    def __init__(self, spelling: str, content: Attribute) -> None:
        self.build_from((), ref(content), 2, spelling=spelling)
        name_after(self.place, spelling)

    @property
    def selected(self) -> SSAValue:
        return yielded(self)[0]


Declaration = VariableOp | AssociateOp


def name_after(value: SSAValue, spelling: str) -> None:
    if spelling.isascii() and spelling.isidentifier():
        value.name_hint = spelling
