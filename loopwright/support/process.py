"""What the commands do to a process that is theirs alone, to be quick. A program that embeds us is spared all this."""

from __future__ import annotations

import gc
import os
import signal
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from loopwright.support import bytecode
from loopwright.support.limits import RARE_COLLECTIONS

is_ours = False


def claim() -> None:
    """Call it before the dialects are imported."""
    global is_ours
    if is_ours:
        return
    is_ours = True
    gc.set_threshold(*RARE_COLLECTIONS)
    bytecode.install()


def become(program: str | Path, words: Sequence[str]) -> NoReturn:
    """Replaces this process by a program, which gets the signals that Python ignores."""
    bytecode.remember_methods()
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execvp(program, list(words))
