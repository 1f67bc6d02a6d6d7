"""Refuses a file whose macros or templates grow beyond all reason, before libclang takes it into this process."""

from __future__ import annotations

import os
import re
import resource
import signal
import time
from collections.abc import Callable, Sequence
from itertools import accumulate
from pathlib import Path

from loopwright.frontends.cxx.files.text import Text
from loopwright.support.diagnostics import Refusal

MOST_WORDS = 1 << 20
MOST_SECONDS, MOST_BYTES = 30, 2 << 30
"""For one parse."""

_WORD = re.compile(r"\w+")
_DEFINITION = re.compile(r"\s*(\w+)(?:\(([^)]*)\))?(.*)", re.DOTALL)
_GENERIC = re.compile(rb"\btemplate\b|[(,]\s*(?:const\s+)?auto\b[^:=;{]*[,)]|<[^;(){}]*\d{4}[^;(){}]*>")
_HARMLESS_WORDS, _HARMLESS_DEPTH = 256, 12


def check_macros(text: Text, headers: Sequence[Text]) -> None:
    """A quick answer for macros that are made of other macros, which points at the culprit."""
    if huge := {name for name, size in _sizes([*headers, text]).items() if size > MOST_WORDS}:
        for use in (each for each in _WORD.finditer(text.code.decode("latin-1")) if each[0] in huge):
            problem = f"this macro expands to more than {MOST_WORDS} names and numbers"
            raise Refusal("limit", text.file.position(use.start()), problem)


def may_explode(texts: Sequence[Text]) -> bool:
    """Few files can, and the others are spared a trial."""
    for _, parameters, body in _definitions(texts):
        words = _WORD.findall(body)
        if "##" in body or any(words.count(each) > 1 for each in (*_WORD.findall(parameters), "__VA_ARGS__")):
            return True
    depths = (accumulate(1 if each == b"(" else -1 for each in re.findall(rb"[()]", text.code)) for text in texts)
    is_deep = any(max(each, default=0) > _HARMLESS_DEPTH for each in depths)
    is_generic = any(_GENERIC.search(each.code) for each in texts)
    return is_deep or is_generic or max(_sizes(texts).values(), default=0) > _HARMLESS_WORDS


def try_apart(parse: Callable[[], object], text: Text) -> None:
    """Parses once in a process that may be lost, since nothing can stop libclang in this one."""
    # Not by `multiprocessing`, which allows the workers of a caller's pool no children.
    if not (trial := os.fork()):
        try:
            _limit_this_process()
            parse()
        finally:
            os._exit(0)
    ended = status = 0
    try:
        while not ended:
            time.sleep(0.005)  # An interrupt gets through only between two waits.
            ended, status = os.waitpid(trial, os.WNOHANG)
    finally:
        if not ended:
            os.kill(trial, signal.SIGKILL)
            os.waitpid(trial, 0)
    if status:
        problem = f"its macros or templates take more than {MOST_SECONDS} s or {MOST_BYTES >> 30} GiB to expand"
        help = "without loop directives, a build at -O1 leaves the whole file to the system's compiler"
        raise Refusal("limit", text.file.position(0), f"cannot read this file: {problem}", help=help)


def _limit_this_process() -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    signal.signal(signal.SIGABRT, signal.SIG_DFL)  # Or libclang would recover from a lack of memory.
    os.environ["LIBCLANG_DISABLE_CRASH_RECOVERY"] = "1"
    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    limits = {resource.RLIMIT_CPU: MOST_SECONDS, resource.RLIMIT_AS: in_use + MOST_BYTES, resource.RLIMIT_CORE: 0}
    for kind, wanted in limits.items():
        least = min(each for each in (wanted, *resource.getrlimit(kind)) if each != resource.RLIM_INFINITY)
        resource.setrlimit(kind, (least, least))


def _definitions(texts: Sequence[Text]) -> list[tuple[str, str, str]]:
    """Each macro's name, parameters and body."""
    found = (_DEFINITION.match(line.text) for text in texts for line in text.lines if line.keyword == "define")
    return [(each[1], each[2] or "", each[3]) for each in found if each]


def _sizes(texts: Sequence[Text]) -> dict[str, int]:
    """Leaves arguments out of account."""
    bodies = {name: _WORD.findall(body) for name, _, body in _definitions(texts)}
    sizes: dict[str, int] = {}

    def size_of(word: str) -> int:
        if word in bodies and word not in sizes:
            sizes[word] = 1  # A macro is not expanded inside itself.
            sizes[word] = min(max(sum(map(size_of, bodies[word])), 1), MOST_WORDS + 1)
        return sizes.get(word, 1)

    return {name: size_of(name) for name in bodies}
