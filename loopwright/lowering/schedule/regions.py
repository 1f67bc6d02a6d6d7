"""Chooses the statements that are modelled, and so scheduled, together."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from xdsl.ir import Block, Operation

from loopwright.analysis.effects import Callees


def regions_in(block: Block, is_nest: Callable[[Operation], bool], callees: Callees) -> Iterator[list[Operation]]:
    """Runs of consecutive ops, which together hold each op of the block that `is_nest`."""
    return iter([[op] for op in block.ops if is_nest(op)])
