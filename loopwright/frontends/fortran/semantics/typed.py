"""Expressions whose names, types and shapes are known.

Analysing syntax gives one of these and builds no op. `Lifter.value` and `Lifter.place` build them later, as often as
needed, so an expression that is only asked for its type or its constant value costs nothing in the IR.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from xdsl.ir import SSAValue

from loopwright.frontends.fortran.semantics.datatypes import Type
from loopwright.frontends.fortran.syntax.nodes import Node

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.symbols import Interface, Procedure, Variable

Shape = tuple[int | None, ...]
"""Each extent, if it is a constant. A scalar has none."""
Scalar: TypeAlias = "int | float | complex | bool | bytes | str | dict[str, Constant]"
"""A structure maps its own components' names, its parent's among them, to values; one that is left out is all zeros,
and an array component may have a scalar that stands for each element.
A number of quadruple precision is its bytes.
A pointer's initial target is the `str` of its link symbol, which is empty for `null()`."""


@dataclass(eq=False)
class Expression:
    node: Node
    type: Type
    shape: Shape

    @property
    def rank(self) -> int:
        return len(self.shape)

    def has(self, attribute: str) -> bool:
        """Only a `Designator` has any."""
        return False


@dataclass(eq=False)
class Constant(Expression):
    elements: tuple[Scalar, ...]
    """In array element order. A scalar has one."""
    lowers: tuple[int, ...] = ()
    """The lower bounds of a named array; otherwise they are 1."""

    encoded: bytes | None = field(default=None, init=False)
    """Its bytes, once they are known."""

    @property
    def scalar(self) -> Scalar:
        return self.elements[0]


@dataclass(eq=False)
class Computed(Expression):
    build: Callable[[], SSAValue]
    """Adds the ops at the builder's position. A logical value is `i1`, whatever its kind."""
    is_stored: bool = False
    """Instead a logical value has the bits of a variable, which `transfer` may have made neither true nor false."""


class Coarray(NamedTuple):
    """What gives a coarray, and each part of it that is one too, its cobounds."""

    declared: Variable
    locate: Callable[[], SSAValue]


@dataclass(eq=False)
class Designator(Expression):
    """A variable, a part of one, or what a function's pointer result points at."""

    locate: Callable[[], SSAValue]
    """Builds the place; for an allocatable or pointer, that of its descriptor."""
    root: Variable | None
    attributes: frozenset[str] = frozenset()
    """Of this very part: `allocatable`, `pointer`, `optional`, `assumed_size`, `assumed_rank` (its shape is then
    empty), `contiguous` (known to be), `target`, `whole` (an array with its own bounds), `vector_subscript`,
    `coindexed`, `in_coarray`, `element`, `strided`, `deferred_length`, `read_only` (part of a constant or of a
    function's result), and `through_pointer` (it is part of a pointer's target, and so no part of `root`)."""
    lowers: Shape = ()
    """The lower bounds of a `whole` array, where they are constants."""

    coarray: Coarray | None = None
    length: Expression | None = None
    """Of an allocatable or pointer string, if that is neither constant nor deferred."""

    def has(self, attribute: str) -> bool:
        return attribute in self.attributes

    @property
    def is_box(self) -> bool:
        return "allocatable" in self.attributes or "pointer" in self.attributes


@dataclass(eq=False)
class ProcedureDesignator(Expression):
    """A procedure that is passed, pointed at or tested. Its value is a `!prog.procedure`."""

    interface: Interface
    build: Callable[[], SSAValue]
    locate: Callable[[], SSAValue] | None = None
    """Builds the place of a procedure pointer or dummy procedure."""
    procedure: Procedure | None = None
    is_pointer: bool = False


@dataclass(eq=False)
class Null(Expression):
    """`null()`, whose type is `NULL` unless it has a mold."""


class Argument(NamedTuple):
    keyword: str | None
    value: Expression
