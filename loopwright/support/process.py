"""What the commands do to a process that is theirs alone, to be quick. A program that embeds us is spared all this."""

from __future__ import annotations

import dataclasses
import gc
import marshal
import signal
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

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
    # Until the command has something to clean up, Ctrl-C may end it at once, without Python's traceback.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        with suppress(ValueError):
            signal.signal(signal.SIGINT, signal.SIG_DFL)
    gc.set_threshold(*RARE_COLLECTIONS)
    # `dataclasses` compiles its methods from text at each import, which is a quarter of a small build.
    vars(dataclasses)["exec"] = _run_compiled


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
