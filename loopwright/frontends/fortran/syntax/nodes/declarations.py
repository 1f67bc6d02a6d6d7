"""The statements of a specification part."""

from __future__ import annotations

from dataclasses import field

from loopwright.frontends.fortran.syntax.nodes.base import End, Item, Node, node
from loopwright.frontends.fortran.syntax.nodes.expressions import Expression, Name, TypeSpec


@node
class Specification(Item):
    """A statement or block that declares and does not run."""


@node
class Bounds(Node):
    """One dimension. `n` has no `lower`, `0:` no `upper` and `:` neither. `upper` may be `Star` or `AssumedRank`."""

    lower: Expression | None
    upper: Expression | None


@node
class Attribute(Node):
    """`allocatable`, `save`, `public`, `nopass`, ..., or one that has more to say.

    `word` is `in`, `out` or `inout` for `intent`, and the name in `pass(x)` and `extends(x)`. `dimensions` belong to
    `dimension` and `codimension`, and `binding` is the `name=` of `bind`.
    """

    name: str
    word: str | None = None
    dimensions: list[Bounds] | None = None
    binding: Expression | None = None


@node
class Entity(Node):
    """`name(dimensions)[codimensions]*length = initial`, or `=> initial` if it `points`, or the old `/values/`."""

    name: Name
    dimensions: list[Bounds] | None = None
    codimensions: list[Bounds] | None = None
    length: Expression | None = None
    initial: Expression | None = None
    points: bool = False
    values: list[DataValue] | None = None


@node
class TypeDeclaration(Specification):
    """`real, save :: a, b(3)`; also components and type parameters."""

    type: TypeSpec
    attributes: list[Attribute]
    entities: list[Entity]


@node
class AttributeStatement(Specification):
    """`dimension a(3)`, `intent(in) x`, `parameter (n = 1)`, `public :: operator(+)`, `external f`, ...

    There are no entities in a bare `save`, `private`, `public` or `sequence`. A common block is named `/name/`.
    """

    attribute: Attribute
    entities: list[Entity]


@node
class ProcedureDeclaration(Specification):
    """`procedure(interface), attributes :: entities`: procedures, pointers to them, components and bindings.

    Also `module procedure a, b` in an interface. In `binding => procedure`, the entity `points` to a `Name`.
    """

    interface: Name | TypeSpec | None
    attributes: list[Attribute]
    entities: list[Entity]


@node
class Generic(Specification):
    """`generic, attributes :: name => specifics`, in a type or a specification part."""

    attributes: list[Attribute]
    name: Name
    specifics: list[Name]


@node
class Final(Specification):
    """`final :: names`."""

    names: list[Name]


@node
class Rename(Node):
    """`local => original`. Without an arrow they are the same node."""

    local: Name
    original: Name


@node
class Use(Specification):
    """`use, nature :: module, only: names`. `nature` is `intrinsic`, `non_intrinsic` or None."""

    module: Name
    nature: str | None
    only: bool
    names: list[Rename]


@node
class Import(Specification):
    """`import, mode :: names`. `mode` is `only`, `none`, `all` or None."""

    mode: str | None
    names: list[Name]


@node
class ImplicitRule(Node):
    """`real (a-h, x)`, with every letter spelled out."""

    type: TypeSpec
    letters: str


@node
class Implicit(Specification):
    """`implicit rules`, or `implicit none`, which `forbids` `type`, `external` or both."""

    rules: list[ImplicitRule]
    forbids: list[str]


@node
class Group(Node):
    """`/name/ entities`. Blank common has no name."""

    name: Name | None
    entities: list[Entity]


@node
class Common(Specification):
    """`common /a/ x, y(3) /b/ z`."""

    groups: list[Group]


@node
class Namelist(Specification):
    """`namelist /a/ x, y /b/ z`."""

    groups: list[Group]


@node
class EquivalenceSet(Node):
    """`(a, b(1))`."""

    objects: list[Expression]


@node
class Equivalence(Specification):
    """`equivalence (a, b(1)), (c, d)`."""

    sets: list[EquivalenceSet]


@node
class DataValue(Node):
    """`repeat*value`."""

    repeat: Expression | None
    value: Expression


@node
class DataSet(Node):
    """`objects /values/`. An object may be an `ImpliedDo`."""

    objects: list[Expression]
    values: list[DataValue]


@node
class Data(Specification):
    """`data a, b /1, 2/, c /3*0/`. It may also stand among executable statements."""

    sets: list[DataSet]


@node
class CrayPointer(Specification):
    """`pointer (address, pointee)`, an extension. Each address is followed by its pointee."""

    entities: list[Entity]


@node
class Format(Specification):
    """`10 format (i5)`; `text` has the outer parentheses. It may also stand among executable statements."""

    text: bytes


@node
class Contains(Item):
    """`contains`."""


@node
class DerivedType(Specification):
    """`type, attributes :: name(parameters)`, to `end type`."""

    name: Name
    attributes: list[Attribute]
    parameters: list[Name]
    components: list[Item] = field(default_factory=list)
    contains: Contains | None = None
    bindings: list[Item] = field(default_factory=list)
    closing: End = field(default_factory=lambda: End("type"))


@node
class Enumerator(Specification):
    """`enumerator :: a = 1, b`."""

    entities: list[Entity]


@node
class Enum(Specification):
    """`enum, bind(c)`, to `end enum`."""

    body: list[Item] = field(default_factory=list)
    closing: End = field(default_factory=lambda: End("enum"))


@node
class Interface(Specification):
    """`interface name`, to `end interface`. The body has `Subprogram` and `ProcedureDeclaration` items."""

    name: Name | None
    abstract: bool
    body: list[Item] = field(default_factory=list)
    closing: End = field(default_factory=lambda: End("interface"))
