"""Arrays that are not computed yet. Indices count from 0, and an extent that is negative means none."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, reduce

from xdsl.dialects.builtin import i64
from xdsl.ir import Attribute

from loopwright.dialects import prog
from loopwright.lowering.arrays import terms
from loopwright.lowering.arrays.terms import ONE, Choice, Index, Term, function_of

Shape = Sequence[Index]
Position = Sequence[Index]
Guard = Callable[[Position], list[Term]]
"""The masks of enclosing `where` constructs, outermost first."""

FIXED_LOWERS = "fixed_lowers"
"""An attribute of an allocatable that always has these lower bounds."""
_ANY_INDEX = Index(0, {Term(i64, "any index"): 1})


@dataclass
class Elements:
    """An array, each element of which is a term: a value, or a place."""

    shape: Shape
    at: Callable[[Position], Term]
    starts: Position = ()
    """Where a loop's counters should begin, to be the subscripts themselves."""
    home: Term | None = None
    """The place that holds just these values, in order, if nothing else can change it."""

    def __post_init__(self) -> None:
        self.starts = self.starts or [ONE] * len(self.shape)

    @cached_property
    def sample(self) -> Term:
        """An element, for a look at what it reads. It cannot be built."""
        return self.at([_ANY_INDEX] * len(self.shape))

    @property
    def element(self) -> Attribute:
        return self.sample.content

    @property
    def length(self) -> Index | None:
        """Of strings, if it is not part of their type."""
        if not has_computed_length(self.element):
            return None
        is_filled = terms.all_of(terms.compare("gt", extent, 0) for extent in self.shape)
        return length_of(self.at([terms.ZERO] * len(self.shape)), is_filled)

    @property
    def mold(self) -> Term | None:
        """Of a polymorphic array: a place that has its dynamic type."""
        if not isinstance(self.element, prog.ClassType):
            return None
        found = terms.subterms(self.at([terms.ZERO] * len(self.shape)))
        return next((term for term in found if term.is_place and term.content == self.element), None)

    def map(self, function: Callable[[Term], Term]) -> Elements:
        return Elements(self.shape, lambda position: function(self.at(position)), self.starts)

    def loaded(self) -> Elements:
        return self.map(terms.load)

    def converted(self, kind: Attribute) -> Elements:
        return self if self.element == kind else self.map(lambda value: terms.convert(value, kind))

    def line(self, dimension: int, others: Position) -> Elements:
        """The elements along one dimension."""
        return Elements(
            [self.shape[dimension]],
            lambda position: self.at(inserted(others, dimension, position[0])),
            [self.starts[dimension]],
        )

    def window(self, offset: Index, extent: Index) -> Elements:
        """Part of an array of rank 1."""
        return Elements([extent], lambda position: self.at([position[0] + offset]))


@dataclass
class Stored(Elements):
    """The places of an array in memory."""

    lowers: Position = field(default_factory=list)
    whole: Term | None = None
    """The array as one place, unless it is a part that is only ever reached by element."""


@dataclass
class Filled:
    """An array that is computed by statements, which `fill` writes once it is told where the elements go."""

    shape: Shape
    element: Attribute
    fill: Callable[[Elements], None]
    length: Index | None = None
    mold: Term | None = None


Source = Elements | Filled


def remembered(at: Callable[[Position], Term]) -> Callable[[Position], Term]:
    """An array with several users would otherwise be worked out once for each path to it."""
    known = cache(at)
    return lambda position: known(tuple(position))


def unguarded(_: Position) -> list[Term]:
    return []


def stored(whole: Term, lowers: Position, shape: Shape) -> Stored:
    def at(position: Position) -> Term:
        return terms.element(whole, [lower + index for lower, index in zip(lowers, position, strict=True)])

    return Stored(shape, at, lowers, lowers=lowers, whole=whole)


def described(whole: Term) -> Stored:
    """An array whose bounds are whatever the place says."""
    content = whole.content
    assert isinstance(content, prog.ArrayType)
    lowers = [Index.of(terms.inquire(prog.Inquiry.LOWER, whole, dimension)) for dimension in range(content.rank)]
    box = whole.operands[0].origin if whole.is_a(prog.DerefOp) else None
    if box is not None and isinstance(box.owner, prog.Op):
        fixed = box.owner.attributes.get(FIXED_LOWERS)
        lowers = list(map(Index, fixed.data)) if isinstance(fixed, prog.NumbersAttr) else lowers
    shape = [
        Index.of(terms.inquire(prog.Inquiry.EXTENT, whole, dimension) if extent is None else extent)
        for dimension, extent in enumerate(content.shape)
    ]
    return stored(whole, lowers, shape)


def broadcast(value: Term, shape: Shape) -> Elements:
    return Elements(shape, lambda _: value)


def size_of(shape: Shape) -> Index:
    return reduce(lambda size, extent: size * extent.at_least(0), shape, ONE)


def offset_of(position: Position, shape: Shape) -> Index:
    """How many elements come before this one."""
    offset = terms.ZERO
    for index, extent in reversed(list(zip(position, shape, strict=True))):
        offset = offset * extent + index
    return offset


def common_shape(shapes: Sequence[Shape]) -> Shape:
    """The best known of shapes that conform."""
    return [min(extents, key=lambda extent: extent.number is None) for extents in zip(*shapes, strict=True)]


def without(items: Position, dimension: int) -> list[Index]:
    return [*items[:dimension], *items[dimension + 1 :]]


def inserted(items: Position, dimension: int, item: Index) -> list[Index]:
    return [*items[:dimension], item, *items[dimension:]]


def has_computed_length(kind: Attribute) -> bool:
    return isinstance(kind, prog.CharacterType) and kind.length is None


def length_of(string: Term, exists: Term = terms.TRUE) -> Index:
    """Evaluates as little of the string as it can, and none of it unless it `exists`."""
    kind, function = string.content, function_of(string)
    if isinstance(kind, prog.CharacterType) and kind.length is not None:
        return Index(kind.length)
    if string.is_a(prog.LoadOp):
        return length_of(string.operands[0], exists)
    if string.is_a(prog.ElementOp):
        return length_of(string.operands[0], exists)
    if string.is_a(prog.SubstringOp):
        return (Index.of(string.operands[2]) - Index.of(string.operands[1]) + 1).at_least(0)
    if string.is_place:
        return Index.of(terms.inquire(prog.Inquiry.ELEMENT_SIZE, string))
    if function == "concat":
        return length_of(string.operands[0], exists) + length_of(string.operands[1], exists)
    if function in ("paren", "select") or isinstance(string, terms.Edge):
        return length_of(string.operands[function != "paren"], exists)
    length = terms.intrinsic("len", i64, string=string)
    return Index.of(length if exists == terms.TRUE else Choice(exists, length, terms.ZERO))
