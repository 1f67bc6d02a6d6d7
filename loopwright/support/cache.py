"""The user's cache. Entries are named by a digest of all that made them, and appear whole, so builds may race.

Each ends with a digest of its content, so that a damaged one counts as missing.
"""

from __future__ import annotations

import hashlib
import os
from functools import cache
from pathlib import Path

from loopwright.support.diagnostics import Refusal
from loopwright.support.files import write_whole

_PACKAGE = Path(__file__).parent.parent
_DIGEST_BYTES = 16


def digest(*parts: bytes | str) -> str:
    summary = hashlib.blake2b(digest_size=_DIGEST_BYTES)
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
        status = folder.stat()
        if status.st_uid != os.geteuid():  # They could put their own code into this user's programs.
            raise PermissionError(0, "it belongs to another user")
        if status.st_mode & 0o077:
            folder.chmod(0o700)
    except OSError as error:
        text = f"cannot keep the cache in {root}: {error.strerror}"
        raise Refusal("cannot-write", None, text, help="set LOOPWRIGHT_CACHE to a folder of your own") from None
    return folder


def store_entry(path: Path, content: bytes) -> None:
    write_whole(path, content + bytes.fromhex(digest(content)))


def load_entry(path: Path) -> bytes | None:
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    content = stored[:-_DIGEST_BYTES]
    return content if stored[-_DIGEST_BYTES:].hex() == digest(content) else None
