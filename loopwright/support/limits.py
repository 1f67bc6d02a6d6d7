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

_STACK_BYTES = 1 << 29
_SECONDS_TO_CLEAN_UP = 2
_THREAD_NAME = "loopwright"
_turn = threading.Lock()

Result = TypeVar("Result")


def with_deep_stack(work: Callable[[], Result]) -> Result:
    """Runs the compiler with room to recurse through the deepest input that is allowed.

    Callers on several threads take turns, since isl and the interpreter's limits belong to the whole process.
    """
    if threading.current_thread().name == _THREAD_NAME:
        return work()
    with _turn:
        return _on_own_thread(work)


def _on_own_thread(work: Callable[[], Result]) -> Result:
    outcome: list[Result] = []
    failure: list[BaseException] = []
    has_ended = threading.Event()

    def run() -> None:
        try:
            outcome.append(work())
        except BaseException as error:
            failure.append(error)
        has_ended.set()

    depth, thresholds, stack = sys.getrecursionlimit(), gc.get_threshold(), threading.stack_size(_STACK_BYTES)
    sys.setrecursionlimit(max(depth, 20 * DEEPEST_EXPRESSION))
    # The IR is one large cyclic graph, which frequent collections would only scan again and again.
    gc.set_threshold(5_000_000, 10, 10)
    try:
        thread = threading.Thread(target=run, name=_THREAD_NAME, daemon=True)
        _start(thread)
        try:
            has_ended.wait()
        except KeyboardInterrupt:
            _interrupt(thread)
            raise
    finally:
        threading.stack_size(stack)
        gc.set_threshold(*thresholds)
    sys.setrecursionlimit(depth)
    if failure:
        raise failure[0]
    return outcome[0]


def _start(thread: threading.Thread) -> None:
    try:
        thread.start()
    except RuntimeError:
        raise MemoryError from None


def _interrupt(thread: threading.Thread) -> None:
    """Only the main thread sees a signal. This lets the compiler remove its files and end its processes too."""
    import ctypes

    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread.ident or 0), ctypes.py_object(KeyboardInterrupt))
    thread.join(_SECONDS_TO_CLEAN_UP)
