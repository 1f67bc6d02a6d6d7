"""Translates many files at once, one process for each core, and shows how far that has come."""

from __future__ import annotations

import multiprocessing
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from loopwright.driver.request import Request
from loopwright.support.diagnostics import Refusal
from loopwright.support.limits import with_deep_stack

Translator = Callable[[Path, Request], bytes]


@dataclass
class _Outcome:
    text: bytes = b""
    is_changed: bool = False
    messages: list[str] = field(default_factory=list)
    refusal: Refusal | None = None


def translate_in_parallel(translate: Translator, paths: Sequence[Path], request: Request) -> list[bytes]:
    """Reports every file's refusal, not just the first."""
    outcomes: dict[Path, _Outcome] = {}
    workers = min(len(paths), len(os.sched_getaffinity(0)))
    with _pool(workers) as pool:
        futures = {pool.submit(_translate, translate, path, replace(request, report=print)): path for path in paths}
        for future in as_completed(futures):
            path = futures[future]
            try:
                outcomes[path] = future.result()
            except BrokenProcessPool:
                raise Refusal("cannot-translate", None, f"a process was killed before {path} was translated") from None
            _show_progress(len(outcomes), len(paths), path, outcomes[path])
    refusals = [outcomes[path].refusal for path in paths if outcomes[path].refusal is not None]
    for message in [*(each for path in paths for each in outcomes[path].messages), *refusals[:-1]]:
        request.report(message)
    if refusals and refusals[-1] is not None:
        raise refusals[-1]
    return [outcomes[path].text for path in paths]


@contextmanager
def _pool(workers: int) -> Iterator[ProcessPoolExecutor]:
    """When interrupted, it does not wait for the files that are left."""
    others = set(multiprocessing.active_children())
    with ProcessPoolExecutor(workers, multiprocessing.get_context("fork")) as pool:
        try:
            yield pool
        except KeyboardInterrupt:
            for process in set(multiprocessing.active_children()) - others:
                process.kill()
            raise


def _translate(translate: Translator, path: Path, request: Request) -> _Outcome:
    outcome = _Outcome()
    request = replace(request, report=lambda message: outcome.messages.append(str(message)))
    try:
        outcome.text = with_deep_stack(lambda: translate(path, request))
        outcome.is_changed = outcome.text != path.read_bytes()
    except Refusal as refusal:
        outcome.refusal = refusal
    return outcome


def _show_progress(done: int, total: int, path: Path, outcome: _Outcome) -> None:
    """A terminal keeps only the lines of the files that changed."""
    state = "refused" if outcome.refusal else "rewritten" if outcome.is_changed else "unchanged"
    line = f"[{done}/{total}] {state} {os.path.relpath(path)}"
    if sys.stderr.isatty():
        print(f"\r\x1b[K{line}", end="" if state == "unchanged" and done < total else "\n", file=sys.stderr, flush=True)
    else:
        print(line, file=sys.stderr)
