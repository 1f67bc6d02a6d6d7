"""Executable statements that hold no others."""

from __future__ import annotations

from loopwright.frontends.fortran.syntax.nodes.base import Item, node
from loopwright.frontends.fortran.syntax.nodes.expressions import Expression, Keyword, Name, TypeSpec


@node
class Executable(Item):
    """A statement or construct that runs."""


@node
class Assignment(Executable):
    """`target = value`. A statement function looks the same until its name is resolved."""

    target: Expression
    value: Expression


@node
class PointerAssignment(Executable):
    """`target => value`."""

    target: Expression
    value: Expression


@node
class Call(Executable):
    """`call procedure(arguments)`. The procedure is a `Name` or a `Component`."""

    procedure: Expression
    arguments: list[Expression]


@node
class Allocate(Executable):
    """`allocate (type :: objects, options)`. Bounds are an `Apply` and cobounds a `Coindexed` around the object."""

    type: TypeSpec | None
    objects: list[Expression]
    options: list[Keyword]


@node
class Deallocate(Executable):
    """`deallocate (objects, options)`."""

    objects: list[Expression]
    options: list[Keyword]


@node
class Nullify(Executable):
    """`nullify (objects)`."""

    objects: list[Expression]


@node
class InputOutput(Executable):
    """`read`, `write`, `print`, `open`, `close`, `inquire`, `rewind`, `backspace`, `endfile`, `flush` or `wait`.

    Every specifier has its keyword, and none is repeated: the first unnamed one is `unit` and the second `fmt`, even
    if it names a namelist. `print f` and `read f` have a `Star` as their unit. A label is an `IntegerLiteral`.
    """

    kind: str
    specifiers: list[Keyword]
    items: list[Expression]


@node
class Continue(Executable):
    """`continue`."""


@node
class Exit(Executable):
    """`exit construct`."""

    construct: str | None


@node
class Cycle(Executable):
    """`cycle construct`."""

    construct: str | None


@node
class Return(Executable):
    """`return alternate`."""

    alternate: Expression | None


@node
class GoTo(Executable):
    """`go to 10`."""

    target: int


@node
class ComputedGoTo(Executable):
    """`go to (10, 20) selector`."""

    targets: list[int]
    selector: Expression


@node
class ArithmeticIf(Executable):
    """`if (value) negative, zero, positive`."""

    value: Expression
    targets: list[int]


@node
class AssignLabel(Executable):
    """`assign 10 to variable`."""

    target: int
    variable: Name


@node
class AssignedGoTo(Executable):
    """`go to variable (10, 20)`."""

    variable: Name
    targets: list[int]


@node
class Stop(Executable):
    """`stop`, `error stop` or `pause`, with `code, quiet=quiet`."""

    kind: str
    code: Expression | None
    quiet: Expression | None


@node
class ImageControl(Executable):
    """`sync all`, `sync images`, `sync memory`, `sync team`, `event post`, `event wait`, `lock`, `unlock`,
    `form team` or `fail image`, with its unnamed arguments and its named ones."""

    kind: str
    arguments: list[Expression]
    options: list[Keyword]
