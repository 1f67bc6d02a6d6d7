"""Finds the files that a program writes below the current folder."""

from __future__ import annotations

import hashlib
import os
import stat
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from loopwright.support.source import LARGEST_FILE

_MOST_ENTRIES = 50_000
"""The folders nearest to the current one come first."""


class Stamp(NamedTuple):
    size: int
    changed: int


class Content(NamedTuple):
    text: bytes | None
    """None if it is binary, or very large."""
    digest: bytes


def stamps() -> dict[Path, Stamp]:
    """Hidden names and links are left out."""
    found, folders, count = dict[Path, Stamp](), deque([Path()]), 0
    while folders and count < _MOST_ENTRIES:
        with suppress(OSError), os.scandir(folders.popleft()) as entries:
            for entry in (each for each in entries if not each.name.startswith(".")):
                status, count = entry.stat(follow_symlinks=False), count + 1
                if stat.S_ISDIR(status.st_mode):
                    folders.append(Path(entry.path))
                elif stat.S_ISREG(status.st_mode):
                    found[Path(entry.path)] = Stamp(status.st_size, status.st_mtime_ns)
    return found


def changed(before: dict[Path, Stamp], after: dict[Path, Stamp]) -> set[Path]:
    """Not the files that this process's own output is sent to."""
    own = {Path(f"/proc/self/fd/{descriptor}").resolve() for descriptor in (1, 2)}
    return {path for path in after if after[path] != before.get(path) and path.resolve() not in own}


def contents(paths: Iterable[Path]) -> dict[Path, Content]:
    found = {}
    for path in paths:
        with suppress(OSError), path.open("rb") as file:
            start = file.read(LARGEST_FILE)
            file.seek(0)
            is_text = len(start) < LARGEST_FILE and b"\0" not in start
            found[path] = Content(start if is_text else None, hashlib.file_digest(file, "blake2b").digest())
    return found
