"""Finishes files, or their parts, in forked processes, which inherit their IR, while the next file is lifted."""

from __future__ import annotations

import os
import traceback
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Generic, Self, TypeVar

from loopwright.support.diagnostics import Refusal

if TYPE_CHECKING:
    from multiprocessing.connection import Connection
    from multiprocessing.process import BaseProcess

Result = TypeVar("Result")


class Workers(Generic[Result]):
    def __init__(self, prepare: Callable[[], None]) -> None:
        """`prepare` runs before the first fork."""
        self._prepare = cache(prepare)
        self._most = len(os.sched_getaffinity(0))
        self._running: dict[Connection, tuple[BaseProcess, Callable[[Result], None]]] = {}

    def start(self, work: Callable[[], Result], then: Callable[[Result], None], *, is_last: bool) -> None:
        """Calls `then` in this process, now or later."""
        while len(self._running) >= self._most:
            self._collect()
        if is_last or self._most == 1:
            then(work())
            return
        self._prepare()
        from multiprocessing import get_context  # A program of one file need not wait for this import.

        context = get_context("fork")
        receiver, sender = context.Pipe(duplex=False)
        process = context.Process(target=_answer, args=(work, sender), daemon=True)
        process.start()
        sender.close()
        self._running[receiver] = process, then

    def _collect(self) -> None:
        from multiprocessing.connection import wait

        ready = wait(list(self._running))
        for receiver in [each for each in self._running if each in ready]:
            process, then = self._running.pop(receiver)
            try:
                with receiver:
                    outcome = receiver.recv()
            except EOFError:
                outcome = Refusal("limit", None, "a compiling process was killed, perhaps for lack of memory")
            process.join()
            if isinstance(outcome, Exception):
                raise outcome
            then(outcome)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            while self._running and failure is None:
                self._collect()
        finally:
            for receiver, (process, _then) in self._running.items():
                process.kill()
                process.join()
                receiver.close()


def _answer(work: Callable[[], object], sender: Connection) -> None:
    try:
        sender.send(work())
    except Refusal as refusal:
        sender.send(refusal)
    except Exception:
        sender.send(RuntimeError(traceback.format_exc()))
