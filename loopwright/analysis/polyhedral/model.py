"""A loop nest as the loop core sees it: loops with affine bounds around statements that read and write."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from loopwright.analysis.effects import Access, Effects
from loopwright.analysis.polyhedral.expressions import TRUE, ZERO, Condition, Expr, counter
from loopwright.analysis.polyhedral.invariants import Invariants
from loopwright.analysis.polyhedral.symbolic import Symbolic
from loopwright.analysis.reductions import Update
from loopwright.dialects import prog
from loopwright.support.settings import Settings


@dataclass(eq=False, repr=False)
class Part:
    """One statement of the source, simple or not."""

    core: list[Operation]
    """One op; or all of a body that cannot be taken apart."""
    ancestors: tuple[Construct, ...]
    domain: Condition
    """The values of the enclosing loops' counters at which it runs."""
    leading: list[Operation] = field(default_factory=list)
    """The comments, directives and declarations just before it."""
    trailing: list[Operation] = field(default_factory=list)
    sections: tuple[str, ...] = ()

    @property
    def op(self) -> Operation:
        return self.core[0]

    @property
    def ops(self) -> list[Operation]:
        return [*self.leading, *self.core, *self.trailing]

    @cached_property
    def loops(self) -> tuple[Loop, ...]:
        return tuple(each for each in self.ancestors if isinstance(each, Loop))

    @property
    def depth(self) -> int:
        return len(self.loops)

    @property
    def statements(self) -> list[Statement]:
        raise NotImplementedError


@dataclass(eq=False, repr=False)
class Statement(Part):
    """What is only ever run as a whole. It may hold branches on data, and loops that are not affine."""

    index: int = 0
    """Its place in the text of the nest."""
    references: list[Reference] = field(default_factory=list)
    effects: Effects = field(default_factory=Effects)
    obstacle: str = ""
    """Why it was not taken apart, if it is a construct."""

    @property
    def statements(self) -> list[Statement]:
        return [self]


@dataclass(eq=False, repr=False)
class Construct(Part):
    """A block, or an `if` whose condition is affine. `parts` are those of all its regions."""

    parts: list[Part] = field(default_factory=list)

    @property
    def statements(self) -> list[Statement]:
        return [statement for part in self.parts for statement in part.statements]


@dataclass(eq=False, repr=False)
class Loop(Construct):
    first: Expr = ZERO
    last: Expr = ZERO
    step: int = 1

    @property
    def op(self) -> prog.LoopOp:
        assert isinstance(self.core[0], prog.LoopOp)
        return self.core[0]

    @property
    def counter(self) -> Expr:
        return counter(self.depth)

    @property
    def spelling(self) -> str:
        return spelling_of(self.op.counter)


def spelling_of(place: SSAValue) -> str:
    """The name of a variable, or of the field that a place is."""
    op = place.owner
    if isinstance(op, prog.Declaration):
        return op.spelling.data
    # The C++ frontend has parts without a name, and parts that stand for a container's elements.
    if isinstance(op, prog.ComponentOp) and op.field.data.isidentifier() and not op.field.data.startswith("_"):
        return op.field.data
    return spelling_of(op.operands[0]) if isinstance(op, Operation) and op.operands else "memory"


Step = Operation | int
"""On the way from a root to an element: a component, `deref` or view, or so many subscripts."""


@dataclass(eq=False, repr=False)
class Array:
    """Memory that is told apart by subscripts. A scalar is an array with none."""

    key: tuple[Hashable, ...]
    root: SSAValue
    steps: tuple[Step, ...]
    is_opaque: bool = False
    """Its address changes in ways that are not known, so nothing can be said of any two accesses."""
    rows: int = 0
    """How many of the subscripts select a pointer or allocatable, and not a part of one block of memory."""
    has_loose_rows: bool = False
    """Those are pointers, which may point to the same row."""
    is_scattered: bool = False
    """Some reference goes on, through an allocatable, to memory that lies outside what the steps lead to."""
    has_sure_rows: bool = False
    """The nest is sure to read the pointer to each row that it may touch, so a test may read them all beforehand."""
    references: list[Reference] = field(default_factory=list)
    strides: tuple[Expr, ...] = ()
    """If the last subscript was linearised: the strides of the subscripts that take its place, from 1 upwards."""
    rows_hold: Condition = TRUE
    """When those subscripts stay inside their rows."""
    is_packed: bool = False
    """Its one subscript is not affine, but grows with every iteration; the counters take its place."""

    @property
    def spelling(self) -> str:
        return spelling_of(self.references[0].access.place)

    @property
    def is_written(self) -> bool:
        return any(reference.writes for reference in self.references)

    @property
    def owns_its_rows(self) -> bool:
        """As a vector of vectors does."""
        views = [step for step in self.steps if isinstance(step, prog.ViewOp)]
        return bool(views) and isinstance(self.root.owner, prog.VariableOp) and all(each.has("owned") for each in views)

    @property
    def is_scalar(self) -> bool:
        return not self.steps and not self.is_opaque


@dataclass(eq=False, repr=False)
class Reference:
    """One access of a statement."""

    statement: Statement
    access: Access
    array: Array
    order: int
    """Its place among the statement's accesses."""
    written: tuple[Expr | None, ...]
    """The subscripts as the source has them, the fastest first. They need not be affine."""
    subscripts: tuple[Expr | None, ...]
    """Affine, in elements of `array.strides` if there are any. None is any value."""
    depth: int
    """The statement's counters, and then those of its own loops and sections."""
    domain: Condition
    is_exact: bool
    """The subscripts do not say more than it can touch."""
    is_certain: bool
    """It touches all that they say, each time."""
    update: Update | None = None
    """Set if it is the load or the store of `x = x op e`."""
    may_reorder: bool = False
    """Whether the settings let such updates change places."""
    scope: Loop | None = None
    """The loop each of whose iterations could have a variable of its own."""

    piecewise: tuple[Expr | None, ...] = ()
    """The subscripts again, but also those that choose among affine values, as periodic ones do."""

    @property
    def writes(self) -> bool:
        return self.access.writes

    @property
    def is_element(self) -> bool:
        """It loads or stores one element, whose subscripts are all known."""
        is_simple = isinstance(self.access.op, prog.LoadOp | prog.StoreOp | prog.AssignOp)
        is_single = self.depth == self.statement.depth and None not in self.subscripts
        return is_simple and is_single and self.is_exact and not self.array.is_packed


class Hopes(NamedTuple):
    """What the model itself assumes, so that code made from it needs a run-time test whatever its order."""

    no_wrap: Condition = TRUE
    unwritten: Sequence[tuple[SSAValue, Array]] = ()
    """A number that was taken for a parameter, and an array that must not overlap it."""


@dataclass(eq=False, repr=False)
class Nest:
    """Consecutive statements of one block. It holds on to their ops, so it is stale once those change."""

    ops: list[Operation]
    settings: Settings
    parts: list[Part]
    invariants: Invariants
    symbolic: Symbolic
    counters: set[SSAValue]
    """The variables that are used only as counters."""
    computed: set[SSAValue]
    """The integer variables, such as `idx` in `a[idx++]`, whose every value is a known function of the counters."""
    hoisted: list[Operation]
    """The declarations among `ops` that must stay visible after the nest."""
    arrays: list[Array] = field(default_factory=list)
    hopes: Hopes = field(default_factory=Hopes)
    memo: dict[Hashable, object] = field(default_factory=dict)
    """Answers that hold for every schedule, and the schedules that are known to be legal."""

    @property
    def statements(self) -> list[Statement]:
        return [statement for part in self.parts for statement in part.statements]

    @property
    def loops(self) -> list[Loop]:
        return [part for part in all_parts(self.parts) if isinstance(part, Loop)]


def all_parts(parts: list[Part]) -> Iterator[Part]:
    for part in parts:
        yield part
        if isinstance(part, Construct):
            yield from all_parts(part.parts)
