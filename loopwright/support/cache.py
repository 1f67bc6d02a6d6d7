"""The user's cache. Entries are named by a digest of all that made them, and appear whole, so builds may race."""

from __future__ import annotations

import hashlib
import os
from functools import cache
from pathlib import Path

from loopwright.support.diagnostics import Refusal

_PACKAGE = Path(__file__).parent.parent


def digest(*parts: bytes | str) -> str:
    summary = hashlib.blake2b(digest_size=16)
    for part in parts:
        encoded = os.fsencode(part)
        summary.update(b"%d:%b" % (len(encoded), encoded))
    return summary.hexdigest()


@cache
def compiler_version(*packages: str) -> str:
    """A digest of the compiler's files, or of some of its packages, so that an edit never meets stale code."""
    contents = []
    for package in packages or (".",):
        for folder, subfolders, names in os.walk(_PACKAGE / package):
            subfolders[:] = sorted(name for name in subfolders if name != "__pycache__")
            contents += [Path(folder, name).read_bytes() for name in sorted(names)]
    return digest(*contents)


def cache_folder(purpose: str) -> Path:
    """A folder that only this user can enter. The name of each entry must depend on `compiler_version`."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    root = Path(os.environ.get("LOOPWRIGHT_CACHE") or home / "loopwright")
    folder = root / purpose
    try:
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise Refusal(
            "cannot-write",
            None,
            f"cannot create the cache in {root}: {error.strerror}",
            help="set LOOPWRIGHT_CACHE to a folder that you can write",
        ) from None
    return folder
