"""How deep input may nest. Frontends refuse what is deeper, so that passes may recurse."""

from __future__ import annotations

import gc
import sys
import threading
from collections.abc import Callable
from typing import TypeVar

DEEPEST_CONSTRUCT = 200
"""Constructs inside constructs, not counting `else if`."""
DEEPEST_EXPRESSION = 20_000
"""Operators and parentheses on one path through an expression."""

Result = TypeVar("Result")


def with_deep_stack(work: Callable[[], Result]) -> Result:
    """Runs the compiler with room to recurse through the deepest input that is allowed."""
    outcome: list[Result] = []
    failure: list[BaseException] = []

    def run() -> None:
        try:
            outcome.append(work())
        except BaseException as error:
            failure.append(error)

    depth, thresholds, stack = sys.getrecursionlimit(), gc.get_threshold(), threading.stack_size(1 << 29)
    sys.setrecursionlimit(max(depth, 20 * DEEPEST_EXPRESSION))
    # The IR is one large cyclic graph, which frequent collections would only scan again and again.
    gc.set_threshold(5_000_000, 10, 10)
    try:
        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        thread.join()
    finally:
        threading.stack_size(stack)
        gc.set_threshold(*thresholds)
    sys.setrecursionlimit(depth)
    if failure:
        raise failure[0]
    return outcome[0]
