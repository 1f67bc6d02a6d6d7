"""The syntax tree. Operators are calls, `&&` and `||` are choices, and all loops test first."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from loopwright.frontends.sac.tokens import Token

OPERATORS = {
    **{"+": "add", "-": "sub", "*": "mul", "/": "div", "%": "rem", "&": "and", "|": "or", "^": "xor"},
    **{"<<": "shl", ">>": "shr", "==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"},
}
STREAMS = ("stdin", "stdout", "stderr")
HANDLE = "void *"
"""The base of an external type."""
SYSTEM_TYPES = ("File", "TermFile", "RTimer")
"""Handles of what the system keeps, so that a reference to one needs no handing back."""


class Axes(NamedTuple):
    """An entry of a type's shape: one axis, or a `run` of them, which is a number, a name, `*` or `+`."""

    extent: int | str | None
    """A number, the name that a pattern binds, or nothing."""
    run: int | str | None = None
    fewest: int = 0
    """Axes in a run, as in `d>0:shp`."""

    @property
    def length(self) -> int | None:
        """How many axes it is, if the text says so."""
        return None if isinstance(self.run, str) else 1 if self.run is None else self.run


class Type(NamedTuple):
    base: str
    """`<a>` is any type, and the same one throughout a signature."""
    axes: tuple[Axes, ...] = ()

    @property
    def names(self) -> list[str]:
        """That its patterns bind."""
        return [
            name for each in self.axes for name in each[:2] if isinstance(name, str) and name not in ("*", "+", "_")
        ]

    @property
    def rank(self) -> int | None:
        counts = [each.length for each in self.axes]
        return None if None in counts else sum(each or 0 for each in counts)


@dataclass(eq=False)
class Node:
    at: Token


class Expression(Node):
    pass


@dataclass(eq=False)
class Literal(Expression):
    base: str
    value: float | bytes


@dataclass(eq=False)
class Name(Expression):
    name: str


@dataclass(eq=False)
class Dots(Expression):
    """`.` or `...`, as the token says."""


@dataclass(eq=False)
class Vector(Expression):
    items: list[Expression]
    empty: Type | None = None


@dataclass(eq=False)
class Call(Expression):
    name: str
    arguments: list[Expression]
    module: str | None = None
    changes: tuple[str, ...] = ()
    """The variables and global objects that it may give new values."""


@dataclass(eq=False)
class Selection(Expression):
    array: Expression
    indices: list[Expression]


@dataclass(eq=False)
class Field(Expression):
    value: Expression
    names: list[str]
    """Several, as in `body.position.x`."""


@dataclass(eq=False)
class FieldUpdate(Expression):
    """The struct with a new value for the field, or for the field's cell at `index`."""

    field: Field
    index: Expression | None
    value: Expression


@dataclass(eq=False)
class Constructor(Expression):
    base: str
    names: list[str]
    """Empty if the values are in the order of the fields."""
    values: list[Expression]


@dataclass(eq=False)
class Choice(Expression):
    condition: Expression
    then: Expression
    otherwise: Expression


@dataclass(eq=False)
class Cast(Expression):
    type: Type
    value: Expression


@dataclass(eq=False)
class Several(Expression):
    items: list[Expression]


@dataclass(eq=False)
class Generator(Node):
    vector: str | None = None
    components: list[str] | None = None
    """In set notation, `.` keeps an axis, and `...` all that are left."""
    lower: Expression | None = None
    upper: Expression | None = None
    excludes_lower: bool = False
    includes_upper: bool = False
    step: Expression | None = None
    width: Expression | None = None
    body: list[Node] = field(default_factory=list)
    values: list[Expression] = field(default_factory=list)


@dataclass(eq=False)
class Operation(Node):
    """The token says which."""

    arguments: list[Expression]
    combiner: Call | None = None


@dataclass(eq=False)
class With(Expression):
    generators: list[Generator]
    operations: list[Operation]


@dataclass(eq=False)
class Comprehension(Expression):
    generators: list[Generator]


@dataclass(eq=False)
class Assignment(Node):
    """Without names, a call for its effect."""

    names: list[str]
    value: Expression


@dataclass(eq=False)
class Reentry(Node):
    """Binds the function's parameters and the names in their patterns anew, as a call of it would."""

    names: list[str]
    arguments: list[Expression]


@dataclass(eq=False)
class Declaration(Node):
    type: Type
    names: list[str]


@dataclass(eq=False)
class If(Node):
    condition: Expression
    then: list[Node]
    otherwise: list[Node]


@dataclass(eq=False)
class Loop(Node):
    condition: Expression
    body: list[Node]


@dataclass(eq=False)
class Function(Node):
    module: str
    results: list[Type]
    parameters: list[tuple[Type, str]]
    flags: set[str]
    """`inline`, `noinline`, `external` and `variadic`, and the pragmas `effect` and `borrowed`."""
    symbol: str
    references: list[int] = field(default_factory=list)
    """The positions of its reference parameters."""
    objects: list[tuple[Type, str]] = field(default_factory=list)
    """The global objects that it or its callees use, which are handed in and out like those."""
    constraints: list[Expression] = field(default_factory=list)
    link_positions: list[int] | None = None
    """Where C has each result and parameter: 0 is its own result."""
    body: list[Node] = field(default_factory=list)
    returned: Several | None = None
    size: int = 0
    """In tokens."""

    @property
    def bound_names(self) -> list[str]:
        patterns = [name for kind, _ in self.parameters for name in kind.names]
        return list(dict.fromkeys([*(name for _, name in self.parameters), *patterns]))

    @property
    def handed_back(self) -> list[tuple[Type, str]]:
        return [*(self.parameters[position] for position in self.references), *self.objects]


class Names(NamedTuple):
    """`{a, b}`, or `all except {a, b}`."""

    listed: frozenset[str] = frozenset()
    is_all: bool = True

    def has(self, name: str) -> bool:
        return (name in self.listed) != self.is_all


@dataclass
class Module:
    name: str
    uses: list[tuple[Token, str, Names]] = field(default_factory=list)
    """The module's name, `use` or `import`, and the names that are taken."""
    exports: list[Names] = field(default_factory=list)
    functions: dict[str, list[Function]] = field(default_factory=dict)
    typedefs: dict[str, Type] = field(default_factory=dict)
    structs: dict[str, list[tuple[Type, str]]] = field(default_factory=dict)
    objects: dict[str, tuple[Type, Expression]] = field(default_factory=dict)
    is_library: bool = False


def walk(root: object) -> Iterator[Node]:
    pending = [root]
    while pending:
        each = pending.pop()
        if isinstance(each, list):
            pending += reversed(each)
        elif isinstance(each, Node):
            yield each
            pending += reversed(vars(each).values())


def changed_in(root: object) -> dict[str, None]:
    """By calls, through references."""
    return {name: None for each in walk(root) if isinstance(each, Call) for name in each.changes}


def assigned_in(statements: list[Node]) -> dict[str, None]:
    names = changed_in(statements)
    for each in statements:
        if isinstance(each, Assignment | Reentry):
            names |= dict.fromkeys(each.names)
        elif isinstance(each, If | Loop):
            names |= assigned_in(each.body if isinstance(each, Loop) else each.then + each.otherwise)
    return names


def names_in(root: object) -> set[str]:
    return {each.name for each in walk(root) if isinstance(each, Name)}


def free_names_in(root: object) -> set[str]:
    """Without the indices and locals of the generators in it."""
    generators = [each for each in walk(root) if isinstance(each, Generator)]
    own = {name for each in generators for name in (each.vector, *(each.components or ()), *assigned_in(each.body))}
    return {name for name in names_in(root) if name not in own}
