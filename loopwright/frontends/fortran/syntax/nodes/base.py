"""What all nodes share, and the lines that are not statements."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from typing import TypeVar, dataclass_transform

from loopwright.support.diagnostics import Refusal

_Class = TypeVar("_Class")


@dataclass_transform(eq_default=False, field_specifiers=(field,))
def node(cls: type[_Class]) -> type[_Class]:
    """A dataclass that generates only its constructor, since each generated method slows every start."""
    cls.__doc__ = cls.__doc__ or cls.__name__  # Or it would generate that too.
    return dataclass(slots=True, eq=False, repr=False)(cls)


@node
class Node:
    """`start` and `end` are byte offsets, which `ParsedFile.position` turns into a file, line and column."""

    start: int = field(default=0, kw_only=True)
    end: int = field(default=0, kw_only=True)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(repr(getattr(self, name)) for name in _fields(self))})"


@node
class Item(Node):
    """A statement, construct or unit, or lines between them. Of a construct or unit this is the opening statement.

    `start` and `end` leave out the label. The `tile` adds the label, indentation, trailing comment and line end: in a
    file read for source output, the tiles of all items, in order, are the file.
    """

    label: int | None = field(default=None, kw_only=True)
    tile: tuple[int, int] = field(default=(0, 0), kw_only=True)


@node
class Joined:
    """Text whose continuation lines were joined, a character to a byte. Piece k begins at `cuts[k]` in `text` and at
    `origins[k]` in the file."""

    text: str
    cuts: list[int]
    origins: list[int]

    def offset(self, index: int) -> int:
        """Where `text[index]` is in the file."""
        piece = bisect_right(self.cuts, index) - 1
        return self.origins[piece] + index - self.cuts[piece]

    def part(self, start: int, end: int | None = None) -> Joined:
        first = bisect_right(self.cuts, start)
        cuts = [0, *(cut - start for cut in self.cuts[first:])]
        return Joined(self.text[start:end], cuts, [self.offset(start), *self.origins[first:]])


@node
class Comment(Item):
    """A run of comment lines and blank lines."""


@node
class Preprocessor(Item):
    """For source output: a preprocessor or `include` line. `keyword` is `if`, `ifdef`, `else`, `include` and so on."""

    keyword: str


@node
class Directive(Item):
    """`!$claw`, `!$acc`, `!$omp` or `!$loop`; `sentinel` is the word. `body` is the rest, without a comment."""

    sentinel: str
    body: Joined
    rewritten: str | None = field(default=None, kw_only=True)
    """The line that source output has in its place."""


@node
class Unparsed(Item):
    """For source output: a statement that is not Fortran as it stands, such as a macro call or an extension.

    `error` says why, and `names` are all the names in it.
    """

    error: Refusal
    names: list[str]
    reference: Node | None = field(default=None, kw_only=True)
    """If macros are trusted, and it has the form of a function reference, as `ASSERT(n > 0)` has."""


@node
class End(Item):
    """The statement that closes a construct or unit. `kind` is `do`, `if`, `subroutine`, ..., or empty."""

    kind: str
    name: str | None = None


_FIELDS: dict[type[Node], list[str]] = {}


def _fields(parent: Node) -> list[str]:
    """The fields that say what a node is, with what it holds last."""
    if type(parent) not in _FIELDS:
        names = [each.name for each in fields(parent) if each.name not in ("start", "end", "label", "tile")]
        _FIELDS[type(parent)] = sorted(names, key=lambda name: name in ("branches", "closing"))
    return _FIELDS[type(parent)]


def children(parent: Node) -> Iterator[Node]:
    for name in _fields(parent):
        value = getattr(parent, name)
        if isinstance(value, Node):
            yield value
        elif isinstance(value, list):
            yield from (each for each in value if isinstance(each, Node))


def walk(root: Node) -> Iterator[Node]:
    """A node and all nodes in it, parents first."""
    pending = [root]
    while pending:
        yield (found := pending.pop())
        pending += reversed(list(children(found)))
