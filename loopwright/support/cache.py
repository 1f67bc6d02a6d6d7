"""The user's cache. Entries are named by a digest of all that made them, and appear whole, so builds may race.

Each ends with a digest of its content, so that a damaged one counts as missing.
"""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from operator import attrgetter
from pathlib import Path
from time import time, time_ns

from loopwright.support.diagnostics import Refusal
from loopwright.support.files import write_whole

_PACKAGE = Path(__file__).parent.parent
_DIGEST_BYTES = 16
_DAY = 24 * 3600
_KEPT_SECONDS = 14 * _DAY


def digest(*parts: bytes | str) -> str:
    summary = hashlib.blake2b(digest_size=_DIGEST_BYTES)
    for part in parts:
        encoded = os.fsencode(part)
        summary.update(b"%d:%b" % (len(encoded), encoded))
    return summary.hexdigest()


def _files_of(package: str) -> Iterator[os.DirEntry[str]]:
    with os.scandir(_PACKAGE / package) as listing:
        entries = sorted(listing, key=attrgetter("name"))
    for entry in entries:
        if not entry.is_dir():
            yield entry
        elif entry.name != "__pycache__":
            yield from _files_of(f"{package}/{entry.name}")


@cache
def compiler_version(*packages: str) -> str:
    """A digest of some of the compiler's packages, so that an edit never meets stale code."""
    return digest(*(Path(entry).read_bytes() for package in packages for entry in _files_of(package)))


@cache
def installation() -> str:
    """Changes with any of the compiler's files. It does not read them, which would be much of a cached run."""
    statuses = (entry.stat() for entry in _files_of("."))
    return digest(str(_PACKAGE), repr([(each.st_size, each.st_mtime_ns) for each in statuses]))


def cache_folder(purpose: str) -> Path:
    """A folder that only this user can enter. The name of each entry must depend on the compiler."""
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
    _forget_the_unused(path.parent)


def _forget_the_unused(folder: Path) -> None:
    """At most once a day. It keeps the cache from growing for ever; what is still wanted is built again."""
    marker = folder / "swept"
    if marker.exists() and abs(time() - marker.stat().st_mtime) < _DAY:
        return
    import shutil

    marker.touch()
    for entry in folder.iterdir():
        with suppress(OSError):
            status = entry.stat()
            if time() - max(status.st_atime, status.st_mtime) > _KEPT_SECONDS:
                (shutil.rmtree if entry.is_dir() else os.unlink)(entry)


def mark_used(path: Path) -> None:
    """Many file systems do not record reads. An entry that a build has found must last until it is linked."""
    with suppress(OSError):
        status = path.stat()
        if time() - status.st_atime > _DAY:
            os.utime(path, ns=(time_ns(), status.st_mtime_ns))


def load_entry(path: Path) -> bytes | None:
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    mark_used(path)
    content = stored[:-_DIGEST_BYTES]
    return content if stored[-_DIGEST_BYTES:].hex() == digest(content) else None
