"""What the compiler knows of a value."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import prod

from xdsl.ir import SSAValue

from loopwright.dialects.withloop import LATTICES, terms
from loopwright.dialects.withloop.terms import Term

SMALL = 16
"""An array of a fixed shape and at most so many elements is held as scalars."""
_LARGEST_STENCIL, _WIDEST_STENCIL = 27, 5
"""So is a box of so many elements, and so many along one axis."""
HIGHEST_RANK = 12
"""Of the arrays that get a loop for each axis."""
INTEGERS = {
    **{name: name for name in ("int", "long", "short", *terms.UNSIGNED)},
    **{"byte": "char", "longlong": "long", "ulonglong": "ulong"},
}
KINDS = {**INTEGERS, **{name: name for name in ("float", "double", "char", "bool")}}
"""Of the terms of each built-in type."""
SUFFIXES = {
    **{"b": "byte", "s": "short", "i": "int", "l": "long", "ll": "longlong"},
    **{"ub": "ubyte", "us": "ushort", "ui": "uint", "ul": "ulong", "ull": "ulonglong", "f": "float", "d": "double"},
}
"""Of literals, and of the conversions such as `toub`."""
Shape = tuple[Term, ...]


@dataclass(frozen=True)
class Value:
    """Has either `items`, in row-major order, or a `place`."""

    base: str
    """As the program names it, which may be a typedef."""
    kind: str
    """Of the terms that are its elements."""
    shape: Shape = ()
    items: tuple[Term, ...] = ()
    place: SSAValue | None = None
    hidden: int = 0
    """How many of the last axes belong to the typedef."""
    text: bytes | None = None
    """Of a string literal."""

    @property
    def rank(self) -> int:
        return len(self.shape) - self.hidden

    @property
    def frame(self) -> Shape:
        """The shape that the program sees."""
        return self.shape[: self.rank]

    @property
    def term(self) -> Term:
        return self.items[0]

    def __str__(self) -> str:
        extents = ",".join("." if each.known is None else str(each.known) for each in self.frame)
        return f"{self.base}[{extents}]" if extents else self.base


@dataclass(frozen=True)
class Unranked:
    """An array whose rank only the run tells."""

    extents: Value
    ravel: Value
    """The vector of its elements, in row-major order."""

    @property
    def base(self) -> str:
        return self.ravel.base

    def __str__(self) -> str:
        return f"{self.base}[*]"


AnyValue = Value | Unranked


def extents_of(value: AnyValue) -> Value:
    return value.extents if isinstance(value, Unranked) else vector(value.frame)


def rank_of(value: AnyValue) -> Term:
    return extents_of(value).shape[0]


def elements_of(value: AnyValue) -> Value:
    """For the type of its elements."""
    return value.ravel if isinstance(value, Unranked) else value


def is_made_string(value: AnyValue) -> bool:
    """A string that the program has made is a vector of characters. Literals and arguments are only addresses."""
    return isinstance(value, Value) and (value.base, value.kind) == ("string", "char")


def scalar(term: Term) -> Value:
    return Value(term.kind, term.kind, (), (term,))


def number(value: float, base: str) -> Value:
    return Value(base, KINDS[base], (), (terms.constant(value, KINDS[base]),))


def vector(items: Sequence[Term]) -> Value:
    return Value("int", "int", fixed([len(items)]), tuple(items))


def fixed(extents: Iterable[int]) -> Shape:
    return tuple(map(terms.constant, extents))


def known(shape: Iterable[Term]) -> tuple[int, ...] | None:
    numbers = [each.known for each in shape]
    return None if None in numbers else tuple(each or 0 for each in numbers)


def small_extents(shape: Shape) -> tuple[int, ...] | None:
    extents = known(shape)
    return extents if extents is not None and is_small(extents) else None


def is_small(extents: Sequence[int]) -> bool:
    is_lattice = len(extents) == 1 and extents[0] in LATTICES
    most = _LARGEST_STENCIL if max(extents, default=0) <= _WIDEST_STENCIL or is_lattice else SMALL
    return prod(max(each, 1) for each in extents) <= most


def differ(left: Shape, right: Shape) -> bool:
    """Whether two shapes are certainly unequal."""
    return len(left) != len(right) or any(terms.apply("ne", *pair).known for pair in zip(left, right, strict=True))
