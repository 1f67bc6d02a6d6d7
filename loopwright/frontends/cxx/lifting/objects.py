"""What an expression may stand for, besides a number in the IR."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, auto

from xdsl.ir import SSAValue

from loopwright.frontends.cxx.syntax.kinds import CType
from loopwright.frontends.cxx.syntax.tree import Node
from loopwright.frontends.cxx.syntax.usage import Usage


class Unliftable(Exception):
    """The IR cannot say what this node does."""

    def __init__(self, node: Node, construct: str) -> None:
        super().__init__(construct)
        self.node = node
        self.construct = construct


class NeedsStatements(Unliftable):
    """It can, but not inside an expression."""


class Origin(Enum):
    """How the function came by some memory, which limits what else it can be."""

    LOCAL = auto()
    GLOBAL = auto()
    PARAMETER = auto()
    """Through a pointer or reference that the function was given."""
    UNIQUE = auto()
    """Through a `restrict` pointer, or one fresh from the allocator, that other pointers may be derived from."""
    SOLE = auto()
    """The same, when none is."""
    UNKNOWN = auto()


@dataclass(frozen=True, eq=False)
class Root:
    """An object that lives outside the nest, and that `text` names there."""

    text: str
    kind: CType
    origin: Origin
    declaration: Node | None = None
    is_private: bool = False
    pointer: Outside | None = None
    """What it is reached through, if that might be null."""


@dataclass(frozen=True, eq=False)
class Outside:
    """A root, or a member of one."""

    root: Root
    text: str | None
    """None if the nest's function may not name it."""
    kind: CType
    offset: int = 0
    member: Node | None = None
    hiding: frozenset[str] = frozenset()
    """For a base class: the names that its derived classes declare."""

    @property
    def key(self) -> tuple[str, int, int]:
        return self.root.text, self.offset, self.kind.key

    @property
    def name(self) -> str:
        """For messages."""
        return self.text or f"{self.root.text}.{self.member.spelling if self.member else ''}".replace("(*this).", "")


@dataclass(frozen=True)
class Row:
    """An array, or what is left of one after its first subscripts; or a container that the nest holds as one."""

    base: SSAValue
    subscripts: tuple[SSAValue, ...]
    kind: CType
    via: Pointer | None = None


@dataclass(frozen=True)
class Cell:
    """A scalar or a record."""

    place: SSAValue
    kind: CType
    via: Pointer | None = None
    """The pointer to it, if it is an array's element."""


@dataclass(frozen=True, kw_only=True)
class Walker(Cell):
    """A pointer variable that stays in one array. Its place holds only the subscript."""

    start: Row | Outside
    variable: Node


@dataclass(frozen=True)
class Pointer:
    """Points `offset` elements into a row, or past an address or an outside pointer that does not change."""

    start: Row | Outside | SSAValue | Bundle
    pointee: CType
    offset: SSAValue | None = None


@dataclass(frozen=True)
class AddressOf:
    """Points at an object that is not in an array."""

    target: Place


@dataclass(eq=False)
class Register:
    """A scalar of an inlined function, which needs no memory."""

    kind: CType
    value: Value | None
    block: object = field(repr=False)
    """Where it was declared, which is the only block that may set it. In an alias, that one's declaration."""


@dataclass(frozen=True, eq=False)
class Bundle:
    """A small record or complex number, or an array in one, whose scalars each have a place of their own."""

    kind: CType
    parts: tuple[Register | Cell | Bundle, ...]
    variable: Node | None = None
    """The variable of the nest that it is, or is a part of. Otherwise it lasts for one statement."""

    @property
    def scalars(self) -> list[Register | Cell]:
        return [each for part in self.parts for each in (part.scalars if isinstance(part, Bundle) else [part])]


@dataclass(frozen=True, eq=False)
class Closure:
    """A function that the nest knows by name, or a lambda with the variables around it."""

    function: Node | None = None
    frame: Frame | None = None


Value = SSAValue | Pointer | AddressOf | Bundle | Closure
Place = Outside | Cell | Row | Register | Bundle
Meaning = Value | Place


@dataclass(frozen=True)
class Alias:
    """A pointer or reference that is declared in the nest. Each use computes what it was declared as."""

    meaning: Meaning


@dataclass
class Frame:
    """The nest's own function, or one that is being inlined."""

    function: Node
    depth: int = 0
    this: Meaning | Alias | None = None
    bindings: dict[Node, Meaning | Alias] = field(default_factory=dict)
    """Of its variables, and of the calls whose result has been computed."""

    @property
    def usage(self) -> Usage:
        return self.function.unit.usage_in(self.function)


@dataclass
class Lessons:
    """What earlier attempts to lift a nest assumed wrongly."""

    varying: set[tuple[str, int, int]] = field(default_factory=set)
    """The keys of outside scalars that may change in the nest."""
    unstable: dict[Node, str] = field(default_factory=dict)
    """Loops that cannot be counted and declarations that cannot be aliases, each with the reason."""
    in_memory: set[Node] = field(default_factory=set)
    """Variables that cannot be bundles, walkers or tables."""
    unrolled: set[Node] = field(default_factory=set)
    """Short loops that are written out, so that what they subscript can stay a bundle."""
    flat: set[tuple[str, int, int]] = field(default_factory=set)
    """The keys of the arrays, and of pointers to rows, that are taken as one row, since a pointer may cross rows."""
    shared: set[Node] = field(default_factory=set)
    """Variables that only the nest names, and of which it still cannot have its own."""
    expanded: set[Node] = field(default_factory=set)
    """Functions that turned out to need statements of their own."""
    swapped: dict[object, Outside] = field(default_factory=dict)
    """The vectors that change places, by their keys."""

    def __len__(self) -> int:
        return sum(map(len, vars(self).values()))
