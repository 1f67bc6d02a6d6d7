"""Executable constructs. Each node is its opening statement, and holds the items up to its `closing`."""

from __future__ import annotations

from dataclasses import field

from loopwright.frontends.fortran.syntax.nodes.base import Directive, End, Item, Node, node
from loopwright.frontends.fortran.syntax.nodes.expressions import Expression, Keyword, Name, TypeSpec
from loopwright.frontends.fortran.syntax.nodes.statements import Executable


@node
class Construct(Executable):
    """`closing` is None for a one-line `if`, `where` or `forall`, whose tile ends where its one statement begins.

    A labelled `do` is closed by its `10 continue` or `10 end do`, as an `End` with that label. If it ends on another
    statement, that is the last of its body, and `closing` has an empty tile and no label; so it is for the outer
    loops that share one label.
    """

    name: str | None = field(default=None, kw_only=True)
    body: list[Item] = field(default_factory=list, kw_only=True)
    closing: End | None = field(default=None, kw_only=True)


@node
class Branch(Item):
    """A statement that begins another part of a construct, with the items up to the next."""

    name: str | None = field(default=None, kw_only=True)
    body: list[Item] = field(default_factory=list, kw_only=True)


@node
class Else(Branch):
    """`else if (condition) then`, or `else` without a condition."""

    condition: Expression | None


@node
class If(Construct):
    """`if (condition) then`."""

    condition: Expression
    branches: list[Else] = field(default_factory=list)


@node
class Loop(Construct):
    """Any `do`. `terminal` is the label of `do 10`."""

    terminal: int | None = field(default=None, kw_only=True)


@node
class Do(Loop):
    """`do counter = first, last, step`."""

    counter: Name
    first: Expression
    last: Expression
    step: Expression | None


@node
class OpenMP(Construct):
    """Under `-fopenmp`, a directive with the statements that it governs. `kind` is its name, without blanks."""

    kind: str
    directive: Directive
    ending: Directive | None = None
    has_loop: bool = False
    """It governs the loop that ends its body."""


@node
class DoWhile(Loop):
    """`do while (condition)`, or a bare `do` without a condition."""

    condition: Expression | None


@node
class IndexRange(Node):
    """`counter = first:last:step`."""

    counter: Name
    first: Expression
    last: Expression
    step: Expression | None


@node
class ConcurrentHeader(Node):
    """`(type :: ranges, mask)`."""

    type: TypeSpec | None
    ranges: list[IndexRange]
    mask: Expression | None


@node
class Locality(Node):
    """`local`, `local_init`, `shared`, `default` (for `default(none)`), or `reduce(operator: names)`."""

    kind: str
    names: list[Name]
    operator: str | None = None


@node
class DoConcurrent(Loop):
    """`do concurrent header localities`."""

    header: ConcurrentHeader
    localities: list[Locality]


@node
class Forall(Construct):
    """`forall header`."""

    header: ConcurrentHeader


@node
class ElseWhere(Branch):
    """`elsewhere (mask)`."""

    mask: Expression | None


@node
class Where(Construct):
    """`where (mask)`."""

    mask: Expression
    branches: list[ElseWhere] = field(default_factory=list)


@node
class Case(Branch):
    """`case (values)`, each an expression or a `Range`; None for `case default`."""

    values: list[Expression] | None


@node
class SelectCase(Construct):
    """`select case (selector)`. The `body` of any `select` has only the comments before its first branch."""

    selector: Expression
    branches: list[Case] = field(default_factory=list)


@node
class TypeGuard(Branch):
    """`type is (type)` if `exact`, else `class is (type)`; no type for `class default`."""

    type: TypeSpec | None
    exact: bool


@node
class SelectType(Construct):
    """`select type (associate => selector)`."""

    associate: Name | None
    selector: Expression
    branches: list[TypeGuard] = field(default_factory=list)


@node
class RankGuard(Branch):
    """`rank (2)`, `rank (*)` with a `Star`, or `rank default` with None."""

    rank: Expression | None


@node
class SelectRank(Construct):
    """`select rank (associate => selector)`."""

    associate: Name | None
    selector: Expression
    branches: list[RankGuard] = field(default_factory=list)


@node
class Association(Node):
    """`name => selector`; in `change team`, `name[cobounds] => selector`."""

    name: Name
    selector: Expression
    cobounds: list[Expression] | None = None


@node
class Associate(Construct):
    """`associate (associations)`."""

    associations: list[Association]


@node
class Block(Construct):
    """`block`. The `specification` comes before the `body`."""

    specification: list[Item] = field(default_factory=list)


@node
class Critical(Construct):
    """`critical (options)`."""

    options: list[Keyword]


@node
class ChangeTeam(Construct):
    """`change team (team, associations, options)`. Its `closing` is an `EndTeam`."""

    team: Expression
    associations: list[Association]
    options: list[Keyword]


@node
class EndTeam(End):
    """`end team (options)`."""

    options: list[Keyword] = field(default_factory=list)
