"""Folders for files that last only as long as a piece of work."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import gettempdir

_in_use: set[Path] = set()


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """A new folder that only this user can enter. It is in `$TMPDIR`, unless a parent is given."""
    folder = Path(parent or gettempdir(), f"loopwright-{os.urandom(8).hex()}").absolute()
    _in_use.add(folder)
    try:
        folder.mkdir(mode=0o700)
        yield folder
    finally:
        _remove(folder)


def remove_all() -> None:
    """For a process that ends while a thread is still at work, or whose signal came as a folder was being removed."""
    for folder in list(_in_use):
        _remove(folder)


def _remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    _in_use.discard(folder)
