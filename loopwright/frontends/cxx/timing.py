"""Finds the loops whose time `--profile` shows, whichever compiler they are left to."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from loopwright.dialects.prog import Span
from loopwright.frontends.cxx.functions import Function
from loopwright.frontends.cxx.pragmas import Role
from loopwright.frontends.cxx.syntax.tree import FOR_LOOPS, LOOPS, RECORDS, Kind, Node

_KEYWORD = re.compile(rb"(for|while|do)\b")
"""A macro may hold more than its loop."""


def timed_spans(function: Function, lifted: Sequence[Span]) -> Iterator[Span]:
    """Of the lifted nests, of the other outermost loops, and of the parts of those that are like loops over time."""

    def is_bare(statement: Node) -> bool:
        """Braces cannot stand between a pragma of the system's compiler and its loop."""
        return all(each.role is Role.DIRECTIVE for each in function.pragmas_before(statement))

    def search(node: Node, is_wanted: bool) -> Iterator[Span]:
        for child in node.children:
            extent = child.statement_extent if child.kind in LOOPS else None
            nest = extent and next((each for each in lifted if each.start <= extent.start < each.end), None)
            if extent is not None and nest is not None:
                yield from [nest] if is_bare(child) and nest.start == extent.start else []
            elif extent is not None and is_bare(child):
                is_spelled_out = _KEYWORD.match(function.unit.text.file.content, extent.start) is not None
                yield from [Span(*extent)] if is_wanted and is_spelled_out and not _may_be_entered(child) else []
                yield from search(child, _holds_nests(child))
            elif child.kind not in (*RECORDS, *LOOPS):
                yield from search(child, is_wanted)

    if not function.may_run_at_compile_time:
        yield from search(function.node, True)


def _may_be_entered(loop: Node) -> bool:
    """A jump cannot pass the declaration that marks the loop's start."""
    return any(each.kind in (Kind.LABEL, Kind.CASE) for each in loop.walk())


def _holds_nests(loop: Node) -> bool:
    inside = list(loop.children[-1].walk())
    return any(each.kind == Kind.CALL and each.type.is_void for each in inside) or (
        loop.kind not in FOR_LOOPS or sum(each.kind in LOOPS for each in inside) > 3
    )
