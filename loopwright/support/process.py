"""What the commands do to a process that is theirs alone, to be quick. A program that embeds us is spared all this."""

from __future__ import annotations

import dataclasses
import gc
import marshal
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NoReturn

from loopwright.support.cache import cache_folder, digest, load_entry, store_entry
from loopwright.support.diagnostics import Refusal
from loopwright.support.limits import RARE_COLLECTIONS

is_ours = False
_new_methods: dict[str, bytes] = {}


def claim() -> None:
    """Call it before the dialects are imported."""
    global is_ours
    if is_ours:
        return
    is_ours = True
    gc.set_threshold(*RARE_COLLECTIONS)
    # `dataclasses` compiles its methods from text at each import, which is a quarter of a small build.
    vars(dataclasses)["exec"] = _run_compiled


def become(program: str | Path, words: Sequence[str]) -> NoReturn:
    """Replaces this process by a program, which gets the signals that Python ignores."""
    remember_methods()
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execvp(program, list(words))


def remember_methods() -> None:
    """For later commands. A cache that cannot be kept only costs time."""
    if _new_methods:
        _known_methods().update(_new_methods)
        _new_methods.clear()
        with suppress(Refusal, OSError):
            store_entry(_entry(), marshal.dumps(_known_methods()))


def _entry() -> Path:
    return cache_folder("methods") / digest(sys.version, str(sys.flags.optimize))


@cache
def _known_methods() -> dict[str, bytes]:
    """The code for each text."""
    with suppress(Refusal):
        if stored := load_entry(_entry()):
            return dict(marshal.loads(stored))
    return {}


def _run_compiled(text: str, *namespaces: dict[str, Any]) -> None:
    if (code := _known_methods().get(text) or _new_methods.get(text)) is None:
        code = _new_methods[text] = marshal.dumps(compile(text, "<string>", "exec", dont_inherit=True))
    exec(marshal.loads(code), *namespaces)
