"""Program units, and a whole file."""

from __future__ import annotations

from bisect import bisect_right
from dataclasses import field

from loopwright.frontends.fortran.syntax.nodes.base import End, Item, node
from loopwright.frontends.fortran.syntax.nodes.declarations import Attribute, Contains
from loopwright.frontends.fortran.syntax.nodes.expressions import Name, Star, TypeSpec
from loopwright.support.diagnostics import Position
from loopwright.support.source import SourceFile


@node
class Unit(Item):
    """The lists follow each other in the file, and hold the comments and directives among their statements.

    `specification` ends with the last declaration. So a statement function, an `Assignment`, is either in it or among
    the first statements of `body`. A module's `body` has only the comments and directives after its declarations.
    """

    name: Name
    specification: list[Item] = field(default_factory=list, kw_only=True)
    body: list[Item] = field(default_factory=list, kw_only=True)
    contains: Contains | None = field(default=None, kw_only=True)
    procedures: list[Item] = field(default_factory=list, kw_only=True)
    closing: End = field(default_factory=lambda: End(""), kw_only=True)


@node
class Program(Unit):
    """A main program. Without a `program` statement, its name is `main` and its tile is empty."""


@node
class Module(Unit):
    """`module name`."""


@node
class Submodule(Unit):
    """`submodule (ancestor:parent) name`."""

    ancestor: Name
    parent: Name | None


@node
class BlockData(Unit):
    """`block data name`. The name may be empty."""


@node
class Subprogram(Unit):
    """`kind` is `subroutine`, `function`, or `procedure` for the body of a `module procedure`.

    `prefixes` are `pure`, `impure`, `elemental`, `recursive`, `non_recursive` and `module`.
    """

    kind: str
    arguments: list[Name | Star]
    prefixes: list[str]
    type: TypeSpec | None = None
    result: Name | None = None
    bind: Attribute | None = None


@node
class Entry(Item):
    """`entry name(arguments) result(result)`."""

    name: Name
    arguments: list[Name | Star]
    result: Name | None = None
    bind: Attribute | None = None


@node
class ParsedFile:
    """`items` are units and the lines between them. `files` begins with the one that was read; the others are what it
    includes, and offsets from `bases[k]` on are in `files[k]`."""

    items: list[Item]
    files: list[SourceFile]
    bases: list[int]
    fixed_form: bool
    width: int | None = None
    """The last column that counts in fixed form."""

    def locate(self, offset: int) -> tuple[SourceFile, int]:
        index = bisect_right(self.bases, offset) - 1
        return self.files[index], offset - self.bases[index]

    def position(self, offset: int) -> Position:
        file, within = self.locate(offset)
        return file.position(within)
