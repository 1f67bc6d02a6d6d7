"""Does pieces of work in forked processes, which inherit the IR, on as many cores as there are."""

from __future__ import annotations

import os
import pickle
import select
import signal
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import BinaryIO, Generic, NamedTuple, NoReturn, Self, TypeVar

from loopwright.support.diagnostics import Refusal

Result = TypeVar("Result")


class _Worker(NamedTuple, Generic[Result]):
    process: int
    answer: BinaryIO
    then: Callable[[Result], None]

    def end(self) -> None:
        self.answer.close()
        with suppress(ChildProcessError):  # Its host may have told the system to reap children.
            os.waitpid(self.process, 0)


class Workers(Generic[Result]):
    """Not on `multiprocessing`, which allows the workers of a caller's pool no children."""

    def __init__(self, prepare: Callable[[], None]) -> None:
        """`prepare` runs before the first fork."""
        self._prepare = cache(prepare)
        self._most = len(os.sched_getaffinity(0))
        self._running: dict[int, _Worker[Result]] = {}

    def start(self, work: Callable[[], Result], then: Callable[[Result], None], *, is_last: bool = False) -> None:
        """Calls `then` in this process, now or later."""
        while len(self._running) >= self._most:
            self.collect()
        if is_last or self._most == 1:
            then(work())
            return
        self._prepare()
        reading, writing = os.pipe()
        if not (process := os.fork()):
            os.close(reading)
            _answer(work, writing)
        self._running[reading] = _Worker(process, os.fdopen(reading, "rb"), then)
        os.close(writing)

    def collect(self) -> bool:
        """Waits for one result. False if none is to come."""
        if not self._running:
            return False
        answers = select.poll()
        for each in self._running:
            answers.register(each, select.POLLIN)
        worker = self._running.pop(answers.poll()[0][0])
        try:
            outcome = pickle.load(worker.answer)
        except (EOFError, pickle.UnpicklingError):
            outcome = Refusal("limit", None, "a compiling process was killed, perhaps for lack of memory")
        finally:
            worker.end()
        if isinstance(outcome, Exception):
            raise outcome
        worker.then(outcome)
        return True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            while failure is None and self.collect():
                pass
        finally:
            for worker in self._running.values():
                with suppress(ProcessLookupError):
                    os.kill(worker.process, signal.SIGKILL)
                worker.end()


def _answer(work: Callable[[], object], pipe: int) -> NoReturn:
    try:
        with os.fdopen(pipe, "wb") as stream:
            stream.write(_pickled_outcome(work))
    finally:
        os._exit(0)


def _pickled_outcome(work: Callable[[], object]) -> bytes:
    try:
        return pickle.dumps(work())
    except (Refusal, MemoryError, OSError) as error:
        return pickle.dumps(error)
    except Exception:
        import traceback

        return pickle.dumps(RuntimeError(traceback.format_exc()))
