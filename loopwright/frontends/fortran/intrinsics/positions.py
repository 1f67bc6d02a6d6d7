"""Finding elements in constant arrays. Positions count from 0, and come in array element order."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any, TypeVar

from loopwright.frontends.fortran.semantics.typed import Constant, Expression, Shape

Position = tuple[int, ...]
Item = TypeVar("Item")


def positions(shape: Shape) -> Iterator[Position]:
    return (each[::-1] for each in product(*(range(extent or 0) for extent in reversed(shape))))


def element_at(array: Expression, position: Sequence[int]) -> Any:
    """A scalar is at every position."""
    assert isinstance(array, Constant)
    offset = 0
    for index, extent in reversed(list(zip(position, array.shape, strict=False))):
        offset = offset * (extent or 0) + index
    return array.elements[offset]


def without(items: tuple[Item, ...], dimension: int) -> tuple[Item, ...]:
    return items[:dimension] + items[dimension + 1 :]


def inserted(items: tuple[Item, ...], dimension: int, item: Item) -> tuple[Item, ...]:
    return (*items[:dimension], item, *items[dimension:])
