# mypy: disable-error-code="empty-body"
"""Tests that rows which are reached through pointers do not overlap, in whatever order they lie."""

from __future__ import annotations

from collections.abc import Callable

from loopwright.frontends.python.native import I32, Address, Pointer, external

WORD = 8


@external
def qsort(start: Address, count: int, size: int, compare: Callable[[Address, Address], I32]) -> None: ...


def _compare(one: Address, other: Address) -> I32:
    left, right = one.cast(int)[0], other.cast(int)[0]
    return -1 if left < right else 1 if left > right else 0


def _sort(starts: Pointer[int], count: int) -> None:
    for index in range(1, count):
        if starts[index] < starts[index - 1]:
            qsort(starts, count, WORD, _compare)
            return


def meet_each_other(starts: Pointer[int], count: int, size: int) -> I32:
    """Of rows of one size, by their addresses, which it sorts."""
    _sort(starts, count)
    for index in range(1, count):
        if starts[index] < starts[index - 1] + size:
            return 1
    return 0


def meet(starts: Pointer[int], count: int, size: int, others: Pointer[int], other_count: int, other_size: int) -> I32:
    _sort(starts, count)
    _sort(others, other_count)
    index = other = 0
    while index < count and other < other_count:
        if starts[index] + size <= others[other]:
            index += 1
        elif others[other] + other_size <= starts[index]:
            other += 1
        else:
            return 1
    return 0
