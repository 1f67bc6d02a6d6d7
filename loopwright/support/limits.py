"""How deep input may nest. Frontends refuse what is deeper, so that passes may recurse."""

from __future__ import annotations

import gc
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import TypeVar

DEEPEST_CONSTRUCT = 200
"""Constructs inside constructs, not counting `else if`."""
DEEPEST_EXPRESSION = 20_000
"""Operators and parentheses on one path through an expression."""

RARE_COLLECTIONS = (5_000_000, 10, 10)
"""The IR is one large cyclic graph, which frequent collections would only scan again and again."""

_STACK_BYTES = 1 << 29
_SECONDS_TO_CLEAN_UP = 2
_has_room = ContextVar("has_room", default=False)
_turn, _starting = threading.Lock(), threading.Lock()

Result = TypeVar("Result")


def with_deep_stack(work: Callable[[], Result]) -> Result:
    """Runs the compiler with room to recurse through the deepest input that is allowed.

    Callers on several threads take turns, since isl and the interpreter's limits belong to the whole process.
    """
    if _has_room.get():
        return work()
    outcome: list[Result] = []
    failure: list[BaseException] = []
    has_ended = threading.Event()

    def run() -> None:
        try:
            with _turn, _interpreter_set_up():
                _has_room.set(True)
                outcome.append(work())
        except BaseException as error:
            failure.append(error)
        has_ended.set()

    thread = threading.Thread(target=copy_context().run, args=(run,), name="loopwright", daemon=True)
    try:
        _start(thread)
        has_ended.wait()
    except KeyboardInterrupt:
        _interrupt(thread)
        raise
    if failure:
        raise failure[0]
    return outcome[0]


@contextmanager
def _interpreter_set_up() -> Iterator[None]:
    depth, thresholds = sys.getrecursionlimit(), gc.get_threshold()
    try:
        sys.setrecursionlimit(max(depth, 20 * DEEPEST_EXPRESSION))
        gc.set_threshold(*RARE_COLLECTIONS)
        yield
    finally:
        gc.set_threshold(*thresholds)
        sys.setrecursionlimit(depth)


def _start(thread: threading.Thread) -> None:
    with _starting:
        usual = threading.stack_size(_STACK_BYTES)
        try:
            thread.start()
        except RuntimeError:
            raise MemoryError from None
        finally:
            threading.stack_size(usual)


def _interrupt(thread: threading.Thread) -> None:
    """Only the main thread sees a signal. This lets the compiler remove its files and end its processes too."""
    import ctypes

    if thread.ident is not None and thread.is_alive():
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread.ident), ctypes.py_object(KeyboardInterrupt))
        thread.join(_SECONDS_TO_CLEAN_UP)
